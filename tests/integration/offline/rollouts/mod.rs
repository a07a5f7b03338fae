//! Revisions, rollouts, CronJobs and deletions.
