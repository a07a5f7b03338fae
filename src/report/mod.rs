//! Renders results, one file a format. Nothing here decides.

mod format;
pub mod layout;
mod model;

pub use format::{Format, Report};
pub use model::{CauseCount, DiagnosisReport, SCHEMA_VERSION};
