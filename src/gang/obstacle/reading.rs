//! The detail and the culprit of an obstacle that is known only from the scheduler's words.

use super::blame;
use crate::gang::filter::{Filter, NearestReasons, taint_in};
use crate::gang::fit::predicates::{
    affinity_terms, anti_affinity_terms, is_cordoned_for, is_health_taint, matches_labels, matches_selector,
    untolerated,
};
use crate::gang::fit::{POD_SLOTS, requests_of};
use crate::gang::verdict::SchedulerVerdict;
use crate::k8s::{Node, Pod, PodSpec};
use crate::rules::Finding;
use crate::rules::causes::schedule::Constraint;
use crate::snapshot::Snapshot;
use crate::text::{capture, pattern, says};

/// The scheduler stops at a cordon or a taint, and so never says that those are the nodes which the pod's selector
/// wants. A file that has too few nodes for the fit may still show it.
pub fn nearest_reasons<'a>(pod: &Pod, verdict: &'a SchedulerVerdict, snapshot: &Snapshot) -> NearestReasons<'a> {
    let nearest = NearestReasons::of(&verdict.message, &verdict.quote.text, &pod.spec);
    let wanted = troubled_nodes(pod, snapshot);
    let Some(first) = wanted.first().filter(|_| nearest.filter == Some(Filter::NodeLabels)) else { return nearest };
    let filter = if is_cordoned_for(&pod.spec, first) { Filter::Cordon } else { Filter::Taint };
    let is_its = |reason: &&str| {
        Filter::named_in(reason) == Some(filter) && taint_in(reason).is_none_or(|(key, _)| first.taint(key).is_some())
    };
    match verdict.message.reasons().filter(is_its).collect::<Vec<_>>() {
        reasons if reasons.is_empty() || !is_choosy(&pod.spec) => nearest,
        reasons => NearestReasons { filter: Some(filter), reasons, is_sole: false },
    }
}

fn is_choosy(spec: &PodSpec) -> bool {
    spec.affinity.is_some() || Constraint::on_node_labels(spec) == Some(Constraint::NodeSelector)
}

/// The nodes at hand that the pod is meant for, if a cordon or ill health keeps it off every one.
fn troubled_nodes<'a>(pod: &Pod, snapshot: &'a Snapshot) -> Vec<&'a Node> {
    let spec = &pod.spec;
    let is_meant =
        |node: &&Node| matches_labels(spec, node) && untolerated(spec, node).all(|it| is_health_taint(&it.key));
    let is_closed = |node: &Node| is_cordoned_for(spec, node) || untolerated(spec, node).next().is_some();
    let meant = snapshot.nodes.iter().filter(is_meant);
    let mut nodes: Vec<&Node> =
        meant.map(|node| is_closed(node).then_some(node)).collect::<Option<_>>().unwrap_or_default();
    nodes.sort_by_key(|node| node.is_control_plane());
    nodes
}

pub fn with_culprit(
    finding: Finding,
    pod: &Pod,
    nearest: &NearestReasons,
    verdict: &SchedulerVerdict,
    snapshot: &Snapshot,
) -> Finding {
    let known = Some(pod).filter(|pod| !pod.metadata.name.is_empty());
    let is_unhealthy = |reason: &&str| match taint_in(reason) {
        Some((key, _)) => is_health_taint(key),
        None => !says(reason, &["taint*", "*nodetaints"]),
    };
    let troubled = troubled_nodes(pod, snapshot);
    let nodes = troubled.iter().map(|node| node.metadata.name.as_str()).chain(only_node(verdict, snapshot));
    let has_named_taint = nearest.reasons.iter().any(|reason| taint_in(reason).is_some());
    let is_sick = troubled.iter().any(|node| untolerated(&pod.spec, node).next().is_some());
    match nearest.filter {
        Some(Filter::Resources) => match short_resource(pod, nearest, verdict) {
            Some(resource) => blame::request(finding, &resource, known, snapshot),
            None => finding,
        },
        Some(Filter::Cordon) => blame::nodes(finding, nodes, snapshot),
        Some(Filter::Taint) if nearest.reasons.iter().all(is_unhealthy) || is_sick && !has_named_taint => {
            blame::nodes(finding, nodes, snapshot)
        }
        Some(Filter::Taint) => blame::tolerations(finding, known, snapshot),
        Some(Filter::HostPort) => blame::host_port(finding, known, snapshot),
        _ => match constraint(pod, nearest, snapshot) {
            Some(constraint) => constraint.blame(finding, snapshot, known),
            None => finding,
        },
    }
}

/// The scheduler names no node, but in a cluster of one every running pod does.
fn only_node<'a>(verdict: &SchedulerVerdict, snapshot: &'a Snapshot) -> Option<&'a str> {
    let is_alone = verdict.message.total_nodes == Some(1);
    let running = snapshot.pods.iter().filter(|_| is_alone).find(|pod| pod.status.phase == "Running")?;
    Some(running.spec.node_name.as_str()).filter(|name| !name.is_empty())
}

pub fn constraint(pod: &Pod, nearest: &NearestReasons, snapshot: &Snapshot) -> Option<Constraint> {
    let spec = &pod.spec;
    match nearest.filter? {
        Filter::NodeLabels if pod.metadata.name.is_empty() || spec.containers.is_empty() => None,
        // A description shows the selector, and hides the affinity.
        Filter::NodeLabels
            if pod.metadata.uid.is_empty() && snapshot.nodes.iter().any(|it| matches_selector(spec, it)) =>
        {
            Some(Constraint::NodeAffinity)
        }
        Filter::NodeLabels => Constraint::on_node_labels(spec),
        // Old schedulers have one wording for both.
        Filter::PodAffinity
            if nearest.reasons.iter().any(|it| says(it, &["anti-affinity", "matchinterpodaffinity"])) =>
        {
            match (affinity_terms(spec), anti_affinity_terms(spec)) {
                ([_, ..], []) => Some(Constraint::PodAffinity),
                ([], [_, ..]) => Some(Constraint::PodAntiAffinity),
                _ => None,
            }
        }
        Filter::PodAffinity => Some(Constraint::PodAffinity),
        Filter::PodAntiAffinity => Some(Constraint::PodAntiAffinity),
        Filter::Spread => Some(Constraint::Spread),
        _ => None,
    }
}

/// The resource that most nodes lack, with devices before cpu as in the fit. Failing that, the only one asked for.
fn short_resource(pod: &Pod, nearest: &NearestReasons, verdict: &SchedulerVerdict) -> Option<String> {
    let named = nearest.reasons.iter().filter_map(|&reason| {
        let slots = says(reason, &["too many pods", "pod number"]).then_some(POD_SLOTS);
        let resource =
            slots.or_else(|| capture(pattern!(r"[Ii]nsufficient ([a-z][A-Za-z0-9./_-]*[A-Za-z0-9])"), reason))?;
        let nodes = verdict.message.node_reasons.iter().find(|it| it.reason == reason).map(|it| it.count);
        Some((nodes, resource.contains('/'), resource == "cpu", resource))
    });
    named.max().map(|(.., resource)| resource.to_owned()).or_else(|| {
        let mut asked = requests_of(pod).into_iter().map(|(resource, _)| resource).filter(|it| it != POD_SLOTS);
        let is_about_requests = nearest.reasons.iter().all(|it| says(it, &["resource fit", "enough resources"]));
        asked.next().filter(|_| asked.next().is_none() && is_about_requests)
    })
}
