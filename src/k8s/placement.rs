//! The parts of a pod's spec that forbid nodes. Preferences forbid none, so they are not read.

use std::fmt;

use super::{LabelSelector, Node, Requirement, Taint};

api_structs! {
    pub struct Toleration {
        pub key: String,
        pub operator: String,
        pub value: String,
        pub effect: String,
    }

    pub struct Affinity {
        pub node_affinity: NodeAffinity,
        pub pod_affinity: PodAffinity,
        pub pod_anti_affinity: PodAffinity,
    }

    pub struct NodeAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        pub required: Option<NodeSelector>,
    }

    pub struct NodeSelector {
        pub node_selector_terms: Vec<NodeSelectorTerm>,
    }

    pub struct NodeSelectorTerm {
        pub match_expressions: Vec<Requirement>,
        pub match_fields: Vec<Requirement>,
    }

    pub struct PodAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        pub required: Vec<PodAffinityTerm>,
    }

    pub struct PodAffinityTerm {
        pub label_selector: Option<LabelSelector>,
        pub namespaces: Vec<String>,
        pub namespace_selector: Option<LabelSelector>,
        pub topology_key: String,
    }

    pub struct SpreadConstraint {
        pub max_skew: i64,
        pub min_domains: Option<i64>,
        pub topology_key: String,
        pub when_unsatisfiable: String,
        pub label_selector: Option<LabelSelector>,
        pub match_label_keys: Vec<String>,
        pub node_affinity_policy: String,
        pub node_taints_policy: String,
    }
}

impl NodeSelector {
    pub fn matches(&self, node: &Node) -> bool {
        let holds = |term: &NodeSelectorTerm| term.rules().next().is_some() && term.unmet_on(node).next().is_none();
        self.node_selector_terms.iter().any(holds)
    }
}

impl NodeSelectorTerm {
    fn rules(&self) -> impl Iterator<Item = &Requirement> {
        self.match_expressions.iter().chain(&self.match_fields)
    }

    pub fn unmet_on(&self, node: &Node) -> impl Iterator<Item = &Requirement> {
        self.rules().filter(|rule| !rule.accepts(node.value_of(&rule.key)))
    }
}

impl fmt::Display for NodeSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |term: &NodeSelectorTerm| term.rules().map(Requirement::to_string).collect::<Vec<_>>().join(",");
        f.write_str(&self.node_selector_terms.iter().map(text).collect::<Vec<_>>().join(" or "))
    }
}

impl Toleration {
    pub fn tolerates(&self, taint: &Taint) -> bool {
        (self.effect.is_empty() || self.effect == taint.effect)
            && (self.key.is_empty() || self.key == taint.key)
            && (self.operator == "Exists" || self.value == taint.value)
    }
}
