//! Recovers failed workloads: a pure decision, and one executor that makes every write.

mod claim;
mod decision;
mod executor;
mod history;
mod outcome;
mod recommend;
mod review;
mod switch;

pub use decision::{RecoveryOptions, attribute, pick};
pub use executor::{Console, Ending, Intake, Session, Settings};
pub use history::{Attempt, Strategy};
pub use outcome::{Outcome, PlanLine, Recovery};
pub use recommend::{images_to_survey, recommend};
pub use review::review;
