//! Calls that do not reach what a program needs.

use crate::rules::Cause;

pub const ALL: &[Cause] = &[];
