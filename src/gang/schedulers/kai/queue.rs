//! Why a KAI queue does not start a gang.

use std::rc::Rc;

use serde_json::json;

use super::quota::Shortfall;
use super::{GROUP, QUEUE, complaints, messages};
use crate::gang::context::GangContext;
use crate::gang::model::Gang;
use crate::gang::obstacle::Obstacle;
use crate::gang::remedy::{Advice, RemedyRank};
use crate::gang::report::QueueState;
use crate::gang::schedulers::commands;
use crate::gang::schedulers::queue_cache::Usage;
use crate::gang::schedulers::queues::{QueueKind, Queues, holds_a_node, least_demand, requested};
use crate::gang::task::Task;
use crate::k8s::{Pod, Quantity, Resources};
use crate::rules::causes::queue;
use crate::rules::{Culprit, Evidence, Finding};

const QUEUES: QueueKind = QueueKind { queue: QUEUE, group: GROUP, parent: "/spec/parentQueue" };

pub fn obstacles<'a>(gang: &Gang<'a>, tasks: &[Task], context: &GangContext<'a>) -> Vec<Obstacle> {
    let (snapshot, queues) = (context.snapshot, Queues::ask(QUEUES, context));
    // The group outlives its pods.
    let is_idle = snapshot.coverage.from_cluster && !tasks.iter().any(Task::is_pending);
    if snapshot.is_collecting_queries() || is_idle {
        return Vec::new();
    }
    // A scheduler that tries tasks on nodes has found the queue.
    let is_tried = tasks.iter().any(|task| task.unschedulable_verdict().is_some());
    let of_tree =
        || missing(gang, tasks, &queues, context).or_else(|| queues.not_a_leaf(gang.spec.queue.as_deref()?, gang));
    if let Some(obstacle) = (!is_tried).then(of_tree).flatten() {
        return vec![obstacle];
    }
    described(&shortfalls(gang, tasks, &queues), gang, &queues, context)
}

/// By nbv's sums alone.
pub fn over_ceilings<'a>(gang: &Gang<'a>, tasks: &[Task], context: &GangContext<'a>) -> Vec<Obstacle> {
    let queues = Queues::ask(QUEUES, context);
    let lineage: Vec<_> = gang.spec.queue.iter().flat_map(|name| queues.with_ancestors(name)).collect();
    described(&Shortfall::all(None, gang, &least_demand(gang, tasks), &lineage), gang, &queues, context)
}

fn described(shortfalls: &[Shortfall], gang: &Gang, queues: &Queues, context: &GangContext) -> Vec<Obstacle> {
    let describe = |it: &Shortfall| {
        it.obstacle(gang, queues, &usage(queues, &it.queue, it.status_field()).holders, context.snapshot)
    };
    shortfalls.iter().map(describe).collect()
}

pub fn state<'a>(gang: &Gang<'a>, context: &GangContext<'a>) -> Option<QueueState> {
    let (queues, own) = (Queues::ask(QUEUES, context), gang.spec.queue.as_deref()?);
    if context.snapshot.is_collecting_queries() {
        return None;
    }
    let shortfalls = shortfalls(gang, &gang.tasks(context.snapshot), &queues);
    let name = shortfalls.first().map(|it| it.queue.as_str()).or_else(|| queues.get(own).map(|_| own))?;
    let waits_for = |other: &Gang| {
        let is_unstarted = share(other, "allocated", holds_a_node).is_empty();
        Some(share(other, "requested", Pod::is_unscheduled)).filter(|asked| is_unstarted && !asked.is_empty())
    };
    Some(queues.state(gang, name, &usage(&queues, name, "allocated").holders, waits_for))
}

/// KAI drops a queue whose parent is missing, and then says that the queue itself does not exist.
fn missing(gang: &Gang, tasks: &[Task], queues: &Queues, context: &GangContext) -> Option<Obstacle> {
    let said = complaints(gang, tasks).find_map(|quote| Some((messages::missing_queue(&quote.text)?, quote)));
    let name = gang.spec.queue.as_deref().or(said.map(|(name, _)| name))?;
    let is_certain = queues.are_known || said.is_some();
    let obstacle = match queues.with_ancestors(name).last() {
        Some(top) => {
            let parent =
                Some(top.text(QUEUES.parent)).filter(|it| is_certain && !it.is_empty() && queues.get(it).is_none())?;
            let summary = format!("queue {}'s parent {parent} does not exist, so KAI ignores it", top.metadata.name);
            let finding = Finding::new(queue::MISSING, summary)
                .blaming(Culprit::in_field(top.subject(), "spec.parentQueue"))
                .quoting(Evidence::field("queue spec.parentQueue", parent));
            let advice = format!("Correct the parentQueue of queue {}, or create queue {parent}.", top.metadata.name);
            Obstacle::new(finding, [Advice::unchecked(RemedyRank::Queue, advice)])
        }
        // Any other verdict shows that the scheduler has the queue.
        None if !is_certain && (queues.all().next().is_none() || complaints(gang, tasks).next().is_some()) => {
            return None;
        }
        None => {
            // A resource that a queue leaves out has a limit of zero.
            let open = json!({"quota": 0, "limit": -1, "overQuotaWeight": 1});
            let spec = json!({"resources": {"gpu": open, "cpu": open, "memory": open}});
            let create =
                Advice::unchecked(RemedyRank::Queue, format!("Create queue {name}, here without a quota or a limit."));
            queues.missing(
                name,
                is_certain,
                create.with_command(commands::create(QUEUE, "v2", name, spec, context.snapshot)),
            )
        }
    };
    Some(Obstacle::new(
        said.into_iter().map(|it| it.1.clone()).fold(obstacle.finding, Finding::quoting),
        obstacle.advice,
    ))
}

fn shortfalls(gang: &Gang, tasks: &[Task], queues: &Queues) -> Vec<Shortfall> {
    let lineage: Vec<_> = gang.spec.queue.iter().flat_map(|name| queues.with_ancestors(name)).collect();
    let Some(stated) = complaints(gang, tasks).find_map(|quote| Shortfall::stated(quote, &lineage)) else {
        return Vec::new();
    };
    Shortfall::all(Some(stated), gang, &least_demand(gang, tasks), &lineage)
}

fn usage(queues: &Queues, name: &str, field: &'static str) -> Rc<Usage> {
    // Pods do not show whether they can be preempted.
    let counts = |pod: &Pod| field == "allocated" && holds_a_node(pod);
    queues.usage(name, field, || Usage {
        holders: queues.gangs_in(name).map(|gang| (gang.subject.clone(), share(gang, field, counts))).collect(),
        total: queues.get(name).and_then(|queue| queue.read(&format!("/status/{field}"))).unwrap_or_default(),
    })
}

/// The group's own figures cover shares of a GPU, and pods that were not read.
fn share(gang: &Gang, field: &str, counts: impl Fn(&Pod) -> bool) -> Resources {
    let stated = gang.object.and_then(|group| group.read(&format!("/status/resourcesStatus/{field}")));
    let mut share = stated.unwrap_or_else(|| requested(gang, counts));
    share.retain(|_, quantity| *quantity > Quantity::ZERO);
    share
}
