//! Whether a quota that refuses the new pod will have room for it once the old one is gone.

use crate::gang::{Amounts, peak_of};
use crate::k8s::{Object, Pod, Quantity, Resources};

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

/// What the quota charges for `pod`'s containers. A finished pod only counts as an object.
fn share(pod: &Pod, resource: &str) -> Quantity {
    match resource {
        "count/pods" => Quantity::whole(1),
        _ if pod.is_finished() => Quantity::ZERO,
        "pods" => Quantity::whole(1),
        _ => match resource.strip_prefix("limits.") {
            Some(name) => peak_of(pod, |it| it.resources.limits.clone()).of(name),
            None => peak_of(pod, |it| it.resources.requests.clone()).of(resource.trim_start_matches("requests.")),
        },
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn charges_an_init_container_with_the_sidecars_that_run_beside_it() {
        let resources = |cpu| json!({"requests": {"cpu": cpu}, "limits": {"cpu": cpu}});
        let init = json!([{"restartPolicy": "Always", "resources": resources("1")}, {"resources": resources("3")}]);
        let pod = json!({"spec": {"initContainers": init, "containers": [{"resources": resources("1")}]}});
        for resource in ["cpu", "requests.cpu", "limits.cpu"] {
            assert_eq!(share(&serde_json::from_value(pod.clone()).unwrap(), resource), Quantity::whole(4));
        }
    }
}
