//! Why a step of the executor did not reach its end.

use crate::cluster::ApiError;
use crate::failure::Failure;
use crate::recovery::decision::Stop;

#[derive(Debug)]
pub enum Halt {
    /// The recovery ends here.
    Stop(Stop),
    /// The workload changed first, so the step wrote nothing and must be decided again.
    Overtaken,
    Api(ApiError),
    /// The evidence could not be gathered.
    Unreadable(Failure),
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

impl From<ApiError> for Halt {
    fn from(error: ApiError) -> Self {
        Self::Api(error)
    }
}
