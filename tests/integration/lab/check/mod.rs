//! `nbv check`, against what the lab really does with the same manifests.

mod differential;
