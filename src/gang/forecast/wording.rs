//! Makes findings and remedies that were worded for pending pods suit a manifest.

use super::group::Need;
use super::{Outlook, Prediction, Proposal};
use crate::gang::findings::{MOST_ALTERNATIVES, action, as_phrase};
use crate::gang::remedy::{Advice, RESUBMIT, RemedyRank};
use crate::rules::{Finding, Retry, Suggestion};
use crate::snapshot::Snapshot;

/// Words that take for granted that the pods exist.
const OF_PODS: [(&str, &str); 5] = [
    (RESUBMIT, ""),
    (" Add it to the manifest too, for later pods.", ""),
    (", and needs new pods", ""),
    (", and then the pod", ""),
    ("Resubmit", "Submit"),
];
/// Words for pods that the scheduler places one by one.
const OF_GANGS: [(&str, &str); 4] = [
    ("the gang's own tasks", "its own pods"),
    ("the whole gang", "all its pods"),
    ("the gang needs", "it needs"),
    ("The gang needs", "It needs"),
];

pub fn for_manifest(mut it: Prediction, proposal: &Proposal, need: &Need, snapshot: &Snapshot) -> Prediction {
    let reword = |text: &str| {
        let changes = OF_PODS.iter().chain(OF_GANGS.iter().filter(|_| !need.is_gang));
        changes.fold(text.to_owned(), |text, (old, new)| text.replace(old, new)).trim().to_owned()
    };
    let is_tied = proposal.is_per_node || proposal.named_node().is_some();
    // Nobody should stop running work for pods that may never be submitted.
    let suits = |advice: &&Advice| match advice.rank {
        RemedyRank::Free | RemedyRank::FreeMany | RemedyRank::Destroy => false,
        RemedyRank::AddNodes | RemedyRank::AddOtherNodes => !is_tied,
        _ => true,
    };
    let suggest = |(position, advice): (usize, &Advice)| {
        let command = advice.suggestion.command.clone().filter(|_| !advice.patches_pods);
        action(&Suggestion::new(reword(&advice.suggestion.text())).with_command(command), position > 0)
    };
    let mut finding = Finding { summary: reword(&it.finding.summary), root: None, ..it.finding };
    // A manifest is easier to change than a node's labels.
    it.advice.sort_by_key(|advice| advice.rank == RemedyRank::Label);
    if finding.actions.is_empty() {
        finding.actions = it.advice.iter().filter(suits).take(MOST_ALTERNATIVES).enumerate().map(suggest).collect();
    }
    if finding.actions.is_empty() {
        finding.actions.push(action(&finding.cause.remedy.into(), false));
    }
    for action in &mut finding.actions {
        if action.command.take_if(|command| names_unsubmitted(command, proposal, snapshot)).is_some() {
            action.summary.truncate(action.summary.trim_end_matches(':').len());
        }
    }
    finding.notes = finding.notes.iter().map(|note| as_phrase(&reword(note))).collect();
    if it.outlook == Outlook::Never && finding.is_transient() {
        finding = finding.retry(Retry::Futile("it would wait for good"));
    }
    it.finding = finding;
    it
}

/// Such an object is changed in its manifest.
fn names_unsubmitted(command: &str, proposal: &Proposal, snapshot: &Snapshot) -> bool {
    let new = snapshot.objects.iter().filter(|it| it.metadata.is_unsubmitted()).map(|it| it.subject());
    let made = proposal.group.iter().filter(|group| group.made.is_some()).map(|group| group.subject.clone());
    let mut subjects = proposal.roles.iter().map(|role| role.owner.clone()).chain(made).chain(new);
    subjects.any(|it| command.contains(&format!(" {} {} ", it.kind.resource(), it.name)))
}
