//! Runs a NotebookValidationJob: a build if it asks for one, then one validation pod.
//!
//! Unlike the operator, it gives up after one pod instead of three, and runs the notebook with `sh`.

use serde_json::{Value, json};

use super::{OPENSHIFT, Scope, TEKTON, child_of, name, now, statuses, text};
use crate::support::{images, lab};

pub fn reconcile(scope: &Scope, job: &Value) {
    if !job["status"]["completionTime"].is_null() {
        return;
    }
    let status = match job["spec"]["podConfig"]["buildConfig"]["enabled"] == true {
        true => after_build(scope, job),
        false => validate(scope, job, None),
    };
    scope.set_status(job, status);
}

fn after_build(scope: &Scope, job: &Value) -> Value {
    let repository = format!("{}/{}-build:latest", scope.namespace, name(job));
    let strategy = job["spec"]["podConfig"]["buildConfig"]["strategy"].as_str().unwrap_or("s2i");
    let manifest = if strategy == "tekton" { pipeline_run } else { build }(job, &lab::image(&repository));
    let build = scope.ensure(&manifest).unwrap_or_default();
    let pulled = format!("{}{repository}", scope.pull_through);
    let (phase, mut status) = match (text(&build["status"]["phase"]), text(&build["status"]["conditions"][0]["status"]))
    {
        ("Complete", _) | (_, "True") => ("Complete", validate(scope, job, Some(&pulled))),
        ("Failed", _) | (_, "False") => ("Failed", ended("Failed", "Unknown phase: Failed")),
        _ => ("Running", json!({"phase": "Building"})),
    };
    status["buildStatus"] = json!({"phase": phase, "strategy": strategy, "buildName": name(&manifest),
        "message": format!("Build {phase}"), "imageReference": (phase == "Complete").then_some(pulled)});
    status
}

fn validate(scope: &Scope, job: &Value, built_image: Option<&str>) -> Value {
    let pod = match scope.ensure(&pod(job, built_image)) {
        Ok(pod) => pod,
        Err(refusal) => return ended("Failed", &format!("Failed to create validation pod: {refusal}")),
    };
    let is_stuck = |reason: &&str| ["ErrImagePull", "ImagePullBackOff", "CreateContainerConfigError"].contains(reason);
    let stuck = statuses(&pod).map(|status| text(&status["state"]["waiting"]["reason"])).find(is_stuck);
    let mut status = match (text(&pod["status"]["phase"]), stuck) {
        ("Succeeded", _) => ended("Succeeded", "Validation completed successfully"),
        ("Failed", _) | (_, Some(_)) => {
            ended("Failed", &format!("Validation failed after 1 retries: {}", stuck.unwrap_or("Unknown")))
        }
        _ => json!({"phase": "ValidationRunning"}),
    };
    status["validationPodName"] = name(&pod).into();
    status
}

fn ended(phase: &str, message: &str) -> Value {
    json!({"phase": phase, "message": message, "completionTime": now()})
}

fn pod(job: &Value, built_image: Option<&str>) -> Value {
    let (notebook, config) = (&job["spec"]["notebook"], &job["spec"]["podConfig"]);
    let mounts = json!([{"name": "workspace", "mountPath": "/workspace"}]);
    let script = format!(
        "git clone --depth 1 --branch {} {} /workspace/repo",
        text(&notebook["git"]["ref"]),
        text(&notebook["git"]["url"])
    );
    let clone =
        json!({"name": "git-clone", "image": images::tools(), "command": ["sh", "-c", script], "volumeMounts": mounts});
    let folder = if built_image.is_some() { "/opt/app-root/src" } else { "/workspace/repo" };
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": child_of(job, "validation", json!({"notebookvalidationjob": name(job)})), "spec": {
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 1,
        "initContainers": built_image.is_none().then_some([clone]),
        "containers": [{"name": "validator", "image": built_image.unwrap_or(text(&config["containerImage"])),
            "command": ["sh", format!("{folder}/{}", text(&notebook["path"]))], "volumeMounts": mounts}],
        "volumes": [{"name": "workspace", "emptyDir": {}}],
    }})
}

/// Like the operator's, these are tied to the job by name and label alone.
fn build(job: &Value, output: &str) -> Value {
    let (git, base) = (&job["spec"]["notebook"]["git"], &job["spec"]["podConfig"]["buildConfig"]["baseImage"]);
    let labels = json!({"app": name(job), "buildconfig": format!("{}-build", name(job))});
    json!({"apiVersion": OPENSHIFT, "kind": "Build", "metadata": {"name": format!("{}-build-1", name(job)), "labels": labels}, "spec": {
        "source": {"git": {"uri": git["url"], "ref": git["ref"]}},
        "strategy": {"sourceStrategy": {"from": {"kind": "DockerImage", "name": base}}},
        "output": {"to": {"kind": "DockerImage", "name": output}},
    }})
}

fn pipeline_run(job: &Value, output: &str) -> Value {
    const SCRIPT: &str = r#"git clone -q --branch "$2" "$1" /w/src
        b() { TMPDIR=/tmp buildah --storage-driver=vfs --root=/w/store "$@"; }
        printf 'FROM %s\nCOPY . /opt/app-root/src/\n' "$3" >/w/Dockerfile
        b bud --isolation=chroot --tls-verify=false -f "$(ls /w/src/Dockerfile 2>/dev/null || echo /w/Dockerfile)" -t out /w/src
        b push --tls-verify=false out "docker://$4""#;
    let (git, base) = (&job["spec"]["notebook"]["git"], &job["spec"]["podConfig"]["buildConfig"]["baseImage"]);
    let step = json!({"name": "build", "image": images::tools(), "command": ["sh", "-ec", SCRIPT, "sh", git["url"], git["ref"], base, output],
        "volumeMounts": [{"name": "w", "mountPath": "/w"}], "securityContext": {"capabilities": {"add": ["SETFCAP"]}}});
    let task =
        json!({"name": "build-image", "taskSpec": {"steps": [step], "volumes": [{"name": "w", "emptyDir": {}}]}});
    json!({"apiVersion": TEKTON, "kind": "PipelineRun", "spec": {"pipelineSpec": {"tasks": [task]}},
        "metadata": {"name": format!("{}-build", name(job)), "labels": {"app": name(job)}}})
}
