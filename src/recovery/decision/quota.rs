//! Whether a quota that refuses the new pod will have room for it once the old one is gone.

use crate::gang::quota_share;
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
        amount(&used) + amount(&requested) - quota_share(old, resource) <= *limit
    })
}

/// Whether a ResourceQuota admits `new` in place of `old`. One with scopes is taken to cover both.
pub fn has_room(quota: &Object, new: &Pod, old: &Pod) -> bool {
    let [hard, used] = ["/status/hard", "/status/used"].map(|field| quota.read::<Resources>(field).unwrap_or_default());
    hard.iter().all(|(resource, limit)| {
        let needed = quota_share(new, resource);
        needed == Quantity::ZERO
            || used.get(resource).copied().unwrap_or_default() + needed - quota_share(old, resource) <= *limit
    })
}
