//! Turns a snapshot into findings, without a client or a clock.

pub mod causes;
mod finding;

pub use causes::Cause;
pub use finding::{Action, Confidence, Exit, Finding, Proof};
