//! One attempt as data: what it writes, and how that is shown.

use serde::{Deserialize, Serialize};

use super::as_submitted::REQUIRED_SCC;
use super::memory::Raise;
use crate::k8s::{Manifest, Pod, Subject};
use crate::recovery::switch::Switch;
use crate::recovery::{ActionKind, PlanLine, Strategy};
use crate::rules::Cause;

#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub strategy: Strategy,
    /// The failure that it answers.
    pub cause: Cause,
    /// Why it can help.
    pub why: String,
    pub action: Action,
    /// How the workload will differ from what was submitted.
    pub change: Option<String>,
    pub switch: Option<Switch>,
    pub lines: Vec<PlanLine>,
}

/// The writes of one attempt. The journal stores it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "camelCase")]
pub enum Action {
    /// Delete a bare pod, and create `manifest` under its name.
    Replace { old: PodToDelete, manifest: Manifest },
    /// Delete pods that `owner` replaces, after raising a limit in its template.
    #[serde(rename = "recycle")]
    DeleteReplicas { owner: Subject, pods: Vec<PodToDelete>, raise: Option<Raise> },
    /// Create the successor of a finished run.
    Rerun { manifest: Manifest },
    /// Build an image, and only then replace a bare pod.
    Build(Box<Build>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Build {
    /// The Build or PipelineRun.
    pub build: Manifest,
    pub old: PodToDelete,
    /// The new pod, on the tag that the build pushes.
    pub manifest: Manifest,
    pub switch: Switch,
}

/// A pod that is to be deleted, as it was when that was decided.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PodToDelete {
    pub subject: Subject,
    pub uid: String,
    /// The containers that were running. With any, it is evicted.
    pub running: Vec<String>,
}

impl Plan {
    /// Whether consent to it also holds for the pods or the run that take its place, should they fail in turn.
    pub fn repeats(&self) -> bool {
        !matches!(self.action, Action::Build(_)) && self.change.is_none() && self.switch.is_none()
    }
}

impl Action {
    /// The `action` and `object` of its entry in the history.
    pub fn entry(&self) -> (ActionKind, Subject) {
        match self {
            Self::Replace { manifest, .. } => (ActionKind::Recreate, manifest.subject()),
            Self::DeleteReplicas { owner, raise: Some(_), .. } => (ActionKind::Resize, owner.clone()),
            Self::DeleteReplicas { pods, .. } if let [pod] = pods.as_slice() => (pod.removal(), pod.subject.clone()),
            Self::DeleteReplicas { owner, .. } => (ActionKind::Delete, owner.clone()),
            Self::Rerun { manifest } => (ActionKind::Rerun, manifest.subject()),
            Self::Build(plan) => (ActionKind::Build, plan.build.subject()),
        }
    }

    pub fn pods_to_delete(&self) -> &[PodToDelete] {
        match self {
            Self::Replace { old, .. } => std::slice::from_ref(old),
            Self::DeleteReplicas { pods, .. } => pods,
            Self::Rerun { .. } => &[],
            Self::Build(plan) => std::slice::from_ref(&plan.old),
        }
    }

    /// What it does, in the order that it happens.
    pub fn lines(&self) -> Vec<PlanLine> {
        let deletions = self.pods_to_delete().iter().map(|pod| {
            let running = if pod.running.is_empty() { "" } else { ", which has a running container" };
            PlanLine::new(pod.removal().as_str(), format!("{pod}{running}; its manifest and logs are saved first"))
        });
        let creation = match self {
            Self::Replace { manifest, .. } => {
                PlanLine::new("create", format!("pod {} again{}", manifest.meta.name, under_scc(manifest)))
            }
            Self::DeleteReplicas { owner, .. } => {
                PlanLine::new("follow", format!("what {} starts instead", owner.local()))
            }
            Self::Build(plan) => {
                let text = format!(
                    "{}{}, only once the build has succeeded; its manifest and logs are saved first",
                    plan.old,
                    under_scc(&plan.manifest)
                );
                let how = if plan.old.running.is_empty() { "" } else { ", and it is evicted, since a container runs" };
                return vec![PlanLine::new("replace", text + how)];
            }
            Self::Rerun { manifest } => {
                PlanLine::new("create", format!("{}; the failed run stays as it is", manifest.subject().local()))
            }
        };
        deletions.chain([creation]).collect()
    }
}

fn under_scc(pod: &Manifest) -> String {
    let scc = pod.meta.annotation(REQUIRED_SCC);
    scc.map(|scc| format!(", under SCC {scc} (--scc names another)")).unwrap_or_default()
}

/// With the start of its UID, which tells it from a namesake.
impl std::fmt::Display for PodToDelete {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "pod {} (uid {:.8})", self.subject.name, self.uid)
    }
}

impl PodToDelete {
    pub fn of(pod: &Pod) -> Self {
        // A pod that ended with its node keeps the last container states that the node reported.
        let is_going_on = !pod.is_finished() && pod.metadata.deletion_timestamp.is_none();
        let running = pod.status.all_containers().filter(|status| is_going_on && status.state.running.is_some());
        let running = running.map(|status| status.name.clone()).collect();
        Self { subject: pod.subject(), uid: pod.metadata.uid.clone(), running }
    }

    pub fn removal(&self) -> ActionKind {
        if self.running.is_empty() { ActionKind::Delete } else { ActionKind::Evict }
    }

    /// Whether `found` is this pod, and no deletion of it has begun.
    pub fn is_intact(&self, found: &Manifest) -> bool {
        found.meta.uid == self.uid && !found.is_terminating()
    }

    /// Whether the pod has come further than it was, so that deleting it would throw work away.
    pub fn has_revived(&self, pod: &Pod) -> bool {
        pod.status.phase == "Succeeded" || Self::of(pod).running.iter().any(|name| !self.running.contains(name))
    }
}
