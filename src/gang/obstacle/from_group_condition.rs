//! The last resort, when the scheduler holds a gang back and no task that was read is to blame.

use super::{Obstacle, refusal};
use crate::gang::context::GangContext;
use crate::gang::message::SchedulerMessage;
use crate::gang::model::Gang;
use crate::gang::names::TaskNames;
use crate::gang::remedy::{Advice, RemedyRank};
use crate::gang::task::Task;
use crate::gang::verdict::SchedulerVerdict;
use crate::k8s::Pod;
use crate::rules::causes::UNKNOWN;
use crate::rules::{Confidence, Finding, Retry};

/// The task that a gang summary blames, if any, and the obstacle. `None` if the scheduler's words are out of date.
pub fn from_group_condition(
    gang: &Gang,
    tasks: &[Task],
    has_fit: bool,
    context: &GangContext,
) -> Option<(Option<String>, Obstacle)> {
    // A group's condition outlives the pods that it was about, so new pods are judged by their own.
    let condition_message = gang.spec.condition_message.clone().filter(|_| !tasks.iter().any(Task::is_pending));
    let of_group =
        condition_message.map(|quote| SchedulerVerdict { message: SchedulerMessage::parse(&quote.text), quote });
    let verdicts = tasks.iter().filter_map(|task| task.verdict.as_ref()).chain(&of_group);
    let verdict = verdicts.min_by_key(|verdict| verdict.message.reasons().next().is_none())?;

    if let Some(origin) = verdict.message.origin.as_ref().filter(|_| verdict.message.reasons().next().is_some()) {
        let blank = Pod::default();
        let pod = context.snapshot.pod(&gang.subject.namespace, origin).unwrap_or(&blank);
        return Some((Some(origin.clone()), refusal(&TaskNames::of([origin.as_str()]), pod, verdict, context)));
    }
    let finding = Finding::new(UNKNOWN, "the scheduler holds the gang back, and does not say why")
        .retry(Retry::Unclear("the scheduler keeps trying by itself"))
        .quoting(verdict.quote.clone());
    let (finding, advice) = if has_fit && !tasks.is_empty() {
        let note = "nbv's own fit finds room. The queue may have used up its share, which the scheduler only logs.";
        (finding.note(note), "Look for the group's name in the scheduler's log.")
    } else {
        (finding, "Give nbv the whole gang and the nodes: its PodGroup, all of its pods, and their events.")
    };
    let finding = Finding { reason: "Unschedulable".to_owned(), confidence: Confidence::Unknown, ..finding };
    Some((None, Obstacle::new(finding, [Advice::unchecked(RemedyRank::Relax, advice)])))
}
