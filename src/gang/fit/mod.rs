//! nbv's own estimate of where pods fit. Unlike a scheduler, it tries every task and every check.

mod fleet;
mod neighbours;
mod placement;
mod problem;
mod quorum;
mod requests;
pub mod rules;
mod screening;
mod shape;

pub use fleet::{Fleet, Resident, Site};
pub use placement::{Batch, Placement, Scenario};
pub use problem::Problem;
pub use quorum::Quorum;
pub use requests::{Amounts, POD_SLOTS, asked_by, requests_of};
pub use screening::{Fault, Pace};
pub use shape::{Shape, labels_read_by};
