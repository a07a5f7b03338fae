//! Objects that stay Terminating. `analysis::deletion` detects these.

use crate::rules::{AtFault, Cause, Fallback, Retry, Stage, WaitPolicy};

pub const ALL: &[Cause] = &[FINALIZER, STUCK];

pub const FINALIZER: Cause = Cause {
    id: "delete.finalizer",
    reason: "Terminating",
    meaning: "A finalizer holds an object that was deleted.",
    retry: Retry::Futile("deleting it again does not remove a finalizer"),
    stage: Stage::Deadline,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Unknown,
    details: &[],
    remedy: "End what the finalizer waits for, or mend its controller. Remove the finalizer only as a last resort.",
};

pub const STUCK: Cause = Cause {
    id: "delete.stuck",
    reason: "Terminating",
    meaning: "A deleted pod's grace period is over, and its node has not stopped it.",
    retry: Retry::Futile("only its node can confirm that it has stopped"),
    stage: Stage::Deadline,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Node,
    details: &[],
    remedy: "Check the node's kubelet and runtime. Force the delete only once the pod is known to have stopped.",
};
