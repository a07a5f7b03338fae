//! Doubles the memory limit that a container was killed at, up to `--max-memory`.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::diagnose::Finding;
use crate::diagnose::causes::runtime::OOM_KILLED;
use crate::model::{Quantity, set_at};
use crate::snapshot::Snapshot;

const MEMORY: &str = "memory";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Raise {
    pub container: String,
    pub from: Quantity,
    pub to: Quantity,
}

impl Raise {
    /// The limit that `finding` ran into, doubled. `None` if it is no OOM kill at a limit.
    pub fn doubling(snapshot: &Snapshot, finding: &Finding) -> Option<Self> {
        let container = finding.failed_container.clone().filter(|_| finding.cause == OOM_KILLED)?;
        let pods = finding.subjects.iter().filter_map(|subject| snapshot.pod(&subject.namespace, &subject.name));
        let from =
            pods.filter_map(|pod| pod.spec.container(&container)?.resources.limits.get(MEMORY).copied()).max()?;
        Some(Self { container, from, to: from * 2 })
    }

    /// The same, as far as `cap` leaves room to grow.
    pub fn within(snapshot: &Snapshot, finding: &Finding, cap: Option<Quantity>) -> Option<Self> {
        let (cap, doubled) = (cap?, Self::doubling(snapshot, finding)?);
        Some(Self { to: doubled.to.min(cap), ..doubled }).filter(|raise| raise.to > raise.from)
    }

    pub fn limit(&self) -> String {
        self.to.text(MEMORY)
    }

    /// Changes a pod's spec, and says whether it has the container. A limit that is higher already stays.
    pub fn apply(&self, pod_spec: &mut Value) -> bool {
        let lists = pod_spec.as_object_mut().into_iter().flatten();
        let lists = lists.filter(|(field, _)| matches!(field.as_str(), "containers" | "initContainers"));
        let mut containers = lists.filter_map(|(_, list)| list.as_array_mut()).flatten();
        let Some(container) = containers.find(|container| container["name"] == *self.container) else { return false };
        let amount = |part: &str| Quantity::deserialize(&container["resources"][part][MEMORY]).ok();
        let (request, limit) = (amount("requests"), amount("limits"));
        if limit < Some(self.to) {
            set_at(container, &["resources", "limits", MEMORY], self.limit().into());
            // A request that equals the limit keeps the pod's Guaranteed class only if both grow.
            if request.is_some() && request == limit {
                set_at(container, &["resources", "requests", MEMORY], self.limit().into());
            }
        }
        true
    }
}

impl fmt::Display for Raise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "the memory limit of container {} from {} to {}",
            self.container,
            self.from.text(MEMORY),
            self.limit()
        )
    }
}
