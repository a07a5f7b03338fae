//! Checks that come before any write, and that change nothing themselves.

use super::context::Context;
use super::delete::{self, eviction_error};
use super::error::StepError;
use super::operations::operation;
use crate::cluster::{ApiError, Cluster, Permission, Request};
use crate::k8s::{Kind, Manifest, Node, Object, Pod};
use crate::kubectl::Kubectl;
use crate::recovery::PlanLine;
use crate::recovery::decision::{Action, Observation, PodToDelete, owner, quota};
use crate::strategy::Refusal;

/// The permissions for the whole action, and the server's verdict on what it would write. Returns what the
/// plan must add.
pub async fn check(cx: &Context<'_>, observation: &Observation, action: &Action) -> Result<Vec<PlanLine>, StepError> {
    let (operation, anchor) = (operation(action), &observation.anchor);
    let mut needed = vec![(Permission::to("patch", anchor.kind), anchor.meta.name.clone())];
    needed.extend(action.pods_to_delete().iter().map(|pod| (delete::permission(pod), pod.subject.name.clone())));
    needed.extend(operation.permissions().into_iter().map(|permission| (permission, String::new())));
    cx.permissions.require(&needed).await?;
    operation.preflight(cx, observation).await
}

/// Why the server would reject `manifest` once `old` is gone, by a dry run.
pub async fn dry_run_error(
    cluster: &Cluster,
    manifest: &Manifest,
    old: Option<&Pod>,
) -> Result<Option<String>, ApiError> {
    let dry_run_error = dry_run_write(cluster, Request::create(manifest)).await?;
    let is_covered =
        |old: &&Pod| dry_run_error.as_ref().is_some_and(|why| quota::is_refusal(why) && quota::is_covered_by(why, old));
    let Some(old) = old.filter(is_covered) else { return Ok(dry_run_error) };
    // The server names only the first quota that refuses, and another may too.
    match cluster.list::<Object>(&Request::list(Kind::QUOTA, Some(&old.metadata.namespace))).await {
        Ok(quotas) => {
            let new: Pod = manifest.view();
            let full = quotas.items.iter().find(|it| !quota::has_room(it, &new, old));
            Ok(full.map(|it| format!("exceeded quota: {}, even without the old pod", it.metadata.name)))
        }
        Err(error) if error.is_forbidden() => Ok(dry_run_error),
        Err(error) => Err(error),
    }
}

pub async fn dry_run_write(cluster: &Cluster, write: Request) -> Result<Option<String>, ApiError> {
    match cluster.send_dry_run(&write.dry_run()).await {
        Ok(()) => Ok(None),
        // The object has moved on since it was read, which the real write allows for.
        Err(error) if error.code() == Some(409) => Ok(None),
        Err(ApiError::Refused { code: 400 | 403 | 404 | 422, message, .. }) => Ok(Some(message)),
        Err(error) => Err(error),
    }
}

/// Turns the server's error to `what` into a refusal.
pub fn refuse_on(dry_run_error: Option<String>, what: &str) -> Result<(), Refusal> {
    dry_run_error.map_or(Ok(()), |dry_run_error| {
        Err(Refusal::new(format!("the server would reject {what}: {dry_run_error}"))
            .suggest("remove that obstacle, then run this again"))
    })
}

/// Refuses a deletion that would hang, or that a disruption budget forbids.
pub async fn check_deletion(
    cluster: &Cluster,
    observation: &Observation,
    planned: &PodToDelete,
    live: &Manifest,
) -> Result<(), StepError> {
    let pod: Pod = live.view();
    if !pod.is_finished() && is_lost(cluster, &pod.spec.node_name).await? {
        return Err(owner::lost_node(Kubectl::new(&observation.snapshot, &pod.metadata.namespace), &pod).into());
    }
    if !planned.running.is_empty() {
        cluster.send_dry_run(&Request::dry_run_eviction(live)).await.map_err(|error| eviction_error(planned, error))?;
    }
    Ok(())
}

/// Few users may read nodes. For the others, the diagnosis has to tell.
async fn is_lost(cluster: &Cluster, node: &str) -> Result<bool, ApiError> {
    if node.is_empty() {
        return Ok(false);
    }
    match cluster.get::<Node>(Kind::NODE, "", node).await {
        Ok(found) => {
            Ok(found.is_none_or(|node| node.condition("Ready").is_some_and(|ready| ready.status == "Unknown")))
        }
        Err(error) if error.is_forbidden() => Ok(false),
        Err(error) => Err(error),
    }
}
