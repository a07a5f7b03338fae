//! Which workloads a command is about.

use serde::{Deserialize, Serialize};

use crate::k8s::{Kind, LabelSelector, Meta, Subject};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    /// `None` covers every namespace.
    pub namespace: Option<String>,
    /// Empty covers every kind.
    pub targets: Vec<KindOrName>,
    pub labels: Option<LabelSelector>,
}

/// One named object, or every object of a kind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KindOrName {
    pub kind: Kind,
    pub name: Option<String>,
}

impl KindOrName {
    pub fn is(&self, subject: &Subject) -> bool {
        self.kind == subject.kind && self.name.as_ref() == Some(&subject.name)
    }
}

impl Selection {
    pub fn of(subject: &Subject) -> Self {
        let target = KindOrName { kind: subject.kind, name: Some(subject.name.clone()) };
        Self { namespace: Some(subject.namespace.clone()), targets: vec![target], labels: None }
    }

    /// Whether it takes in every workload of its namespaces, and so all their children.
    pub fn is_unfiltered(&self) -> bool {
        self.targets.is_empty() && self.labels.is_none()
    }

    pub fn names_objects(&self) -> bool {
        self.targets.iter().any(|target| target.name.is_some())
    }

    pub fn names(&self, subject: &Subject) -> bool {
        self.covers_namespace(&subject.namespace) && self.targets.iter().any(|target| target.is(subject))
    }

    pub fn named(&self) -> impl Iterator<Item = Subject> {
        let namespace = self.namespace.as_deref().unwrap_or_default();
        self.targets.iter().filter_map(move |target| Some(Subject::new(target.kind, namespace, target.name.as_ref()?)))
    }

    pub fn covers_namespace(&self, namespace: &str) -> bool {
        // A manifest in a file may name no namespace.
        namespace.is_empty() || self.namespace.as_ref().is_none_or(|selected| selected == namespace)
    }

    pub fn selects(&self, kind: Kind, meta: &Meta) -> bool {
        let is_target =
            |target: &KindOrName| target.kind == kind && target.name.as_ref().is_none_or(|name| *name == meta.name);
        self.covers_namespace(&meta.namespace)
            && (self.targets.is_empty() || self.targets.iter().any(is_target))
            && self.labels.as_ref().is_none_or(|labels| labels.matches(&meta.labels))
    }
}
