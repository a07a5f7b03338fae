//! Rollouts that cannot go on. `analysis::workloads::rollout` detects these.

use crate::rules::{AtFault, Cause, Fallback, Retry, Stage, WaitPolicy};

pub const ALL: &[Cause] = &[PAUSED, STALE_POD];

pub const PAUSED: Cause = Cause {
    id: "rollout.paused",
    reason: "DeploymentPaused",
    meaning: "A paused Deployment has a change that it has not rolled out.",
    retry: Retry::Futile("it stays paused until someone resumes it"),
    stage: Stage::Deadline,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Workload,
    details: &[],
    remedy: "Resume the rollout.",
};

pub const STALE_POD: Cause = Cause {
    id: "rollout.stale-pod",
    reason: "StalePod",
    meaning: "A StatefulSet's template has changed, and it does not replace its broken pod.",
    retry: Retry::Futile("its restarts keep the old template"),
    stage: Stage::Deadline,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Unknown,
    details: &[],
    remedy: "Delete the pod, so that it is made again from the current template.",
};
