//! Signs that a pending pod will get a node without anyone's help.

use std::hash::{Hash, Hasher};

use jiff::SignedDuration;

use crate::k8s::Pod;
use crate::rules::{Evidence, Finding, Retry};
use crate::snapshot::Snapshot;

/// Cluster Autoscaler's default limit for a new node to arrive.
const SCALE_UP_TIME: SignedDuration = SignedDuration::from_mins(15);
/// Cluster Autoscaler's word, then Karpenter's.
const SCALING: [&str; 2] = ["TriggeredScaleUp", "Nominated"];
const NOT_SCALING: [&str; 2] = ["NotTriggerScaleUp", "FailedScaleUp"];

/// What an autoscaler or a preemption is doing for a pod.
#[derive(PartialEq, Eq)]
pub struct PendingCapacity {
    evidence: Evidence,
    /// `None` if it has given up.
    reason_to_wait: Option<&'static str>,
}

impl Hash for PendingCapacity {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.evidence.text.hash(state);
    }
}

impl PendingCapacity {
    pub fn for_pod(pod: &Pod, snapshot: &Snapshot) -> Option<Self> {
        let node = &pod.status.nominated_node_name;
        if !node.is_empty() {
            let evidence = Evidence::field("status.nominatedNodeName", node);
            return Some(Self { evidence, reason_to_wait: Some("the scheduler is making room for it") });
        }
        let events = snapshot.events_of(&pod.subject(), &pod.metadata.uid);
        let event =
            events.into_iter().rfind(|event| SCALING.iter().chain(&NOT_SCALING).any(|it| *it == event.reason))?;
        let is_recent = snapshot.age(event.last_seen()).is_none_or(|age| age < SCALE_UP_TIME);
        let is_scaling = is_recent && SCALING.contains(&event.reason.as_str());
        Some(Self {
            evidence: Evidence::event(event),
            reason_to_wait: is_scaling.then_some("an autoscaler is adding a node for it"),
        })
    }

    pub fn add_to(self, finding: Finding) -> Finding {
        self.reason_to_wait.map(Retry::Wait).into_iter().fold(finding.supported_by(self.evidence), Finding::retry)
    }
}
