//! JUnit XML: one test case for each subject of each check, so that passes count too.

use std::collections::HashSet;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::checklist::{Check, CheckResult, Checklist, sentence};
use crate::k8s::Subject;

pub fn render(list: &Checklist) -> String {
    let mut suite = TestSuite::new(list.command);
    let mut named = HashSet::new();
    for check in &list.checks {
        for subject in &check.subjects {
            // Viewers merge cases that have one name.
            let mut labelled = (1..).map(|number| match number {
                1 => subject.to_string(),
                2 => format!("{subject} [{}]", check.label),
                _ => format!("{subject} [{} {number}]", check.label),
            });
            let name = labelled.find(|name| named.insert(name.clone())).unwrap_or_default();
            suite.add_test_case(of_check(name, subject, check));
        }
    }
    suite.add_test_cases(
        list.passed
            .iter()
            .filter(|subject| !named.contains(&subject.to_string()))
            .map(|subject| case(subject.to_string(), subject, TestCaseStatus::success())),
    );
    for gap in list.gaps.iter().filter(|gap| gap.affects_verdict) {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_type("gap").set_message(sentence(gap));
        let mut case = TestCase::new(format!("not checked: {}", gap.what), status);
        case.set_classname("nbv");
        suite.add_test_case(case);
    }
    if let Some(why) = list.interruption {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
        status.set_type("stopped").set_message(why);
        let mut case = TestCase::new("the wait", status);
        case.set_classname("nbv");
        suite.add_test_case(case);
    }
    let notes = list.notes.iter().map(|note| format!("note: {note}\n"));
    let remarks: String = notes.chain(list.gaps.iter().map(|gap| format!("gap: {}\n", sentence(gap)))).collect();
    if !remarks.is_empty() {
        suite.set_system_out(remarks);
    }
    let mut report = Report::new("nbv");
    report.add_test_suite(suite);
    report.to_string().expect("writing to a string cannot fail")
}

fn of_check(name: String, subject: &Subject, check: &Check) -> TestCase {
    let mut status = match check.result {
        CheckResult::Failed { .. } => TestCaseStatus::non_success(NonSuccessKind::Failure),
        CheckResult::Open => TestCaseStatus::skipped(),
        CheckResult::Recovered | CheckResult::Warning | CheckResult::Passed => TestCaseStatus::success(),
    };
    status
        .set_type(&check.label)
        .set_message(format!("{}: {}", check.label, check.summary))
        .set_description(check.plain_text());
    let mut case = case(name, subject, status);
    if let Some((file, line)) = check.location.and_then(|at| Some((at.file.as_deref()?, at.line))) {
        case.extra.extend([("file".into(), file.into()), ("line".into(), line.to_string().into())]);
    }
    if matches!(check.result, CheckResult::Recovered | CheckResult::Passed) {
        case.set_system_out(format!("{}: {}", check.label, check.plain_text()));
    }
    if check.result == CheckResult::Warning {
        case.set_system_out(format!("warning: {}: {}", check.label, check.plain_text()));
    }
    case
}

/// Viewers group cases by the dotted parts of their class.
fn case(name: String, subject: &Subject, status: TestCaseStatus) -> TestCase {
    let mut case = TestCase::new(name, status);
    case.set_classname(format!("nbv.{}", subject.namespace).trim_end_matches('.'));
    case
}
