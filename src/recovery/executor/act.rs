//! One attempt, from consent to its last write. Each kind of action has its own file.

use std::time::Duration;

use jiff::Timestamp;

use super::engine::{End, Engine};
use super::halt::Halt;
use super::journal::Pending;
use crate::cluster::Permission;
use crate::recovery::decision::{Action, Observation, Plan, Stop};
use crate::recovery::history::History;
use crate::recovery::{Attempt, PlanLine};
use crate::words::span;
use crate::{redact, slots};

impl Engine<'_> {
    /// A plan comes here twice: before the backoff, and after it if the workload still calls for it.
    pub(super) async fn act(&mut self, observation: &Observation, plan: Plan) -> Result<Option<End>, Halt> {
        let is_new = !self.agreed.contains(&plan.strategy);
        if is_new || self.waited.is_some() {
            self.check(observation, &plan.action).await?;
        }
        let delay = self.waited.unwrap_or_else(|| self.next_delay(observation));
        if is_new {
            if self.session.settings.dry_run {
                self.attempts.push(attempt(&plan, delay, self.cluster.now()));
                return Ok(Some(End::Planned { why: plan.why.clone(), lines: self.plan_lines(&plan) }));
            }
            self.get_consent(&self.plan_lines(&plan)).await?;
            self.agreed.push(plan.strategy);
            // The answer may have taken a while, so the workload is looked at again first.
            self.waited = None;
        }
        match self.waited.take() {
            None => self.back_off(observation, &plan, delay).await?,
            Some(_) => self.carry_out(observation, &plan, delay).await?,
        }
        Ok(None)
    }

    fn next_delay(&self, observation: &Observation) -> Duration {
        // A pod that a drain or a preemption is taking away must be saved before it is gone.
        if observation.current.meta.deletion_timestamp.is_some() {
            return Duration::ZERO;
        }
        self.cluster.backoff.delay(self.history.escalation(self.cluster.now()), None)
    }

    fn plan_lines(&self, plan: &Plan) -> Vec<PlanLine> {
        let (policy, used) = (&self.cluster.backoff, self.history.used(plan.strategy));
        let budget = format!(
            "{used} of {} retries used for strategy {}, and {} of {} in all",
            policy.max_retries,
            plan.strategy,
            self.history.attempts.len(),
            policy.max_total_retries
        );
        let why = PlanLine::new("why", format!("{}: {}", plan.cause, plan.why));
        [why].into_iter().chain(plan.lines.clone()).chain([PlanLine::new("budget", budget)]).collect()
    }

    pub(super) async fn get_consent(&self, lines: &[PlanLine]) -> Result<(), Stop> {
        let left = self.session.deadline.saturating_duration_since(tokio::time::Instant::now());
        let context = self.cluster.context.as_ref().map(|context| format!("context {context}, ")).unwrap_or_default();
        let heading = format!(
            "Plan for {} ({context}deadline in {})",
            self.case.subject,
            span(left.as_secs_f64().round() as i64)
        );
        match self.session.console.propose(&heading, lines).await {
            true => Ok(()),
            false => Err(Stop::refused("the plan was declined")),
        }
    }

    async fn back_off(&mut self, observation: &Observation, plan: &Plan, delay: Duration) -> Result<(), Halt> {
        slots::take().await;
        if self.journal.is_none() && !self.take_journal()? {
            return Err(Halt::Overtaken);
        }
        if !self.ledger.has_claimed(&observation.anchor.meta) {
            self.ledger.claim(&observation.anchor.subject(), &observation.anchor.meta.uid).await?;
        }
        let (policy, console) = (&self.cluster.backoff, &self.session.console);
        let parked = if policy.parks(delay) { ", parked" } else { "" };
        let (number, most) = (self.history.used(plan.strategy) + 1, policy.max_retries);
        let text = format!("retry {number} of {most} in {:.1}s{parked}: {}", delay.as_secs_f32(), plan.why);
        console.step(&self.case.subject, plan.strategy, &text);
        console.count_down(&self.case.subject, delay, policy.pause(delay)).await;
        self.waited = Some(delay);
        Ok(())
    }

    async fn carry_out(&mut self, observation: &Observation, plan: &Plan, delay: Duration) -> Result<(), Halt> {
        let mut pending = Pending { action: plan.action.clone(), history: self.history.clone() };
        pending.history.attempts.push(attempt(plan, delay, self.cluster.now()));
        self.save_victims(observation, plan.action.pods_to_delete()).await?;
        self.set_pending(Some(pending.clone()))?;
        let outcome = match self.ledger.record(&observation.anchor, &pending.history).await {
            Ok(()) => slots::urgently(self.perform(&pending)).await,
            Err(halt) => Err(halt),
        };
        match outcome {
            Ok(()) => self.count().await,
            Err(Halt::Overtaken) => self.give_back(&pending.history).await,
            Err(halt) => Err(halt),
        }
    }

    /// Read-only: the permissions for the whole action, and the server's verdict on what it would write.
    async fn check(&mut self, observation: &Observation, action: &Action) -> Result<(), Halt> {
        let mut needed =
            vec![(Permission::to("patch", observation.anchor.kind), observation.anchor.meta.name.as_str())];
        needed.extend(
            action.pods_to_delete().iter().map(|pod| (super::remove::permission(pod), pod.subject.name.as_str())),
        );
        match action {
            Action::Replace { old, manifest } => self.check_replace(observation, needed, old, manifest).await,
            Action::Recycle { pods, raise, .. } => self.check_recycle(observation, needed, pods, raise.as_ref()).await,
            Action::Rerun { manifest } => self.check_rerun(needed, manifest).await,
            Action::Build(plan) => self.check_build(observation, needed, plan).await,
        }
    }

    async fn perform(&mut self, Pending { action, history }: &Pending) -> Result<(), Halt> {
        match action {
            Action::Replace { old, manifest } => self.replace(old, manifest, history).await,
            Action::Recycle { owner, pods, raise } => self.recycle(owner, pods, raise.as_ref()).await,
            Action::Rerun { manifest } => self.rerun(manifest, history).await,
            Action::Build(plan) => self.build(plan, history).await,
        }
    }

    /// Finishes the pending attempt if its point of no return has passed, and otherwise gives it back.
    pub(super) async fn settle(&mut self) -> Result<(), Halt> {
        let Some(Pending { action, history }) = self.pending().cloned() else { return Ok(()) };
        let has_happened = match &action {
            Action::Replace { old, manifest } => slots::urgently(self.settle_replace(old, manifest, &history)).await?,
            Action::Recycle { owner, pods, raise } => self.settle_recycle(owner, pods, raise.as_ref()).await?,
            Action::Rerun { manifest } => self.read(&manifest.subject()).await?.is_some(),
            Action::Build(plan) => self.settle_build(plan, &history).await?,
        };
        if has_happened { self.count().await } else { self.give_back(&history).await }
    }

    /// Settles what an error or a dead run left pending. The latter takes the user's consent.
    pub(super) async fn resume(&mut self) -> Result<Option<End>, Halt> {
        let Some(pending) = self.pending().filter(|_| self.agreed.is_empty()) else {
            return self.settle().await.map(|()| None);
        };
        let (verb, object) = pending.action.entry();
        let strategy = pending.history.strategy();
        let lines = vec![
            PlanLine::new(
                "finish",
                format!("the attempt to {verb} {}, in which an earlier run was cut off", object.local()),
            ),
            PlanLine::new("then", "follow it, and retry while the budget lasts"),
        ];
        if self.session.settings.dry_run {
            return Ok(Some(End::Planned { why: "an earlier run was cut off".to_owned(), lines }));
        }
        self.get_consent(&lines).await?;
        self.agreed.push(strategy);
        self.settle().await.map(|()| None)
    }

    /// Takes the history from the journal, because a build adds its outcome there.
    async fn count(&mut self) -> Result<(), Halt> {
        let Some(history) = self.pending().map(|pending| pending.history.clone()) else { return Ok(()) };
        self.set_pending(None)?;
        self.attempts.extend(history.attempts.last().cloned());
        self.history = history;
        self.seen.start_over();
        if let (Ok(Some((anchor, _))), Some(last)) = (self.read_line().await, self.history.attempts.last()) {
            let Attempt { action, object, strategy, cause, why, .. } = last;
            let number = self.history.attempts.len();
            let message =
                format!("Retry {number}, strategy {strategy}: {action} {} after {cause}; {why}", object.local());
            self.ledger.announce(&anchor, "Normal", "RecoveryAttempted", &message).await;
        }
        Ok(())
    }

    async fn give_back(&mut self, history: &History) -> Result<(), Halt> {
        if let Some((anchor, _)) = self.read_line().await? {
            self.ledger.retract(&anchor.subject(), history).await?;
        }
        Ok(self.set_pending(None)?)
    }

    pub(super) fn pending(&self) -> Option<&Pending> {
        self.journal.as_ref()?.record.pending.as_ref()
    }

    /// Whether a pod may have been deleted and not yet created again.
    pub(super) fn owes_a_pod(&self) -> bool {
        self.pending().is_some_and(|pending| matches!(pending.action, Action::Replace { .. }))
    }

    pub(super) fn set_pending(&mut self, pending: Option<Pending>) -> Result<(), Stop> {
        let journal = self.journal.as_mut().ok_or_else(|| Stop::refused("nbv does not hold the journal"))?;
        (journal.record.case, journal.record.pending) = (self.case.clone(), pending);
        journal.save()
    }
}

fn attempt(plan: &Plan, delay: Duration, at: Timestamp) -> Attempt {
    let (action, object) = plan.action.entry();
    Attempt {
        at,
        strategy: plan.strategy,
        cause: plan.cause,
        why: redact::text(&plan.why).into_owned(),
        delay_ms: delay.as_millis().try_into().unwrap_or(u64::MAX),
        action: action.to_owned(),
        object,
        change: plan.change.as_deref().map(|change| redact::text(change).into_owned()),
        switch: plan.switch.clone(),
        failure: None,
    }
}
