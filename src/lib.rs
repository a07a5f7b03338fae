//! nbv names the root cause of failing Kubernetes and OpenShift workloads, and recovers them.
//!
//! The command line is the interface, so the library exposes only its entry point.

mod analysis;
mod app;
mod backoff;
mod check;
mod cli;
mod cluster;
mod execute;
mod failure;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod gang;
mod k8s;
mod kubectl;
mod recovery;
mod redact;
mod report;
mod rules;
mod slots;
mod snapshot;
mod source;
mod strategy;
mod text;
mod wait;
mod workloads;

pub use cli::run;

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
