//! Changes that would place a gang. Tactics propose them, and `search` keeps those that the fit confirms.

mod nodes;
mod requests;
mod room;
mod search;
mod spec;

pub use search::search;

use super::fit::{Problem, Rejection, Scenario};
use super::group::Group;
use super::names::natural_order;
use super::report::{Effect, Remedy};
use crate::kubectl::Kubectl;
use crate::rules::Cause;
use crate::snapshot::Snapshot;

/// A command that names more objects than this is no longer one that a person should paste.
const MAX_NAMED: usize = 10;

/// How large a change is. Those that widen privilege or change the job itself come last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RemedyRank {
    Restore,
    Correct,
    Supply,
    Label,
    Free,
    Queue,
    AddNodes,
    FreeMany,
    Tolerate,
    /// New nodes, although suitable ones exist.
    AddOtherNodes,
    Resize,
    Relax,
    Untaint,
    MinMember,
}

/// A remedy in words, before it has its place in a plan.
#[derive(Clone)]
pub struct Advice {
    rank: RemedyRank,
    summary: String,
    cost: Option<String>,
    command: Option<String>,
    effect: Effect,
}

/// Alternatives for one obstacle.
pub struct RemedyStep {
    pub cause: Cause,
    pub alternatives: Vec<Advice>,
}

/// Advice, with the same change as the fit can try it.
pub struct Proposal<'a> {
    advice: Advice,
    change: Box<dyn Fn(&mut Scenario<'a>) + 'a>,
}

/// Variants of one kind of change, the most promising first.
type Tactic = for<'a> fn(&Problem<'_, 'a>, &Snapshot) -> Vec<Proposal<'a>>;

/// Each with the rejections that it puts right.
const TACTICS: [(&[Rejection], Tactic); 14] = [
    (&[Rejection::Claim], spec::bind_claims),
    (&[Rejection::Labels], spec::reselect),
    (&[Rejection::Labels], nodes::label),
    (&[Rejection::Cordon], nodes::uncordon),
    (&[Rejection::Taint, Rejection::Reserved], spec::tolerate),
    (&[Rejection::Taint], nodes::untaint),
    (&[Rejection::Affinity], nodes::start_partner),
    (&[Rejection::Affinity, Rejection::AntiAffinity, Rejection::Spread], spec::soften),
    (&[Rejection::AntiAffinity, Rejection::Port], room::evict_conflicting_pods),
    (&[Rejection::Port], spec::drop_ports),
    (&[Rejection::Busy], room::free),
    (&room::CURED_BY_NEW_NODES, room::add_nodes),
    (&Rejection::ROOM, requests::resize),
    (&[Rejection::Lacks], requests::rename),
];

impl Advice {
    /// Advice that is known to remove its obstacle.
    pub fn new(rank: RemedyRank, summary: impl Into<String>) -> Self {
        Self { rank, summary: summary.into(), cost: None, command: None, effect: Effect::Unblocks }
    }

    pub fn unchecked(rank: RemedyRank, summary: impl Into<String>) -> Self {
        Self::new(rank, summary).having(Effect::Unchecked)
    }

    fn having(self, effect: Effect) -> Self {
        Self { effect, ..self }
    }

    pub fn costing(self, cost: impl Into<String>) -> Self {
        Self { cost: Some(cost.into()), ..self }
    }

    pub fn by(self, command: impl Into<Option<String>>) -> Self {
        Self { command: command.into(), ..self }
    }

    fn tried_as<'a>(self, change: impl Fn(&mut Scenario<'a>) + 'a) -> Proposal<'a> {
        Proposal { advice: self, change: Box::new(change) }
    }
}

impl RemedyStep {
    /// For an obstacle for which no change was found.
    pub fn usual(cause: Cause) -> Self {
        Self { cause, alternatives: vec![Advice::unchecked(RemedyRank::Relax, cause.remedy)] }
    }
}

/// Numbers the steps, and sorts all their advice by size. No remedy claims a better effect than `at_best`.
pub fn ranked(steps: Vec<RemedyStep>, at_best: Effect) -> Vec<Remedy> {
    let mut all: Vec<(RemedyRank, Remedy)> = Vec::new();
    for (step, RemedyStep { cause, alternatives }) in (1..).zip(steps) {
        for Advice { rank, summary, cost, command, effect } in alternatives {
            let effect = effect.max(at_best);
            if effect == Effect::Partial || !all.iter().any(|(_, other)| other.summary == summary) {
                all.push((rank, Remedy { summary, command, cost, effect, cause, step }));
            }
        }
    }
    all.sort_by_key(|(rank, _)| *rank);
    all.into_iter().map(|(_, remedy)| remedy).collect()
}

/// `None` if there is no group to change, or nothing would be left of it.
pub fn lower_min_member(group: &Group, to: usize, snapshot: &Snapshot) -> Option<Advice> {
    let (scheduler, object, from) = (group.scheduler?, group.object?, group.spec.min_member);
    (1..from).contains(&to).then(|| {
        Advice::new(RemedyRank::MinMember, format!("Lower minMember from {from} to {to}."))
            .costing("This changes the job: one that expects all of its members can hang.")
            .by(scheduler.set_min_member(object, to, snapshot))
    })
}

/// `kubectl VERB NAMES ARGUMENTS`, unless there are no names or too many.
fn on_each(kubectl: Kubectl, verb: &str, names: &[String], arguments: &[&str]) -> Option<String> {
    let mut words: Vec<&str> = names.iter().map(String::as_str).collect();
    words.sort_by_key(|name| natural_order(name));
    words.extend(arguments);
    (1..=MAX_NAMED).contains(&names.len()).then(|| kubectl.command(verb, &words))
}
