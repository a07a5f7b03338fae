//! CronJobs that do not fire.

use crate::rules::Cause;

pub const ALL: &[Cause] = &[];
