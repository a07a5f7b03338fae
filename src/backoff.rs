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
        let seconds = self.initial.as_secs_f64() * self.multiplier.powf(earlier_retries.into()).min(f64::MAX);
        let scheduled = Duration::try_from_secs_f64(seconds).unwrap_or(self.max);
        let jitter = fastrand::u64(0..=u64::try_from(self.jitter.as_millis()).unwrap_or(u64::MAX));
        server_hint.unwrap_or(scheduled).min(self.max).saturating_add(Duration::from_millis(jitter))
    }

    pub fn parks(&self, delay: Duration) -> bool {
        delay > self.max_blocking
    }
}

#[cfg(test)]
pub mod tests {
    use futures::future::join_all;
    use proptest::prelude::*;
    use tokio::time::Instant;

    use super::*;
    use crate::slots::{self, Slots};

    pub const DEFAULTS: Backoff = Backoff {
        initial: Duration::from_secs(1),
        multiplier: 2.0,
        max: Duration::from_secs(40),
        jitter: Duration::from_millis(500),
        max_blocking: Duration::from_secs(3),
        max_retries: 3,
        max_total_retries: 9,
    };

    pub fn any_policy() -> impl Strategy<Value = Backoff> {
        let millis = |most: u64| (0..most).prop_map(Duration::from_millis);
        (millis(100_000), 1.0..1e3, millis(100_000), millis(5000), 0..6_u32, 0..12_u32).prop_map(
            |(initial, multiplier, max, jitter, max_retries, max_total_retries)| Backoff {
                initial,
                multiplier,
                max,
                jitter,
                max_retries,
                max_total_retries,
                ..DEFAULTS
            },
        )
    }

    pub fn on_paused_clock<T>(work: impl Future<Output = T>) -> T {
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap().block_on(work)
    }

    /// When each workload ends, on two slots, if it pauses for its `delays` and then works for a second.
    fn finishing_times(workloads: &[Vec<Duration>]) -> Vec<Duration> {
        on_paused_clock(async {
            let (slots, started) = (Slots::new(2), Instant::now());
            let work = async |delays: &Vec<Duration>| {
                slots::take().await;
                for delay in delays {
                    slots::pause(&DEFAULTS, *delay).await;
                }
                tokio::time::sleep(Duration::from_secs(1)).await;
                started.elapsed()
            };
            join_all(workloads.iter().map(|delays| slots.run(work(delays)))).await
        })
    }

    #[test]
    fn the_default_schedule_doubles_up_to_the_cap() {
        let policy = Backoff { jitter: Duration::ZERO, ..DEFAULTS };
        let seconds: Vec<u64> = (0..8).map(|retries| policy.delay(retries, None).as_secs()).collect();
        assert_eq!(seconds, [1, 2, 4, 8, 16, 32, 40, 40]);
        assert_eq!(policy.delay(5, Some(Duration::from_secs(7))).as_secs(), 7);
    }

    #[test]
    fn a_short_delay_keeps_its_slot() {
        let times = finishing_times(&[vec![DEFAULTS.max_blocking], vec![DEFAULTS.max_blocking], vec![]]);
        assert_eq!(times, [4, 4, 5].map(Duration::from_secs));
    }

    #[test]
    fn urgent_work_does_not_queue_after_parking() {
        on_paused_clock(async {
            let (slots, started) = (Slots::new(1), Instant::now());
            let urgent = slots.run(async {
                slots::take().await;
                slots::urgently(slots::pause(&DEFAULTS, Duration::from_secs(10))).await;
                started.elapsed()
            });
            let slow = slots.run(async {
                slots::take().await;
                tokio::time::sleep(Duration::from_secs(600)).await;
            });
            assert_eq!(futures::join!(urgent, slow).0, Duration::from_secs(10));
        });
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn no_delay_exceeds_the_cap_plus_jitter(
            policy in any_policy(),
            retries in prop_oneof![0..10_u32, any::<u32>()],
            hint in prop::option::of(any::<u64>().prop_map(Duration::from_secs)),
        ) {
            let slept = on_paused_clock(async {
                let started = Instant::now();
                slots::pause(&policy, policy.delay(retries, hint)).await;
                started.elapsed()
            });
            prop_assert!(slept <= policy.max + policy.jitter);
            prop_assert!(slept >= hint.unwrap_or(policy.initial).min(policy.max));
        }

        #[test]
        fn ten_throttled_workloads_do_not_hold_up_ten_others(
            is_throttled in Just([[true; 10], [false; 10]].concat()).prop_shuffle(),
            retry_after in prop::collection::vec((4..3600_u64).prop_map(Duration::from_secs), 1..4),
        ) {
            let delays: Vec<Duration> = retry_after.iter().map(|hint| DEFAULTS.delay(0, Some(*hint))).collect();
            let workloads: Vec<_> = is_throttled.iter().map(|&is| if is { delays.clone() } else { vec![] }).collect();
            for (time, is_throttled) in finishing_times(&workloads).into_iter().zip(is_throttled) {
                // Ten seconds of work on two slots take five, with or without the throttled ones.
                prop_assert!(is_throttled || time <= Duration::from_secs(5), "held up until {time:?}");
                prop_assert!(!is_throttled || time > delays.iter().sum());
            }
        }
    }
}
