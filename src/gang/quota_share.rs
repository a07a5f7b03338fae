//! What a pod counts for in a ResourceQuota.

use super::{Amounts, peak_of};
use crate::k8s::{Pod, Quantity, Requirements};

/// What a ResourceQuota charges for `pod`. A finished pod only counts as an object.
pub fn quota_share(pod: &Pod, resource: &str) -> Quantity {
    match resource {
        "count/pods" => Quantity::whole(1),
        _ if pod.is_finished() => Quantity::ZERO,
        "pods" => Quantity::whole(1),
        _ => {
            let (is_limit, name) = match resource.strip_prefix("limits.") {
                Some(name) => (true, name),
                None => (false, resource.trim_start_matches("requests.")),
            };
            // Of an extended resource, only `requests.` is counted.
            if name.contains('/') && !resource.starts_with("requests.") {
                return Quantity::ZERO;
            }
            let side = |it: &Requirements| if is_limit { it.limits.clone() } else { it.requests.clone() };
            let of_pod = side(&pod.spec.resources).get(name).copied();
            let amount = of_pod.unwrap_or_else(|| peak_of(pod, |it| side(&it.resources)).of(name));
            if is_limit && amount == Quantity::ZERO { amount } else { amount + pod.spec.overhead.of(name) }
        }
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
            assert_eq!(quota_share(&serde_json::from_value(pod.clone()).unwrap(), resource), Quantity::whole(4));
        }
    }
}
