//! Services that lead to no pod. `analysis::links` detects these.

use crate::rules::{AtFault, Cause, Fallback, Retry, Stage, WaitPolicy};

pub const ALL: &[Cause] = &[NO_ENDPOINTS, WRONG_PORT];

pub const NO_ENDPOINTS: Cause = Cause {
    id: "service.no-endpoints",
    reason: "NoEndpoints",
    meaning: "A Service has no ready pod.",
    retry: Retry::Futile("new pods would meet the same Service"),
    stage: Stage::Network,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Workload,
    details: &["selector", "scaled-to-zero", "not-ready"],
    remedy: "Correct its selector, scale its workload up, or mend its pods.",
};

pub const WRONG_PORT: Cause = Cause {
    id: "service.wrong-port",
    reason: "WrongPort",
    meaning: "A Service's target is not what its pods serve.",
    retry: Retry::Futile("new pods would meet the same Service"),
    stage: Stage::Network,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Workload,
    details: &["port", "protocol"],
    remedy: "Set its targetPort and protocol to what the pods serve.",
};
