//! Which kind of build suits a workload, and which rule says so.

use super::{Refusal, Strategy, Workload, notebook_job};
use crate::rules::{Recommendation, RecommendationRule};
use crate::snapshot::{BaseImage, Builders};
use crate::text::some_of;

/// The first kind of build to try, if the cluster offered both.
pub fn preferred(workload: &Workload, base_image: Option<&BaseImage>) -> Recommendation {
    if let Workload::NotebookJob(spec) = workload {
        if let Some(strategy) = notebook_job::preferred(spec) {
            return Recommendation::new(strategy, RecommendationRule::UserChoice, "the job's buildConfig asks for it");
        }
        if notebook_job::dockerfile(spec).is_some() {
            return Recommendation::new(
                Strategy::Tekton,
                RecommendationRule::UserChoice,
                "only it reads the Dockerfile that the job names",
            );
        }
        if notebook_job::generates_dockerfile(spec) && !base_image.is_some_and(|image| image.is_openshift_ai) {
            let why = "the operator then writes a Dockerfile that suits any base image";
            return Recommendation::new(Strategy::S2i, RecommendationRule::GeneratedDockerfile, why);
        }
    }
    let by_labels = |strategy, why: String| Recommendation::new(strategy, RecommendationRule::S2iLabels, why);
    match base_image {
        Some(image) if image.is_openshift_ai => Recommendation::new(
            Strategy::S2i,
            RecommendationRule::OpenshiftAi,
            "the base image is one of OpenShift AI's",
        ),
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

/// Passes if the cluster offers `strategy` for this workload, or if nbv has not seen what it offers.
pub fn require_installed(
    strategy: Strategy,
    workload: Option<&Workload>,
    builders: Option<&Builders>,
) -> Result<(), Refusal> {
    let Some(builders) = builders else { return Ok(()) };
    let api = match strategy {
        Strategy::S2i if !builders.s2i => "build.openshift.io/v1",
        Strategy::Tekton if !builders.tekton => "tekton.dev/v1",
        Strategy::Tekton if !builders.s2i && matches!(workload, Some(Workload::NotebookJob(_))) => {
            return Err(Refusal::new(
                "the operator's Tekton build needs OpenShift's tasks and registry, and the cluster does not serve \
                 build.openshift.io/v1",
            ));
        }
        _ => return Ok(()),
    };
    Err(Refusal::new(format!("it is not installed: the cluster does not serve {api}")))
}

/// The same for a strategy that the user named, with those to name instead.
pub fn require_asked(
    strategy: Strategy,
    workload: Option<&Workload>,
    builders: Option<&Builders>,
) -> Result<(), Refusal> {
    require_installed(strategy, workload, builders).map_err(|refusal| {
        let all = [Strategy::Same, Strategy::S2i, Strategy::Tekton, Strategy::Prebuilt];
        let installed = all.into_iter().filter(|&other| require_installed(other, workload, builders).is_ok());
        refusal.suggest(format!("choose a strategy that this cluster has: {}", some_of(installed, all.len())))
    })
}
