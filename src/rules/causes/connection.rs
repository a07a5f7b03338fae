//! Calls that do not reach what a program needs. `analysis::links` detects these.

use crate::rules::{AtFault, Cause, Fallback, Retry, Stage, WaitPolicy};

pub const ALL: &[Cause] = &[UNREACHABLE, DNS];

pub const UNREACHABLE: Cause = Cause {
    id: "dependency.unreachable",
    reason: "Error",
    meaning: "A connection to something that the program needs is refused, is reset or times out.",
    retry: Retry::Helps("it could not reach a service, which may come back"),
    stage: Stage::Program,
    wait: WaitPolicy::ForRestart,
    fallback: Fallback::None,
    at_fault: AtFault::Unknown,
    details: &["no-endpoints", "wrong-port", "network-policy", "loopback"],
    remedy: "Correct the address, or mend what should answer at it.",
};

pub const DNS: Cause = Cause {
    id: "dependency.dns",
    reason: "Error",
    meaning: "The name of something that the program needs does not resolve.",
    retry: Retry::Helps("the name may resolve next time"),
    stage: Stage::Program,
    wait: WaitPolicy::ForRestart,
    fallback: Fallback::None,
    at_fault: AtFault::Unknown,
    details: &["no-such-service", "resolver"],
    remedy: "Correct the name, create the Service, or mend the pod's way to the cluster's DNS.",
};
