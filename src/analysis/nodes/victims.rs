//! Makes the findings of a pod follow the trouble of its node.

use jiff::SignedDuration;

use crate::analysis::{Assessment, Health};
use crate::k8s::{Kind, Pod};
use crate::rules::causes::node::{DISK_FULL, EVICTED, FOR_NODE, LOST, NodeTrouble, RUNTIME_DOWN, Trouble};
use crate::rules::causes::{UNKNOWN, network};
use crate::rules::{AtFault, Finding, Retry, Stage};
use crate::snapshot::Snapshot;

/// A kubelet that works reports on a new pod within this time.
const PICKUP_TIME: SignedDuration = SignedDuration::from_secs(30);
/// Few pods take longer to start.
const START_TIME: SignedDuration = SignedDuration::from_mins(2);

pub fn check(snapshot: &Snapshot, pod: &Pod, assessment: &mut Assessment) {
    let is_suspect = |finding: &Finding| blames_node(finding) || is_stuck(finding, pod);
    // Most users may not read nodes, so only a pod that points at its node is worth the request and the gap.
    let need = (is_late(snapshot, pod, assessment) || assessment.findings.iter().any(is_suspect)).then_some(FOR_NODE);
    if pod.spec.node_name.is_empty() || need.is_none() && (pod.is_ready() || pod.is_finished()) {
        return;
    }
    let node = snapshot.ask_for_node(&pod.spec.node_name, need).found();
    let Some(trouble) = node.and_then(|node| NodeTrouble::of(snapshot, node)) else { return };
    for finding in assessment.findings.iter_mut().filter(|finding| follows(finding, pod, trouble.trouble)) {
        *finding = match finding.cause {
            cause if cause == UNKNOWN => Finding { evidence: finding.evidence.clone(), ..stranded(&trouble) },
            cause if cause == LOST && !pod.is_finished() && trouble.trouble != Trouble::Silent => {
                Finding { summary: summary(trouble.trouble), ..finding.clone() }.following(trouble.finding.clone())
            }
            _ => finding.clone().following(trouble.finding.clone()),
        };
    }
    if assessment.findings.is_empty() && trouble.trouble.stops_pods() && !pod.is_finished() {
        assessment.findings.push(stranded(&trouble));
        assessment.starting.clear();
        assessment.health = Health::Failing;
    }
}

/// Its kubelet should have done something by now, and has not complained either.
fn is_late(snapshot: &Snapshot, pod: &Pod, assessment: &Assessment) -> bool {
    let is_past = |moment, limit| snapshot.age(moment).is_some_and(|age| age > limit);
    let allowed = if pod.status.all_containers().next().is_none() { PICKUP_TIME } else { START_TIME };
    let is_unstarted = pod.status.phase == "Pending" && is_past(pod.metadata.creation_timestamp, allowed);
    assessment.findings.is_empty() && (is_unstarted || is_past(pod.metadata.deletion_timestamp, PICKUP_TIME))
}

/// For a pod that shows nothing wrong itself.
pub fn stranded(NodeTrouble { trouble, finding: root }: &NodeTrouble) -> Finding {
    let mut finding = Finding::new(root.cause, summary(*trouble));
    if *trouble == Trouble::NoRuntime {
        finding =
            finding.retry(Retry::Wait("the node cannot stop the pod either, and carries on once its runtime is back"));
    }
    let finding = root.evidence.iter().cloned().fold(finding, Finding::quoting);
    Finding { actions: root.actions.clone(), ..finding }.following(root.clone())
}

fn summary(trouble: Trouble) -> String {
    format!("the pod's node {}", trouble.state())
}

fn blames_node(finding: &Finding) -> bool {
    finding.culprit.as_ref().map_or(finding.cause.at_fault == AtFault::Node, |it| it.object.kind == Kind::NODE)
}

/// It does not start or does not stop, and nothing says why.
fn is_stuck(finding: &Finding, pod: &Pod) -> bool {
    let is_in_transit = pod.status.phase == "Pending" || pod.metadata.deletion_timestamp.is_some();
    finding.cause == UNKNOWN && is_in_transit || finding.cause.id == "delete.stuck"
}

/// A program that crashed before its node went down has a fault of its own.
fn follows(finding: &Finding, pod: &Pod, trouble: Trouble) -> bool {
    let is = |cause| finding.cause == cause && blames_node(finding);
    let is_by_taint = finding.culprit.as_ref().is_some_and(|culprit| culprit.field.is_some());
    let is_drained =
        finding.evidence.iter().any(|it| it.source.contains("DisruptionTarget") && !it.text.contains("Kubelet"));
    match trouble {
        Trouble::Silent | Trouble::NoRuntime | Trouble::NotReady if pod.is_finished() => is(LOST) || is(RUNTIME_DOWN),
        Trouble::Silent | Trouble::NoRuntime | Trouble::NotReady => {
            blames_node(finding) || is_stuck(finding, pod) || finding.cause.stage == Stage::Readiness
        }
        Trouble::NoNetwork => is(network::SANDBOX) || is(LOST) && !pod.is_finished(),
        Trouble::LowOnDisk => is(DISK_FULL) || is(EVICTED) && !is_by_taint,
        Trouble::LowOn(_) => is(EVICTED) && !is_by_taint,
        Trouble::Cordoned => is(EVICTED) && !is_by_taint && is_drained,
    }
}
