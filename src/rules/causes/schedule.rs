//! Pods that no node will take. `gang::obstacle` detects these.

use crate::rules::{AtFault, Cause, Fallback, Retry, SHORT_RESOURCE, Stage, WaitPolicy};

pub const ALL: &[Cause] = &[INSUFFICIENT_RESOURCES, FRAGMENTED, TAINT, AFFINITY, CORDONED, HOST_PORT];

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
    at_fault: AtFault::Unknown,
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
    at_fault: AtFault::PodSpec("tolerations"),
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
