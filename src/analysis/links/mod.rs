//! Follows a failure past its pod: from the address that it cannot reach to a Service, and on to that Service's pods.

mod backends;
mod client;
mod clients;
mod directory;
mod endpoints;
mod lead;
pub mod listening;
mod misaddressed;
mod names;
mod policies;
mod service;
mod settings;
mod target_port;
mod trace;
mod warnings;
mod wording;

pub use client::follow;
pub use service::assess as assess_service;
pub use warnings::add as add_warnings;

use self::backends::Visits;
use self::clients::Clients;
use self::directory::Directory;
use crate::snapshot::Snapshot;

/// What following one pod's calls can reuse from another's.
pub struct Links<'a> {
    directory: Directory<'a>,
    clients: Clients,
    visits: Visits,
}

impl<'a> Links<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self { directory: Directory::new(snapshot), clients: Clients::default(), visits: Visits::default() }
    }
}
