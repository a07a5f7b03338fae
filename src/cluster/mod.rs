//! Reads, watches and writes, under one retry policy. Nothing here judges what it reads.

pub mod cache;
mod changes;
mod client;
mod connect;
mod credentials;
mod discovery;
mod error;
mod from_lists;
mod in_flight;
mod kept_list;
mod logs;
mod overrides;
mod proxy;
mod read;
pub mod registry;
mod request;
mod secrets;
mod table;
mod transport;
mod watches;
mod write;

use std::sync::atomic::{AtomicBool, AtomicI64};
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::OnceCell;
use tokio::time::Instant;

pub use changes::Changes;
pub use connect::{ConnectOptions, Entry};
pub use error::ApiError;
pub use overrides::Overrides;
pub use read::Listing;
pub use request::Request;
pub use table::PodRow;
pub use watches::Watches;
pub use write::{Permission, Propagation, WriteOutcome};

use crate::backoff::Backoff;

pub struct Cluster {
    client: kube::Client,
    in_flight: in_flight::InFlight,
    request_timeout: Duration,
    /// Until the server has answered once, a refused connection means a wrong address, not an outage.
    has_answered: AtomicBool,
    /// When the connection was made, by the calendar and by the clock that timers run on.
    started: (Timestamp, Instant),
    /// How many seconds the server's clock is ahead of this machine's.
    clock_skew: AtomicI64,
    /// Read once, and only for a kind that is not well known.
    discovery: OnceCell<discovery::Discovery>,
    api_groups: OnceCell<Vec<String>>,
    proxy: Option<proxy::Proxy>,
    /// Whether a flag chose the server, so that the context no longer says which it is.
    is_redirected: bool,
    pub backoff: Backoff,
    pub server: String,
    /// The kubeconfig context in use, or `None` on in-cluster credentials.
    pub context: Option<String>,
    /// Whether the user chose the context, so that suggested commands must repeat it.
    pub context_is_named: bool,
    /// The other flags that they must repeat. No credential is among them.
    pub connection_flags: Vec<String>,
    pub default_namespace: String,
}

impl Cluster {
    /// `started` is the time of day now.
    pub fn new(client: kube::Client, server: String, backoff: Backoff, started: Timestamp) -> Self {
        Self {
            default_namespace: client.default_namespace().to_owned(),
            client,
            in_flight: in_flight::InFlight::new(),
            request_timeout: Duration::from_secs(30),
            has_answered: AtomicBool::new(false),
            started: (started, Instant::now()),
            clock_skew: AtomicI64::new(0),
            discovery: OnceCell::new(),
            api_groups: OnceCell::new(),
            backoff,
            server,
            context: None,
            context_is_named: false,
            connection_flags: Vec::new(),
            proxy: None,
            is_redirected: false,
        }
    }
}
