//! Changes to existing nodes: uncordon, untaint, label, or start a pod that the task must be near.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Advice, Proposal, RemedyRank, on_each};
use crate::gang::fit::predicates::{self, affinity_terms, untolerated};
use crate::gang::fit::{Problem, Rejection, TaskSpec};
use crate::gang::names::fold;
use crate::k8s::{CORDON_TAINT, Labels, Requirement, Taint};
use crate::kubectl::Kubectl;
use crate::snapshot::Snapshot;
use crate::text::some_of;

/// As few of `nodes` as will do, by name, and those names as a phrase.
fn pick(problem: &Problem, rejection: Rejection, mut nodes: Vec<usize>) -> Option<(Vec<String>, String)> {
    // A node that an earlier step would add cannot be changed.
    nodes.retain(|&node| problem.node_set().position_of(problem.node_set().node(node).name()).is_some());
    let nodes = problem.fewest_nodes(rejection, nodes);
    let names: Vec<String> = problem.nodes(&nodes).map(|node| node.name().to_owned()).collect();
    let phrase = fold(names.iter().map(String::as_str));
    (!names.is_empty()).then_some((names, phrase))
}

pub fn uncordon<'a>(problem: &Problem<'_, 'a>, snapshot: &Snapshot) -> Vec<Proposal<'a>> {
    let is_last_resort = problem.nearest.contains(&Rejection::SystemCordon);
    let cordon = if is_last_resort { Rejection::SystemCordon } else { Rejection::Cordon };
    let Some((names, nodes)) = pick(problem, cordon, problem.nodes_with(&[cordon])) else { return Vec::new() };
    let advice = Advice::new(RemedyRank::Restore, format!("Uncordon {nodes}."))
        .costing("Check first that no maintenance is under way.")
        .with_command(on_each(Kubectl::new(snapshot, ""), "uncordon", &names, &[]));
    vec![advice.tried_as(move |scenario| {
        scenario.node_set.edit_nodes(&names, |node| {
            node.spec.unschedulable = false;
            node.spec.taints.retain(|taint| taint.key != CORDON_TAINT);
        });
    })]
}

/// The sets of taints that stand in the way, each with its nodes. Small sets on many nodes come first.
pub fn taint_sets(problem: &Problem, rejections: &[Rejection]) -> Vec<(Vec<Taint>, Vec<usize>)> {
    const MOST_SETS: usize = 3;
    let mut sets: BTreeMap<Vec<String>, (Vec<Taint>, Vec<usize>)> = BTreeMap::new();
    for node in problem.nodes_with(rejections) {
        let taints: Vec<Taint> =
            untolerated(&problem.task_spec().pod.spec, &problem.node_set().node(node).object).cloned().collect();
        sets.entry(taints.iter().map(Taint::to_string).collect()).or_insert((taints, Vec::new())).1.push(node);
    }
    let mut sets: Vec<_> = sets.into_values().collect();
    sets.sort_by_key(|(taints, nodes)| (taints.len(), std::cmp::Reverse(nodes.len())));
    sets.truncate(MOST_SETS);
    sets
}

pub fn restore<'a>(problem: &Problem<'_, 'a>, snapshot: &Snapshot) -> Vec<Proposal<'a>> {
    lift_taints(problem, Rejection::Unhealthy, snapshot)
}

pub fn untaint<'a>(problem: &Problem<'_, 'a>, snapshot: &Snapshot) -> Vec<Proposal<'a>> {
    lift_taints(problem, Rejection::Taint, snapshot)
}

fn lift_taints<'a>(problem: &Problem<'_, 'a>, rejection: Rejection, snapshot: &Snapshot) -> Vec<Proposal<'a>> {
    let propose = |(taints, nodes): (Vec<Taint>, Vec<usize>)| {
        let (names, nodes) = pick(problem, rejection, nodes)?;
        let kubectl = Kubectl::new(snapshot, "");
        let advice = if taints.iter().any(|taint| predicates::is_health_taint(&taint.key)) {
            let advice =
                Advice::new(RemedyRank::Restore, format!("Bring {nodes} back to health, which lifts the taint."));
            advice.with_command(on_each(kubectl, "describe node", &names, &[]))
        } else {
            let removals: Vec<String> = taints.iter().map(|it| format!("{}:{}-", it.key, it.effect)).collect();
            let removals: Vec<&str> = removals.iter().map(String::as_str).collect();
            Advice::new(
                RemedyRank::Untaint,
                format!("Remove the taint {} from {nodes}.", some_of(taints.iter().map(Taint::to_string), 3)),
            )
            .costing("Any pod in the cluster can then run there.")
            .with_command(on_each(kubectl, "taint node", &names, &removals))
        };
        Some(advice.tried_as(move |scenario| {
            scenario.node_set.edit_nodes(&names, |node| node.spec.taints.retain(|taint| !taints.contains(taint)));
        }))
    };
    taint_sets(problem, &[rejection]).into_iter().filter_map(propose).collect()
}

/// Only adds labels. A value that a node has, or that Kubernetes sets, states a fact.
pub fn label<'a>(problem: &Problem<'_, 'a>, snapshot: &Snapshot) -> Vec<Proposal<'a>> {
    let additions = |node: usize| {
        let node = &problem.node_set().node(node).object;
        let is_ours = |key: &str| node.value_of(key).is_none() && !key.contains("kubernetes.io/");
        let unmet = predicates::unmet_labels(&problem.task_spec().pod.spec, node);
        unmet.iter().map(|rule| satisfying(rule).filter(|(key, _)| is_ours(key))).collect::<Option<Labels>>()
    };
    let mut nodes = problem.nodes_with(&[Rejection::Labels]);
    let labels = nodes.iter().filter_map(|&node| additions(node)).min_by_key(Labels::len);
    let Some(labels) = labels.filter(|_| problem.nearest.contains(&Rejection::Labels)) else { return Vec::new() };
    nodes.retain(|&node| additions(node).as_ref() == Some(&labels));
    let Some((names, nodes)) = pick(problem, Rejection::Labels, nodes) else { return Vec::new() };
    let pairs = pairs(&labels);
    let words: Vec<&str> = pairs.iter().map(String::as_str).collect();
    let advice = Advice::new(RemedyRank::Label, format!("Label {nodes} with {}.", pairs.join(", ")))
        .costing("Do so only if the label is true: other pods will rely on it.")
        .with_command(on_each(Kubectl::new(snapshot, ""), "label node", &names, &words));
    vec![advice.tried_as(move |scenario| {
        scenario.node_set.edit_nodes(&names, |node| node.metadata.labels.extend(labels.clone()));
    })]
}

pub fn start_partner<'a>(problem: &Problem<'_, 'a>, _: &Snapshot) -> Vec<Proposal<'a>> {
    let pod = &problem.task_spec().pod;
    let mut partner = TaskSpec::default();
    partner.pod.metadata.namespace.clone_from(&pod.metadata.namespace);
    for term in affinity_terms(&pod.spec) {
        let selector = term.label_selector.clone().unwrap_or_default();
        partner.pod.metadata.labels.extend(selector.match_labels);
        partner.pod.metadata.labels.extend(selector.match_expressions.iter().filter_map(satisfying));
        if let Some(namespace) = term.namespaces.first() {
            partner.pod.metadata.namespace.clone_from(namespace);
        }
    }
    let picked = pick(problem, Rejection::Affinity, problem.nodes_with(&[Rejection::Affinity]));
    // A gang that must stay together is not helped by a decoy.
    let is_own = affinity_terms(&pod.spec).iter().all(|term| problem.node_set().selects(term, pod, pod));
    let Some((names, nodes)) = picked.filter(|_| !is_own) else { return Vec::new() };
    let labels = pairs(&partner.pod.metadata.labels).join(",");
    let each = if names.len() > 1 { "each of " } else { "" };
    let partner = Rc::new(partner);
    vec![Advice::new(RemedyRank::Supply, format!("Start a pod labelled {labels} on {each}{nodes}.")).tried_as(
        move |scenario| {
            for name in &names {
                if let Some(node) = scenario.node_set.position_of(name) {
                    scenario.node_set.node_mut(node).assign(&partner);
                }
            }
        },
    )]
}

/// A label that meets the requirement, if adding one can.
fn satisfying(rule: &Requirement) -> Option<(String, String)> {
    match rule.operator.as_str() {
        "In" => Some((rule.key.clone(), rule.values.first()?.clone())),
        "Exists" => Some((rule.key.clone(), "true".to_owned())),
        _ => None,
    }
}

fn pairs(labels: &Labels) -> Vec<String> {
    labels.iter().map(|(key, value)| format!("{key}={value}")).collect()
}
