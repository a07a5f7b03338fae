//! Queues that do not let a gang in. `gang::schedulers` detects these.

use crate::rules::{AtFault, Cause, Fallback, Retry, Stage, WaitPolicy};

pub const ALL: &[Cause] = &[CAPABILITY, OVERCOMMIT, CLOSED, MISSING];

pub const CAPABILITY: Cause = Cause {
    id: "queue.capability",
    reason: "Unschedulable",
    meaning: "The gang asks for more than its queue has left.",
    retry: Retry::Futile("the queue's limit is the same"),
    stage: Stage::Queue,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Unknown,
    details: &["in-use", "over-max"],
    remedy: "Raise the queue's capability, free room in it, or ask for less.",
};

pub const OVERCOMMIT: Cause = Cause {
    id: "queue.overcommit",
    reason: "Unschedulable",
    meaning: "Admitted gangs reach the scheduler's overcommit limit, so it admits no gang of this size.",
    retry: Retry::Futile("the scheduler keeps trying by itself"),
    stage: Stage::Queue,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Unknown,
    details: &[],
    remedy: "Let other work finish, add nodes, or ask for less.",
};

pub const CLOSED: Cause = Cause {
    id: "queue.closed",
    reason: "Unschedulable",
    meaning: "The gang's queue is closed or closing.",
    retry: Retry::Futile("a closed queue starts nothing"),
    stage: Stage::Queue,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Unknown,
    details: &[],
    remedy: "Open the queue, or submit to another.",
};

pub const MISSING: Cause = Cause {
    id: "queue.missing",
    reason: "Unschedulable",
    meaning: "The gang names a queue that does not exist, so the scheduler ignores it.",
    retry: Retry::Futile("the queue is still missing"),
    stage: Stage::Queue,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Unknown,
    details: &[],
    remedy: "Correct the queue's name, or create the queue.",
};
