//! Tests that need no cluster.

mod architecture;
mod builds;
mod gangs;
mod public_reports;
mod usage;
mod wordings;
