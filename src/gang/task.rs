//! One member of a gang.

use super::message::Statement;
use super::report::TaskState;
use super::verdict::Verdict;
use crate::model::Pod;

#[derive(Clone)]
pub struct Task<'a> {
    /// What reports call it.
    pub name: String,
    /// Empty if the gang has no roles.
    pub role: String,
    /// `None` while its owner has yet to create it.
    pub pod: Option<&'a Pod>,
    pub verdict: Option<Verdict>,
}

impl Task<'_> {
    pub fn state(&self) -> TaskState {
        match self.verdict.as_ref().map(|verdict| &verdict.message.statement) {
            _ if self.pod.is_some_and(has_node) => TaskState::Scheduled,
            Some(Statement::Placeable { .. }) => TaskState::Schedulable,
            Some(Statement::NoNode | Statement::Unknown) => TaskState::Unschedulable,
            Some(Statement::Skipped) | None => TaskState::Undetermined,
        }
    }

    /// The verdict of a scheduler that tried this task and found no node.
    pub fn refusal(&self) -> Option<&Verdict> {
        self.verdict.as_ref().filter(|_| self.state() == TaskState::Unschedulable)
    }

    pub fn is_pending(&self) -> bool {
        self.pod.is_some_and(Pod::is_unscheduled)
    }

    /// Whether it counts toward its gang's minimum, as one that succeeded still does.
    pub fn counts(&self) -> bool {
        self.pod.is_some_and(|pod| pod.status.phase != "Failed" && pod.metadata.deletion_timestamp.is_none())
    }
}

fn has_node(pod: &Pod) -> bool {
    !pod.spec.node_name.is_empty() || !pod.is_unscheduled() && pod.status.phase != "Failed"
}
