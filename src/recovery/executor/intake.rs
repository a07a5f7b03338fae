//! Finds what earlier runs left unfinished, since the cluster may no longer show it.

use super::journal::{Record, Store};
use crate::cluster::Cluster;
use crate::failure::{Failure, FailureKind};
use crate::gather::gather;
use crate::model::Kind;
use crate::recovery::decision::RecoveryTarget;
use crate::snapshot::{Evidence, Selection, Snapshot};

/// The recoveries that earlier runs left unfinished, as far as a selection covers them.
#[derive(Default)]
pub struct Intake {
    /// Begun by the same command.
    pub own: Vec<RecoveryTarget>,
    /// Begun by another.
    pub adopted: Vec<RecoveryTarget>,
    /// About journals that cannot be read.
    pub warnings: Vec<String>,
}

impl Intake {
    pub fn read(cluster: &Cluster, selection: &Selection) -> Self {
        let mut intake = Self::default();
        for record in Store::new(&cluster.server).unfinished() {
            match record {
                Ok(record) if record.selection == *selection => intake.own.push(record.case),
                Ok(record) if covers(selection, &record) => {
                    let is_pod_named = record.case.is_pod_named && selection.names(&record.case.subject);
                    intake.adopted.push(RecoveryTarget { is_pod_named, ..record.case });
                }
                Ok(_) => {}
                Err(stop) => intake.warnings.push(stop.why),
            }
        }
        intake
    }

    pub fn is_empty(&self) -> bool {
        self.own.is_empty() && self.adopted.is_empty()
    }

    /// The evidence for `selection`, in which a pod that a journal accounts for may be missing. The failure is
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
            let is_journaled = |case: &RecoveryTarget| target.is(&case.subject) || target.is(&case.workload);
            let was_among_replicas = |case: &RecoveryTarget| target.kind == Kind::POD && case.class.has_bystanders();
            !self.own.iter().chain(&self.adopted).any(is_journaled) && !self.own.iter().any(was_among_replicas)
        });
        let snapshot = match rest.targets.is_empty() {
            true => Snapshot::new(Evidence::default()),
            false => gather(cluster, &rest).await?,
        };
        Ok((snapshot, Some(missing)))
    }
}

/// A deleted pod can still be selected by its name or, from its saved manifest, by its labels.
fn covers(selection: &Selection, record: &Record) -> bool {
    let mut saved = record.saved.iter().map(|saved| &saved.manifest);
    selection.names(&record.case.subject)
        || selection.names(&record.case.workload)
        || record.pending.is_some() && saved.any(|pod| selection.selects(pod.kind, &pod.meta))
}
