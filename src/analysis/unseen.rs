//! What is not up, in files that lack the events or pods that would say whether it is failing. That is no pass.

use super::{Assessment, Health};
use crate::k8s::{ContainerStatus, Event, Kind, Object, Pod, Subject};
use crate::rules::RuleContext;
use crate::rules::causes::UNKNOWN;
use crate::snapshot::{Gap, Snapshot};
use crate::workloads;

const SAVE_EVENTS: &str = "add them with `kubectl get pods,events -o json`";

pub fn of_pod(snapshot: &Snapshot, pod: &Pod, events: &[&Event], assessment: &Assessment) -> Option<Gap> {
    let is_starting = !assessment.starting.is_empty();
    if snapshot.coverage.from_cluster || !(is_starting || assessment.findings.iter().any(|it| it.cause == UNKNOWN)) {
        return None;
    }
    // A gate or a deletion says by itself why the pod is not up.
    let is_explained = !pod.spec.scheduling_gates.is_empty() || pod.metadata.deletion_timestamp.is_some();
    let is_refused = pod.status.condition("PodScheduled").is_some_and(|it| it.is_false() && it.message.is_empty());
    if is_starting && is_refused && !is_explained && events.iter().all(|event| event.reason != "FailedScheduling") {
        let what = format!("the input has no events that say why a pod is not scheduled ({SAVE_EVENTS})");
        return Some(Gap::new(what, "what keeps it from a node").affecting_verdict());
    }
    let affects_verdict = is_starting && !is_explained && !is_at_work(pod) && !has_no_events_yet(snapshot, pod);
    let what = format!("the input has no events for a pod that is not up ({SAVE_EVENTS})");
    events.is_empty().then(|| Gap { affects_verdict, ..Gap::new(what, "failed pulls, mounts and probes") })
}

/// For a pod without findings.
pub fn of_described_pod(cx: &RuleContext, pod: &Pod) -> Option<Gap> {
    let is_open = !pod.is_ready() && !is_at_work(pod) && !cx.events.is_empty();
    of_description(cx.snapshot, cx.subject).filter(|_| is_open)
}

pub fn of_described_object(snapshot: &Snapshot, object: &Object, assessment: &Assessment) -> Option<Gap> {
    let makes_pods = matches!(
        object.kind(),
        Kind::DEPLOYMENT | Kind::REPLICA_SET | Kind::STATEFUL_SET | Kind::DAEMON_SET | Kind::JOB
    );
    let has_no_pods = assessment.covers.iter().all(|part| part.kind != Kind::POD);
    let is_open = makes_pods && is_under_way(assessment) && has_no_pods && !workloads::is_suspended(object);
    is_open.then(|| of_description(snapshot, &object.subject()))?
}

/// A description that was cut between two events looks just like that of something that is starting.
fn of_description(snapshot: &Snapshot, subject: &Subject) -> Option<Gap> {
    snapshot.coverage.described.contains(subject).then(|| {
        let what = format!("{subject} is not up, and its description may lack the last events (describe it again)");
        Gap::new(what, "whether it is starting or failing").affecting_verdict()
    })
}

/// A batch pod is not Ready once one of its containers has finished.
fn is_at_work(pod: &Pod) -> bool {
    let is_up = |status: &ContainerStatus| status.ready || status.state.terminated.is_some();
    pod.status.phase == "Running" && !pod.spec.is_service() && pod.status.all_containers().all(is_up)
}

/// Nothing so far keeps it from passing.
fn is_under_way(assessment: &Assessment) -> bool {
    matches!(assessment.health, Health::InProgress(_))
        && assessment.findings.is_empty()
        && assessment.gaps.iter().all(|gap| !gap.affects_verdict)
}

/// Its kubelet has not reported on it, and its namespace's events were saved, so none of its own are missing.
fn has_no_events_yet(snapshot: &Snapshot, pod: &Pod) -> bool {
    let status = &pod.status;
    let is_unreported =
        status.phase == "Pending" && status.start_time.is_none() && status.all_containers().next().is_none();
    let is_beside = |event: &Event| event.involved_object.namespace == pod.metadata.namespace;
    is_unreported && !pod.is_unscheduled() && snapshot.events.iter().any(is_beside)
}

pub fn of_object(snapshot: &Snapshot, object: &Object, assessment: &Assessment) -> Option<Gap> {
    let is_open = is_under_way(assessment) && object.metadata.deletion_timestamp.is_none();
    if snapshot.coverage.from_cluster || !is_open || is_held(snapshot, object) {
        return None;
    }
    let subject = object.subject();
    let pods = assessment.covers.iter().filter(|part| part.kind == Kind::POD).count() as i64;
    let count = |field: &str| object.number(field).unwrap_or(0);
    let has_events = !snapshot.events_of(&subject, &object.metadata.uid).is_empty();
    // Only an event says that a controller cannot create a pod. One that is starting may be what it waits for.
    let may_be_refused = !has_events && assessment.starting.is_empty();
    let (lacks_pods, lacks_events) = match object.kind() {
        Kind::DEPLOYMENT | Kind::REPLICA_SET | Kind::STATEFUL_SET => {
            let (wanted, existing) = (object.number("/spec/replicas").unwrap_or(1), count("/status/replicas"));
            (pods < existing, may_be_refused && existing < wanted)
        }
        Kind::DAEMON_SET => {
            let existing = count("/status/currentNumberScheduled");
            (pods < existing, may_be_refused && existing < count("/status/desiredNumberScheduled"))
        }
        Kind::JOB => {
            let is_short = pods < object.number("/spec/completions").unwrap_or(1) && count("/status/active") == 0;
            (pods < count("/status/active"), may_be_refused && is_short)
        }
        // A Build is `Running` only once its pod is.
        Kind::BUILD => (pods == 0 && object.text("/status/phase") != "Running", false),
        Kind::TASK_RUN | Kind::PIPELINE_RUN | Kind::NOTEBOOK_JOB => (assessment.covers.is_empty(), false),
        _ => return None,
    };
    let what = match (lacks_pods, lacks_events) {
        (true, _) if pods == 0 => format!("{subject} is under way, and the input has no pod of it"),
        (true, _) => format!("{subject} is under way, and the input has only {pods} of its pods"),
        (false, true) => format!("{subject} is short of pods, and the input has no events of it"),
        (false, false) => return None,
    };
    Some(Gap::new(format!("{what} ({SAVE_EVENTS})"), "whether it is failing").affecting_verdict())
}

/// Whether it waits on purpose.
fn is_held(snapshot: &Snapshot, object: &Object) -> bool {
    let is_set = |field: &str| object.at(field).is_some_and(|value| value == true);
    let is_queued_build = || {
        let mut builds = snapshot.owner(&object.metadata).into_iter().flat_map(|config| snapshot.child_objects(config));
        object.text("/status/phase") == "New"
            && builds.any(|it| matches!(it.text("/status/phase"), "Pending" | "Running"))
    };
    is_set("/spec/suspend")
        || is_set("/spec/paused")
        || object.text("/spec/status").ends_with("RunPending")
        || object.is(Kind::BUILD) && is_queued_build()
}

/// A claim that does not wait for a pod has only its events to show that provisioning fails.
pub fn of_pending_claim(snapshot: &Snapshot, claim: &Object) -> Option<Gap> {
    let subject = claim.subject();
    let is_unseen = !snapshot.coverage.from_cluster && snapshot.events_of(&subject, &claim.metadata.uid).is_empty();
    let what = format!(
        "{subject} is not bound, and the input has no events of it (add them with `kubectl get events -o json`)"
    );
    is_unseen.then(|| Gap::new(what, "whether its volume can be provisioned").affecting_verdict())
}
