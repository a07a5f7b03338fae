//! Why a step of the executor did not reach its end.

use crate::cluster::ApiError;
use crate::failure::Failure;
use crate::strategy::Refusal;

#[derive(Debug, thiserror::Error)]
pub enum StepError {
    /// The recovery ends here.
    #[error("{}", .0.why)]
    Refused(Refusal),
    /// The workload changed first, so the step wrote nothing and must be decided again.
    #[error("it kept changing")]
    Conflict,
    #[error(transparent)]
    Api(#[from] ApiError),
    /// No snapshot could be read, or it has a gap that affects the verdict.
    #[error("{}", .0.message)]
    Unreadable(Failure),
}

impl From<Refusal> for StepError {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}
