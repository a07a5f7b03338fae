//! The decision: from a finding and the history to the next step.

use std::time::Duration;

use super::fallback::{self, BuildCapabilities};
use super::memory::Raise;
use super::operators::{self, Resubmission, own_way};
use super::{Action, Class, Observation, Plan, RecoveryTarget, active_run, as_submitted, job_rerun, owner, successor};
use crate::analysis::{Health, has_exiting_build};
use crate::backoff::Backoff;
use crate::k8s::{Kind, Object, Quantity};
use crate::kubectl::Kubectl;
use crate::recovery::history::History;
use crate::recovery::{PlanLine, Strategy};
use crate::rules::{Finding, Retry, Stage, Suggestion};
use crate::strategy::{BuildOptions, Refusal};
use crate::text::count;

/// How long a service must stay Ready at least, without a restart, to count as recovered.
const STEADY: Duration = Duration::from_secs(10);

/// What the user asked for.
#[derive(Clone, Debug, Default)]
pub struct RecoveryOptions {
    /// `None` leaves the choice to nbv.
    pub strategy: Option<Strategy>,
    pub may_fall_back: bool,
    pub max_memory: Option<Quantity>,
    /// The SCC that a bare pod's replacement requires, in place of the one that the old pod ran under.
    pub scc: Option<String>,
    pub build: BuildOptions,
}

pub struct DecisionInput<'a> {
    pub target: &'a RecoveryTarget,
    pub observation: &'a Observation,
    pub history: &'a History,
    pub options: &'a RecoveryOptions,
    pub policy: &'a Backoff,
    /// It has failed, or a recovery has begun. Otherwise a workload that is in progress is not waited for.
    pub is_recovering: bool,
    /// How long it has been seen Ready without a restart.
    pub steady_for: Duration,
    /// How long it must stay so to outlive the failed runs that were seen.
    pub time_to_outlive: Duration,
    /// This run of nbv has made an attempt.
    pub has_acted: bool,
    /// How the last attempt's build failed.
    pub failed_build: Option<Finding>,
    /// Read only once a build is in question.
    pub capabilities: Option<&'a BuildCapabilities>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// It needs nothing, for this reason.
    Done(String),
    /// It is on its way.
    Verify(String),
    /// It is failing, and something else is dealing with that.
    Follow(String),
    /// Find out what the cluster can build with, and ask again.
    DiscoverBuilders {
        base_image: Option<String>,
    },
    Act(Box<Plan>),
    Refuse(Refusal),
    /// The budget is spent.
    GiveUp(Refusal),
}

pub fn decide(input: &DecisionInput) -> Step {
    let DecisionInput { observation, is_recovering, steady_for, .. } = *input;
    if let Some(why) = &observation.superseded {
        return Step::Done(why.clone());
    }
    let (name, steady) = (observation.current.subject().local(), STEADY.max(input.time_to_outlive));
    match (input.deciding_finding(), &observation.health) {
        (Some(finding), _) => respond(input, finding),
        (None, Health::Succeeded) => Step::Done(format!("{name} succeeded")),
        (None, Health::Ready) if is_recovering && observation.current.json["spec"]["replicas"] == 0 => {
            Step::Refuse(Refusal::new(format!("{name} was scaled to zero, so nothing shows that it works")))
        }
        (None, Health::Ready) if is_recovering && steady_for < steady => {
            Step::Verify(format!("Ready; checking that it stays so for {}s", steady.as_secs()))
        }
        (None, Health::Ready) if let Some(doubt) = observation.unproven_restart(input.target) => Step::Verify(doubt),
        (None, Health::Ready) if input.target.class.has_focus() => Step::Done(format!("{name}'s pod is Ready")),
        (None, Health::Ready) => Step::Done(format!("{name} is Ready")),
        (None, Health::InProgress(_)) if is_recovering && observation.has_dropped_picked_pods(input.target) => {
            Step::Refuse(Refusal::new(format!("{name} was scaled down, so no pod takes this one's place")))
        }
        (None, Health::InProgress(_)) if is_recovering && observation.is_queued() => active_run::follow_in_queue(&name),
        (None, Health::InProgress(doing)) if is_recovering => Step::Verify(format!("{name} is {doing}")),
        (None, Health::InProgress(doing)) => Step::Done(format!("{name} is {doing}")),
        (None, Health::Failing) => Step::Follow(format!("{name} is trying again by itself")),
        (None, Health::Failed) => Step::Refuse(Refusal::new(format!("{name} has failed, and nothing shows why"))),
    }
}

fn respond(input: &DecisionInput, finding: &Finding) -> Step {
    if let Some(step) = leave_to_others(input, finding) {
        return step;
    }
    let DecisionInput { history, options, policy, .. } = *input;
    let strategy = history.strategy();
    if history.attempts.len() >= policy.max_total_retries as usize {
        let spent = budget_spent(input, finding, history.attempts.len(), "in all");
        return kubelets_last_try(input, finding).unwrap_or(Step::GiveUp(spent));
    }
    if let Some(wanted) = fallback::asked_for(input, finding) {
        return fallback::take(input, finding, wanted, "you asked for it");
    }
    let raise = input.raise(finding);
    let (as_is, stop): (Refusal, fn(Refusal) -> Step) = match why_retry(input, finding, raise.as_ref()) {
        None if input.failed_build.is_some() => (fallback::futile_build(input, finding), Step::Refuse),
        None => (futile(input, finding), Step::Refuse),
        Some(why) if history.has_room(strategy, policy) && input.failed_build.is_some() => {
            return fallback::take(input, finding, strategy, &why);
        }
        Some(why) if history.has_room(strategy, policy) => {
            return retry(input, finding, why, raise).map_or_else(Step::Refuse, |plan| Step::Act(plan.into()));
        }
        Some(_) if let Some(step) = kubelets_last_try(input, finding) => return step,
        Some(_) => {
            (budget_spent(input, finding, history.used(strategy), &format!("of strategy {strategy}")), Step::GiveUp)
        }
    };
    if options.may_fall_back && options.strategy != Some(Strategy::Same) {
        fallback::change_strategy(input, finding, as_is).unwrap_or_else(stop)
    } else {
        stop(as_is)
    }
}

/// The step for a failure that is not nbv's to act on.
fn leave_to_others(input: &DecisionInput, finding: &Finding) -> Option<Step> {
    let observation = input.observation;
    match &input.target.class {
        Class::Unsupported { why } => Some(Step::Refuse(input.with_own_way(Refusal::new(why)))),
        Class::Run { .. } if has_exiting_build(&observation.snapshot) => {
            Some(Step::Follow("waiting for the build's last error".to_owned()))
        }
        Class::Run { .. } | Class::Replicas { .. } if observation.current.is_terminating() => {
            Some(Step::Refuse(Refusal::new("someone else is deleting it")))
        }
        Class::Run { .. } if !successor::has_failed(&observation.current.view::<Object>()) => {
            Some(active_run::step(input, finding))
        }
        Class::Run { .. } => observation.other_active_run().map(|other| {
            Step::Refuse(Refusal::new(format!("its schedule has since started job {other}, which has not ended")))
        }),
        _ if matches!(finding.retry, Retry::Wait(_))
            || finding.is_transient() && observation.failing_pods().is_empty() =>
        {
            Some(Step::Follow(format!("{} can clear by itself, and a new pod would only queue again", finding.cause)))
        }
        _ if finding.is_transient() && observation.is_restarted(finding) => {
            Some(Step::Follow("the kubelet has started the failed container again".to_owned()))
        }
        _ => None,
    }
}

/// A rate limit often outlasts a few quick retries. The kubelet goes on pulling at no cost to the budget, so
/// the last pod gets twice the longest delay, which by default covers three of its pulls.
fn kubelets_last_try(input: &DecisionInput, finding: &Finding) -> Option<Step> {
    let observation = input.observation;
    let waited = observation.snapshot.age(input.history.attempts.last().map(|attempt| attempt.at))?;
    let is_pulling = finding.is_transient()
        && finding.cause.stage == Stage::Image
        && observation.failing_pods().iter().any(|pod| !pod.is_finished());
    (is_pulling && waited.unsigned_abs() < input.policy.max.saturating_mul(2))
        .then(|| Step::Follow("no retry is left; waiting a little for the kubelet's own pulls".to_owned()))
}

fn why_retry(input: &DecisionInput, finding: &Finding, raise: Option<&Raise>) -> Option<String> {
    match raise {
        Some(raise) => Some(format!("it may fit in {}", raise.limit())),
        None if finding.is_transient() => Some(finding.retry.why().to_owned()),
        None if let Some(scc) = input.other_scc() => Some(format!("it may work under SCC {scc}")),
        None => (input.options.strategy == Some(Strategy::Same)).then(|| "--strategy same asks for it".to_owned()),
    }
}

fn retry(input: &DecisionInput, finding: &Finding, why: String, raise: Option<Raise>) -> Result<Plan, Refusal> {
    let (strategy, cause) = (input.history.strategy(), finding.cause);
    if operators::is_run(input.observation.current.kind) {
        let Resubmission { manifest, raised, lines } = operators::resubmit(input)?;
        let (action, (raising, changes)): (_, (Vec<_>, Vec<_>)) =
            (Action::Rerun { manifest }, raised.into_iter().unzip());
        let change = (!changes.is_empty()).then(|| changes.join(", and "));
        return Ok(Plan {
            strategy,
            cause,
            why,
            lines: [raising, action.lines(), lines].concat(),
            change,
            switch: None,
            action,
        });
    }
    let action = owner::repeat(input, raise.as_ref())?;
    let raising = raise.iter().map(|raise| PlanLine::new("raise", raise.to_string()));
    let about_job = (input.observation.current.kind == Kind::JOB).then(|| job_rerun::lines(input));
    Ok(Plan {
        strategy,
        cause,
        why,
        lines: raising.chain(action.lines()).chain(about_job.into_iter().flatten()).collect(),
        change: raise.map(|raise| format!("{} has a memory limit of {}", raise.holder(), raise.limit())),
        switch: None,
        action,
    })
}

/// Refuses a retry that would fail the same way, or that would be a guess.
fn futile(input: &DecisionInput, finding: &Finding) -> Refusal {
    let current: Object = input.observation.current.view();
    // The commands below would only lead to this refusal.
    if operators::is_run(current.kind())
        && let Err(refusal) = operators::check_possible(input, &current)
    {
        return refusal;
    }
    let (cause, why) = (finding.cause, finding.retry.why());
    let futile = match finding.hinges_on_unread_log() {
        true => Refusal::new(format!("nbv cannot tell whether a retry would cure {cause}: {why}")),
        false => Refusal::new(format!("a retry is not expected to cure {cause}: {why}")),
    };
    let Some(raise) = Raise::doubling(&input.observation.snapshot, finding) else {
        let refusal = futile.suggest(
            Suggestion::new("to run it again all the same").with_command(input.retry_command(&["--strategy", "same"])),
        );
        return match input.applied_scc().filter(|_| finding.cause.stage == Stage::Security) {
            Some(scc) => refusal.suggest(
                Suggestion::new(format!(
                    "that keeps it under SCC {scc}; once its service account may use another, name that one"
                ))
                .with_command(input.retry_command(&["--scc", "NAME"])),
            ),
            None if input.observation.current.kind == Kind::WORKFLOW => input.with_own_way(refusal),
            None => refusal,
        };
    };
    // The finding itself suggests the flag.
    let lack = if input.options.max_memory.is_some() {
        "--max-memory allows no more"
    } else {
        "raising the limit needs --max-memory"
    };
    Refusal::new(format!("it ran out of memory at {}, and {lack}", raise.from.text("memory")))
}

fn budget_spent(input: &DecisionInput, finding: &Finding, used: usize, scope: &str) -> Refusal {
    let attempts = count(used, "attempt");
    Refusal::new(format!("it still fails with {}, and the budget of {attempts} {scope} is spent", finding.cause))
        .suggest(
            Suggestion::new("once the cause is gone, start a new count")
                .with_command(input.retry_command(&["--reset"])),
        )
}

impl DecisionInput<'_> {
    /// The failure that is hardest to recover from, since a retry has to get past them all.
    pub fn deciding_finding(&self) -> Option<&Finding> {
        let findings = self.observation.findings.iter();
        // A rank that only lost a peer recovers with that peer.
        let own = findings.min_by_key(|it| (it.follows_peer, it.is_transient(), self.raise(it).is_some()))?;
        Some(self.failed_build.as_ref().unwrap_or(own))
    }

    pub fn kubectl(&self) -> Kubectl<'_> {
        Kubectl::new(&self.observation.snapshot, &self.target.workload.namespace)
    }

    /// Adds how the workload's operator restarts it, if it has one.
    pub(super) fn with_own_way(&self, mut refusal: Refusal) -> Refusal {
        let observation = self.observation;
        refusal.suggestions.extend(own_way::suggestions(&observation.snapshot, &observation.current.subject()));
        refusal
    }

    /// The SCC that admitted a bare pod.
    fn applied_scc(&self) -> Option<&str> {
        let applied = self.observation.current.meta.annotation(as_submitted::APPLIED_SCC);
        applied.filter(|_| self.target.class == Class::BarePod)
    }

    fn other_scc(&self) -> Option<&str> {
        self.options.scc.as_deref().filter(|asked| self.applied_scc().is_some_and(|applied| applied != *asked))
    }

    fn raise(&self, finding: &Finding) -> Option<Raise> {
        Raise::within(&self.observation.snapshot, finding, self.options.max_memory)
    }
}
