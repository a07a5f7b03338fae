//! Judges one container, looking through the surface reason to the run that failed.

mod log;
mod restart;

use jiff::SignedDuration;

pub use self::log::ContainerLog;
use self::restart::has_outlived;
pub use self::restart::{time_to_outlive, unproven_restart};
use crate::k8s::{ContainerStatus, Pod, Waiting};
use crate::rules::causes::probe::{Kill, Unready};
use crate::rules::causes::{self, explain_config_error, explain_message, image, node, probe, runtime, start, unknown};
use crate::rules::log::Log;
use crate::rules::{Evidence, Exit, Finding, Input, RuleContext, Termination};
use crate::snapshot::LogSource;
use crate::text::{format_duration, says};

/// How long a kill still counts against a container that is running again.
const RECENT: SignedDuration = SignedDuration::from_mins(5);
/// How long it is then still worth a note.
const WORTH_A_NOTE: SignedDuration = SignedDuration::from_hours(1);

#[derive(Default)]
pub struct Examined {
    pub finding: Option<Finding>,
    /// The log that could say more, if the snapshot lacks it.
    pub wanted_log: Option<LogSource>,
}

impl From<Finding> for Examined {
    fn from(finding: Finding) -> Self {
        Self { finding: Some(finding), wanted_log: None }
    }
}

pub fn examine(cx: &RuleContext, pod: &Pod, status: &ContainerStatus) -> Examined {
    let waiting = status.state.waiting.as_deref();
    let mut examined = match (waiting.and_then(|waiting| explain_waiting(cx, waiting)), failed_run(cx, pod, status)) {
        (Some(finding), _) => finding.into(),
        (None, Some(run)) => explain_run(cx, pod, status, run),
        (None, None) if waiting.is_some_and(|waiting| waiting.reason == "CrashLoopBackOff") => {
            let finding = unknown(cx, format!("{} keeps crashing, and its last exit is not recorded", cx.who()));
            let hook = cx.events_with(&["FailedPostStartHook"]).next().and_then(|_| probe::explain_hook(cx));
            hook.unwrap_or(finding.quoting(Evidence::field("state.waiting", "CrashLoopBackOff"))).into()
        }
        (None, None) => explain_running(cx, pod, status),
    };
    if let Some(finding) = &mut examined.finding {
        finding.failed_container = Some(status.name.clone());
        let is_init = pod.status.init_container_statuses.iter().any(|init| init.name == status.name);
        if let Some(reason) = coarse_reason(finding, waiting, is_init) {
            finding.reason = reason.to_owned();
        }
    }
    examined
}

/// A container that has not exited, and may yet be failing.
fn explain_running(cx: &RuleContext, pod: &Pod, status: &ContainerStatus) -> Examined {
    let with_log = |explain: &dyn Fn(Option<&Log>) -> Option<Finding>| {
        let ContainerLog { log, wanted } = ContainerLog::of(cx.snapshot, pod, &status.name, false);
        Examined { finding: explain(log.as_ref()), wanted_log: wanted }
    };
    if probe::is_init_overdue(cx) {
        return with_log(&|log| probe::explain_init(cx, log));
    }
    if let Some(kill) = Kill::under_way(cx) {
        return with_log(&|log| Some(kill.explain(log)));
    }
    match Unready::of(cx, pod, status) {
        Some(unready) if unready.needs_log() => with_log(&|log| unready.explain(log)),
        Some(unready) => Examined { finding: unready.explain(None), wanted_log: None },
        None => Examined::default(),
    }
}

/// An earlier run that does not make the container a failure, but that may be what the user is looking into.
pub fn note_on_last_run(cx: &RuleContext, pod: &Pod, status: &ContainerStatus) -> Option<String> {
    note_on_kill(cx, status).or_else(|| restart::unproven(cx.snapshot, pod, status))
}

fn note_on_kill(cx: &RuleContext, status: &ContainerStatus) -> Option<String> {
    let since = status.state.running.as_ref()?.started_at;
    let run = Termination { ended: status.last_state.terminated.as_deref()?, is_previous: true };
    let age = cx.snapshot.age(run.ended.finished_at.or(since)).filter(|age| *age <= WORTH_A_NOTE)?;
    let why = match Kill::of(cx, run) {
        _ if run.ended.reason == "OOMKilled" => "for lack of memory".to_owned(),
        Some(kill) => format!("over its {}", kill.reason()),
        None => run.was_killed_outright().then(|| "by SIGKILL".to_owned())?,
    };
    let ago = format_duration(age.as_secs());
    Some(format!("{} of {} was killed {why} {ago} ago, and is running again", cx.who(), cx.subject))
}

/// The class that the kubelet's view gives, unless the cause's own says more.
fn coarse_reason<'a>(finding: &Finding, waiting: Option<&'a Waiting>, is_init: bool) -> Option<&'a str> {
    let shown = waiting.map(|waiting| waiting.reason.as_str()).filter(|reason| !is_routine(reason));
    match finding.reason.as_str() {
        "OOMKilled" | "PermissionDenied" | "BuildFailed" => None,
        _ if is_init && finding.exit.is_some() => Some("InitContainerError"),
        _ => shown,
    }
}

fn is_routine(waiting_reason: &str) -> bool {
    matches!(waiting_reason, "" | "ContainerCreating" | "PodInitializing" | "RestartingAllContainers")
}

fn explain_waiting(cx: &RuleContext, waiting: &Waiting) -> Option<Finding> {
    let reason = waiting.reason.as_str();
    if matches!(reason, "ContainerCreating" | "PodInitializing") {
        let pull = (reason == "ContainerCreating").then(|| image::explain_latest_pull(cx)).flatten();
        return pull.or_else(|| probe::explain_hook(cx));
    }
    if is_routine(reason) || reason == "CrashLoopBackOff" || reason == "ContainerStatusUnknown" {
        return None;
    }
    if image::WAITING_REASONS.contains(&reason) {
        return Some(image::explain_waiting(cx, waiting));
    }
    // `kubectl describe` leaves the message out, but the kubelet repeats it in an event.
    let in_event = cx.events_with(&["Failed", "FailedPostStartHook"]).next().map(Evidence::event);
    let in_status = (!waiting.message.is_empty()).then(|| Evidence::field("state.waiting.message", &waiting.message));
    let in_last_state = || {
        let ended = cx.status()?.last_state.terminated.as_ref().filter(|ended| !ended.message.is_empty())?;
        Some(Evidence::field("lastState.terminated.message", &ended.message))
    };
    let evidence = in_status.or(in_event).or_else(in_last_state);
    let explained = evidence.clone().and_then(|evidence| match reason {
        _ if reason.starts_with("PostStartHook") => Some(probe::hook_failed(cx, evidence)),
        "CreateContainerError" | "RunContainerError" | "PreStartHookError" | "PreCreateHookError" => {
            Some(explain_start(cx, evidence))
        }
        _ => explain_config_error(cx, &evidence),
    });
    Some(explained.unwrap_or_else(|| {
        unknown(cx, format!("{} cannot start: {reason}", cx.who()))
            .quoting(evidence.unwrap_or(Evidence::field("state.waiting", reason)))
    }))
}

fn explain_start(cx: &RuleContext, evidence: Evidence) -> Finding {
    explain_message(cx, Input::Start, &evidence).unwrap_or_else(|| start::failed(cx, evidence))
}

/// The run that makes this container a failure now, if there is one.
fn failed_run<'a>(cx: &RuleContext, pod: &Pod, status: &'a ContainerStatus) -> Option<Termination<'a>> {
    let is_sidecar = pod.spec.has_sidecar(&status.name);
    let has_exited = |status: &ContainerStatus| status.state.terminated.is_some();
    let work_is_over = pod.is_finished() || pod.status.container_statuses.iter().all(has_exited);
    if let Some(ended) = status.state.terminated.as_deref() {
        let is_oom = ended.reason == "OOMKilled";
        let run = Termination { ended, is_previous: false };
        let is_failure = match ended.exit_code {
            // The kubelet stops a native sidecar once the work is done, however that makes it exit.
            _ if is_sidecar && work_is_over => is_oom,
            0 => (is_oom && pod.status.phase != "Running") || is_looping(pod, status) || Kill::of(cx, run).is_some(),
            _ => true,
        };
        return is_failure.then_some(run);
    }
    let run = Termination { ended: status.last_state.terminated.as_deref()?, is_previous: true };
    let is_recent = |since| cx.snapshot.age(run.ended.finished_at.or(since)).is_none_or(|age| age <= RECENT);
    let is_failure = match (&status.state.waiting, &status.state.running) {
        (Some(waiting), _) => waiting.reason == "CrashLoopBackOff" || is_recent(None) && Kill::of(cx, run).is_some(),
        (_, Some(running)) if is_recent(running.started_at) => {
            let was_killed = run.ended.reason == "OOMKilled" || Kill::of(cx, run).is_some();
            was_killed || is_between_crashes(cx, status, run, running.started_at)
        }
        // A probe with a long delay kills less often than a kill stays recent.
        (_, Some(running)) => {
            status.restart_count >= 2
                && !has_outlived(cx.snapshot, run, running.started_at)
                && Kill::of(cx, run).is_some_and(|kill| kill.is_by_probe() && kill.was_at_first_chance())
        }
        _ => false,
    };
    is_failure.then_some(run)
}

/// A service's container that keeps finishing, seen in the moment before the kubelet backs off.
fn is_looping(pod: &Pod, status: &ContainerStatus) -> bool {
    let is_main = pod.status.container_statuses.iter().any(|main| main.name == status.name);
    is_main && pod.spec.restart_policy_of(&status.name) == "Always" && status.restart_count >= 2 && !pod.is_finished()
}

/// Without a readiness probe, a crash loop is Ready for as long as each run lasts.
fn is_between_crashes(
    cx: &RuleContext,
    status: &ContainerStatus,
    run: Termination,
    since: Option<jiff::Timestamp>,
) -> bool {
    let has_passed_probe = status.ready && cx.spec().is_some_and(|spec| spec.readiness_probe.is_some());
    let is_backing_off = cx.events_with(&["BackOff"]).any(|event| {
        says(&event.message, &["restarting failed container"])
            && cx.snapshot.age(event.last_seen()).is_none_or(|age| age <= RECENT)
    });
    let crashes_again = status.restart_count >= 2 && (is_backing_off || !status.ready);
    run.ended.exit_code != 0 && crashes_again && !has_outlived(cx.snapshot, run, since) && !has_passed_probe
}

fn explain_run(cx: &RuleContext, pod: &Pod, status: &ContainerStatus, run: Termination) -> Examined {
    let read_log = || ContainerLog::of(cx.snapshot, pod, &status.name, run.is_previous);
    let (mut finding, wanted_log) = match (explain_from_status(cx, run), Kill::of(cx, run)) {
        (Some(finding), _) => (finding, None),
        (None, Some(kill)) if !kill.is_by_probe() => (kill.explain(None), None),
        (None, Some(kill)) => {
            let ContainerLog { log, wanted } = read_log();
            (kill.explain(log.as_ref()), wanted)
        }
        (None, None) if run.ended.exit_code == 0 => (runtime::exited(cx, run.evidence()), None),
        (None, None) => {
            let ContainerLog { log, wanted } = read_log();
            (explain_from_log(cx, log.as_ref(), run), wanted)
        }
    };
    finding.exit = Some(Exit::of(run, status));
    Examined { finding: Some(finding), wanted_log }
}

/// The endings that no log could add to.
fn explain_from_status(cx: &RuleContext, run: Termination) -> Option<Finding> {
    let ended = run.ended;
    match ended.reason.as_str() {
        "OOMKilled" => Some(runtime::oom_killed(cx, run.evidence())),
        "StartError" | "ContainerCannotRun" => {
            Some(explain_start(cx, Evidence::field(format!("{}.message", run.field()), &ended.message)))
        }
        "ContainerStatusUnknown" | "Unknown" => Some(node::container_status_unknown(cx, run.evidence())),
        _ => None,
    }
}

fn explain_from_log(cx: &RuleContext, log: Option<&Log>, run: Termination) -> Finding {
    // Tekton keeps its own records in the termination message.
    let message = Some(run.ended.message.as_str()).filter(|message| !message.starts_with("[{")).unwrap_or_default();
    let message = Log::new(format!("{}.message", run.field()), message);
    let logs = || log.into_iter().chain([&message]);
    let code = run.code().unwrap_or_else(|| runtime::likely_exit(log.unwrap_or(&message)));
    let finding = logs()
        .find_map(|log| causes::explain_log(cx, log, code))
        .or_else(|| explain_message(cx, Input::ExitCode(code), &run.evidence()));
    let finding = finding.unwrap_or_else(|| {
        let finding = runtime::app_error(cx, logs().find(|log| !log.lines().is_empty()), run);
        if log.is_none() { finding.likely().with_unread_log() } else { finding }
    });
    Finding { lacks_log: log.is_none_or(|log| log.lines().is_empty()), ..finding }
}
