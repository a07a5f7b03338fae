//! Groups of flags that several subcommands share, each resolved once into plain settings.

mod backoff;
mod build;
mod connection;
mod deadline;
mod output;
mod recovery;
mod source;
mod targets;

use std::time::Duration;

pub use backoff::BackoffFlags;
pub use connection::ConnectionFlags;
pub use deadline::{DeadlineFlag, WaitFlags};
pub use output::{OutputFlags, screen};
pub use recovery::RecoveryFlags;
pub use source::{Lookup, SourceFlags};
pub use targets::parse_targets;

/// Longer than anyone waits, and short enough to add to any instant.
const LONGEST_DURATION: Duration = Duration::from_secs(365 * 24 * 3600);

/// A duration as kubectl takes it: `1m30s`, `500ms`, or a bare number of seconds.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let with_unit =
        || text.parse::<kube::core::Duration>().ok().filter(|parsed| !parsed.is_negative()).map(Duration::from);
    let duration = text.parse().map(Duration::from_secs).ok().or_else(with_unit);
    duration
        .map(|duration| duration.min(LONGEST_DURATION))
        .ok_or_else(|| "write a duration such as 500ms, 30s or 1h30m".to_owned())
}
