//! What the scheduler last said about one pod.

use super::message::{Message, Statement};
use crate::diagnose::Proof;
use crate::model::Pod;
use crate::snapshot::Snapshot;

#[derive(Clone)]
pub struct Verdict {
    pub quote: Proof,
    pub message: Message,
}

impl Verdict {
    /// `None` until a scheduler has looked at the pod. The condition comes first, as events are cut short.
    pub fn on(pod: &Pod, snapshot: &Snapshot) -> Option<Self> {
        let condition = pod.status.condition("PodScheduled").filter(|condition| condition.is_false());
        let reason = condition.map_or("", |condition| &condition.reason);
        if !pod.is_unscheduled() || !pod.spec.scheduling_gates.is_empty() || reason == "SchedulingGated" {
            return None;
        }
        let quote = match condition.filter(|condition| !condition.message.is_empty()) {
            Some(condition) => Proof::field("condition PodScheduled", &condition.message),
            None => {
                let events = snapshot.events_of(&pod.subject(), &pod.metadata.uid);
                Proof::event(events.into_iter().rfind(|event| event.reason == "FailedScheduling")?)
            }
        };
        let mut message = Message::parse(&quote.text);
        match (reason, &message.statement) {
            ("Undetermined", _) => message.statement = Statement::Skipped,
            ("Schedulable", Statement::Unknown) => {
                message.statement = Statement::Placeable { node: None, awaits_release: false }
            }
            _ => {}
        }
        Some(Self { quote, message })
    }
}
