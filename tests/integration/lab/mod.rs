//! Tests that need the lab itself: its registry, its git server, or the right to add nodes.

mod application;
mod builds;
mod deploy;
mod failures;
mod gangs;
mod recovery;
mod sweep;
mod wait;
