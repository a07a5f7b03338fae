//! The data behind every output format.

use std::cmp::Reverse;
use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::roots::roots_first;
use crate::analysis::Diagnosis;
use crate::k8s::Subject;
use crate::recovery::Recovery;
use crate::rules::{Cause, Finding};
use crate::snapshot::Gap;

/// What `nbv diagnose`, `nbv check` and `nbv retry` report.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DiagnosisReport {
    /// The most fundamental first.
    pub findings: Vec<Finding>,
    /// What looks wrong although no selected workload is failing of it.
    pub warnings: Vec<Finding>,
    pub histogram: Vec<CauseCount>,
    /// The pods and workloads that were checked and are not failing.
    #[serde(skip)]
    pub passed: Vec<Subject>,
    /// Remarks on the whole run, such as failures that later runs superseded.
    pub notes: Vec<String>,
    pub gaps: Vec<Gap>,
    /// Why `--wait` ended without an outcome: its deadline, or the object's deletion.
    pub interruption: Option<String>,
    /// From `nbv retry` and `--fix`. The findings are those from before the recovery.
    pub recoveries: Option<Vec<Recovery>>,
    /// From `nbv check`: nothing has been submitted yet.
    pub is_forecast: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CauseCount {
    pub cause: Cause,
    /// Of subjects.
    pub count: usize,
}

impl From<Diagnosis> for DiagnosisReport {
    fn from(diagnosis: Diagnosis) -> Self {
        let Diagnosis { findings, warnings, mut passed, notes, gaps, .. } = diagnosis;
        let findings = roots_first(findings);
        let failing: HashSet<&Subject> = findings.iter().flat_map(|finding| &finding.subjects).collect();
        passed.retain(|subject| !failing.contains(subject));
        let histogram = histogram(&findings);
        Self {
            findings,
            warnings,
            histogram,
            passed,
            notes,
            gaps,
            interruption: None,
            recoveries: None,
            is_forecast: false,
        }
    }
}

impl DiagnosisReport {
    /// Adds what a later look has found.
    pub fn append(&mut self, later: Self) {
        let offset = self.findings.len();
        let moved = |finding: Finding| Finding { caused_by: finding.caused_by.map(|index| index + offset), ..finding };
        self.passed.retain(|subject| later.findings.iter().all(|finding| !finding.subjects.contains(subject)));
        self.findings.extend(later.findings.into_iter().map(moved));
        self.histogram = histogram(&self.findings);
        self.gaps.extend(later.gaps);
        self.interruption = later.interruption;
    }
}

fn histogram(findings: &[Finding]) -> Vec<CauseCount> {
    let count_of = |cause| {
        let with_cause = findings.iter().filter(|finding| finding.cause == cause);
        CauseCount { cause, count: with_cause.flat_map(|finding| &finding.subjects).collect::<HashSet<_>>().len() }
    };
    let mut histogram: Vec<CauseCount> = Cause::all().map(count_of).filter(|entry| entry.count > 0).collect();
    histogram.sort_by_key(|entry| Reverse(entry.count));
    histogram
}
