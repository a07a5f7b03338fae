//! How a recovery ended: an entry of `recoveries[]`.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Attempt;
use crate::k8s::Subject;
use crate::rules::{Cause, Finding, Suggestion};

/// `report::v1` describes each field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recovery {
    pub subject: Subject,
    pub covers: Vec<Subject>,
    pub outcome: Outcome,
    pub why: String,
    pub cause: Option<Cause>,
    /// Whether that failure may clear without a change.
    pub is_transient: bool,
    pub attempts: Vec<Attempt>,
    pub retries_used: usize,
    pub plan: Vec<PlanLine>,
    pub warnings: Vec<String>,
    pub actions: Vec<Suggestion>,
    pub journal: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Recovered,
    Planned,
    Refused,
    GaveUp,
    /// The deadline passed or a signal came. The same command resumes.
    TimedOut,
}

/// One row of a plan, such as `delete` and `pod churn, once its logs are saved`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PlanLine {
    pub label: String,
    pub text: String,
}

/// Whether `recoveries` have recovered all that `finding` is about.
pub fn is_recovered(finding: &Finding, recoveries: &[Recovery]) -> bool {
    let is_covered = |subject: &Subject| {
        let mut recovered = recoveries.iter().filter(|recovery| recovery.outcome == Outcome::Recovered);
        recovered.any(|recovery| recovery.subject == *subject || recovery.covers.contains(subject))
    };
    finding.workload.as_ref().is_some_and(is_covered) || finding.subjects.iter().all(is_covered)
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Recovered => "recovered",
            Self::Planned => "planned",
            Self::Refused => "refused",
            Self::GaveUp => "gave-up",
            Self::TimedOut => "timed-out",
        })
    }
}

impl PlanLine {
    pub fn new(label: &str, text: impl Into<String>) -> Self {
        Self { label: label.to_owned(), text: text.into() }
    }
}
