//! The readers, on bytes instead of paths.

use super::collection::Collection;
use super::error::ReadError;
use super::input::Input;
use super::{json, scan};
use crate::snapshot::{ClusterData, Selection};

pub fn read(input: &[u8]) -> Option<ClusterData> {
    let mut collection = Collection::default();
    scan::read(input, &mut collection).ok()?;
    Some(collection.finish(Selection::default()))
}

pub fn is_framed(input: &[u8]) -> bool {
    !matches!(json::read(&mut Input::new(input), &mut Collection::default()), Err(ReadError::Malformed { .. }))
}
