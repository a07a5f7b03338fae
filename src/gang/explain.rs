//! The report on one gang.

use std::collections::HashMap;

use super::analysis::{Analysis, Blockage};
use super::context::GangContext;
use super::fit_result::FitResult;
use super::group::Group;
use super::members::unseen_members;
use super::message::{Message, MessageKind};
use super::names::natural_order;
use super::obstacle::who;
use super::report::{GroupReport, GroupState, Histogram, TaskReport, TaskState};
use super::task::Task;
use crate::rules::Cause;
use crate::snapshot::{Gap, Snapshot};
use crate::text::count;

fn needs_fit(group: &Group, tasks: &[Task]) -> bool {
    group.started_state(tasks).is_none() || tasks.iter().any(Task::is_pending)
}

/// The report on one group, and what was missing from the input for it.
pub fn explain_group<'a>(group: &Group<'a>, context: &GangContext<'a>) -> (GroupReport, Vec<Gap>) {
    let (snapshot, tasks) = (context.snapshot, group.tasks(context.snapshot));
    let started = group.started_state(&tasks);
    group.ask_for_owners(snapshot, started.is_none());
    let mut gaps: Vec<Gap> = input_gaps(group, snapshot).filter(|_| started.is_none()).collect();
    let fit_result = needs_fit(group, &tasks)
        .then(|| FitResult::run(group, &tasks, context).map_err(|gap| gaps.extend(gap)).ok())
        .flatten();
    let Blockage { obstacles, blockers, room, remedies } = match started {
        Some(_) => Blockage::default(),
        None => Analysis { group, tasks: &tasks, fit_result: fit_result.as_ref(), context }.blockage(),
    };
    let state = started.unwrap_or(if obstacles.is_empty() { GroupState::Waiting } else { GroupState::Blocked });
    let mut blockers: Vec<String> = blockers.into_iter().collect();
    blockers.sort_by(|one, other| natural_order(one).cmp(&natural_order(other)));
    let fits = fit_result.as_ref().map(FitResult::fits).unwrap_or_default();
    let histogram = histogram(group, &tasks);
    let report = GroupReport {
        namespace: group.subject.namespace.clone(),
        name: group.subject.name.clone(),
        scheduler: group.scheduler.map(|scheduler| scheduler.name()).unwrap_or_default().to_owned(),
        min_member: group.spec.min_member,
        queue: group.spec.queue.clone(),
        workload: group.workload(snapshot),
        state,
        causes: distinct(obstacles.iter().map(|obstacle| obstacle.cause)),
        summary: summary(group, &tasks, histogram, started.is_some()),
        scheduler_message: group
            .spec
            .condition_message
            .as_ref()
            .filter(|_| started.is_none())
            .map(|it| it.text.clone()),
        histogram,
        tasks: tasks.iter().map(|task| task_report(task, &fits)).collect(),
        blockers,
        obstacles,
        room,
        remedies,
        failures: Vec::new(),
        estimate: fit_result.as_ref().map(FitResult::estimate),
        notes: if state == GroupState::Waiting {
            why_waiting(group, &tasks, fit_result.as_ref(), snapshot)
        } else {
            Vec::new()
        },
    };
    (report, gaps)
}

fn distinct(causes: impl Iterator<Item = Cause>) -> Vec<Cause> {
    causes.fold(Vec::new(), |mut distinct, cause| {
        if !distinct.contains(&cause) {
            distinct.push(cause);
        }
        distinct
    })
}

fn input_gaps(group: &Group, snapshot: &Snapshot) -> impl Iterator<Item = Gap> {
    let name = &group.subject;
    let is_absent = group.scheduler.is_some() && group.object.is_none() && !snapshot.coverage.from_cluster;
    let no_object = is_absent.then(|| Gap::new(format!("{name} is not in the input"), "its minimum, queue and phase"));
    let few_pods = unseen_members(group, snapshot).map(|counted| {
        let what = format!("the input has {} of the {counted} pods of {name}", group.members.len());
        Gap::new(what, "whether the others block it")
    });
    no_object.into_iter().chain(few_pods)
}

fn task_report(task: &Task, fits: &HashMap<String, bool>) -> TaskReport {
    let state = task.state();
    let node = match task.verdict.as_ref().map(|verdict| &verdict.message.kind) {
        Some(MessageKind::Placeable { node, .. }) => node.clone(),
        _ => task.pod.map(|pod| pod.spec.node_name.clone()).filter(|node| !node.is_empty()),
    };
    TaskReport {
        name: task.name.clone(),
        role: Some(task.role.clone()).filter(|role| !role.is_empty()),
        state,
        node,
        message: task.verdict.as_ref().map(|verdict| verdict.quote.text.clone()),
        node_reasons: task.refusal().map(|verdict| verdict.message.node_reasons.clone()).unwrap_or_default(),
        fits: if state == TaskState::Scheduled { Some(true) } else { fits.get(&task.name).copied() },
    }
}

/// Counted from the pods. Only without any is the scheduler's count used, which calls skipped tasks unschedulable.
fn histogram(group: &Group, tasks: &[Task]) -> Histogram {
    let condition_message =
        group.spec.condition_message.as_ref().filter(|_| tasks.is_empty() && group.started_state(tasks).is_none());
    let stated = condition_message.and_then(|quote| Message::parse(&quote.text).gang).unwrap_or_default().pending;
    let count = |state: TaskState| {
        let seen = tasks.iter().filter(|task| task.is_pending() && task.state() == state).count();
        seen + stated.get(&state.to_string()).unwrap_or(&0)
    };
    Histogram {
        schedulable: count(TaskState::Schedulable),
        unschedulable: count(TaskState::Unschedulable),
        undetermined: count(TaskState::Undetermined),
    }
}

/// Volcano's form of summary, with skipped tasks told apart from those that were tried.
fn summary(group: &Group, tasks: &[Task], histogram: Histogram, is_ready: bool) -> String {
    let sorted_list = |counts: &[(usize, String)]| {
        let mut entries: Vec<String> = counts.iter().map(|(count, what)| format!("{count} {what}")).collect();
        entries.sort();
        entries.join(", ")
    };
    let mut verdicts: Vec<_> = histogram.counts().map(|(state, count)| (count, state.to_string())).into();
    verdicts.retain(|(count, _)| *count > 0);
    let (pending, scheduled) = (verdicts.iter().map(|(count, _)| count).sum(), group.scheduled(tasks).present());
    let mut states = vec![(pending, "Pending".to_owned()), (scheduled, "Scheduled".to_owned())];
    states.retain(|(count, _)| *count > 0);
    states.push((group.spec.min_member, "minAvailable".to_owned()));
    let tail = if verdicts.is_empty() { String::new() } else { format!("; Pending: {}", sorted_list(&verdicts)) };
    if is_ready {
        return format!("pod group is ready, {}{tail}", sorted_list(&states));
    }
    let unready = group.spec.min_member.saturating_sub(scheduled + histogram.schedulable);
    let total = pending + scheduled;
    format!("{unready}/{total} tasks in gang unschedulable: pod group is not ready, {}{tail}", sorted_list(&states))
}

fn why_waiting(group: &Group, tasks: &[Task], fit_result: Option<&FitResult>, snapshot: &Snapshot) -> Vec<String> {
    let mut notes = Vec::new();
    let gated = tasks.iter().filter(|task| task.pod.is_some_and(|pod| !pod.spec.scheduling_gates.is_empty()));
    if tasks.iter().any(|task| task.verdict.is_some()) {
        notes.push("the gang has its nodes, and waits for pods that are terminating there".to_owned());
    } else if gated.clone().next().is_some() {
        notes.push(format!("{} a scheduling gate, so no scheduler looks yet", who(gated).does("has", "have")));
    } else if let Some(pod) = tasks.iter().find(|task| task.is_pending()).and_then(|task| task.pod)
        && !group.is_new(snapshot)
    {
        notes.push(format!("the pods ask for the scheduler `{}`; check that it runs", pod.spec.scheduler_name));
    }
    if let short @ 1.. = group.quorum_of(tasks).short() {
        notes.push(format!("the gang is {} short of its minimum", count(short, "pod")));
    }
    if let Some(fit_result) = fit_result.filter(|fit_result| !fit_result.placement.is_complete()) {
        notes.push(format!("by nbv's estimate, {} will find no node", who(fit_result.unassigned())));
    }
    notes
}
