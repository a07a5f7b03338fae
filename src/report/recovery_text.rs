//! A recovery as text: the plan, each step as it happens, and the verdicts.

use std::collections::BTreeMap;
use std::time::Duration;

use super::DiagnosisReport;
use super::layout::{Page, Screen, Tone, bar};
use crate::recovery::{Outcome, PlanLine, Recovery, Strategy};

const LABEL_WIDTH: usize = 8;

pub fn proposal(screen: Screen, heading: &str, lines: &[PlanLine]) -> String {
    let mut page = Page::new(screen);
    page.line("");
    page.wrapped("", "    ", &page.paint(Tone::Strong, heading));
    plan(&mut page, lines);
    page.finish()
}

/// `  0:38  tekton    pushed sha256:9be1c07a`, with the workload's name if there are several.
pub fn step(screen: Screen, elapsed: Duration, name: Option<&str>, strategy: Strategy, text: &str) -> String {
    let mut page = Page::new(screen);
    let clock = format!("{:>3}:{:02}", elapsed.as_secs() / 60, elapsed.as_secs() % 60);
    let first = format!("{}  {strategy:LABEL_WIDTH$}  ", page.paint(Tone::Frame, &clock));
    let text = name.map_or_else(|| text.to_owned(), |name| format!("{name}: {text}"));
    page.wrapped(&first, &" ".repeat(clock.len() + LABEL_WIDTH + 4), &text);
    page.finish()
}

/// What follows the steps on a terminal: the verdicts, and the report's last `new_notes` notes.
pub fn closing(report: &DiagnosisReport, new_notes: usize, screen: Screen) -> String {
    let mut page = Page::new(screen);
    let recoveries = report.recoveries.as_deref().unwrap_or_default();
    verdicts(&mut page, recoveries);
    for note in report.notes.iter().skip(report.notes.len().saturating_sub(new_notes)) {
        if recoveries.is_empty() { page.headline(Tone::Good, "ok", note) } else { page.labelled("note", note) }
    }
    let is_first_output = report.findings.is_empty() && recoveries.iter().all(|recovery| recovery.attempts.is_empty());
    format!("{}{}", if is_first_output { "" } else { "\n" }, page.finish())
}

/// Each verdict, and for several workloads their outcomes by cause and strategy.
pub fn verdicts(page: &mut Page, recoveries: &[Recovery]) {
    for recovery in recoveries {
        page.space();
        verdict(page, recovery);
    }
    if recoveries.len() > 1 {
        page.space();
        tally(page, recoveries);
    }
}

fn verdict(page: &mut Page, recovery: &Recovery) {
    let tone = match recovery.outcome {
        Outcome::Recovered => Tone::Good,
        Outcome::Planned | Outcome::TimedOut => Tone::Warning,
        Outcome::Refused | Outcome::GaveUp => Tone::Bad,
    };
    page.headline(tone, &recovery.outcome.to_string(), &recovery.why);
    let effort = match (recovery.outcome, recovery.retries_used) {
        (Outcome::Planned, _) => ", a dry run that changed nothing".to_owned(),
        (_, 0) => String::new(),
        (_, 1) => ", after 1 retry".to_owned(),
        (_, retries) => format!(", after {retries} retries"),
    };
    page.location(&format!("{}{effort}", recovery.subject));
    plan(page, &recovery.plan);
    for warning in &recovery.warnings {
        page.labelled("warning", warning);
    }
    for (index, action) in recovery.actions.iter().enumerate() {
        let colon = if action.command.is_some() { ":" } else { "" };
        page.labelled(if index == 0 { "next" } else { "" }, &format!("{}{colon}", action.sentence()));
        action.command.iter().for_each(|command| page.command(10, command));
    }
    if let Some(journal) = &recovery.journal {
        page.labelled("saved", "the manifest and logs of each deleted pod or build, in");
        page.command(10, journal);
    }
}

fn plan(page: &mut Page, lines: &[PlanLine]) {
    for PlanLine { label, text } in lines {
        page.wrapped(&format!("  {label:LABEL_WIDTH$} "), &" ".repeat(LABEL_WIDTH + 3), text);
    }
}

fn tally(page: &mut Page, recoveries: &[Recovery]) {
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    for recovery in recoveries {
        let strategy = recovery.attempts.last().map(|attempt| attempt.strategy);
        *counts.entry((recovery.outcome, recovery.cause.map(|cause| cause.id), strategy)).or_default() += 1;
    }
    let largest = counts.values().copied().max().unwrap_or(0);
    let rows = counts.into_iter().map(|((outcome, cause, strategy), count)| {
        let strategy = strategy.map_or("-".to_owned(), |strategy| strategy.to_string());
        vec![outcome.to_string(), cause.unwrap_or("-").to_owned(), strategy, count.to_string(), bar(count, largest)]
    });
    let heading = ["outcome", "cause", "strategy", "count", ""].map(str::to_owned).to_vec();
    page.line(&page.paint(Tone::Strong, &format!("Outcomes of {} workloads", recoveries.len())));
    page.table([heading].into_iter().chain(rows));
}
