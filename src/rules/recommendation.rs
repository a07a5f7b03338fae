//! The strategies, and a finding's recommendation of one.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How a workload gets its image and its sources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Strategy {
    /// As it was submitted.
    #[default]
    Same,
    /// An image built by OpenShift's Source-to-Image.
    S2i,
    /// An image built by a Tekton pipeline.
    Tekton,
    /// The pre-built image, with the sources cloned at start.
    Prebuilt,
}

impl Strategy {
    pub fn builds(self) -> bool {
        matches!(self, Self::S2i | Self::Tekton)
    }

    /// Its name in a sentence.
    pub fn title(self) -> &'static str {
        match self {
            Self::Same => "an unchanged retry",
            Self::S2i => "S2I",
            Self::Tekton => "Tekton",
            Self::Prebuilt => "the pre-built image",
        }
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Same => "same",
            Self::S2i => "s2i",
            Self::Tekton => "tekton",
            Self::Prebuilt => "prebuilt",
        })
    }
}

/// A strategy, and how nbv came to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Choice")]
pub struct Recommendation {
    pub strategy: Strategy,
    pub rule: RecommendationRule,
    /// The rule, as it applies here.
    pub why: String,
    /// The strategies that would have come first, each with the reason that it does not.
    pub skipped: Vec<String>,
}

/// In order of priority.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "Rule")]
pub enum RecommendationRule {
    UserChoice,
    OpenshiftAi,
    /// The notebook operator's S2I build writes a Dockerfile, which suits any base image.
    GeneratedDockerfile,
    S2iLabels,
    EarlierFailure,
    /// The strategy that the rules prefer cannot be taken.
    Availability,
}

impl Recommendation {
    pub fn new(strategy: Strategy, rule: RecommendationRule, why: impl Into<String>) -> Self {
        Self { strategy, rule, why: why.into(), skipped: Vec::new() }
    }
}

impl fmt::Display for Recommendation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, because {}", self.strategy.title(), self.why)?;
        self.skipped.iter().try_for_each(|skipped| write!(f, "; {skipped}"))
    }
}
