//! Explains why pods and gangs are not scheduled, without a client or a clock.

pub mod check;
pub mod message;
pub mod report;
pub mod verdict;
