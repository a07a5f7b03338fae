//! Namespace quotas and limit ranges.

use super::{Cause, Retry};

pub const ALL: &[Cause] = &[EXCEEDED];

pub const EXCEEDED: Cause = Cause {
    id: "quota.exceeded",
    reason: "FailedCreate",
    meaning: "A ResourceQuota refused the pod.",
    retry: Retry::Helps("room frees up as other pods finish"),
    remedy: "Free quota in the namespace, lower the request, or raise the quota.",
};
