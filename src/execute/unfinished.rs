//! Finds what earlier runs left unfinished, since the cluster may no longer show it.

use super::journal::{JournalStore, Scan};
use crate::cluster::Cluster;
use crate::failure::{Failure, FailureKind};
use crate::k8s::Kind;
use crate::recovery::decision::RecoveryTarget;
use crate::snapshot::{ClusterData, Gap, Selection, Snapshot};
use crate::source::gather::gather;

/// The recoveries that earlier runs left unfinished, as far as a selection covers them.
#[derive(Default)]
pub struct Unfinished {
    /// Begun by the same command.
    pub own: Vec<RecoveryTarget>,
    /// Begun by another.
    pub adopted: Vec<RecoveryTarget>,
    /// About journals that cannot be read or resumed.
    pub warnings: Vec<String>,
    pub gaps: Vec<Gap>,
}

impl Unfinished {
    pub async fn find(journals: &mut JournalStore<'_>, selection: &Selection) -> Result<Self, Failure> {
        let Scan { records, warnings, gaps } = journals.scan().await?;
        let mut unfinished = Self { warnings, gaps, ..Self::default() };
        for record in records {
            let (is_own, target) = (record.selection == *selection, record.target);
            let is_pod_named = target.is_pod_named && (is_own || selection.names(&target.subject));
            let target = RecoveryTarget {
                is_pod_named,
                may_ignore_suspend: selection.names_objects(),
                is_from_journal: true,
                ..target
            };
            if is_own { &mut unfinished.own } else { &mut unfinished.adopted }.push(target);
        }
        Ok(unfinished)
    }

    pub fn is_empty(&self) -> bool {
        self.own.is_empty() && self.adopted.is_empty()
    }

    /// The snapshot of `selection`, in which a pod that a journal accounts for may be missing. The failure is
    /// what to report should the journal turn out to hold nothing to finish.
    pub async fn gather(
        &self,
        cluster: &Cluster,
        selection: &Selection,
    ) -> Result<(Snapshot, Option<Failure>), Failure> {
        let missing = match gather(cluster, selection).await {
            Ok(snapshot) => return Ok((snapshot, None)),
            Err(failure) if failure.kind != FailureKind::NoMatch => return Err(failure),
            Err(failure) if self.is_empty() => {
                let next_step = self.warnings.first().cloned().unwrap_or(failure.next_step);
                return Err(Failure { next_step, ..failure });
            }
            Err(failure) => failure,
        };
        let mut rest = selection.clone();
        rest.targets.retain(|target| {
            let is_journaled = |it: &RecoveryTarget| target.is(&it.subject) || target.is(&it.workload);
            let was_among_replicas = |it: &RecoveryTarget| target.kind == Kind::POD && it.class.has_focus();
            !self.own.iter().chain(&self.adopted).any(is_journaled) && !self.own.iter().any(was_among_replicas)
        });
        let snapshot = match rest.targets.is_empty() {
            true => Snapshot::new(ClusterData::default()),
            false => gather(cluster, &rest).await?,
        };
        Ok((snapshot, Some(missing)))
    }
}
