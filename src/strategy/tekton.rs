//! A build as one self-contained PipelineRun: no catalogue task, no claim and no privileged container.

use serde_json::{Value, json};

use super::manifest::{edit_list, set, without_nulls};
use super::recipe::{Recipe, Run};
use super::steps;
use crate::k8s::{Kind, Manifest};

pub const DIGEST: &str = "IMAGE_DIGEST";
pub const COMMIT: &str = "COMMIT";
const SOURCES: &str = "/nbv/sources";

pub fn pipeline_run(recipe: &Recipe, run: Run) -> Manifest {
    let results = [DIGEST, COMMIT].map(|name| json!({"name": name, "value": format!("$(tasks.build.results.{name})")}));
    let timeout = format!("{}s", run.deadline_seconds);
    // A task without a timeout of its own gets the cluster's default, whatever the pipeline's is.
    let task = json!({"name": "build", "timeout": timeout, "taskSpec": task(recipe)});
    let spec = json!({
        "pipelineSpec": {"tasks": [task], "results": results},
        "taskRunTemplate": {
            "serviceAccountName": run.service_account,
            "podTemplate": recipe.node_selector().map(|selector| json!({"nodeSelector": selector})),
        },
        "timeouts": {"pipeline": timeout},
    });
    Manifest::new(Kind::PIPELINE_RUN, run.metadata, without_nulls(spec))
}

/// One task, so that its steps can share an `emptyDir`.
fn task(recipe: &Recipe) -> Value {
    let mut clone = steps::clone("clone", &recipe.git_image, &recipe.source, SOURCES);
    add(&mut clone, "env", json!({"name": "NBV_COMMIT_FILE", "value": result_file(COMMIT)}));
    recipe.clone_env.iter().for_each(|(name, value)| add(&mut clone, "env", steps::variable(name, value)));
    let mut volumes = vec![json!({"name": "nbv", "emptyDir": {}})];
    volumes.extend(steps::secret_volume(&recipe.source));
    let mut buildah = |mut step: Value, purpose: &str, secrets: &[String]| {
        set(&mut step, &["securityContext"], security_context(recipe));
        volumes.extend(give_registry_secrets(&mut step, purpose, secrets));
        step
    };
    let build = buildah(steps::build(recipe, SOURCES), "pull", &recipe.pull_secrets);
    let push = buildah(steps::push(recipe, &result_file(DIGEST)), "push", recipe.push_secret.as_slice());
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

/// buildah creates a user namespace even to push, which a default seccomp profile denies. It mounts inside that
/// namespace, which a default AppArmor profile denies.
fn security_context(recipe: &Recipe) -> Value {
    let profile = recipe.is_unconfined.then(|| json!({"type": "Unconfined"}));
    json!({"capabilities": {"add": ["SETFCAP"]}, "seccompProfile": profile, "appArmorProfile": profile})
}

/// Mounts each Secret as a configuration folder of its own, and gives their volumes. buildah looks in one such
/// folder first, so the service account's credentials still serve other registries.
fn give_registry_secrets(step: &mut Value, purpose: &str, secrets: &[String]) -> Vec<Value> {
    if !secrets.is_empty() {
        add(step, "env", steps::variable("XDG_CONFIG_HOME", "/nbv-config/0"));
    }
    let mount = |(position, secret): (usize, &String)| {
        let (volume, path) = (format!("{purpose}-secret-{position}"), format!("/nbv-config/{position}/containers"));
        add(step, "volumeMounts", json!({"name": volume, "mountPath": path, "readOnly": true}));
        let items = json!([{"key": ".dockerconfigjson", "path": "auth.json"}]);
        // A pod starts without a pull secret that is missing, and so does its build.
        json!({"name": volume, "secret": {"secretName": secret, "items": items, "optional": purpose == "pull"}})
    };
    secrets.iter().enumerate().map(mount).collect()
}

fn add(step: &mut Value, list: &str, entry: Value) {
    edit_list(step, list, |entries| entries.push(entry));
}

fn result_file(name: &str) -> String {
    format!("$(results.{name}.path)")
}
