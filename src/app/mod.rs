//! One function for each use case: a request in, a report and a verdict out. Nothing here knows of flags, a
//! terminal, signals or the environment.

pub mod check;
pub mod diagnose;
pub mod gangs;
mod pipeline;
pub mod recover;
pub mod snapshot;
#[cfg(test)]
mod tests;
mod verdict;

pub use verdict::{FailOn, Verdict};
