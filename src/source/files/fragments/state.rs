//! The state that a pod must be in, going by its events, its row in a table and its log.

use super::tables::{CRASH_LOOP_RESTARTS, PodRow};
use crate::k8s::{Condition, Container, ContainerState, ContainerStatus, Event, Pod, Running, Terminated, Waiting};
use crate::snapshot::UNNAMED;
use crate::source::files::describe::events::Row;
use crate::text::{capture, pattern};

/// The kubelet repeats a probe's failure every few seconds, until it has sent so many events that it drops some.
const PROBE_SILENCE_SECONDS: i64 = 60;

pub enum State {
    /// The kubelet or the scheduler has ended the whole pod: a reason and a message.
    Stopped(String, String),
    Unscheduled,
    /// The reason that its container waits with.
    Waiting(String),
    /// The reason that its container ended with.
    Ended(String),
    Crashing,
    Unready,
    Terminating,
    /// It is not up, and the text does not say how far it has got.
    Unknown,
}

impl State {
    pub fn of_row(row: &PodRow) -> Option<Self> {
        let status = row.status.trim_start_matches("Init:");
        Some(match status {
            _ if row.is_healthy() => return None,
            _ if stops_pod(status) => Self::Stopped(status.to_owned(), String::new()),
            "Terminating" => Self::Terminating,
            "CrashLoopBackOff" => Self::Crashing,
            "Running" | "NotReady" if row.restarts >= CRASH_LOOP_RESTARTS => Self::Crashing,
            "Running" | "NotReady" => Self::Unready,
            "Unknown" => Self::Stopped("NodeLost".to_owned(), String::new()),
            "Error" | "Failed" | "OOMKilled" | "StartError" | "ContainerCannotRun" | "ContainerStatusUnknown" => {
                Self::Ended(status.to_owned())
            }
            _ if pattern!("^(?:ExitCode|Signal):").is_match(status) => Self::Ended("Error".to_owned()),
            _ if pattern!("Err|BackOff|Invalid|Unavailable|Failed").is_match(status) => {
                Self::Waiting(status.to_owned())
            }
            _ => Self::Unknown,
        })
    }

    /// By the complaint that stands furthest from a running program, of those that the pod has not got past.
    pub fn of_events(rows: &[Row]) -> Option<(Self, &Event)> {
        let mut events: Vec<&Event> = rows.iter().map(|row| &row.event).collect();
        events.sort_by_key(|event| event.last_seen());
        let has_node = rows.iter().any(|row| row.from == "kubelet" || row.event.reason == "Scheduled");
        let last = |reasons: &[&str]| events.iter().rposition(|event| reasons.contains(&event.reason.as_str()));
        let (started, pulled) = (last(&["Started"]), last(&["Pulled", "Created", "Started"]));
        let set_up = last(&["Pulling"]).max(pulled);
        let attached = set_up.max(last(&["SuccessfulAttachVolume"]));
        let standing = |(position, event): (usize, &&Event)| {
            let (message, waiting) = (event.message.as_str(), |reason: &str| Self::Waiting(reason.to_owned()));
            let is_pull = pattern!(
                "(?i)imagepull|pull(?:ing)? (?:and unpack )?image|from daemon: (?:pull|manifest|get|head|too|unauth)"
            );
            let (rank, state, got_past) = match event.reason.as_str() {
                reason if stops_pod(reason) => (0, Self::Stopped(reason.to_owned(), message.to_owned()), None),
                "Preempted" => (0, Self::Stopped("Preempting".to_owned(), message.to_owned()), None),
                "FailedKillPod" => (1, Self::Terminating, started),
                "InspectFailed" => (2, waiting("InvalidImageName"), pulled),
                "ErrImageNeverPull" => (2, waiting("ErrImageNeverPull"), pulled),
                "Failed" if message.contains("InvalidImageName") => (2, waiting("InvalidImageName"), pulled),
                "Failed" if message.contains("ErrImageNeverPull") => (2, waiting("ErrImageNeverPull"), pulled),
                "Failed" | "BackOff" if is_pull.is_match(message) => (3, waiting("ImagePullBackOff"), pulled),
                "Failed" => (4, waiting("CreateContainerError"), started),
                "FailedPostStartHook" => (5, waiting("PostStartHookError"), None),
                "FailedAttachVolume" => (6, waiting("ContainerCreating"), attached),
                "FailedMount"
                | "FailedMapVolume"
                | "FailedCreatePodSandBox"
                | "FailedCreatePodContainer"
                | "NetworkNotReady"
                | "FailedPrepareDynamicResources" => {
                    // A volume can also fail to refresh long after the start, which stops nothing.
                    (6, waiting("ContainerCreating"), started.map(|_| usize::MAX).or(set_up))
                }
                "BackOff" => (7, Self::Crashing, None),
                "Killing" if message.contains("probe") => (7, Self::Crashing, None),
                "Unhealthy" if has_stopped_failing(event, started.is_some()) => return None,
                "Unhealthy" => (8, Self::Unready, None),
                "NodeNotReady" => (9, Self::Stopped("NodeLost".to_owned(), message.to_owned()), started),
                "FailedScheduling" | "Unschedulable" | "NotTriggerScaleUp" if !has_node => {
                    (10, Self::Unscheduled, None)
                }
                _ => return None,
            };
            (got_past < Some(position)).then_some((rank, state, position))
        };
        let found = events.iter().enumerate().filter_map(standing);
        let (_, state, position) = found.min_by_key(|(rank, _, position)| (*rank, std::cmp::Reverse(*position)))?;
        Some((state, events[position]))
    }

    /// Gives the pod that status. `container` is the one that it is about, if the text names one.
    pub fn apply(self, pod: &mut Pod, container: Option<&str>) {
        let ended = |reason: &str| {
            let ended = Terminated {
                exit_code: Terminated::usual_exit(reason),
                reason: reason.into(),
                ..Terminated::default()
            };
            ContainerState { terminated: Some(ended.into()), ..ContainerState::default() }
        };
        let waiting = |reason: &str| {
            let waiting = Waiting { reason: reason.to_owned(), message: String::new() };
            ContainerState { waiting: Some(waiting.into()), ..ContainerState::default() }
        };
        let running = ContainerState { running: Some(Running::default()), ..ContainerState::default() };
        if pod.spec.node_name.is_empty() && !matches!(self, Self::Unscheduled) {
            UNNAMED.clone_into(&mut pod.spec.node_name);
        }
        let mut status = ContainerStatus::default();
        let phase = match self {
            Self::Stopped(reason, message) => {
                (pod.status.reason, pod.status.message) = (reason, message);
                return "Failed".clone_into(&mut pod.status.phase);
            }
            Self::Unscheduled => {
                let unplaced =
                    Condition { r#type: "PodScheduled".into(), status: "False".into(), ..Condition::default() };
                pod.status.conditions.push(unplaced);
                return "Pending".clone_into(&mut pod.status.phase);
            }
            Self::Unknown => return "Pending".clone_into(&mut pod.status.phase),
            Self::Waiting(reason) => {
                status.state = waiting(&reason);
                "Pending"
            }
            Self::Ended(reason) => {
                status.state = ended(&reason);
                "Running"
            }
            Self::Crashing => {
                (status.state, status.last_state, status.restart_count) =
                    (waiting("CrashLoopBackOff"), ended("Error"), 1);
                "Running"
            }
            Self::Unready | Self::Terminating => {
                status.state = running;
                "Running"
            }
        };
        let named = container.filter(|name| pod.spec.containers.is_empty() || pod.spec.container(name).is_some());
        named
            .or(pod.spec.containers.first().map(|it| it.name.as_str()))
            .unwrap_or(UNNAMED)
            .clone_into(&mut status.name);
        if pod.spec.containers.is_empty() {
            pod.spec.containers.push(Container { name: status.name.clone(), ..Container::default() });
        }
        pod.status.container_statuses.push(status);
        phase.clone_into(&mut pod.status.phase);
    }
}

/// Tickets often hold a pod's events without its state.
pub fn infer_from_events(pod: &mut Pod, rows: &[Row]) {
    if let Some((state, complaint)) = State::of_events(rows) {
        apply_complaint(pod, state, complaint, rows);
    }
}

/// Gives the pod what `State::of_events` found in `rows`.
pub fn apply_complaint(pod: &mut Pod, state: State, complaint: &Event, rows: &[Row]) {
    let named = pattern!(r"(?:restarting failed container[ =]|^Container )([a-z0-9][a-z0-9-]*) (?:in |pod=|failed )");
    let has_spec = !pod.spec.containers.is_empty();
    let in_other = || rows.iter().rev().filter(|row| row.event.is_warning()).find_map(|row| row.event.container());
    state.apply(pod, complaint.container().or(capture(named, &complaint.message)).or_else(in_other));
    let image = capture(pattern!(r#"image "([^"]+)""#), &complaint.message);
    let failed =
        || rows.iter().rev().find_map(|row| capture(pattern!(r#"(?:ing|pull) image "([^"]+)""#), &row.event.message));
    if let Some(container) = pod.spec.containers.first_mut().filter(|_| !has_spec) {
        image.or_else(failed).unwrap_or_default().clone_into(&mut container.image);
    }
}

fn stops_pod(reason: &str) -> bool {
    let reasons = pattern!(concat!(
        "^(?:Evicted|Preempting|Terminated|Shutdown|NodeShutdown|NodeLost|UnexpectedAdmissionError|TopologyAffinityError|",
        "NodeAffinity|NodePorts|SysctlForbidden|AppArmor|SMTAlignmentError|DeadlineExceeded|OutOf.+)$"
    ));
    reasons.is_match(reason)
}

/// An age counts back from zero. Without the start beside it, a failure may be the only row that someone copied.
fn has_stopped_failing(probe: &Event, shows_start: bool) -> bool {
    let may_have_killed = !shows_start && !probe.message.starts_with("Readiness");
    let silence = if shows_start { PROBE_SILENCE_SECONDS } else { 10 * PROBE_SILENCE_SECONDS };
    let is_old = probe.last_seen().is_some_and(|seen| seen.as_second() < -silence);
    is_old && !may_have_killed && (1..Event::BURST).contains(&probe.count)
}
