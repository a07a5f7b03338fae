//! A node: what it offers and what keeps pods off it.

use std::fmt;

use super::{Condition, Kind, Meta, Resources, Subject};

pub const CORDON_TAINT: &str = "node.kubernetes.io/unschedulable";
/// The one field that node affinity can select by.
pub const NAME_FIELD: &str = "metadata.name";
const CONTROL_PLANE_LABELS: [&str; 3] =
    ["node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master", "node-role.kubernetes.io/controlplane"];

api_structs! {
    pub struct Node {
        pub metadata: Meta,
        pub spec: NodeSpec,
        pub status: NodeStatus,
    }

    pub struct NodeSpec {
        pub unschedulable: bool,
        pub taints: Vec<Taint>,
    }

    pub struct Taint {
        pub key: String,
        pub value: String,
        pub effect: String,
    }

    pub struct NodeStatus {
        pub allocatable: Resources,
        /// What its pods request in total. Not of the API: it comes from `kubectl describe`, which lacks the pods.
        pub requested: Resources,
        pub conditions: Vec<Condition>,
    }
}

impl Node {
    pub fn subject(&self) -> Subject {
        Subject::new(Kind::NODE, "", &self.metadata.name)
    }

    pub fn condition(&self, wanted: &str) -> Option<&Condition> {
        self.status.conditions.iter().find(|condition| condition.r#type == wanted)
    }

    /// A label's value, or the node's name.
    pub fn value_of(&self, key: &str) -> Option<&str> {
        if key == NAME_FIELD { Some(&self.metadata.name) } else { self.metadata.label(key) }
    }

    pub fn taint(&self, key: &str) -> Option<&Taint> {
        self.spec.taints.iter().find(|taint| taint.key == key)
    }

    pub fn is_cordoned(&self) -> bool {
        self.spec.unschedulable || self.taint(CORDON_TAINT).is_some()
    }

    pub fn is_control_plane(&self) -> bool {
        CONTROL_PLANE_LABELS.iter().any(|label| self.metadata.labels.contains_key(*label))
    }
}

/// As kubectl writes it: `key=value:Effect`.
impl fmt::Display for Taint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { key, value, effect } = self;
        if value.is_empty() { write!(f, "{key}:{effect}") } else { write!(f, "{key}={value}:{effect}") }
    }
}
