//! Where one pod or workload stands, and why.

use crate::k8s::Subject;
use crate::rules::Finding;
use crate::snapshot::{Gap, LogSource};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Health {
    /// It ran to completion.
    Succeeded,
    /// A service that is serving.
    Ready,
    /// Neither done nor failing; the text completes "it is ...".
    InProgress(String),
    /// Failing, while the kubelet, the scheduler or its owner keeps trying.
    Failing,
    /// Failed for good: nothing in the cluster will try again.
    Failed,
}

#[derive(Clone, Debug)]
pub struct Assessment {
    pub health: Health,
    pub findings: Vec<Finding>,
    /// What looks wrong although nothing is failing of it. Each must have its subjects.
    pub warnings: Vec<Finding>,
    /// Remarks for the whole report.
    pub notes: Vec<String>,
    /// What has since made these findings history, such as a Ready replacement.
    pub superseded_by: Option<String>,
    /// Its pods that are not failing, or itself if it has none.
    pub passed: Vec<Subject>,
    /// Those of `passed` that are not up yet, and what they are doing.
    pub starting: Vec<(Subject, String)>,
    /// Parts of it that failed and were superseded.
    pub history: Vec<Subject>,
    /// Everything that this assessment speaks for, so that a sweep need not look at it again.
    pub covers: Vec<Subject>,
    /// Logs that the rules asked for and the snapshot lacks.
    pub wanted_logs: Vec<LogSource>,
    pub gaps: Vec<Gap>,
}

impl Health {
    pub fn in_progress(doing: impl Into<String>) -> Self {
        Self::InProgress(doing.into())
    }
}

impl Assessment {
    pub fn new(health: Health) -> Self {
        Self {
            health,
            findings: Vec::new(),
            warnings: Vec::new(),
            notes: Vec::new(),
            superseded_by: None,
            passed: Vec::new(),
            starting: Vec::new(),
            history: Vec::new(),
            covers: Vec::new(),
            wanted_logs: Vec::new(),
            gaps: Vec::new(),
        }
    }

    /// Takes in the assessment of a part, such as one of a Job's pods. The health is the caller's to set.
    pub fn absorb(&mut self, mut part: Self) {
        if part.superseded_by.is_some() {
            part.make_history();
        }
        self.findings.append(&mut part.findings);
        self.warnings.append(&mut part.warnings);
        self.notes.append(&mut part.notes);
        self.passed.append(&mut part.passed);
        self.starting.append(&mut part.starting);
        self.history.append(&mut part.history);
        self.covers.append(&mut part.covers);
        self.wanted_logs.append(&mut part.wanted_logs);
        self.gaps.append(&mut part.gaps);
    }

    /// Files every finding as history, which needs no further evidence.
    pub fn make_history(&mut self) {
        self.history.extend(self.findings.drain(..).flat_map(|finding| finding.subjects));
        self.history.dedup();
        self.wanted_logs.clear();
        self.gaps.clear();
    }
}
