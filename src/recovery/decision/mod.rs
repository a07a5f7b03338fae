//! What to do about a failure. Nothing here touches a client, a clock or a file.

pub mod as_submitted;
mod build_rerun;
mod decide;
pub mod fallback;
pub mod gitops;
pub mod memory;
mod observation;
pub mod owner;
mod pick;
mod plan;
pub mod quota;
pub mod successor;
pub mod switching;
pub mod target;
#[cfg(test)]
mod tests;

pub use decide::{DecisionInput, RecoveryOptions, Step, decide};
pub use observation::Observation;
pub use pick::{attribute, pick};
pub use plan::{Action, Build, Plan, PodToDelete, Stop};
pub use target::{Class, RecoveryTarget};
