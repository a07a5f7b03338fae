//! Renders results, one file a format. Nothing here decides.

pub mod catalogue;
pub mod checklist;
mod format;

pub mod github;
mod junit;
pub mod layout;
mod markdown;
mod model;
pub mod recovery_text;
mod roots;
pub mod text;
pub mod v1;

pub use format::{Format, Report};
pub use model::DiagnosisReport;
