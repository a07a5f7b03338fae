//! The pods of OpenShift's builds and of notebook validation jobs.

use serde_json::{Value, json};

use super::{PlannedPod, Timing, step};
use crate::check::field;
use crate::k8s::Kind;

/// The builder's own image is the cluster's choice, so the pod has none.
pub fn of_build(kind: Kind, build: &Value) -> Vec<PlannedPod> {
    let mut pod = step("", "spec");
    pod.timing = if kind == Kind::BUILD { Timing::AtOnce } else { Timing::Later };
    let container = pod.add("spec.containers", json!({"name": "build"}), "spec", false);
    pod.copy_each(build, "spec", &container, &["resources"]);
    pod.copy_each(build, "spec", "spec", &["nodeSelector"]);
    pod.copy(build, "spec.serviceAccount", "spec.serviceAccountName");
    let strategies = ["source", "docker", "custom"].map(|name| format!("spec.strategy.{name}Strategy.pullSecret.name"));
    let inputs = field::each(build, "spec.source.secrets").into_iter().map(|(path, _)| format!("{path}.secret.name"));
    let others = ["spec.source.sourceSecret.name", "spec.output.pushSecret.name"].map(str::to_owned);
    others.into_iter().chain(strategies).chain(inputs).for_each(|from| pod.add_secret(build, &from));
    for (from, _) in field::each(build, "spec.source.configMaps") {
        pod.add_config_map(build, &format!("{from}.configMap.name"));
    }
    vec![pod]
}

pub fn of_notebook_job(job: &Value) -> Vec<PlannedPod> {
    const CONFIG: &str = "spec.podConfig";
    let mut pod = PlannedPod::new("", 1, CONFIG);
    let container = pod.add_container(job, "spec.containers", "validator", CONFIG);
    // With a build, the pod runs the image that is yet to be built.
    if field::get(job, CONFIG)["buildConfig"]["enabled"] != true {
        pod.copy(job, "spec.podConfig.containerImage", &format!("{container}.image"));
    }
    pod.copy_each(job, CONFIG, "spec", &["serviceAccountName", "volumes", "nodeSelector", "tolerations", "affinity"]);
    let credentials = field::each(job, "spec.podConfig.credentials").into_iter().map(|(path, _)| path);
    let of_git = ["notebook", "goldenNotebook"].map(|whose| format!("spec.{whose}.git.credentialsSecret"));
    credentials.chain(of_git).for_each(|from| pod.add_secret(job, &from));
    vec![pod]
}
