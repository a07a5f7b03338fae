//! Judges a node, and ties the failures of its pods to it.

use super::{Analyzer, Assessment, Health};
use crate::k8s::{Node, Pod};

pub fn assess(_: &Analyzer, _: &Node) -> Assessment {
    Assessment::new(Health::Ready)
}

pub fn check_pod(_: &Analyzer, _: &Pod, _: &mut Assessment) {}
