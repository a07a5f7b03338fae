//! Rules that forbid nodes: labels, cordons, taints, other pods and ports.

use std::collections::BTreeMap;

use crate::failure::closest;
use crate::gang::fit::predicates::{self, affinity_terms, anti_affinity_terms, hard_spreads, taken_port, untolerated};
use crate::gang::fit::{NodeSet, NodeState, Problem, Rejection};
use crate::gang::names::{TaskNames, fold, seen_from};
use crate::k8s::{LabelSelector, Pod, Requirement};
use crate::rules::causes::schedule::{self, Constraint};
use crate::rules::{Finding, Retry};
use crate::text::{count, some_of};

pub fn labels(problem: &Problem, who: &TaskNames) -> (Constraint, Finding) {
    let (spec, nodes) = (&problem.task_spec().pod.spec, problem.nodes_with(&[Rejection::Labels]));
    let unmet = problem.nodes(&nodes).map(|node| predicates::unmet_labels(spec, &node.object)).min_by_key(Vec::len);
    let unmet = unmet.unwrap_or_default();
    let meets = |node: &NodeState, rule: &Requirement| rule.accepts(node.object.value_of(&rule.key));
    let is_unknown = unmet.iter().any(|rule| !problem.node_set().nodes().any(|node| meets(node, rule)));
    let lack = if is_unknown { "no node has that" } else { "no otherwise eligible node has that" };
    let summary = match unmet.as_slice() {
        [] => format!("the node affinity of {who} has no term that a node could match"),
        _ => format!("{} a node with {}, and {lack}", who.needs(), some_of(&unmet, 3)),
    };
    let notes = unmet.iter().take(3).map(|rule| existing_values(&rule.key, problem.node_set()));
    let is_of_selector = |rule: &Requirement| {
        spec.node_selector.get(&rule.key).is_some_and(|it| *rule == predicates::equals(&rule.key, it))
    };
    let constraint = if unmet.iter().any(is_of_selector) { Constraint::NodeSelector } else { Constraint::NodeAffinity };
    (constraint, notes.fold(Finding::new(schedule::AFFINITY, summary), Finding::note))
}

fn existing_values(key: &str, node_set: &NodeSet) -> String {
    let mut nodes_by_value: BTreeMap<&str, usize> = BTreeMap::new();
    for value in node_set.nodes().filter_map(|node| node.object.value_of(key)) {
        *nodes_by_value.entry(value).or_default() += 1;
    }
    if nodes_by_value.is_empty() {
        let keys: std::collections::BTreeSet<&str> =
            node_set.nodes().flat_map(|node| node.object.metadata.labels.keys()).map(String::as_str).collect();
        let hint = closest(key, keys).map(|similar| format!(" Some have {similar}.")).unwrap_or_default();
        return format!("No node has a label called {key}.{hint}");
    }
    let values = nodes_by_value.iter().map(|(value, &nodes)| format!("{value} ({})", count(nodes, "node")));
    format!("The values of {key} that exist are {}.", some_of(values, 6))
}

pub fn cordon(problem: &Problem, rejection: Rejection, who: &TaskNames) -> Finding {
    let nodes = problem.nodes_with(&[rejection]);
    let nodes = TaskNames::of(problem.nodes(&nodes).map(NodeState::name));
    Finding::new(schedule::CORDONED, format!("{} cordoned, and no other node takes {who}", nodes.does("is", "are")))
}

pub fn taint(problem: &Problem, rejection: Rejection, who: &TaskNames) -> Finding {
    let (spec, nodes) = (&problem.task_spec().pod.spec, problem.nodes_with(&[rejection]));
    let mut nodes_by_taint: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for node in problem.nodes(&nodes) {
        untolerated(spec, &node.object)
            .for_each(|it| nodes_by_taint.entry(it.to_string()).or_default().push(node.name()));
    }
    let taints = nodes_by_taint.iter().map(|(taint, nodes)| format!("{taint} on {}", fold(nodes.iter().copied())));
    let summary = format!("{} not tolerate {}", who.does("does", "do"), some_of(taints, 2));
    let finding = Finding::new(schedule::TAINT, summary);
    if !nodes_by_taint.keys().all(|taint| predicates::is_health_taint(taint)) {
        return finding;
    }
    let finding = finding.note("Kubernetes sets this taint on a node that is unhealthy or still starting.");
    if nodes_by_taint.keys().all(|taint| predicates::is_startup_taint(taint)) {
        finding.retry(Retry::Wait("the taint goes once the node is ready"))
    } else {
        finding
    }
}

pub fn affinity(problem: &Problem, who: &TaskNames) -> Finding {
    let (pod, node_set) = (&problem.task_spec().pod, problem.node_set());
    let terms = affinity_terms(&pod.spec);
    let required =
        terms.iter().map(|term| format!("a {} with {}", domain(&term.topology_key), pods(&term.label_selector)));
    let is_partner = |other: &Pod| terms.iter().all(|term| node_set.selects(term, pod, other));
    let hosts: Vec<&str> = node_set.nodes().filter(|node| node.pods().any(is_partner)).map(NodeState::name).collect();
    let nodes = problem.nodes_with(&[Rejection::Affinity]);
    let partners = match hosts.as_slice() {
        [] => "No such pod is on any node.".to_owned(),
        _ => format!("Such pods are only on {}.", fold(hosts)),
    };
    Finding::new(schedule::AFFINITY, format!("{who} must share {}", some_of(required, 2)))
        .note(format!("{partners} Without this rule, {} would fit.", fold(problem.nodes(&nodes).map(NodeState::name))))
}

pub fn anti_affinity(problem: &Problem, who: &TaskNames) -> Finding {
    let terms = anti_affinity_terms(&problem.task_spec().pod.spec);
    let bans = terms.iter().map(|term| format!("a {} with {}", domain(&term.topology_key), pods(&term.label_selector)));
    let summary = match terms {
        [] => format!("the anti-affinity of other pods keeps {who} off every eligible node"),
        _ => format!("{who} may not share {}, and none is left", some_of(bans, 2)),
    };
    Finding::new(schedule::AFFINITY, summary).note(in_the_way(problem, Rejection::AntiAffinity))
}

pub fn port(problem: &Problem, who: &TaskNames) -> Finding {
    let ports = problem.task_spec().ports.iter().map(|port| format!("{}/{}", port.host_port, port.protocol));
    let summary = format!("{} host port {}, which is taken on every eligible node", who.needs(), some_of(ports, 3));
    Finding::new(schedule::HOST_PORT, summary).note(in_the_way(problem, Rejection::Port))
}

/// The running pods on a node that clash with the task, by anti-affinity or by a port.
pub fn conflicting_pods<'a>(problem: &Problem<'_, 'a>, rejection: Rejection, node: &NodeState<'a>) -> Vec<&'a Pod> {
    let bound_pods = node.bound_pods.iter().map(|bound| bound.pod);
    bound_pods.filter(|other| clashes(problem, rejection, other)).collect()
}

fn clashes(problem: &Problem, rejection: Rejection, other: &Pod) -> bool {
    let task_spec = problem.task_spec();
    let excludes = |one: &Pod, other: &Pod| {
        anti_affinity_terms(&one.spec).iter().any(|term| problem.node_set().selects(term, one, other))
    };
    match rejection {
        Rejection::Port => taken_port(&task_spec.ports, &other.spec).is_some(),
        _ => excludes(&task_spec.pod, other) || excludes(other, &task_spec.pod),
    }
}

fn in_the_way(problem: &Problem, rejection: Rejection) -> String {
    let home = &problem.task_spec().pod.metadata.namespace;
    let running = problem.node_set().nodes().flat_map(|node| conflicting_pods(problem, rejection, node));
    let mut parties: Vec<String> =
        running.map(|it| format!("{} on {}", seen_from(home, &it.metadata), it.spec.node_name)).collect();
    let has_own =
        |node: &&NodeState| node.simulated_pods.iter().any(|simulated| clashes(problem, rejection, &simulated.pod));
    let own: Vec<&str> = problem.node_set().nodes().filter(has_own).map(NodeState::name).collect();
    if !own.is_empty() {
        parties.insert(0, format!("the gang's own tasks on {}", fold(own)));
    }
    format!("In the way: {}.", some_of(parties, 4))
}

pub fn spread(problem: &Problem, who: &TaskNames) -> Finding {
    let rules: Vec<_> = hard_spreads(&problem.task_spec().pod.spec).collect();
    let is_unknown = |key: &str| !problem.node_set().nodes().any(|node| node.object.metadata.labels.contains_key(key));
    if let Some(rule) = rules.iter().find(|rule| is_unknown(&rule.topology_key)) {
        let summary = format!("{who} must spread over {}, a label that no node has", rule.topology_key);
        return Finding::new(schedule::AFFINITY, summary).note(existing_values(&rule.topology_key, problem.node_set()));
    }
    let limits = rules.iter().map(|rule| format!("{} with maxSkew {}", rule.topology_key, rule.max_skew));
    let nodes = problem.nodes_with(&[Rejection::Spread]);
    Finding::new(schedule::AFFINITY, format!("{who} must spread over {}", some_of(limits, 2))).note(format!(
        "Without this rule, {} would fit; the emptier domains have no usable node.",
        fold(problem.nodes(&nodes).map(NodeState::name))
    ))
}

fn domain(topology_key: &str) -> &str {
    match topology_key {
        "kubernetes.io/hostname" => "node",
        "topology.kubernetes.io/zone" => "zone",
        other => other,
    }
}

fn pods(selector: &Option<LabelSelector>) -> String {
    match selector.as_ref().map(LabelSelector::to_string).filter(|labels| !labels.is_empty()) {
        Some(labels) => format!("a pod labelled {labels}"),
        None => "another pod".to_owned(),
    }
}
