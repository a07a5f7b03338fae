//! Renders results, one file a format. Nothing here decides.

mod checklist;
mod format;
pub mod github;
mod junit;
pub mod layout;
mod markdown;
mod model;

pub use format::{Format, Report};
pub use model::{CauseCount, DiagnosisReport, SCHEMA_VERSION};
