//! JUnit XML: one test case for each subject of each check, so that passes count too. Replicas share a case.

use std::collections::HashSet;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::checklist::{Check, CheckResult, Checklist, sentence};
use crate::k8s::{Kind, Subject};
use crate::text::pattern;

pub fn render(list: &Checklist) -> String {
    let mut suite = TestSuite::new(list.command);
    let mut named = HashSet::new();
    for check in &list.checks {
        let mut in_check = HashSet::new();
        for subject in check.subjects.iter().filter(|subject| in_check.insert(lasting_name(subject))) {
            // Viewers merge cases that have one name.
            let own = lasting_name(subject);
            let mut labelled = (1..).map(|number| match number {
                1 => own.clone(),
                2 => format!("{own} [{}]", check.label),
                _ => format!("{own} [{} {number}]", check.label),
            });
            let name = labelled.find(|name| named.insert(name.clone())).unwrap_or_default();
            suite.add_test_case(of_check(name, subject, check));
        }
    }
    let passed = list.passed.iter().filter(|subject| named.insert(lasting_name(subject)));
    suite.add_test_cases(passed.map(|subject| case(lasting_name(subject), subject, TestCaseStatus::success())));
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

/// Without what a controller adds anew each time, so that a viewer can follow a case from run to run: the random
/// suffix, and before it a template's hash or a CronJob's time. Kubernetes draws those from letters without vowels.
fn lasting_name(subject: &Subject) -> String {
    let generated = match subject.kind {
        // Kubernetes cuts a long prefix short, to make room for the suffix.
        Kind::POD if subject.name.len() == 63 => pattern!("(-[b-df-hj-np-tv-xz24-9]*)?-?[b-df-hj-np-tv-xz24-9]{5}$"),
        Kind::POD => pattern!("(-[0-9]{8}(-[0-9]+)?|-[b-df-hj-np-tv-xz24-9]{6,10})?-[b-df-hj-np-tv-xz24-9]{5}$"),
        Kind::REPLICA_SET => pattern!("-[b-df-hj-np-tv-xz24-9]{6,10}$"),
        _ => pattern!("-([0-9]{8}|[b-df-hj-np-tv-xz24-9]{5})$"),
    };
    generated.replace(&subject.to_string(), "").into_owned()
}

fn of_check(name: String, subject: &Subject, check: &Check) -> TestCase {
    let mut status = match check.result {
        CheckResult::Failed { .. } => TestCaseStatus::non_success(NonSuccessKind::Failure),
        CheckResult::Open => TestCaseStatus::skipped(),
        CheckResult::Recovered | CheckResult::Warning | CheckResult::Passed => TestCaseStatus::success(),
    };
    status.set_type(&check.label).set_message(format!("{}: {}", check.label, check.summary)).set_description(
        if name.starts_with(&subject.to_string()) {
            check.plain_text()
        } else {
            format!("{}\nin: {}", check.plain_text(), check.place())
        },
    );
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_loses_only_what_changes_from_run_to_run() {
        let cut = format!("{}96xsq", "a".repeat(58));
        for (kind, name, lasting) in [
            (Kind::POD, "web-6d4cf56db6-x2b9q", "web"),
            (Kind::POD, "train-q625q", "train"),
            (Kind::POD, "train-3-q625q", "train-3"),
            (Kind::POD, "backup-29401920-7zvgt", "backup"),
            (Kind::POD, cut.as_str(), &cut[..58]),
            (Kind::POD, "db-0", "db-0"),
            (Kind::POD, "model-serve", "model-serve"),
            (Kind::JOB, "backup-29401920", "backup"),
            (Kind::JOB, "train-v2", "train-v2"),
            (Kind::REPLICA_SET, "web-6d4cf56db6", "web"),
        ] {
            assert_eq!(lasting_name(&Subject::new(kind, "ml", name)), Subject::new(kind, "ml", lasting).to_string());
        }
    }
}
