//! The catalogue of causes. Each family's file holds its ids, explanations, detection and advice.

pub mod build;
pub mod config;
pub mod distributed;
pub mod gang;
pub mod git;
pub mod image;
pub mod network;
pub mod node;
pub mod notebook;
pub mod probe;
pub mod queue;
pub mod quota;
pub mod runtime;
pub mod schedule;
pub mod security;
pub mod start;
pub mod volume;

use super::log::Log;
use super::{Cause, Confidence, Evidence, Fallback, Finding, Retry, RuleContext, Stage, Wait};

pub const UNKNOWN: Cause = Cause {
    id: "unknown",
    reason: "Unknown",
    meaning: "The workload is unhealthy, and no rule explains it.",
    retry: Retry::Unclear("nbv does not know the cause"),
    stage: Stage::Unknown,
    wait: Wait::UntilDeadline,
    fallback: Fallback::None,
    remedy: "Read the quoted evidence, then the pod's events and logs.",
};

pub(super) const FAMILIES: &[&[Cause]] = &[
    image::ALL,
    config::ALL,
    security::ALL,
    start::ALL,
    runtime::ALL,
    probe::ALL,
    distributed::ALL,
    notebook::ALL,
    git::ALL,
    volume::ALL,
    network::ALL,
    node::ALL,
    schedule::ALL,
    quota::ALL,
    gang::ALL,
    queue::ALL,
    build::ALL,
    &[UNKNOWN],
];

/// Asks each family to read a failed container's log. Those whose errors set off others' come first.
pub fn explain_log(cx: &RuleContext, log: &Log, exit_code: i64) -> Option<Finding> {
    notebook::explain_log(cx, log)
        .or_else(|| distributed::explain_exhaustion(cx, log))
        .or_else(|| git::explain_log(cx, log))
        .or_else(|| build::explain_log(cx, log))
        .or_else(|| runtime::explain_missing_dependency(cx, log))
        .or_else(|| image::explain_log(cx, log))
        .or_else(|| start::explain_log(cx, log, exit_code))
        .or_else(|| distributed::explain_lost_peer(cx, log))
        .or_else(|| distributed::explain_killed_worker(cx, log))
        .or_else(|| security::explain_log(cx, log))
        .or_else(|| build::explain_other_failure(cx, log))
}

/// Why the API server refused to create a pod. Quotas and missing accounts are worded like policies.
pub fn explain_refused_creation(cx: &RuleContext, evidence: &Evidence) -> Option<Finding> {
    config::explain_reference(cx, evidence)
        .or_else(|| quota::explain(cx, evidence))
        .or_else(|| config::explain_invalid(evidence))
        .or_else(|| security::explain_admission(cx, evidence))
}

/// The kubelet or the runtime refused to set the container up, for a reason that its message names.
pub fn explain_refusal(cx: &RuleContext, evidence: &Evidence) -> Option<Finding> {
    config::explain_reference(cx, evidence)
        .or_else(|| security::explain_non_root(cx, evidence))
        .or_else(|| runtime::explain_setup_oom(cx, evidence))
        .or_else(|| node::explain_full_disk(cx, evidence))
        .or_else(|| volume::explain_container_mount(cx, evidence))
}

/// An `unknown` finding with the subject's latest warnings as evidence.
pub fn unknown(cx: &RuleContext, summary: impl Into<String>) -> Finding {
    let finding = Finding { confidence: Confidence::Unknown, ..Finding::new(UNKNOWN, summary) };
    let warnings = cx.events.iter().rev().filter(|event| event.is_warning()).take(2);
    warnings
        .map(|event| Evidence::event(event))
        .fold(finding, Finding::supported_by)
        .suggest("see its full status and events:", cx.describe_command())
}
