//! nbv's own estimate of where pods fit. Unlike a scheduler, it tries every task and every check.

mod neighbours;
mod node_filter;
mod node_set;
mod placement;
mod problem;
mod quorum;
mod requests;
pub mod rules;
mod shape;

pub use node_filter::{FillOrder, Rejection};
pub use node_set::{BoundPod, NodeSet, NodeState};
pub use placement::{Batch, Placement, Scenario};
pub use problem::Problem;
pub use quorum::Quorum;
pub use requests::{Amounts, POD_SLOTS, asked_by, peak_of, requests_of};
pub use shape::{PodShape, labels_read_by};
