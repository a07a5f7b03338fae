//! Puts into words and numbers what keeps tasks from a node.

mod autoscaler;
mod blame;
mod constraints;
mod from_group_condition;
mod pending_capacity;
mod reading;
mod refusal;
mod shortage;
mod volumes;

pub use autoscaler::{FOR_AUTOSCALERS, is_karpenters, possible_autoscaler};
pub use constraints::conflicting_pods;
pub use from_group_condition::from_group_condition;
pub use pending_capacity::PendingCapacity;
pub use refusal::refusal;
pub use shortage::room_table;

use super::fit::{NodeState, Problem, Rejection};
use super::names::TaskNames;
use super::remedy::Advice;
use super::task::Task;
use super::volume_claims::claim_finding;
use crate::rules::Finding;
use crate::rules::causes::device::UNAVAILABLE;
use crate::rules::causes::schedule::Constraint;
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
    let constrained = |constraint: Constraint, finding| constraint.blame(finding, snapshot, problem.pod());
    let describe = |&rejection: &Rejection| {
        let nodes = problem.nodes_with(&[rejection]);
        let nodes = problem.nodes(&nodes).map(NodeState::name);
        Some(match rejection {
            Rejection::Claim => claim_finding(&who.needs(), &task_spec.unusable_claims)?,
            Rejection::Labels => {
                let (constraint, finding) = constraints::labels(problem, &who);
                constrained(constraint, finding)
            }
            Rejection::Cordon | Rejection::SystemCordon => {
                blame::nodes(constraints::cordon(problem, rejection, &who), nodes, snapshot)
            }
            Rejection::Unhealthy => blame::nodes(constraints::taint(problem, rejection, &who), nodes, snapshot),
            Rejection::Taint | Rejection::SystemTaint => {
                blame::tolerations(constraints::taint(problem, rejection, &who), problem.pod(), snapshot)
            }
            Rejection::Affinity => constrained(Constraint::PodAffinity, constraints::affinity(problem, &who)),
            Rejection::AntiAffinity => {
                constrained(Constraint::PodAntiAffinity, constraints::anti_affinity(problem, &who))
            }
            Rejection::Spread => constrained(Constraint::Spread, constraints::spread(problem, &who)),
            // Only a part of the cluster, such as a rack, can lack them. `devices` explains a lack in the whole.
            Rejection::NoDevice => Finding::new(UNAVAILABLE, format!("{} devices, and too few are free", who.needs())),
            Rejection::Port => blame::host_port(constraints::port(problem, &who), problem.pod(), snapshot),
            Rejection::Busy | Rejection::FilledByGang | Rejection::TooSmall | Rejection::NotAdvertised => {
                shortage::finding(problem, &who, snapshot)
            }
        })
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
    problem.nearest.iter().filter_map(describe).map(attribute).collect()
}
