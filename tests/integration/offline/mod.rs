//! Tests that need no cluster.

mod any_kind;
mod architecture;
mod build_failures;
mod builds;
mod connections;
mod describe;
mod ecosystem;
mod files;
mod gangs;
mod limits;
mod namesakes;
mod notebook_jobs;
mod public_reports;
mod released;
mod replays;
mod reports;
mod resizes;
mod scopes;
mod snapshots;
mod usage;
mod wordings;
