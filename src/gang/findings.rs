//! Words a gang's obstacles as `nbv diagnose` words its findings.

use std::collections::HashSet;

use super::explain::Explanation;
use super::remedy::{NumberedAdvice, RemedyRank};
use super::report::GroupReport;
use crate::rules::causes::volume::UNBOUND_CLAIM;
use crate::rules::{Finding, Suggestion};

pub const MOST_ALTERNATIVES: usize = 3;

pub struct TaskFinding {
    pub finding: Finding,
    /// The names of the tasks that it keeps from a node.
    pub tasks: HashSet<String>,
    /// One of its commands names those pods, and so suits no others.
    pub patches_pods: bool,
}

/// Each obstacle that brings no advice of its own takes the advice that is aimed at its cause.
pub fn task_findings(Explanation { report, mut advice, .. }: Explanation) -> Vec<TaskFinding> {
    let GroupReport { obstacles: mut findings, room, estimate, .. } = report;
    // Why a claim has no volume or no device owes nothing to the fit.
    if let Some(first) =
        findings.first_mut().filter(|first| first.cause != UNBOUND_CLAIM && first.cause.family() != "device")
    {
        let nearest = room.as_ref().and_then(|room| room.nodes.first()).filter(|node| !node.held_by.is_empty());
        first.notes.extend(nearest.map(|node| format!("on {}, {}", node.name, node.held_by)));
        first.notes.extend(estimate.map(|estimate| estimate.to_string()));
    }
    advice.sort_by_key(|it| it.step);
    let task_finding = |mut finding: Finding| {
        let aimed: Vec<NumberedAdvice> = advice.extract_if(.., |it| it.cause == finding.cause).collect();
        let steps = aimed.chunk_by(|one, next| one.step == next.step);
        // Deleting a bare pod comes last, and may still be the only way that costs no money and no new manifest.
        let is_shown = |(position, it): &(usize, &NumberedAdvice)| {
            *position < MOST_ALTERNATIVES || it.advice.rank == RemedyRank::Destroy
        };
        let shown: Vec<_> = steps.flat_map(|step| step.iter().enumerate()).filter(is_shown).collect();
        if finding.actions.is_empty() {
            finding.actions = shown.iter().map(|(position, it)| action(&it.advice.suggestion, *position > 0)).collect();
        }
        finding.notes = finding.notes.iter().map(|note| as_phrase(note)).collect();
        let patches_pods = shown.iter().any(|(_, it)| it.advice.patches_pods);
        TaskFinding { tasks: finding.subjects.drain(..).map(|subject| subject.name).collect(), finding, patches_pods }
    };
    findings.into_iter().map(task_finding).collect()
}

pub fn action(suggestion: &Suggestion, is_alternative: bool) -> Suggestion {
    Suggestion {
        is_alternative,
        ..Suggestion::new(as_phrase(&suggestion.text())).with_command(suggestion.command.clone())
    }
}

/// A gang's report runs sentences together in paragraphs, while a diagnosis puts each after a label.
pub fn as_phrase(sentence: &str) -> String {
    let mut phrase = sentence.trim_end_matches('.').to_owned();
    let first_word = sentence.split(' ').next().unwrap_or_default();
    let is_name = first_word.starts_with("Kueue") || first_word.chars().skip(1).any(char::is_uppercase);
    if let Some(initial) = phrase.get_mut(..1).filter(|_| !is_name) {
        initial.make_ascii_lowercase();
    }
    phrase
}
