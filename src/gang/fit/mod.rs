//! nbv's own estimate of where pods fit. Unlike a scheduler, it tries every task and every filter.

mod neighbours;
mod node_filter;
mod node_set;
mod placement;
pub mod predicates;
mod problem;
mod quorum;
mod requests;
mod task_spec;

pub use node_filter::{FillOrder, NodeFilter, Rejection};
pub use node_set::{BoundPod, NodeSet, NodeState};
pub use placement::{Batch, Placement, Scenario};
pub use problem::Problem;
pub use quorum::Quorum;
pub use requests::{Amounts, POD_SLOTS, asked_by, peak_of, requests_of};
pub use task_spec::{DevicePlaces, TaskSpec, labels_read_by};
