//! Whether a quota that refuses the new pod will have room for it once the old one is gone.

use crate::k8s::{Container, Object, Pod, Quantity, Requirements, Resources};

pub fn is_refusal(message: &str) -> bool {
    message.contains("exceeded quota")
}

/// Reads `exceeded quota: NAME, requested: cpu=1,pods=1, used: cpu=2,pods=3, limited: cpu=2,pods=3`.
pub fn is_covered_by(refusal: &str, old: &Pod) -> bool {
    let amounts = |heading: &str| -> Option<Resources> {
        let list = refusal.split_once(heading)?.1.split_whitespace().next()?.trim_end_matches(',');
        let entries = list.split(',').map(|entry| entry.split_once('='));
        entries.map(|entry| entry.and_then(|(name, amount)| Some((name.to_owned(), amount.parse().ok()?)))).collect()
    };
    let (Some(requested), Some(used), Some(limited)) =
        (amounts("requested: "), amounts("used: "), amounts("limited: "))
    else {
        return false;
    };
    limited.iter().all(|(resource, limit)| {
        let amount = |amounts: &Resources| amounts.get(resource).copied().unwrap_or(Quantity::ZERO);
        amount(&used) + amount(&requested) - share(old, resource) <= *limit
    })
}

/// Whether a ResourceQuota admits `new` in place of `old`. One with scopes is taken to cover both.
pub fn has_room(quota: &Object, new: &Pod, old: &Pod) -> bool {
    let [hard, used] = ["/status/hard", "/status/used"].map(|field| quota.read::<Resources>(field).unwrap_or_default());
    hard.iter().all(|(resource, limit)| {
        let needed = share(new, resource);
        needed == Quantity::ZERO
            || used.get(resource).copied().unwrap_or_default() + needed - share(old, resource) <= *limit
    })
}

/// What the quota charges for `pod`. A finished pod only counts as an object.
fn share(pod: &Pod, resource: &str) -> Quantity {
    match resource {
        "count/pods" => Quantity::whole(1),
        _ if pod.is_finished() => Quantity::ZERO,
        "pods" => Quantity::whole(1),
        _ => match resource.strip_prefix("limits.") {
            Some(name) => total(pod, name, |resources| &resources.limits),
            None => total(pod, resource.trim_start_matches("requests."), |resources| &resources.requests),
        },
    }
}

/// Never more than the quota's own sum, which also adds earlier sidecars to each init container.
fn total(pod: &Pod, name: &str, part: fn(&Requirements) -> &Resources) -> Quantity {
    let amount = |container: &Container| part(&container.resources).get(name).copied().unwrap_or(Quantity::ZERO);
    let sidecars = pod.spec.init_containers.iter().filter(|container| container.is_sidecar());
    let running = sidecars.chain(&pod.spec.containers).map(amount).fold(Quantity::ZERO, |sum, next| sum + next);
    pod.spec.init_containers.iter().map(amount).fold(running, Quantity::max)
}
