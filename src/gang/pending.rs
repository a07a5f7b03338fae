//! Findings for `nbv diagnose`, from the engine that explains gangs. A lone pod is a gang of one.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::claims::claims_of;
use super::context::GangContext;
use super::explain::explain_group;
use super::fit::{PodShape, labels_read_by};
use super::group::Group;
use super::obstacle::PendingCapacity;
use super::report::{GroupReport, GroupState, Remedy};
use super::verdict::SchedulerVerdict;
use crate::k8s::{Pod, Subject};
use crate::kubectl::Kubectl;
use crate::rules::{Finding, Suggestion};
use crate::snapshot::{Gap, Snapshot};

/// Explains pending pods. A sweep may hold hundreds, so equal pods share one analysis.
pub struct Scheduling<'a> {
    context: GangContext<'a>,
    by_group: RefCell<HashMap<Subject, Option<Rc<[TaskFinding]>>>>,
    by_cache_key: RefCell<HashMap<String, Vec<Finding>>>,
}

struct TaskFinding {
    finding: Finding,
    /// The names of the tasks that it keeps from a node.
    tasks: HashSet<String>,
}

impl<'a> Scheduling<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self { context: GangContext::new(snapshot), by_group: RefCell::default(), by_cache_key: RefCell::default() }
    }

    /// What keeps the pod, or its gang, from a node, without subjects. Empty while it merely waits.
    pub fn findings(&self, pod: &Pod) -> Vec<Finding> {
        let Some(pod) = self.context.snapshot.pod(&pod.metadata.namespace, &pod.metadata.name) else {
            return Vec::new();
        };
        if !pod.is_unscheduled() || !pod.spec.scheduling_gates.is_empty() {
            return Vec::new();
        }
        let group = self.context.group_of(pod);
        let Some(obstacles) = group.and_then(|group| self.obstacles(group)) else {
            return self.lone_findings(pod, group);
        };
        // A pod's own obstacle comes before those of the rest of its gang.
        let mut obstacles: Vec<&TaskFinding> = obstacles.iter().collect();
        obstacles.sort_by_key(|obstacle| !obstacle.tasks.is_empty() && !obstacle.tasks.contains(&pod.metadata.name));
        obstacles.into_iter().map(|obstacle| obstacle.finding.clone()).collect()
    }

    /// What the findings so far have had to do without, and no read has reported.
    pub fn gap(&self) -> Option<Gap> {
        self.context.skipped_fit()
    }

    /// What blocks a gang, without subjects.
    pub fn group_findings(&self, subject: &Subject) -> Vec<Finding> {
        let obstacles = self.context.group(subject).and_then(|group| self.obstacles(group)).unwrap_or_default();
        obstacles.iter().map(|obstacle| obstacle.finding.clone()).collect()
    }

    /// `None` for a gang that has started.
    fn obstacles(&self, group: &Group<'a>) -> Option<Rc<[TaskFinding]>> {
        let explain = || {
            let (report, _) = explain_group(group, &self.context);
            let is_unstarted = matches!(report.state, GroupState::Blocked | GroupState::Waiting);
            // A job's name is shorter than that of the group that was generated for it.
            let owner = group.object.and_then(|object| object.metadata.owner()).map(|owner| &owner.name);
            let kubectl = Kubectl::new(self.context.snapshot, &report.namespace);
            let command = kubectl.nbv("podgroup explain", &[owner.unwrap_or(&report.name)]);
            let mut obstacles = is_unstarted.then(|| obstacles_in(report))?;
            if let Some(TaskFinding { finding, .. }) = obstacles.first_mut().filter(|_| group.spec.min_member > 1) {
                finding.notes.insert(0, format!("no task of this gang starts until {} can", group.spec.min_member));
                let summary = "for the verdict on every task, and every remedy:".to_owned();
                finding.actions.push(Suggestion::new(summary).by(command));
            }
            Some(obstacles.into())
        };
        self.by_group.borrow_mut().entry(group.subject.clone()).or_insert_with(explain).clone()
    }

    /// For a pod of no gang, or one that its running gang can do without.
    fn lone_findings(&self, pod: &'a Pod, group: Option<&Group<'a>>) -> Vec<Finding> {
        let Some(verdict) = SchedulerVerdict::on(pod, self.context.snapshot) else { return Vec::new() };
        let cache_key = self.cache_key(pod, &verdict);
        if let Some(findings) = self.by_cache_key.borrow().get(&cache_key) {
            return findings.clone();
        }
        let (report, _) = explain_group(&Group::alone(pod, group), &self.context);
        let findings: Vec<Finding> = obstacles_in(report).into_iter().map(|obstacle| obstacle.finding).collect();
        let mut commands = findings.iter().flat_map(|finding| &finding.actions).filter_map(|it| it.command.as_ref());
        if !commands.any(|command| command.split(' ').any(|word| word == pod.metadata.name)) {
            self.by_cache_key.borrow_mut().insert(cache_key, findings.clone());
        }
        findings
    }

    /// Equal for pods that must have equal findings.
    fn cache_key(&self, pod: &Pod, verdict: &SchedulerVerdict) -> String {
        let (own_labels, node_set) = (labels_read_by([pod]), self.context.node_set(0).ok());
        let is_read = |key: &str| {
            own_labels.contains(key) || node_set.is_some_and(|node_set| node_set.is_anti_affinity_label(key))
        };
        let shape = PodShape::of(pod, is_read, claims_of(pod).map(str::to_owned).collect());
        let pending_capacity = PendingCapacity::for_pod(pod, self.context.snapshot);
        format!("{:?}", (shape.key(), &verdict.quote.text, pending_capacity, pod.metadata.owner()))
    }
}

/// Words the obstacles as a diagnosis words its findings. Each takes the remedies that are aimed at its cause.
fn obstacles_in(report: GroupReport) -> Vec<TaskFinding> {
    let GroupReport { obstacles: mut findings, mut remedies, room, estimate, .. } = report;
    if let Some(first) = findings.first_mut() {
        let nearest = room.as_ref().and_then(|room| room.nodes.first()).filter(|node| !node.held_by.is_empty());
        first.notes.extend(nearest.map(|node| format!("on {}, {}", node.name, node.held_by)));
        first.notes.extend(estimate.map(|estimate| estimate.to_string()));
    }
    let obstacle = |mut finding: Finding| {
        finding.actions = actions(remedies.extract_if(.., |remedy| remedy.cause == finding.cause).collect());
        finding.notes = finding.notes.iter().map(|note| as_phrase(note)).collect();
        TaskFinding { tasks: finding.subjects.drain(..).map(|subject| subject.name).collect(), finding }
    };
    findings.into_iter().map(obstacle).collect()
}

/// The steps in order, each with its smallest alternatives.
fn actions(mut remedies: Vec<Remedy>) -> Vec<Suggestion> {
    const MOST_ALTERNATIVES: usize = 3;
    remedies.sort_by_key(|remedy| remedy.step);
    let action = |(position, remedy): (usize, &Remedy)| Suggestion {
        is_alternative: position > 0,
        ..Suggestion::new(as_phrase(&remedy.sentence())).by(remedy.command.clone())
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
