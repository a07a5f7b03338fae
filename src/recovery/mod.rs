//! Recovers failed workloads: a pure decision, and one executor that makes every write.

mod history;
mod outcome;

pub use history::{Attempt, Strategy};
pub use outcome::{Outcome, PlanLine, Recovery};
