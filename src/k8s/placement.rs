//! The parts of a pod's spec that forbid nodes. Preferences forbid none, so they are not read.

use super::{LabelSelector, Requirement};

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
