//! Which older revision worked. No object records that, so it takes Ready pods, or traces of them.

use jiff::{SignedDuration, Timestamp};

use super::history::History;
use crate::k8s::{Event, Kind, Object, Subject};
use crate::text::{capture, count, pattern};

/// Things that one pass of a controller does are stamped about this far apart.
const SAME_MOMENT: SignedDuration = SignedDuration::from_secs(2);
/// A busy controller takes the next step of a rollout within this.
const NEXT_STEP: SignedDuration = SignedDuration::from_secs(60);
/// Each costs a request for its events.
const PODS_TRACED: usize = 3;
/// A pod often fails its probe a few times while it starts.
const TEETHING_WARNINGS: i64 = 5;

/// Its position in the history, and a phrase that says what shows it.
pub fn last_working(history: &History) -> Option<(usize, String)> {
    if let Some((position, revision)) = history.older().iter().enumerate().rfind(|(_, it)| !it.sound.is_empty()) {
        return Some((position, format!("still has {}", count(revision.sound.len(), "Ready pod"))));
    }
    let workload = history.workload?;
    let found = match workload.kind() {
        Kind::DEPLOYMENT => available_until_replaced(history, workload).or_else(|| by_replica_sets(history)),
        Kind::STATEFUL_SET => by_ordered_update(history, workload),
        _ => by_daemon_pods(history, workload),
    };
    // Its pods are the better witness, if it still has any.
    let is_failing =
        |position: usize| history.all()[position].pods.iter().any(|it| it.metadata.deletion_timestamp.is_none());
    let position = found.filter(|&position| position < history.older().len() && !is_failing(position))?;
    Some((position, "ran until it was replaced".to_owned()))
}

fn available_until_replaced(history: &History, deployment: &Object) -> Option<usize> {
    let lost = deployment.condition("Available").filter(|it| it.is_false())?.last_transition_time?;
    let grace = deployment.number("/spec/template/spec/terminationGracePeriodSeconds").unwrap_or(30);
    let window = -SAME_MOMENT..=SignedDuration::from_secs(grace).saturating_add(NEXT_STEP);
    history.all().windows(2).position(|pair| {
        pair[0].created().zip(pair[1].created()).is_some_and(|(old, new)| {
            lost.duration_since(old) > SAME_MOMENT && window.contains(&new.duration_since(lost))
        })
    })
}

fn by_replica_sets(history: &History) -> Option<usize> {
    let mut latest = history.older().iter().enumerate().rev().take(PODS_TRACED);
    let found = latest.find(|(_, revision)| {
        let deleted = revision.record.and_then(|record| deleted_pods(history, record).next());
        deleted.is_some_and(|pod| ran_quietly(history, pod).is_some())
    });
    found.map(|(position, _)| position)
}

/// An ordered StatefulSet replaces a pod only while all are Ready, and only then moves `currentRevision` on.
fn by_ordered_update(history: &History, set: &Object) -> Option<usize> {
    let completed = history.older().iter().position(|revision| revision.name == set.text("/status/currentRevision"));
    // The first revision is the current one from the start.
    if completed.is_some_and(|position| history.all()[position].number > Some(1)) {
        return completed;
    }
    if set.text("/spec/podManagementPolicy") == "Parallel" || set.text("/spec/updateStrategy/type") == "OnDelete" {
        return None;
    }
    let events = history.snapshot.events_of(&history.subject, &set.metadata.uid);
    let deletions = events.iter().filter(|event| event.reason == "SuccessfulDelete");
    let deletions: Vec<Timestamp> = deletions.flat_map(|it| [it.first_seen(), it.last_seen()]).flatten().collect();
    // The controller also deletes pods to scale down, but for an update it does so at once.
    let began_update = |created: Timestamp| {
        deletions.iter().any(|deleted| (SignedDuration::ZERO..=NEXT_STEP).contains(&deleted.duration_since(created)))
    };
    let updated_to = history.all().iter().rposition(|revision| revision.created().is_some_and(began_update))?;
    let before = updated_to.checked_sub(1)?;
    Some(completed.unwrap_or(before))
}

fn by_daemon_pods(history: &History, set: &Object) -> Option<usize> {
    let started = deleted_pods(history, set).take(PODS_TRACED).find_map(|pod| ran_quietly(history, pod))?;
    history.all().iter().rposition(|revision| revision.created().is_some_and(|created| created <= started))
}

/// The names of the pods that `owner` has deleted, the latest first.
fn deleted_pods<'a>(history: &History<'a>, owner: &Object) -> impl Iterator<Item = &'a str> + use<'a> {
    let events = history.snapshot.events_of(&owner.subject(), &owner.metadata.uid).into_iter().rev();
    events.filter_map(|event| capture(pattern!("^Deleted pod: ([^ ]+)"), &event.message))
}

/// A moment at which a pod that is gone was running, if its events show no trouble up to its end.
fn ran_quietly(history: &History, pod: &str) -> Option<Timestamp> {
    let events = history.snapshot.events_of(&Subject::new(Kind::POD, &history.subject.namespace, pod), "");
    let first = |reason: &str| events.iter().filter(|it| it.reason == reason).filter_map(|it| it.first_seen()).min();
    let stopped = first("Killing")?;
    let is_trouble = |event: &&Event| match event.reason.as_str() {
        "Started" | "Killing" => event.times() > 1,
        "Unhealthy" => event.times() > TEETHING_WARNINGS && event.first_seen() < Some(stopped),
        "BackOff" | "Failed" | "Evicted" => true,
        _ => false,
    };
    let running = first("Scheduled").or_else(|| stopped.checked_sub(NEXT_STEP).ok());
    running.filter(|_| !events.iter().any(is_trouble))
}
