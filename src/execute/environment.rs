//! What a front end gives a recovery: someone to tell, someone to ask, and the means to stop it.

use std::time::Duration;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use crate::k8s::Subject;
use crate::recovery::{PlanLine, Strategy};

pub struct Environment<'a> {
    pub observer: &'a dyn Observer,
    pub approver: &'a dyn Approver,
    /// Ends the recovery, once any pod that it has deleted is created again.
    pub stop: CancellationToken,
    /// Ends it without waiting for that.
    pub abort: CancellationToken,
}

/// Texts are not yet redacted.
#[async_trait(?Send)]
pub trait Observer {
    fn step(&self, subject: &Subject, strategy: Strategy, text: &str);

    /// Runs during a backoff of `delay`, and is dropped at its end.
    async fn count_down(&self, _subject: &Subject, _delay: Duration) {}
}

#[async_trait(?Send)]
pub trait Approver {
    /// Shows a plan, and says whether to carry it out.
    async fn approve(&self, heading: &str, lines: &[PlanLine]) -> bool;
}
