//! Explains why pods and gangs are not scheduled, without a client or a clock.
//!
//! An adapter in `schedulers` reads a `Group`. The scheduler's `verdict` on each task and nbv's own `fit` of
//! the whole gang give the `obstacle`s, and `remedy` tries changes on the fit until the gang is placed.

mod analysis;
#[cfg(test)]
mod benchmark;
mod check;
mod claims;
mod context;
mod explain;
mod findings;
mod fit;
mod fit_result;
mod group;
mod index;
mod members;
pub mod message;
pub mod names;
mod obstacle;
mod pending;
mod remedy;
pub mod report;
pub mod schedulers;
mod selection;
mod summary;
mod task;
mod verdict;

pub use context::{FOR_GROUPS, GangContext};
pub use explain::explain_group;
pub use fit::{Amounts, peak_of};
pub use group::Group;
pub use pending::{OwnerGang, Scheduling};
pub use selection::check_selection;
