//! Runs the fit on one gang.

use std::collections::{HashMap, HashSet};

use super::context::GangContext;
use super::devices;
use super::filter::Filter;
use super::fit::{Batch, NodeSet, Placement, Scenario, TaskSpec, labels_read_by};
use super::model::Gang;
use super::report::{Estimate, TaskState};
use super::task::Task;
use super::volume_claims::unusable_claims;
use crate::k8s::Pod;
use crate::snapshot::Gap;

pub struct FitResult<'a> {
    pub scenario: Scenario<'a>,
    pub placement: Placement<'a>,
}

impl<'a> FitResult<'a> {
    /// The error is the gap to report, unless it is reported already.
    pub fn run(gang: &Gang<'a>, tasks: &[Task<'a>], context: &GangContext<'a>) -> Result<Self, Option<Gap>> {
        let counted = tasks.iter().filter_map(|task| task.verdict.as_ref()?.message.total_nodes).max();
        let planned = missing_pods(gang, tasks, context);
        // The queries come first, because without nodes this goes no further.
        let unplaced = || tasks.iter().filter(|task| task.is_pending()).filter_map(|task| task.pod);
        unplaced().for_each(|pod| _ = context.snapshot.events_of(&pod.subject(), &pod.metadata.uid));
        unplaced().chain(&planned).for_each(|pod| _ = unusable_claims(pod, context));
        unplaced().chain(&planned).for_each(|pod| devices::ask(pod, context));
        let mut node_set =
            context.node_set(counted.unwrap_or(0)).and_then(|it| context.count_fit().map(|()| it))?.clone();
        let assigned = tasks.iter().filter(|task| task.state() == TaskState::Scheduled);
        assigned.filter_map(|task| task.pod).for_each(|pod| node_set.pin(pod));
        devices::advertise(unplaced().chain(&planned), &mut node_set, context);

        let pending = tasks.iter().filter(|task| task.is_pending() && task.counts_toward_minimum());
        let task_for = |pod: &Pod| Task {
            name: pod.metadata.name.clone(),
            role: gang.role_of(pod),
            pod: None,
            verdict: None,
            is_spent: false,
        };
        let waiting = pending.filter_map(|task| Some((task.clone(), task.pod?)));
        let waiting = waiting.chain(planned.iter().map(|pod| (task_for(pod), pod))).collect();
        let quorum = gang.scheduled(tasks);
        let scenario = Scenario { batches: batches(waiting, quorum.short(), &node_set, context), node_set, quorum };
        Ok(Self { placement: scenario.place(), scenario })
    }

    /// Whether each pending task alone has a node.
    pub fn fits(&self) -> HashMap<String, bool> {
        let of_batch = |batch: &Batch| {
            let fits = batch.open_nodes > 0;
            batch.tasks.iter().map(|task| (task.name.clone(), fits)).collect::<Vec<_>>()
        };
        self.scenario.batches.iter().flat_map(of_batch).collect()
    }

    /// The tasks for which the fit found no node, although the gang needs some of them.
    pub fn unassigned(&self) -> impl Iterator<Item = &Task<'a>> {
        let of_batch = |batch: usize| &self.scenario.batches[batch].tasks[self.placement.assignments[batch].len()..];
        self.placement.short_batches().flat_map(of_batch)
    }

    /// The tasks that the scheduler refuses for a reason that the fit has not found.
    pub fn disputed(&self) -> impl Iterator<Item = &Task<'a>> {
        // A missing claim or class is found before any node is tried, whatever else is wrong with them.
        let lacks_claim = |task: &&Task| {
            let reason = task.unschedulable_verdict().and_then(|verdict| verdict.message.uncounted.as_deref());
            reason.and_then(Filter::named_in) == Some(Filter::Device)
        };
        self.placed_but_refused().chain(self.unassigned().filter(lacks_claim))
    }

    fn placed_but_refused(&self) -> impl Iterator<Item = &Task<'a>> {
        let batches = self.scenario.batches.iter().zip(&self.placement.assignments);
        batches
            .flat_map(|(batch, assignments)| &batch.tasks[..assignments.len()])
            .filter(|task| task.unschedulable_verdict().is_some())
    }

    pub fn estimate(&self) -> Estimate {
        let (nodes, quorum) = (self.scenario.node_set.nodes(), &self.placement.quorum);
        Estimate {
            nodes: nodes.len(),
            pods: nodes.map(|node| node.bound_pods.len()).sum(),
            placed: quorum.min_member.saturating_sub(quorum.short() + self.placed_but_refused().count()),
        }
    }
}

/// The pods that the owner has yet to create, if the gang needs them.
fn missing_pods(gang: &Gang, tasks: &[Task], context: &GangContext) -> Vec<Pod> {
    let (Some(scheduler), Some(object)) = (gang.scheduler, gang.object) else { return Vec::new() };
    if gang.quorum_of(tasks).short() == 0 {
        return Vec::new();
    }
    let existing: HashSet<&str> =
        tasks.iter().filter(|task| task.counts_toward_minimum()).map(|task| task.name.as_str()).collect();
    let mut planned = scheduler.planned_pods(object, context.snapshot);
    planned.retain(|pod| !existing.contains(pod.metadata.name.as_str()));
    planned
}

/// The gang is `short` of its minimum by so many tasks.
pub fn batches<'a>(
    waiting: Vec<(Task<'a>, &Pod)>,
    short: usize,
    node_set: &NodeSet,
    context: &GangContext,
) -> Vec<Batch<'a>> {
    let own_labels = labels_read_by(waiting.iter().map(|(_, pod)| *pod));
    let is_read = |key: &str| own_labels.contains(key) || node_set.is_anti_affinity_label(key);
    let (mut positions, mut alike) = (HashMap::new(), Vec::<(TaskSpec, Vec<Task>)>::new());
    let device_places = devices::places(waiting.iter().map(|(_, pod)| *pod), short, node_set, context);
    for (task, pod) in waiting {
        let mut task_spec = TaskSpec::of(pod, is_read, unusable_claims(pod, context));
        task_spec.device_places = device_places.get(pod.spec.resource_claims.as_slice()).cloned();
        let position = *positions.entry((task_spec.key(), task.role.clone())).or_insert(alike.len());
        match alike.get_mut(position) {
            Some((_, tasks)) => tasks.push(task),
            None => alike.push((task_spec, vec![task])),
        }
    }
    alike.into_iter().map(|(task_spec, tasks)| Batch::new(task_spec, tasks, node_set)).collect()
}
