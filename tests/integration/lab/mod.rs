//! Tests that need the lab itself: its registry, its git server, or the right to add nodes.

mod application;
mod builds;
mod check;
mod check_room;
mod claims_and_nodes;
mod completion;
mod connecting;
mod dependencies;
mod deploy;
mod devices;
mod failures;
mod gangs;
mod kinds;
mod kueue;
mod log_causes;
mod manifests;
mod names;
mod pipelines;
mod probes;
mod ranks;
mod recovery;
mod reruns;
mod rollouts;
mod suggested_commands;
mod sweep;
mod wait;
