//! The spec of a NetworkPolicy.

use serde_json::{Value, json};

use super::outline::Block;
use crate::k8s::{LabelSelector, PortRef};

/// `None` for the `Spec` of any other kind, and where a selector cannot be read.
pub fn spec(block: Block) -> Option<Value> {
    let types: Vec<&str> = block.get("Policy Types")?.value().split(", ").collect();
    let rules = |heading: &str, peers: &str| block.get(heading).map_or(Some(Vec::new()), |it| rules(it, peers));
    Some(json!({
        "podSelector": selector(block.get("PodSelector")?)?,
        "policyTypes": types,
        "ingress": rules("Allowing ingress traffic", "from")?,
        "egress": rules("Allowing egress traffic", "to")?,
    }))
}

fn selector(block: Block) -> Option<LabelSelector> {
    match block.value() {
        text if text.is_empty() || text.starts_with("<none>") => Some(LabelSelector::default()),
        text => text.parse().ok(),
    }
}

/// A row of dashes ends each rule but the last.
fn rules(block: Block, peers_field: &str) -> Option<Vec<Value>> {
    let lines: Vec<Block> = block.children().filter(|line| !line.line.starts_with("<none>")).collect();
    let rule = |lines: &[Block]| {
        let stated = || lines.iter().filter(|line| !line.value().starts_with("<any>"));
        let ports: Vec<Value> =
            stated().filter(|line| line.key().starts_with("To Port")).map(|it| port(it.value())).collect();
        let peers = stated().filter(|line| matches!(line.key(), "From" | "To")).map(|line| peer(*line));
        Some(json!({"ports": ports, peers_field: peers.collect::<Option<Vec<_>>>()?}))
    };
    lines.split(|line| line.line.starts_with("---")).filter(|lines| !lines.is_empty()).map(rule).collect()
}

/// `80/TCP`, `80-90/TCP`, `http/TCP` or `<nil>/UDP`.
fn port(text: &str) -> Value {
    let (ports, protocol) = text.split_once('/').unwrap_or((text, ""));
    let range =
        ports.split_once('-').and_then(|(first, last)| Some((first.parse::<u16>().ok()?, last.parse::<u16>().ok()?)));
    match range {
        Some((first, last)) => json!({"port": first, "endPort": last, "protocol": protocol}),
        None if ports == "<nil>" => json!({"protocol": protocol}),
        None => json!({"port": PortRef::of(ports), "protocol": protocol}),
    }
}

fn peer(block: Block) -> Option<Value> {
    let mut peer = json!({});
    for (key, field) in [("PodSelector", "podSelector"), ("NamespaceSelector", "namespaceSelector")] {
        if let Some(line) = block.get(key) {
            peer[field] = json!(selector(line)?);
        }
    }
    Some(peer)
}
