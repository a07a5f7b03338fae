//! The JSON and YAML that users script against, at `schemaVersion` 1. Fields may only be added.
//!
//! The doc comments here are the descriptions in `docs/schema`. Small types that mean the same inside and outside,
//! such as `Subject` and `Evidence`, are shared; they are the ones that derive `JsonSchema` elsewhere.

mod diagnosis;
mod finding;
mod gangs;

pub use diagnosis::DiagnosisReport;
pub use finding::Finding;
pub use gangs::GangReport;

pub const SCHEMA_VERSION: u32 = 1;

pub fn each<T, Wire: From<T>>(items: Vec<T>) -> Vec<Wire> {
    items.into_iter().map(Wire::from).collect()
}
