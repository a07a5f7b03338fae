//! Reads, watches and writes, under one retry policy. Nothing here judges what it reads.

mod client;
mod connect;
mod error;
mod logs;
mod read;
pub mod registry;
mod request;
mod table;
mod transport;
mod watch;
mod write;

use std::sync::atomic::{AtomicBool, AtomicI64};
use std::time::Duration;

use tokio::sync::Semaphore;

pub use connect::ConnectOptions;
pub use error::ApiError;
pub use read::Listing;
pub use request::Request;
pub use table::PodRow;
pub use watch::Changes;
pub use write::{Permission, Written};

use crate::backoff::Backoff;

/// A cluster in trouble should not have to serve more than this for one run of nbv.
const MAX_IN_FLIGHT: usize = 8;

pub struct Cluster {
    client: kube::Client,
    in_flight: Semaphore,
    request_timeout: Duration,
    /// Until the server has answered once, a refused connection means a wrong address, not an outage.
    has_answered: AtomicBool,
    /// How many seconds the server's clock is ahead of this machine's.
    clock_skew: AtomicI64,
    pub backoff: Backoff,
    pub server: String,
    /// The kubeconfig context in use, or `None` on in-cluster credentials.
    pub context: Option<String>,
    /// Whether the user chose the context, so that suggested commands must repeat it.
    pub context_is_named: bool,
    pub default_namespace: String,
}
