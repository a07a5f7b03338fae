//! A finding. Journals store it in this form too.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::each;
use crate::k8s::Subject;
use crate::rules::{self, Cause, Change, Confidence, Culprit, Evidence, Exit, Location, Recommendation, Suggestion};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    /// The root cause; `nbv causes` lists the ids.
    cause: Cause,
    /// Which variety of the cause. Null where the evidence does not tell.
    #[serde(default)]
    detail: Option<String>,
    /// The object that must change. Null if unknown.
    #[serde(default)]
    culprit: Option<Culprit>,
    /// The index in `findings` of the failure that this one follows from. Roots come first.
    #[serde(default)]
    caused_by: Option<usize>,
    /// Where a new revision fails and an older one worked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    change: Option<Change>,
    /// From `nbv check`: the place in the manifests.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    location: Option<Location>,
    /// The answer in one line.
    summary: String,
    /// What fails. Replicas that fail alike are one finding.
    subjects: Vec<Subject>,
    /// The top owner.
    workload: Option<Subject>,
    /// The coarse class, such as `ImagePullBackOff` or `OOMKilled`.
    reason: String,
    failed_container: Option<String>,
    error_message: Option<String>,
    /// How the failed container last ended.
    exit: Option<Exit>,
    /// It may pass without a change: by a retry, or by waiting.
    is_transient: bool,
    /// nbv has a recovery for it, unchanged or by a fallback.
    should_retry: bool,
    /// Why a retry can or cannot help.
    retry_advice: String,
    /// The strategy that a recovery would change to, once an unchanged retry is ruled out or spent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    recommendation: Option<Recommendation>,
    confidence: Confidence,
    evidence: Vec<Evidence>,
    actions: Vec<Action>,
    /// What nbv worked out or knows besides, as opposed to what it quotes.
    notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Action {
    summary: String,
    /// Ready to paste into a shell.
    command: Option<String>,
}

impl From<rules::Finding> for Finding {
    fn from(it: rules::Finding) -> Self {
        Self {
            cause: it.cause,
            detail: it.detail,
            culprit: it.culprit,
            caused_by: it.caused_by,
            change: it.change,
            location: it.location,
            summary: it.summary,
            subjects: it.subjects,
            workload: it.workload,
            reason: it.reason,
            failed_container: it.failed_container,
            error_message: it.error_message,
            exit: it.exit,
            is_transient: it.retry.is_transient(),
            should_retry: it.should_retry,
            retry_advice: it.retry.to_string(),
            recommendation: it.recommendation,
            confidence: it.confidence,
            evidence: it.evidence,
            actions: each(it.actions),
            notes: it.notes,
        }
    }
}

impl From<Suggestion> for Action {
    fn from(it: Suggestion) -> Self {
        Self { summary: it.sentence(), command: it.command }
    }
}
