//! One finding in full.

use crate::k8s::Kind;
use crate::report::checklist::describe_change;
use crate::report::layout::{Page, Tone, shorten};
use crate::rules::{Change, Confidence, Culprit, Evidence, Finding};
use crate::text::{count, format_duration, some_of};

const NAMES_SHOWN: usize = 3;
/// Of victims, and of changed fields.
const MOST_LISTED: usize = 6;
/// A longer quote loses its middle. JSON has all of it.
const LINES_A_QUOTE: usize = 6;

pub fn write_finding(page: &mut Page, finding: &Finding) {
    write(page, finding, Tone::Bad, "error", &[]);
}

/// `victims` get a line each.
pub fn write_root(page: &mut Page, root: &Finding, victims: &[Finding]) {
    write(page, root, Tone::Bad, "error", victims);
}

pub fn write_warning(page: &mut Page, warning: &Finding) {
    write(page, warning, Tone::Warning, "warning", &[]);
}

fn write(page: &mut Page, finding: &Finding, tone: Tone, level: &str, victims: &[Finding]) {
    page.space();
    let hedge = if finding.confidence == Confidence::Likely { " (likely)" } else { "" };
    page.headline(tone, &format!("{level}[{}]", finding.cause), &format!("{}{hedge}", finding.summary));
    let (culprit, place) = (finding.culprit.as_ref(), location(finding));
    let is_place = |culprit: &&Culprit| culprit.object.to_string() == place;
    match &finding.location {
        Some(at) => {
            page.location(&format!("{at}, {}", some_of(&finding.subjects, NAMES_SHOWN)));
            at.field.iter().for_each(|field| page.labelled_whole("field", field));
        }
        None => page.location(&culprit.filter(is_place).map_or(place.clone(), Culprit::to_string)),
    }
    write_evidence(page, &finding.evidence);
    let is_told = |culprit: &Culprit| {
        finding.location.is_some()
            || culprit.field.is_none()
                && (finding.workload.as_ref() == Some(&culprit.object) || finding.subjects.contains(&culprit.object))
    };
    culprit.filter(|it| !is_place(it) && !is_told(it)).inspect(|it| page.labelled("change", &it.to_string()));
    finding.change.iter().for_each(|change| write_change(page, change));
    write_victims(page, finding, victims);
    if level == "error" && finding.location.is_none() {
        page.labelled("retry", &finding.retry.to_string());
    }
    for (position, action) in finding.actions.iter().enumerate() {
        let label = if position == 0 { "next" } else { "then" };
        page.labelled(if action.is_alternative { "or" } else { label }, &action.text());
        action.command.iter().for_each(|command| page.command(10, command));
    }
    finding.notes.iter().for_each(|note| page.labelled("note", note));
}

fn write_change(page: &mut Page, change: &Change) {
    let mut lines = describe_change(change).into_iter();
    lines.next().inspect(|first| page.labelled("since", first));
    let most = if page.screen.all_findings { usize::MAX } else { MOST_LISTED };
    let width = page.screen.width * 2;
    lines.by_ref().take(most).for_each(|line| page.labelled("", &shorten(&line, width)));
    if let more @ 1.. = lines.count() {
        page.labelled("", &format!("and {more} more"));
    }
}

fn write_victims(page: &mut Page, root: &Finding, victims: &[Finding]) {
    let most = if page.screen.all_findings { usize::MAX } else { MOST_LISTED };
    if root.location.is_some() {
        let places =
            victims.iter().filter_map(|it| Some(format!("{}, {}", it.location.as_ref()?, it.subjects.first()?)));
        return places.for_each(|place| page.labelled("also", &place));
    }
    let is_other = |victim: &&Finding| victim.subjects != root.subjects;
    let victims: Vec<&Finding> = victims.iter().filter(is_other).collect();
    let namespace = root.subjects.first().map(|subject| &subject.namespace);
    let name = |victim: &Finding| {
        let whole = victim.workload.as_ref().or(victim.subjects.first());
        let name = whole.map(|it| if Some(&it.namespace) == namespace { it.local() } else { it.to_string() });
        let pods = victim.subjects.iter().filter(|it| it.kind == Kind::POD && victim.workload.is_some()).count();
        name.unwrap_or_default() + &if pods > 0 { format!(" ({})", count(pods, "pod")) } else { String::new() }
    };
    for (position, victim) in victims.iter().take(most).enumerate() {
        let hedge = if victim.confidence == Confidence::Likely { " (likely)" } else { "" };
        page.labelled(
            if position == 0 { "hurts" } else { "" },
            &format!("{}: {}{hedge}", name(victim), victim.summary),
        );
    }
    if victims.len() > most {
        page.labelled("", &format!("and {} more", victims.len() - most));
    }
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
