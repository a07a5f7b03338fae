//! Judges a PersistentVolumeClaim on its own.

use super::{Analyzer, Assessment, Health};
use crate::k8s::Object;

pub fn assess(_: &Analyzer, _: &Object) -> Assessment {
    Assessment::new(Health::Ready)
}

/// `whole` holds the findings of everything that was selected.
pub fn add_warnings(_: &Analyzer, _whole: &mut Assessment) {}
