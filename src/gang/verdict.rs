//! What the scheduler last said about one pod.

use super::message::SchedulerMessage;
use crate::k8s::Pod;
use crate::rules::Evidence;
use crate::snapshot::Snapshot;

#[derive(Clone)]
pub struct SchedulerVerdict {
    pub quote: Evidence,
    pub message: SchedulerMessage,
}

impl SchedulerVerdict {
    /// `None` until a scheduler has looked at the pod. The condition comes first, as events are cut short.
    pub fn on(pod: &Pod, snapshot: &Snapshot) -> Option<Self> {
        let condition = pod.status.condition("PodScheduled").filter(|condition| condition.is_false());
        let reason = condition.map_or("", |condition| &condition.reason);
        if !pod.is_unscheduled() || !pod.spec.scheduling_gates.is_empty() || reason == "SchedulingGated" {
            return None;
        }
        let quote = match condition.filter(|condition| !condition.message.is_empty()) {
            Some(condition) => Evidence::field("condition PodScheduled", &condition.message),
            None => {
                let events = snapshot.events_of(&pod.subject(), &pod.metadata.uid);
                Evidence::event(events.into_iter().rfind(|event| event.reason == "FailedScheduling")?)
            }
        };
        Some(Self { message: SchedulerMessage::of_condition(reason, &quote.text), quote })
    }
}
