//! One file for each kind of action: what it needs, how it is checked, made, and settled when it was cut short.

mod build;
mod build_result;
mod delete_replicas;
mod replace_pod;
mod rerun;

use async_trait::async_trait;
pub use build::discover_builders;

use super::context::Context;
use super::error::StepError;
use super::journal::Pending;
use crate::cluster::Permission;
use crate::k8s::Manifest;
use crate::recovery::PlanLine;
use crate::recovery::decision::{Action, Observation};
use crate::recovery::history::History;

#[async_trait(?Send)]
pub trait Operation {
    /// Besides those for the history, and for the pods that it deletes.
    fn permissions(&self) -> Vec<Permission>;

    /// Refuses what the server would reject or what would lose something, and returns what the plan must add.
    async fn preflight(&self, cx: &Context<'_>, observation: &Observation) -> Result<Vec<PlanLine>, StepError>;

    /// Makes the writes. [`StepError::Conflict`] means that none of them lasted.
    async fn apply(&self, cx: &mut Context<'_>, judged: &Judged<'_>, history: &History) -> Result<(), StepError>;

    /// Finds out how far `pending` got, completes it if that is past its first lasting write, and says whether it
    /// counts.
    async fn settle(&self, cx: &mut Context<'_>, pending: &Pending, settling: SettleMode) -> Result<bool, StepError>;
}

/// What an attempt was decided on.
pub struct Judged<'a> {
    pub observation: &'a Observation,
    /// Those of the pods to delete that have not changed since, in full.
    pub pods: Vec<Manifest>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum SettleMode {
    Continuing,
    /// The run is ending, so nothing new is begun.
    Stopping,
}

pub fn operation(action: &Action) -> Box<dyn Operation + '_> {
    match action {
        Action::Replace { old, manifest } => Box::new(replace_pod::ReplacePod { old, manifest }),
        Action::DeleteReplicas { owner, pods, raise } => {
            Box::new(delete_replicas::DeleteReplicas { owner, pods, raise: raise.as_ref() })
        }
        Action::Rerun { manifest } => Box::new(rerun::Rerun { manifest }),
        Action::Build(plan) => Box::new(build::BuildImage { plan }),
    }
}
