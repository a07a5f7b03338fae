//! Decides what to read from a cluster.

pub mod scheduling;
