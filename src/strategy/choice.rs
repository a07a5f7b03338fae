//! Which kind of build suits a workload, and which rule says so.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Strategy, Unsuitable, Workload, notebook_job};
use crate::snapshot::{BaseImage, Builders};
use crate::words::some_of;

/// A strategy, and how nbv came to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Choice {
    pub strategy: Strategy,
    pub rule: Rule,
    /// The rule, as it applies here.
    pub why: String,
    /// The strategies that would have come first, each with the reason that it does not.
    pub skipped: Vec<String>,
}

/// In order of priority.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    UserChoice,
    OpenshiftAi,
    /// The notebook operator's S2I build writes a Dockerfile, which suits any base image.
    GeneratedDockerfile,
    S2iLabels,
    EarlierFailure,
    /// The strategy that the rules prefer cannot be taken.
    Availability,
}

impl Choice {
    pub fn new(strategy: Strategy, rule: Rule, why: impl Into<String>) -> Self {
        Self { strategy, rule, why: why.into(), skipped: Vec::new() }
    }

    /// The first kind of build to try, if the cluster offered both.
    pub fn preferred(workload: &Workload, base_image: Option<&BaseImage>) -> Self {
        if let Workload::NotebookJob(spec) = workload {
            if let Some(strategy) = notebook_job::preferred(spec) {
                return Self::new(strategy, Rule::UserChoice, "the job's buildConfig asks for it");
            }
            if notebook_job::dockerfile(spec).is_some() {
                return Self::new(
                    Strategy::Tekton,
                    Rule::UserChoice,
                    "only it reads the Dockerfile that the job names",
                );
            }
            if notebook_job::generates_dockerfile(spec) && !base_image.is_some_and(|image| image.is_openshift_ai) {
                let why = "the operator then writes a Dockerfile that suits any base image";
                return Self::new(Strategy::S2i, Rule::GeneratedDockerfile, why);
            }
        }
        let by_labels = |strategy, why: String| Self::new(strategy, Rule::S2iLabels, why);
        match base_image {
            Some(image) if image.is_openshift_ai => {
                Self::new(Strategy::S2i, Rule::OpenshiftAi, "the base image is one of OpenShift AI's")
            }
            Some(BaseImage { has_s2i_labels: Some(true), source, .. }) => {
                by_labels(Strategy::S2i, format!("the base image has S2I labels in {source}"))
            }
            Some(BaseImage { has_s2i_labels: Some(false), source, .. }) => {
                by_labels(Strategy::Tekton, format!("the base image has no S2I labels in {source}"))
            }
            Some(BaseImage { source, .. }) => by_labels(
                Strategy::Tekton,
                format!("it suits any base image, and this one's S2I labels are unknown: {source}"),
            ),
            None => by_labels(Strategy::Tekton, "it suits any base image, with or without S2I labels".to_owned()),
        }
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, because {}", self.strategy.title(), self.why)?;
        self.skipped.iter().try_for_each(|skipped| write!(f, "; {skipped}"))
    }
}

/// Passes if the cluster offers `strategy` for this workload, or if nbv has not seen what it offers.
pub fn require_installed(
    strategy: Strategy,
    workload: Option<&Workload>,
    builders: Option<&Builders>,
) -> Result<(), Unsuitable> {
    let Some(builders) = builders else { return Ok(()) };
    let api = match strategy {
        Strategy::S2i if !builders.s2i => "build.openshift.io/v1",
        Strategy::Tekton if !builders.tekton => "tekton.dev/v1",
        Strategy::Tekton if !builders.s2i && matches!(workload, Some(Workload::NotebookJob(_))) => {
            return Err(Unsuitable::new(
                "the operator's Tekton build needs OpenShift's tasks and registry, and the cluster does not serve \
                 build.openshift.io/v1",
            ));
        }
        _ => return Ok(()),
    };
    Err(Unsuitable::new(format!("it is not installed: the cluster does not serve {api}")))
}

/// The same for a strategy that the user named, with those to name instead.
pub fn require_asked(
    strategy: Strategy,
    workload: Option<&Workload>,
    builders: Option<&Builders>,
) -> Result<(), Unsuitable> {
    require_installed(strategy, workload, builders).map_err(|obstacle| {
        let all = [Strategy::Same, Strategy::S2i, Strategy::Tekton, Strategy::Prebuilt];
        let installed = all.into_iter().filter(|&other| require_installed(other, workload, builders).is_ok());
        obstacle.advise(format!("choose a strategy that this cluster has: {}", some_of(installed, all.len())))
    })
}
