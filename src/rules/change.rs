//! How a revision that fails differs from one that worked.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    /// The revision that worked.
    pub from: i64,
    /// The revision that fails.
    pub to: i64,
    pub fields: Vec<ChangedField>,
}

/// Both values are redacted. One is null where that revision lacks the field.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ChangedField {
    pub path: String,
    pub old: Option<String>,
    pub new: Option<String>,
}
