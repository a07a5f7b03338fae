//! A Build's, a Tekton run's or a notebook job's results and cancellation, and whether it will fail.

use serde_json::{Value, json};

use super::manifest::items;
use super::tekton;
use crate::k8s::{Kind, Object};
use crate::rules::{Finding, Stage};
use crate::workloads;

/// Whether an active run's controller will fail it over a container that cannot start, instead of waiting on.
pub fn will_fail(run: &Object, finding: &Finding) -> bool {
    const NOTICED_BY_OPERATOR: [&str; 7] = [
        "ImagePullBackOff",
        "ErrImagePull",
        "CreateContainerConfigError",
        "RunContainerError",
        "PermissionDenied",
        "Evicted",
        "BuildFailed",
    ];
    let is_of_pod = finding.subjects.iter().any(|subject| subject.kind == Kind::POD);
    let has_failed_task = finding.subjects.iter().any(|subject| subject.kind == Kind::TASK_RUN);
    match run.kind() {
        Kind::NOTEBOOK_JOB => has_failed_task || is_of_pod && NOTICED_BY_OPERATOR.contains(&finding.reason.as_str()),
        Kind::PIPELINE_RUN | Kind::TASK_RUN => has_failed_task || finding.cause.stage == Stage::Image,
        _ => false,
    }
}

/// The digest of the image that one of nbv's builds pushed.
pub fn digest(build: &Object) -> Option<&str> {
    build.at("/status/output/to/imageDigest").and_then(Value::as_str).or_else(|| result(build, tekton::DIGEST))
}

pub fn commit(build: &Object) -> Option<&str> {
    build.at("/spec/revision/git/commit").and_then(Value::as_str).or_else(|| result(build, tekton::COMMIT))
}

fn result<'a>(run: &'a Object, name: &str) -> Option<&'a str> {
    items(run.at("/status/results")?).find(|result| result["name"] == name)?["value"].as_str()
}

/// The patch that cancels a Build or a PipelineRun, unless it has ended or is cancelled already.
pub fn cancellation(build: &Object) -> Option<Value> {
    let is_over =
        workloads::phase(build).has_ended() || build.status["cancelled"] == true || build.spec["status"] == "Cancelled";
    let patch = if build.is(Kind::BUILD) {
        json!({"status": {"cancelled": true}})
    } else {
        json!({"spec": {"status": "Cancelled"}})
    };
    (!is_over).then_some(patch)
}
