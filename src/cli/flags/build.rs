//! The flags that describe a build. Each overrides what nbv reads from the workload.

use crate::strategy::{self, BuildOptions};

#[derive(clap::Args)]
#[command(next_help_heading = "Builds")]
pub struct BuildFlags {
    /// The repository to build, without credentials
    #[arg(long, value_name = "URL", value_parser = parse_url)]
    git_url: Option<String>,
    /// The branch, tag or commit to build
    #[arg(long, value_name = "REF", value_parser = parse_word)]
    git_ref: Option<String>,
    /// The Secret that holds the repository's credentials
    #[arg(long, value_name = "NAME", value_parser = parse_word)]
    git_secret: Option<String>,
    /// The folder in which the pod's program expects the repository
    #[arg(long, value_name = "PATH", value_parser = parse_folder)]
    clone_path: Option<String>,
    /// The image to build on [default: the one that the workload runs]
    #[arg(long, value_name = "IMAGE", value_parser = parse_image)]
    base_image: Option<String>,
    /// Build with this Dockerfile of the repository
    #[arg(long, value_name = "PATH", value_parser = parse_word)]
    dockerfile: Option<String>,
    /// The repository to push a built image to, under a new tag
    #[arg(long, env = "NBV_OUTPUT_IMAGE", value_name = "IMAGE", value_parser = parse_image)]
    output_image: Option<String>,
    /// The docker-registry Secret to push with [default: the service account's]
    #[arg(long, env = "NBV_PUSH_SECRET", value_name = "NAME", value_parser = parse_word)]
    push_secret: Option<String>,
    /// The docker-registry Secret to pull the base image with [default: the workload's]
    #[arg(long, value_name = "NAME", value_parser = parse_word)]
    pull_secret: Option<String>,
    /// The image to fall back to when builds fail [default: the workload's own]
    #[arg(long, value_name = "IMAGE", value_parser = parse_image)]
    prebuilt_image: Option<String>,
    /// The account that runs a build [default: pipeline or builder if it exists, else the pod's]
    #[arg(long, env = "NBV_BUILD_SERVICE_ACCOUNT", value_name = "NAME", value_parser = parse_word)]
    build_service_account: Option<String>,
    /// How long one build may take before it is cancelled
    #[arg(long, env = "NBV_BUILD_TIMEOUT", value_name = "DURATION", default_value = "20m", value_parser = super::parse_duration)]
    build_timeout: std::time::Duration,
    /// The image of the clone step; it needs sh and git
    #[arg(long, env = "NBV_GIT_IMAGE", value_name = "IMAGE", default_value = "docker.io/alpine/git:v2.49.1", value_parser = parse_word)]
    git_image: String,
    /// The image of the build and push steps; it needs sh and buildah
    #[arg(long, env = "NBV_BUILDAH_IMAGE", value_name = "IMAGE", default_value = "quay.io/buildah/stable:v1.43.4", value_parser = parse_word)]
    buildah_image: String,
    /// Accept plain HTTP and unverified certificates from the registries of a build
    #[arg(long)]
    insecure_registry: bool,
    /// Run buildah without a seccomp or AppArmor profile, on nodes whose default profiles stop it
    #[arg(long, env = "NBV_UNCONFINED_BUILD", value_parser = clap::builder::FalseyValueParser::new())]
    unconfined_build: bool,
}

impl BuildFlags {
    pub fn options(&self) -> BuildOptions {
        BuildOptions {
            git_url: self.git_url.clone(),
            git_ref: self.git_ref.clone(),
            git_secret: self.git_secret.clone(),
            clone_path: self.clone_path.clone(),
            base_image: self.base_image.clone(),
            dockerfile: self.dockerfile.clone(),
            output_image: self.output_image.clone(),
            prebuilt_image: self.prebuilt_image.clone(),
            push_secret: self.push_secret.clone(),
            pull_secret: self.pull_secret.clone(),
            service_account: self.build_service_account.clone(),
            timeout: self.build_timeout,
            git_image: self.git_image.clone(),
            buildah_image: self.buildah_image.clone(),
            insecure_registry: self.insecure_registry,
            unconfined_build: self.unconfined_build,
        }
    }
}

fn parse_word(text: &str) -> Result<String, String> {
    let is_word = !text.is_empty() && !text.starts_with('-') && !text.contains(char::is_control);
    is_word
        .then(|| text.to_owned())
        .ok_or_else(|| "write one line that is not empty and does not start with a dash".to_owned())
}

fn parse_url(text: &str) -> Result<String, String> {
    match strategy::split_userinfo(text) {
        (None, _) => parse_word(text),
        (Some(_), _) => {
            Err("leave the credentials out, and name a Secret that holds them with --git-secret".to_owned())
        }
    }
}

fn parse_folder(text: &str) -> Result<String, String> {
    let is_folder = text.starts_with('/') && !text.trim_matches('/').is_empty();
    if is_folder { parse_word(text) } else { Err("write an absolute path such as /workspace/repo".to_owned()) }
}

fn parse_image(text: &str) -> Result<String, String> {
    strategy::image::qualified(text)
        .map(|_| text.to_owned())
        .map_err(|_| "write REGISTRY/REPOSITORY[:TAG], in lower case".to_owned())
}
