//! Deletes pods that their owner replaces, after raising a memory limit in its template if that is the plan.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::json;

use super::{Judged, Operation, SettleMode};
use crate::cluster::{Permission, Request, WriteOutcome};
use crate::execute::context::Context;
use crate::execute::error::StepError;
use crate::execute::journal::Pending;
use crate::execute::{delete, dependents, preflight};
use crate::k8s::{Manifest, Pod, Subject};
use crate::recovery::PlanLine;
use crate::recovery::decision::memory::Raise;
use crate::recovery::decision::{Observation, PodToDelete, Vacancies, as_submitted, quota};
use crate::recovery::history::History;
use crate::text::some_of;

const POLL: Duration = Duration::from_millis(200);

pub struct DeleteReplicas<'a> {
    pub owner: &'a Subject,
    pub pods: &'a [PodToDelete],
    pub raise: Option<&'a Raise>,
}

#[async_trait(?Send)]
impl Operation for DeleteReplicas<'_> {
    fn permissions(&self) -> Vec<Permission> {
        Vec::new()
    }

    async fn preflight(&self, cx: &Context<'_>, observation: &Observation) -> Result<Vec<PlanLine>, StepError> {
        if let Some(patch) = self.raise.and_then(|raise| resizing(&observation.current, raise)) {
            preflight::refuse_on(preflight::dry_run_write(cx.cluster, patch).await?, "the new limit")?;
        }
        let (mut pods, mut tried) = (Vec::new(), Vec::new());
        for planned in self.pods {
            let live = cx.read(&planned.subject).await?.filter(|pod| pod.meta.uid == planned.uid);
            let live = live.ok_or(StepError::Conflict)?;
            preflight::check_deletion(cx.cluster, observation, planned, &live).await?;
            let mut replacement = as_submitted::pod(&live);
            self.raise.inspect(|raise| _ = raise.apply(&mut replacement.json["spec"]));
            // Admission has one answer for equal replicas.
            let old: Pod = live.view();
            let shape = (replacement.json["spec"].clone(), old.metadata.labels.clone(), old.is_finished());
            if !tried.contains(&shape) {
                let dry_run_error = preflight::dry_run_error(cx.cluster, &replacement, Some(&old)).await?;
                preflight::refuse_on(dry_run_error.filter(|it| stops_a_controller_too(it)), "the pod's replacement")?;
                tried.push(shape);
            }
            pods.push(live);
        }
        dependents::check(cx, &pods).await
    }

    async fn apply(&self, cx: &mut Context<'_>, judged: &Judged<'_>, _: &History) -> Result<(), StepError> {
        // A rollout that an earlier attempt began counts again, or a stuck one would be tried for ever.
        let mut has_acted = self.pods.is_empty();
        if let Some(raise) = self.raise {
            has_acted |= self.resize(cx, &judged.observation.current, raise).await?;
        }
        let mut spared = Vec::new();
        for planned in self.pods {
            let pod = judged.pods.iter().find(|pod| pod.meta.uid == planned.uid);
            if let Some(pod) = pod {
                cx.set_delete_sent(true)?;
                if delete::pod(cx, planned, pod).await? {
                    continue;
                }
            }
            spared.push(&planned.subject.name);
        }
        let deleted = self.pods.len() - spared.len();
        if !has_acted && deleted == 0 {
            return Err(StepError::Conflict);
        }
        if !spared.is_empty() {
            cx.say(&format!("left {} for now, which changed since nbv last checked", some_of(spared, 4)));
        }
        cx.vacancies = Some(Vacancies::after(judged.observation, deleted));
        Ok(())
    }

    /// The owner replaces whatever was deleted, so there is nothing to finish.
    async fn settle(&self, cx: &mut Context<'_>, pending: &Pending, _: SettleMode) -> Result<bool, StepError> {
        for planned in self.pods.iter().filter(|_| pending.delete_sent) {
            if !cx.read(&planned.subject).await?.is_some_and(|pod| planned.is_intact(&pod)) {
                return Ok(true);
            }
        }
        let Some(raise) = self.raise.filter(|_| self.pods.is_empty()) else { return Ok(false) };
        Ok(cx.read(self.owner).await?.is_some_and(|owner| resizing(&owner, raise).is_none()))
    }
}

impl DeleteReplicas<'_> {
    /// Says whether it changed the template. Ends once the controller has seen the new one, so that it builds no
    /// replacement from the old.
    async fn resize(&self, cx: &Context<'_>, judged: &Manifest, raise: &Raise) -> Result<bool, StepError> {
        let is_ours = |owner: &Manifest| owner.meta.uid == judged.meta.uid && cx.annotations.holds(&owner.meta);
        let is_as_judged = |owner: &&Manifest| {
            let fields = ["template", "paused"];
            is_ours(owner) && fields.iter().all(|field| owner.json["spec"][field] == judged.json["spec"][field])
        };
        let patch = |found: Option<&Manifest>| resizing(found.filter(is_as_judged)?, raise);
        let is_changed = match cx.cluster.write(judged.kind, &self.owner.namespace, &self.owner.name, patch).await? {
            WriteOutcome::Sent { .. } => true,
            WriteOutcome::Skipped { found: Some(owner), may_have_landed }
                if is_ours(&owner) && resizing(&owner, raise).is_none() =>
            {
                may_have_landed
            }
            WriteOutcome::Skipped { .. } => return Err(StepError::Conflict),
        };
        cx.say(&format!("raised {raise} in {}", self.owner.local()));
        let lags = |owner: Manifest| owner.json["status"]["observedGeneration"].as_i64() < Some(owner.meta.generation);
        while cx.read(self.owner).await?.is_some_and(lags) {
            tokio::time::sleep(POLL).await;
        }
        Ok(is_changed)
    }
}

/// `None` if the template has the limit already.
fn resizing(owner: &Manifest, raise: &Raise) -> Option<Request> {
    let before = &owner.json["spec"]["template"]["spec"];
    let mut after = before.clone();
    raise.apply(&mut after);
    (after != *before).then(|| Request::patch(owner, json!({"spec": {"template": {"spec": after}}})))
}

/// The dry run is made as the user, so other errors may not apply to the controller.
fn stops_a_controller_too(dry_run_error: &str) -> bool {
    quota::is_refusal(dry_run_error)
        || ["violates PodSecurity", "error looking up service account", "usage per Container"]
            .iter()
            .any(|sign| dry_run_error.contains(sign))
}
