//! Deletes a bare pod and creates it again under its name.

use std::time::Duration;

use async_trait::async_trait;

use super::{Judged, Operation, SettleMode};
use crate::cluster::{ApiError, Permission, WriteOutcome};
use crate::execute::context::Context;
use crate::execute::error::StepError;
use crate::execute::journal::Pending;
use crate::execute::{delete, dependents, preflight};
use crate::k8s::{Kind, Manifest};
use crate::recovery::PlanLine;
use crate::recovery::decision::dependents::generated_for;
use crate::recovery::decision::{Observation, PodToDelete, as_submitted};
use crate::recovery::history::History;
use crate::strategy::Refusal;

const FIRST_POLL: Duration = Duration::from_millis(50);
const SLOWEST_POLL: Duration = Duration::from_secs(1);

pub struct ReplacePod<'a> {
    pub old: &'a PodToDelete,
    pub manifest: &'a Manifest,
}

#[async_trait(?Send)]
impl Operation for ReplacePod<'_> {
    fn permissions(&self) -> Vec<Permission> {
        vec![Permission::to("create", Kind::POD)]
    }

    async fn preflight(&self, cx: &Context<'_>, observation: &Observation) -> Result<Vec<PlanLine>, StepError> {
        let live = &observation.current;
        // The create will ask this too, and by then the pod is deleted.
        require_same_namespace(cx).await?;
        let mut caveats = as_submitted::lines(live);
        caveats.extend(generated_for(live).into_iter().map(|(kind, name)| {
            PlanLine::new("delete", format!("{} {name} afterwards; the new pod gets its own", kind.noun()))
        }));
        caveats.extend(dependents::check(cx, std::slice::from_ref(live)).await?);
        preflight::check_deletion(cx.cluster, observation, self.old, live).await?;
        preflight::refuse_on(
            preflight::dry_run_error(cx.cluster, self.manifest, Some(&live.view())).await?,
            "the new pod",
        )?;
        Ok(caveats)
    }

    async fn apply(&self, cx: &mut Context<'_>, judged: &Judged<'_>, history: &History) -> Result<(), StepError> {
        let pod = judged.pods.first().ok_or(StepError::Conflict)?;
        cx.set_delete_sent(true)?;
        if !delete::pod(cx, self.old, pod).await? {
            cx.set_delete_sent(false)?;
            return Err(StepError::Conflict);
        }
        self.create_again(cx, history).await
    }

    async fn settle(&self, cx: &mut Context<'_>, pending: &Pending, _: SettleMode) -> Result<bool, StepError> {
        if !pending.delete_sent {
            return Ok(false);
        }
        if self.is_intact(cx).await? {
            // A delete may still be on its way. Once the pod has another version, it can no longer land.
            match cx.annotations.claim(&self.old.subject, &self.old.uid).await {
                Ok(()) | Err(StepError::Conflict) if self.is_intact(cx).await? => return Ok(false),
                Ok(()) | Err(StepError::Conflict) => {}
                Err(error) => return Err(error),
            }
        }
        self.create_again(cx, &pending.history).await.map(|()| true)
    }
}

impl ReplacePod<'_> {
    async fn is_intact(&self, cx: &Context<'_>) -> Result<bool, ApiError> {
        Ok(cx.read(&self.old.subject).await?.is_some_and(|pod| self.old.is_intact(&pod)))
    }

    async fn create_again(&self, cx: &mut Context<'_>, history: &History) -> Result<(), StepError> {
        let mut poll = FIRST_POLL;
        while cx.read(&self.old.subject).await?.is_some_and(|pod| pod.meta.uid == self.old.uid) {
            tokio::time::sleep(poll).await;
            poll = SLOWEST_POLL.min(poll * 2);
        }
        require_same_namespace(cx).await?;
        let mut pod = self.manifest.clone();
        cx.annotations.carry_over(&mut pod, history);
        let name = &pod.meta.name;
        cx.target.uid = match cx.cluster.create(&pod).await? {
            WriteOutcome::Skipped { found: Some(other), .. } if History::of(&other.meta).as_ref() != Ok(history) => {
                cx.say(&format!("someone else has created pod {name} again; following that one"));
                (cx.target.uid, cx.target.is_pod_named) = (other.meta.uid, false);
                return Ok(());
            }
            WriteOutcome::Skipped { found, .. } => found.map(|ours| ours.meta.uid).unwrap_or_default(),
            WriteOutcome::Sent { uid } => uid,
        };
        cx.created.push(cx.target.uid.clone());
        cx.say(&format!("created pod {name} again"));
        if let Some(old) = cx.saved(&self.old.uid) {
            dependents::delete_generated(cx, old).await;
        }
        Ok(())
    }
}

async fn require_same_namespace(cx: &Context<'_>) -> Result<(), StepError> {
    match &cx.journal {
        Some(journal) if journal.is_of_another_namespace(cx.cluster).await? => {
            Err(Refusal::new("its namespace has been deleted since the recovery began").into())
        }
        _ => Ok(()),
    }
}
