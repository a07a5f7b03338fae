//! A build as a Source-strategy OpenShift Build, which needs no BuildConfig.

use serde_json::json;

use super::Refusal;
use super::manifest::without_nulls;
use super::recipe::{Recipe, Run};
use crate::k8s::{Kind, Manifest};
use crate::text::some_of;

pub fn build(recipe: &Recipe, run: Run) -> Result<Manifest, Refusal> {
    if recipe.dockerfile.is_some() {
        return Err(Refusal::new("it builds with the base image's scripts, not with a Dockerfile"));
    }
    if let Some(secret) = recipe.source.secret.as_ref().filter(|secret| !secret.has_usual_keys()) {
        return Err(Refusal::new(format!(
            "it would not find the credentials under the keys of Secret {}",
            secret.name
        )));
    }
    if recipe.pull_secrets.len() > 1 {
        let names = some_of(&recipe.pull_secrets, 3);
        let why = format!("it takes one pull secret, and nbv cannot tell which of {names} is for the base image");
        return Err(Refusal::missing(why, "--pull-secret"));
    }
    let secret = |name: Option<&String>| name.map(|name| json!({"name": name}));
    let source = &recipe.source;
    let spec = json!({
        "serviceAccount": run.service_account,
        "completionDeadlineSeconds": run.deadline_seconds,
        "nodeSelector": recipe.node_selector(),
        "source": {
            "type": "Git",
            "git": {"uri": source.url_with_username(), "ref": source.git_ref},
            "sourceSecret": secret(source.secret.as_ref().map(|secret| &secret.name)),
        },
        "strategy": {"type": "Source", "sourceStrategy": {
            "from": {"kind": "DockerImage", "name": recipe.base_image},
            "pullSecret": secret(recipe.pull_secrets.first()),
        }},
        "output": {
            "to": {"kind": "DockerImage", "name": recipe.output},
            "pushSecret": secret(recipe.push_secret.as_ref()),
        },
    });
    Ok(Manifest::new(Kind::BUILD, run.metadata, without_nulls(spec)))
}
