//! Everything that one build needs, whichever system runs it.

use serde_json::{Value, json};

use super::source::GitSource;
use super::{BuildOptions, Obstacle, Strategy, s2i, tekton};
use crate::model::Manifest;

#[derive(Clone, Debug, Default)]
pub struct Recipe {
    pub source: GitSource,
    /// The folder of the repository to build.
    pub context_dir: Option<String>,
    /// With a Dockerfile, this replaces its `FROM`.
    pub base_image: Option<String>,
    pub dockerfile: Option<Dockerfile>,
    /// `NAME=VALUE`: arguments of the Dockerfile, or without one the environment of the image.
    pub variables: Vec<String>,
    /// `None` leaves it to the Dockerfile to put the sources somewhere.
    pub destination: Option<Destination>,
    pub output: String,
    pub pull_secret: Option<String>,
    pub push_secret: Option<String>,
    /// The CPU architecture, if the workload asks for one.
    pub architecture: Option<String>,
    pub git_image: String,
    pub buildah_image: String,
    pub is_insecure: bool,
}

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
    /// The cluster ends the build by itself after this long, even if nbv is gone.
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
            ..Self::default()
        }
    }

    pub fn manifest(&self, strategy: Strategy, run: Run) -> Result<Manifest, Obstacle> {
        if strategy == Strategy::S2i { s2i::build(self, run) } else { Ok(tekton::pipeline_run(self, run)) }
    }

    pub(super) fn node_selector(&self) -> Option<Value> {
        self.architecture.as_ref().map(|architecture| json!({"kubernetes.io/arch": architecture}))
    }
}
