//! Ends a recovery, however it ends: settles what is pending, frees the claim and closes the journal.

use std::time::Duration;

use serde_json::json;

use super::Ending;
use super::executor::{Executor, StopReason};
use super::operations::SettleMode;
use crate::analysis::Health;
use crate::cluster::ApiError;
use crate::recovery::decision::Action;
use crate::recovery::decision::successor::{SUPERSEDED_BY, SUPERSEDED_UID};
use crate::recovery::history::HISTORY;
use crate::recovery::{Outcome, Recovery};

/// How long past the deadline or a signal a create may take, besides the old pod's grace period.
const TIME_TO_SETTLE: Duration = Duration::from_secs(60);
const TIME_TO_RELEASE: Duration = Duration::from_secs(15);

impl Executor<'_> {
    pub async fn run(mut self) -> Ending {
        let session = self.cx.session;
        let end = tokio::select! {
            biased;
            () = session.environment.stop.cancelled() => Ok(self.cut_short("nbv was interrupted")),
            () = tokio::time::sleep_until(session.deadline) => Ok(self.cut_short("the deadline passed")),
            end = self.drive() => end,
        };
        let may_write = !self.cx.session.settings.dry_run;
        // What a dead run left pending stays so, unless the user has agreed to go on with it.
        if may_write && self.consent.is_given() {
            self.settle_before_stopping().await;
        }
        let mut ending = self.describe(end);
        if may_write {
            self.release(&mut ending).await;
        }
        ending
    }

    fn cut_short(&self, why: &str) -> StopReason {
        StopReason::CutShort(match self.cx.status.borrow().as_str() {
            "" => why.to_owned(),
            state => format!("{why} (last seen: {state})"),
        })
    }

    async fn settle_before_stopping(&mut self) {
        if self.cx.may_have_deleted_pod() {
            self.cx.say("finishing the attempt first, so that no pod is lost; Ctrl-C again leaves that until you run the same command again");
        }
        let (patience, abort) = (self.grace_period() + TIME_TO_SETTLE, &self.cx.session.environment.abort);
        let settling = async {
            for errors in 0.. {
                let Err(error) = self.settle(SettleMode::Stopping).await else { return };
                let Ok(()) = self.pause_after(error, errors).await else { return };
            }
        };
        tokio::select! {
            biased;
            () = abort.cancelled() => {}
            _ = tokio::time::timeout(patience, settling) => {}
        }
    }

    fn grace_period(&self) -> Duration {
        let seconds = self.cx.pending().and_then(|pending| match &pending.action {
            Action::Replace { manifest, .. } => manifest.json["spec"]["terminationGracePeriodSeconds"].as_u64(),
            _ => None,
        });
        Duration::from_secs(seconds.unwrap_or(0).min(u32::MAX.into()))
    }

    async fn release(&mut self, ending: &mut Ending) {
        let recovery = ending.recovery_mut();
        let recorded = tokio::time::timeout(TIME_TO_RELEASE, self.record_outcome(recovery.as_deref())).await;
        let error = recorded.unwrap_or(Err(ApiError::Stalled(TIME_TO_RELEASE))).err();
        let is_resumable = recovery.as_ref().is_some_and(|recovery| recovery.outcome == Outcome::TimedOut);
        let is_over = error.is_none() && !is_resumable && self.cx.pending().is_none();
        let journal = self.cx.journal.take().and_then(|journal| match is_over {
            true => journal.close(self.cx.annotations.run),
            false => Some(journal.path).filter(|_| !journal.record.saved.is_empty()),
        });
        if let Some(recovery) = recovery {
            recovery.journal = journal.map(|path| path.display().to_string());
            recovery.warnings.extend(error.map(|error| format!("could not update its history: {}", error.brief())));
        }
    }

    /// Success clears the history. A run that only watched another leaves that to the other.
    async fn record_outcome(&self, recovery: Option<&Recovery>) -> Result<(), ApiError> {
        let observation = self.seen.observation.as_deref();
        if let Some((observation, recovery)) = observation.zip(recovery) {
            let is_recovered = recovery.outcome == Outcome::Recovered;
            if is_recovered && self.seen.rival.is_none() {
                if observation.health == Health::Succeeded
                    && observation.anchor.meta.uid != observation.current.meta.uid
                {
                    let (rerun, uid) = (observation.current.subject().local(), &observation.anchor.meta.uid);
                    let marks = json!({SUPERSEDED_BY: rerun, SUPERSEDED_UID: uid});
                    self.cx.annotations.amend(&observation.anchor, &marks).await?;
                }
                for object in observation.history_holders() {
                    self.cx.annotations.amend(object, &json!({HISTORY: null})).await?;
                }
            }
            if !self.attempts.is_empty() && recovery.outcome != Outcome::TimedOut {
                let (r#type, reason) =
                    if is_recovered { ("Normal", "Recovered") } else { ("Warning", "RecoveryGaveUp") };
                self.cx.annotations.announce(&observation.anchor, r#type, reason, &recovery.why).await;
            }
        }
        self.cx.annotations.release(observation.map(|observation| &observation.anchor)).await
    }
}
