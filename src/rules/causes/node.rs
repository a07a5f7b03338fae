//! Pods that their node or the scheduler took away.

use super::{config, schedule, security};
use crate::k8s::Condition;
use crate::k8s::{Kind, Pod};
use crate::rules::{
    Advice, AtFault, Cause, Evidence, Fallback, Finding, Input, Matcher, Retry, Rule, RuleContext, RuleScope, Stage,
    WaitPolicy,
};
use crate::snapshot::Need;
use crate::text::{capture, pattern, says};
use crate::workloads::{self, Phase};

pub const ALL: &[Cause] = &[EVICTED, LOST, PREEMPTED, DISK_FULL];

pub const EVICTED: Cause = Cause {
    id: "node.evicted",
    reason: "Evicted",
    meaning: "The pod was evicted, or the kubelet rejected it.",
    retry: Retry::Helps("a new pod may get a node with room"),
    stage: Stage::Node,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Unknown,
    details: &[],
    remedy: "Request what the pod really uses, so that it is not the first to go.",
};

pub const LOST: Cause = Cause {
    id: "node.lost",
    reason: "NodeLost",
    meaning: "The pod's node shut down, restarted or stopped answering.",
    retry: Retry::Helps("a new pod gets a working node"),
    stage: Stage::Node,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Node,
    details: &[],
    remedy: "Run it again, and check the node.",
};

pub const PREEMPTED: Cause = Cause {
    id: "node.preempted",
    reason: "Preempted",
    meaning: "The pod was stopped to make room for one of higher priority.",
    retry: Retry::Helps("a new pod runs once there is room"),
    stage: Stage::Node,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Unknown,
    details: &[],
    remedy: "Run it again, or give it a higher priority.",
};

pub const DISK_FULL: Cause = Cause {
    id: "node.disk-full",
    reason: "NodeDiskFull",
    meaning: "The node has no disk space left for the image or the container.",
    retry: Retry::Helps("the kubelet frees space, and another node may have more"),
    stage: Stage::Node,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Node,
    details: &[],
    remedy: "Free space on the node, or use a smaller image.",
};

pub const RULES: &[Rule] = &[Rule {
    cause: DISK_FULL,
    inputs: &[Input::Pull, Input::Config, Input::Start, Input::Sandbox, Input::Mount],
    scope: RuleScope::Any,
    matcher: Matcher::Phrases(&["no space left on device"]),
    advice: Advice::FromText(full_disk),
    example: "failed to extract layer: write /var/lib/containerd/a: no space left on device",
}];

/// What the node, the scheduler or an operator did to the pod as a whole.
pub fn explain_disruption(cx: &RuleContext, pod: &Pod) -> Option<Finding> {
    let status = &pod.status;
    let by_kubelet = explain_reason(cx, &status.reason, Evidence::field("status.message", &status.message));
    // A pod that exits with 0 when it is evicted over storage has only the event to show for it.
    let by_event = || {
        explain_reason(
            cx,
            "Evicted",
            Evidence::event(cx.events_with(&["Evicted"]).next().filter(|_| pod.is_finished())?),
        )
    };
    by_kubelet
        .or_else(|| marked_for_disruption(cx, pod))
        .or_else(by_event)
        .or_else(|| explain_unreachable_node(cx, pod))
}

fn explain_reason(cx: &RuleContext, reason: &str, evidence: Evidence) -> Option<Finding> {
    let evidence = if evidence.text.is_empty() { Evidence::field("status.reason", reason) } else { evidence };
    let rejected = |cause, why: &str| Finding::new(cause, format!("the kubelet rejected the pod: {why}"));
    let finding = match reason {
        "Evicted" => evicted(cx, &evidence.text),
        "Preempting" => preempted(cx),
        "Terminated" | "Shutdown" | "NodeShutdown" => lost(cx, "the pod's node shut down"),
        "NodeLost" => lost(cx, "the pod's node stopped answering"),
        "UnexpectedAdmissionError" if let Some(finding) = super::gpu::explain_admission(cx, &evidence) => finding,
        "UnexpectedAdmissionError" | "TopologyAffinityError" => {
            rejected(EVICTED, "it could not allocate its devices or CPUs")
                .suggest("check the node's device plugin:", cx.describe_node_command())
        }
        "NodeAffinity" | "NodePorts" | "NodeName" | "PodOSNotSupported" | "PodOSSelectorNodeLabelDoesNotMatch" => {
            suggest_rerun(
                cx,
                rejected(schedule::AFFINITY, "it does not match the pod's constraints")
                    .retry(Retry::Helps("the scheduler would pick a node afresh")),
            )
        }
        "SysctlForbidden" | "AppArmor" => {
            rejected(security::ADMISSION_DENIED, "its kubelet forbids a security setting")
                .advise("remove that setting, or allow it on the node")
        }
        "SMTAlignmentError" | "PodFeatureUnsupported" | "InitContainerRestartPolicyForbidden" => {
            rejected(config::INVALID, "it does not support the pod's spec")
                .advise("correct what the quoted message names")
        }
        _ => {
            let resource = reason.strip_prefix("OutOf")?;
            let finding = rejected(schedule::INSUFFICIENT_RESOURCES, &format!("it has too little {resource} free"));
            suggest_rerun(cx, finding.retry(Retry::Helps("the scheduler would pick a node with room")))
        }
    };
    Some(Finding { reason: reason.to_owned(), ..finding }.quoting(evidence))
}

fn marked_for_disruption(cx: &RuleContext, pod: &Pod) -> Option<Finding> {
    // The mark can outlive a disruption that was called off.
    let is_going = pod.metadata.deletion_timestamp.is_some() || pod.is_finished();
    let Some(mark) = pod.status.condition("DisruptionTarget").filter(|mark| mark.is_true()) else {
        let event = cx.events_with(&["Preempted"]).next().filter(|_| is_going)?;
        return Some(preempted(cx).quoting(Evidence::event(event)));
    };
    if !is_going && cx.snapshot.age(mark.last_transition_time).is_some_and(|age| age > STALE_DISRUPTION_TARGET) {
        return None;
    }
    let finding = match mark.reason.as_str() {
        reason if reason.starts_with("Preemption") => preempted(cx),
        "DeletionByTaintManager" => lost(cx, "the pod's node got a NoExecute taint, as unreachable nodes do").likely(),
        "DeletionByPodGC" => lost(cx, "the pod's node no longer exists"),
        "TerminationByKubelet" if says(&mark.message, &["shutdown", "shutting down"]) => {
            lost(cx, "the pod's node shut down")
        }
        "TerminationByKubelet" => evicted(cx, &mark.message),
        _ if cx.events_with(&["Preempted"]).next().is_some() => preempted(cx),
        _ => suggest_rerun(
            cx,
            Finding::new(EVICTED, "the pod was evicted through the API, as a drain or an autoscaler does"),
        ),
    };
    Some(finding.quoting(Evidence::field("condition DisruptionTarget", format!("{} {}", mark.reason, mark.message))))
}

const NOT_READY_GRACE: jiff::SignedDuration = jiff::SignedDuration::from_mins(2);
const STALE_DISRUPTION_TARGET: jiff::SignedDuration = jiff::SignedDuration::from_mins(2);

/// When a kubelet falls silent, its pods' container statuses freeze, and only `Ready` is turned off.
fn explain_unreachable_node(cx: &RuleContext, pod: &Pod) -> Option<Finding> {
    if pod.is_ready() || pod.is_finished() {
        return None;
    }
    let statuses = &pod.status.container_statuses;
    let is_frozen =
        !statuses.is_empty() && statuses.iter().all(|status| status.ready && status.state.running.is_some());
    let finding = || lost(cx, "the pod's node stopped answering");
    if pod.status.phase == "Unknown" {
        return Some(finding().quoting(Evidence::field("status.phase", "Unknown")));
    }
    if let Some(event) = cx.events_with(&["NodeNotReady"]).next().filter(|_| is_frozen) {
        return Some(finding().quoting(Evidence::event(event)));
    }
    let is_turned_off = |ready: &&Condition| ready.is_false() && matches!(ready.reason.as_str(), "" | "NodeNotReady");
    let turned_off = pod.status.condition("Ready").filter(|ready| is_frozen && is_turned_off(ready));
    // Most users may not read nodes, so only a pod that looks frozen is worth the request and the gap.
    let need = turned_off.map(|_| Need::new("whether the pod's node has stopped answering"));
    let node = cx.snapshot.ask_for_node(&pod.spec.node_name, need).found();
    if let Some(ready) = node.and_then(|node| node.condition("Ready")).filter(|ready| ready.status == "Unknown") {
        return Some(finding().quoting(Evidence::field("node condition Ready", &ready.message)));
    }
    let ready = turned_off?;
    cx.snapshot.age(ready.last_transition_time).filter(|age| *age > NOT_READY_GRACE)?;
    Some(
        finding()
            .likely()
            .quoting(Evidence::field("condition Ready", "False, while every container was last reported ready")),
    )
}

fn evicted(cx: &RuleContext, message: &str) -> Finding {
    if says(
        message,
        &["exceeded its local ephemeral storage limit", "exceeds the total limit of containers", "exceeds the limit"],
    ) {
        return Finding::new(EVICTED, "the pod was evicted for exceeding its own storage limit")
            .retry(Retry::Futile("it would write as much again"))
            .advise("raise the ephemeral-storage limit or the emptyDir's sizeLimit, or write to a persistent volume");
    }
    match capture(pattern!(r"low on resource: \[?([a-zA-Z-]+)"), message) {
        Some(resource) => suggest_rerun(
            cx,
            Finding::new(EVICTED, format!("the pod was evicted from a node that ran low on {resource}")),
        )
        .advise(format!("request as much {resource} as it really uses, so that it is not the first to go")),
        None => suggest_rerun(cx, Finding::new(EVICTED, "the pod was evicted from its node")),
    }
}

fn preempted(cx: &RuleContext) -> Finding {
    suggest_rerun(cx, Finding::new(PREEMPTED, "the pod was preempted for one of higher priority"))
        .advise("to keep it from recurring, give it a higher priorityClassName")
}

fn lost(cx: &RuleContext, summary: &str) -> Finding {
    suggest_rerun(cx, Finding::new(LOST, summary).suggest("check the node:", cx.describe_node_command()))
}

/// The runtime has no record of how the container ended, as after a reboot.
pub fn container_status_unknown(cx: &RuleContext, evidence: Evidence) -> Finding {
    lost(cx, &format!("the node lost track of {}, as it does when it restarts", cx.who())).likely().quoting(evidence)
}

fn full_disk(cx: &RuleContext, _: &Evidence) -> Option<Finding> {
    let finding = Finding::new(DISK_FULL, "the node's disk is full");
    Some(finding.suggest("free space on the node, or use a smaller image:", cx.describe_node_command()))
}

/// Nothing in the cluster runs a bare pod again, nor a Job that has used up its retries.
fn suggest_rerun(cx: &RuleContext, finding: Finding) -> Finding {
    let owner = cx.pod.and_then(|pod| cx.snapshot.owner(&pod.metadata));
    let failed_job = owner.filter(|owner| owner.is(Kind::JOB) && workloads::phase(owner) == Phase::Failed);
    let bare_pod = cx.pod.filter(|pod| pod.metadata.owner().is_none()).map(|pod| format!("pod/{}", pod.metadata.name));
    match bare_pod.or(failed_job.map(|job| format!("job/{}", job.metadata.name))) {
        Some(target) => finding.suggest("run it again:", cx.kubectl().nbv("retry", &[&target])),
        None if finding.actions.is_empty() => finding.advise("let its owner replace it"),
        None => finding,
    }
}
