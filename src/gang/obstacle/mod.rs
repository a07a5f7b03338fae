//! Puts into words and numbers what keeps tasks from a node.

mod constraints;
mod from_group_condition;
mod pending_capacity;
mod refusal;
mod shortage;

pub use constraints::{conflicting_pods, taint_text};
pub use from_group_condition::from_group_condition;
pub use pending_capacity::PendingCapacity;
pub use refusal::refusal;
pub use shortage::room_table;

use super::fit::{Problem, Rejection};
use super::names::TaskNames;
use super::remedy::Advice;
use super::task::Task;
use super::volume_claims::claim_finding;
use crate::rules::Finding;
use crate::snapshot::Snapshot;

/// An obstacle that the fit does not model, with what to do about it.
pub struct Obstacle {
    pub finding: Finding,
    pub advice: Vec<Advice>,
}

impl Obstacle {
    pub fn new(finding: Finding, advice: impl IntoIterator<Item = Advice>) -> Self {
        Self { finding, advice: advice.into_iter().collect() }
    }
}

pub fn who<'t>(tasks: impl IntoIterator<Item = &'t Task<'t>>) -> TaskNames {
    TaskNames::of(tasks.into_iter().map(|task| task.name.as_str()))
}

/// One finding for each rejection of the nodes that come closest.
pub fn findings(problem: &Problem, snapshot: &Snapshot) -> Vec<Finding> {
    let (tasks, task_spec) = (problem.unassigned(), problem.task_spec());
    let who = who(tasks);
    let describe = |&rejection: &Rejection| match rejection {
        Rejection::Claim => {
            let claim = task_spec.unusable_claims.first().map_or("", String::as_str);
            claim_finding(&who.needs(), &task_spec.pod.metadata.namespace, claim, snapshot)
        }
        Rejection::Labels => constraints::labels(problem, &who),
        Rejection::Cordon => constraints::cordon(problem, &who),
        Rejection::Taint | Rejection::SystemTaint => constraints::taint(problem, rejection, &who),
        Rejection::Affinity => constraints::affinity(problem, &who),
        Rejection::AntiAffinity => constraints::anti_affinity(problem, &who),
        Rejection::Spread => constraints::spread(problem, &who),
        Rejection::Port => constraints::port(problem, &who),
        Rejection::Busy | Rejection::FilledByGang | Rejection::TooSmall | Rejection::NotAdvertised => {
            shortage::finding(problem, &who)
        }
    };
    let refusal = tasks.iter().find_map(Task::unschedulable_verdict);
    let attribute = |finding: Finding| {
        let finding =
            Finding { subjects: tasks.iter().filter_map(|task| Some(task.pod?.subject())).collect(), ..finding };
        match refusal {
            Some(verdict) => finding.quoting(verdict.quote.clone()),
            None => finding.likely(),
        }
    };
    problem.nearest.iter().map(describe).map(attribute).collect()
}
