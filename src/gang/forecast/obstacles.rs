//! Turns the fit of a proposal into the obstacles that a diagnosis would name, with their remedies.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use super::{Outlook, Prediction, Proposal, Role};
use crate::gang::blockage::Blockage;
use crate::gang::context::GangContext;
use crate::gang::fit::{Amounts, NodeSet, Placement, Problem, Quorum, Scenario};
use crate::gang::fit_result::{FitResult, batches};
use crate::gang::model::Gang;
use crate::gang::obstacle::{self, Obstacle};
use crate::gang::remedy::{self, RemedyPlan};
use crate::gang::topology::Confinement;
use crate::rules::causes::queue::TOPOLOGY;
use crate::rules::causes::schedule::{FRAGMENTED, INSUFFICIENT_RESOURCES};
use crate::rules::{Cause, Confidence, Finding};

/// Batches beyond these are not looked into.
const MOST_BATCHES: usize = 50;

pub struct Trial<'c, 'a> {
    pub proposal: &'a Proposal,
    pub is_gang: bool,
    pub context: &'c GangContext<'a>,
}

impl<'a> Trial<'_, 'a> {
    /// One pod of one role.
    pub fn one(&self, role: usize, node_set: &NodeSet<'a>) -> Scenario<'a> {
        self.scenario([(&self.proposal.roles[role], 1)].into_iter(), Quorum::new(1, BTreeMap::new()), node_set)
    }

    /// All pods, of which `least` are needed.
    pub fn some(&self, least: usize, node_set: &NodeSet<'a>) -> Scenario<'a> {
        let (roles, mut per_role) = (&self.proposal.roles, BTreeMap::new());
        roles.iter().for_each(|role| *per_role.entry(role.name.clone()).or_default() += role.least);
        self.scenario(roles.iter().map(|role| (role, role.replicas)), Quorum::new(least, per_role), node_set)
    }

    fn scenario(
        &self,
        roles: impl Iterator<Item = (&'a Role, usize)>,
        quorum: Quorum,
        node_set: &NodeSet<'a>,
    ) -> Scenario<'a> {
        let waiting = roles.flat_map(|(role, count)| role.tasks(count).map(|task| (task, &role.pod))).collect();
        Scenario {
            batches: batches(waiting, quorum.short(), node_set, self.context),
            node_set: node_set.clone(),
            quorum,
        }
    }

    /// The worst that holds: a pod has no node at all, too few have one at once, or some have none right now.
    pub fn shortfall(&self, least: usize, now: &NodeSet<'a>, idle: &NodeSet<'a>) -> Vec<Prediction> {
        let alone = |role| self.explain(&self.one(role, idle), Some(&self.one(role, now)), &Outlook::Never);
        let mut predictions: Vec<Prediction> = (0..self.proposal.roles.len()).flat_map(alone).collect();
        if predictions.is_empty() && least > 1 {
            predictions = self.explain(&self.some(least, idle), Some(&self.some(least, now)), &Outlook::Never);
        }
        if predictions.is_empty() {
            predictions = self.explain(&self.some(self.proposal.replicas(), now), None, &Outlook::NotNow);
        }
        predictions
    }

    /// Empty if the scenario is placed. A shortage is told as it would show in `now`, which a diagnosis would see.
    pub fn explain(&self, scenario: &Scenario<'a>, now: Option<&Scenario<'a>>, outlook: &Outlook) -> Vec<Prediction> {
        let placement = scenario.place();
        if placement.is_complete() {
            return Vec::new();
        }
        let (placed, needed) = (placement.quorum.present(), placement.quorum.present() + placement.quorum.short());
        let mut findings = self.findings(scenario, placement);
        let current = now.map(|now| self.findings(now, now.place())).unwrap_or_default();
        for finding in findings.iter_mut().filter(|it| placed > 0 && kind_of(it.cause) == INSUFFICIENT_RESOURCES) {
            let is_same = |it: &&Finding| {
                kind_of(it.cause) == INSUFFICIENT_RESOURCES && it.subjects.last() == finding.subjects.last()
            };
            if let Some(seen) = current.iter().find(is_same) {
                *finding = seen.clone();
            }
        }
        // Roles that lack the same room together have one fault.
        let mut told = HashSet::new();
        findings.retain(|it| placed == 0 || told.insert((it.cause.id, it.detail.clone())));
        // Packing pods of several sizes is a heuristic.
        if scenario.batches.len() == 1 {
            findings.iter_mut().for_each(|it| it.confidence = Confidence::Certain);
        }
        if let Some(first) = findings.first_mut().filter(|_| placed > 0) {
            let when = if *outlook == Outlook::NotNow { "now" } else { "at best" };
            if *outlook == Outlook::Never {
                first.summary =
                    first.summary.replace("the eligible nodes are busy", "the others fill the eligible nodes");
            }
            first.summary = format!("{placed} of {needed} pods would be placed {when}: {}", first.summary);
        }
        let RemedyPlan { mut steps, later_obstacles } = remedy::search(scenario, self.context.snapshot);
        for later in later_obstacles {
            if !findings.iter().any(|it| kind_of(it.cause) == kind_of(later.cause)) {
                findings.push(later.note("This shows once the obstacles before it are removed."));
            }
        }
        let predict = |finding: Finding| {
            let step = steps.iter().position(|step| kind_of(step.cause) == kind_of(finding.cause));
            let mut advice = step.map(|step| steps.remove(step).alternatives).unwrap_or_default();
            advice.sort_by_key(|it| it.rank);
            Prediction {
                role: self.role_of(&finding),
                ..Prediction::new(Obstacle::new(finding, advice), outlook.clone())
            }
        };
        findings.into_iter().map(predict).collect()
    }

    /// Without a gang, a diagnosis sees each pending pod alone, beside the replicas that found a node.
    fn findings(&self, scenario: &Scenario<'a>, mut placement: Placement<'a>) -> Vec<Finding> {
        if !self.is_gang {
            settle(scenario, &mut placement);
        }
        let of_batch = |batch: usize| {
            let mut problem = Problem::new(scenario, &placement, batch);
            let of_all = obstacle::findings(&problem, self.context.snapshot);
            problem.missing = if self.is_gang { problem.missing } else { 1 };
            let of_next = obstacle::findings(&problem, self.context.snapshot);
            of_next.into_iter().zip(of_all).map(|(next, all)| Finding { notes: all.notes, ..next })
        };
        placement.short_batches().take(MOST_BATCHES).flat_map(of_batch).collect()
    }

    /// For a gang that the nodes as a whole could hold, and no one rack or other domain.
    pub fn confined(&self, gang: &Gang<'a>, least: usize, idle: &NodeSet<'a>) -> Option<Prediction> {
        let (snapshot, scenario) = (self.context.snapshot, self.some(least, idle));
        let whole = FitResult { placement: scenario.place(), scenario };
        let confinement = Confinement::of(gang, &[], Some(&whole), snapshot);
        let closest = &confinement.fit_result()?.scenario;
        let mut blockage = Blockage { obstacles: self.findings(closest, closest.place()), ..Blockage::default() };
        confinement.apply(&mut blockage, gang, &[], snapshot);
        let finding = blockage.obstacles.into_iter().find(|it| it.cause == TOPOLOGY)?;
        Some(Prediction::new(Obstacle::new(finding, blockage.advice.into_iter().map(|it| it.advice)), Outlook::Never))
    }

    fn role_of(&self, finding: &Finding) -> usize {
        let is_its = |role: &Role| finding.subjects.first() == Some(&role.pod.subject());
        self.proposal.roles.iter().position(is_its).unwrap_or(0)
    }
}

/// Counts the tasks that were placed as running pods, which make their nodes busy.
pub fn settle(scenario: &Scenario, placement: &mut Placement) {
    for (batch, nodes) in scenario.batches.iter().zip(&placement.assignments) {
        nodes.iter().for_each(|&node| {
            Rc::make_mut(&mut placement.node_set.node_mut(node).reclaimable).add(&batch.task_spec.requests)
        });
    }
}

/// Which of these two a shortage is depends on what else runs.
fn kind_of(cause: Cause) -> Cause {
    if cause == FRAGMENTED { INSUFFICIENT_RESOURCES } else { cause }
}
