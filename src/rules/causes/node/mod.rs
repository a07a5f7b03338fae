//! Nodes that are in trouble, and pods that their node or the scheduler took away.

mod disruption;
mod trouble;

pub use disruption::{container_status_unknown, explain_disruption};
pub use trouble::{FOR_NODE, NodeTrouble, Trouble};

use crate::rules::{
    Advice, AtFault, Cause, Evidence, Fallback, Finding, Input, Matcher, Retry, Rule, RuleContext, RuleScope, Stage,
    WaitPolicy,
};
use crate::text::Phrases;

pub const ALL: &[Cause] = &[EVICTED, LOST, PREEMPTED, DISK_FULL, RUNTIME_DOWN];

pub const EVICTED: Cause = Cause {
    id: "node.evicted",
    reason: "Evicted",
    meaning: "The pod was evicted, or the kubelet rejected it. Of a node: it is short of memory or process ids.",
    retry: Retry::Helps("a new pod may get a node with room"),
    stage: Stage::Node,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Unknown,
    details: &[],
    remedy: "Request what the pod really uses, so that it is not the first to go.",
};

pub const LOST: Cause = Cause {
    id: "node.lost",
    reason: "NodeLost",
    meaning: "The pod's node shut down, restarted or stopped answering.",
    retry: Retry::Helps("a new pod gets a working node"),
    stage: Stage::Node,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Node,
    details: &[],
    remedy: "Run it again, and check the node.",
};

pub const PREEMPTED: Cause = Cause {
    id: "node.preempted",
    reason: "Preempted",
    meaning: "The pod was stopped to make room for one of higher priority.",
    retry: Retry::Helps("a new pod runs once there is room"),
    stage: Stage::Node,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Unknown,
    details: &[],
    remedy: "Run it again, or give it a higher priority.",
};

pub const DISK_FULL: Cause = Cause {
    id: "node.disk-full",
    reason: "NodeDiskFull",
    meaning: "The node has no disk space left for the image or the container.",
    retry: Retry::Helps("the kubelet frees space, and another node may have more"),
    stage: Stage::Node,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Node,
    details: &[],
    remedy: "Free space on the node, or use a smaller image.",
};

pub const RUNTIME_DOWN: Cause = Cause {
    id: "node.runtime-down",
    reason: "NodeNotReady",
    meaning: "The node's container runtime does not answer.",
    retry: Retry::Helps("a new pod may get a node whose runtime works"),
    stage: Stage::Node,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Node,
    details: &[],
    remedy: "Restart containerd or CRI-O on the node, and read its log.",
};

/// The kubelet's words, in a node's condition or a pod's event, for a runtime that it cannot reach.
const NO_RUNTIME: Phrases = &[
    "container runtime is down",
    "container runtime not ready",
    "pleg is not healthy",
    "dial unix *containerd.sock",
    "dial unix *crio.sock",
    "dial unix *cri-dockerd.sock",
    "cannot connect to the docker daemon",
];

pub const RULES: &[Rule] = &[
    Rule {
        cause: RUNTIME_DOWN,
        inputs: &[Input::Config, Input::Start, Input::Sandbox],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(NO_RUNTIME),
        advice: Advice::Fixed {
            summary: "the node's container runtime does not answer",
            next: "restart containerd or CRI-O on the node, and read its log",
        },
        example: "transport: Error while dialing: dial unix /run/containerd/containerd.sock: connect: connection refused",
    },
    Rule {
        cause: DISK_FULL,
        inputs: &[Input::Pull, Input::Config, Input::Start, Input::Sandbox, Input::Mount],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&["no space left on device"]),
        advice: Advice::FromText(full_disk),
        example: "failed to extract layer: write /var/lib/containerd/a: no space left on device",
    },
];

fn full_disk(cx: &RuleContext, _: &Evidence) -> Option<Finding> {
    let finding = Finding::new(DISK_FULL, "the node's disk is full");
    Some(finding.suggest("free space on the node, or use a smaller image:", cx.describe_node_command()))
}
