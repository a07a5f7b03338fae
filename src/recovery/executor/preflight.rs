//! Checks that come before any write, and that change nothing themselves.

use futures::future::try_join_all;

use super::engine::Engine;
use super::halt::Halt;
use crate::cluster::{ApiError, Permission, Request};
use crate::kubectl::Kubectl;
use crate::model::{Kind, Manifest, Node, Object, Pod};
use crate::recovery::decision::{Observation, PodToDelete, Stop, owner, quota};
use crate::words::some_of;

/// Permissions, each with the name of the object that it is needed on, or an empty one.
pub type Needed<'a> = Vec<(Permission, &'a str)>;

impl Engine<'_> {
    pub(super) async fn require(&mut self, mut needed: Needed<'_>) -> Result<(), Halt> {
        needed.retain(|(permission, _)| !self.granted.contains(permission));
        needed.dedup_by_key(|(permission, _)| *permission);
        let (cluster, namespace) = (self.cluster, &self.case.workload.namespace);
        let answers =
            try_join_all(needed.iter().map(|(permission, name)| cluster.may(*permission, namespace, name))).await?;
        let missing: Vec<Permission> = needed
            .iter()
            .zip(answers)
            .filter(|(_, is_allowed)| !is_allowed)
            .map(|((permission, _), _)| *permission)
            .collect();
        if !missing.is_empty() {
            return Err(Stop::refused(format!("these credentials may not {}", some_of(missing, 8)))
                .advise(format!("ask for the `edit` role in namespace {namespace}"))
                .into());
        }
        self.granted.extend(needed.into_iter().map(|(permission, _)| permission));
        Ok(())
    }

    /// The server's objection to creating `manifest` once `old` is gone, if it has one.
    pub(super) async fn objection(&self, manifest: &Manifest, old: Option<&Pod>) -> Result<Option<String>, ApiError> {
        let objection = self.objection_to(Request::create(manifest)).await?;
        let is_covered =
            |old: &&Pod| objection.as_ref().is_some_and(|why| quota::is_refusal(why) && quota::is_covered_by(why, old));
        let Some(old) = old.filter(is_covered) else { return Ok(objection) };
        // The server names only the first quota that refuses, and another may too.
        match self.cluster.list::<Object>(&Request::list(Kind::QUOTA, Some(&old.metadata.namespace))).await {
            Ok(quotas) => {
                let new: Pod = manifest.view();
                let full = quotas.items.iter().find(|it| !quota::has_room(it, &new, old));
                Ok(full.map(|it| format!("exceeded quota: {}, even without the old pod", it.metadata.name)))
            }
            Err(error) if error.is_forbidden() => Ok(objection),
            Err(error) => Err(error),
        }
    }

    pub(super) async fn objection_to(&self, write: Request) -> Result<Option<String>, ApiError> {
        match self.cluster.rehearse(&write.dry_run()).await {
            Ok(()) => Ok(None),
            // The object has moved on since it was read, which the real write allows for.
            Err(error) if error.code() == Some(409) => Ok(None),
            Err(ApiError::Refused { code: 400 | 403 | 404 | 422, message, .. }) => Ok(Some(message)),
            Err(error) => Err(error),
        }
    }

    /// Refuses a deletion that would hang, or that a disruption budget forbids.
    pub(super) async fn check_removal(
        &self,
        observation: &Observation,
        victim: &PodToDelete,
        live: &Manifest,
    ) -> Result<(), Halt> {
        let pod: Pod = live.view();
        if !pod.is_finished() && self.is_lost(&pod.spec.node_name).await? {
            return Err(owner::lost_node(Kubectl::new(&observation.snapshot, &pod.metadata.namespace), &pod).into());
        }
        if !victim.running.is_empty() {
            self.cluster
                .rehearse(&Request::rehearse_eviction(live))
                .await
                .map_err(|error| eviction_halt(victim, error))?;
        }
        Ok(())
    }

    /// Few users may read nodes. For the others, the diagnosis has to tell.
    async fn is_lost(&self, node: &str) -> Result<bool, ApiError> {
        if node.is_empty() {
            return Ok(false);
        }
        match self.cluster.get::<Node>(Kind::NODE, "", node).await {
            Ok(found) => {
                Ok(found.is_none_or(|node| node.condition("Ready").is_some_and(|ready| ready.status == "Unknown")))
            }
            Err(error) if error.is_forbidden() => Ok(false),
            Err(error) => Err(error),
        }
    }
}

pub fn eviction_halt(victim: &PodToDelete, error: ApiError) -> Halt {
    if !error.is_disruption_budget() {
        return error.into();
    }
    Stop::refused(format!("evicting {} would violate its disruption budget", victim.subject.local()))
        .advise("run this again once more of its peers are Ready, or relax the budget")
        .into()
}

pub fn rejected(what: &str, objection: &str) -> Halt {
    Stop::refused(format!("the server would reject {what}: {objection}"))
        .advise("remove that obstacle, then run this again")
        .into()
}
