//! Judges one pod. Its status decides whether it is failing; events and logs only explain why.

use jiff::SignedDuration;

use super::container::{self, Examined};
use super::workloads::skipped_steps;
use super::{Analyzer, Assessment, Health, unseen};
use crate::k8s::{ContainerStatus, Event, Pod, has_succeeded, is_plainly_healthy};
use crate::rules::causes::{device, network, node, probe, runtime, unknown, volume};
use crate::rules::{Culprit, Evidence, Finding, RuleContext, Termination};
use crate::snapshot::{FOR_EVENTS, Gap, Need};
use crate::text::{format_duration, some_of};

/// A pod that shows neither progress nor a complaint for this long is stuck.
const STUCK_AFTER: SignedDuration = SignedDuration::from_mins(10);
const PROGRESS_EVENTS: &[&str] = &["Pulling", "Pulled", "Created", "Started"];

pub fn assess(analyzer: &Analyzer, pod: &Pod) -> Assessment {
    let subject = pod.subject();
    let events = analyzer.snapshot.events_for(&subject, &pod.metadata.uid, need_for_events(analyzer, pod));
    let cx = RuleContext {
        snapshot: analyzer.snapshot,
        subject: &subject,
        pod: Some(pod),
        container: None,
        events: &events,
    };
    let mut assessment = Assessment::new(Health::Succeeded);
    if pod.status.phase.is_empty() && pod.status.conditions.is_empty() && pod.status.all_containers().next().is_none() {
        assessment.health = Health::in_progress("without a status");
        assessment.gaps.push(Gap::new(format!("{subject} has no status"), "whether it is failing").affecting_verdict());
        return assessment;
    }
    if has_succeeded(pod) && cx.events_with(&["Evicted"]).next().is_none() {
        return assessment;
    }
    assessment.findings = explain(analyzer, &cx, pod, &mut assessment);
    assessment.health = match assessment.findings.is_empty() {
        true => health_without_findings(&cx, pod),
        false if pod.is_finished() => Health::Failed,
        false => Health::Failing,
    };
    if assessment.findings.is_empty() && pod.metadata.deletion_timestamp.is_none() {
        assessment.gaps.extend(analyzer.scheduling.gap_of_gated(pod));
        assessment.gaps.extend(super::unseen::of_described_pod(&cx, pod));
    }
    let is_in_flux = !pod.is_ready() || pod.metadata.deletion_timestamp.is_some();
    if is_in_flux && let Health::InProgress(doing) = &assessment.health {
        assessment.starting.push((subject.clone(), doing.clone()));
    }
    assessment.gaps.extend(unseen::of_pod(analyzer.snapshot, pod, &events, &assessment));
    assessment
}

fn need_for_events(analyzer: &Analyzer, pod: &Pod) -> Option<Need> {
    match is_plainly_healthy(pod) {
        // Without them, a pod that cannot mount a volume looks like one that is starting.
        false if !pod.is_ready() => Some(FOR_EVENTS.affecting_verdict()),
        false => Some(FOR_EVENTS),
        // Only an event tells a pod that finished from one that exited with 0 when it was evicted.
        true => (pod.is_finished() && analyzer.snapshot.selection.names(&pod.subject())).then_some(FOR_EVENTS),
    }
}

/// What happened to the whole pod comes first, because its containers' exits are then consequences.
fn explain(analyzer: &Analyzer, cx: &RuleContext, pod: &Pod, assessment: &mut Assessment) -> Vec<Finding> {
    if let Some(finding) = node::explain_disruption(cx, pod) {
        return vec![finding];
    }
    if pod.metadata.deletion_timestamp.is_some() {
        return earlier_failures(cx, pod);
    }
    let mut findings = if pod.is_unscheduled() { analyzer.scheduling.findings(pod) } else { setup_failures(cx, pod) };
    for status in containers_at_fault(pod) {
        let cx = cx.in_container(&status.name);
        let Examined { finding, wanted_log } = container::examine(&cx, pod, status);
        assessment.wanted_logs.extend(wanted_log);
        let Some(finding) = finding else {
            assessment.notes.extend(container::note_on_last_run(&cx, pod, status));
            continue;
        };
        if !findings.iter().any(|earlier| earlier.summary == finding.summary) {
            findings.push(finding);
        }
    }
    if pod.status.reason == "DeadlineExceeded" {
        // Only a container that could never start says more than the deadline that stopped the rest.
        findings.retain(|finding| finding.exit.is_none());
        assessment.wanted_logs.clear();
        let evidence = Evidence::field("status.message", &pod.status.message);
        findings.push(runtime::deadline_exceeded(cx, pod.spec.active_deadline_seconds, evidence));
    }
    if findings.is_empty() {
        let finding = finished_in_service(cx, pod).or_else(|| probe::explain_readiness_gates(cx, pod));
        findings.extend(finding.or_else(|| unexplained(cx, pod)));
    }
    findings
}

/// A main container with a restart policy of its own may finish for good, and a pod is only Ready while all run.
fn finished_in_service(cx: &RuleContext, pod: &Pod) -> Option<Finding> {
    let is_unready = pod.status.phase == "Running" && pod.status.condition("Ready").is_some_and(|it| it.is_false());
    if !is_unready || pod.spec.restart_policy != "Always" || !pod.spec.is_service() {
        return None;
    }
    let mut lasting =
        pod.status.container_statuses.iter().filter(|it| pod.spec.restart_policy_of(&it.name) != "Always");
    let (name, ended) = lasting.find_map(|status| Some((&status.name, status.state.terminated.as_deref()?)))?;
    let summary = format!("container {name} has finished and is not restarted, so the pod never becomes Ready");
    let finding = Finding::new(runtime::EXITED, summary)
        .blaming(Culprit::in_container(cx.snapshot, pod, name, "restartPolicy"))
        .quoting(Termination { ended, is_previous: false }.evidence())
        .advise("make it an init container, or keep its program running");
    Some(Finding { failed_container: Some(name.clone()), reason: "Completed".to_owned(), ..finding })
}

fn containers_at_fault(pod: &Pod) -> impl Iterator<Item = &ContainerStatus> {
    let skipped = skipped_steps(pod);
    pod.status.all_containers().filter(move |status| !skipped.contains(&status.name.as_str()))
}

/// Mounts and the sandbox fail before any container has a status of its own to say so.
fn setup_failures(cx: &RuleContext, pod: &Pod) -> Vec<Finding> {
    let is_being_created = |status: &ContainerStatus| {
        status
            .state
            .waiting
            .as_ref()
            .is_some_and(|waiting| matches!(waiting.reason.as_str(), "ContainerCreating" | "PodInitializing" | ""))
    };
    let has_sandbox = pod.status.condition("PodReadyToStartContainers").is_some_and(|ready| ready.is_true());
    let is_done = |status: &ContainerStatus| status.state.terminated.is_some();
    let mut statuses = pod.status.all_containers();
    let awaits_setup = pod.status.phase == "Pending" || statuses.any(is_being_created);
    if has_sandbox
        || pod.is_finished()
        || !awaits_setup
        || !pod.status.all_containers().all(|s| is_being_created(s) || is_done(s))
    {
        return Vec::new();
    }
    let progress = cx.events_with(PROGRESS_EVENTS).next().and_then(Event::last_seen);
    let since_progress: Vec<&Event> =
        cx.events.iter().copied().filter(|event| progress.is_none() || event.last_seen() > progress).collect();
    let cx = RuleContext { events: &since_progress, ..*cx };
    // The kubelet mounts first, so any word about the sandbox means that the mounts worked.
    match network::explain_sandbox(&cx).or_else(|| device::explain_preparation(&cx)) {
        Some(finding) => vec![finding],
        None => volume::explain_mounts(&cx),
    }
}

fn health_without_findings(cx: &RuleContext, pod: &Pod) -> Health {
    let is_service = pod.spec.is_service();
    let gates = &pod.spec.scheduling_gates;
    Health::InProgress(match pod.status.phase.as_str() {
        _ if pod.metadata.deletion_timestamp.is_some() => "being deleted".to_owned(),
        "Succeeded" => return Health::Succeeded,
        _ if pod.is_ready() && is_service => return Health::Ready,
        _ if pod.is_ready() => "running".to_owned(),
        _ if !gates.is_empty() => {
            format!("held by the scheduling gate {}", some_of(gates.iter().map(|gate| &gate.name), 3))
        }
        _ if pod.is_unscheduled() => "waiting to be scheduled".to_owned(),
        _ if is_pulling(cx) => "pulling an image".to_owned(),
        "Running" if is_service => "not ready yet".to_owned(),
        "Running" => "running".to_owned(),
        _ if pod.status.init_container_statuses.iter().any(|status| status.state.running.is_some()) => {
            "running its init containers".to_owned()
        }
        _ => "starting".to_owned(),
    })
}

fn is_pulling(cx: &RuleContext) -> bool {
    cx.events_with(PROGRESS_EVENTS).next().is_some_and(|event| event.reason == "Pulling")
}

/// A pod that is being deleted no longer matters, unless it is named. Being stopped explains any vaguer exit.
fn earlier_failures(cx: &RuleContext, pod: &Pod) -> Vec<Finding> {
    let statuses = containers_at_fault(pod).filter(|_| cx.snapshot.selection.names(cx.subject));
    let findings =
        statuses.filter_map(|status| container::examine(&cx.in_container(&status.name), pod, status).finding);
    findings.filter(|finding| finding.cause == runtime::OOM_KILLED || finding.reason == "CrashLoopBackOff").collect()
}

/// Never healthy by default: a pod that failed or is stuck gets a finding even when no rule applies.
fn unexplained(cx: &RuleContext, pod: &Pod) -> Option<Finding> {
    let status = &pod.status;
    if !matches!(status.phase.as_str(), "Pending" | "Running" | "Succeeded" | "") {
        let finding = unknown(cx, format!("the pod's phase is {}, and no container says why", status.phase));
        let said = format!("{} {} {}", status.phase, status.reason, status.message);
        return Some(finding.quoting(Evidence::field("status", said)));
    }
    let is_at_work = status
        .all_containers()
        .any(|container| container.state.running.is_some() || container.state.terminated.is_some());
    let last_change = status.conditions.iter().map(|condition| condition.last_transition_time).max().flatten();
    let idle = cx.snapshot.age(last_change.or(pod.metadata.creation_timestamp)).filter(|idle| *idle > STUCK_AFTER)?;
    if is_at_work || pod.is_ready() || is_pulling(cx) || !pod.spec.scheduling_gates.is_empty() {
        return None;
    }
    let evidence = Evidence::field("status.phase", format!("{} for {}", status.phase, format_duration(idle.as_secs())));
    Some(match (pod.is_unscheduled(), pod.spec.scheduler_name.as_str()) {
        (true, scheduler) => unknown(cx, "no scheduler has given a verdict on the pod")
            .quoting(evidence)
            .advise(format!("check that the scheduler {scheduler} is installed and running")),
        (false, _) => unknown(cx, "the pod has a node, but its containers are not starting")
            .quoting(evidence)
            .suggest("check the node's kubelet:", cx.describe_node_command()),
    })
}
