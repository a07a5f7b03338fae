//! Markdown for a ticket, a pull request or a CI summary. A cluster's text is escaped or fenced.

use super::checklist::{CHECK, Check, CheckResult, Checklist, sentence};
use crate::text::count;

/// GitHub refuses a step summary above 1 MiB, and nobody reads that far.
const MOST_CHECKS: usize = 50;

pub fn render(list: &Checklist) -> String {
    let mut blocks = vec![format!("## {}: {}", list.command, tally(list))];
    if list.checks.len() > 1 {
        blocks.push(table(&list.checks));
    }
    let explained = list
        .checks
        .iter()
        .filter(|check| check.result != CheckResult::Passed || !check.details.is_empty() || list.checks.len() == 1);
    blocks.extend(explained.take(MOST_CHECKS).flat_map(section));
    let notes = list.notes.iter().map(|note| item("note", note));
    let remarks: Vec<String> = list
        .interruption
        .map(|why| item("stopped", why))
        .into_iter()
        .chain(notes)
        .chain(list.gaps.iter().map(|gap| item("gap", &sentence(gap))))
        .collect();
    if !remarks.is_empty() {
        blocks.extend(["### Notes and gaps".to_owned(), remarks.join("\n")]);
    }
    blocks.join("\n\n") + "\n"
}

fn tally(list: &Checklist) -> String {
    let with = |result| list.checks.iter().filter(|check| check.result == result).count();
    let failures = list.checks.iter().filter(|check| check.has_failed()).count();
    let verdict = match failures {
        0 if list.interruption.is_some() => "the wait ended without an outcome".to_owned(),
        0 if list.gaps.iter().any(|gap| gap.affects_verdict) => "not everything could be checked".to_owned(),
        0 if list.command == CHECK => "no fault was found".to_owned(),
        0 => "nothing is failing".to_owned(),
        _ => count(failures, "failure"),
    };
    let verdict = match with(CheckResult::Warning) {
        0 => verdict,
        warnings => format!("{verdict}, {}", count(warnings, "warning")),
    };
    let others = [(with(CheckResult::Recovered), "recovered"), (list.passed.len(), "healthy")];
    others
        .into_iter()
        .filter(|(number, _)| *number > 0)
        .fold(verdict, |all, (number, word)| format!("{all}, {number} {word}"))
}

fn table(checks: &[Check]) -> String {
    let rows = checks
        .iter()
        .take(MOST_CHECKS)
        .map(|check| format!("\n| {} | {} | {} |", label(check), escaped(&check.place()), escaped(&check.summary)));
    let more = checks.len().saturating_sub(MOST_CHECKS);
    let more = (more > 0).then(|| format!("\n| | | and {more} more, which `-o json` lists |"));
    rows.chain(more).fold("| Result | Where | What |\n|---|---|---|".to_owned(), |table, row| table + &row)
}

fn label(check: &Check) -> String {
    let remark = match check.result {
        CheckResult::Recovered => " (recovered)",
        CheckResult::Warning => " (warning)",
        _ => "",
    };
    format!("`{}`{remark}", check.label)
}

fn section(check: &Check) -> Vec<String> {
    let mut blocks = vec![format!("### {}: {}", label(check), escaped(&check.summary)), escaped(&check.place())];
    for quotes in check.evidence.chunk_by(|one, next| one.source == next.source) {
        let lines: Vec<&str> = quotes.iter().map(|evidence| evidence.text.as_str()).collect();
        blocks.extend(quotes.first().map(|evidence| format!("From {}:", escaped(&evidence.source))));
        blocks.push(fenced("text", &lines.join("\n"), ""));
    }
    let details = check.details.iter().map(|(label, text)| item(label, text));
    let actions = check.actions.iter().map(|action| match &action.command {
        Some(command) => format!("{}\n{}", item("next", &action.sentence()), fenced("sh", command, "  ")),
        None => item("next", &action.sentence()),
    });
    blocks.push(details.chain(actions).collect::<Vec<_>>().join("\n"));
    blocks.retain(|block| !block.is_empty());
    blocks
}

fn item(label: &str, text: &str) -> String {
    match label {
        "" => format!("- and {}", escaped(text)),
        _ => format!("- **{}:** {}", escaped(label), escaped(text)),
    }
}

/// One line that renders as it reads.
fn escaped(text: &str) -> String {
    text.chars().fold(String::new(), |mut escaped, character| {
        match character {
            '\n' | '\t' => escaped.push(' '),
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '#' => escaped.extend(['\\', character]),
            _ => escaped.push(character),
        }
        escaped
    })
}

/// The fence is longer than any run of backticks inside it.
fn fenced(language: &str, text: &str, indent: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    textwrap::indent(&format!("{fence}{language}\n{text}\n{fence}"), indent)
}
