//! Finds the call that a container fails of, and gives its finding the cause and the root that the call leads to.

use super::lead::{address_of, is_telemetry, of_calls, of_settings};
use super::names::Host;
use super::settings::{self, FOR_SETTINGS, Setting};
use super::trace::{Caller, Obstacle, State};
use super::wording::{explain, keep_cause, untraced};
use crate::analysis::{Analyzer, Assessment, Health};
use crate::k8s::{Consulted, ContainerStatus, Pod};
use crate::rules::calls::{FailedCall, Symptom, failed_calls};
use crate::rules::causes::{notebook, probe, runtime};
use crate::rules::log::Log;
use crate::rules::{Cause, Finding};
use crate::snapshot::{LogSource, Lookup, Need, Query};

const FOR_CALLS: Need = Need::new("calls that fail while a pod stays Ready");
/// How many lines from the end of a log a failed call still counts.
const RECENT_LINES: usize = 100;
/// A program may print this many lines between the call that failed and its exit.
const LAST_WORDS: usize = 5;
const REPEATED: usize = 3;
const MOST_CALLS: usize = 10;

pub fn follow(analyzer: &Analyzer, pod: &Pod, assessment: &mut Assessment) {
    if pod.metadata.deletion_timestamp.is_some() || assessment.findings.is_empty() && pod.is_finished() {
        return;
    }
    analyzer.links.visits.within(pod.subject(), || {
        if !assessment.findings.is_empty() {
            for finding in std::mem::take(&mut assessment.findings) {
                let findings = follow_failure(analyzer, pod, finding, &mut assessment.wanted_logs);
                assessment.findings.extend(findings);
            }
        } else if let Some(finding) =
            pod.status.all_containers().find_map(|it| follow_running(analyzer, pod, it, &mut assessment.notes))
        {
            assessment.findings.push(finding);
            assessment.starting.clear();
            assessment.health = Health::Failing;
        }
    });
}

/// Those that say no more than that the program exited or is stuck give way to the call. The others keep their cause.
fn gives_way(cause: Cause) -> bool {
    cause == runtime::APP_ERROR || cause == probe::INIT_STUCK
}

fn follow_failure(analyzer: &Analyzer, pod: &Pod, finding: Finding, wanted_logs: &mut Vec<LogSource>) -> Vec<Finding> {
    let snapshot = analyzer.snapshot;
    let is_probed = [probe::NOT_READY, probe::PROBE_KILLED].contains(&finding.cause);
    let has_exited = finding.exit.is_some() && !is_probed;
    let was_killed = has_exited && finding.exit.as_ref().is_some_and(|exit| (129..160).contains(&exit.code));
    let is_vague =
        gives_way(finding.cause) || is_probed || [notebook::CELL_ERROR, runtime::EXITED].contains(&finding.cause);
    let status = pod.status.all_containers().find(|status| Some(&status.name) == finding.failed_container.as_ref());
    let Some(status) = status.filter(|_| is_vague && !was_killed && finding.detail.is_none() && finding.root.is_none())
    else {
        return vec![finding];
    };
    let source = LogSource::of(pod, &status.name, finding.exit.is_some() && status.state.terminated.is_none());
    let tail =
        snapshot.log(&source).or_else(|| snapshot.log(&LogSource { previous: !source.previous, ..source.clone() }));
    if tail.is_none()
        && snapshot.ask(Query::Log(source.clone()), None) == Lookup::NotFetched
        && snapshot.coverage.from_cluster
    {
        wanted_logs.extend((!wanted_logs.contains(&source)).then_some(source));
        return vec![finding];
    }
    let log = Log::of_tail(&status.name, tail);
    let mut calls = open_calls(&log);
    calls.retain(|call| !has_exited || !log.raised_anew_after(call.line) && is_near_end(&log, call));
    let says_else = calls.is_empty() && log.final_error().is_some();
    if says_else && has_exited {
        return vec![finding];
    }
    let Some(caller) = caller(analyzer, pod, status, if has_exited { State::Exited } else { State::Failing }) else {
        return vec![finding];
    };
    // Without a word of a call, an exit is blamed only on an address that the command itself has.
    let is_suspect = |setting: &Setting| !has_exited && !says_else || tail.is_none() || setting.is_in_command();
    let lead = of_calls(&caller, &calls).or_else(|| of_settings(&caller, is_suspect));
    match lead {
        Some(lead) if gives_way(finding.cause) => {
            let Finding { reason, failed_container, exit, lacks_log, .. } = finding;
            vec![Finding { reason, failed_container, exit, lacks_log, ..explain(&caller, &log, lead) }]
        }
        Some(lead) => keep_cause(&caller, &log, lead, finding),
        None => {
            match calls.iter().find(|call| explains_exit(&log, call)).filter(|_| finding.cause == runtime::APP_ERROR) {
                Some(call) => vec![untraced(&caller, &log, call, finding)],
                None => vec![finding],
            }
        }
    }
}

/// A container that runs, and may well be Ready, fails only if its log has a call that the objects prove cannot work.
fn follow_running(
    analyzer: &Analyzer,
    pod: &Pod,
    status: &ContainerStatus,
    notes: &mut Vec<String>,
) -> Option<Finding> {
    let (snapshot, links) = (analyzer.snapshot, &analyzer.links);
    status.state.running.as_ref()?;
    let (source, namespace) = (LogSource::of(pod, &status.name, false), &pod.metadata.namespace);
    let is_wanted = snapshot.coverage.from_cluster && (links.visits.is_following() || links.directory.is_sampled(pod));
    if is_wanted
        && links.directory.ask_for_services(namespace).is_known()
        && !links.directory.services(namespace).is_empty()
    {
        snapshot.ask(Query::Log(source.clone()), FOR_CALLS);
    }
    let tail = snapshot.log(&source);
    let is_waiting = pod.status.phase == "Pending";
    if tail.is_none() && !is_waiting {
        return None;
    }
    let log = Log::of_tail(&status.name, tail);
    let mut calls = open_calls(&log);
    calls.retain(|call| call.goes_on() && !call.is_old(snapshot.now));
    if calls.is_empty() && !is_waiting {
        return None;
    }
    let caller = caller(analyzer, pod, status, State::Running)?;
    let of_command = || of_settings(&caller, |setting| is_waiting && setting.is_in_command());
    let Some(lead) = of_calls(&caller, &calls).or_else(of_command) else {
        notes.extend(calls.iter().find_map(|call| unexplained_note(&caller, call)));
        return None;
    };
    // Pods that start together wait for each other for a while, and telemetry is often left without its collector.
    if matches!(lead.obstacle, Obstacle::Starting | Obstacle::Loop) || is_telemetry(&lead.address) && pod.is_ready() {
        return None;
    }
    Consulted::note_log(pod.subject());
    let reason = if pod.is_ready() { "DependencyUnreachable" } else { "NotReady" }.to_owned();
    Some(Finding { reason, failed_container: Some(status.name.clone()), ..explain(&caller, &log, lead) })
}

/// It may have got through since without saying so, so this is not even a warning.
fn unexplained_note(caller: &Caller, call: &FailedCall) -> Option<String> {
    let address = address_of(caller, call).filter(|_| call.symptom.is_definite() && call.times >= REPEATED)?;
    let Host::Service { service, .. } = caller.resolve(&address) else { return None };
    let (pod, name) = (caller.pod.subject(), service.name());
    Consulted::note_log(pod.clone());
    Some(format!("the log of {pod} ends in failed calls to {address}, and nothing shows a fault of service {name}"))
}

fn caller<'c, 'a>(
    analyzer: &'c Analyzer<'a>,
    pod: &'c Pod,
    status: &ContainerStatus,
    state: State,
) -> Option<Caller<'c, 'a>> {
    let container = pod.spec.container(&status.name)?;
    let settings = settings::of(analyzer.snapshot, pod, container, Some(FOR_SETTINGS), true);
    Some(Caller { analyzer, pod, settings, state })
}

fn open_calls(log: &Log) -> Vec<FailedCall<'_>> {
    failed_calls(log, RECENT_LINES).into_iter().filter(|call| !call.is_over(log)).take(MOST_CALLS).collect()
}

fn is_near_end(log: &Log, call: &FailedCall) -> bool {
    log.final_error().is_none_or(|error| error.index <= call.line.index + LAST_WORDS || Symptom::of(error).is_some())
}

/// Whether the log alone shows that the program exited because of this call.
fn explains_exit(log: &Log, call: &FailedCall) -> bool {
    let giving_up = &["giving up", "gave up", "*retries*", "attempts", "exiting", "aborting"];
    let is_last = log
        .final_error()
        .is_some_and(|error| error.index <= call.line.index || Symptom::of(error).is_some() || error.says(giving_up));
    let is_clear = match call.symptom {
        Symptom::NoSuchName | Symptom::LookupFailed | Symptom::Refused => true,
        Symptom::TimedOut | Symptom::Reset => !call.addresses.is_empty(),
        Symptom::Failed => call.addresses.first().is_some_and(|address| address.port.is_some()),
        Symptom::Waiting | Symptom::ServerError => false,
    };
    is_last && is_clear && !call.line.is_warning()
}
