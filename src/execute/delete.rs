//! Deletes a pod, but only as it was judged.

use serde_json::Value;

use super::context::Context;
use super::error::StepError;
use crate::cluster::{ApiError, Permission, Propagation, Request, WriteOutcome};
use crate::k8s::{Kind, Manifest};
use crate::recovery::claim::CLAIM;
use crate::recovery::decision::{PodToDelete, dependents};
use crate::recovery::history::HISTORY;
use crate::strategy::Refusal;

pub fn permission(pod: &PodToDelete) -> Permission {
    match pod.running.is_empty() {
        true => Permission::to("delete", Kind::POD),
        false => Permission { subresource: "eviction", ..Permission::to("create", Kind::POD) },
    }
}

/// Starts the deletion, and says whether it did. It does not if the pod has changed or gone since it was `judged`.
pub async fn pod(cx: &Context<'_>, planned: &PodToDelete, judged: &Manifest) -> Result<bool, StepError> {
    let (namespace, name) = (&planned.subject.namespace, &planned.subject.name);
    if judged.is_terminating() {
        cx.say(&format!("saved pod {name}, which was being deleted already"));
        return Ok(true);
    }
    // What the pod has come to own since the check, or owns of a kind that nbv does not list, stays.
    let propagation =
        if dependents::needs_cascading_delete(judged) { Propagation::Background } else { Propagation::Orphan };
    let (is_evicted, content) = (!planned.running.is_empty(), content_of(judged));
    let deletion = |found: Option<&Manifest>| {
        let pod = found.filter(|pod| content_of(pod) == content && cx.annotations.rival(&pod.meta).is_none())?;
        Some(if is_evicted { Request::evict(pod, propagation) } else { Request::delete(pod, propagation) })
    };
    let outcome = cx.cluster.write(Kind::POD, namespace, name, deletion).await;
    let is_deleted = match outcome.map_err(|error| eviction_error(planned, error))? {
        WriteOutcome::Sent { .. } => true,
        WriteOutcome::Skipped { found, may_have_landed } => {
            may_have_landed && !found.is_some_and(|pod| planned.is_intact(&pod))
        }
    };
    if is_deleted {
        cx.say(&format!("saved and {} pod {name}", if is_evicted { "evicted" } else { "deleted" }));
    }
    Ok(is_deleted)
}

/// All of a pod but what nbv's own bookkeeping changes.
fn content_of(pod: &Manifest) -> Value {
    let mut json = pod.json.clone();
    if let Some(Value::Object(metadata)) = json.get_mut("metadata") {
        metadata.retain(|field, _| !matches!(field.as_str(), "resourceVersion" | "managedFields"));
        if let Value::Object(annotations) = metadata.entry("annotations").or_insert(serde_json::json!({})) {
            annotations.retain(|key, _| key != CLAIM && key != HISTORY);
        }
    }
    json
}

pub fn eviction_error(pod: &PodToDelete, error: ApiError) -> StepError {
    if !error.is_disruption_budget() {
        return error.into();
    }
    Refusal::new(format!("evicting {} would violate its disruption budget", pod.subject.local()))
        .suggest("run this again once more of its peers are Ready, or relax the budget")
        .into()
}
