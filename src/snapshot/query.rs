//! What a rule can ask of a snapshot, and what came of asking the cluster.

use serde::{Deserialize, Serialize};

use super::{Gap, LogSource};
use crate::k8s::{Kind, Subject};

/// Snapshots store these, so a variant never changes its meaning.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Query {
    Get(Subject),
    /// `None` is every namespace.
    List {
        kind: Kind,
        namespace: Option<String>,
        filter: ListFilter,
    },
    /// The objects of one kind below an owner, however many owners lie between.
    Descendants {
        owner: Subject,
        kind: Kind,
    },
    Events(Subject),
    Log(LogSource),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ListFilter {
    All,
    /// A label selector.
    Labels(String),
    /// Pods that belong to a gang.
    InGang,
    /// Pods that take room on a node. What they run is not kept.
    OnNode,
    /// The pods of the node with this name. An empty name gives those that wait for a node.
    OfNode(String),
    /// The Builds of the BuildConfig with this name. No selector would do: a rerun may have only its owner reference.
    OfBuildConfig(String),
    /// Runs that have not ended.
    Unfinished,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Answer {
    /// Whatever matches is in the snapshot.
    Read,
    /// The cluster does not have the kind.
    NotServed,
    /// A gap says why.
    Unreadable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookup<T> {
    Found(T),
    /// The cluster has no such object, or no such kind.
    Absent,
    /// A gap says why, so the rule need not.
    Unreadable,
    /// Nothing is known. A cluster will be asked, and the rule run again. A file simply does not say.
    NotFetched,
}

/// Why a rule asks. It words the gap if the answer cannot be had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Need {
    /// What the report cannot tell without the answer.
    pub hides: &'static str,
    pub affects_verdict: bool,
}

impl Query {
    pub fn list(kind: Kind, namespace: Option<&str>) -> Self {
        Self::List { kind, namespace: namespace.map(str::to_owned), filter: ListFilter::All }
    }

    pub fn pods(namespace: Option<&str>, filter: ListFilter) -> Self {
        Self::List { kind: Kind::POD, namespace: namespace.map(str::to_owned), filter }
    }

    /// The lists that hold all that this asks for.
    pub fn wider(&self) -> Vec<Self> {
        let (kind, namespace) = match self {
            Self::Get(subject) => (subject.kind, Some(subject.namespace.as_str())),
            Self::List { kind, namespace, .. } => (*kind, namespace.as_deref()),
            Self::Descendants { owner, kind } => (*kind, Some(owner.namespace.as_str())),
            Self::Events(_) | Self::Log(_) => return Vec::new(),
        };
        let mut wider = vec![Self::list(kind, namespace), Self::list(kind, None)];
        if let Self::List { filter, .. } = self {
            wider.push(Self::List { kind, namespace: None, filter: filter.clone() });
        }
        wider
    }
}

impl<T> Lookup<T> {
    pub fn found(self) -> Option<T> {
        if let Self::Found(found) = self { Some(found) } else { None }
    }

    /// Whether what the snapshot lacks does not exist.
    pub fn is_known(&self) -> bool {
        matches!(self, Self::Found(_) | Self::Absent)
    }
}

impl Need {
    pub const fn new(hides: &'static str) -> Self {
        Self { hides, affects_verdict: false }
    }

    /// Without the answer, a selected workload may be failing unseen.
    pub const fn affecting_verdict(self) -> Self {
        Self { affects_verdict: true, ..self }
    }

    pub fn gap(self, what: impl Into<String>) -> Gap {
        Gap { affects_verdict: self.affects_verdict, ..Gap::new(what, self.hides) }
    }
}
