//! Renders results, one file a format. Nothing here decides.

mod checklist;
mod format;
mod gang_histograms;
mod gang_text;
pub mod github;
mod junit;
pub mod layout;
mod markdown;
mod model;

pub use format::{Format, Report};
pub use model::{CauseCount, DiagnosisReport, SCHEMA_VERSION};
