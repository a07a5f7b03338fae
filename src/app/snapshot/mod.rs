//! Saves what a diagnosis rests on, for a replay without the cluster.

mod trim;

use super::pipeline::Pipeline;
use crate::backoff::Backoff;
use crate::failure::Failure;
use crate::gang::GangContext;
use crate::k8s::Consulted;
use crate::recovery::RecoveryOptions;
use crate::rules::Finding;
use crate::snapshot::{ClusterData, Query, Selection, Snapshot};
use crate::source::Purpose;
use crate::source::{Progress, Source, files};
use crate::{analysis, gang};

pub struct Request<'a> {
    pub source: &'a Source,
    pub selection: &'a Selection,
    /// The selection names gangs, not workloads.
    pub is_of_gangs: bool,
    pub policy: &'a Backoff,
}

/// The text of the snapshot's file.
pub async fn snapshot(request: Request<'_>, progress: &dyn Progress) -> Result<String, Failure> {
    let Request { source, selection, is_of_gangs, policy } = request;
    let snapshot = source.read(selection, if is_of_gangs { Purpose::Gangs } else { Purpose::Both }, progress).await?;
    let options = RecoveryOptions { may_fall_back: true, ..RecoveryOptions::default() };
    let pipeline = Pipeline { cluster: source.cluster(), options: &options, policy };
    let (snapshot, diagnosis) = pipeline.run(snapshot).await;
    if is_of_gangs {
        gang::check_selection(&snapshot)?;
    } else if GangContext::new(&snapshot).selected_gangs().next().is_none() {
        diagnosis.check_selection(&snapshot)?;
    }
    let (Replays { snapshot, queries, findings }, consulted) = Consulted::by(|| replays(&pipeline, snapshot));
    let mut data = trim::without_unconsulted_objects(snapshot, &queries);
    trim::drop_unconsulted_fields(&mut data, &consulted, &findings);
    Ok(files::write_snapshot(&data))
}

/// What the commands that can replay a snapshot ask of it, and what they find.
struct Replays {
    snapshot: Snapshot,
    queries: Vec<Query>,
    findings: Vec<Finding>,
}

/// A replay may be either command. It may also select what else a file held, beside the selection.
fn replays(pipeline: &Pipeline, mut snapshot: Snapshot) -> Replays {
    let (mut queries, mut findings) = (Vec::new(), Vec::new());
    let own = snapshot.selection.clone();
    let everything = (!snapshot.coverage.from_cluster && own != Selection::default()).then(Selection::default);
    for selection in everything.into_iter().chain([own]) {
        snapshot = Snapshot::new(ClusterData { selection, ..snapshot.into_data() });
        queries.extend(
            snapshot
                .queries_made(|| {
                    findings.extend(pipeline.recommend(&snapshot, pipeline.judge(&snapshot)).findings);
                    findings.extend(
                        analysis::gangs::explain(&snapshot).groups.into_iter().flat_map(|group| group.failures),
                    );
                })
                .into_keys(),
        );
    }
    Replays { snapshot, queries, findings }
}
