//! Works out when a description was printed, which turns its ages into times.

use jiff::{SignedDuration, Timestamp};

use super::Description;
use super::events::{Row, latest};
use crate::k8s::{ContainerState, Event, Pod};
use crate::source::files::item::Item;

/// How long the API server keeps an event by default.
const EVENT_LIFETIME: SignedDuration = SignedDuration::from_hours(1);

/// Dates every age, and returns the moment that stands for now. `newest` is the newest time in the other input.
pub fn resolve_ages(descriptions: &mut [Description], newest: Option<Timestamp>) -> Option<Timestamp> {
    // Events can also be deleted or kept for less time, so their absence dates the text only if no pod has any.
    let has_events = descriptions.iter().any(|it| matches!(it.item, Item::Pod(_)) && !it.events.is_empty());
    let printed = |it: &Description| it.printed.max(it.events_expired.filter(|_| !has_events));
    let now = descriptions.iter().map(printed).max()?.max(newest).unwrap_or_default();
    super::workload::revisions::fill_in(descriptions);
    for description in descriptions {
        let printed = description.printed.unwrap_or(now).as_duration();
        let date = |time: &mut Option<Timestamp>| *time = time.and_then(|time| time.checked_add(printed).ok());
        if let Item::Pod(pod) = &mut description.item {
            pod.metadata.deletion_timestamp = pod.metadata.deletion_timestamp.or(deleted_at(pod, &description.events));
        }
        for event in &mut description.events {
            date(&mut event.first_timestamp);
            date(&mut event.last_timestamp);
        }
        if let Some(meta) = description.item.meta_mut() {
            // Only a custom resource's description gives the time itself.
            if meta.deletion_timestamp <= Some(Timestamp::UNIX_EPOCH) {
                date(&mut meta.deletion_timestamp);
            }
            let first_event = description.events.iter().filter_map(|event| event.first_timestamp).min();
            meta.creation_timestamp = meta.creation_timestamp.or(first_event);
        }
    }
    Some(now)
}

/// Recent versions of kubectl do not show that a pod which has ended is Terminating. But a kubelet stops a main container
/// without a reason only when the pod is deleted.
fn deleted_at(pod: &Pod, events: &[Event]) -> Option<Timestamp> {
    const ROUTINE: [&str; 8] =
        ["Scheduled", "AddedInterface", "Pulling", "Pulled", "Created", "Started", "Unhealthy", "Killing"];
    let has_reason = !pod.status.reason.is_empty()
        || pod.status.condition("DisruptionTarget").is_some()
        || pod
            .status
            .all_containers()
            .any(|it| it.state.terminated.as_ref().is_some_and(|it| it.reason == "OOMKilled"))
        || events.iter().any(|event| !ROUTINE.contains(&event.reason.as_str()));
    let is_main = |name: &str| pod.spec.containers.iter().any(|container| container.name == name);
    let is_plain = |event: &&Event| event.message.strip_prefix("Stopping container ").is_some_and(is_main);
    let kills: Vec<&Event> = events.iter().filter(|event| event.reason == "Killing").collect();
    let stopped =
        kills.first().filter(|_| pod.is_finished() && !has_reason && kills.iter().all(is_plain))?.last_seen()?;
    // Any pod that was deleted is there for a moment after it has stopped.
    (Timestamp::UNIX_EPOCH.duration_since(stopped) > SignedDuration::from_mins(1)).then_some(stopped)
}

/// Something that began at `start` is at least as old as the oldest of its events.
pub fn after_events<'a>(start: Option<Timestamp>, rows: impl IntoIterator<Item = &'a Row>) -> Option<Timestamp> {
    start?.checked_add(rows.into_iter().filter_map(Row::first_age).max().unwrap_or_default()).ok()
}

/// The best of several lower bounds. `rows` is `None` if the text ends before its events.
pub fn of_pod(pod: &Pod, rows: Option<&[Row]>) -> Option<Timestamp> {
    let states = || pod.status.all_containers().flat_map(|status| [&status.state, &status.last_state]);
    let last_start = states().filter_map(started).max();
    let last_end = states().filter_map(|state| state.terminated.as_ref()?.finished_at).max();
    let newest = last_start.max(last_end).max(pod.status.start_time);
    let Some(rows) = rows.filter(|rows| !rows.is_empty()) else { return newest };
    let on_node = rows.iter().filter(|row| row.from == "kubelet" || row.event.reason == "Scheduled");
    let after_last_start = || last_start?.checked_add(age_of_last_start(pod, rows)?).ok();
    newest.max(after_events(pod.status.start_time, on_node)).max(after_last_start())
}

/// When the events of the pod's last start would have expired, if it shows none.
pub fn events_expired(pod: &Pod, rows: Option<&[Row]>) -> Option<Timestamp> {
    let states = pod.status.all_containers().flat_map(|status| [&status.state, &status.last_state]);
    rows.filter(|rows| rows.is_empty())?;
    states.filter_map(started).max()?.checked_add(EVENT_LIFETIME).ok()
}

fn started(state: &ContainerState) -> Option<Timestamp> {
    let of_ended = state.terminated.as_ref().and_then(|ended| ended.started_at);
    state.running.as_ref().and_then(|running| running.started_at).or(of_ended).filter(|time| time.as_second() > 0)
}

/// The kubelet drops events in a long crash loop, so the latest `Started` only dates the last start if none is missing.
fn age_of_last_start(pod: &Pod, rows: &[Row]) -> Option<SignedDuration> {
    let has_run =
        pod.status.all_containers().filter(|status| started(&status.state).or(started(&status.last_state)).is_some());
    let starts: i128 = has_run.map(|status| i128::from(status.restart_count) + 1).sum();
    let reported: i128 =
        rows.iter().filter(|row| row.event.reason == "Started").map(|row| i128::from(row.event.count)).sum();
    let is_quiet = latest(rows, &["BackOff"]).is_none() && pod.is_ready();
    latest(rows, &["Started"]).filter(|_| reported >= starts || is_quiet)?.last_age()
}
