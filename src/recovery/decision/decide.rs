//! The decision: from a finding and the history to the next step.

use std::time::Duration;

use super::fallback::{self, Offer};
use super::memory::Raise;
use super::{Case, Plan, Scene, Shape, Stop, owner, successor};
use crate::backoff::Backoff;
use crate::diagnose::{Finding, Standing};
use crate::kubectl::Kubectl;
use crate::model::{Object, Quantity};
use crate::recovery::history::History;
use crate::recovery::{PlanLine, Strategy};
use crate::strategy::BuildOptions;
use crate::words::count;

/// How long a service must stay Ready, without a restart, to count as recovered.
const STEADY: Duration = Duration::from_secs(10);

/// What the user asked for.
#[derive(Clone, Debug, Default)]
pub struct Wishes {
    /// `None` leaves the choice to nbv.
    pub strategy: Option<Strategy>,
    pub may_fall_back: bool,
    pub max_memory: Option<Quantity>,
    pub build: BuildOptions,
}

pub struct Situation<'a> {
    pub case: &'a Case,
    pub scene: &'a Scene,
    pub history: &'a History,
    pub wishes: &'a Wishes,
    pub policy: &'a Backoff,
    /// It has failed, or a recovery has begun. Otherwise there is nothing to see through.
    pub is_engaged: bool,
    /// How long it has been seen Ready without a restart.
    pub steady_for: Duration,
    /// This run of nbv has made an attempt.
    pub has_acted: bool,
    /// How the last attempt's build failed.
    pub failed_build: Option<Finding>,
    /// Read only once a build is in question.
    pub offer: Option<&'a Offer>,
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
    Survey {
        base_image: Option<String>,
    },
    Act(Box<Plan>),
    Stop(Stop),
}

pub fn decide(situation: &Situation) -> Step {
    let Situation { scene, is_engaged, steady_for, .. } = *situation;
    if let Some(why) = &scene.superseded {
        return Step::Done(why.clone());
    }
    let name = scene.current.subject().local();
    match (situation.deciding_finding(), &scene.standing) {
        (Some(finding), _) => respond(situation, finding),
        (None, Standing::Succeeded) => Step::Done(format!("{name} succeeded")),
        (None, Standing::Ready) if is_engaged && scene.current.json["spec"]["replicas"] == 0 => {
            Step::Stop(Stop::refused(format!("{name} was scaled to zero, so nothing shows that it works")))
        }
        (None, Standing::Ready) if is_engaged && steady_for < STEADY => {
            Step::Verify(format!("Ready; checking that it stays so for {}s", STEADY.as_secs()))
        }
        (None, Standing::Ready) if situation.case.shape.has_bystanders() => {
            Step::Done(format!("{name}'s pod is Ready"))
        }
        (None, Standing::Ready) => Step::Done(format!("{name} is Ready")),
        (None, Standing::Underway(doing)) if is_engaged => Step::Verify(format!("{name} is {doing}")),
        (None, Standing::Underway(doing)) => Step::Done(format!("{name} is {doing}")),
        (None, Standing::Retrying) => Step::Follow(format!("{name} is trying again by itself")),
        (None, Standing::Failed) => Step::Stop(Stop::refused(format!("{name} has failed, and nothing shows why"))),
    }
}

fn respond(situation: &Situation, finding: &Finding) -> Step {
    if let Some(step) = leave_to_others(situation, finding) {
        return step;
    }
    let Situation { history, wishes, policy, .. } = *situation;
    let strategy = history.strategy();
    if history.attempts.len() >= policy.max_total_retries as usize {
        let stop = spent(situation, finding, history.attempts.len(), "in all");
        return kubelets_last_try(situation, finding).unwrap_or(Step::Stop(stop));
    }
    if let Some(wanted) = fallback::insisted(situation, finding) {
        return fallback::take(situation, finding, wanted, "you asked for it");
    }
    let raise = situation.raise(finding);
    let dead_end = match why_retry(situation, finding, raise.as_ref()) {
        None if situation.failed_build.is_some() => fallback::lasting_build(situation, finding),
        None => lasting(situation, finding),
        Some(why) if history.has_room(strategy, policy) && situation.failed_build.is_some() => {
            return fallback::take(situation, finding, strategy, &why);
        }
        Some(why) if history.has_room(strategy, policy) => {
            return retry(situation, finding, why, raise).map_or_else(Step::Stop, |plan| Step::Act(plan.into()));
        }
        Some(_) if let Some(step) = kubelets_last_try(situation, finding) => return step,
        Some(_) => spent(situation, finding, history.used(strategy), &format!("of strategy {strategy}")),
    };
    if wishes.may_fall_back && wishes.strategy != Some(Strategy::Same) {
        fallback::change_strategy(situation, finding, dead_end)
    } else {
        Step::Stop(dead_end)
    }
}

/// The step for a failure that is not nbv's to act on.
fn leave_to_others(situation: &Situation, finding: &Finding) -> Option<Step> {
    let scene = situation.scene;
    let name = scene.current.subject().local();
    match &situation.case.shape {
        Shape::Unsupported { why } => Some(Step::Stop(Stop::refused(why))),
        Shape::Run { .. } | Shape::Replicas { .. } if scene.current.meta.deletion_timestamp.is_some() => {
            Some(Step::Stop(Stop::refused("someone else is deleting it")))
        }
        Shape::Run { .. } if !successor::has_failed(&scene.current.view::<Object>()) => {
            // A container that cannot start never uses up the run's own retries.
            let is_stuck = finding.exit.is_none() && scene.failing_pods().iter().all(|pod| !pod.is_finished());
            Some(match is_stuck && !finding.is_transient && !scene.is_ending(finding) {
                true => Step::Stop(
                    Stop::refused(format!("{name} is still active, and {} does not pass by itself", finding.cause))
                        .advise("remove the cause; if that takes a new spec, delete the run and submit it again"),
                ),
                false => Step::Follow(format!("waiting for {name} to retry by itself, or to end")),
            })
        }
        Shape::Run { .. } => scene.later_active_run().map(|later| {
            Step::Stop(Stop::refused(format!("its schedule has since started job {later}, which has not ended")))
        }),
        _ if finding.is_transient && (!finding.should_retry || scene.failing_pods().is_empty()) => {
            Some(Step::Follow(format!("{} can pass by itself, and a new pod would only queue again", finding.cause)))
        }
        _ if finding.is_transient && scene.is_restarted(finding) => {
            Some(Step::Follow("the kubelet has started the failed container again".to_owned()))
        }
        _ => None,
    }
}

/// A rate limit often outlasts a few quick retries. The kubelet goes on pulling at no cost to the budget, so
/// the last pod gets twice the longest delay, which by default covers three of its pulls.
fn kubelets_last_try(situation: &Situation, finding: &Finding) -> Option<Step> {
    let scene = situation.scene;
    let waited = scene.snapshot.age(situation.history.attempts.last().map(|attempt| attempt.at))?;
    let is_pulling = finding.is_transient
        && finding.cause.family() == "image"
        && scene.failing_pods().iter().any(|pod| !pod.is_finished());
    (is_pulling && waited.unsigned_abs() < situation.policy.max.saturating_mul(2))
        .then(|| Step::Follow("no retry is left; waiting a little for the kubelet's own pulls".to_owned()))
}

fn why_retry(situation: &Situation, finding: &Finding, raise: Option<&Raise>) -> Option<String> {
    match raise {
        Some(raise) => Some(format!("it may fit in {}", raise.limit())),
        None if finding.is_transient => Some(reason_of(finding).to_owned()),
        None => (situation.wishes.strategy == Some(Strategy::Same)).then(|| "--strategy same asks for it".to_owned()),
    }
}

/// The advice without its verdict: `rate limits clear with time`.
fn reason_of(finding: &Finding) -> &str {
    finding.retry_advice.split_once("; ").map_or(&finding.retry_advice, |(_, reason)| reason)
}

fn retry(situation: &Situation, finding: &Finding, why: String, raise: Option<Raise>) -> Result<Plan, Stop> {
    let action = owner::repeat(situation, raise.as_ref())?;
    let raising = raise.iter().map(|raise| PlanLine::new("raise", raise.to_string()));
    Ok(Plan {
        strategy: situation.history.strategy(),
        cause: finding.cause,
        why,
        lines: raising.chain(action.lines()).collect(),
        change: raise.map(|raise| format!("container {} has a memory limit of {}", raise.container, raise.limit())),
        switch: None,
        action,
    })
}

fn lasting(situation: &Situation, finding: &Finding) -> Stop {
    let futile = Stop::refused(format!("a retry is not expected to cure {}: {}", finding.cause, reason_of(finding)));
    let Some(raise) = Raise::doubling(&situation.scene.snapshot, finding) else {
        return futile.suggest("to run it again all the same", situation.retry_command(&["--strategy", "same"]));
    };
    // The finding itself suggests the flag.
    let lack =
        if situation.wishes.max_memory.is_some() { "--max-memory allows no more" } else { "more takes --max-memory" };
    Stop::refused(format!("it ran out of memory at {}, and {lack}", raise.from.text("memory")))
}

fn spent(situation: &Situation, finding: &Finding, used: usize, scope: &str) -> Stop {
    let attempts = count(used, "attempt");
    Stop::gave_up(format!("it still fails with {}, and the budget of {attempts} {scope} is spent", finding.cause))
        .suggest("once the cause is gone, start a new count", situation.retry_command(&["--reset"]))
}

impl Situation<'_> {
    /// The failure that is hardest to recover from, since a retry has to get past them all.
    pub fn deciding_finding(&self) -> Option<&Finding> {
        let findings = self.scene.findings.iter();
        let own = findings.min_by_key(|finding| (finding.is_transient, self.raise(finding).is_some()))?;
        Some(self.failed_build.as_ref().unwrap_or(own))
    }

    pub fn kubectl(&self) -> Kubectl<'_> {
        Kubectl::new(&self.scene.snapshot, &self.case.workload.namespace)
    }

    pub fn retry_command(&self, flags: &[&str]) -> String {
        // A replica's name is gone with the replica.
        let is_there = self.scene.failing_pods().iter().any(|pod| pod.subject() == self.case.subject);
        let subject = if is_there { self.case.subject.clone() } else { self.scene.anchor.subject() };
        self.kubectl().nbv("retry", &[&[format!("{}/{}", subject.noun(), subject.name).as_str()], flags].concat())
    }

    fn raise(&self, finding: &Finding) -> Option<Raise> {
        Raise::within(&self.scene.snapshot, finding, self.wishes.max_memory)
    }
}
