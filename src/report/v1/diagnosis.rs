//! The report of `nbv diagnose`, `nbv check` and `nbv retry`.

use schemars::JsonSchema;
use serde::Serialize;

use super::finding::{Action, Finding};
use super::{SCHEMA_VERSION, each};
use crate::k8s::Subject;
use crate::recovery::{self, Attempt, Outcome, PlanLine};
use crate::report::model::{self, CauseCount};
use crate::rules::Cause;
use crate::snapshot::Gap;

/// What `nbv diagnose`, `nbv check` and `nbv retry` report.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DiagnosisReport {
    schema_version: u32,
    /// The most fundamental first.
    findings: Vec<Finding>,
    /// What looks wrong although no selected workload is failing of it.
    warnings: Vec<Finding>,
    histogram: Vec<CauseCount>,
    /// How many of the pods and workloads that were checked are not failing.
    healthy: usize,
    /// Remarks on the whole run, such as failures that later runs superseded.
    notes: Vec<String>,
    gaps: Vec<Gap>,
    /// Why `--wait` ended without an outcome: its deadline, or the object's deletion.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    interruption: Option<String>,
    /// From `nbv retry` and `--fix`. The findings are those from before the recovery.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    recoveries: Option<Vec<Recovery>>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Recovery {
    subject: Subject,
    /// The subjects of the report's findings that it is about.
    #[serde(default)]
    covers: Vec<Subject>,
    outcome: Outcome,
    why: String,
    /// The last failure that this run saw.
    cause: Option<Cause>,
    /// What this run did, or under `--dry-run` would do first.
    attempts: Vec<Attempt>,
    /// Of the budget, by this run and earlier ones.
    retries_used: usize,
    /// What a dry run would do.
    plan: Vec<PlanLine>,
    /// How what ran differs from what was submitted, such as another image, commit or memory limit.
    warnings: Vec<String>,
    actions: Vec<Action>,
    /// The file that holds the manifests and logs of the pods and builds that were deleted.
    journal: Option<String>,
}

impl From<model::DiagnosisReport> for DiagnosisReport {
    fn from(it: model::DiagnosisReport) -> Self {
        Self {
            schema_version: SCHEMA_VERSION,
            findings: each(it.findings),
            warnings: each(it.warnings),
            histogram: it.histogram,
            healthy: it.passed.len(),
            notes: it.notes,
            gaps: it.gaps,
            interruption: it.interruption,
            recoveries: it.recoveries.map(each),
        }
    }
}

impl From<recovery::Recovery> for Recovery {
    fn from(it: recovery::Recovery) -> Self {
        Self {
            subject: it.subject,
            covers: it.covers,
            outcome: it.outcome,
            why: it.why,
            cause: it.cause,
            attempts: it.attempts,
            retries_used: it.retries_used,
            plan: it.plan,
            warnings: it.warnings,
            actions: each(it.actions),
            journal: it.journal,
        }
    }
}
