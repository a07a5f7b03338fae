//! The one deadline of a wait or a recovery.

use std::time::Duration;

use tokio::time::Instant;

use super::parse_duration;

#[derive(clap::Args)]
pub struct DeadlineFlag {
    /// The deadline of a wait or a recovery
    #[arg(long, env = "NBV_TIMEOUT", value_name = "DURATION", default_value = "30m", value_parser = parse_duration)]
    pub timeout: Duration,
}

impl DeadlineFlag {
    pub fn start(&self) -> Instant {
        Instant::now() + self.timeout
    }
}
