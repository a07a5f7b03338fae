//! Containers that fail the kubelet's probes and hooks, and init containers that do not end.

mod check;
mod fault;
mod hook;
mod init;
mod kill;
mod output;
mod ports;
mod protocol;
mod readiness;
mod remedy;
mod reply;
mod timing;

pub use hook::{explain_hook, hook_failed};
pub use init::{explain_init, is_init_overdue};
pub use kill::Kill;
pub use readiness::{Unready, explain_readiness_gates};

use crate::rules::{AtFault, Cause, Fallback, Retry, Stage, WaitPolicy};

pub const ALL: &[Cause] = &[PROBE_KILLED, NOT_READY, HOOK_FAILED, INIT_STUCK];

const WRONG_PORT: &str = "wrong-port";
const WRONG_PROTOCOL: &str = "wrong-protocol";
const WRONG_PATH: &str = "wrong-path";
const TOO_EARLY: &str = "too-early";
const TIMEOUT: &str = "timeout";
const DETAILS: &[&str] = &[WRONG_PORT, WRONG_PROTOCOL, WRONG_PATH, TOO_EARLY, TIMEOUT];

pub const PROBE_KILLED: Cause = Cause {
    id: "runtime.probe-killed",
    reason: "CrashLoopBackOff",
    meaning: "The kubelet killed the container because its liveness or startup probe failed.",
    retry: Retry::Futile("the kubelet already restarts it, under the same probe"),
    stage: Stage::ProbeKill,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::BuildIfOnlyCloneFailed,
    at_fault: AtFault::Workload,
    details: DETAILS,
    remedy: "Fix what the probe checks, or give it more time.",
};

pub const NOT_READY: Cause = Cause {
    id: "runtime.not-ready",
    reason: "NotReady",
    meaning: "The container runs, but its readiness probe has failed for 30 s past its initial delay, or a probe cannot pass.",
    retry: Retry::Unclear("it may yet become ready by itself"),
    stage: Stage::Readiness,
    wait: WaitPolicy::UntilDeadline,
    fallback: Fallback::BuildIfOnlyCloneFailed,
    at_fault: AtFault::Workload,
    details: DETAILS,
    remedy: "Check the probe's port and path, and what the program waits for.",
};

pub const HOOK_FAILED: Cause = Cause {
    id: "runtime.hook-failed",
    reason: "CrashLoopBackOff",
    meaning: "The container's `postStart` hook failed, so the kubelet killed it.",
    retry: Retry::Futile("the same hook runs again"),
    stage: Stage::Program,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::BuildIfOnlyCloneFailed,
    at_fault: AtFault::Container("lifecycle.postStart"),
    details: &[],
    remedy: "Fix the hook.",
};

pub const INIT_STUCK: Cause = Cause {
    id: "start.init-stuck",
    reason: "PodInitializing",
    meaning: "An init container does not end, and nothing says why.",
    retry: Retry::Unclear("it may yet end by itself"),
    stage: Stage::Readiness,
    wait: WaitPolicy::UntilDeadline,
    fallback: Fallback::None,
    at_fault: AtFault::Container("command"),
    details: &[],
    remedy: "Provide what it waits for, or make its command end.",
};
