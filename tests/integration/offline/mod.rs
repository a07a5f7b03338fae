//! Tests that need no cluster.

mod public_reports;
