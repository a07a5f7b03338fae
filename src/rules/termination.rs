//! One run of a container that has ended.

use jiff::SignedDuration;

use super::Evidence;
use crate::k8s::Terminated;

#[derive(Clone, Copy)]
pub struct Termination<'a> {
    pub ended: &'a Terminated,
    /// It is in `lastState`, because another has followed or is about to.
    pub is_previous: bool,
}

impl Termination<'_> {
    pub fn field(&self) -> &'static str {
        if self.is_previous { "lastState.terminated" } else { "state.terminated" }
    }

    pub fn evidence(&self) -> Evidence {
        Evidence::field(self.field(), format!("reason: {}, exitCode: {}", self.ended.reason, self.ended.exit_code))
    }

    /// A container that never started has a start time of zero.
    pub fn run_time(&self) -> Option<SignedDuration> {
        let started = self.ended.started_at.filter(|started| started.as_second() > 0)?;
        Some(self.ended.finished_at?.duration_since(started))
    }
}
