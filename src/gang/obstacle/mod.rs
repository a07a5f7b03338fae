//! Puts into words and numbers what keeps tasks from a node.

mod constraints;
mod hearsay;
mod refusal;
mod relief;
mod room;

pub use constraints::{rivals, taint_text};
pub use hearsay::hearsay;
pub use refusal::refusal;
pub use relief::{Relief, clears_by_itself};
pub use room::room_table;

use super::claims::claim_finding;
use super::fit::{Fault, Problem};
use super::names::Who;
use super::remedy::Advice;
use super::task::Task;
use crate::diagnose::Finding;
use crate::snapshot::Snapshot;

/// An obstacle that the fit does not model, with what to do about it.
pub struct Hold {
    pub finding: Finding,
    pub advice: Vec<Advice>,
}

impl Hold {
    pub fn new(finding: Finding, advice: impl IntoIterator<Item = Advice>) -> Self {
        Self { finding, advice: advice.into_iter().collect() }
    }
}

pub fn who<'t>(tasks: impl IntoIterator<Item = &'t Task<'t>>) -> Who {
    Who::of(tasks.into_iter().map(|task| task.name.as_str()))
}

/// One finding for each fault of the nodes that come closest.
pub fn findings(problem: &Problem, snapshot: &Snapshot) -> Vec<Finding> {
    let (tasks, shape) = (problem.unseated(), problem.shape());
    let who = who(tasks);
    let describe = |&fault: &Fault| match fault {
        Fault::Claim => {
            let claim = shape.unusable_claims.first().map_or("", String::as_str);
            claim_finding(&who.needs(), &shape.pod.metadata.namespace, claim, snapshot)
        }
        Fault::Labels => constraints::labels(problem, &who),
        Fault::Cordon => constraints::cordon(problem, &who),
        Fault::Taint | Fault::Reserved => constraints::taint(problem, fault, &who),
        Fault::Affinity => constraints::affinity(problem, &who),
        Fault::AntiAffinity => constraints::anti_affinity(problem, &who),
        Fault::Spread => constraints::spread(problem, &who),
        Fault::Port => constraints::port(problem, &who),
        Fault::Busy | Fault::Crowded | Fault::TooSmall | Fault::Lacks => room::finding(problem, &who),
    };
    let refusal = tasks.iter().find_map(Task::refusal);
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
