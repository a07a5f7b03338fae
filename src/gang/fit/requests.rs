//! What a pod requests, as schedulers count it.

use crate::gang::schedulers::is_shared_device;
use crate::k8s::{Container, Pod, Quantity, Requirements, Resources};

/// The resource of which every pod takes one.
pub const POD_SLOTS: &str = "pods";

/// Arithmetic on amounts of several resources, in which an absent resource is zero.
pub trait Amounts {
    fn of(&self, resource: &str) -> Quantity;
    fn add(&mut self, other: &Self);
    fn subtract(&mut self, other: &Self);
    fn raise_to(&mut self, other: &Self);
    /// How many times `share` goes into this.
    fn times(&self, share: &Self) -> usize;
}

impl Amounts for Resources {
    fn of(&self, resource: &str) -> Quantity {
        // Among so few names, comparing lengths first beats a binary search.
        self.iter().find(|(name, _)| *name == resource).map_or(Quantity::ZERO, |(_, amount)| *amount)
    }

    fn add(&mut self, other: &Self) {
        combine(self, other, |mine, theirs| mine + theirs);
    }

    fn subtract(&mut self, other: &Self) {
        combine(self, other, |mine, theirs| mine - theirs);
    }

    fn raise_to(&mut self, other: &Self) {
        combine(self, other, Quantity::max);
    }

    fn times(&self, share: &Self) -> usize {
        let counts = share.iter().filter_map(|(name, amount)| self.of(name).milli().checked_div(amount.milli()));
        counts.min().unwrap_or(0).clamp(0, u32::MAX.into()) as usize
    }
}

fn combine(amounts: &mut Resources, other: &Resources, operation: impl Fn(Quantity, Quantity) -> Quantity) {
    for (resource, &theirs) in other.iter() {
        let known = amounts.iter_mut().find(|(name, _)| *name == resource);
        match known {
            Some((_, mine)) => *mine = operation(*mine, theirs),
            None => _ = amounts.insert(resource.clone(), operation(Quantity::ZERO, theirs)),
        }
    }
}

/// The most that the pod's containers hold together at any stage of its life, if each holds `share`.
pub fn peak_of(pod: &Pod, share: impl Fn(&Container) -> Resources) -> Resources {
    let (mut total, mut while_starting) = (Resources::new(), Resources::new());
    for container in &pod.spec.init_containers {
        let mut asked = share(container);
        if container.is_sidecar() {
            total.add(&asked);
        } else {
            asked.add(&total);
            while_starting.raise_to(&asked);
        }
    }
    pod.spec.containers.iter().for_each(|container| total.add(&share(container)));
    total.raise_to(&while_starting);
    total
}

/// The most that the pod needs, with its overhead and its slot.
pub fn requests_of(pod: &Pod) -> Resources {
    let mut total = peak_of(pod, |container| held_by(container, pod));
    for (resource, &amount) in pod.spec.resources.requests.iter() {
        total.insert(resource.clone(), amount);
    }
    total.add(&pod.spec.overhead);
    total.insert(POD_SLOTS.to_owned(), Quantity::whole(1));
    total.retain(|name, amount| *amount > Quantity::ZERO && !is_shared_device(name));
    total
}

/// A template is not defaulted yet, and a request that it leaves out will take the limit.
pub fn asked_by(requirements: &Requirements) -> Resources {
    let mut asked = requirements.requests.clone();
    for (resource, &limit) in requirements.limits.iter() {
        if !asked.contains_key(resource) {
            asked.insert(resource.clone(), limit);
        }
    }
    asked
}

/// While a container is being resized it holds the larger size, unless the kubelet refused the new one.
fn held_by(container: &Container, pod: &Pod) -> Resources {
    let mut asked = asked_by(&container.resources);
    let status = pod.status.all_containers().find(|status| status.name == container.name);
    if let Some(allocated) = status.map(|status| &status.allocated_resources).filter(|held| !held.is_empty()) {
        if pod.status.condition("PodResizePending").is_some_and(|resize| resize.reason == "Infeasible") {
            return allocated.clone();
        }
        asked.raise_to(allocated);
    }
    asked
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn container(cpu: &str) -> Value {
        json!({"name": "main", "resources": {"requests": {"cpu": cpu}}})
    }

    #[test]
    fn counts_the_peak_of_a_pod() {
        let sidecar = json!({"restartPolicy": "Always", "resources": {"requests": {"cpu": "1"}}});
        let resized = |cpu| json!([{"name": "main", "allocatedResources": {"cpu": cpu}}]);
        let refused = json!([{"type": "PodResizePending", "reason": "Infeasible"}]);
        for (pod, cpu) in [
            (json!({"spec": {"containers": [container("1"), container("500m")]}}), "1500m"),
            (json!({"spec": {"initContainers": [container("3")], "containers": [container("1")]}}), "3"),
            (json!({"spec": {"initContainers": [sidecar, container("3")], "containers": [container("1")]}}), "4"),
            (json!({"spec": {"initContainers": [container("3"), sidecar], "containers": [container("1")]}}), "3"),
            (json!({"spec": {"initContainers": [sidecar], "containers": [container("2")]}}), "3"),
            (json!({"spec": {"containers": [{"resources": {"limits": {"cpu": "2"}}}]}}), "2"),
            (
                json!({"spec": {"containers": [container("1")], "resources": {"requests": {"cpu": "5"}},
                    "overhead": {"cpu": "250m"}}}),
                "5250m",
            ),
            (json!({"spec": {"containers": [container("1")]}, "status": {"containerStatuses": resized("2")}}), "2"),
            (
                json!({"spec": {"containers": [container("99")]},
                    "status": {"containerStatuses": resized("2"), "conditions": refused}}),
                "2",
            ),
        ] {
            let requests = requests_of(&serde_json::from_value(pod.clone()).unwrap());
            assert_eq!(requests.of("cpu").text("cpu"), cpu, "{pod}");
            assert_eq!(requests.of(POD_SLOTS), Quantity::whole(1));
        }
    }
}
