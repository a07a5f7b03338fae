//! GitHub Actions' workflow commands, which put failures on a run's page.

use super::checklist::{CheckResult, Checklist, sentence};
use crate::rules::Location;

/// GitHub shows no more of a level for one step.
const MOST_ANNOTATIONS: usize = 10;

/// A failure is a warning if it was recovered, or if `counts` says that one so transient does not fail the step.
pub fn annotations(list: &Checklist, counts: impl Fn(bool) -> bool) -> String {
    let of_checks = list.checks.iter().filter_map(|check| {
        let is_error = match check.result {
            CheckResult::Failed { is_transient } => counts(is_transient),
            CheckResult::Recovered | CheckResult::Warning => false,
            CheckResult::Open | CheckResult::Passed => return None,
        };
        Some((is_error, format!("{}: {}", check.label, check.place()), check.plain_text(), check.location))
    });
    let of_gaps = list
        .gaps
        .iter()
        .filter(|gap| gap.affects_verdict)
        .map(|gap| (false, "not checked".to_owned(), sentence(gap), None));
    let of_wait = list.interruption.map(|why| (counts(false), "stopped".to_owned(), why.to_owned(), None));
    let (errors, warnings): (Vec<_>, Vec<_>) =
        of_checks.chain(of_wait).chain(of_gaps).partition(|(is_error, ..)| *is_error);
    let shown = errors.into_iter().take(MOST_ANNOTATIONS).chain(warnings.into_iter().take(MOST_ANNOTATIONS));
    shown
        .map(|(is_error, title, message, at)| {
            annotation(if is_error { "error" } else { "warning" }, &title, &message, at)
        })
        .collect()
}

fn annotation(level: &str, title: &str, message: &str, location: Option<&Location>) -> String {
    let property = |text: &str| escaped(text).replace(':', "%3A").replace(',', "%2C");
    let place = location.and_then(|at| Some((at.file.as_deref()?.trim_start_matches("./"), at.line)));
    let place = place.map(|(file, line)| format!("file={},line={line},", property(file))).unwrap_or_default();
    format!("::{level} {place}title={}::{}\n", property(title), escaped(message))
}

fn escaped(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}
