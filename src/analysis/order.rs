//! Puts findings in the order in which a person should read them.

use std::cmp::Reverse;

use jiff::Timestamp;

use super::Analyzer;
use crate::k8s::{Kind, Pod, Subject};
use crate::rules::{Finding, Retry, Stage};

/// Within a workload: the latest attempt, then the rank that failed first, then its most fundamental cause.
pub fn sort(analyzer: &Analyzer, findings: &mut [Finding]) {
    findings.sort_by_cached_key(|finding| {
        let subject = finding.subjects.first().filter(|subject| subject.kind == Kind::POD);
        let pod = subject.and_then(|subject| analyzer.snapshot.pod(&subject.namespace, &subject.name));
        let retried = pod.filter(|pod| analyzer.replacements.has_later_attempt(pod));
        let attempt = retried.map(|pod| Reverse(pod.metadata.creation_timestamp));
        (
            is_consequence(finding),
            group_of(finding).cloned(),
            attempt,
            pod.is_none(),
            pod.and_then(first_exit),
            finding.cause.stage,
        )
    });
}

fn group_of(finding: &Finding) -> Option<&Subject> {
    finding.workload.as_ref().or(finding.subjects.first())
}

/// `None`, which sorts first, for a pod that never got as far as exiting.
fn first_exit(pod: &Pod) -> Option<Timestamp> {
    let exits = pod
        .status
        .all_containers()
        .filter_map(|status| status.state.terminated.as_ref().or(status.last_state.terminated.as_ref()));
    exits.filter(|ended| ended.exit_code != 0).filter_map(|ended| ended.finished_at).min()
}

fn is_consequence(finding: &Finding) -> bool {
    finding.cause.stage == Stage::Consequence
}

/// A rank that lost a peer recovers only if that peer does. `findings` must be sorted.
pub fn link_lost_peers(findings: &mut [Finding]) {
    let (causes, consequences) = findings.split_at_mut(findings.partition_point(|finding| !is_consequence(finding)));
    for lost in consequences.iter_mut().filter(|lost| lost.workload.is_some()) {
        let Some(first) = causes.iter().find(|first| first.workload == lost.workload) else { continue };
        let names = first.subjects.first().map(Subject::to_string).unwrap_or_default();
        lost.actions.clear();
        *lost = lost.clone().advise(format!("fix {names} first; it failed with {}", first.cause));
        if !first.is_transient() {
            *lost = lost.clone().retry(Retry::Futile("the peer that it lost would fail again"));
        }
    }
}
