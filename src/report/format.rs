//! The output formats, and what a report offers so that each can render it.

use std::collections::HashMap;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::checklist::Checked;
use super::layout::Screen;
use super::{DiagnosisReport, junit, markdown, v1};
use crate::gang::report::GangReport;
use crate::k8s::{Resource, Subject};
use crate::redact;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
    Yaml,
    Markdown,
    Junit,
}

pub trait Report: Checked + Clone + Serialize + DeserializeOwned {
    /// What JSON and YAML show.
    type Wire: Serialize + From<Self>;

    fn text(&self, screen: Screen) -> String;

    fn redacted(&self) -> Self {
        redact::report(self)
    }
}

impl Report for DiagnosisReport {
    type Wire = v1::DiagnosisReport;

    fn text(&self, screen: Screen) -> String {
        if self.is_forecast { super::text::forecast(self, screen) } else { super::text::diagnosis(self, screen) }
    }

    /// A sweep passes thousands of pods, whose trip through serde would cost more than the rest of the report.
    fn redacted(&self) -> Self {
        let mut namespaces = HashMap::new();
        let passed = self.passed.iter().map(|subject| {
            let namespace = namespaces.entry(&subject.namespace).or_insert_with(|| redact::text(&subject.namespace));
            match Resource::of(subject.kind) {
                Some(_) => Subject::new(subject.kind, namespace, &redact::text(&subject.name)),
                None => redact::report(subject),
            }
        });
        Self { passed: passed.collect(), ..redact::report(self) }
    }
}

impl Report for GangReport {
    type Wire = v1::GangReport;

    fn text(&self, screen: Screen) -> String {
        super::text::gangs(self, screen)
    }

    /// One group at a time: as JSON values, those of a long queue would take gigabytes.
    fn redacted(&self) -> Self {
        let Self { groups, gaps, interruption } = self;
        let groups = groups.iter().map(redact::report).collect();
        Self { groups, gaps: redact::report(gaps), interruption: redact::report(interruption) }
    }
}

impl Format {
    /// `report` must already be redacted.
    pub fn render<R: Report>(self, report: &R, screen: Screen) -> String {
        let wire = || R::Wire::from(report.clone());
        match self {
            Self::Text => report.text(screen),
            Self::Json => serde_json::to_string_pretty(&wire()).expect("reports are plain data") + "\n",
            Self::Yaml => serde_saphyr::to_string(&wire()).expect("reports are plain data"),
            Self::Markdown => markdown::render(&report.checklist()),
            Self::Junit => junit::render(&report.checklist()),
        }
    }
}
