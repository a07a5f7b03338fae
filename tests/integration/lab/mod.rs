//! Tests that need the lab itself: its registry, its git server, or the right to add nodes.

mod application;
mod builds;
mod claims_and_nodes;
mod dependencies;
mod deploy;
mod failures;
mod gangs;
mod log_causes;
mod probes;
mod recovery;
mod rollouts;
mod sweep;
mod wait;
