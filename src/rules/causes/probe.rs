//! Containers that fail the kubelet's probes and hooks.

use jiff::SignedDuration;

use crate::k8s::{ContainerStatus, Event, Pod, Probe};
use crate::rules::{AtFault, Cause, Evidence, Fallback, Finding, Retry, RuleContext, Stage, Termination, WaitPolicy};
use crate::text::{capture, format_duration, pattern, says};

pub const ALL: &[Cause] = &[PROBE_KILLED, NOT_READY, HOOK_FAILED];

pub const PROBE_KILLED: Cause = Cause {
    id: "runtime.probe-killed",
    reason: "CrashLoopBackOff",
    meaning: "The kubelet killed the container because its liveness or startup probe failed.",
    retry: Retry::Futile("the kubelet already restarts it, under the same probe"),
    stage: Stage::ProbeKill,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::BuildIfOnlyCloneFailed,
    at_fault: AtFault::Workload,
    details: &["wrong-port", "wrong-protocol", "wrong-path", "too-early", "timeout"],
    remedy: "Fix what the probe checks, or give it more time.",
};

pub const NOT_READY: Cause = Cause {
    id: "runtime.not-ready",
    reason: "NotReady",
    meaning: "The container runs, but its readiness probe has failed for 30 s past its initial delay.",
    retry: Retry::Unclear("it may yet become ready by itself"),
    stage: Stage::Readiness,
    wait: WaitPolicy::UntilDeadline,
    fallback: Fallback::BuildIfOnlyCloneFailed,
    at_fault: AtFault::Workload,
    details: &["wrong-port", "wrong-protocol", "wrong-path", "too-early", "timeout"],
    remedy: "Check the probe's port and path, and what the program waits for.",
};

pub const HOOK_FAILED: Cause = Cause {
    id: "runtime.hook-failed",
    reason: "CrashLoopBackOff",
    meaning: "The container's `postStart` hook failed, so the kubelet killed it.",
    retry: Retry::Futile("the same hook runs again"),
    stage: Stage::Program,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::BuildIfOnlyCloneFailed,
    at_fault: AtFault::Container("lifecycle.postStart"),
    details: &[],
    remedy: "Fix the hook.",
};

const READINESS_GRACE: SignedDuration = SignedDuration::from_secs(30);
/// The kubelet drops repeats of an event for minutes once an object has had many.
const THROTTLED_EVENT_LAG: SignedDuration = SignedDuration::from_mins(30);
/// `kubectl describe` rounds the ages of events.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_mins(1);
const SIGKILL_EXIT: i64 = 137;
const SIGTERM_EXIT: i64 = 143;

/// The event in which the kubelet said that it was killing this run over a probe or a hook.
pub fn kill_event<'a>(cx: &RuleContext<'a>, run: Termination) -> Option<&'a Event> {
    let container = cx.container?;
    let is_its_kill = |event: &&Event| {
        let named = capture(pattern!(r"Container ([^ ]+) failed"), &event.message);
        says(&event.message, &["failed liveness probe", "failed startup probe", "failedpoststarthook"])
            && named.is_none_or(|name| name == container)
    };
    let event = cx.events_with(&["Killing"]).find(is_its_kill)?;
    let (Some(killed), Some(started)) = (event.last_seen(), run.ended.started_at) else { return Some(event) };
    // An earlier run's event stands for this one only if it ended the way that a kill ends it.
    let was_signalled = matches!(run.ended.exit_code, SIGKILL_EXIT | SIGTERM_EXIT | 0);
    let kind = if says(&event.message, &["startup probe"]) { "startup" } else { "liveness" };
    let ran = run.run_time().map(|time| time.as_secs());
    let had_time = ran.is_none_or(|ran| ran >= allowance_seconds(probe_of(cx, kind).unwrap_or(&Probe::default())) / 2);
    let lag = if was_signalled && had_time && event.times() > 1 { THROTTLED_EVENT_LAG } else { slack(cx) };
    (started.duration_since(killed) <= lag).then_some(event)
}

pub fn explain_kill(cx: &RuleContext, run: Termination) -> Option<Finding> {
    let Some(kill) = kill_event(cx, run) else { return killed_unannounced(cx, run) };
    if says(&kill.message, &["failedpoststarthook"]) {
        return Some(hook_failed(cx, Evidence::event(cx.events_with(&["FailedPostStartHook"]).next().unwrap_or(kill))));
    }
    let kind = if says(&kill.message, &["startup probe"]) { "startup" } else { "liveness" };
    Some(probe_killed(cx, kind, Evidence::event(kill)))
}

/// Under `restartPolicy: Never` the kubelet only says that it is stopping the container, and that event can be lost.
fn killed_unannounced(cx: &RuleContext, run: Termination) -> Option<Finding> {
    let is_of_attempt = |event: &Event| {
        event
            .last_seen()
            .zip(run.ended.started_at)
            .is_none_or(|(seen, started)| started.duration_since(seen) <= slack(cx))
    };
    let reached_threshold = |kind: &&str| {
        let threshold = probe_of(cx, kind).and_then(|probe| probe.failure_threshold).unwrap_or(3);
        failure_of(cx, kind).is_some_and(|event| event.times() >= threshold && is_of_attempt(event))
    };
    let kind = ["startup", "liveness"].into_iter().find(reached_threshold)?;
    let stop = cx.events_with(&["Killing"]).find(|event| event.message.starts_with("Stopping") && is_of_attempt(event));
    match stop {
        Some(stop) => Some(probe_killed(cx, kind, Evidence::event(stop))),
        None => matches!(run.ended.exit_code, SIGKILL_EXIT | SIGTERM_EXIT)
            .then(|| probe_killed(cx, kind, run.evidence()).likely()),
    }
}

fn slack(cx: &RuleContext) -> SignedDuration {
    if cx.snapshot.coverage.from_cluster { SignedDuration::ZERO } else { CLOCK_SLACK }
}

fn probe_of<'a>(cx: &RuleContext<'a>, kind: &str) -> Option<&'a Probe> {
    let spec = cx.spec()?;
    if kind == "startup" { spec.startup_probe.as_deref() } else { spec.liveness_probe.as_deref() }
}

fn failure_of<'a>(cx: &RuleContext<'a>, kind: &str) -> Option<&'a Event> {
    cx.events_with(&["Unhealthy"]).find(|event| event.message.to_ascii_lowercase().starts_with(kind))
}

fn probe_killed(cx: &RuleContext, kind: &str, kill: Evidence) -> Finding {
    let mut finding =
        Finding::new(PROBE_KILLED, format!("the kubelet killed {}: its {kind} probe failed", cx.who())).quoting(kill);
    if let Some(failure) = failure_of(cx, kind) {
        finding = finding.quoting(Evidence::event(failure));
    }
    let probe = probe_of(cx, kind);
    let allowance = probe
        .map(|probe| format!(" than the {} that it allows", format_duration(allowance_seconds(probe))))
        .unwrap_or_default();
    let advice =
        format!("check the {kind}Probe's port and path, or give a slow start more time{allowance}; for the log:");
    finding.suggest(advice, cx.logs_command())
}

fn allowance_seconds(probe: &Probe) -> i64 {
    let failing = probe.period_seconds.unwrap_or(10).saturating_mul(probe.failure_threshold.unwrap_or(3));
    probe.initial_delay_seconds.saturating_add(failing)
}

pub fn hook_failed(cx: &RuleContext, evidence: Evidence) -> Finding {
    Finding::new(HOOK_FAILED, format!("the postStart hook of {} failed", cx.who()))
        .quoting(evidence)
        .advise("fix or remove lifecycle.postStart")
}

pub fn explain_not_ready(cx: &RuleContext, pod: &Pod, status: &ContainerStatus) -> Option<Finding> {
    // Until a startup probe passes, the container is starting, and that probe sets the deadline.
    let running = status
        .state
        .running
        .as_ref()
        .filter(|_| !status.ready && status.started != Some(false) && !pod.is_finished())?;
    let failure = failure_of(cx, "readiness");
    let probe = cx.spec().and_then(|spec| spec.readiness_probe.as_deref());
    if probe.is_none() && failure.is_none() {
        return None;
    }
    let delay = SignedDuration::from_secs(probe.map_or(0, |probe| probe.initial_delay_seconds));
    let period = probe.and_then(|probe| probe.period_seconds).unwrap_or(10);
    let by_count = || failure.map(|event| SignedDuration::from_secs(event.times().saturating_mul(period)));
    let since_first_probe = cx.snapshot.age(running.started_at).map(|up| up.saturating_sub(delay)).or_else(by_count)?;
    let since_last_ready = pod.status.condition("Ready").and_then(|ready| cx.snapshot.age(ready.last_transition_time));
    let failing_for = since_last_ready.map_or(since_first_probe, |unready| unready.min(since_first_probe));
    if failing_for < READINESS_GRACE {
        return None;
    }
    let finding = Finding::new(NOT_READY, format!("{} runs, but its readiness probe is failing", cx.who()))
        .quoting(failure.map_or_else(|| Evidence::field("containerStatuses.ready", "false"), Evidence::event))
        .note(format!("it has not been ready for {}", format_duration(failing_for.as_secs())));
    let logs = cx.kubectl().command("logs", &[&pod.metadata.name, "-c", &status.name]);
    Some(finding.suggest("check the readinessProbe's port and path, and what the program is waiting for:", logs))
}

/// Every container is ready, and a condition that some controller should set is holding the pod back.
pub fn explain_readiness_gates(cx: &RuleContext, pod: &Pod) -> Option<Finding> {
    const GATE_GRACE: SignedDuration = SignedDuration::from_mins(5);
    let ready = pod.status.condition("Ready").filter(|ready| ready.reason == "ReadinessGatesNotReady")?;
    cx.snapshot.age(pod.status.condition("ContainersReady")?.last_transition_time).filter(|age| *age >= GATE_GRACE)?;
    let finding = Finding::new(NOT_READY, "the containers are ready, but a readiness gate is not");
    Some(
        finding
            .quoting(Evidence::field("condition Ready", &ready.message))
            .advise("check the controller that sets that condition"),
    )
}
