//! What the looks at one workload have shown so far.

use std::time::Duration;

use jiff::SignedDuration;
use tokio::time::Instant;

use crate::analysis::{Health, time_to_outlive};
use crate::recovery::claim::Claim;
use crate::recovery::decision::{Observation, RecoveryTarget};
use crate::rules::Finding;

#[derive(Default)]
pub struct Seen {
    pub observation: Option<std::rc::Rc<Observation>>,
    pub failure: Option<Finding>,
    /// It has failed, or a recovery had begun.
    pub is_recovering: bool,
    /// Another run's claim on the workload.
    pub rival: Option<Claim>,
    /// Another run on this machine holds the workload's journal.
    pub is_journal_locked: bool,
    /// What the failed runs that were copied go on holding.
    pub leftovers: Vec<String>,
    /// How long a service must stay up to get past the failed runs so far.
    pub time_to_outlive: Duration,
    /// Since when it has been Ready, and with how many restarts.
    steady: Option<(Instant, i64)>,
    absent_since: Option<Instant>,
}

impl Seen {
    pub fn has_rival(&self) -> bool {
        self.is_journal_locked || self.rival.is_some()
    }

    pub fn record(&mut self, observation: &Observation, target: &RecoveryTarget, has_begun: bool) {
        self.absent_since = None;
        self.is_recovering |= has_begun || !observation.findings.is_empty() && observation.superseded.is_none();
        let runs = observation.findings.iter().filter_map(|finding| finding.exit.as_ref()?.ran_seconds);
        let times = runs.filter_map(|ran| time_to_outlive(SignedDuration::from_secs(ran)));
        self.time_to_outlive = times.map(SignedDuration::unsigned_abs).fold(self.time_to_outlive, Duration::max);
        let restarts = observation.restarts(target);
        let unbroken = self.steady.filter(|(_, earlier)| *earlier == restarts);
        self.steady = (observation.health == Health::Ready).then(|| unbroken.unwrap_or((Instant::now(), restarts)));
    }

    /// Notes that the workload is not there, and says for how long that has been so.
    pub fn record_absence(&mut self) -> Duration {
        self.absent_since.get_or_insert_with(Instant::now).elapsed()
    }

    pub fn steady_for(&self) -> Duration {
        self.steady.map(|(since, _)| since.elapsed()).unwrap_or_default()
    }

    /// After an attempt, whatever is seen next is news.
    pub fn reset_after_attempt(&mut self) {
        (self.failure, self.steady) = (None, None);
    }
}
