//! Rebuilds a pod from its pieces, or adds them to the pod that the input has.

use jiff::{SignedDuration, Timestamp};

use super::Log;
use super::draft::Draft;
use super::state::{State, apply_complaint};
use crate::analysis::names_cause;
use crate::k8s::{ContainerStatus, Kind, Meta, OwnerReference, Pod, Subject, Terminated, is_plainly_healthy};
use crate::snapshot::{ClusterData, Fragment, Gap, LogSource, UNNAMED};
use crate::source::files::describe::{self, pod_events};
use crate::source::files::tail::Tail;
use crate::text::pattern;

/// Also stands for how long ago a pod was deleted that the kubelet fails to stop.
const LONG_AGO: SignedDuration = SignedDuration::from_mins(10);

/// Says whether the pod shows a sign of failure, or is whole. One that is neither is left out.
pub fn add(data: &mut ClusterData, subject: &Subject, draft: &mut Draft, now: Timestamp) -> bool {
    let known = draft.known.and_then(|position| data.pods.get(position));
    if known.is_some_and(is_plainly_healthy) {
        let in_row = draft.row.as_ref().filter(|row| !row.is_healthy()).map(|row| row.status.as_str());
        // Any other warning may be one that it has got past.
        let in_event = State::of_events(&draft.events).filter(|(state, event)| {
            matches!(state, State::Stopped(..) | State::Crashing)
                && event.last_seen() > Timestamp::UNIX_EPOCH.checked_sub(LONG_AGO).ok()
        });
        let shown = in_row.or(in_event.map(|(_, event)| event.reason.as_str()));
        let what = shown.map(|shown| format!("the input shows {shown} for {subject}, and its own status is healthy"));
        data.gaps.extend(what.map(|what| Gap::new(what, "which of the two is newer").affecting_verdict()));
        return true;
    }
    let metadata = Meta { namespace: subject.namespace.clone(), name: subject.name.clone(), ..Meta::default() };
    let mut pod = known.cloned().unwrap_or_else(|| Pod { metadata: with_likely_owner(metadata), ..Pod::default() });
    let mut fragment = Fragment::of(subject.clone(), false);
    let has_status = pod.status.all_containers().next().is_some()
        || pod.is_finished()
        || pod.status.condition("PodScheduled").is_some();
    // Programs log errors that they live with, so beside a sign of health only a known cause is a failure.
    let is_shown_well = match &draft.row {
        Some(row) => row.is_healthy() && row.restarts == 0,
        None => known.is_none() && !data.pods.is_empty() && data.pods.iter().all(is_plainly_healthy),
    };
    let is_doubtful =
        |(_, log): &mut (String, Log)| is_shown_well && log.failing_part().is_some_and(|it| !names_cause(it));
    if draft.logs.extract_if(.., is_doubtful).count() > 0 {
        let what =
            format!("the text at line {} has an error, which may be one that a healthy pod lives with", draft.line);
        data.coverage.skipped.push(Gap::new(what, "whether it matters").affecting_verdict());
    }
    if !has_status && !give_status(&mut pod, draft, &mut fragment, now) {
        return known.is_some();
    }
    pod_events::fill_in(&mut pod, &draft.events);
    let mut events: Vec<_> = draft.events.iter_mut().map(|row| std::mem::take(&mut row.event)).collect();
    pod_events::attribute(&pod, &mut events);
    draft.events.iter_mut().zip(events).for_each(|(row, event)| row.event = event);
    for (container, log) in &draft.logs {
        add_log(data, &pod, container, log);
    }
    // A row beside the pod's own status decides nothing, and the log below its command is surely its own.
    if !has_status || !draft.events.is_empty() || draft.about.name.is_empty() || draft.has_guessed_log {
        if !has_status || !draft.events.is_empty() {
            data.gaps.retain(|gap| !describe::is_gap_about(gap, subject));
        }
        let earlier = draft.known.and_then(|_| data.coverage.fragments.iter().position(|it| it.subject == *subject));
        let earlier = earlier.map(|position| data.coverage.fragments.remove(position));
        fragment.is_inferred |= earlier.as_ref().is_some_and(|it| it.is_inferred);
        fragment.is_whole = has_status && earlier.is_none();
        data.coverage.fragments.push(fragment);
    }
    match draft.known.and_then(|position| data.pods.get_mut(position)) {
        Some(known) => *known = pod,
        None => data.pods.push(pod),
    }
    true
}

/// False if nothing in the pieces is wrong.
fn give_status(pod: &mut Pod, draft: &mut Draft, fragment: &mut Fragment, now: Timestamp) -> bool {
    let of_events = State::of_events(&draft.events);
    let of_row = draft.row.as_ref().and_then(State::of_row);
    let has_failed_log = draft.logs.iter().any(|(_, log)| log.failing_part().is_some());
    if let Some(part) = draft.containers.take() {
        let is_well = |it: &ContainerStatus| match (&it.state.running, &it.state.terminated) {
            (Some(_), _) => it.last_state.terminated.is_none(),
            (_, ended) => ended.as_ref().is_some_and(|it| it.exit_code == 0 && it.reason != "OOMKilled"),
        };
        if !part.status.all_containers().all(is_well) {
            take_containers(pod, *part);
            if let Some((State::Stopped(reason, message), _)) = of_events {
                State::Stopped(reason, message).apply(pod, None);
            }
            return true;
        }
    }
    fragment.is_inferred = true;
    if let Some(row) = &draft.row {
        pod.spec.node_name =
            if row.node.is_empty() { std::mem::take(&mut pod.spec.node_name) } else { row.node.clone() };
        (fragment.row, fragment.age_seconds) = (row.text.clone(), row.age.map(|age| age.as_secs()));
    }
    let container = draft.logs.iter().map(|(name, _)| name.as_str()).find(|name| !name.is_empty());
    // Events outlive the trouble that they are about.
    let has_recovered =
        draft.row.as_ref().is_some_and(|row| row.is_healthy() && row.restarts == 0) && draft.has_event_rows;
    // A pod that was refused has no log of its own.
    let was_refused = draft.events.iter().any(|row| row.event.reason == "FailedCreate");
    match (of_events.filter(|_| !has_recovered), of_row) {
        (Some((State::Crashing | State::Unready, _)), Some(state @ (State::Ended(_) | State::Stopped(..)))) => {
            state.apply(pod, container)
        }
        (Some((State::Unready, _)), Some(State::Crashing)) => State::Crashing.apply(pod, container),
        (Some((state, complaint)), _) => {
            if matches!(state, State::Terminating) {
                pod.metadata.deletion_timestamp = now.checked_sub(LONG_AGO).ok();
            }
            apply_complaint(pod, state, complaint, &draft.events);
        }
        (None, None) if was_refused => State::Unknown.apply(pod, container),
        (None, Some(State::Unready | State::Unknown | State::Terminating) | None) if has_failed_log => {
            State::Ended("Error".to_owned()).apply(pod, container);
        }
        (None, Some(state)) => state.apply(pod, container),
        (None, None) if !has_recovered && has_other_complaint(draft) => State::Unknown.apply(pod, container),
        (None, None) => return false,
    }
    true
}

/// A warning of which the kubelet's events do not show whether the pod has got past it.
fn has_other_complaint(draft: &Draft) -> bool {
    let newest = draft
        .events
        .iter()
        .filter(|it| it.event.is_warning() || it.event.reason == "Started")
        .max_by_key(|it| it.event.last_seen());
    newest.is_some_and(|it| it.event.is_warning() && it.event.reason != "Unhealthy")
        || !draft.standing.conditions.is_empty()
}

fn take_containers(pod: &mut Pod, part: Pod) {
    if part.status.all_containers().any(|it| pod.spec.container(&it.name).is_none()) {
        (pod.spec.init_containers, pod.spec.containers) = (part.spec.init_containers, part.spec.containers);
    }
    pod.status = part.status;
    let statuses = pod.status.init_container_statuses.iter_mut().chain(&mut pod.status.container_statuses);
    for status in statuses.filter(|it| it.state.waiting.as_ref().is_some_and(|it| it.reason == "CrashLoopBackOff")) {
        let unknown =
            || Terminated { exit_code: Terminated::UNKNOWN_EXIT, reason: "Error".into(), ..Terminated::default() };
        status.last_state.terminated.get_or_insert_with(|| unknown().into());
    }
    // Someone chose to paste that exit, however long the container has run since.
    for status in pod.status.container_statuses.iter_mut().filter(|it| it.last_state.terminated.is_some()) {
        if status.state.running.is_some() && status.last_state.terminated.as_ref().is_some_and(|it| it.exit_code != 0) {
            status.state = std::mem::take(&mut status.last_state);
        }
    }
    let has_run =
        pod.status.container_statuses.iter().any(|it| it.state.waiting.is_none() || it.last_state.terminated.is_some());
    if has_run { "Running" } else { "Pending" }.clone_into(&mut pod.status.phase);
    if pod.spec.node_name.is_empty() {
        UNNAMED.clone_into(&mut pod.spec.node_name);
    }
}

fn add_log(data: &mut ClusterData, pod: &Pod, container: &str, log: &Log) {
    let has_failed = |it: &ContainerStatus| {
        [&it.state, &it.last_state].iter().any(|state| state.terminated.as_ref().is_some_and(|it| it.exit_code != 0))
    };
    let by_likelihood =
        |it: &&ContainerStatus| (it.name != container, !has_failed(it), it.ready, it.state.running.is_none());
    let Some(status) = pod.status.all_containers().min_by_key(by_likelihood) else { return };
    let name = if container.is_empty() || status.name.starts_with(UNNAMED) {
        status.name.clone()
    } else {
        container.to_owned()
    };
    // Prose may have been taken out, and nothing says where in the log the paste starts.
    let mut tail = Tail::default();
    tail.lacks_start = true;
    tail.push(log.failing_part().unwrap_or(&log.text).as_bytes());
    data.logs.push(tail.finish(LogSource::of(pod, &name, false)));
}

/// A Deployment's pods are named after it and their template, which is all that makes replicas of a table's rows.
fn with_likely_owner(mut meta: Meta) -> Meta {
    let replica = pattern!(r"^(.+)-([a-z0-9]{9,10})-[a-z0-9]{5}$").captures(&meta.name);
    let name = replica.filter(|it| it[2].contains(char::is_numeric)).map(|it| it[1].to_owned());
    let (api_version, kind) = (Kind::DEPLOYMENT.api_version(), Kind::DEPLOYMENT.name.to_owned());
    meta.owner_references.extend(name.map(|name| OwnerReference {
        api_version,
        kind,
        name,
        ..OwnerReference::default()
    }));
    meta
}
