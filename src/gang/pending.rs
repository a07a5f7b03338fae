//! Findings for `nbv diagnose`, from the engine that explains gangs. A lone pod is a gang of one.

use std::cell::RefCell;
use std::collections::HashMap;

use super::claims::claims_of;
use super::explain::explain_group;
use super::fit::{Shape, labels_read_by};
use super::group::Group;
use super::obstacle::Relief;
use super::report::{Effect, GroupReport, GroupState, Remedy};
use super::verdict::Verdict;
use super::world::World;
use crate::diagnose::{Action, Finding};
use crate::kubectl::Kubectl;
use crate::model::{Pod, Subject};
use crate::snapshot::Snapshot;

/// Explains pending pods. A sweep may hold hundreds, so equal pods share one analysis.
pub struct Scheduling<'a> {
    world: World<'a>,
    /// `None` for a group that has started.
    by_group: RefCell<HashMap<Subject, Option<Vec<Finding>>>>,
    by_likeness: RefCell<HashMap<String, Vec<Finding>>>,
}

impl<'a> Scheduling<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self { world: World::new(snapshot), by_group: RefCell::default(), by_likeness: RefCell::default() }
    }

    /// What keeps the pod, or its gang, from a node, without subjects. Empty while it merely waits.
    pub fn findings(&self, pod: &Pod) -> Vec<Finding> {
        let Some(pod) = self.world.snapshot.pod(&pod.metadata.namespace, &pod.metadata.name) else { return Vec::new() };
        if !pod.is_unscheduled() || !pod.spec.scheduling_gates.is_empty() {
            return Vec::new();
        }
        let group = self.world.group_of(pod);
        group.and_then(|group| self.group_findings(&group.subject)).unwrap_or_else(|| self.lone_findings(pod, group))
    }

    /// What blocks a gang, without subjects. `None` if it is unknown or has started.
    pub fn group_findings(&self, subject: &Subject) -> Option<Vec<Finding>> {
        let group = self.world.group(subject)?;
        let explain = || {
            let (report, _) = explain_group(group, &self.world);
            let whole = Kubectl::new(self.world.snapshot, &subject.namespace).nbv("podgroup explain", &[&subject.name]);
            let is_unstarted = matches!(report.state, GroupState::Blocked | GroupState::Waiting);
            let mut findings = is_unstarted.then(|| findings_in(report))?;
            if let Some(first) = findings.first_mut().filter(|_| group.terms.min_member > 1) {
                first.notes.insert(0, format!("No task of this gang starts until {} can.", group.terms.min_member));
                first.actions.push(Action {
                    summary: "for the verdict on every task, and every remedy:".to_owned(),
                    command: Some(whole),
                });
            }
            Some(findings)
        };
        self.by_group.borrow_mut().entry(subject.clone()).or_insert_with(explain).clone()
    }

    /// For a pod of no gang, or one that its running gang can do without.
    fn lone_findings(&self, pod: &'a Pod, group: Option<&Group<'a>>) -> Vec<Finding> {
        let Some(verdict) = Verdict::on(pod, self.world.snapshot) else { return Vec::new() };
        let likeness = self.likeness(pod, &verdict);
        if let Some(findings) = self.by_likeness.borrow().get(&likeness) {
            return findings.clone();
        }
        let findings = findings_in(explain_group(&Group::alone(pod, group), &self.world).0);
        let mut commands = findings.iter().flat_map(|finding| &finding.actions).filter_map(|it| it.command.as_ref());
        if !commands.any(|command| command.split(' ').any(|word| word == pod.metadata.name)) {
            self.by_likeness.borrow_mut().insert(likeness, findings.clone());
        }
        findings
    }

    /// Equal for pods that must have equal findings.
    fn likeness(&self, pod: &Pod, verdict: &Verdict) -> String {
        let (own_labels, fleet) = (labels_read_by([pod]), self.world.fleet(0).ok());
        let is_read = |key: &str| own_labels.contains(key) || fleet.is_some_and(|fleet| fleet.is_shunned_label(key));
        let shape = Shape::of(pod, is_read, claims_of(pod).map(str::to_owned).collect());
        let relief = Relief::for_pod(pod, self.world.snapshot);
        format!("{:?}", (shape.key(), &verdict.quote.text, relief, pod.metadata.owner()))
    }
}

/// The obstacles, of which the first carries the remedies.
fn findings_in(report: GroupReport) -> Vec<Finding> {
    let GroupReport { obstacles: mut findings, remedies, room, estimate, .. } = report;
    findings.iter_mut().for_each(|finding| finding.subjects.clear());
    if let Some(first) = findings.first_mut() {
        first.actions = actions(remedies);
        let nearest = room.as_ref().and_then(|room| room.nodes.first()).filter(|node| !node.held_by.is_empty());
        first.notes.extend(nearest.map(|node| format!("On {}, {}.", node.name, node.held_by)));
        first.notes.extend(estimate.map(|estimate| estimate.to_string()));
    }
    findings
}

/// The steps in order, each with its smallest alternatives.
fn actions(mut remedies: Vec<Remedy>) -> Vec<Action> {
    const MOST_ALTERNATIVES: usize = 3;
    let is_stepwise = remedies.iter().any(|remedy| remedy.step > 1);
    remedies.retain(|remedy| !is_stepwise || remedy.effect != Effect::Unblocks);
    remedies.sort_by_key(|remedy| remedy.step);
    let action = |(position, remedy): (usize, &Remedy)| {
        let mut summary = remedy.sentence();
        if let Some(initial) = summary.get_mut(..1) {
            initial.make_ascii_lowercase();
        }
        Action {
            summary: if position == 0 { summary } else { format!("or {summary}") },
            command: remedy.command.clone(),
        }
    };
    let steps = remedies.chunk_by(|one, next| one.step == next.step);
    steps.flat_map(|step| step.iter().take(MOST_ALTERNATIVES).enumerate()).map(action).collect()
}
