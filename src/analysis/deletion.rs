//! Finds what holds a deleted object.

use super::{Analyzer, Assessment};
use crate::k8s::{Object, Pod};

pub fn check_pod(_: &Analyzer, _: &Pod, _: &mut Assessment) {}

pub fn check_object(_: &Analyzer, _: &Object, _: &mut Assessment) {}
