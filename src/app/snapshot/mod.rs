//! Saves what a diagnosis rests on, for a replay without the cluster.

mod trim;

use super::pipeline::Pipeline;
use crate::backoff::Backoff;
use crate::failure::Failure;
use crate::recovery::RecoveryOptions;
use crate::snapshot::Selection;
use crate::source::{Progress, Scope, Source, files};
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
    let snapshot = source.read(selection, if is_of_gangs { Scope::Gangs } else { Scope::Both }, progress).await?;
    let options = RecoveryOptions { may_fall_back: true, ..RecoveryOptions::default() };
    let (snapshot, diagnosis) = Pipeline { cluster: source.cluster(), options: &options, policy }.run(snapshot).await;
    let groups = analysis::gangs::explain(&snapshot).groups;
    if is_of_gangs {
        gang::check_selection(&snapshot)?;
    } else if groups.is_empty() {
        diagnosis.check_selection(&snapshot)?;
    }
    let mut findings = diagnosis.findings;
    findings.extend(groups.into_iter().flat_map(|group| group.failures));
    let mut data = snapshot.into_data();
    data.taken_at = data.taken_at.or_else(|| data.newest_timestamp());
    trim::keep_only_what_replays(&mut data, &findings);
    Ok(files::write_snapshot(&data))
}
