//! A report as a list of checks that passed or failed, which is how CI systems show results.

use super::DiagnosisReport;
use crate::gang::report::{GangReport, GroupReport, GroupState};
use crate::k8s::Subject;
use crate::recovery::{Outcome, Recovery, is_recovered};
use crate::rules::{Change, Evidence, Finding, Location, Suggestion};
use crate::snapshot::Gap;
use crate::text::some_of;

pub const CHECK: &str = "nbv check";

pub struct Checklist<'a> {
    /// Such as `nbv diagnose`.
    pub command: &'static str,
    pub checks: Vec<Check<'a>>,
    /// Subjects that passed, and of which there is nothing to say.
    pub passed: &'a [Subject],
    pub notes: &'a [String],
    pub gaps: &'a [Gap],
    /// Why a wait ended without an outcome, which is a failure although no check may show one.
    pub interruption: Option<&'a str>,
}

pub struct Check<'a> {
    pub result: CheckResult,
    /// A cause, a gang's state or a recovery's outcome.
    pub label: String,
    pub summary: String,
    pub subjects: Vec<Subject>,
    pub workload: Option<&'a Subject>,
    pub location: Option<&'a Location>,
    pub evidence: Vec<&'a Evidence>,
    /// Labelled lines, such as `retry` and the advice on it.
    pub details: Vec<(&'a str, String)>,
    pub actions: Vec<Suggestion>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CheckResult {
    Failed {
        is_transient: bool,
    },
    /// It failed and was then recovered.
    Recovered,
    /// It looks wrong, although nothing is failing of it.
    Warning,
    /// Neither failing nor done: a gang without a verdict, or a dry run's plan.
    Open,
    Passed,
}

pub trait Checked {
    fn checklist(&self) -> Checklist<'_>;
}

impl Checked for DiagnosisReport {
    fn checklist(&self) -> Checklist<'_> {
        let recoveries = self.recoveries.as_deref().unwrap_or_default();
        let findings = self.findings.iter().map(|finding| {
            let mut check = match is_recovered(finding, recoveries) {
                true => Check::of_recovered_finding(finding),
                false => Check::of_finding(finding),
            };
            let root = finding.caused_by.and_then(|index| self.findings.get(index));
            let root = root.map(|root| ("caused by", format!("{} of {}", root.cause, some_of(&root.subjects, 3))));
            check.details.splice(..0, root);
            check
        });
        let findings = findings.chain(self.warnings.iter().map(Check::of_warning));
        Checklist {
            command: if self.is_forecast { CHECK } else { "nbv diagnose" },
            checks: findings.chain(recoveries.iter().map(Check::of_recovery)).collect(),
            passed: &self.passed,
            notes: &self.notes,
            gaps: &self.gaps,
            interruption: self.interruption.as_deref(),
        }
    }
}

impl Checked for GangReport {
    fn checklist(&self) -> Checklist<'_> {
        let of_group =
            |group| std::iter::once(Check::of_group(group)).chain(group.failures.iter().map(Check::of_finding));
        let checks = self.groups.iter().flat_map(of_group).collect();
        Checklist {
            command: "nbv podgroup explain",
            checks,
            passed: &[],
            notes: &[],
            gaps: &self.gaps,
            interruption: self.interruption.as_deref(),
        }
    }
}

impl<'a> Check<'a> {
    fn of_finding(finding: &'a Finding) -> Self {
        Self {
            result: CheckResult::Failed { is_transient: finding.is_transient() },
            details: details_of(finding, finding.location.is_none().then(|| finding.retry.to_string())),
            actions: finding.actions.clone(),
            ..Self::of_recovered_finding(finding)
        }
    }

    fn of_warning(warning: &'a Finding) -> Self {
        Self { result: CheckResult::Warning, details: details_of(warning, None), ..Self::of_finding(warning) }
    }

    /// Without its advice, which is from before the recovery and would have the reader do it again.
    fn of_recovered_finding(finding: &'a Finding) -> Self {
        Self {
            result: CheckResult::Recovered,
            label: finding.cause.to_string(),
            summary: finding.summary.clone(),
            subjects: finding.subjects.clone(),
            workload: finding.workload.as_ref(),
            location: finding.location.as_ref(),
            evidence: finding.evidence.iter().collect(),
            details: details_of(finding, None),
            actions: Vec::new(),
        }
    }

    fn of_group(group: &'a GroupReport) -> Self {
        let result = match group.state {
            GroupState::Blocked => {
                CheckResult::Failed { is_transient: group.obstacles.iter().all(|it| it.is_transient()) }
            }
            GroupState::Failed => {
                CheckResult::Failed { is_transient: group.failures.iter().all(|it| it.is_transient()) }
            }
            GroupState::Waiting => CheckResult::Open,
            GroupState::Running | GroupState::Completed => CheckResult::Passed,
        };
        let others = group.obstacles.iter().skip(1).map(|it| ("also", format!("{}: {}", it.cause, it.summary)));
        let blockers = (!group.blockers.is_empty()).then(|| ("blockers", some_of(&group.blockers, 20)));
        let tasks = (!group.obstacles.is_empty()).then(|| ("tasks", group.summary.clone()));
        let notes = group.obstacles.iter().flat_map(|obstacle| &obstacle.notes).chain(&group.notes).cloned();
        let notes = notes.chain(group.estimate.map(|estimate| estimate.to_string())).map(|note| ("note", note));
        Self {
            result,
            label: group.causes.first().map_or_else(|| group.state.to_string(), ToString::to_string),
            summary: group.obstacles.first().map_or(&group.summary, |obstacle| &obstacle.summary).clone(),
            subjects: vec![Subject::new(group.kind, &group.namespace, &group.name)],
            workload: group.workload.as_ref(),
            location: None,
            evidence: group.obstacles.iter().flat_map(|obstacle| &obstacle.evidence).collect(),
            details: others.chain(blockers).chain(tasks).chain(notes).collect(),
            actions: group
                .remedies
                .iter()
                .map(|it| Suggestion::new(it.sentence()).with_command(it.command.clone()))
                .collect(),
        }
    }

    fn of_recovery(recovery: &'a Recovery) -> Self {
        let result = match recovery.outcome {
            Outcome::Recovered => CheckResult::Passed,
            Outcome::Planned => CheckResult::Open,
            Outcome::Refused | Outcome::GaveUp | Outcome::TimedOut => {
                CheckResult::Failed { is_transient: recovery.is_transient && recovery.outcome != Outcome::TimedOut }
            }
        };
        let plan = recovery.plan.iter().map(|line| (line.label.as_str(), line.text.clone()));
        let attempts = recovery.attempts.iter().filter(|_| recovery.outcome != Outcome::Planned);
        let attempts = attempts.map(|it| ("attempt", format!("{} ({}), after {}", it.action, it.strategy, it.cause)));
        let warnings = recovery.warnings.iter().map(|warning| ("warning", warning.clone()));
        let journal = recovery.journal.iter().map(|path| ("saved", path.clone()));
        Self {
            result,
            label: format!("recovery {}", recovery.outcome),
            summary: recovery.why.clone(),
            subjects: vec![recovery.subject.clone()],
            workload: None,
            location: None,
            evidence: Vec::new(),
            details: plan.chain(attempts).chain(warnings).chain(journal).collect(),
            actions: recovery.actions.clone(),
        }
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.result, CheckResult::Failed { .. })
    }

    /// `pod ml/a, pod ml/b and 3 more (job train)`.
    pub fn place(&self) -> String {
        let subjects = some_of(&self.subjects, 3);
        match self.workload.filter(|workload| !self.subjects.contains(workload)) {
            Some(workload) => format!("{subjects} ({} {})", workload.noun(), workload.name),
            None => subjects,
        }
    }

    /// Everything but the label and the place, unwrapped, for a viewer that wraps text itself.
    pub fn plain_text(&self) -> String {
        let evidence = self.evidence.iter().map(|evidence| format!("{}: {}", source_of(evidence), evidence.text));
        let details = self.details.iter().map(|(label, text)| format!("{label}: {text}"));
        let actions = self.actions.iter().map(|action| match &action.command {
            Some(command) => format!("next: {}\n  {command}", action.sentence()),
            None => format!("next: {}", action.sentence()),
        });
        std::iter::once(self.summary.clone())
            .chain(evidence)
            .chain(details)
            .chain(actions)
            .collect::<Vec<_>>()
            .join("\n")
    }
}

fn details_of(finding: &Finding, retry: Option<String>) -> Vec<(&'static str, String)> {
    let container = finding.failed_container.iter().map(|name| ("container", name.clone()));
    let notes = finding.notes.iter().map(|note| ("note", note.clone()));
    let detail = finding.detail.iter().map(|detail| ("detail", detail.clone()));
    let culprit = finding.culprit.iter().map(|culprit| ("culprit", culprit.to_string()));
    let change = finding.change.iter().flat_map(describe_change).map(|line| ("change", line));
    let place =
        finding.location.iter().flat_map(|at| [Some(("at", at.to_string())), at.field.clone().map(|it| ("field", it))]);
    place
        .flatten()
        .chain(container)
        .chain(detail)
        .chain(culprit)
        .chain(change)
        .chain(retry.map(|advice| ("retry", advice)))
        .chain(notes)
        .collect()
}

/// The two revisions, then a line for each field.
pub fn describe_change(change: &Change) -> Vec<String> {
    let fields = change.fields.iter().map(|field| field.to_string().replace('\n', " "));
    let heading = match change.from.zip(change.to) {
        Some((from, to)) => format!("revision {from} worked, and revision {to} changed this:"),
        None => "an earlier revision worked, and this one changed this:".to_owned(),
    };
    std::iter::once(heading).chain(fields).collect()
}

fn source_of(evidence: &Evidence) -> String {
    evidence.line.map_or_else(|| evidence.source.clone(), |line| format!("{}, line {line}", evidence.source))
}

/// A gap as one sentence.
pub fn sentence(gap: &Gap) -> String {
    format!("{}; this hides {}", gap.what, gap.hides)
}
