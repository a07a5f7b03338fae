//! Renders results, one file a format. Nothing here decides.

pub mod layout;
mod model;

pub use model::{CauseCount, DiagnosisReport, SCHEMA_VERSION};
