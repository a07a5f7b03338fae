//! Weighs the scheduler's verdicts and the fit into what blocks one gang, and what would unblock it.

use std::collections::{BTreeMap, BTreeSet};

use super::check::{Blame, Check};
use super::claims::unusable_claims;
use super::fit::{Problem, requests_of};
use super::group::{Group, Phase};
use super::members::{creation_failure, missing_group, missing_members};
use super::message::Statement;
use super::obstacle::{self, Hold, Relief, room_table, who};
use super::remedy::{self, Step, lower_min_member};
use super::report::{Effect, Remedy, Room};
use super::task::Task;
use super::trial::Trial;
use super::world::World;
use crate::diagnose::Finding;

/// Shapes beyond these are named as blockers, and not looked into.
const MAX_EXAMINED_SHAPES: usize = 50;
/// Further obstacles with one cause are folded into the last.
const MAX_PER_CAUSE: usize = 3;

/// Empty unless the gang is blocked.
#[derive(Default)]
pub struct Blockage {
    pub obstacles: Vec<Finding>,
    pub blockers: BTreeSet<String>,
    pub room: Option<Room>,
    pub remedies: Vec<Remedy>,
}

/// A gang that has not started.
pub struct Analysis<'w, 'a> {
    pub group: &'w Group<'a>,
    pub tasks: &'w [Task<'a>],
    pub trial: Option<&'w Trial<'a>>,
    pub world: &'w World<'a>,
}

impl<'w, 'a> Analysis<'w, 'a> {
    pub fn blockage(&self) -> Blockage {
        let mut holds = self.group_holds();
        let mut blockage = Blockage::default();
        if holds.is_empty() && !self.is_judged() {
            return blockage;
        }
        blockage.obstacles.extend(holds.iter().map(|hold| hold.finding.clone()));
        if let Some(trial) = self.trial {
            self.add_unseated(trial, &mut blockage);
        }
        let refused = self.refused(blockage.obstacles.is_empty());
        blockage.blockers.extend(refused.iter().map(|task| task.name.clone()));
        let mut refusals = self.refusal_holds(&refused);
        if blockage.obstacles.is_empty() && refusals.is_empty() && !self.awaits_release() {
            let (origin, hold) = obstacle::hearsay(self.group, self.tasks, self.trial.is_some(), self.world).unzip();
            blockage.blockers.extend(origin.flatten());
            refusals.extend(hold);
        }
        blockage.obstacles.extend(refusals.iter().map(|hold| hold.finding.clone()));
        holds.append(&mut refusals);
        blockage.remedies = self.remedies(holds, &mut blockage.obstacles);
        blockage.obstacles = blockage.obstacles.into_iter().map(|finding| self.with_relief(finding)).collect();
        blockage
    }

    /// Whether the scheduler has passed judgement on the gang as it is now.
    fn is_judged(&self) -> bool {
        let Self { group, tasks, world, .. } = self;
        // A new group is called unschedulable for the moment before its owner creates the pods.
        let is_forming = tasks.is_empty() && group.workload(world.snapshot).is_some() && group.is_new(world.snapshot);
        tasks.iter().any(|task| task.verdict.is_some())
            || group.terms.complaint.is_some() && !is_forming
            || creation_failure(group, world.snapshot).is_some() && group.quorum_of(*tasks).short() > 0
    }

    fn awaits_release(&self) -> bool {
        let mut statements = self.tasks.iter().filter_map(|task| Some(&task.verdict.as_ref()?.message.statement));
        statements.any(|statement| matches!(statement, Statement::Placeable { awaits_release: true, .. }))
    }

    /// Blocks for which no task is to blame.
    fn group_holds(&self) -> Vec<Hold> {
        let &Self { group, tasks, world, .. } = self;
        let Some(scheduler) = group.scheduler else { return Vec::new() };
        if let Some(hold) = missing_group(group, tasks, world) {
            return vec![hold];
        }
        let mut holds = scheduler.holds(group, tasks, world);
        // Owners create no pods until the queue lets the group in.
        let is_held_back = group.terms.phase == Phase::Unadmitted && group.workload(world.snapshot).is_some();
        if self.is_judged() && !(tasks.is_empty() && (is_held_back || !holds.is_empty())) {
            holds.extend(missing_members(group, tasks, world.snapshot));
        }
        holds
    }

    fn add_unseated(&self, trial: &Trial<'a>, blockage: &mut Blockage) {
        blockage.blockers.extend(trial.unseated().filter(|task| task.pod.is_some()).map(|task| task.name.clone()));
        for batch in trial.placement.short_batches().take(MAX_EXAMINED_SHAPES) {
            let problem = Problem::new(&trial.scenario, &trial.placement, batch);
            blockage.room = blockage.room.take().or_else(|| room_table(&problem));
            for finding in obstacle::findings(&problem, self.world.snapshot) {
                let mut alike = blockage.obstacles.iter_mut().filter(|other| other.cause == finding.cause);
                match alike.nth(MAX_PER_CAUSE - 1) {
                    Some(last) => fold_into(last, finding),
                    None => blockage.obstacles.push(finding),
                }
            }
        }
    }

    /// The tasks that the scheduler refuses for a reason that the fit does not account for. The scheduler wins.
    fn refused(&self, is_unexplained: bool) -> Vec<&'w Task<'a>> {
        let all = || self.tasks.iter().filter(|task| task.refusal().is_some()).collect();
        let Some(trial) = self.trial else { return all() };
        let is_about_volumes = |task: &&Task| match blamed_check(task) {
            Some(Check::VolumePlace) => true,
            Some(Check::Claim) => task.pod.is_some_and(|pod| unusable_claims(pod, self.world).is_empty()),
            _ => false,
        };
        let refused: Vec<&Task> = trial.disputed().chain(trial.unseated().filter(is_about_volumes)).collect();
        if refused.is_empty() && is_unexplained { all() } else { refused }
    }

    /// One hold for each set of tasks that ask alike and are refused alike.
    fn refusal_holds(&self, refused: &[&Task<'a>]) -> Vec<Hold> {
        let mut alike: BTreeMap<_, Vec<&Task>> = BTreeMap::new();
        for &task in refused {
            let asked = task.pod.map(|pod| requests_of(pod).into_iter().collect::<Vec<_>>());
            alike.entry((blamed_check(task), &task.role, asked)).or_default().push(task);
        }
        let hold = |tasks: Vec<&Task>| {
            let first = tasks.first()?;
            let mut hold = obstacle::refusal(&who(tasks.iter().copied()), first.pod?, first.refusal()?, self.world);
            hold.finding.subjects = tasks.iter().filter_map(|task| Some(task.pod?.subject())).collect();
            if self.trial.is_some() {
                hold.finding.notes.push("nbv's own fit does not see this, and the scheduler knows better.".to_owned());
            }
            Some(hold)
        };
        alike.into_values().filter_map(hold).take(MAX_EXAMINED_SHAPES).collect()
    }

    /// Every hold is a step of its own, and the fit's plan gives the rest.
    fn remedies(&self, holds: Vec<Hold>, obstacles: &mut Vec<Finding>) -> Vec<Remedy> {
        let has_holds = !holds.is_empty();
        let mut steps: Vec<Step> =
            holds.into_iter().map(|hold| Step { cause: hold.finding.cause, alternatives: hold.advice }).collect();
        if let Some(trial) = self.trial.filter(|trial| !trial.placement.is_complete()) {
            steps.extend(self.fit_steps(trial, obstacles));
        }
        let at_best = match self.trial {
            None => Effect::Unchecked,
            Some(trial) if trial.scenario.batches.is_empty() => Effect::Unchecked,
            Some(_) if has_holds && steps.len() > 1 => Effect::Partial,
            Some(_) => Effect::Unblocks,
        };
        remedy::ranked(steps, at_best)
    }

    fn fit_steps(&self, trial: &Trial<'a>, obstacles: &mut Vec<Finding>) -> Vec<Step> {
        let snapshot = self.world.snapshot;
        let mut plan = remedy::search(&trial.scenario, snapshot);
        for finding in plan.uncovered {
            if !obstacles.iter().any(|known| known.cause == finding.cause) {
                obstacles.push(finding.note("This shows once the obstacles before it are removed."));
            }
        }
        let mut smaller = trial.scenario.clone();
        smaller.quorum.min_member = trial.placement.quorum.present();
        let lower = lower_min_member(self.group, smaller.quorum.min_member, snapshot);
        if let Some(first) = plan.steps.first_mut() {
            first.alternatives.extend(lower.filter(|_| smaller.place().quorum.short() == 0));
        }
        plan.steps
    }

    fn with_relief(&self, finding: Finding) -> Finding {
        let snapshot = self.world.snapshot;
        let mut pods = finding.subjects.iter().filter_map(|subject| snapshot.pod(&subject.namespace, &subject.name));
        match pods.find_map(|pod| Relief::for_pod(pod, snapshot)) {
            Some(relief) => relief.add_to(finding),
            None => finding,
        }
    }
}

fn blamed_check(task: &Task) -> Option<Check> {
    let verdict = task.refusal()?;
    Blame::of(&verdict.message, &verdict.quote.text, &task.pod?.spec).check
}

fn fold_into(kept: &mut Finding, other: Finding) {
    const NOTE: &str = "Tasks of other shapes are blocked by the same cause.";
    kept.subjects.extend(other.subjects);
    kept.is_transient &= other.is_transient;
    if !kept.notes.iter().any(|note| note == NOTE) {
        kept.notes.push(NOTE.to_owned());
    }
}
