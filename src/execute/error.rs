//! Why a step of the executor did not reach its end.

use crate::cluster::ApiError;
use crate::failure::Failure;
use crate::recovery::decision::Stop;

#[derive(Debug, thiserror::Error)]
pub enum StepError {
    /// The recovery ends here.
    #[error("{}", .0.why)]
    Stop(Stop),
    /// The workload changed first, so the step wrote nothing and must be decided again.
    #[error("it kept changing")]
    Conflict,
    #[error(transparent)]
    Api(#[from] ApiError),
    /// The evidence could not be gathered.
    #[error("{}", .0.message)]
    Unreadable(Failure),
}

impl From<Stop> for StepError {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}
