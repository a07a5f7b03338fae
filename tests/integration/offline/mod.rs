//! Tests that need no cluster.

mod builds;
mod public_reports;
