//! How long a wait or a recovery may take.

use std::time::Duration;

use tokio::time::Instant;

use super::parse_duration;
use crate::wait::Patience;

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

#[derive(clap::Args)]
pub struct WaitFlags {
    /// How long --wait lets a missing Secret, ConfigMap, service account, dependency or named object turn up
    #[arg(long, env = "NBV_GRACE", value_name = "DURATION", default_value = "30s", value_parser = parse_duration)]
    grace: Duration,
}

impl WaitFlags {
    pub fn start(&self, deadline: Instant) -> Patience {
        Patience { deadline, grace: self.grace, names_due: deadline.min(Instant::now() + self.grace) }
    }
}
