//! The state machine that recovers one workload. `docs/architecture.md` draws it.

use std::rc::Rc;
use std::time::Duration;

use serde_json::json;

use super::annotations::AnnotationWriter;
use super::context::Context;
use super::error::StepError;
use super::observe::{self, Look};
use super::operations;
use super::seen::Seen;
use super::session::Session;
use crate::cluster::Changes;
use crate::cluster::cache::Cache;
use crate::k8s::{Kind, Manifest};
use crate::recovery::decision::fallback::BuildCapabilities;
use crate::recovery::decision::{Consent, DecisionInput, Observation, Plan, RecoveryTarget, Step, decide, quota};
use crate::recovery::history::{HISTORY, History};
use crate::recovery::{Attempt, PlanLine, Strategy};
use crate::slots;
use crate::strategy::Refusal;

const SHORTEST_DELAY_AFTER_ERROR: Duration = Duration::from_millis(100);
/// Some verdicts come with time alone, such as that a service has stayed Ready.
const LONGEST_WAIT: Duration = Duration::from_secs(3);
pub(super) const RIVAL_AT_WORK: &str = "another run of nbv is recovering it";

pub enum State {
    /// Finishes or rolls back whatever attempt the journal has pending.
    Settling,
    /// Reads the workload, and decides.
    Observing(Option<Waited>),
    /// Checks a plan that no consent covers, and asks.
    Proposing(Decided, Option<Waited>),
    /// Claims the workload, and waits.
    BackingOff(Decided),
    /// Makes the writes of one attempt.
    Applying(Decided, Waited),
    /// Until the workload may have changed.
    Waiting,
    Finished(StopReason),
}

/// A plan, and the observation that it was made from.
pub struct Decided {
    pub observation: Rc<Observation>,
    pub plan: Box<Plan>,
}

/// A delay that has been waited out for the next attempt.
#[derive(Clone, Copy)]
pub struct Waited {
    pub strategy: Strategy,
    pub delay: Duration,
}

/// How the machine ends when no error stops it.
pub enum StopReason {
    Done(String),
    Planned {
        why: String,
        lines: Vec<PlanLine>,
    },
    /// The target is no longer there as it was, for this reason.
    Gone(String),
    /// The budget is spent. A refusal after an attempt is reported as gave-up too.
    GaveUp(Refusal),
    /// The deadline passed or a signal came, as this says.
    CutShort(String),
}

pub struct Executor<'a> {
    pub(super) cx: Context<'a>,
    pub(super) seen: Seen,
    pub(super) consent: Consent,
    /// The history so far. It outlasts the annotation, which a controller may wipe.
    pub(super) history: History,
    /// This run's own.
    pub(super) attempts: Vec<Attempt>,
    /// Shared by all the workloads.
    cache: Rc<Cache>,
    may_use_cache: bool,
    changes: Option<Changes<'a>>,
    capabilities: Option<BuildCapabilities>,
    must_reset: bool,
}

impl<'a> Executor<'a> {
    pub fn new(
        session: &'a Session<'a>,
        annotations: &'a AnnotationWriter<'a>,
        target: RecoveryTarget,
        cache: Rc<Cache>,
    ) -> Self {
        Self {
            cx: Context::new(session, annotations, target),
            seen: Seen::default(),
            consent: Consent::default(),
            history: History::default(),
            attempts: Vec::new(),
            cache,
            may_use_cache: true,
            changes: None,
            capabilities: None,
            must_reset: session.settings.reset,
        }
    }

    /// Steps until there is an answer. It may be dropped at any point.
    pub(super) async fn drive(&mut self) -> Result<StopReason, StepError> {
        let (mut state, mut errors) = (State::Settling, 0);
        loop {
            let next = match state {
                State::Settling => self.resume().await,
                // The look after a backoff decides a write, so it reads everything afresh.
                State::Observing(backoff) => {
                    let cache = self.cache.clone();
                    cache.expire();
                    cache.serving_if(backoff.is_none() && self.may_use_cache, Box::pin(self.observe(backoff))).await
                }
                State::Proposing(decided, backoff) => {
                    self.cache.clone().serving_if(self.may_use_cache, Box::pin(self.propose(decided, backoff))).await
                }
                State::BackingOff(decided) => self.back_off(decided).await,
                State::Applying(decided, backoff) => self.apply(decided, backoff).await.inspect(|_| errors = 0),
                State::Waiting => {
                    errors = 0;
                    Ok(self.wait_for_change().await)
                }
                State::Finished(end) => return Ok(end),
            };
            state = match next {
                Ok(next) => next,
                Err(error) => {
                    self.leave_cache();
                    self.pause_after(error, errors).await?;
                    errors += 1;
                    State::Settling
                }
            };
        }
    }

    /// A dry run's cache would give the same error or conflict for ever.
    fn leave_cache(&mut self) {
        self.may_use_cache = !self.cx.session.settings.dry_run;
    }

    /// Pauses after a temporary error, and returns any other. Throttling never ends a recovery, and nor
    /// does an outage once it has begun.
    pub(super) async fn pause_after(&self, error: StepError, earlier_errors: u32) -> Result<(), StepError> {
        let has_begun = self.cx.journal.is_some();
        let hint = match &error {
            StepError::Conflict => Some(Duration::ZERO),
            StepError::Api(api) if api.is_temporary() && (has_begun || api.code() == Some(429)) => api.retry_after(),
            // A quota takes a moment to notice that the old pod is gone.
            StepError::Api(api) if self.cx.may_have_deleted_pod() && quota::is_refusal(&api.to_string()) => None,
            StepError::Unreadable(_) if has_begun => None,
            _ => return Err(error),
        };
        if !matches!(error, StepError::Conflict) {
            self.cx.say_once(&format!("waiting for the API server: {error}"));
        }
        let policy = &self.cx.cluster.backoff;
        slots::urgently(slots::pause(policy, policy.delay(earlier_errors, hint).max(SHORTEST_DELAY_AFTER_ERROR))).await;
        Ok(())
    }

    async fn observe(&mut self, backoff: Option<Waited>) -> Result<State, StepError> {
        let observation = match observe::look(&mut self.cx, self.seen.has_rival()).await {
            Ok(Look::Found(observation)) if !self.has_lost_successor(&observation) => Rc::new(*observation),
            Ok(Look::Found(_) | Look::Absent) => {
                self.leave_cache();
                return self.after_absence().await;
            }
            Ok(Look::Changed(why)) => return Ok(State::Finished(StopReason::Gone(why))),
            Err(StepError::Conflict) => {
                self.leave_cache();
                return self.pause_after(StepError::Conflict, 0).await.map(|()| State::Observing(backoff));
            }
            Err(error) => return Err(error),
        };
        self.seen.rival = self.cx.annotations.rival(&observation.anchor.meta);
        if self.must_reset && !self.seen.has_rival() {
            return self.reset(&observation).await.map(|()| State::Observing(None));
        }
        let step = self.decide(&observation)?;
        self.seen.observation = Some(observation.clone());
        Ok(match step {
            Step::Done(why) => State::Finished(StopReason::Done(why)),
            _ if self.seen.has_rival() => self.follow(RIVAL_AT_WORK, true),
            Step::Verify(why) => self.follow(&why, false),
            Step::Follow(why) => self.follow(&why, true),
            Step::DiscoverBuilders { base_image } => {
                self.capabilities = Some(operations::discover_builders(&self.cx, base_image).await?);
                State::Observing(backoff)
            }
            Step::Act(plan) => {
                let backoff = backoff.filter(|backoff| backoff.strategy == plan.strategy);
                match (self.consent.covers(&observation, &plan, &self.cx.created), backoff) {
                    (false, _) => State::Proposing(Decided { observation, plan }, backoff),
                    (true, None) => State::BackingOff(Decided { observation, plan }),
                    (true, Some(backoff)) => State::Applying(Decided { observation, plan }, backoff),
                }
            }
            Step::Refuse(refusal) => return Err(refusal.into()),
            Step::GiveUp(refusal) => State::Finished(StopReason::GaveUp(refusal)),
        })
    }

    /// Takes in what the observation shows, and asks the decision.
    fn decide(&mut self, observation: &Observation) -> Result<Step, Refusal> {
        let (settings, target) = (self.cx.session.settings, &self.cx.target);
        let stored = match observation.history() {
            stored if settings.reset && (settings.dry_run || stored.is_err()) => History::default(),
            stored => stored.map_err(|why| {
                Refusal::new(format!("cannot read its {HISTORY} annotation: {why}"))
                    .suggest("upgrade nbv, or pass --reset to start a new count")
            })?,
        };
        self.history = stored.longer(std::mem::take(&mut self.history));
        self.cx.strategy = self.history.strategy();
        // An owner's history may be about other pods than the ones that were picked.
        self.seen.record(observation, target, !self.history.is_empty() && !target.class.has_focus());
        let input = DecisionInput {
            target,
            observation,
            history: &self.history,
            options: &settings.options,
            policy: &self.cx.cluster.backoff,
            is_recovering: self.seen.is_recovering,
            steady_for: self.seen.steady_for(),
            time_to_outlive: self.seen.time_to_outlive,
            has_acted: !self.attempts.is_empty(),
            failed_build: self.history.failed_build().filter(|_| settings.options.strategy != Some(Strategy::Same)),
            capabilities: self.capabilities.as_ref(),
        };
        if let Some(failure) = input.deciding_finding() {
            let is_news =
                self.seen.failure.as_ref().map_or(!self.attempts.is_empty(), |last| last.cause != failure.cause);
            // A build's failure was told when it happened.
            if is_news && input.failed_build.is_none() {
                let state = if observation.is_queued() { "queued" } else { "failed" };
                self.cx.say(&format!("{state}[{}]: {}", failure.cause, failure.summary));
            }
            self.seen.failure = Some(failure.clone());
        }
        Ok(decide(&input))
    }

    pub(super) fn follow(&self, why: &str, is_others_work: bool) -> State {
        if self.cx.session.settings.dry_run {
            let lines = vec![PlanLine::new("follow", format!("{}: {why}", self.cx.target.subject.local()))];
            return State::Finished(StopReason::Planned { why: "nbv would only watch it for now".to_owned(), lines });
        }
        if is_others_work {
            slots::release();
        }
        self.cx.say_once(why);
        State::Waiting
    }

    /// The first call only starts the watch, so that no change falls between a look and it.
    async fn wait_for_change(&mut self) -> State {
        match &mut self.changes {
            Some(changes) => _ = tokio::time::timeout(LONGEST_WAIT, changes.next()).await,
            None => {
                let workload = &self.cx.target.workload;
                let owner = Some(workload.kind).filter(|&kind| kind != Kind::POD);
                let kinds: Vec<Kind> = owner.into_iter().chain([Kind::POD]).collect();
                self.changes = Some(Changes::of(self.cx.cluster, &workload.namespace, &kinds).await);
            }
        }
        State::Settling
    }

    async fn reset(&mut self, observation: &Observation) -> Result<(), StepError> {
        let counted: Vec<&Manifest> = observation.history_holders().collect();
        self.seen.is_recovering |= !counted.is_empty();
        if !self.cx.session.settings.dry_run && !counted.is_empty() {
            self.ask(&[PlanLine::new("reset", "clear its history of attempts")]).await?;
            for object in counted {
                self.cx.annotations.amend(object, &json!({HISTORY: null})).await?;
            }
            self.cx.say("cleared the history");
        }
        (self.must_reset, self.history) = (false, History::default());
        Ok(())
    }
}
