//! nbv names the root cause of failing Kubernetes and OpenShift workloads, and recovers them.
//!
//! The command line is the interface, so the library exposes only its entry point.

mod backoff;
mod cli;
mod cluster;
mod diagnose;
mod failure;
mod files;
mod gang;
mod kubectl;
mod model;
mod recovery;
mod report;
mod slots;
mod snapshot;
mod words;

pub use cli::run;
