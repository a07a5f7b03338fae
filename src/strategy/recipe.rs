//! Everything that one build needs, whichever system runs it.

use serde_json::{Value, json};

use super::source::GitSource;
use super::{BuildOptions, Refusal, Strategy, image, s2i, tekton};
use crate::k8s::Manifest;

#[derive(Clone, Debug, Default)]
pub struct Recipe {
    pub source: GitSource,
    /// The folder of the repository to build.
    pub context_dir: Option<String>,
    /// The environment of the clone, such as its proxy.
    pub clone_env: Vec<Pair>,
    /// With a Dockerfile, this replaces the image of its first `FROM`.
    pub base_image: Option<String>,
    /// It replaces that of the last `FROM` instead, as in an OpenShift Build.
    pub is_base_of_last_stage: bool,
    /// Where buildah looks for a short image name, in order. Empty leaves that to its own configuration.
    pub search_registries: &'static [&'static str],
    pub dockerfile: Option<Dockerfile>,
    /// The environment of every stage, and so of the image.
    pub env: Vec<Pair>,
    pub build_args: Vec<Pair>,
    pub labels: Vec<Pair>,
    /// `None` leaves it to the Dockerfile to put the sources somewhere.
    pub destination: Option<Destination>,
    pub output: String,
    /// Any of them may be the one for the base image.
    pub pull_secrets: Vec<String>,
    pub push_secret: Option<String>,
    /// The CPU architecture, if the workload asks for one.
    pub architecture: Option<String>,
    pub git_image: String,
    pub buildah_image: String,
    pub is_insecure: bool,
    /// buildah runs without a seccomp or AppArmor profile.
    pub is_unconfined: bool,
}

/// A name and its value.
pub type Pair = (String, String);

#[derive(Clone, Debug, PartialEq)]
pub enum Dockerfile {
    /// In the repository.
    Path(String),
    Text(String),
}

/// Where the sources go in the image.
#[derive(Clone, Debug, PartialEq)]
pub struct Destination {
    pub sources: String,
    /// That folder or one above it, which any user may write to.
    pub writable: String,
}

/// One run of a recipe.
pub struct Run<'a> {
    pub metadata: Value,
    pub service_account: &'a str,
    /// The cluster ends the build after this long, even if nbv is gone. OpenShift counts from the start of its pod.
    pub deadline_seconds: u64,
}

impl Destination {
    /// Where S2I builders keep the sources.
    pub const USUAL: &str = "/opt/app-root/src";

    pub fn usual() -> Self {
        Self { sources: Self::USUAL.to_owned(), writable: Self::USUAL.to_owned() }
    }
}

impl Recipe {
    /// A recipe that holds only what the flags say.
    pub(super) fn new(source: GitSource, output: String, options: &BuildOptions) -> Self {
        Self {
            source,
            output,
            dockerfile: options.dockerfile.clone().map(Dockerfile::Path),
            push_secret: options.push_secret.clone(),
            git_image: options.git_image.clone(),
            buildah_image: options.buildah_image.clone(),
            is_insecure: options.insecure_registry,
            is_unconfined: options.unconfined_build,
            ..Self::default()
        }
    }

    pub fn manifest(&self, strategy: Strategy, run: Run) -> Result<Manifest, Refusal> {
        if strategy == Strategy::S2i { s2i::build(self, run) } else { Ok(tekton::pipeline_run(self, run)) }
    }

    /// What is built and on what, for a plan.
    pub fn describe(&self, strategy: Strategy) -> String {
        let secret = self.source.secret.as_ref().map(|secret| format!(" (with Secret {})", secret.name));
        let dockerfile = self.dockerfile.as_ref().map(|dockerfile| match dockerfile {
            Dockerfile::Path(path) => format!(" with its {path}"),
            Dockerfile::Text(_) => " with the Build's own Dockerfile".to_owned(),
        });
        let search = if strategy == Strategy::S2i { image::BUILDER_SEARCH } else { self.search_registries };
        let base = self.base_image.as_ref().map(|base| match image::is_short(base) {
            true => format!(" on {base} (from the first of {} that has it)", search.join(", ")),
            false => format!(" on {base}"),
        });
        [Some(self.source.to_string()), secret, dockerfile, base].into_iter().flatten().collect()
    }

    pub(super) fn node_selector(&self) -> Option<Value> {
        self.architecture.as_ref().map(|architecture| json!({"kubernetes.io/arch": architecture}))
    }
}
