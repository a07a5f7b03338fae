//! Something that the user can do. Findings, refusals and a gang's remedies all use it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Suggestion {
    pub summary: String,
    /// Ready to paste into a shell.
    pub command: Option<String>,
    /// What it costs or risks.
    pub cost: Option<String>,
    /// It takes the place of the suggestion before it, instead of following it.
    pub is_alternative: bool,
}

impl Suggestion {
    pub fn new(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), command: None, cost: None, is_alternative: false }
    }

    pub fn with_command(self, command: impl Into<Option<String>>) -> Self {
        Self { command: command.into(), ..self }
    }

    pub fn costing(self, cost: impl Into<String>) -> Self {
        Self { cost: Some(cost.into()), ..self }
    }

    pub fn into_alternative(self) -> Self {
        Self { is_alternative: true, ..self }
    }

    /// The summary, followed by the cost.
    pub fn text(&self) -> String {
        self.cost.as_ref().map_or_else(|| self.summary.clone(), |cost| format!("{} {cost}", self.summary))
    }

    /// The same for a format that has no label for an alternative.
    pub fn sentence(&self) -> String {
        if self.is_alternative { format!("or {}", self.text()) } else { self.text() }
    }
}

impl From<&str> for Suggestion {
    fn from(summary: &str) -> Self {
        Self::new(summary)
    }
}

impl From<String> for Suggestion {
    fn from(summary: String) -> Self {
        Self::new(summary)
    }
}
