//! A diagnosis as text for a person: the answer first, then the evidence, then the next step.

mod finding;
mod forecast;
mod gang;
mod gang_histograms;
mod overview;

pub use finding::write_finding;
pub use forecast::forecast;
pub use gang::gangs;

use super::DiagnosisReport;
use super::layout::{Page, Screen, Tone};
use super::roots::faults;
use crate::snapshot::Gap;
use crate::text::count;

/// With more faults than this, their table comes first, and then one of each cause in full, up to as many.
const MOST_IN_FULL: usize = 5;
const MOST_WARNINGS: usize = 3;

pub fn diagnosis(report: &DiagnosisReport, screen: Screen) -> String {
    let mut page = Page::new(screen);
    report.interruption.iter().for_each(|why| page.headline(Tone::Bad, "stopped", why));
    let mut left_out = 0;
    match report.findings.is_empty() {
        true if report.interruption.is_some() => {}
        true => write_all_clear(&mut page, report),
        false => left_out += write_faults(&mut page, report),
    }
    let most = if screen.all_findings { usize::MAX } else { MOST_WARNINGS };
    report.warnings.iter().take(most).for_each(|warning| finding::write_warning(&mut page, warning));
    if !report.warnings.is_empty() {
        page.space();
    }
    let left_out = [(left_out, "more fault"), (report.warnings.len().saturating_sub(most), "more warning")];
    let left_out: Vec<String> =
        left_out.iter().filter(|it| it.0 > 0).map(|(number, noun)| count(*number, noun)).collect();
    if !left_out.is_empty() {
        page.labelled("note", &format!("--all-findings shows {} in full", left_out.join(" and ")));
    }
    report.notes.iter().for_each(|note| page.labelled("note", note));
    write_gaps(&mut page, &report.gaps);
    super::recovery_text::verdicts(&mut page, report.recoveries.as_deref().unwrap_or_default());
    page.finish()
}

/// Returns how many faults it did not show in full.
fn write_faults(page: &mut Page, report: &DiagnosisReport) -> usize {
    let mut faults = faults(&report.findings);
    let (all, is_long) = (faults.len(), faults.len() > MOST_IN_FULL);
    let has_overview = overview::failing_count(report) > 1 && !matches!(faults[..], [only] if !only.victims.is_empty());
    if is_long {
        faults.sort_by_cached_key(|fault| std::cmp::Reverse(fault.weight()));
        overview::write(page, report, &faults);
    }
    let mut in_full = faults.clone();
    if is_long && !page.screen.all_findings {
        let mut causes = std::collections::HashSet::new();
        in_full.retain(|fault| causes.insert(fault.root.cause.id));
        in_full.truncate(MOST_IN_FULL);
    }
    for fault in &in_full {
        finding::write_root(page, fault.root, fault.victims);
        if page.screen.all_findings {
            fault.victims.iter().for_each(|victim| write_finding(page, victim));
        }
    }
    if has_overview && !is_long {
        overview::write(page, report, &faults);
    }
    if is_long {
        page.space();
    }
    all - in_full.len()
}

fn write_all_clear(page: &mut Page, report: &DiagnosisReport) {
    let checked = match report.passed.as_slice() {
        [] => "there is nothing to check".to_owned(),
        [only] => format!("{only} is not failing"),
        all => format!("nothing is failing among {}", count(all.len(), overview::noun_for(all.iter()))),
    };
    match report.gaps.iter().any(|gap| gap.affects_verdict) {
        true => {
            page.headline(Tone::Warning, "unchecked", "nbv found no failure, but could not see enough to rule one out")
        }
        false if report.warnings.is_empty() => page.headline(Tone::Good, "ok", &checked),
        false => page.headline(
            Tone::Warning,
            "ok",
            &format!("{checked}, but see {}", count(report.warnings.len(), "warning")),
        ),
    }
}

pub fn write_gaps(page: &mut Page, gaps: &[Gap]) {
    const MOST_GAPS: usize = 8;
    gaps.iter()
        .take(MOST_GAPS)
        .for_each(|gap| page.labelled("gap", &format!("{}; this hides {}", gap.what, gap.hides)));
    if gaps.len() > MOST_GAPS {
        page.labelled("gap", &format!("{} more are in -o json", gaps.len() - MOST_GAPS));
    }
}
