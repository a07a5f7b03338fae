//! Removes obstacles one at a time, running the fit again after each change.

use std::collections::BTreeMap;

use super::{Advice, PROPOSERS, Proposal, RemedyStep};
use crate::gang::fit::{Placement, Problem, Scenario};
use crate::gang::obstacle;
use crate::gang::report::Effect;
use crate::rules::Finding;
use crate::rules::causes::UNKNOWN;
use crate::snapshot::Snapshot;

const MAX_STEPS: usize = 8;
/// Batches times nodes. Each change that is tried costs about this many checks.
const MAX_FIT_SIZE: usize = 250_000;

#[derive(Default)]
pub struct RemedyPlan {
    pub steps: Vec<RemedyStep>,
    /// Obstacles that only showed once others were removed.
    pub later_obstacles: Vec<Finding>,
}

/// A proposal that made progress.
struct Tried<'a> {
    proposal: Proposal<'a>,
    /// It is aimed at the decisive rejection.
    is_on_target: bool,
    /// It places the whole batch.
    clears: bool,
    /// With the earlier steps, it places the whole gang. If not, it cannot do so alone either.
    completes: bool,
}

pub fn search(start: &Scenario, snapshot: &Snapshot) -> RemedyPlan {
    let is_affordable = start.batches.len().saturating_mul(start.node_set.nodes().len()) <= MAX_FIT_SIZE;
    let (mut plan, mut scenario, mut placement) = (RemedyPlan::default(), start.clone(), start.place());
    let (mut steps, mut causes, mut unsolved) = (Vec::new(), Vec::new(), BTreeMap::new());
    while unsolved.len() < MAX_STEPS {
        let Some(batch) = placement.short_batches().find(|batch| !unsolved.contains_key(batch)) else { break };
        let problem = Problem::new(&scenario, &placement, batch);
        let findings = obstacle::findings(&problem, snapshot);
        let cause = findings.first().map_or(UNKNOWN, |finding| finding.cause);
        plan.later_obstacles.extend(findings.into_iter().filter(|_| !steps.is_empty()));
        let options = if is_affordable && steps.len() < MAX_STEPS { options(&problem, snapshot) } else { Vec::new() };
        let Some(best) = options.first() else {
            unsolved.insert(batch, cause);
            continue;
        };
        (best.proposal.change)(&mut scenario);
        placement = scenario.place();
        steps.push(options);
        causes.push(cause);
    }
    let checked =
        |(step, cause)| RemedyStep { cause, alternatives: confirmed(start, &steps, step, placement.is_complete()) };
    plan.steps.extend(causes.into_iter().enumerate().map(checked));
    plan.steps.extend(unsolved.into_values().filter(|_| !placement.is_complete()).map(RemedyStep::usual));
    plan
}

/// The best variant of each proposer, and the best of those first.
fn options<'a>(problem: &Problem<'_, 'a>, snapshot: &Snapshot) -> Vec<Tried<'a>> {
    let mut options = Vec::new();
    for (rejections, proposer) in PROPOSERS.iter().filter(|(rejections, _)| !problem.nodes_with(rejections).is_empty())
    {
        let is_on_target = problem.nearest.first().is_some_and(|decisive| rejections.contains(decisive));
        let variants = proposer(problem, snapshot).into_iter().filter_map(|proposal| {
            let scenario = changed(problem.scenario, [&proposal]);
            let placement = scenario.place();
            let clears = placement.missing[problem.index] == 0;
            makes_progress(problem, &scenario, &placement).then_some(Tried {
                proposal,
                is_on_target,
                clears,
                completes: placement.is_complete(),
            })
        });
        options.extend(variants.min_by_key(|tried| !tried.clears));
    }
    options.sort_by_key(|tried| (!tried.is_on_target, !tried.clears, tried.proposal.advice.rank));
    options
}

/// More tasks are placed, or as many are and the decisive rejection has given way to a later one.
fn makes_progress<'a>(problem: &Problem, scenario: &Scenario<'a>, placement: &Placement<'a>) -> bool {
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
        let effect = if tried.completes && (step == 0 || changed(start, [&tried.proposal]).place().is_complete()) {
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
