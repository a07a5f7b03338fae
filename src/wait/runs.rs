//! What became of a run that is gone, as one with a time to live of zero soon is, or that has been run again.

use std::time::Duration;

use jiff::SignedDuration;

use crate::cluster::{Cluster, Request};
use crate::k8s::{Event, Kind, Manifest, Object, Subject};
use crate::recovery::decision::successor;
use crate::snapshot::Snapshot;
use crate::text::pattern;
use crate::workloads::{self, Phase};

/// A controller writes the event after the status, which is what has the run deleted.
const EVENT_DELAYS: [Duration; 3] = [Duration::ZERO, Duration::from_millis(500), Duration::from_secs(1)];
/// An event outlives its run by an hour, and one from long before the wait is about an earlier run of that name.
const RECENT: SignedDuration = SignedDuration::from_mins(5);

pub enum Fate {
    Succeeded,
    /// In its controller's words.
    Failed(String),
}

/// The runs that the wait is about.
pub fn selected(snapshot: &Snapshot) -> impl Iterator<Item = &Object> {
    snapshot.objects.iter().filter(|run| {
        workloads::is_run(run.kind())
            && snapshot.selection.selects(run.kind(), &run.metadata)
            && (snapshot.owner(&run.metadata).is_none() || snapshot.selection.names(&run.subject()))
    })
}

/// `None` if it had not ended when it was deleted.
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
    None
}

/// The same for one that was gone before the wait began.
pub async fn fate_of_unseen(cluster: &Cluster, run: &Subject) -> Option<Fate> {
    if !workloads::is_run(run.kind) || !crate::kubectl::can_be_name(&run.name) {
        return None;
    }
    let selector = format!("involvedObject.name={},involvedObject.kind={}", run.name, run.kind.name);
    let events = events(cluster, &run.namespace, selector).await;
    let last =
        events.first().filter(|it| it.last_seen().is_some_and(|at| cluster.now().duration_since(at) < RECENT))?;
    let mut its_own = events.iter().filter(|event| event.involved_object.uid == last.involved_object.uid);
    its_own.find_map(|event| told_by(event, run.kind))
}

/// Newest first.
async fn events(cluster: &Cluster, namespace: &str, selector: String) -> Vec<Event> {
    let list = Request::list(Kind::EVENT, Some(namespace)).param("fieldSelector", selector);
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
            pattern!("^(.*Job|Workflow)Succeeded$|^(AllJobs|SparkApplication)Completed$"),
            pattern!("^(.*Job|Workflow|SparkApplication)Failed$|^(FailedJobs|ReachedMaxRestarts)$"),
        ),
    };
    match event.reason.as_str() {
        reason if success.is_match(reason) => Some(Fate::Succeeded),
        reason => failure.is_match(reason).then(|| Fate::Failed(format!("{reason}: {}", event.message))),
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
