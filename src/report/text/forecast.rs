//! What `nbv check` found: each fault with the places to edit, then the verdict and what was checked.

use super::{finding, write_gaps};
use crate::report::DiagnosisReport;
use crate::report::layout::{Page, Screen, Tone};
use crate::report::roots::faults;
use crate::text::count;

const MOST_IN_FULL: usize = 20;

pub fn forecast(report: &DiagnosisReport, screen: Screen) -> String {
    let mut page = Page::new(screen);
    let most = if screen.all_findings { usize::MAX } else { MOST_IN_FULL };
    let faults = faults(&report.findings);
    faults.iter().take(most).for_each(|fault| finding::write_root(&mut page, fault.root, fault.victims));
    report.warnings.iter().take(most).for_each(|it| finding::write_warning(&mut page, it));
    page.space();
    write_verdict(&mut page, report, faults.len());
    if let left_out @ 1.. = faults.len().saturating_sub(most) + report.warnings.len().saturating_sub(most) {
        page.labelled("note", &format!("--all-findings shows {left_out} more"));
    }
    write_gaps(&mut page, &report.gaps);
    report.notes.iter().for_each(|note| page.labelled("note", note));
    page.finish()
}

fn write_verdict(page: &mut Page, report: &DiagnosisReport, faults: usize) {
    let remarks = [(report.warnings.len(), "warning"), (report.gaps.len(), "gap")].into_iter().filter(|it| it.0 > 0);
    let remarks = remarks.map(|(number, noun)| count(number, noun)).collect::<Vec<_>>().join(" and ");
    let checked = match report.passed.as_slice() {
        [only] => only.to_string(),
        all => count(all.len(), "object"),
    };
    if faults > 0 {
        let others = if remarks.is_empty() { remarks } else { format!(", with {remarks}") };
        page.headline(Tone::Bad, "would fail", &format!("{}{others}", count(faults, "fault")));
    } else if report.gaps.iter().any(|gap| gap.affects_verdict) {
        page.headline(Tone::Warning, "unchecked", "nbv found no fault, but could not see enough to rule one out");
    } else if remarks.is_empty() {
        page.headline(Tone::Good, "ok", &format!("nbv found no fault in {checked}"));
    } else {
        page.headline(Tone::Warning, "ok", &format!("nbv found no fault in {checked}, but see {remarks}"));
    }
}
