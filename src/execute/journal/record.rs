//! The journal's stored format.

use serde::{Deserialize, Serialize};

use super::identity::NamespaceIdentity;
use crate::k8s::Manifest;
use crate::recovery::decision::{Action, RecoveryTarget};
use crate::recovery::history::History;
use crate::report::v1::Finding;
use crate::snapshot::{Gap, LogTail, Selection};

pub const VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub version: u32,
    pub server: String,
    #[serde(default)]
    pub namespace: NamespaceIdentity,
    /// What the command asked for, by which the same command finds this again.
    pub selection: Selection,
    #[serde(rename = "case")]
    pub target: RecoveryTarget,
    /// The runs that have held this journal. A claim by any of them passes to its holder.
    pub runs: Vec<String>,
    pub pending: Option<Pending>,
    pub saved: Vec<Saved>,
}

/// An attempt that may have begun and has not been seen through.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pending {
    pub action: Action,
    /// With this attempt as its last.
    pub history: History,
    /// The pod's deletion may have begun. Until then, a pod that goes missing is someone else's doing.
    #[serde(default = "unless_known_otherwise")]
    pub delete_sent: bool,
}

/// A pod or a build as it was just before it was deleted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Saved {
    pub manifest: Manifest,
    pub findings: Vec<Finding>,
    pub logs: Vec<LogTail>,
    pub gaps: Vec<Gap>,
}

fn unless_known_otherwise() -> bool {
    true
}

impl Pending {
    /// `pods` are those to delete, of which a drain or a preemption may be deleting one already.
    pub fn new(action: Action, history: History, pods: &[Manifest]) -> Self {
        Self { action, history, delete_sent: pods.iter().any(Manifest::is_terminating) }
    }
}

impl Record {
    /// Whether resuming it could create a pod.
    pub fn may_create_pod(&self) -> bool {
        self.pending.as_ref().is_some_and(|it| it.delete_sent && matches!(it.action, Action::Replace { .. }))
    }
}
