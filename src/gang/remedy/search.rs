//! Removes obstacles one at a time, running the fit again after each change.

use super::{Advice, Proposal, Rank, TACTICS};
use crate::diagnose::Finding;
use crate::gang::fit::{Placement, Problem, Scenario};
use crate::gang::obstacle;
use crate::gang::report::Effect;
use crate::snapshot::Snapshot;

const MAX_STEPS: usize = 8;
/// Shapes times nodes. Each change that is tried costs about this many checks.
const MAX_FIT_SIZE: usize = 250_000;

#[derive(Default)]
pub struct Plan {
    /// Each step lists alternatives for one obstacle.
    pub steps: Vec<Vec<Advice>>,
    /// Obstacles that only showed once others were removed.
    pub uncovered: Vec<Finding>,
    /// The first choice of every step, taken together, places the gang.
    pub is_complete: bool,
    /// The usual advice for the first obstacle that no change removed.
    pub unsolved: Option<Advice>,
}

/// A proposal that made headway.
struct Tried<'a> {
    proposal: Proposal<'a>,
    /// It is aimed at the decisive fault.
    is_on_target: bool,
    /// It seats the whole batch.
    clears: bool,
}

pub fn search(start: &Scenario, snapshot: &Snapshot) -> Plan {
    let mut plan = Plan::default();
    if start.batches.len().saturating_mul(start.fleet.sites().len()) > MAX_FIT_SIZE {
        return plan;
    }
    let (mut scenario, mut steps, mut hopeless) = (start.clone(), Vec::new(), Vec::new());
    let mut placement = scenario.place();
    while steps.len() + hopeless.len() < MAX_STEPS {
        let Some(batch) = placement.short_batches().find(|batch| !hopeless.contains(batch)) else { break };
        let problem = Problem::new(&scenario, &placement, batch);
        let findings = obstacle::findings(&problem, snapshot);
        let usual = findings.first().map(|finding| Advice::unchecked(Rank::Relax, finding.cause.remedy));
        if !steps.is_empty() {
            plan.uncovered.extend(findings);
        }
        let options = options(&problem, snapshot);
        let Some(best) = options.first() else {
            plan.unsolved = plan.unsolved.or(usual);
            hopeless.push(batch);
            continue;
        };
        (best.proposal.change)(&mut scenario);
        placement = scenario.place();
        steps.push(options);
    }
    plan.is_complete = placement.is_complete();
    plan.steps = (0..steps.len()).map(|step| confirmed(start, &steps, step, plan.is_complete)).collect();
    plan
}

/// The best variant of each tactic, and the best of those first.
fn options<'a>(problem: &Problem<'_, 'a>, snapshot: &Snapshot) -> Vec<Tried<'a>> {
    let mut options = Vec::new();
    for (faults, tactic) in TACTICS.iter().filter(|(faults, _)| !problem.sites_with(faults).is_empty()) {
        let is_on_target = problem.nearest.first().is_some_and(|decisive| faults.contains(decisive));
        let variants = tactic(problem, snapshot).into_iter().filter_map(|proposal| {
            let scenario = changed(problem.scenario, [&proposal]);
            let placement = scenario.place();
            let clears = placement.missing[problem.index] == 0;
            makes_headway(problem, &scenario, &placement).then_some(Tried { proposal, is_on_target, clears })
        });
        options.extend(variants.min_by_key(|tried| !tried.clears));
    }
    options.sort_by_key(|tried| (!tried.is_on_target, !tried.clears, tried.proposal.advice.rank));
    options
}

/// More tasks are seated, or as many are and the decisive fault has given way to a later one.
fn makes_headway<'a>(problem: &Problem, scenario: &Scenario<'a>, placement: &Placement<'a>) -> bool {
    match placement.quorum.short().cmp(&problem.placement.quorum.short()) {
        std::cmp::Ordering::Equal if problem.nearest.len() > 1 => {
            let left = Problem::new(scenario, placement, problem.index).nearest;
            problem.nearest.first().is_some_and(|decisive| !left.contains(decisive))
        }
        ordering => ordering.is_lt(),
    }
}

/// The options of one step that place the gang, alone or with the other steps' first choices.
fn confirmed<'a>(start: &Scenario<'a>, steps: &[Vec<Tried<'a>>], step: usize, is_complete: bool) -> Vec<Advice> {
    let effect = |(position, tried): (usize, &Tried<'a>)| {
        let choices = steps
            .iter()
            .enumerate()
            .filter_map(|(other, options)| options.get(if other == step { position } else { 0 }));
        let with_others = || changed(start, choices.map(|choice| &choice.proposal)).place().is_complete();
        let effect = if changed(start, [&tried.proposal]).place().is_complete() {
            Effect::Unblocks
        } else if position == 0 || if is_complete { with_others() } else { tried.clears } {
            Effect::Partial
        } else {
            return None;
        };
        Some(tried.proposal.advice.clone().having(effect))
    };
    steps[step].iter().enumerate().filter_map(effect).collect()
}

fn changed<'p, 'a: 'p>(start: &Scenario<'a>, proposals: impl IntoIterator<Item = &'p Proposal<'a>>) -> Scenario<'a> {
    let mut scenario = start.clone();
    proposals.into_iter().for_each(|proposal| (proposal.change)(&mut scenario));
    scenario
}
