//! Findings for `nbv diagnose`, from the engine that explains gangs. A lone pod is a gang of one.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::claims::claims_of;
use super::explain::explain_group;
use super::fit::{Shape, labels_read_by};
use super::group::Group;
use super::obstacle::Relief;
use super::report::{GroupReport, GroupState, Remedy};
use super::verdict::Verdict;
use super::world::World;
use crate::diagnose::{Action, Finding};
use crate::kubectl::Kubectl;
use crate::model::{Pod, Subject};
use crate::snapshot::Snapshot;

/// Explains pending pods. A sweep may hold hundreds, so equal pods share one analysis.
pub struct Scheduling<'a> {
    world: World<'a>,
    by_group: RefCell<HashMap<Subject, Option<Rc<[Obstacle]>>>>,
    by_likeness: RefCell<HashMap<String, Vec<Finding>>>,
}

struct Obstacle {
    finding: Finding,
    /// The names of the tasks that it keeps from a node.
    tasks: HashSet<String>,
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
        let Some(obstacles) = group.and_then(|group| self.obstacles(group)) else {
            return self.lone_findings(pod, group);
        };
        // A pod's own obstacle comes before those of the rest of its gang.
        let mut obstacles: Vec<&Obstacle> = obstacles.iter().collect();
        obstacles.sort_by_key(|obstacle| !obstacle.tasks.is_empty() && !obstacle.tasks.contains(&pod.metadata.name));
        obstacles.into_iter().map(|obstacle| obstacle.finding.clone()).collect()
    }

    /// What blocks a gang, without subjects.
    pub fn group_findings(&self, subject: &Subject) -> Vec<Finding> {
        let obstacles = self.world.group(subject).and_then(|group| self.obstacles(group)).unwrap_or_default();
        obstacles.iter().map(|obstacle| obstacle.finding.clone()).collect()
    }

    /// `None` for a gang that has started.
    fn obstacles(&self, group: &Group<'a>) -> Option<Rc<[Obstacle]>> {
        let explain = || {
            let (report, _) = explain_group(group, &self.world);
            let is_unstarted = matches!(report.state, GroupState::Blocked | GroupState::Waiting);
            // A job's name is shorter than that of the group that was generated for it.
            let owner = group.object.and_then(|object| object.metadata.owner()).map(|owner| &owner.name);
            let kubectl = Kubectl::new(self.world.snapshot, &report.namespace);
            let command = kubectl.nbv("podgroup explain", &[owner.unwrap_or(&report.name)]);
            let mut obstacles = is_unstarted.then(|| obstacles_in(report))?;
            if let Some(Obstacle { finding, .. }) = obstacles.first_mut().filter(|_| group.terms.min_member > 1) {
                finding.notes.insert(0, format!("no task of this gang starts until {} can", group.terms.min_member));
                let summary = "for the verdict on every task, and every remedy:".to_owned();
                finding.actions.push(Action { summary, command: Some(command) });
            }
            Some(obstacles.into())
        };
        self.by_group.borrow_mut().entry(group.subject.clone()).or_insert_with(explain).clone()
    }

    /// For a pod of no gang, or one that its running gang can do without.
    fn lone_findings(&self, pod: &'a Pod, group: Option<&Group<'a>>) -> Vec<Finding> {
        let Some(verdict) = Verdict::on(pod, self.world.snapshot) else { return Vec::new() };
        let likeness = self.likeness(pod, &verdict);
        if let Some(findings) = self.by_likeness.borrow().get(&likeness) {
            return findings.clone();
        }
        let (report, _) = explain_group(&Group::alone(pod, group), &self.world);
        let findings: Vec<Finding> = obstacles_in(report).into_iter().map(|obstacle| obstacle.finding).collect();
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

/// Words the obstacles as a diagnosis words its findings. Each takes the remedies that are aimed at its cause.
fn obstacles_in(report: GroupReport) -> Vec<Obstacle> {
    let GroupReport { obstacles: mut findings, mut remedies, room, estimate, .. } = report;
    if let Some(first) = findings.first_mut() {
        let nearest = room.as_ref().and_then(|room| room.nodes.first()).filter(|node| !node.held_by.is_empty());
        first.notes.extend(nearest.map(|node| format!("on {}, {}", node.name, node.held_by)));
        first.notes.extend(estimate.map(|estimate| estimate.to_string()));
    }
    let obstacle = |mut finding: Finding| {
        finding.actions = actions(remedies.extract_if(.., |remedy| remedy.cause == finding.cause).collect());
        finding.notes = finding.notes.iter().map(|note| as_phrase(note)).collect();
        Obstacle { tasks: finding.subjects.drain(..).map(|subject| subject.name).collect(), finding }
    };
    findings.into_iter().map(obstacle).collect()
}

/// The steps in order, each with its smallest alternatives.
fn actions(mut remedies: Vec<Remedy>) -> Vec<Action> {
    const MOST_ALTERNATIVES: usize = 3;
    remedies.sort_by_key(|remedy| remedy.step);
    let action = |(position, remedy): (usize, &Remedy)| {
        let summary = format!("{}{}", if position == 0 { "" } else { "or " }, as_phrase(&remedy.sentence()));
        Action { summary, command: remedy.command.clone() }
    };
    let steps = remedies.chunk_by(|one, next| one.step == next.step);
    steps.flat_map(|step| step.iter().take(MOST_ALTERNATIVES).enumerate()).map(action).collect()
}

/// Without the capital and the full stop, to follow a label.
fn as_phrase(sentence: &str) -> String {
    let mut phrase = sentence.trim_end_matches('.').to_owned();
    if let Some(initial) = phrase.get_mut(..1) {
        initial.make_ascii_lowercase();
    }
    phrase
}
