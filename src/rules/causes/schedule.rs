//! Pods that no node will take. `gang::obstacle` detects these.

use crate::k8s::{Pod, PodSpec};
use crate::rules::{AtFault, Cause, Culprit, Fallback, Finding, Retry, SHORT_RESOURCE, Stage, WaitPolicy};
use crate::snapshot::Snapshot;

pub const ALL: &[Cause] = &[INSUFFICIENT_RESOURCES, FRAGMENTED, TAINT, AFFINITY, CORDONED, HOST_PORT, NO_SCHEDULER];

pub const INSUFFICIENT_RESOURCES: Cause = Cause {
    id: "schedule.insufficient-resources",
    reason: "Unschedulable",
    meaning: "No eligible node has room for the pod's requests.",
    retry: Retry::Futile("the scheduler keeps trying by itself"),
    stage: Stage::Schedule,
    wait: WaitPolicy::ForAutoscaler,
    fallback: Fallback::None,
    at_fault: AtFault::Workload,
    details: &[SHORT_RESOURCE],
    remedy: "Lower the request, free room, or add a node.",
};

pub const FRAGMENTED: Cause = Cause {
    id: "schedule.fragmented",
    reason: "Unschedulable",
    meaning: "The pod fits an empty eligible node and enough is free in total, but on no one node.",
    retry: Retry::Futile("the scheduler keeps trying by itself"),
    stage: Stage::Schedule,
    wait: WaitPolicy::ForAutoscaler,
    fallback: Fallback::None,
    at_fault: AtFault::Workload,
    details: &[],
    remedy: "Free room on one node, or add a node.",
};

pub const TAINT: Cause = Cause {
    id: "schedule.taint",
    reason: "Unschedulable",
    meaning: "The nodes that could take the pod have a taint that it does not tolerate.",
    retry: Retry::Futile("the taint still keeps it off"),
    stage: Stage::Schedule,
    wait: WaitPolicy::ForAutoscaler,
    fallback: Fallback::None,
    // It depends on the taint: no pod should tolerate one that marks a node as unhealthy.
    at_fault: AtFault::Unknown,
    details: &[],
    remedy: "Tolerate the taint, if those nodes are meant for this work.",
};

pub const AFFINITY: Cause = Cause {
    id: "schedule.affinity",
    reason: "Unschedulable",
    meaning: "A node selector, an affinity rule or a spread constraint rules out every node.",
    retry: Retry::Futile("the same rule excludes the same nodes"),
    stage: Stage::Schedule,
    wait: WaitPolicy::ForAutoscaler,
    fallback: Fallback::None,
    at_fault: AtFault::Workload,
    details: &["node-selector", "node-affinity", "pod-affinity", "pod-anti-affinity", "topology-spread"],
    remedy: "Correct the rule, or label a node.",
};

pub const CORDONED: Cause = Cause {
    id: "schedule.cordoned",
    reason: "Unschedulable",
    meaning: "The nodes that could take the pod are cordoned.",
    retry: Retry::Futile("the pod is scheduled by itself once a node is uncordoned"),
    stage: Stage::Schedule,
    wait: WaitPolicy::ForAutoscaler,
    fallback: Fallback::None,
    at_fault: AtFault::Unknown,
    details: &[],
    remedy: "Uncordon a node.",
};

pub const HOST_PORT: Cause = Cause {
    id: "schedule.host-port",
    reason: "Unschedulable",
    meaning: "Another pod has the pod's host port on every node that could take it.",
    retry: Retry::Futile("the port is still taken"),
    stage: Stage::Schedule,
    wait: WaitPolicy::ForAutoscaler,
    fallback: Fallback::None,
    at_fault: AtFault::Workload,
    details: &[],
    remedy: "Drop or change the hostPort, or stop the pod that has it.",
};

pub const NO_SCHEDULER: Cause = Cause {
    id: "schedule.no-scheduler",
    reason: "Unschedulable",
    meaning: "No scheduler has looked at the pod for a minute.",
    retry: Retry::Futile("a new pod would wait for the same scheduler"),
    stage: Stage::Schedule,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Unknown,
    details: &[],
    remedy: "Correct schedulerName, or start that scheduler.",
};

/// The kinds of rule that `AFFINITY` stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Constraint {
    NodeSelector,
    NodeAffinity,
    PodAffinity,
    PodAntiAffinity,
    Spread,
}

impl Constraint {
    /// Which of its two kinds of rule on node labels rules nodes out, if the pod's spec alone tells.
    pub fn on_node_labels(spec: &PodSpec) -> Option<Self> {
        // Charts add this to every pod, and nearly every node meets it.
        let is_routine = |(key, value): (&String, &String)| key.ends_with("kubernetes.io/os") && value == "linux";
        let has_affinity = spec.affinity.as_ref().is_some_and(|affinity| affinity.node_affinity.required.is_some());
        match spec.node_selector.iter().all(is_routine) {
            true => Some(Self::NodeAffinity),
            false => (!has_affinity).then_some(Self::NodeSelector),
        }
    }

    /// Sets the detail, and the culprit if there is a pod to go by.
    pub fn blame(self, finding: Finding, snapshot: &Snapshot, pod: Option<&Pod>) -> Finding {
        let (detail, field) = match self {
            Self::NodeSelector => ("node-selector", "nodeSelector"),
            Self::NodeAffinity => ("node-affinity", "affinity.nodeAffinity"),
            Self::PodAffinity => ("pod-affinity", "affinity.podAffinity"),
            Self::PodAntiAffinity => ("pod-anti-affinity", "affinity.podAntiAffinity"),
            Self::Spread => ("topology-spread", "topologySpreadConstraints"),
        };
        Finding { culprit: pod.map(|pod| Culprit::in_pod_spec(snapshot, pod, field)), ..finding.detail(detail) }
    }
}
