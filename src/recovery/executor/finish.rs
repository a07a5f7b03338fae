//! Ends a recovery, however it ends: settles what is pending, frees the claim, and says how it went.

use std::time::Duration;

use serde_json::json;

use super::engine::{End, Engine};
use super::halt::Halt;
use super::session::Ending;
use crate::cluster::ApiError;
use crate::recovery::decision::successor::{SUPERSEDED_BY, SUPERSEDED_UID};
use crate::recovery::decision::{Action, Class, Stop};
use crate::recovery::history::HISTORY;
use crate::recovery::{Outcome, Recovery};
use crate::snapshot::Gap;

/// How long past the deadline or a signal a create may take, besides the old pod's grace period.
const TIME_TO_SETTLE: Duration = Duration::from_secs(60);
const TIME_TO_SIGN_OFF: Duration = Duration::from_secs(15);

impl Engine<'_> {
    pub async fn run(mut self) -> Ending {
        let (deadline, interrupts) = (self.session.deadline, &self.session.interrupts);
        let end = tokio::select! {
            biased;
            () = interrupts.after(0) => Err(self.cut_short("nbv was interrupted")),
            () = tokio::time::sleep_until(deadline) => Err(self.cut_short("the deadline passed")),
            end = self.drive() => end,
        };
        let may_write = !self.session.settings.dry_run;
        // What a dead run left pending stays so, unless the user has agreed to go on with it.
        if may_write && !self.agreed.is_empty() {
            self.wind_up().await;
        }
        let mut ending = self.describe(end);
        if may_write {
            self.sign_off(&mut ending).await;
        }
        ending
    }

    fn cut_short(&self, why: &str) -> Halt {
        let why = match self.seen.last_said.as_str() {
            "" => why.to_owned(),
            state => format!("{why} (last seen: {state})"),
        };
        Stop { outcome: Outcome::TimedOut, ..Stop::refused(why) }.advise("run the same command again to go on").into()
    }

    async fn wind_up(&mut self) {
        self.is_winding_up = true;
        if self.owes_a_pod() {
            self.say("finishing the attempt first, so that no pod is lost; Ctrl-C again leaves that to a rerun");
        }
        let (patience, interrupts) = (self.grace_period() + TIME_TO_SETTLE, &self.session.interrupts);
        let settling = async {
            for troubles in 0.. {
                let Err(halt) = self.settle().await else { return };
                let Ok(()) = self.sit_out(halt, troubles).await else { return };
            }
        };
        tokio::select! {
            _ = tokio::time::timeout(patience, settling) => {}
            () = interrupts.after(interrupts.count().max(1)) => {}
        }
    }

    fn grace_period(&self) -> Duration {
        let seconds = self.pending().and_then(|pending| match &pending.action {
            Action::Replace { manifest, .. } => manifest.json["spec"]["terminationGracePeriodSeconds"].as_u64(),
            _ => None,
        });
        Duration::from_secs(seconds.unwrap_or(0).min(u32::MAX.into()))
    }

    fn describe(&mut self, end: Result<End, Halt>) -> Ending {
        let (subject, mut plan, mut gap) = (self.case.subject.clone(), Vec::new(), None);
        let mut cannot_check = |why: String, next_step: String| {
            gap = Some(Gap::new(format!("{subject}: {why}"), "whether it can be recovered").blinding());
            Stop::gave_up(why).advise(next_step)
        };
        let is_idle = self.attempts.is_empty() && (self.agreed.is_empty() || !self.owes_a_pod());
        let mut stop = match end {
            Ok(End::Done(why)) if !self.seen.is_engaged || self.session.settings.dry_run => {
                return Ending::Untouched(format!("{subject} needs no recovery: {why}"));
            }
            Ok(End::Done(why)) => Stop { outcome: Outcome::Recovered, ..Stop::refused(why) },
            Ok(End::Planned { why, lines }) => {
                plan = lines;
                Stop { outcome: Outcome::Planned, ..Stop::refused(why) }
            }
            Ok(End::Gone) if is_idle && self.journal.is_some() && self.seen.observation.is_none() => {
                return Ending::Vanished(format!("{subject}, which an earlier run was recovering, is gone"));
            }
            Ok(End::Gone) => Stop::refused("someone else deleted it"),
            Err(Halt::Stop(stop)) => stop,
            Err(Halt::Overtaken) => Stop::refused("it kept changing"),
            Err(Halt::Api(ApiError::Refused { code: 400 | 403 | 404 | 409 | 422, message, .. })) => {
                Stop::refused(format!("the server refused: {message}"))
            }
            Err(Halt::Api(error)) => {
                cannot_check(error.to_string(), self.cluster.cannot_read(&subject.to_string(), &error).next_step)
            }
            Err(Halt::Unreadable(failure)) => cannot_check(failure.message, failure.next_step),
        };
        if !is_idle && stop.outcome == Outcome::Refused {
            stop.outcome = Outcome::GaveUp;
            // The report's findings are from before, and do not advise on a failure that came later.
            stop.actions.splice(..0, self.seen.failure.iter().flat_map(|failure| failure.actions.clone()));
        }
        let answered = self.history.attempts.last().map(|last| last.cause);
        let recovery = Recovery {
            subject,
            covers: Vec::new(),
            outcome: stop.outcome,
            why: stop.why,
            cause: self.seen.failure.as_ref().map(|failure| failure.cause).or(answered),
            attempts: self.attempts.clone(),
            retries_used: self.history.attempts.len(),
            plan,
            warnings: self.warnings(stop.outcome),
            actions: stop.actions,
            journal: None,
        };
        Ending::Recovery {
            recovery: recovery.into(),
            gap,
            is_transient: self.seen.failure.as_ref().is_some_and(|failure| failure.is_transient),
        }
    }

    fn warnings(&self, outcome: Outcome) -> Vec<String> {
        let change = self.history.attempts.iter().rev().find_map(|attempt| attempt.change.as_ref());
        let changed =
            change.map(|change| format!("{change} now, unlike in its source, which should be changed to match"));
        let owed = (self.owes_a_pod() && !self.session.settings.dry_run).then(|| {
            "the pod may be deleted and not yet created again. The journal holds its manifest, and the same command \
             with the same state folder creates it"
                .to_owned()
        });
        self.history.differences(outcome == Outcome::Recovered).into_iter().chain(changed).chain(owed).collect()
    }

    async fn sign_off(&mut self, ending: &mut Ending) {
        let recovery = ending.recovery_mut();
        let marked = tokio::time::timeout(TIME_TO_SIGN_OFF, self.leave_marks(recovery.as_deref())).await;
        let trouble = marked.unwrap_or(Err(ApiError::Stalled(TIME_TO_SIGN_OFF))).err();
        let is_resumable = recovery.as_ref().is_some_and(|recovery| recovery.outcome == Outcome::TimedOut);
        let is_over = trouble.is_none() && !is_resumable && self.pending().is_none();
        let journal = self.journal.take().and_then(|journal| match is_over {
            true => journal.close(self.ledger.run),
            false => Some(journal.path).filter(|_| !journal.record.saved.is_empty()),
        });
        if let Some(recovery) = recovery {
            recovery.journal = journal.map(|path| path.display().to_string());
            recovery.warnings.extend(trouble.map(|error| format!("could not update its history: {}", error.brief())));
        }
    }

    /// Success clears the history. A run that only watched another leaves that to the other.
    async fn leave_marks(&self, recovery: Option<&Recovery>) -> Result<(), ApiError> {
        let observation = self.seen.observation.as_ref();
        if let Some((observation, recovery)) = observation.zip(recovery) {
            let is_recovered = recovery.outcome == Outcome::Recovered;
            if is_recovered && self.seen.rival.is_none() {
                if matches!(self.case.class, Class::Run { .. })
                    && observation.anchor.meta.uid != observation.current.meta.uid
                {
                    let marks = json!({SUPERSEDED_BY: observation.current.subject().local(), SUPERSEDED_UID: observation.anchor.meta.uid});
                    self.ledger.amend(&observation.anchor, &marks).await?;
                }
                for object in observation.history_holders() {
                    self.ledger.amend(object, &json!({HISTORY: null})).await?;
                }
            }
            if !self.attempts.is_empty() && recovery.outcome != Outcome::TimedOut {
                let (r#type, reason) =
                    if is_recovered { ("Normal", "Recovered") } else { ("Warning", "RecoveryGaveUp") };
                self.ledger.announce(&observation.anchor, r#type, reason, &recovery.why).await;
            }
        }
        self.ledger.release(observation.map(|observation| &observation.anchor)).await
    }
}
