//! An obstacle known only from the scheduler's words.

use super::reading::{constraint, nearest_reasons, with_culprit};
use super::{Obstacle, volumes};
use crate::gang::context::GangContext;
use crate::gang::devices;
use crate::gang::filter::{Filter, NearestReasons, taint_in};
use crate::gang::fit::predicates::{is_health_taint, is_startup_taint};
use crate::gang::fit::{Amounts, requests_of};
use crate::gang::names::TaskNames;
use crate::gang::quantities::amount;
use crate::gang::remedy::{Advice, RemedyRank};
use crate::gang::verdict::SchedulerVerdict;
use crate::k8s::{Pod, Quantity};
use crate::kubectl::Kubectl;
use crate::rules::causes::schedule::Constraint;
use crate::rules::{Confidence, Finding, Retry};
use crate::snapshot::Snapshot;
use crate::text::some_of;

/// `pod` is one of the tasks called `who`, or a blank if none of them was read.
pub fn refusal(who: &TaskNames, pod: &Pod, verdict: &SchedulerVerdict, context: &GangContext) -> Obstacle {
    let nearest = nearest_reasons(pod, verdict, context.snapshot);
    if nearest.filter == Some(Filter::Device) {
        return devices::explain(who, pod, verdict, &nearest, context);
    }
    let about_volumes = match nearest.filter {
        Some(Filter::Claim) => volumes::claim(who, pod, &nearest.reasons.join(", "), context),
        Some(Filter::VolumeTopology) => volumes::out_of_reach(who, pod, context.snapshot),
        _ => None,
    };
    let mut finding = about_volumes.unwrap_or_else(|| {
        let finding = Finding::new(nearest.cause(), summary(who, pod, &nearest, context.snapshot));
        with_culprit(finding, pod, &nearest, verdict, context.snapshot)
    });
    finding.reason = "Unschedulable".to_owned();
    if taints(&nearest).iter().any(|taint| is_startup_taint(taint)) {
        finding = finding.retry(Retry::Wait("the taint goes once the node is ready"));
    } else if verdict.quote.text.contains("waiting for ephemeral volume controller")
        && finding.detail.as_deref() != Some("quota")
    {
        finding = finding.retry(Retry::Wait("the claim is being created"));
    }
    finding.confidence = match nearest.filter {
        None => Confidence::Unknown,
        Some(_) if nearest.is_sole => finding.confidence,
        Some(_) => Confidence::Likely,
    };
    Obstacle::new(finding.quoting(verdict.quote.clone()), [advice(pod, &nearest, context)])
}

fn summary(who: &TaskNames, pod: &Pod, nearest: &NearestReasons, snapshot: &Snapshot) -> String {
    let (needs, reasons) = (who.needs(), some_of(&nearest.reasons, 2));
    match nearest.filter {
        Some(Filter::Resources) => match shortages(pod, nearest).as_slice() {
            [] => format!("no eligible node has room for {who}"),
            short => format!("{needs} {}, more than any eligible node has free", short.join(" and ")),
        },
        Some(Filter::Taint) => match taints(nearest).as_slice() {
            [] => format!("{} not tolerate the nodes' taints", who.does("does", "do")),
            taints => format!("{} not tolerate the taint {}", who.does("does", "do"), some_of(taints, 2)),
        },
        Some(Filter::Cordon) => format!("the nodes that could take {who} are cordoned"),
        Some(Filter::NodeLabels) if constraint(pod, nearest, snapshot) == Some(Constraint::NodeSelector) => {
            let labels = pod.spec.node_selector.iter().map(|(key, value)| format!("{key}={value}"));
            format!("{needs} a node with {}, and no usable node has that", some_of(labels, 3))
        }
        Some(Filter::NodeLabels) => format!("no usable node matches the node selector or affinity of {who}"),
        Some(Filter::HostPort) => format!("{needs} a host port that is taken on every eligible node"),
        Some(Filter::VolumeTopology) => format!("{needs} a volume that no eligible node can reach"),
        Some(Filter::Claim) => format!("{needs} a claim that is missing or has no volume"),
        Some(Filter::Spread) => format!("a topology spread constraint keeps {who} off every eligible node"),
        Some(Filter::PodAffinity) if reasons.contains("anti-affinity") => {
            format!("pod affinity or anti-affinity keeps {who} off every eligible node")
        }
        Some(Filter::PodAffinity) => format!("{who} must be near pods that no eligible node has"),
        Some(Filter::PodAntiAffinity) => format!("anti-affinity with other pods keeps {who} off every eligible node"),
        Some(Filter::Device) | None => format!("the scheduler refuses {who}: {reasons}"),
    }
}

/// What the pod asks for of each resource that the scheduler calls insufficient.
fn shortages(pod: &Pod, nearest: &NearestReasons) -> Vec<String> {
    let requests = requests_of(pod);
    let named = nearest.reasons.iter().filter_map(|reason| reason.split_once("Insufficient ")).map(|(_, name)| name);
    let asked = named.map(|resource| (resource, requests.of(resource))).filter(|(_, asked)| *asked > Quantity::ZERO);
    asked.map(|(resource, asked)| amount(resource, asked)).collect()
}

fn taints(nearest: &NearestReasons) -> Vec<String> {
    let text = |(key, value): (&str, &str)| if value.is_empty() { key.to_owned() } else { format!("{key}={value}") };
    nearest.reasons.iter().filter_map(|reason| taint_in(reason)).map(text).collect()
}

fn advice(pod: &Pod, nearest: &NearestReasons, context: &GangContext) -> Advice {
    let general = Advice::unchecked(RemedyRank::Relax, nearest.cause().remedy);
    let list_nodes = |arguments: &[&str]| Kubectl::new(context.snapshot, "").command("get nodes", arguments);
    match (nearest.filter, taints(nearest).first()) {
        (Some(Filter::Taint), Some(taint)) if is_health_taint(taint) => {
            Advice::unchecked(RemedyRank::Restore, "Bring the node back to health; do not tolerate this taint.")
                .with_command(list_nodes(&[]))
        }
        (Some(Filter::Taint), Some(taint)) => Advice::unchecked(
            RemedyRank::Tolerate,
            format!("Tolerate the taint {taint}, if those nodes are meant for this work."),
        ),
        (Some(Filter::Taint), None) => {
            general.with_command(list_nodes(&["-o", "custom-columns=NAME:.metadata.name,TAINTS:.spec.taints"]))
        }
        (Some(Filter::Cordon), _) => general.with_command(list_nodes(&["--field-selector=spec.unschedulable=true"])),
        (Some(Filter::NodeLabels), _) => general.with_command(list_nodes(&["--show-labels"])),
        (Some(Filter::Spread | Filter::PodAffinity | Filter::PodAntiAffinity), _) => Advice::unchecked(
            RemedyRank::Relax,
            "Add a node that meets the rule, move the other pods, or make the rule a preference.",
        ),
        (Some(Filter::VolumeTopology), _) => Advice::unchecked(
            RemedyRank::AddNodes,
            "Add or free a node in the volume's zone, or use a volume in another.",
        ),
        (Some(Filter::Claim), _) => {
            let claims: Vec<&str> = pod.claim_names().collect();
            general
                .with_command(Kubectl::new(context.snapshot, &pod.metadata.namespace).command("describe pvc", &claims))
        }
        _ => general,
    }
}
