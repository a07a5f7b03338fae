//! Deletes pods that their owner replaces, after raising a memory limit in its template if that is the plan.

use std::time::Duration;

use serde_json::json;

use super::engine::Engine;
use super::halt::Halt;
use super::preflight::{Needed, rejected};
use crate::cluster::{Request, Written};
use crate::model::{Manifest, Subject};
use crate::recovery::decision::memory::Raise;
use crate::recovery::decision::{Observation, PodToDelete, as_submitted, quota};

const POLL: Duration = Duration::from_millis(200);

impl Engine<'_> {
    pub(super) async fn check_recycle(
        &mut self,
        observation: &Observation,
        needed: Needed<'_>,
        pods: &[PodToDelete],
        raise: Option<&Raise>,
    ) -> Result<(), Halt> {
        self.require(needed).await?;
        if let Some(patch) = raise.and_then(|raise| resizing(&observation.current, raise))
            && let Some(objection) = self.objection_to(patch).await?
        {
            return Err(rejected("the new limit", &objection));
        }
        for victim in pods {
            let live = self.read_victim(victim).await?;
            self.check_removal(observation, victim, &live).await?;
            let mut replacement = as_submitted::pod(&live);
            raise.inspect(|raise| _ = raise.apply(&mut replacement.json["spec"]));
            let objection = self.objection(&replacement, Some(&live.view())).await?;
            if let Some(objection) = objection.filter(|objection| stops_a_controller_too(objection)) {
                return Err(rejected("the pod's replacement", &objection));
            }
        }
        Ok(())
    }

    pub(super) async fn recycle(
        &self,
        owner: &Subject,
        pods: &[PodToDelete],
        raise: Option<&Raise>,
    ) -> Result<(), Halt> {
        let mut has_acted = false;
        if let Some(raise) = raise {
            has_acted = self.resize(owner, raise).await?;
        }
        for victim in pods {
            match self.remove(victim).await {
                Ok(()) => has_acted = true,
                Err(Halt::Overtaken) => {}
                Err(halt) => return Err(halt),
            }
        }
        // A rollout that an earlier attempt began counts again, or a stuck one would be tried for ever.
        if has_acted || pods.is_empty() { Ok(()) } else { Err(Halt::Overtaken) }
    }

    /// The owner replaces whatever was deleted, so there is nothing to finish. Says whether any of it happened.
    pub(super) async fn settle_recycle(
        &self,
        owner: &Subject,
        pods: &[PodToDelete],
        raise: Option<&Raise>,
    ) -> Result<bool, Halt> {
        for victim in pods {
            if !self.read(&victim.subject).await?.is_some_and(|pod| victim.is_intact(&pod)) {
                return Ok(true);
            }
        }
        let Some(raise) = raise.filter(|_| pods.is_empty()) else { return Ok(false) };
        Ok(self.read(owner).await?.is_some_and(|owner| resizing(&owner, raise).is_none()))
    }

    /// Ends once the controller has seen the new template, so that it builds no replacement from the old one.
    async fn resize(&self, owner: &Subject, raise: &Raise) -> Result<bool, Halt> {
        let kind = owner.known_kind().ok_or(Halt::Overtaken)?;
        let written = self.cluster.write(kind, &owner.namespace, &owner.name, |found| resizing(found?, raise)).await?;
        if matches!(written, Written::Needless(None)) {
            return Ok(false);
        }
        self.say(&format!("raised {raise} in {}", owner.local()));
        let lags = |owner: Manifest| {
            owner.json["status"]["observedGeneration"].as_i64() < owner.json["metadata"]["generation"].as_i64()
        };
        while self.read(owner).await?.is_some_and(lags) {
            tokio::time::sleep(POLL).await;
        }
        Ok(true)
    }
}

/// `None` if the template has the limit already.
fn resizing(owner: &Manifest, raise: &Raise) -> Option<Request> {
    let before = &owner.json["spec"]["template"]["spec"];
    let mut after = before.clone();
    raise.apply(&mut after);
    (after != *before).then(|| Request::patch(owner, json!({"spec": {"template": {"spec": after}}})))
}

/// Other objections may be to the user, who is not the one that will create the pod.
fn stops_a_controller_too(objection: &str) -> bool {
    quota::is_refusal(objection)
        || ["violates PodSecurity", "error looking up service account", "usage per Container"]
            .iter()
            .any(|sign| objection.contains(sign))
}
