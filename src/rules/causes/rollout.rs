//! Rollouts that wait for a person.

use crate::rules::Cause;

pub const ALL: &[Cause] = &[];
