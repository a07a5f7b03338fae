//! Which workloads a command is about.

use serde::{Deserialize, Serialize};

use crate::model::{Kind, LabelSelector, Meta, Subject};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    /// `None` covers every namespace.
    pub namespace: Option<String>,
    /// Empty covers every kind.
    pub targets: Vec<Target>,
    pub labels: Option<LabelSelector>,
}

/// One named object, or every object of a kind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Target {
    pub kind: Kind,
    pub name: Option<String>,
}

impl Selection {
    /// Just this object, or `None` if nbv does not know its kind.
    pub fn of(subject: &Subject) -> Option<Self> {
        let target = Target { kind: subject.known_kind()?, name: Some(subject.name.clone()) };
        Some(Self { namespace: Some(subject.namespace.clone()), targets: vec![target], labels: None })
    }

    pub fn names_objects(&self) -> bool {
        self.targets.iter().any(|target| target.name.is_some())
    }

    pub fn covers_namespace(&self, namespace: &str) -> bool {
        // A manifest in a file may name no namespace.
        namespace.is_empty() || self.namespace.as_ref().is_none_or(|selected| selected == namespace)
    }

    pub fn selects(&self, kind: Kind, meta: &Meta) -> bool {
        let is_target =
            |target: &Target| target.kind == kind && target.name.as_ref().is_none_or(|name| *name == meta.name);
        self.covers_namespace(&meta.namespace)
            && (self.targets.is_empty() || self.targets.iter().any(is_target))
            && self.labels.as_ref().is_none_or(|labels| labels.matches(&meta.labels))
    }
}
