//! What became of a run that is gone, as one with a time to live of zero soon is, or that has been run again.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use crate::cluster::{Cluster, Request};
use crate::k8s::{Event, Kind, Manifest, Object, Subject};
use crate::recovery::decision::successor;
use crate::snapshot::{KindOrName, Snapshot};
use crate::text::pattern;
use crate::workloads::{self, Phase};

/// A controller writes the event after the status, which is what has the run deleted.
const EVENT_DELAYS: [Duration; 3] = [Duration::ZERO, Duration::from_millis(500), Duration::from_secs(1)];
/// An event outlives its run by an hour, and one from long before the wait is about an earlier run of that name.
const RECENT: SignedDuration = SignedDuration::from_mins(1);

pub enum Fate {
    Succeeded,
    /// It failed or was deleted first. The text completes the run's name.
    Unsuccessful(String),
}

/// The runs that the wait is about.
pub fn selected(snapshot: &Snapshot) -> impl Iterator<Item = &Object> {
    snapshot.objects.iter().filter(|run| {
        workloads::is_run(run.kind())
            && snapshot.selection.selects(run.kind(), &run.metadata)
            && (snapshot.owner(&run.metadata).is_none() || snapshot.selection.names(&run.subject()))
    })
}

/// `None` for one that is history.
pub async fn fate_of(cluster: &Cluster, run: &Object) -> Option<Fate> {
    match workloads::phase(run) {
        Phase::Succeeded => return Some(Fate::Succeeded),
        // That did not end the wait, so a later run has made it history.
        Phase::Failed => return None,
        _ => {}
    }
    for delay in EVENT_DELAYS {
        tokio::time::sleep(delay).await;
        let events = events(cluster, &run.metadata.namespace, format!("involvedObject.uid={}", run.metadata.uid)).await;
        if let Some(fate) = events.iter().find_map(|event| told_by(event, run.kind())) {
            return Some(fate);
        }
    }
    Some(Fate::Unsuccessful("was deleted, and nothing says that it had ended".to_owned()))
}

/// The same for one that was gone before the wait began.
pub async fn fate_of_unseen(cluster: &Cluster, run: &Subject, began: Timestamp) -> Option<Fate> {
    if !workloads::is_run(run.kind) || !crate::kubectl::can_be_name(&run.name) {
        return None;
    }
    let selector = format!("involvedObject.name={},involvedObject.kind={}", run.name, run.kind.name);
    let events = events(cluster, &run.namespace, selector).await;
    let last = events.first().filter(|it| is_recent(it, began))?;
    let mut its_own = events.iter().filter(|event| event.involved_object.uid == last.involved_object.uid);
    its_own.find_map(|event| told_by(event, run.kind))
}

/// The runs of this name that ended within the last minute, and so may have been removed.
pub async fn just_ended(cluster: &Cluster, name: &str, namespace: Option<&str>) -> Vec<Subject> {
    if !crate::kubectl::can_be_name(name) {
        return Vec::new();
    }
    let events = events(cluster, namespace.unwrap_or_default(), format!("involvedObject.name={name}")).await;
    let is_end = |event: &&Event| {
        let kind = event.subject().kind;
        workloads::is_run(kind) && is_recent(event, cluster.now()) && told_by(event, kind).is_some()
    };
    events.iter().filter(is_end).map(Event::subject).collect()
}

/// A Job that failed just before a sweep's wait began, and that is gone. No event says which labels it had.
pub async fn just_failed(cluster: &Cluster, sweep: &Snapshot, began: Timestamp) -> Option<(Subject, Fate)> {
    let selection = &sweep.selection;
    let is_of_all_jobs = |it: &KindOrName| it.kind == Kind::JOB && it.name.is_none();
    if !selection.targets.is_empty() && !selection.targets.iter().any(is_of_all_jobs) {
        return None;
    }
    let namespace = selection.namespace.as_deref().unwrap_or_default();
    let events = events(cluster, namespace, "involvedObject.kind=Job,type=Warning".to_owned()).await;
    for event in events.iter().filter(|it| is_recent(it, began) && sweep.object(&it.subject()).is_none()) {
        let (job, Some(fate)) = (event.subject(), told_by(event, Kind::JOB)) else { continue };
        // A selector also leaves out Jobs that are still there.
        if selection.labels.is_none()
            || matches!(cluster.get::<Object>(Kind::JOB, &job.namespace, &job.name).await, Ok(None))
        {
            return Some((job, fate));
        }
    }
    None
}

fn is_recent(event: &Event, began: Timestamp) -> bool {
    event.last_seen().is_some_and(|at| began.duration_since(at) < RECENT)
}

/// Newest first.
async fn events(cluster: &Cluster, namespace: &str, selector: String) -> Vec<Event> {
    let list = Request::list(Kind::EVENT, Some(namespace).filter(|it| !it.is_empty())).param("fieldSelector", selector);
    let mut events = cluster.list::<Event>(&list).await.unwrap_or_default().items;
    events.sort_by_key(|event| std::cmp::Reverse(event.last_seen()));
    events
}

fn told_by(event: &Event, kind: Kind) -> Option<Fate> {
    let (success, failure) = match kind {
        Kind::JOB => (
            pattern!("^Completed$"),
            pattern!("^(BackoffLimitExceeded|DeadlineExceeded|PodFailurePolicy|(Max)?FailedIndexes(Exceeded)?)$"),
        ),
        _ => (
            pattern!("^(.*Job|Workflow)?Succeeded$|^(AllJobs|SparkApplication|Build)Completed$"),
            pattern!("^(.*Job|Workflow|SparkApplication|Build)?Failed$|^(FailedJobs|ReachedMaxRestarts)$"),
        ),
    };
    match event.reason.as_str() {
        reason if success.is_match(reason) => Some(Fate::Succeeded),
        reason => failure
            .is_match(reason)
            .then(|| Fate::Unsuccessful(format!("failed, and has since been removed: {reason}: {}", event.message))),
    }
}

/// The later run that a recovery has started in place of a failed one.
pub async fn successor_of(cluster: &Cluster, run: &Object) -> Option<Subject> {
    let (_, uid) = successor::origin(run.subject(), &run.metadata);
    let list = Request::list(run.kind(), Some(&run.metadata.namespace));
    let list = list.param("labelSelector", format!("{}={uid}", successor::ORIGIN_UID));
    let listed = cluster.list_objects(run.kind(), &list);
    let mut line: Vec<Manifest> =
        listed.await.ok()?.items.iter().filter_map(|it| serde_json::to_value(it).ok()?.try_into().ok()).collect();
    line.retain(|it| successor::retry_number(&it.meta) > successor::retry_number(&run.metadata));
    line.sort_by_key(|it| std::cmp::Reverse(successor::retry_number(&it.meta)));
    successor::current(line.iter()).map(Manifest::subject)
}
