//! A build as a Source-strategy OpenShift Build, which needs no BuildConfig.

use serde_json::{Value, json};

use super::manifest::without_nulls;
use super::recipe::{Recipe, Run};
use crate::model::{Kind, Object};

pub fn build(recipe: &Recipe, run: Run) -> Value {
    let secret = |name: Option<&String>| name.map(|name| json!({"name": name}));
    let source = &recipe.source;
    without_nulls(json!({
        "apiVersion": Kind::BUILD.api_version,
        "kind": Kind::BUILD.api_kind,
        "metadata": run.metadata,
        "spec": {
            "serviceAccount": run.service_account,
            "completionDeadlineSeconds": run.deadline_seconds,
            "nodeSelector": recipe.node_selector(),
            "source": {
                "type": "Git",
                "git": {"uri": source.url, "ref": source.git_ref},
                "sourceSecret": secret(source.secret.as_ref().map(|secret| &secret.name)),
            },
            "strategy": {"type": "Source", "sourceStrategy": {
                "from": {"kind": "DockerImage", "name": recipe.base_image},
                "pullSecret": secret(recipe.pull_secret.as_ref()),
            }},
            "output": {
                "to": {"kind": "DockerImage", "name": recipe.output},
                "pushSecret": secret(recipe.push_secret.as_ref()),
            },
        },
    }))
}

pub fn digest(build: &Object) -> Option<&str> {
    build.at("/status/output/to/imageDigest")?.as_str()
}

pub fn commit(build: &Object) -> Option<&str> {
    build.at("/spec/revision/git/commit")?.as_str()
}

pub fn cancellation() -> Value {
    json!({"status": {"cancelled": true}})
}
