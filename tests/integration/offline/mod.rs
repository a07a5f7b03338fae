//! Tests that need no cluster.

mod any_kind;
mod architecture;
mod build_failures;
mod builds;
mod claims_and_nodes;
mod connections;
mod dependencies;
mod describe;
mod ecosystem;
mod files;
mod gangs;
mod limits;
mod log_causes;
mod namesakes;
mod notebook_jobs;
mod probes;
mod public_reports;
mod released;
mod replays;
mod reports;
mod resizes;
mod rollouts;
mod scopes;
mod snapshots;
mod usage;
mod wordings;
