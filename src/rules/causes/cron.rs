//! CronJobs that do not fire. `analysis::workloads::firing` detects these.

use crate::rules::{AtFault, Cause, Fallback, Retry, Stage, WaitPolicy};

pub const ALL: &[Cause] = &[INVALID_SCHEDULE, BLOCKED, MISSED];

pub const INVALID_SCHEDULE: Cause = Cause {
    id: "cron.invalid-schedule",
    reason: "InvalidSchedule",
    meaning: "A CronJob's schedule or time zone cannot be read, or names a date that never comes.",
    retry: Retry::Futile("the schedule must be corrected"),
    stage: Stage::Config,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Workload,
    details: &[],
    remedy: "Correct the schedule or the time zone.",
};

pub const BLOCKED: Cause = Cause {
    id: "cron.blocked",
    reason: "JobAlreadyActive",
    meaning: "A CronJob skips its runs, because it forbids overlap and an earlier Job has not ended.",
    retry: Retry::Futile("that Job cannot finish"),
    stage: Stage::Deadline,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Workload,
    details: &[],
    remedy: "Mend or end that Job, and give the runs an activeDeadlineSeconds.",
};

pub const MISSED: Cause = Cause {
    id: "cron.missed",
    reason: "MissSchedule",
    meaning: "A run of a CronJob was due, and did not start.",
    retry: Retry::Futile("a missed run is not made up for"),
    stage: Stage::Deadline,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Workload,
    details: &[],
    remedy: "Raise startingDeadlineSeconds, or check the cluster's controller manager.",
};
