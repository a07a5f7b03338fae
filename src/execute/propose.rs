//! The states before an attempt: checking a plan and asking for consent, then claiming the workload and waiting.

use std::time::Duration;

use super::attempt::attempt_of;
use super::error::StepError;
use super::executor::{Decided, Executor, State, StopReason, Waited};
use super::preflight;
use crate::recovery::PlanLine;
use crate::recovery::decision::{Action, Observation, Plan, ttl};
use crate::slots;
use crate::strategy::Refusal;
use crate::text::format_duration;

/// What an attempt needs between its backoff and its last write.
const TIME_TO_ATTEMPT: Duration = Duration::from_secs(10);

impl Executor<'_> {
    pub(super) async fn propose(&mut self, decided: Decided, backoff: Option<Waited>) -> Result<State, StepError> {
        let Decided { observation, plan } = &decided;
        let caveats = preflight::check(&self.cx, observation, &plan.action).await?;
        let lines = self.plan_lines(plan, caveats);
        if self.cx.session.settings.dry_run {
            self.attempts.push(attempt_of(plan, self.next_delay(observation), self.cx.cluster.now()));
            return Ok(State::Finished(StopReason::Planned { why: plan.why.clone(), lines }));
        }
        self.ask(&lines).await?;
        self.consent.give(observation, plan);
        // The answer may have taken a while, so the workload is looked at again before nbv deletes anything.
        Ok(if backoff.is_some() && !observation.current.is_terminating() {
            State::Observing(backoff)
        } else {
            State::BackingOff(decided)
        })
    }

    pub(super) async fn back_off(&mut self, Decided { observation, plan }: Decided) -> Result<State, StepError> {
        slots::take().await;
        if self.cx.journal.is_none() && !self.take_journal().await? {
            return Err(StepError::Conflict);
        }
        // A drain or a preemption may have removed the pod by now, so the agreed manifest is all there is to go by.
        if matches!(plan.action, Action::Replace { .. }) && observation.current.is_terminating() {
            let backoff = Waited { strategy: plan.strategy, delay: Duration::ZERO };
            return Ok(State::Applying(Decided { observation, plan }, backoff));
        }
        let (cx, anchor) = (&self.cx, &observation.anchor);
        if !cx.annotations.has_claimed(&anchor.meta) {
            cx.annotations.claim(&anchor.subject(), &anchor.meta.uid).await?;
        }
        let (policy, observer, delay) =
            (&cx.cluster.backoff, cx.session.environment.observer, self.next_delay(&observation));
        let parked = if policy.parks(delay) { ", parked" } else { "" };
        let (number, most) = (self.history.used(plan.strategy) + 1, policy.max_retries);
        let text = format!("retry {number} of {most} in {:.1}s{parked}: {}", delay.as_secs_f32(), plan.why);
        observer.step(&cx.target.subject, plan.strategy, &text);
        let countdown = async {
            observer.count_down(&cx.target.subject, delay).await;
            std::future::pending().await
        };
        tokio::select! {
            biased;
            () = slots::pause(policy, delay) => {}
            () = countdown => {}
        }
        Ok(State::Observing(Some(Waited { strategy: plan.strategy, delay })))
    }

    pub(super) async fn ask(&self, lines: &[PlanLine]) -> Result<(), Refusal> {
        let (session, subject) = (self.cx.session, &self.cx.target.subject);
        let left = session.deadline.saturating_duration_since(tokio::time::Instant::now());
        let context = session.cluster.place().map(|place| format!("{place}, ")).unwrap_or_default();
        let heading =
            format!("Plan for {subject} ({context}deadline in {})", format_duration(left.as_secs_f64().round() as i64));
        match session.environment.approver.approve(&heading, lines).await {
            true => Ok(()),
            false => Err(Refusal::new("the plan was declined")),
        }
    }

    /// What a drain, a preemption or a TTL is about to take away must be copied before it is gone.
    fn next_delay(&self, observation: &Observation) -> Duration {
        if observation.current.is_terminating() {
            return Duration::ZERO;
        }
        let now = self.cx.cluster.now();
        let left = ttl::expiry(&observation.current.view()).map(|expiry| now.duration_until(expiry));
        let left = left.map_or(Duration::MAX, |left| left.try_into().unwrap_or_default());
        self.cx.cluster.backoff.delay(self.history.escalation(now), None).min(left.saturating_sub(TIME_TO_ATTEMPT))
    }

    fn plan_lines(&self, plan: &Plan, caveats: Vec<PlanLine>) -> Vec<PlanLine> {
        let (policy, used) = (&self.cx.cluster.backoff, self.history.used(plan.strategy));
        let budget = format!(
            "{used} of {} retries used for strategy {}, and {} of {} in all",
            policy.max_retries,
            plan.strategy,
            self.history.attempts.len(),
            policy.max_total_retries
        );
        let why = PlanLine::new("why", format!("{}: {}", plan.cause, plan.why));
        let repeats = plan
            .repeats()
            .then(|| PlanLine::new("repeat", "this plan if the replacement fails too, while the budget lasts"));
        let lines = plan.lines.iter().cloned().chain(caveats).chain(repeats);
        [why].into_iter().chain(lines).chain([PlanLine::new("budget", budget)]).collect()
    }
}
