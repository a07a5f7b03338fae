//! The loop for one workload: look, decide, act, and go round again.

use std::time::Duration;

use serde_json::json;
use tokio::time::Instant;

use super::halt::Halt;
use super::journal::Journal;
use super::ledger::Ledger;
use super::session::Session;
use crate::cluster::{Changes, Cluster, Permission};
use crate::diagnose::{Finding, Standing};
use crate::model::Manifest;
use crate::recovery::claim::Claim;
use crate::recovery::decision::fallback::BuildCapabilities;
use crate::recovery::decision::{DecisionInput, Observation, RecoveryTarget, Step, Stop, decide, quota};
use crate::recovery::history::{HISTORY, History};
use crate::recovery::{Attempt, PlanLine, Strategy};
use crate::slots;

/// Another run may be between its delete and its create.
const PATIENCE_WITH_ABSENCE: Duration = Duration::from_secs(4);
const SHORTEST_TROUBLE_DELAY: Duration = Duration::from_millis(100);

pub struct Engine<'a> {
    pub(super) session: &'a Session<'a>,
    pub(super) cluster: &'a Cluster,
    pub(super) ledger: &'a Ledger<'a>,
    pub(super) case: RecoveryTarget,
    /// Held from the first write on.
    pub(super) journal: Option<Journal>,
    pub(super) changes: Option<Changes<'a>>,
    pub(super) seen: Seen,
    /// The history so far. It outlasts the annotation, which a controller may wipe.
    pub(super) history: History,
    /// This run's own.
    pub(super) attempts: Vec<Attempt>,
    /// The strategies that the user has agreed to.
    pub(super) agreed: Vec<Strategy>,
    pub(super) granted: Vec<Permission>,
    /// The backoff that has been waited out for the next attempt.
    pub(super) waited: Option<Duration>,
    pub(super) capabilities: Option<BuildCapabilities>,
    /// The run is ending, so nothing new is begun.
    pub(super) is_winding_up: bool,
    must_reset: bool,
}

/// What the looks so far have shown.
#[derive(Default)]
pub(super) struct Seen {
    pub observation: Option<Observation>,
    pub failure: Option<Finding>,
    /// It has failed, or a recovery had begun.
    pub is_engaged: bool,
    pub rival: Option<Claim>,
    /// Since when it has been Ready, and with how many restarts.
    steady: Option<(Instant, i64)>,
    absent_since: Option<Instant>,
    pub last_said: String,
}

/// How the loop ends when nothing halts it.
pub(super) enum End {
    Done(String),
    Planned { why: String, lines: Vec<PlanLine> },
    Gone,
}

impl<'a> Engine<'a> {
    pub fn new(session: &'a Session<'a>, ledger: &'a Ledger<'a>, case: RecoveryTarget) -> Self {
        Self {
            session,
            cluster: session.cluster,
            ledger,
            case,
            journal: None,
            changes: None,
            seen: Seen::default(),
            history: History::default(),
            attempts: Vec::new(),
            agreed: Vec::new(),
            granted: Vec::new(),
            waited: None,
            capabilities: None,
            is_winding_up: false,
            must_reset: session.settings.reset,
        }
    }

    /// Goes round until there is an answer. It may be dropped at any point.
    pub(super) async fn drive(&mut self) -> Result<End, Halt> {
        let mut troubles = 0;
        loop {
            match self.round().await {
                Ok(Some(end)) => return Ok(end),
                Ok(None) => troubles = 0,
                Err(halt) => self.sit_out(halt, troubles).await.map(|()| troubles += 1)?,
            }
        }
    }

    /// Pauses after a halt that can pass, and returns any other. Throttling never ends a recovery, and nor
    /// does an outage once it has begun.
    pub(super) async fn sit_out(&mut self, halt: Halt, troubles: u32) -> Result<(), Halt> {
        let has_begun = self.journal.is_some();
        let (why, hint) = match &halt {
            Halt::Overtaken => (None, Some(Duration::ZERO)),
            Halt::Api(error) if error.is_passing() && (has_begun || error.code() == Some(429)) => {
                (Some(error.to_string()), error.retry_after())
            }
            // A quota takes a moment to notice that the old pod is gone.
            Halt::Api(error) if self.owes_a_pod() && quota::is_refusal(&error.to_string()) => {
                (Some(error.to_string()), None)
            }
            Halt::Unreadable(failure) if has_begun => (Some(failure.message.clone()), None),
            _ => return Err(halt),
        };
        if let Some(why) = why {
            self.say_once(&format!("waiting for the API server: {why}"));
        }
        let policy = &self.cluster.backoff;
        slots::urgently(policy.pause(policy.delay(troubles, hint).max(SHORTEST_TROUBLE_DELAY))).await;
        Ok(())
    }

    async fn round(&mut self) -> Result<Option<End>, Halt> {
        let is_held_here = self.journal.is_none() && self.session.store.has(&self.case) && !self.take_journal()?;
        if let Some(end) = self.resume().await? {
            return Ok(Some(end));
        }
        let Some(observation) = self.observe().await? else { return Ok(self.miss(is_held_here).await) };
        self.seen.rival = self.ledger.rival(&observation.anchor.meta);
        let has_rival = is_held_here || self.seen.rival.is_some();
        if self.must_reset && !has_rival {
            return self.reset(&observation).await.map(|()| None);
        }
        let step = self.decide(&observation)?;
        let outcome = match step {
            Step::Done(why) => Ok(Some(End::Done(why))),
            _ if has_rival => self.follow("another run of nbv is recovering it", true).await,
            Step::Verify(why) => self.follow(&why, false).await,
            Step::Follow(why) => self.follow(&why, true).await,
            Step::DiscoverBuilders { base_image } => self.discover_builders(base_image).await.map(|()| None),
            Step::Act(plan) => self.act(&observation, *plan).await,
            Step::Stop(stop) => Err(stop.into()),
        };
        self.seen.observation = Some(observation);
        outcome
    }

    /// Takes in what the observation shows, and asks the decision.
    fn decide(&mut self, observation: &Observation) -> Result<Step, Stop> {
        let settings = &self.session.settings;
        let stored = match observation.history() {
            stored if settings.reset && (settings.dry_run || stored.is_err()) => History::default(),
            stored => stored.map_err(|why| {
                Stop::refused(format!("cannot read its {HISTORY} annotation: {why}"))
                    .advise("upgrade nbv, or pass --reset to start a new count")
            })?,
        };
        self.history = stored.longer(std::mem::take(&mut self.history));
        // An owner's history may be about other pods than the ones that were picked.
        let has_begun = !self.history.is_empty() && !self.case.class.has_bystanders();
        self.seen.take_in(observation, &self.case, has_begun);
        let input = DecisionInput {
            target: &self.case,
            observation,
            history: &self.history,
            options: &settings.options,
            policy: &self.cluster.backoff,
            is_engaged: self.seen.is_engaged,
            steady_for: self.seen.steady.map(|(since, _)| since.elapsed()).unwrap_or_default(),
            has_acted: !self.attempts.is_empty(),
            failed_build: self.history.failed_build().filter(|_| settings.options.strategy != Some(Strategy::Same)),
            capabilities: self.capabilities.as_ref(),
        };
        let (step, failure) = (decide(&input), input.deciding_finding());
        if let Some(failure) = failure {
            let is_news =
                self.seen.failure.as_ref().map_or(!self.attempts.is_empty(), |last| last.cause != failure.cause);
            // A build's failure was told when it happened.
            if is_news && input.failed_build.is_none() {
                self.say(&format!("failed[{}]: {}", failure.cause, failure.summary));
            }
            self.seen.failure = Some(failure.clone());
        }
        Ok(step)
    }

    async fn follow(&mut self, why: &str, is_others_work: bool) -> Result<Option<End>, Halt> {
        if self.session.settings.dry_run {
            let lines = vec![PlanLine::new("follow", format!("{}: {why}", self.case.subject.local()))];
            return Ok(Some(End::Planned { why: "nbv would only watch it for now".to_owned(), lines }));
        }
        if is_others_work {
            slots::release();
        }
        self.waited = None;
        self.say_once(why);
        self.wait_for_change().await;
        Ok(None)
    }

    /// The workload is not there, which is its end unless another run is about to create it.
    async fn miss(&mut self, is_held_here: bool) -> Option<End> {
        let is_claimed = self.seen.rival.as_ref().is_some_and(|claim| claim.is_live(self.cluster.now()));
        let is_brief = self.seen.absent_since.get_or_insert_with(Instant::now).elapsed() < PATIENCE_WITH_ABSENCE;
        if is_held_here || is_claimed {
            return self.follow("another run of nbv is recovering it", true).await.ok().flatten();
        }
        if self.journal.is_some() || !is_brief {
            return Some(End::Gone);
        }
        self.wait_for_change().await;
        None
    }

    async fn reset(&mut self, observation: &Observation) -> Result<(), Halt> {
        let counted: Vec<&Manifest> = observation.history_holders().collect();
        self.seen.is_engaged |= !counted.is_empty();
        if !self.session.settings.dry_run && !counted.is_empty() {
            self.get_consent(&[crate::recovery::PlanLine::new("reset", "clear its history of attempts")]).await?;
            for object in counted {
                self.ledger.amend(object, &json!({HISTORY: null})).await?;
            }
            self.say("cleared the history");
        }
        (self.must_reset, self.history) = (false, History::default());
        Ok(())
    }

    /// Locks the journal, and says whether that was possible. With it come the claims of the runs that left it.
    pub(super) fn take_journal(&mut self) -> Result<bool, Stop> {
        self.journal = self.session.store.lock(&self.case, &self.session.selection)?;
        let Some(journal) = &mut self.journal else { return Ok(false) };
        self.seen.is_engaged |= !journal.record.runs.is_empty();
        self.ledger.succeed(&journal.record.runs);
        if !self.session.settings.dry_run {
            journal.record.runs.push(self.ledger.run.to_owned());
            journal.save()?;
        }
        Ok(true)
    }

    pub(super) fn say(&self, text: &str) {
        let history = self.pending().map_or(&self.history, |pending| &pending.history);
        self.session.console.step(&self.case.subject, history.strategy(), text);
    }

    pub(super) fn say_once(&mut self, text: &str) {
        if self.seen.last_said != text {
            text.clone_into(&mut self.seen.last_said);
            self.say(text);
        }
    }
}

impl Seen {
    fn take_in(&mut self, observation: &Observation, case: &RecoveryTarget, has_begun: bool) {
        self.absent_since = None;
        self.is_engaged |= has_begun || !observation.findings.is_empty() && observation.superseded.is_none();
        let restarts = observation.restarts(case);
        let unbroken = self.steady.filter(|(_, earlier)| *earlier == restarts);
        self.steady = (observation.standing == Standing::Ready).then(|| unbroken.unwrap_or((Instant::now(), restarts)));
    }

    /// After an attempt, whatever is seen next is news.
    pub fn start_over(&mut self) {
        (self.failure, self.steady) = (None, None);
        self.last_said.clear();
    }
}
