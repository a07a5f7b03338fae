//! What Karpenter and the cluster autoscaler have said of a pod: a node is coming, or why none is.

mod cluster_autoscaler;
mod karpenter;
mod node_claim;
mod node_pool;
mod presence;

use jiff::SignedDuration;
pub use karpenter::is_karpenters;
pub use presence::{FOR_AUTOSCALERS, possible_autoscaler};

use crate::k8s::Pod;
use crate::rules::{Cause, Culprit, Evidence, Suggestion};
use crate::snapshot::Snapshot;

/// Both autoscalers give up on a new node after this long, unless they are told otherwise.
const SCALE_UP_TIME: SignedDuration = SignedDuration::from_mins(15);

#[derive(Default, PartialEq, Eq)]
pub struct Answer {
    pub is_coming: bool,
    /// Follows the finding's summary.
    pub clause: String,
    pub evidence: Vec<Evidence>,
    pub notes: Vec<String>,
    pub culprit: Option<Culprit>,
    /// For a pod of which no scheduler's words are known.
    pub cause: Option<Cause>,
    pub action: Option<Suggestion>,
}

impl Answer {
    fn new(clause: impl Into<String>, evidence: Evidence) -> Self {
        Self { clause: clause.into(), evidence: vec![evidence], ..Self::default() }
    }

    fn coming(clause: impl Into<String>, evidence: Evidence) -> Self {
        Self { is_coming: true, ..Self::new(clause, evidence) }
    }

    fn advising(self, summary: impl Into<String>, command: impl Into<Option<String>>) -> Self {
        Self { action: Some(Suggestion::new(summary).with_command(command)), ..self }
    }
}

/// A cluster may run both, each for nodes of its own, and one node is enough.
pub fn answer(pod: &Pod, snapshot: &Snapshot) -> Option<Answer> {
    let events = snapshot.events_of(&pod.subject(), &pod.metadata.uid);
    let answers = [karpenter::answer(pod, &events, snapshot), cluster_autoscaler::answer(pod, &events, snapshot)];
    answers.into_iter().flatten().min_by_key(|answer| !answer.is_coming)
}
