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
    /// For a name, where the selection spans several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
}

impl KindOrName {
    pub fn new(kind: Kind, name: Option<&str>) -> Self {
        Self { kind, name: name.map(str::to_owned), namespace: None }
    }

    pub fn of(subject: &Subject) -> Self {
        let namespace = Some(subject.namespace.clone()).filter(|it| !it.is_empty());
        Self { namespace, ..Self::new(subject.kind, Some(&subject.name)) }
    }

    pub fn is(&self, subject: &Subject) -> bool {
        self.kind == subject.kind && self.name.as_ref() == Some(&subject.name) && self.covers(&subject.namespace)
    }

    pub fn covers(&self, namespace: &str) -> bool {
        namespace.is_empty() || self.namespace.as_ref().is_none_or(|own| own == namespace)
    }
}

impl Selection {
    pub fn of(subject: &Subject) -> Self {
        let target = KindOrName::new(subject.kind, Some(&subject.name));
        Self { namespace: Some(subject.namespace.clone()), targets: vec![target], labels: None }
    }

    /// Keeps the reads to one namespace, if its targets all name that one.
    pub fn narrow(&mut self) {
        let mut own = self.targets.iter().filter(|it| it.kind.is_namespaced()).map(|it| it.namespace.as_ref());
        let first = own.next().flatten();
        let only = first.filter(|_| own.all(|other| other == first)).cloned();
        if only.is_some() {
            self.targets.iter_mut().for_each(|target| target.namespace = None);
            self.namespace = only;
        }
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
        self.targets.iter().filter_map(|target| {
            let namespace = target.namespace.as_ref().or(self.namespace.as_ref());
            Some(Subject::new(target.kind, namespace.map_or("", String::as_str), target.name.as_ref()?))
        })
    }

    pub fn covers_namespace(&self, namespace: &str) -> bool {
        // A manifest in a file may name no namespace.
        namespace.is_empty() || self.namespace.as_ref().is_none_or(|selected| selected == namespace)
    }

    pub fn selects(&self, kind: Kind, meta: &Meta) -> bool {
        let is_target = |target: &KindOrName| {
            target.kind == kind
                && target.name.as_ref().is_none_or(|name| *name == meta.name)
                && target.covers(&meta.namespace)
        };
        self.covers_namespace(&meta.namespace)
            && (self.targets.is_empty() || self.targets.iter().any(is_target))
            && self.labels.as_ref().is_none_or(|labels| labels.matches(&meta.labels))
    }
}
