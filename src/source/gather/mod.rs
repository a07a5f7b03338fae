//! Decides what to read from a cluster: the selection, then only what explains its failures.
//!
//! Only the selected objects themselves are essential. Any other read that fails becomes a gap.

mod builders;
mod builds;
mod events;
mod groups;
mod image_streams;
mod logs;
mod pods;
mod relatives;
mod roots;
mod scheduling;

use std::collections::HashSet;

pub use builders::builders;
pub use groups::gather_groups;

use crate::analysis::diagnose;
use crate::cluster::{ApiError, Cluster, Listing};
use crate::failure::Failure;
use crate::k8s::{Kind, Object, Pod, Subject};
use crate::redact;
use crate::snapshot::{ClusterData, Coverage, Gap, LogSource, Selection, Snapshot};
use crate::source::Progress;
use crate::text::count;

pub async fn gather(cluster: &Cluster, selection: &Selection) -> Result<Snapshot, Failure> {
    gather_showing(cluster, selection, &()).await
}

pub async fn gather_showing(
    cluster: &Cluster,
    selection: &Selection,
    progress: &dyn Progress,
) -> Result<Snapshot, Failure> {
    Ok(read_selection(cluster, selection, progress).await?.finish(logs_of_failures).await)
}

pub async fn gather_with_groups(
    cluster: &Cluster,
    selection: &Selection,
    progress: &dyn Progress,
) -> Result<Snapshot, Failure> {
    let mut gathering = read_selection(cluster, selection, progress).await?;
    gathering.read_other_gangs().await;
    Ok(gathering.finish(logs_of_failures).await)
}

fn logs_of_failures(snapshot: &Snapshot) -> Vec<LogSource> {
    diagnose(snapshot).wanted_logs
}

async fn read_selection<'a>(
    cluster: &'a Cluster,
    selection: &Selection,
    progress: &'a dyn Progress,
) -> Result<Gathering<'a>, Failure> {
    let mut gathering = Gathering::new(cluster, selection, progress);
    progress.stage("reading workloads");
    gathering.read_roots().await?;
    gathering.read_notebook_builds().await;
    gathering.read_descendants().await;
    progress.stage("reading events");
    let suspects = events::Suspects::among(&gathering.data);
    let (events, ()) = futures::future::join(suspects.read_events(cluster), gathering.read_owners()).await;
    gathering.add_events(&suspects, events);
    gathering.read_sibling_builds().await;
    gathering.read_replacements().await;
    gathering.read_scheduling_context().await;
    Ok(gathering)
}

struct Gathering<'a> {
    cluster: &'a Cluster,
    progress: &'a dyn Progress,
    data: ClusterData,
    /// The pods and objects in the evidence, since several reads can return the same one.
    known: HashSet<Subject>,
}

impl<'a> Gathering<'a> {
    fn new(cluster: &'a Cluster, selection: &Selection, progress: &'a dyn Progress) -> Self {
        let data = ClusterData {
            selection: selection.clone(),
            context: cluster.context.clone().filter(|_| cluster.context_is_named),
            coverage: Coverage { from_cluster: true, ..Coverage::default() },
            ..ClusterData::default()
        };
        Self { cluster, progress, data, known: HashSet::new() }
    }

    /// Reads the logs that the analyzer asks for, and redacts everything.
    async fn finish(mut self, wanted_logs: fn(&Snapshot) -> Vec<LogSource>) -> Snapshot {
        self.data.taken_at = Some(self.cluster.now());
        let mut data = logs::add_logs(self.cluster, Snapshot::new(self.data), wanted_logs, self.progress).await;
        redact::cluster_data(&mut data);
        Snapshot::new(data)
    }

    fn namespace(&self) -> Option<&str> {
        self.data.selection.namespace.as_deref()
    }

    fn add_pods(&mut self, pods: impl IntoIterator<Item = Pod>) {
        self.data.pods.extend(pods.into_iter().filter(|pod| self.known.insert(pod.subject())));
    }

    fn add_objects(&mut self, objects: impl IntoIterator<Item = Object>) {
        self.data.objects.extend(objects.into_iter().filter(|object| self.known.insert(object.subject())));
    }

    /// The items of a list, with a gap for those that could not be decoded.
    fn items<T>(&mut self, kind: Kind, listing: Listing<T>) -> Vec<T> {
        if let Some(why) = listing.undecodable.first() {
            let what = format!("could not decode {}: {why}", count(listing.undecodable.len(), &kind.noun()));
            self.data
                .gaps
                .push(Gap { affects_verdict: crate::workloads::has_row(kind), ..Gap::new(what, "whatever they show") });
        }
        listing.items
    }

    /// The same, with a gap that affects the verdict if the list itself failed.
    fn items_or_gap<T>(&mut self, kind: Kind, outcome: Result<Listing<T>, ApiError>) -> Vec<T> {
        match outcome {
            Ok(listing) => return self.items(kind, listing),
            Err(error) if error.is_not_found() => {}
            Err(error) => self.data.gaps.push(unlisted(kind, &error).affects_verdict()),
        }
        Vec::new()
    }
}

fn unlisted(kind: Kind, error: &ApiError) -> Gap {
    Gap::new(format!("cannot list {}: {}", kind.resource(), error.brief()), "failures that only they show")
}
