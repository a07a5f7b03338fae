//! Services that lead to no pod.

use crate::rules::Cause;

pub const ALL: &[Cause] = &[];
