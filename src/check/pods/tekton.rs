//! The pods of Tekton's runs: one for each task, with a container for each step.

use serde_json::{Value, json};

use super::{PLACEMENT, PlannedPod, Planner, step};
use crate::check::field;
use crate::k8s::Kind;

const TASK: Kind = Kind::new("tekton.dev", "Task");
const PIPELINE: Kind = Kind::new("tekton.dev", "Pipeline");

pub fn of_task_run(planner: &mut Planner, run: &Value) -> Vec<PlannedPod> {
    let mut pods = Vec::from_iter(of_task(planner, run, "spec", "", "spec.taskRef.name"));
    for pod in &mut pods {
        add_run_settings(pod, run, "spec");
        field::each(run, "spec.workspaces").iter().for_each(|(from, _)| add_workspace(pod, run, from));
    }
    pods
}

pub fn of_pipeline_run(planner: &mut Planner, run: &Value) -> Vec<PlannedPod> {
    const REFERENCE: &str = "spec.pipelineRef.name";
    let is_inline = !run["spec"]["pipelineSpec"].is_null();
    let (holder, spec) = match is_inline {
        true => (Some(run), "spec.pipelineSpec"),
        false => (referred_to(planner, PIPELINE, &run["spec"]["pipelineRef"], REFERENCE), "spec"),
    };
    let Some(holder) = holder else { return Vec::new() };
    let mut pods = Vec::new();
    for (at, task) in ["tasks", "finally"].iter().flat_map(|list| field::each(holder, &field::join(spec, list))) {
        let name = task["name"].as_str().unwrap_or_default();
        let reference = if is_inline { format!("{at}.taskRef.name") } else { REFERENCE.to_owned() };
        let Some(pod) = of_task(planner, holder, &at, name, &reference) else { continue };
        let mut pod = if is_inline { pod } else { pod.behind(REFERENCE) };
        // `v1beta1` has these in the spec itself.
        ["spec", "spec.taskRunTemplate"].iter().for_each(|from| add_run_settings(&mut pod, run, from));
        let own = field::each(run, "spec.taskRunSpecs").into_iter().filter(|(_, it)| it["pipelineTaskName"] == name);
        own.for_each(|(from, _)| add_run_settings(&mut pod, run, &from));
        for (_, binding) in field::each(task, "workspaces") {
            let name = binding["workspace"].as_str().or(binding["name"].as_str()).unwrap_or_default();
            add_workspace(&mut pod, run, &format!("spec.workspaces[{name}]"));
        }
        pods.push(pod);
    }
    pods
}

/// `holder` has a `taskSpec` or a `taskRef` at `at`. `reference` is where the run itself leads to the latter.
fn of_task(planner: &mut Planner, holder: &Value, at: &str, role: &str, reference: &str) -> Option<PlannedPod> {
    let inline = format!("{at}.taskSpec");
    if !field::get(holder, &inline).is_null() {
        return of_steps(holder, &inline, role);
    }
    let task = referred_to(planner, TASK, &field::get(holder, at)["taskRef"], reference)?;
    Some(of_steps(task, "spec", role)?.behind(reference))
}

fn referred_to<'p>(planner: &mut Planner<'p, '_>, kind: Kind, reference: &Value, path: &str) -> Option<&'p Value> {
    let is_plain = ["resolver", "bundle", "apiVersion"].iter().all(|key| reference[key].is_null())
        && reference["kind"].as_str().is_none_or(|stated| stated == kind.name);
    match reference["name"].as_str().filter(|name| is_plain && !name.contains("$(")) {
        Some(name) => planner.template(kind, true, name, path),
        None => {
            planner.skip("nbv does not follow Tekton's resolvers");
            None
        }
    }
}

fn of_steps(holder: &Value, spec: &str, role: &str) -> Option<PlannedPod> {
    let mut pod = step(role, spec);
    for (list, prefix) in [("steps", "step"), ("sidecars", "sidecar")] {
        for (index, (from, it)) in field::each(holder, &field::join(spec, list)).into_iter().enumerate() {
            let name = format!("{prefix}-{}", it["name"].as_str().map_or(format!("unnamed-{index}"), str::to_owned));
            let container = pod.add("spec.containers", json!({"name": name}), &from, true);
            for from in (list == "steps").then(|| format!("{spec}.stepTemplate")).into_iter().chain([from]) {
                pod.merge_container(holder, &from, &container);
                pod.copy(holder, &format!("{from}.computeResources"), &format!("{container}.resources"));
            }
        }
    }
    for (from, volume) in field::each(holder, &format!("{spec}.volumes")) {
        pod.add("spec.volumes", volume.clone(), &from, true);
    }
    (!pod.containers().is_empty()).then_some(pod)
}

fn add_run_settings(pod: &mut PlannedPod, run: &Value, from: &str) {
    pod.copy_each(run, from, "spec", &["serviceAccountName"]);
    let template = format!("{from}.podTemplate");
    pod.copy_each(run, &template, "spec", &PLACEMENT);
    pod.copy_each(run, &template, "spec", &["runtimeClassName", "imagePullSecrets"]);
}

/// A workspace names its source as a volume does.
fn add_workspace(pod: &mut PlannedPod, run: &Value, from: &str) {
    let workspace = field::get(run, from);
    let mut sources = ["persistentVolumeClaim", "secret", "configMap", "projected"].into_iter();
    if let Some(source) = sources.find(|source| !workspace[source].is_null()) {
        let name = format!("workspace-{}", field::each(&pod.json, "spec.volumes").len());
        pod.add("spec.volumes", json!({"name": name, source: workspace[source]}), from, true);
    }
}
