//! A diagnosis as text for a person: the answer first, then the evidence, then the next step.

mod finding;
mod gang;
mod gang_histograms;
mod overview;

pub use finding::write_finding;
pub use gang::gangs;

use super::DiagnosisReport;
use super::layout::{Page, Screen, Tone};
use crate::snapshot::Gap;
use crate::text::count;

/// With more findings than this, one of each cause is shown in full, up to as many.
const MOST_IN_FULL: usize = 5;

pub fn diagnosis(report: &DiagnosisReport, screen: Screen) -> String {
    let mut page = Page::new(screen);
    let failing = overview::failing_count(report);
    report.interruption.iter().for_each(|why| page.headline(Tone::Bad, "stopped", why));
    match report.findings.as_slice() {
        [] if report.interruption.is_some() => {}
        [] => write_all_clear(&mut page, report),
        findings if failing == 1 => findings.iter().for_each(|finding| write_finding(&mut page, finding)),
        findings => {
            let mut in_full: Vec<_> = findings.iter().collect();
            if findings.len() > MOST_IN_FULL {
                let mut causes = std::collections::HashSet::new();
                in_full.retain(|finding| causes.insert(finding.cause.id));
                in_full.truncate(MOST_IN_FULL);
            }
            in_full.iter().for_each(|finding| write_finding(&mut page, finding));
            overview::write(&mut page, report);
            if in_full.len() < findings.len() {
                let hint = format!(
                    "{} of {} are shown in full; name a pod for its own, or use -o json",
                    in_full.len(),
                    count(findings.len(), "finding")
                );
                page.labelled("note", &hint);
            }
        }
    }
    report.notes.iter().for_each(|note| page.labelled("note", note));
    write_gaps(&mut page, &report.gaps);
    super::recovery_text::verdicts(&mut page, report.recoveries.as_deref().unwrap_or_default());
    page.finish()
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
        false => page.headline(Tone::Good, "ok", &checked),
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
