//! Tests that run on any cluster that can pull a busybox image.

mod hostile;
mod queries;
mod recovery;
mod saved;
mod workloads;
