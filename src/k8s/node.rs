//! A node: what it offers and what keeps pods off it.

use super::{Condition, Kind, Meta, Resources, Subject};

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
}
