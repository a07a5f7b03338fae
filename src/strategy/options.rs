//! What the user said about builds. Each value overrides what nbv reads from the workload.

use super::source::{GitSecret, GitSource};

#[derive(Clone, Debug, Default)]
pub struct BuildOptions {
    pub git_url: Option<String>,
    pub git_ref: Option<String>,
    pub git_secret: Option<String>,
    pub clone_path: Option<String>,
    pub base_image: Option<String>,
    pub dockerfile: Option<String>,
    pub output_image: Option<String>,
    pub prebuilt_image: Option<String>,
    pub push_secret: Option<String>,
    pub pull_secret: Option<String>,
    pub service_account: Option<String>,
    pub timeout: std::time::Duration,
    pub git_image: String,
    pub buildah_image: String,
    pub insecure_registry: bool,
    pub unconfined_build: bool,
}

impl BuildOptions {
    pub(super) fn applied_to(&self, source: GitSource) -> GitSource {
        GitSource {
            url: self.git_url.clone().unwrap_or(source.url),
            git_ref: self.git_ref.clone().or(source.git_ref),
            secret: self.git_secret.as_deref().map(GitSecret::named).or(source.secret),
            submodules: source.submodules,
        }
    }

    pub(super) fn changes_source(&self) -> bool {
        self.git_url.is_some() || self.git_ref.is_some() || self.git_secret.is_some() || self.clone_path.is_some()
    }
}
