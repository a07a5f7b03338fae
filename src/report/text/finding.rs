//! One finding in full.

use crate::report::layout::{Page, Tone, shorten};
use crate::rules::{Confidence, Evidence, Finding};
use crate::text::{count, format_duration, some_of};

const NAMES_SHOWN: usize = 3;
/// A longer quote loses its middle. JSON has all of it.
const LINES_A_QUOTE: usize = 6;

pub fn write_finding(page: &mut Page, finding: &Finding) {
    page.space();
    let hedge = if finding.confidence == Confidence::Likely { " (likely)" } else { "" };
    page.headline(Tone::Bad, &format!("error[{}]", finding.cause), &format!("{}{hedge}", finding.summary));
    page.location(&location(finding));
    write_evidence(page, &finding.evidence);
    page.labelled("retry", &finding.retry.to_string());
    for (position, action) in finding.actions.iter().enumerate() {
        let label = if position == 0 { "next" } else { "then" };
        page.labelled(if action.is_alternative { "or" } else { label }, &action.text());
        action.command.iter().for_each(|command| page.command(10, command));
    }
    finding.notes.iter().for_each(|note| page.labelled("note", note));
}

fn location(finding: &Finding) -> String {
    let owner = finding.workload.as_ref().filter(|workload| !finding.subjects.contains(workload));
    let mut parts = vec![match (finding.subjects.as_slice(), owner) {
        ([only], Some(owner)) => format!("{only} ({} {})", owner.noun(), owner.name),
        (all @ [first, _, ..], Some(owner)) => {
            format!(
                "{} of {owner} ({})",
                count(all.len(), &first.noun()),
                some_of(all.iter().map(|subject| &subject.name), NAMES_SHOWN)
            )
        }
        (all, _) => some_of(all, NAMES_SHOWN),
    }];
    parts.extend(finding.failed_container.as_ref().map(|container| format!("container {container}")));
    if let Some(exit) = &finding.exit {
        let after = exit.ran_seconds.map(|seconds| format!(" after {}", format_duration(seconds))).unwrap_or_default();
        parts.push(format!("exit {}{after}", exit.code));
        parts.extend(
            usize::try_from(exit.restarts)
                .ok()
                .filter(|restarts| *restarts > 0)
                .map(|restarts| count(restarts, "restart")),
        );
    }
    parts.join(", ")
}

/// Quotes stand behind a vertical bar, under the name of their source, so that they are never taken for nbv's words.
fn write_evidence(page: &mut Page, evidence: &[Evidence]) {
    let margin =
        evidence.iter().filter_map(|evidence| evidence.line).max().map_or(0, |line| line.to_string().len()).max(2);
    let gutter = |page: &Page, label: &str| page.paint(Tone::Frame, &format!("{label:>margin$} | "));
    let mut previous: Option<&Evidence> = None;
    for evidence in evidence {
        if previous.is_none_or(|previous| previous.source != evidence.source) {
            let heading = page.paint(Tone::Frame, &format!("{:margin$} = ", ""));
            page.wrapped(&heading, &heading, &format!("{}:", evidence.source));
        } else if previous
            .and_then(|previous| previous.line)
            .zip(evidence.line)
            .is_some_and(|(before, line)| line.abs_diff(before) > 1)
        {
            page.line(&page.paint(Tone::Frame, "..."));
        }
        let room = page.screen.width.saturating_sub(margin + 3) * LINES_A_QUOTE * 9 / 10;
        let number = evidence.line.map(|line| line.to_string()).unwrap_or_default();
        page.wrapped(&gutter(page, &number), &gutter(page, ""), &shorten(&evidence.text.replace('\t', " "), room));
        previous = Some(evidence);
    }
}
