//! The one backoff policy, for API calls and recovery attempts alike.

use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    pub initial: Duration,
    pub multiplier: f64,
    pub max: Duration,
    pub jitter: Duration,
    /// A longer delay parks the workload instead of holding its slot.
    pub max_blocking: Duration,
    /// Retries of one API call, and of one recovery strategy.
    pub max_retries: u32,
    pub max_total_retries: u32,
}

impl Backoff {
    /// The delay after `earlier_retries` retries. A server's hint replaces the schedule, under the same cap.
    pub fn delay(&self, earlier_retries: u32, server_hint: Option<Duration>) -> Duration {
        let seconds = self.initial.as_secs_f64() * self.multiplier.powf(earlier_retries.into());
        let scheduled = Duration::try_from_secs_f64(seconds).unwrap_or(self.max);
        let jitter = fastrand::u64(0..=u64::try_from(self.jitter.as_millis()).unwrap_or(u64::MAX));
        server_hint.unwrap_or(scheduled).min(self.max).saturating_add(Duration::from_millis(jitter))
    }

    pub async fn pause(&self, delay: Duration) {
        tokio::time::sleep(delay).await;
    }
}
