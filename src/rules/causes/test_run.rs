//! The verdicts of test runners.

use super::runtime::APP_ERROR;
use crate::rules::log::{Line, Log, Window};
use crate::rules::outage::NETWORK_FAULT;
use crate::rules::{Advice, Cause, Finding, Input, Matcher, Retry, Rule, RuleContext, RuleScope, Stage};
use crate::text::{capture, count, headline, pattern, some_of};

pub const FAILED: Cause = Cause {
    id: "runtime.test-failed",
    meaning: "A test runner ran, and reports tests that failed.",
    retry: Retry::Futile("the same tests meet the same code, unless they are flaky"),
    stage: Stage::Program,
    remedy: "Fix the quoted tests, or the code that they test.",
    ..APP_ERROR
};

pub const RULES: &[Rule] = &[Rule {
    cause: FAILED,
    inputs: &[Input::Log(Window::Failure)],
    scope: RuleScope::Any,
    matcher: Matcher::Line(|log, _| verdict(log)),
    advice: Advice::FromLog(failed),
    example: "FAILED tests/test_model.py::test_auc - assert 0.61 > 0.8\n==== 1 failed, 2 passed in 0.41s ====",
}];

const QUOTED_TESTS: usize = 5;

fn is_verdict(line: &Line) -> bool {
    let verdict = pattern!(concat!(
        // pytest, unittest, Go, Cargo and Ginkgo
        r"^=* ?(?:[0-9]+ [a-z]+, )*[1-9][0-9]* (?:failed|errors?)(?:, [0-9]+ [a-z]+)* in [0-9.]+ ?s|",
        r"^FAILED \((?:failures|errors)=|^FAIL\s+[^ \t]+\s+[0-9.]+s$|^--- FAIL: |^test result: FAILED|^FAIL! -- |",
        // Jest, Vitest, Mocha, RSpec and Minitest
        r"^ *Tests:? +[1-9][0-9]* failed|^ +[1-9][0-9]* failing$|^[0-9]+ (?:examples?|runs, [0-9]+ assertions), [1-9][0-9]* failure|",
        // Maven and PHPUnit, Gradle, .NET and CTest
        r"Tests(?: run)?: [0-9]+, (?:Assertions: [0-9]+, )?(?:Failures: 0, )?(?:Failures|Errors): [1-9]|",
        r"^[0-9]+ tests? completed, [1-9][0-9]* failed|^Failed! +- Failed: +[1-9]|tests passed, [1-9][0-9]* tests failed out of"
    ));
    line.says(&["fail*", "error*"]) && verdict.is_match(&line.text)
}

/// The last verdict, unless a script went on after it: to a run that passed, or to another error.
fn verdict(log: &Log) -> Option<&Line> {
    let verdict = log.lines().iter().rev().find(|line| is_verdict(line))?;
    let is_other_ending = |line: &Line| {
        let has_passed = pattern!(r"^=* ?[0-9]+ passed[a-z0-9, ]* in [0-9.]+ ?s|^OK$").is_match(&line.text);
        let is_error = line.exception().is_some() || line.says(NETWORK_FAULT) || line.says(&["fatal:"]);
        has_passed || (is_error && !line.is_wrapper() && !line.text.starts_with([' ', '\t']))
    };
    (!log.lines()[verdict.index + 1..].iter().any(is_other_ending)).then_some(verdict)
}

fn failed_test(line: &Line) -> Option<&str> {
    let named = pattern!(concat!(
        r"^(?:FAILED|ERROR) (?:[^ ]+::([^ ]+)|([^ ]+\.py)\b)|^(?:FAIL|ERROR): ([A-Za-z0-9_]+) \(|^--- FAIL: ([^ ]+)|",
        r"^test ([^ ]+) \.\.\. FAILED|^ +● (.+ › .+)|^rspec [^ ]+ # (.+)|^\[ERROR\] {3}([A-Za-z0-9_.]+)[: ]|",
        r"^([^ ]+ > .+) FAILED$|^ +Failed ([^ ]+) \[|^ FAIL +[^ ]+ > (.+)|^ +\[FAIL\] (.+)"
    ));
    capture(named, &line.text)
}

fn failed(cx: &RuleContext, log: &Log, verdict: &Line) -> Option<Finding> {
    let mut seen = std::collections::HashSet::new();
    let tests = log.lines().iter().filter_map(|line| Some((failed_test(line)?, line)));
    let (names, lines): (Vec<&str>, Vec<&Line>) = tests.filter(|(_, line)| seen.insert(&line.text)).unzip();
    // The part of the log that was read may not name them all.
    let stated = capture(pattern!(r"\b([1-9][0-9]*) (?:failed|failing|failures?\b|tests failed)"), &verdict.text);
    let number = stated.and_then(|number| number.parse().ok()).unwrap_or(0).max(names.len());
    let tests = if number == 0 { "tests".to_owned() } else { count(number, "test") };
    let mut summary = format!("{tests} failed in {}", cx.who());
    if !names.is_empty() {
        summary = format!("{summary}: {}", headline(&some_of(names, 3)));
    }
    let finding = Finding::new(FAILED, summary).suggest("fix them or the code; for their output:", cx.logs_command());
    Some(log.quote(finding, verdict, lines.into_iter().take(QUOTED_TESTS)))
}
