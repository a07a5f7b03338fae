//! The pods of a TrainJob: those of its runtime, with what the job overrides.

use serde_json::Value;

use super::{PlannedPod, Planner, templates};
use crate::check::field;
use crate::k8s::{Kind, intern};

pub fn pods(planner: &mut Planner, job: &Value) -> Vec<PlannedPod> {
    const REFERENCE: &str = "spec.runtimeRef.name";
    let Some(name) = field::text(job, REFERENCE) else { return Vec::new() };
    let kind = field::text(job, "spec.runtimeRef.kind").unwrap_or("ClusterTrainingRuntime");
    let kind = Kind::new(Kind::TRAIN_JOB.group, intern(kind));
    let Some(runtime) = planner.template(kind, !kind.name.starts_with("Cluster"), name, REFERENCE) else {
        return Vec::new();
    };
    let pods = templates::pods(Kind::JOB_SET, &runtime["spec"]["template"]).into_iter();
    let complete = |pod: PlannedPod| {
        let mut pod = pod.behind(REFERENCE);
        pod.is_partial = true;
        if pod.role == "node" {
            let nodes = field::count(job, "spec.trainer.numNodes").or(field::count(runtime, "spec.mlPolicy.numNodes"));
            pod.replicas = nodes.unwrap_or(pod.replicas);
        }
        if !field::get(&pod.json, "spec.containers[node]").is_null() {
            pod.merge_container(job, "spec.trainer", "spec.containers[node]");
            if pod.role == "node" {
                pod.copy(job, "spec.trainer.resourcesPerNode", "spec.containers[node].resources");
            }
        }
        if let Some(what) = pod.role.strip_suffix("-initializer") {
            pod.add_secret(job, &format!("spec.initializer.{what}.secretRef.name"));
        }
        for path in overrides_of(job, &pod.role) {
            let keys = ["serviceAccountName", "nodeSelector", "affinity", "tolerations", "imagePullSecrets"];
            pod.copy_each(job, &path, "spec", &keys);
            for (at, volume) in field::each(job, &format!("{path}.volumes")) {
                pod.merge_item("spec.volumes", volume, &at);
            }
        }
        pod
    };
    pods.map(complete).collect()
}

/// The paths of the pod specs with which the job patches one role. Releases have three fields for this.
fn overrides_of(job: &Value, role: &str) -> Vec<String> {
    let is_aimed = |it: &Value| field::each(it, "targetJobs").iter().any(|(_, target)| target["name"] == role);
    let aimed = |list| field::each(job, list).into_iter().filter(|(_, it)| is_aimed(it)).map(|(path, _)| path);
    let patches = field::each(job, "spec.runtimePatches").into_iter().map(|(path, _)| {
        format!("{path}.trainingRuntimeSpec.template.spec.replicatedJobs[{role}].template.spec.template.spec")
    });
    let templates = aimed("spec.podTemplateOverrides").map(|path| format!("{path}.spec"));
    aimed("spec.podSpecOverrides").chain(templates).chain(patches).collect()
}
