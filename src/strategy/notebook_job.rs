//! A NotebookValidationJob under another strategy. The operator runs the build; nbv only edits the spec.

use serde_json::Value;

use super::manifest::{field, set, text};
use super::source::{GitSource, split_userinfo};
use super::{BuildOptions, Obstacle, Strategy};
use crate::model::{Kind, Object};

pub const CLONE_CONTAINER: &str = "git-clone";
pub const MAIN_CONTAINER: &str = "validator";
/// What the API server fills in, so it says nothing about the user's wishes.
const DEFAULT_BASE_IMAGE: &str = "quay.io/jupyter/minimal-notebook:latest";

/// How a job with this spec gets its image.
pub fn strategy(spec: &Value) -> Strategy {
    let config = &spec["podConfig"]["buildConfig"];
    match (config["enabled"] == true, text(&config["strategy"])) {
        (false, _) => Strategy::Prebuilt,
        (true, "tekton") => Strategy::Tekton,
        (true, _) => Strategy::S2i,
    }
}

/// The operator takes no further notice of a job that has ended.
pub fn has_ended(job: &Object) -> bool {
    matches!(job.text("/status/phase"), "Failed" | "Succeeded") && !job.text("/status/completionTime").is_empty()
}

/// The kind of build that the job waits for, or that failed it.
pub fn unfinished_build(job: &Object) -> Option<Strategy> {
    let is_unfinished = !matches!(job.text("/status/buildStatus/phase"), "Complete" | "");
    Some(strategy(&job.spec))
        .filter(|strategy| strategy.builds() && (is_unfinished || job.text("/status/phase") == "Building"))
}

/// What the operator calls the job's BuildConfig or PipelineRun.
pub fn build_name(job: &Object) -> String {
    format!("{}-build", job.metadata.name)
}

/// The operator does not own its builds: they go by the job's name.
pub fn has_build(job: &Object, build: &Object) -> bool {
    let meta = &build.metadata;
    let is_named =
        |name: Option<&str>, suffix: &str| name.and_then(|name| name.strip_suffix(suffix)) == Some(&job.metadata.name);
    meta.namespace == job.metadata.namespace
        && (is_named(meta.label("buildconfig"), "-build") && build.is(Kind::BUILD)
            || (is_named(Some(&meta.name), "-build") || is_named(meta.label("tekton.dev/pipeline"), "-pipeline"))
                && build.is(Kind::PIPELINE_RUN))
}

/// `s2i` is also the default, so only `tekton` can be told to be a choice.
pub fn preferred(spec: &Value) -> Option<Strategy> {
    (spec["podConfig"]["buildConfig"]["strategy"] == "tekton").then_some(Strategy::Tekton)
}

/// The operator compares with the golden notebook only when it clones, which it does not on a built image.
pub fn compares_with_golden(spec: &Value) -> bool {
    !spec["goldenNotebook"].is_null() && strategy(spec) == Strategy::Prebuilt
}

pub fn prebuilt_image(spec: &Value) -> &str {
    text(&spec["podConfig"]["containerImage"])
}

pub fn base_image(spec: &Value) -> &str {
    match (text(&spec["podConfig"]["buildConfig"]["baseImage"]), strategy(spec)) {
        ("" | DEFAULT_BASE_IMAGE, Strategy::Prebuilt) => prebuilt_image(spec),
        ("", _) => DEFAULT_BASE_IMAGE,
        (image, _) => image,
    }
}

/// The operator names the images that it builds, so those can only be described.
pub fn describe_image(spec: &Value) -> String {
    match strategy(spec) {
        Strategy::Prebuilt => prebuilt_image(spec).to_owned(),
        builder => format!("one built by {} on {}", builder.title(), base_image(spec)),
    }
}

pub fn source(spec: &Value) -> GitSource {
    let git = &spec["notebook"]["git"];
    GitSource {
        url: split_userinfo(text(&git["url"])).1,
        git_ref: git["ref"].as_str().map(str::to_owned),
        ..GitSource::default()
    }
}

pub fn successor_spec(spec: &Value, strategy: Strategy, options: &BuildOptions) -> Result<Value, Obstacle> {
    let mut successor = spec.clone();
    let (credentials, url) = split_userinfo(text(&spec["notebook"]["git"]["url"]));
    let git = field(&mut successor, &["notebook", "git"]);
    set(git, &["url"], options.git_url.clone().unwrap_or(url));
    set_given(git, "ref", &options.git_ref);
    set_given(git, "credentialsSecret", &options.git_secret);
    if credentials.is_some() && options.git_url.is_none() && git["credentialsSecret"].is_null() {
        return Err(Obstacle::inline_credentials("the job's git URL"));
    }
    let pod = field(&mut successor, &["podConfig"]);
    set_given(pod, "containerImage", &options.prebuilt_image);
    let config = field(pod, &["buildConfig"]);
    set(config, &["enabled"], strategy.builds());
    if strategy.builds() {
        set(config, &["strategy"], strategy.to_string());
        set(config, &["baseImage"], options.base_image.as_deref().unwrap_or(base_image(spec)));
        if let Some(dockerfile) = &options.dockerfile {
            set(config, &["dockerfile"], dockerfile.as_str());
            set(config, &["preferDockerfile"], true);
        }
    }
    Ok(successor)
}

fn set_given(object: &mut Value, key: &str, value: &Option<String>) {
    if let Some(value) = value {
        set(object, &[key], value.as_str());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn spec(url: &str) -> Value {
        json!({"notebook": {"path": "a.ipynb", "git": {"url": url, "ref": "main"}},
            "podConfig": {"containerImage": "own", "buildConfig": {"strategy": "s2i", "baseImage": DEFAULT_BASE_IMAGE}}})
    }

    #[test]
    fn a_first_build_starts_from_the_image_that_the_job_ran() {
        let built = successor_spec(&spec("https://h/r"), Strategy::Tekton, &BuildOptions::default()).unwrap();
        assert_eq!(
            built["podConfig"]["buildConfig"],
            json!({"enabled": true, "strategy": "tekton", "baseImage": "own"})
        );
        let back = successor_spec(&built, Strategy::Prebuilt, &BuildOptions::default()).unwrap();
        assert_eq!((strategy(&back), prebuilt_image(&back)), (Strategy::Prebuilt, "own"));
    }

    #[test]
    fn a_token_in_the_url_is_not_copied() {
        let spec = spec("https://bot:s3cr3t@h/r");
        assert!(successor_spec(&spec, Strategy::Tekton, &BuildOptions::default()).is_err());
        let options = BuildOptions { git_secret: Some("git".into()), ..BuildOptions::default() };
        let git = &successor_spec(&spec, Strategy::Tekton, &options).unwrap()["notebook"]["git"];
        assert_eq!(*git, json!({"url": "https://h/r", "ref": "main", "credentialsSecret": "git"}));
    }
}
