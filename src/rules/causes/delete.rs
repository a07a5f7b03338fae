//! Objects that stay Terminating.

use crate::rules::Cause;

pub const ALL: &[Cause] = &[];
