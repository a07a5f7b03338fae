//! Tests that need no cluster.

mod builds;
mod gangs;
mod public_reports;
