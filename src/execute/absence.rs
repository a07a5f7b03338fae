//! What it means when a look finds the workload, or its successor, gone.

use std::time::Duration;

use jiff::Timestamp;

use super::error::StepError;
use super::executor::{End, Executor, RIVAL_AT_WORK, State};
use crate::k8s::{Kind, Object};
use crate::recovery::ActionKind;
use crate::recovery::decision::{Observation, job_rerun};

/// Another run may be between its delete and its create, or a CronJob about to record a success.
const PATIENCE_WITH_ABSENCE: Duration = Duration::from_secs(4);

impl Executor<'_> {
    /// Whoever deletes the successor that this run made does not want another. A CronJob that keeps no
    /// successful Jobs deletes it too, but then shows that it succeeded.
    pub(super) fn has_lost_successor(&self, observation: &Observation) -> bool {
        let last = self.attempts.last().filter(|last| last.action == ActionKind::Rerun);
        last.is_some_and(|last| last.object != observation.current.subject()) && observation.superseded.is_none()
    }

    pub(super) async fn after_absence(&mut self) -> Result<State, StepError> {
        if let Some(why) = self.success_of_cron_job().await? {
            return Ok(State::Finished(End::Done(why)));
        }
        let is_claimed = self.seen.rival.as_ref().is_some_and(|claim| claim.is_live(self.cx.cluster.now()));
        let is_brief = self.seen.take_in_absence() < PATIENCE_WITH_ABSENCE;
        // No other run replaces a pod while this one holds its journal.
        let is_final = self.cx.journal.is_some() && self.cx.target.workload.kind == Kind::POD;
        Ok(match () {
            _ if self.seen.is_journal_locked || is_claimed => self.follow(RIVAL_AT_WORK, true),
            _ if is_brief && !is_final => State::Waiting,
            _ => State::Finished(End::Gone("someone else deleted it".to_owned())),
        })
    }

    /// Where a CronJob and a TTL have deleted the whole line, only the CronJob still shows that the rerun succeeded.
    async fn success_of_cron_job(&self) -> Result<Option<String>, StepError> {
        let run = self.seen.observation.as_ref().map(|observation| &observation.current.meta);
        let Some((owner, attempt)) = run.and_then(job_rerun::cron_job_of).zip(self.attempts.last()) else {
            return Ok(None);
        };
        let subject = owner.subject(&self.cx.target.workload.namespace);
        let schedule = self.cx.read(&subject).await?.filter(|schedule| schedule.meta.uid == owner.uid);
        let succeeded =
            schedule.and_then(|schedule| schedule.view::<Object>().read::<Timestamp>("/status/lastSuccessfulTime"));
        let is_later = succeeded.is_some_and(|time| time.as_second() >= attempt.at.as_second());
        Ok(is_later.then(|| format!("{} has succeeded since the rerun began", subject.local())))
    }
}
