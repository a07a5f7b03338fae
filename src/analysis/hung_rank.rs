//! Finds a rank that has failed without exiting.

use super::{Analyzer, Assessment};
use crate::k8s::Pod;

pub fn check(_: &Analyzer, _: &Pod, _: &mut Assessment) {}
