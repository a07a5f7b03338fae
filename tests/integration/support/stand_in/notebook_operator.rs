//! Runs a NotebookValidationJob: a build if it asks for one, then one validation pod.
//!
//! Unlike the operator, it gives up after one pod instead of three, runs the notebook with `sh`, and installs no
//! papermill. Its clones get no credentials, which is true of the operator only in a Tekton build outside github.com.

use serde_json::{Value, json};

use super::{OPENSHIFT, Scope, TEKTON, child_of, entries, name, now, statuses, text};
use crate::support::{api, images, lab};

/// Marks the builds that the operator makes.
pub const LABEL: &str = "mlops.redhat.com/notebook-validation";
const UNPARSED: &str = "Validation completed but failed to parse results: failed to parse results JSON: \
    invalid character '[' after top-level value";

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
    if strategy == "tekton" && !has_password(scope, job) {
        let mut status = ended("Failed", "Unknown phase: Failed");
        status["buildStatus"] = json!({"phase": "Pending", "message": "Build initialization"});
        return status;
    }
    let build = furthest_build(scope, job).unwrap_or_else(|| scope.ensure(&manifest).unwrap_or_default());
    let pulled = format!("{}{repository}", scope.pull_through);
    let (phase, mut status) = match (text(&build["status"]["phase"]), text(&build["status"]["conditions"][0]["status"]))
    {
        ("Complete", _) | (_, "True") => ("Complete", validate(scope, job, Some(&pulled))),
        ("Failed" | "Error", _) | (_, "False") => ("Failed", ended("Failed", "Unknown phase: Failed")),
        // A cancelled Build is waited for like one that runs.
        _ => ("Running", json!({"phase": "Building"})),
    };
    let named = if phase == "Running" { &manifest } else { &build };
    status["buildStatus"] = json!({"phase": phase, "strategy": strategy, "buildName": name(named),
        "message": format!("Build {phase}"), "imageReference": (phase == "Complete").then_some(pulled)});
    status
}

/// Whether the job's Secret, if it names one, has the keys without which no PipelineRun is made.
fn has_password(scope: &Scope, job: &Value) -> bool {
    let Some(secret) = job["spec"]["notebook"]["git"]["credentialsSecret"].as_str() else { return true };
    let (_, secret) = api::request("GET", &format!("/api/v1/namespaces/{}/secrets/{secret}", scope.namespace), None);
    let has = |key: &str| secret["data"][key].is_string();
    has("username") && (has("password") || has("token"))
}

/// The operator finds Builds by this label alone, and prefers the one that has got furthest.
fn furthest_build(scope: &Scope, job: &Value) -> Option<Value> {
    let builds = api::collection(OPENSHIFT, "Build", &scope.namespace);
    let (_, list) = api::request("GET", &format!("{builds}?labelSelector=buildconfig%3D{}-build", name(job)), None);
    let progress = |build: &&Value| {
        ["", "New", "Pending", "Running", "Complete"].iter().position(|phase| *phase == text(&build["status"]["phase"]))
    };
    entries(&list["items"]).max_by_key(progress).cloned()
}

fn validate(scope: &Scope, job: &Value, built_image: Option<&str>) -> Value {
    let pod = match scope.ensure(&pod(job, built_image)) {
        Ok(pod) => pod,
        Err(refusal) => return ended("Failed", &format!("Failed to create validation pod: {refusal}")),
    };
    let is_stuck = |reason: &&str| ["ErrImagePull", "ImagePullBackOff", "CreateContainerConfigError"].contains(reason);
    let stuck = statuses(&pod).map(|status| text(&status["state"]["waiting"]["reason"])).find(is_stuck);
    let mut status = match (text(&pod["status"]["phase"]), stuck) {
        // The golden notebook's summary follows the results in the log, and the operator then parses neither.
        ("Succeeded", _) if built_image.is_none() && job["spec"]["goldenNotebook"].is_object() => {
            ended("Succeeded", UNPARSED)
        }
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

fn generated_dockerfile(job: &Value) -> String {
    let base = text(&job["spec"]["podConfig"]["buildConfig"]["baseImage"]);
    format!(
        "FROM {base}\nCOPY . /opt/app-root/src/\nWORKDIR /opt/app-root/src\n\
        RUN if [ -f requirements.txt ]; then pip install -r requirements.txt; fi"
    )
}

/// Like the operator's, these are tied to the job by name and label alone. Neither kind reads the job's `dockerfile`.
fn build(job: &Value, output: &str) -> Value {
    let (git, config) = (&job["spec"]["notebook"]["git"], &job["spec"]["podConfig"]["buildConfig"]);
    let mut spec = json!({
        "source": {"git": {"uri": git["url"], "ref": git["ref"]}},
        "strategy": {"sourceStrategy": {"from": {"kind": "DockerImage", "name": config["baseImage"]}}},
        "output": {"to": {"kind": "DockerImage", "name": output}},
    });
    if config["autoGenerateRequirements"] != false && config["preferDockerfile"] != true {
        (spec["source"]["dockerfile"], spec["strategy"]) =
            (generated_dockerfile(job).into(), json!({"dockerStrategy": {}}));
    }
    let labels = json!({"app": name(job), "buildconfig": format!("{}-build", name(job)), LABEL: "true"});
    json!({"apiVersion": OPENSHIFT, "kind": "Build", "spec": spec,
        "metadata": {"name": format!("{}-build-1", name(job)), "labels": labels}})
}

/// It builds the job's `dockerfile` if that exists, else the repository's own, else one that it writes.
fn pipeline_run(job: &Value, output: &str) -> Value {
    const SCRIPT: &str = r#"git init -q /w/src 2>/dev/null
        cd /w/src
        GIT_TERMINAL_PROMPT=0 git fetch -q --depth 1 -- "$1" "$2"
        git checkout -q FETCH_HEAD
        if [ -f "$5" ]; then cat "$5" >/w/named; cp /w/named Dockerfile; fi
        [ -f Dockerfile ] || printf '%s\n' "$3" >Dockerfile
        b() { TMPDIR=/tmp buildah --storage-driver=vfs --root=/w/store "$@"; }
        b bud --isolation=chroot --tls-verify=false -t out .
        b push --tls-verify=false out "docker://$4""#;
    let (git, named) = (&job["spec"]["notebook"]["git"], text(&job["spec"]["podConfig"]["buildConfig"]["dockerfile"]));
    let command = json!(["sh", "-ec", SCRIPT, "sh", git["url"], git["ref"], generated_dockerfile(job), output, named]);
    let step = json!({"name": "build", "image": images::tools(), "command": command,
        "volumeMounts": [{"name": "w", "mountPath": "/w"}], "securityContext": {"capabilities": {"add": ["SETFCAP"]}}});
    let task =
        json!({"name": "build-image", "taskSpec": {"steps": [step], "volumes": [{"name": "w", "emptyDir": {}}]}});
    json!({"apiVersion": TEKTON, "kind": "PipelineRun", "spec": {"pipelineSpec": {"tasks": [task]}},
        "metadata": {"name": format!("{}-build", name(job)), "labels": {"app": name(job), LABEL: "true"}}})
}
