//! Changes that would place a gang. `search` tries each proposal, and keeps those that the fit confirms.

mod advice;
mod capacity;
mod nodes;
mod requests;
mod search;
mod spec;

pub use advice::{Advice, NumberedAdvice, RemedyRank, RemedyStep, ranked};
pub use search::{RemedyPlan, search};
pub use spec::RESUBMIT;

use super::fit::{Problem, Rejection, Scenario};
use super::model::Gang;
use super::names::natural_order;
use crate::kubectl::Kubectl;
use crate::snapshot::Snapshot;

/// A command that names more objects than this is no longer one that a person should paste.
const MAX_NAMED: usize = 10;

/// Advice, with the same change as the fit can try it.
pub struct Proposal<'a> {
    advice: Advice,
    change: Box<dyn Fn(&mut Scenario<'a>) + 'a>,
}

/// Variants of one kind of change, the most promising first.
type Proposer = for<'a> fn(&Problem<'_, 'a>, &Snapshot) -> Vec<Proposal<'a>>;

/// Each with the rejections that it puts right.
const PROPOSERS: [(&[Rejection], Proposer); 15] = [
    (&[Rejection::Claim], spec::bind_claims),
    (&[Rejection::Labels], spec::change_selector),
    (&[Rejection::Labels], nodes::label),
    (&[Rejection::Cordon, Rejection::SystemCordon], nodes::uncordon),
    (&[Rejection::Taint, Rejection::SystemTaint], spec::tolerate),
    (&[Rejection::Unhealthy], nodes::restore),
    (&[Rejection::Taint], nodes::untaint),
    (&[Rejection::Affinity], nodes::start_partner),
    (&[Rejection::Affinity, Rejection::AntiAffinity, Rejection::Spread], spec::make_preferred),
    (&[Rejection::AntiAffinity, Rejection::Port], capacity::evict_conflicting_pods),
    (&[Rejection::Port], spec::drop_ports),
    (&[Rejection::Busy], capacity::free),
    (&capacity::FIXED_BY_NEW_NODES, capacity::add_nodes),
    (&Rejection::RESOURCES, requests::resize),
    (&[Rejection::NotAdvertised], requests::rename),
];

impl Advice {
    fn tried_as<'a>(self, change: impl Fn(&mut Scenario<'a>) + 'a) -> Proposal<'a> {
        Proposal { advice: self, change: Box::new(change) }
    }
}

/// `None` if there is no minimum to change, or nothing would be left of the gang.
pub fn lower_min_member(gang: &Gang, to: usize, snapshot: &Snapshot) -> Option<Advice> {
    let (scheduler, object, from) = (gang.scheduler?, gang.object?, gang.spec.min_member);
    let command = scheduler.set_min_member(object, to, snapshot).filter(|_| (1..from).contains(&to))?;
    let advice = Advice::new(RemedyRank::MinMember, format!("Lower minMember from {from} to {to}."));
    Some(advice.costing("This changes the job: one that expects all of its members can hang.").with_command(command))
}

/// `kubectl VERB NAMES ARGUMENTS`, unless there are no names or too many.
fn on_each(kubectl: Kubectl, verb: &str, names: &[String], arguments: &[&str]) -> Option<String> {
    let mut words: Vec<&str> = names.iter().map(String::as_str).collect();
    words.sort_by_key(|name| natural_order(name));
    words.extend(arguments);
    (1..=MAX_NAMED).contains(&names.len()).then(|| kubectl.command(verb, &words))
}
