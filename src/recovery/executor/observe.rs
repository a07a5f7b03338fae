//! Reads a workload afresh, and waits until it may have changed.

use std::time::Duration;

use super::engine::Engine;
use super::halt::Halt;
use crate::cluster::{ApiError, Changes, Request};
use crate::failure::{Failure, FailureKind};
use crate::gather::gather;
use crate::model::{Kind, Manifest, Object, Subject};
use crate::recovery::decision::successor::{self, ORIGIN_UID};
use crate::recovery::decision::{Class, Observation};
use crate::snapshot::Selection;

/// Some verdicts come with time alone, such as that a service has stayed Ready.
const LONGEST_WAIT: Duration = Duration::from_secs(3);

impl Engine<'_> {
    /// `None` if the workload is gone.
    pub(super) async fn observe(&mut self) -> Result<Option<Observation>, Halt> {
        let Some((anchor, current)) = self.read_line().await? else { return Ok(None) };
        // Whoever deletes the successor that this run made does not want another.
        if self.attempts.last().is_some_and(|last| last.action == "rerun" && last.object != current.subject()) {
            return Ok(None);
        }
        let Some(selection) = Selection::of(&current.subject()) else { return Ok(None) };
        let snapshot = match gather(self.cluster, &selection).await {
            Ok(snapshot) => snapshot,
            Err(failure) if failure.kind == FailureKind::NoMatch => return Err(Halt::Overtaken),
            Err(failure) => return Err(Halt::Unreadable(failure)),
        };
        if let Some(gap) = snapshot.gaps.iter().find(|gap| gap.blinding) {
            return Err(Halt::Unreadable(Failure::cannot_check(
                &gap.what,
                "check the permissions and the API server, then rerun",
            )));
        }
        self.case.note_bystanders(&snapshot);
        Observation::new(&self.case, snapshot, anchor, current).map(Some).ok_or(Halt::Overtaken)
    }

    pub(super) async fn read(&self, subject: &Subject) -> Result<Option<Manifest>, ApiError> {
        match subject.known_kind() {
            Some(kind) => self.cluster.get(kind, &subject.namespace, &subject.name).await,
            None => Ok(None),
        }
    }

    /// What holds the history, and what runs now. Once an origin is deleted, its newest successor is both.
    pub(super) async fn read_line(&self) -> Result<Option<(Manifest, Manifest)>, ApiError> {
        let workload = self.read(&self.case.workload).await?;
        let Class::Run { origin_uid } = &self.case.class else { return Ok(workload.clone().zip(workload)) };
        let origin = workload.filter(|origin| origin.meta.uid == *origin_uid);
        let successors = self.successors(origin_uid).await?;
        let newest = match successors.iter().max_by_key(|run| successor::place(&run.metadata)) {
            Some(newest) => self.read(&newest.subject()).await?,
            None => None,
        };
        Ok(origin.clone().or(newest.clone()).zip(newest.or(origin)))
    }

    async fn successors(&self, origin_uid: &str) -> Result<Vec<Object>, ApiError> {
        let origin = self.case.workload.known_kind();
        // A Build may have been redone as Tekton.
        let other = origin.filter(|&kind| kind == Kind::BUILD).map(|_| Kind::PIPELINE_RUN);
        let mut successors = Vec::new();
        for kind in origin.into_iter().chain(other) {
            let request = Request::list(kind, Some(&self.case.workload.namespace)).metadata_only();
            let request = request.param("labelSelector", format!("{ORIGIN_UID}={origin_uid}"));
            match self.cluster.list_objects(kind, &request).await {
                Err(error) if Some(kind) == other && (error.is_not_found() || error.is_forbidden()) => {}
                listing => successors.extend(listing?.items),
            }
        }
        Ok(successors)
    }

    /// The first call only starts the watch, so that no change falls between a look and it.
    pub(super) async fn wait_for_change(&mut self) {
        match &mut self.changes {
            Some(changes) => _ = tokio::time::timeout(LONGEST_WAIT, changes.next()).await,
            None => {
                let workload = &self.case.workload;
                let owner = workload.known_kind().filter(|&kind| kind != Kind::POD);
                let kinds: Vec<Kind> = owner.into_iter().chain([Kind::POD]).collect();
                self.changes = Some(Changes::of(self.cluster, &workload.namespace, &kinds).await);
            }
        }
    }
}
