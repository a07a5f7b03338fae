//! The output formats, and what a report offers so that each can render it.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::checklist::Checked;
use super::layout::Screen;
use super::{DiagnosisReport, junit, markdown};
use crate::gang::report::GangReport;
use crate::redact;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
    Yaml,
    Markdown,
    Junit,
}

pub trait Report: Checked + Serialize + DeserializeOwned {
    fn text(&self, screen: Screen) -> String;

    /// A report with fields that serde skips must carry them over.
    fn redacted(&self) -> Self {
        redact::report(self)
    }
}

impl Report for DiagnosisReport {
    fn text(&self, screen: Screen) -> String {
        super::text::diagnosis(self, screen)
    }

    fn redacted(&self) -> Self {
        Self { passed: self.passed.iter().map(redact::report).collect(), ..redact::report(self) }
    }
}

impl Report for GangReport {
    fn text(&self, screen: Screen) -> String {
        super::text::gangs(self, screen)
    }
}

impl Format {
    /// `report` must already be redacted.
    pub fn render(self, report: &impl Report, screen: Screen) -> String {
        match self {
            Self::Text => report.text(screen),
            Self::Json => serde_json::to_string_pretty(report).expect("reports are plain data") + "\n",
            Self::Yaml => serde_saphyr::to_string(report).expect("reports are plain data"),
            Self::Markdown => markdown::render(&report.checklist()),
            Self::Junit => junit::render(&report.checklist()),
        }
    }
}
