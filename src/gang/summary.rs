//! How many of a gang's tasks have each verdict.

use std::fmt;

use super::message::SchedulerMessage;
use super::model::Gang;
use super::report::{Histogram, TaskState};
use super::task::Task;
use crate::text::count;

pub struct TaskCounts {
    pub min_member: usize,
    pub scheduled: usize,
    pub pending: Histogram,
    pub has_started: bool,
}

impl TaskCounts {
    /// Counted from the pods. Only without any is the scheduler's count used, which may call skipped tasks
    /// unschedulable.
    pub fn of(gang: &Gang, tasks: &[Task], has_started: bool) -> Self {
        let count = |state: TaskState| tasks.iter().filter(|task| task.is_pending() && task.state() == state).count();
        let pending = match &gang.spec.condition_message {
            Some(quote) if tasks.is_empty() && !has_started => SchedulerMessage::parse(&quote.text).pending,
            _ => Histogram {
                schedulable: count(TaskState::Schedulable),
                unschedulable: count(TaskState::Unschedulable),
                undetermined: count(TaskState::Undetermined),
            },
        };
        Self { min_member: gang.spec.min_member, scheduled: gang.scheduled(tasks).present(), pending, has_started }
    }
}

/// `1 task scheduled, of 3 required; pending: 1 Unschedulable, 1 Undetermined`.
impl fmt::Display for TaskCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} scheduled, of {} required", count(self.scheduled, "task"), self.min_member)?;
        let verdicts = self.pending.counts().into_iter().filter(|(_, tasks)| *tasks > 0);
        let verdicts: Vec<String> = verdicts.map(|(state, tasks)| format!("{tasks} {state}")).collect();
        if verdicts.is_empty() { Ok(()) } else { write!(f, "; pending: {}", verdicts.join(", ")) }
    }
}
