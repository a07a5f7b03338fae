//! A place in a manifest.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Location {
    /// As it was given to `-f`. Null for standard input.
    pub file: Option<String>,
    /// That of the field, or else of the nearest one around it that is written.
    pub line: usize,
    /// Its path in the subject. Null for the whole object.
    pub field: Option<String>,
    /// The chart's file that Helm says the object came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub template: Option<String>,
}

/// `job.yaml:12`, which editors and terminals can open.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.file {
            Some(file) => write!(f, "{file}:{}", self.line)?,
            None => write!(f, "standard input, line {}", self.line)?,
        }
        self.template.iter().try_for_each(|template| write!(f, " ({template})"))
    }
}
