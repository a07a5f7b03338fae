//! Containers that run and are not ready.

use jiff::{SignedDuration, Timestamp};

use super::check::{Check, Role, slack};
use super::fault::{Case, Sureness};
use super::reply::Reply;
use super::{NOT_READY, TIMEOUT, WRONG_PORT, ports};
use crate::k8s::{ContainerStatus, Event, Pod};
use crate::rules::log::Log;
use crate::rules::{Evidence, Finding, Retry, RuleContext};
use crate::text::format_duration;

/// In seconds, past the probe's initial delay.
const GRACE: i64 = 30;
/// For a closed port beside one that passes a probe. A program opens its ports within moments of each other.
const SHORT_GRACE: i64 = 10;

/// A running container, and the probe that keeps it from being ready.
pub struct Unready<'a> {
    check: Check<'a>,
    up: Option<i64>,
    failing_for: i64,
    has_passed: bool,
}

impl<'a> Unready<'a> {
    pub fn of(cx: &RuleContext<'a>, pod: &Pod, status: &ContainerStatus) -> Option<Self> {
        let since = status.state.running.as_ref().filter(|_| !status.ready && !pod.is_finished())?.started_at;
        let up = cx.snapshot.age(since).map(|up| up.as_secs());
        let has_started = status.started.unwrap_or_else(|| seems_started(cx, since, up));
        let check = Check::new(cx, if has_started { Role::Readiness } else { Role::Startup });
        if check.probe.is_none() && check.failure().is_none() {
            return None;
        }
        let by_count = || check.failure().map(|_| check.times_failed().saturating_mul(check.period()));
        let since_first_probe = up.map(|up| up.saturating_sub(check.delay())).or_else(by_count)?;
        let unready = pod.status.condition("Ready").and_then(|ready| cx.snapshot.age(ready.last_transition_time));
        let failing_for = unready.map_or(since_first_probe, |unready| unready.as_secs().min(since_first_probe));
        Some(Self { check, up, failing_for, has_passed: has_started && was_ready(check, pod, since) })
    }

    /// Where the input does not show for how long it has been so.
    pub fn suspected(cx: &RuleContext<'a>) -> Self {
        Self { check: Check::new(cx, Role::Readiness), up: None, failing_for: 2 * GRACE, has_passed: false }
    }

    /// Until a startup probe passes, the container is starting, and that probe sets the deadline.
    fn is_overdue(&self) -> bool {
        match self.check.role {
            Role::Startup => self.up > Some(self.check.time_to_kill()) && self.check.failure().is_some(),
            _ => self.failing_for >= GRACE,
        }
    }

    /// Whether its log could make a finding, or add to one. A pod that has only just started costs no request.
    pub fn needs_log(&self) -> bool {
        let is_closed = self.check.failure().is_some_and(|failure| Reply::of(&failure.message).found_no_server());
        let is_declared =
            |port| self.check.cx.spec().is_some_and(|it| it.ports.iter().any(|it| it.container_port == port));
        let is_suspect = is_closed && self.is_up_elsewhere() && !self.check.port().is_some_and(is_declared);
        self.is_overdue() || is_suspect
    }

    /// Only another probe shows that the start is over. A log can name a port long before the last one opens.
    fn is_up_elsewhere(&self) -> bool {
        let has_answered = |other: Check| other.role == Role::Startup || other.times_failed() == 0;
        self.failing_for >= SHORT_GRACE
            && Case::new(self.check, None, self.up).passing().any(|other| other.port().is_some() && has_answered(other))
    }

    pub fn explain(&self, log: Option<&Log>) -> Option<Finding> {
        let (check, cx) = (self.check, &self.check.cx);
        let case = Case { has_passed: self.has_passed, ..Case::new(check, log, self.up) };
        let is_worth_judging = self.needs_log() || case.reply.is_telling() || has_own_host(check);
        let fault = is_worth_judging.then(|| case.fault()).flatten();
        let is_plain = fault.as_ref().is_some_and(|fault| match fault.sureness {
            Sureness::Proven => true,
            Sureness::Sure => fault.detail == WRONG_PORT && self.is_up_elsewhere(),
            Sureness::Likely => false,
        });
        // The port may have opened since the kubelet last asked.
        let is_opening = case.reply == Reply::Refused
            && self.failing_for < 2 * GRACE
            && !self.has_passed
            && ports::announcement(&case).is_some();
        if !is_plain && (!self.is_overdue() || is_opening) {
            return None;
        }
        let problem = fault.as_ref().map_or("is failing", |fault| &fault.problem);
        let said = check.failure().map_or_else(|| Evidence::field("containerStatuses.ready", "false"), Evidence::event);
        let finding = Finding::new(NOT_READY, format!("{} runs, but its {} probe {problem}", cx.who(), check.role))
            .quoting(said)
            .note(format!("it has not been ready for {}", format_duration(self.failing_for)));
        Some(match fault {
            Some(fault) if fault.sureness > Sureness::Likely && fault.detail != TIMEOUT => {
                fault.apply(check, finding.retry(Retry::Futile("the same probe would fail again")))
            }
            Some(fault) => fault.apply(check, finding),
            None => {
                let advice = match case.has_passed || matches!(case.reply, Reply::Status(500..)) {
                    true => "find out what the program is waiting for:".to_owned(),
                    false => {
                        format!("check the {}Probe's port and path, and what the program is waiting for:", check.role)
                    }
                };
                let logs = cx.kubectl().command("logs", &[&cx.subject.name, "-c", cx.container?]);
                case.blame_program(finding).suggest(advice, logs)
            }
        })
    }
}

fn has_own_host(check: Check) -> bool {
    check.probe.and_then(|probe| probe.target()).is_some_and(|target| !target.host.is_empty())
}

/// `kubectl describe` does not say whether the startup probe has passed. No other probe runs until it has.
fn seems_started(cx: &RuleContext, since: Option<Timestamp>, up: Option<i64>) -> bool {
    let startup = Check::new(cx, Role::Startup);
    // A probe that cannot be run at all neither passes nor kills.
    let cannot_run = startup.failure().is_some_and(|failure| failure.message.contains("probe errored"));
    let last_failed = |check: Check| check.failures().next().and_then(Event::last_seen);
    // An earlier run's failure can seem to be of this one, since the ages are rounded.
    let has_run = |other: Check| other.has_failed_since(since) && last_failed(other) >= last_failed(startup);
    startup.probe.is_none()
        || startup.others().any(has_run)
        || !cannot_run && up > Some(startup.time_to_kill()) && !is_last_word(startup, since, up)
}

/// The startup probe fails enough to kill, and a readiness probe that had begun to fail would be on record. That counts
/// for more than the run's length, which is a guess where the text was pasted together over time.
fn is_last_word(startup: Check, since: Option<Timestamp>, up: Option<i64>) -> bool {
    let readiness = Check::new(&startup.cx, Role::Readiness);
    let is_fresh =
        |event: &Event| startup.cx.snapshot.age(event.last_seen()).is_some_and(|age| age.as_secs() <= startup.period());
    let would_show =
        (startup.threshold()..Event::BURST).contains(&startup.times_failed()) && up > Some(readiness.allowance());
    startup.has_failed_since(since) && (would_show || startup.failures().any(is_fresh))
}

/// Whether the readiness probe passed earlier in this run.
fn was_ready(check: Check, pod: &Pod, since: Option<Timestamp>) -> bool {
    /// Past this, the first failures may have expired.
    const EVENT_LIFETIME: SignedDuration = SignedDuration::from_hours(1);
    let Some(since) = since else { return false };
    let condition = pod.status.condition("ContainersReady").or(pod.status.condition("Ready"));
    if let Some(changed) = condition.and_then(|condition| condition.last_transition_time) {
        // After a restart, the kubelet may report the old run's end a moment late.
        return changed.duration_since(since).as_secs() > check.delay().saturating_add(5);
    }
    let Some(first) = check.failures().filter_map(Event::first_seen).min() else { return false };
    let startup = check.others().find(|other| other.role == Role::Startup).map_or(0, Check::allowance);
    let quiet = first.duration_since(since).saturating_sub(slack(&check.cx));
    quiet < EVENT_LIFETIME && quiet.as_secs() > check.delay().saturating_add(check.period()).saturating_add(startup)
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
