//! Follows each fix with those for whatever would block the workload next, so that one remedy admits it.

use super::blocker::Blocker;
use super::finding;
use super::fixes::{self, Fix};
use super::trial::{Outcome, Trial};
use crate::gang::remedy::{Advice, RemedyRank};
use crate::gang::report::Effect;
use crate::k8s::Pod;
use crate::rules::Finding;

const MOST_STEPS: usize = 8;

pub struct Plan<'s> {
    steps: Vec<Fix<'s>>,
    /// The blockers that show once the first is removed.
    pub later: Vec<Finding>,
    /// The admission checks that are left to decide.
    checks: Vec<String>,
    effect: Effect,
}

/// Those that are known to work come first.
pub fn plans<'s>(trial: &Trial<'s>, blocker: &Blocker, pods: &[&Pod]) -> Vec<Plan<'s>> {
    let mut plans: Vec<Plan> =
        fixes::for_blocker(trial, blocker, pods).into_iter().map(|it| follow(it, pods)).collect();
    let lacks_command = |plan: &Plan| plan.steps[0].commands.is_empty() && !trial.workload.is_unsubmitted;
    plans.sort_by_key(|plan| (plan.is_destructive(), lacks_command(plan), plan.effect));
    plans
}

fn follow<'s>(first: Fix<'s>, pods: &[&Pod]) -> Plan<'s> {
    let mut plan = Plan { steps: vec![first], later: Vec::new(), checks: Vec::new(), effect: Effect::Unchecked };
    while let Some(trial) =
        plan.steps.last().and_then(|fix| fix.after.as_ref()).filter(|_| plan.steps.len() < MOST_STEPS)
    {
        let next = match trial.outcome() {
            Outcome::Unknown => break,
            Outcome::Admitted => {
                let is_sure = trial.workload.reservation.is_some() || trial.is_complete();
                plan.effect = if is_sure { Effect::Unblocks } else { Effect::Unchecked };
                break;
            }
            Outcome::Checks(checks) => match fixes::pass_checks(trial).filter(|_| trial.passes_checks) {
                Some(fix) => Some(fix),
                None => {
                    (plan.checks, plan.effect) = (checks, Effect::Partial);
                    break;
                }
            },
            Outcome::Blocked(Blocker::Check) if !trial.passes_checks => {
                let open = trial.workload.checks.iter().filter(|check| check.state != "Ready");
                (plan.checks, plan.effect) = (open.map(|check| check.name.clone()).collect(), Effect::Partial);
                break;
            }
            Outcome::Blocked(blocker) => {
                plan.later.push(finding::describe(trial, &blocker, pods));
                let mut fixes = fixes::for_blocker(trial, &blocker, pods);
                fixes.sort_by_key(|fix| (fix.is_destructive, fix.after.is_none()));
                fixes.into_iter().next()
            }
        };
        let Some(next) = next else { break };
        plan.steps.push(next);
    }
    plan
}

impl Plan<'_> {
    fn is_destructive(&self) -> bool {
        self.steps.iter().any(|fix| fix.is_destructive)
    }

    pub fn advice(mut self) -> Advice {
        let actions: Vec<&str> = self.steps.iter().map(|fix| fix.action.as_str()).collect();
        let mut summary = actions.join(", and ") + ".";
        summary.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
        if !self.checks.is_empty() {
            summary += &format!(" Admission check {} then decides.", self.checks.join(", "));
        }
        let mut costs: Vec<String> = self.steps.iter().filter_map(|fix| fix.cost.clone()).collect();
        costs.dedup();
        // One rank keeps them in this order.
        let rank = if self.is_destructive() { RemedyRank::Destroy } else { RemedyRank::Queue };
        self.steps.sort_by_key(|fix| fix.opens_queue);
        let commands: Vec<String> = self.steps.into_iter().flat_map(|fix| fix.commands).collect();
        let advice = Advice::new(rank, summary).having(self.effect);
        let advice = advice.with_command((!commands.is_empty()).then(|| commands.join(" && ")));
        if costs.is_empty() { advice } else { advice.costing(costs.join(" ")) }
    }
}
