//! The flags of the backoff policy.

use std::time::Duration;

use super::parse_duration;
use crate::backoff::Backoff;

#[derive(clap::Args)]
#[command(next_help_heading = "Backoff")]
pub struct BackoffFlags {
    /// The delay before the first retry
    #[arg(long, env = "NBV_INITIAL_BACKOFF", value_name = "DURATION", default_value = "1s", value_parser = parse_duration)]
    initial_backoff: Duration,
    /// How much each delay grows
    #[arg(long, env = "NBV_BACKOFF_MULTIPLIER", value_name = "FACTOR", default_value = "2", value_parser = parse_multiplier)]
    backoff_multiplier: f64,
    /// The longest delay, even when the server asks for more
    #[arg(long, env = "NBV_MAX_BACKOFF", value_name = "DURATION", default_value = "40s", value_parser = parse_duration)]
    max_backoff: Duration,
    /// Up to this much is added to each delay, at random
    #[arg(long, env = "NBV_BACKOFF_JITTER", value_name = "DURATION", default_value = "500ms", value_parser = parse_duration)]
    backoff_jitter: Duration,
    /// During a longer delay, a workload gives up its --concurrency slot
    #[arg(long, env = "NBV_MAX_BLOCKING_DELAY", value_name = "DURATION", default_value = "3s", value_parser = parse_duration)]
    max_blocking_delay: Duration,
    /// Retries for each strategy, and for each API call
    #[arg(long, env = "NBV_MAX_RETRIES", value_name = "N", default_value = "3")]
    max_retries: u32,
    /// Retries for a workload across all strategies
    #[arg(long, env = "NBV_MAX_TOTAL_RETRIES", value_name = "N", default_value = "9")]
    max_total_retries: u32,
}

impl BackoffFlags {
    pub fn policy(&self) -> Backoff {
        Backoff {
            initial: self.initial_backoff,
            multiplier: self.backoff_multiplier,
            max: self.max_backoff,
            jitter: self.backoff_jitter,
            max_blocking: self.max_blocking_delay,
            max_retries: self.max_retries,
            max_total_retries: self.max_total_retries,
        }
    }
}

fn parse_multiplier(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|factor: &f64| factor.is_finite() && *factor >= 1.0)
        .ok_or_else(|| "write a number of at least 1".to_owned())
}
