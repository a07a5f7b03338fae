//! A build as one self-contained PipelineRun: no catalogue task, no claim and no privileged container.

use serde_json::{Value, json};

use super::manifest::{edit_list, set, without_nulls};
use super::recipe::{Recipe, Run};
use super::steps;
use crate::model::{Kind, Manifest};

pub const DIGEST: &str = "IMAGE_DIGEST";
pub const COMMIT: &str = "COMMIT";
const SOURCES: &str = "/nbv/sources";

pub fn pipeline_run(recipe: &Recipe, run: Run) -> Manifest {
    let results = [DIGEST, COMMIT].map(|name| json!({"name": name, "value": format!("$(tasks.build.results.{name})")}));
    let spec = json!({
        "pipelineSpec": {"tasks": [{"name": "build", "taskSpec": task(recipe)}], "results": results},
        "taskRunTemplate": {
            "serviceAccountName": run.service_account,
            "podTemplate": recipe.node_selector().map(|selector| json!({"nodeSelector": selector})),
        },
        "timeouts": {"pipeline": format!("{}s", run.deadline_seconds)},
    });
    Manifest::new(Kind::PIPELINE_RUN, run.metadata, without_nulls(spec))
}

/// One task, so that its steps can share an `emptyDir`.
fn task(recipe: &Recipe) -> Value {
    let mut clone = steps::clone("clone", &recipe.git_image, &recipe.source, SOURCES);
    add(&mut clone, "env", json!({"name": "NBV_COMMIT_FILE", "value": result_file(COMMIT)}));
    let mut volumes = vec![json!({"name": "nbv", "emptyDir": {}})];
    volumes.extend(steps::secret_volume(&recipe.source));
    let mut buildah = |mut step: Value, volume: &str, secret: &Option<String>| {
        set(&mut step, &["securityContext", "capabilities", "add"], json!(["SETFCAP"]));
        volumes.extend(secret.as_ref().map(|secret| give_registry_secret(&mut step, volume, secret)));
        step
    };
    let build = buildah(steps::build(recipe, SOURCES), "pull-secret", &recipe.pull_secret);
    let push = buildah(steps::push(recipe, &result_file(DIGEST)), "push-secret", &recipe.push_secret);
    json!({
        "stepTemplate": {
            // Tekton puts the service account's git and registry credentials in HOME.
            "env": [{"name": "HOME", "value": "/tekton/home"}, {"name": "TMPDIR", "value": "/nbv"}],
            "volumeMounts": [{"name": "nbv", "mountPath": "/nbv"}],
        },
        "steps": [clone, build, push],
        "volumes": volumes,
        "results": [{"name": DIGEST, "type": "string"}, {"name": COMMIT, "type": "string"}],
    })
}

/// Mounts a Secret where buildah looks first, so that the service account's still serve other registries.
fn give_registry_secret(step: &mut Value, volume: &str, secret: &str) -> Value {
    add(step, "env", steps::variable("XDG_CONFIG_HOME", "/nbv-config"));
    add(step, "volumeMounts", json!({"name": volume, "mountPath": "/nbv-config/containers", "readOnly": true}));
    let items = json!([{"key": ".dockerconfigjson", "path": "auth.json"}]);
    // A pod starts without a pull secret that is missing, and so does its build.
    json!({"name": volume, "secret": {"secretName": secret, "items": items, "optional": volume == "pull-secret"}})
}

fn add(step: &mut Value, list: &str, entry: Value) {
    edit_list(step, list, |entries| entries.push(entry));
}

fn result_file(name: &str) -> String {
    format!("$(results.{name}.path)")
}
