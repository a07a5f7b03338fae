//! The rules between one pod and one node: taints, node labels and host ports.

use crate::k8s::{
    CORDON_TAINT, Node, NodeSelector, Pod, PodAffinityTerm, PodSpec, Port, Requirement, SpreadConstraint, Taint,
    is_default,
};

pub fn tolerates(spec: &PodSpec, taint: &Taint) -> bool {
    spec.tolerations.iter().any(|toleration| toleration.tolerates(taint))
}

pub fn is_cordoned_for(spec: &PodSpec, node: &Node) -> bool {
    let cordon = || Taint { key: CORDON_TAINT.to_owned(), value: String::new(), effect: "NoSchedule".to_owned() };
    node.is_cordoned() && !tolerates(spec, &cordon())
}

/// The taints that keep the pod off the node, other than a cordon's.
pub fn untolerated<'a>(spec: &PodSpec, node: &'a Node) -> impl Iterator<Item = &'a Taint> {
    let forbids = |taint: &&Taint| taint.effect != "PreferNoSchedule" && taint.key != CORDON_TAINT;
    node.spec.taints.iter().filter(forbids).filter(|taint| !tolerates(spec, taint))
}

/// Kubernetes sets these on a node that is unhealthy or still starting, and takes them off again.
pub fn is_health_taint(key: &str) -> bool {
    key.starts_with("node.kubernetes.io/") || key.starts_with("node.cloudprovider.kubernetes.io/")
}

pub fn is_startup_taint(key: &str) -> bool {
    key.starts_with("node.kubernetes.io/not-ready") || key.starts_with("node.cloudprovider.kubernetes.io/uninitialized")
}

pub fn matches_selector(spec: &PodSpec, node: &Node) -> bool {
    spec.node_selector.iter().all(|(key, value)| node.metadata.labels.get(key) == Some(value))
}

pub fn matches_labels(spec: &PodSpec, node: &Node) -> bool {
    matches_selector(spec, node) && node_affinity(spec).is_none_or(|affinity| affinity.matches(node))
}

/// Whether the pod could go to the node, if that were healthy and had room.
pub fn may_run_on(spec: &PodSpec, node: &Node) -> bool {
    match spec.node_name.as_str() {
        "" => matches_labels(spec, node) && untolerated(spec, node).all(|taint| is_health_taint(&taint.key)),
        name => name == node.metadata.name,
    }
}

/// What the node lacks of the selector, and of the affinity term that it comes closest to.
pub fn unmet_labels(spec: &PodSpec, node: &Node) -> Vec<Requirement> {
    let unmatched = spec.node_selector.iter().filter(|(key, value)| node.metadata.labels.get(*key) != Some(value));
    let of_selector = unmatched.map(|(key, value)| equals(key, value));
    let terms = node_affinity(spec).into_iter().flat_map(|affinity| &affinity.node_selector_terms);
    let closest = terms.map(|term| term.unmet_on(node).cloned().collect::<Vec<_>>()).min_by_key(Vec::len);
    of_selector.chain(closest.unwrap_or_default()).collect()
}

pub fn equals(key: &str, value: &str) -> Requirement {
    Requirement { key: key.to_owned(), operator: "In".to_owned(), values: vec![value.to_owned()] }
}

fn node_affinity(spec: &PodSpec) -> Option<&NodeSelector> {
    spec.affinity.as_ref()?.node_affinity.required.as_ref()
}

pub fn affinity_terms(spec: &PodSpec) -> &[PodAffinityTerm] {
    spec.affinity.as_ref().map_or(&[], |affinity| &affinity.pod_affinity.required)
}

pub fn anti_affinity_terms(spec: &PodSpec) -> &[PodAffinityTerm] {
    spec.affinity.as_ref().map_or(&[], |affinity| &affinity.pod_anti_affinity.required)
}

pub fn reads_namespace_labels(pod: &Pod) -> bool {
    let mut terms = affinity_terms(&pod.spec).iter().chain(anti_affinity_terms(&pod.spec));
    terms.any(|term| term.namespace_selector.as_ref().is_some_and(|selector| !is_default(selector)))
}

pub fn hard_spreads(spec: &PodSpec) -> impl Iterator<Item = &SpreadConstraint> {
    spec.topology_spread_constraints.iter().filter(|rule| rule.when_unsatisfiable != "ScheduleAnyway")
}

/// The node's ports that the pod keeps for as long as it runs, with their defaults filled in.
pub fn host_ports(spec: &PodSpec) -> impl Iterator<Item = Port> {
    let lasting = spec.init_containers.iter().filter(|container| container.is_sidecar()).chain(&spec.containers);
    let defaulted = |port: &Port| Port {
        name: String::new(),
        host_port: if spec.host_network { port.container_port } else { port.host_port },
        host_ip: if port.host_ip == "0.0.0.0" { String::new() } else { port.host_ip.clone() },
        protocol: if port.protocol.is_empty() { "TCP".to_owned() } else { port.protocol.clone() },
        container_port: port.container_port,
    };
    lasting.flat_map(|container| &container.ports).map(defaulted).filter(|port| port.host_port != 0)
}

/// The first of the `wanted` ports that `holder` has.
pub fn taken_port<'a>(wanted: &'a [Port], holder: &PodSpec) -> Option<&'a Port> {
    wanted.iter().find(|port| {
        host_ports(holder).any(|held| {
            (held.host_port, &held.protocol) == (port.host_port, &port.protocol)
                && (held.host_ip == port.host_ip || held.host_ip.is_empty() || port.host_ip.is_empty())
        })
    })
}
