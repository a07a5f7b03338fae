//! Explains why pods and gangs are not scheduled, without a client or a clock.
//!
//! An adapter in `schedulers` reads a `Gang`. The scheduler's `verdict` on each task and nbv's own `fit` of
//! the whole gang give the `obstacle`s, and `remedy` tries changes on the fit until the gang is placed.
//!
//! A group is the scheduler's object for a gang, a task is one member, and an obstacle is one thing that stops the
//! gang. The fit places tasks in batches, which share a `TaskSpec` and a role.

mod blockage;
mod context;
mod devices;
mod explain;
mod filter;
mod findings;
mod fit;
mod fit_result;
pub mod forecast;
mod index;
mod members;
pub mod message;
mod model;
pub mod names;
mod obstacle;
mod pending;
mod quantities;
mod quota_share;
mod remedy;
pub mod report;
pub mod schedulers;
mod selection;
mod summary;
mod task;
mod topology;
mod unexplained;
mod verdict;
mod volume_claims;

pub use context::{FOR_GROUPS, GangContext};
pub use devices::has_unseen_claim;
pub use explain::explain_gang;
pub use fit::predicates::may_run_on;
pub use fit::{Amounts, peak_of, requests_of};
pub use model::Gang;
pub use pending::{OwnerGang, Scheduling};
pub use quota_share::quota_share;
pub use selection::check_selection;
