//! The detail and the culprit of an obstacle that is known only from the scheduler's words.

use super::blame;
use crate::gang::filter::{Filter, NearestReasons, taint_in};
use crate::gang::fit::predicates::{affinity_terms, anti_affinity_terms, is_health_taint, matches_selector};
use crate::gang::fit::{POD_SLOTS, requests_of};
use crate::gang::verdict::SchedulerVerdict;
use crate::k8s::Pod;
use crate::rules::Finding;
use crate::rules::causes::schedule::Constraint;
use crate::snapshot::Snapshot;
use crate::text::{capture, pattern, says};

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
    match nearest.filter {
        Some(Filter::Resources) => match short_resource(pod, nearest, verdict) {
            Some(resource) => blame::request(finding, &resource, known, snapshot),
            None => finding,
        },
        Some(Filter::Cordon) => blame::nodes(finding, only_node(verdict, snapshot), snapshot),
        Some(Filter::Taint) if nearest.reasons.iter().all(is_unhealthy) => {
            blame::nodes(finding, only_node(verdict, snapshot), snapshot)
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
    Some(&snapshot.pods.iter().filter(|_| is_alone).find(|pod| pod.status.phase == "Running")?.spec.node_name)
        .map(String::as_str)
        .filter(|name| !name.is_empty())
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
        let resource = slots.or_else(|| capture(pattern!(r"[Ii]nsufficient ([a-z][^ ,]*[^ ,.])"), reason))?;
        let nodes = verdict.message.node_reasons.iter().find(|it| it.reason == reason).map(|it| it.count);
        Some((nodes, resource.contains('/'), resource == "cpu", resource))
    });
    named.max().map(|(.., resource)| resource.to_owned()).or_else(|| {
        let mut asked = requests_of(pod).into_iter().map(|(resource, _)| resource).filter(|it| it != POD_SLOTS);
        let is_about_requests = nearest.reasons.iter().all(|it| says(it, &["resource fit", "enough resources"]));
        asked.next().filter(|_| asked.next().is_none() && is_about_requests)
    })
}
