//! What to do about a failure. Nothing here touches a client, a clock or a file.

pub mod case;
mod decide;
pub mod fallback;
pub mod gitops;
pub mod memory;
pub mod owner;
mod pick;
mod plan;
pub mod pristine;
pub mod quota;
mod scene;
pub mod successor;
pub mod switching;
#[cfg(test)]
mod tests;

pub use case::{Case, Shape};
pub use decide::{Situation, Step, Wishes, decide};
pub use pick::{attribute, pick};
pub use plan::{Action, Build, Plan, Stop, Victim};
pub use scene::Scene;
