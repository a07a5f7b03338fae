//! A NotebookValidationJob under another strategy. The operator runs the build; nbv only edits the spec.

use serde_json::Value;

use super::manifest::{field, set, text};
use super::source::{GitSource, split_userinfo};
use super::{BuildOptions, Refusal, Strategy};
use crate::k8s::{Kind, Object};
use crate::rules::Cause;
use crate::rules::causes::git;

pub const CLONE_CONTAINER: &str = "git-clone";
pub const MAIN_CONTAINER: &str = "validator";
/// What the API server fills in, so it says nothing about what the user wants.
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

/// Whether the operator made this build, for when its job was not read.
pub fn is_operators(build: &Object) -> bool {
    build.metadata.label("mlops.redhat.com/notebook-validation") == Some("true")
}

/// By default the operator's `s2i` is a Docker build of a Dockerfile that it writes, which needs no S2I scripts.
pub fn generates_dockerfile(spec: &Value) -> bool {
    let config = &spec["podConfig"]["buildConfig"];
    config["autoGenerateRequirements"] != false && config["preferDockerfile"] != true
}

/// The path that the job names. Only the operator's Tekton build reads it.
pub fn dockerfile(spec: &Value) -> Option<&str> {
    spec["podConfig"]["buildConfig"]["dockerfile"].as_str().filter(|path| !path.is_empty())
}

pub fn git_secret(spec: &Value) -> Option<&str> {
    spec["notebook"]["git"]["credentialsSecret"].as_str().filter(|name| !name.is_empty())
}

/// Why the operator is not expected to do what `spec` asks under its strategy. The user may know better.
pub fn limitation(spec: &Value) -> Option<Refusal> {
    match strategy(spec) {
        Strategy::Tekton => credentials_limitation(spec).or_else(|| short_commit_limitation(spec)),
        Strategy::S2i => dockerfile(spec).map(|path| {
            Refusal::new(format!("the operator's S2I build would ignore the Dockerfile {path}"))
                .suggest("to build without that Dockerfile, pass --strategy s2i and no --dockerfile")
        }),
        Strategy::Same | Strategy::Prebuilt => git::is_commit(git_ref(spec)).then(|| {
            Refusal::new("the operator's own clone takes a branch or a tag, and the job names a commit")
                .suggest("pass a branch or a tag as --git-ref")
        }),
    }
}

/// The limit of the operator's Tekton build that would explain its failure with `cause`, whatever git's words blame.
pub fn tekton_limitation_behind(spec: &Value, cause: Cause) -> Option<Refusal> {
    match cause {
        _ if strategy(spec) != Strategy::Tekton => None,
        _ if cause == git::AUTH || cause == git::REPO_NOT_FOUND => credentials_limitation(spec),
        _ if cause == git::REF_NOT_FOUND => short_commit_limitation(spec),
        _ => None,
    }
}

/// The operator derives a second Secret from the job's, unless one of that name is there already.
fn credentials_limitation(spec: &Value) -> Option<Refusal> {
    let secret =
        git_secret(spec).filter(|_| !source(spec).url.to_ascii_lowercase().starts_with("https://github.com/"))?;
    let why = format!("the operator's Tekton build uses Secret {secret} only for a password to https://github.com");
    Some(Refusal::new(why).suggest(format!(
        "build with S2I; or for HTTPS, put .gitconfig and .git-credentials in a Secret {secret}-tekton, and pass --strategy tekton"
    )))
}

fn short_commit_limitation(spec: &Value) -> Option<Refusal> {
    (git::is_commit(git_ref(spec)) && !git::is_whole_commit(git_ref(spec))).then(|| {
        Refusal::new("the operator's Tekton build cannot fetch a commit by a shortened id")
            .suggest("pass the whole id as --git-ref")
    })
}

fn git_ref(spec: &Value) -> &str {
    text(&spec["notebook"]["git"]["ref"])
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
    match (strategy(spec), dockerfile(spec)) {
        (Strategy::Prebuilt, _) => prebuilt_image(spec).to_owned(),
        (Strategy::Tekton, Some(path)) => format!("one built by Tekton with the repository's {path}"),
        (builder, _) => format!("one built by {} on {}", builder.title(), base_image(spec)),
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

pub fn successor_spec(spec: &Value, strategy: Strategy, options: &BuildOptions) -> Result<Value, Refusal> {
    if strategy == Strategy::S2i && options.dockerfile.is_some() {
        return Err(Refusal::new("the operator's S2I build reads no Dockerfile of the repository")
            .suggest("leave --dockerfile out, or build with Tekton"));
    }
    let successor = edited_spec(spec, strategy, options);
    let (credentials, _) = split_userinfo(text(&spec["notebook"]["git"]["url"]));
    if credentials.is_some() && options.git_url.is_none() && git_secret(&successor).is_none() {
        return Err(Refusal::inline_credentials("the job's git URL"));
    }
    Ok(successor)
}

/// The spec under `strategy` and the user's flags, whether or not it can work.
pub fn edited_spec(spec: &Value, strategy: Strategy, options: &BuildOptions) -> Value {
    let mut successor = spec.clone();
    let git = field(&mut successor, &["notebook", "git"]);
    set(git, &["url"], options.git_url.clone().unwrap_or_else(|| source(spec).url));
    set_given(git, "ref", &options.git_ref);
    set_given(git, "credentialsSecret", &options.git_secret);
    let pod = field(&mut successor, &["podConfig"]);
    set_given(pod, "containerImage", &options.prebuilt_image);
    let config = field(pod, &["buildConfig"]);
    set(config, &["enabled"], strategy.builds());
    if strategy.builds() {
        set(config, &["strategy"], strategy.to_string());
        set(config, &["baseImage"], options.base_image.as_deref().unwrap_or(base_image(spec)));
        set_given(config, "dockerfile", &options.dockerfile);
    }
    successor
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
