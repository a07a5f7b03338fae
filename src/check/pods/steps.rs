//! The pods of workflows, pipelines and builds, which run one step or task each.

use serde_json::{Value, json};

use super::{HIDES, PlannedPod, Planner, Timing};
use crate::check::field;
use crate::k8s::{Kind, Subject};

const TASK: Kind = Kind::new("tekton.dev", "Task");
const PIPELINE: Kind = Kind::new("tekton.dev", "Pipeline");
const PLACEMENT: [&str; 7] =
    ["nodeSelector", "tolerations", "affinity", "securityContext", "priorityClassName", "schedulerName", "hostNetwork"];
const CONTAINER_FIELDS: [&str; 6] = ["image", "imagePullPolicy", "env", "envFrom", "resources", "securityContext"];

fn step(role: &str, path: &str) -> PlannedPod {
    let mut pod = PlannedPod::new(role, 1, path);
    pod.timing = Timing::InTurn;
    pod
}

fn add_container(pod: &mut PlannedPod, owner: &Value, list: &str, name: &str, from: &str) -> String {
    let container = pod.add(list, json!({"name": name}), from, true);
    pod.copy_each(owner, from, &container, &CONTAINER_FIELDS);
    container
}

pub fn of_workflow(planner: &mut Planner, workflow: &Value) -> Vec<PlannedPod> {
    const REFERENCE: &str = "spec.workflowTemplateRef.name";
    let Some(name) = field::text(workflow, REFERENCE) else { return of_templates(workflow, workflow) };
    let is_namespaced = workflow["spec"]["workflowTemplateRef"]["clusterScope"] != true;
    let kind = Kind::new("argoproj.io", if is_namespaced { "WorkflowTemplate" } else { "ClusterWorkflowTemplate" });
    let Some(template) = planner.template(kind, is_namespaced, name, REFERENCE) else { return Vec::new() };
    // The workflow's own fields win over the template's.
    let mut merged = json!({"spec": template["spec"]});
    let own = workflow["spec"].as_object().into_iter().flatten();
    own.for_each(|(key, value)| *field::at(&mut merged, &field::join("spec", key)) = value.clone());
    of_templates(&merged, workflow).into_iter().map(|pod| pod.behind(REFERENCE)).collect()
}

fn of_templates(workflow: &Value, written: &Value) -> Vec<PlannedPod> {
    let naming = field::all(&workflow["spec"]).into_iter().filter(|(path, _)| {
        ["entrypoint", "onExit", "template"].iter().any(|key| path.rsplit('.').next() == Some(key))
    });
    let used: Vec<&Value> = naming.map(|(_, name)| name).collect();
    let pod = |(at, template): (String, &Value)| {
        let mut pod = step(template["name"].as_str()?, &at);
        pod.replicas = used.contains(&&template["name"]).into();
        for from in ["container", "script"].map(|key| field::join(&at, key)) {
            if !field::get(workflow, &from).is_null() {
                add_container(&mut pod, workflow, "spec.containers", "main", &from);
            }
        }
        field::get(template, "containerSet.containers[0]")
            .as_object()
            .or(pod.json["spec"]["containers"][0].as_object())?;
        for (key, list) in [
            ("containerSet.containers", "containers"),
            ("sidecars", "containers"),
            ("initContainers", "initContainers"),
        ] {
            for (from, it) in field::each(workflow, &format!("{at}.{key}")) {
                add_container(&mut pod, workflow, &format!("spec.{list}"), it["name"].as_str()?, &from);
            }
        }
        pod.copy(workflow, "spec.imagePullSecrets", "spec.imagePullSecrets");
        pod.copy(workflow, "spec.podPriorityClassName", "spec.priorityClassName");
        for from in ["spec", &at] {
            pod.copy_each(workflow, from, "spec", &PLACEMENT);
            pod.copy_each(workflow, from, "spec", &["serviceAccountName"]);
        }
        let mounts = field::all(template).into_iter().filter(|(path, _)| path.contains("volumeMounts"));
        let mounted: Vec<&Value> = mounts.map(|(_, name)| name).collect();
        for (from, volume) in
            [field::each(workflow, &format!("{at}.volumes")), field::each(workflow, "spec.volumes")].concat()
        {
            let is_added = field::each(&pod.json, "spec.volumes").iter().any(|(_, it)| it["name"] == volume["name"]);
            if mounted.contains(&&volume["name"]) && !is_added {
                pod.add("spec.volumes", volume.clone(), &from, true);
            }
        }
        // A patch can change any of it.
        let is_patched = !template["podSpecPatch"].is_null() || !written["spec"]["podSpecPatch"].is_null();
        pod.timing = if is_patched { Timing::Later } else { pod.timing };
        Some(pod)
    };
    field::each(workflow, "spec.templates").into_iter().filter_map(pod).collect()
}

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
            let run: &Subject = &planner.object.subject;
            planner.results.skipped("check every pod of", run, "nbv does not follow Tekton's resolvers", HIDES);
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
                pod.copy_each(holder, &from, &container, &CONTAINER_FIELDS);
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
    for (index, (from, input)) in field::each(build, "spec.source.configMaps").into_iter().enumerate() {
        pod.add(
            "spec.volumes",
            json!({"name": format!("config-{index}"), "configMap": input["configMap"]}),
            &from,
            true,
        );
    }
    vec![pod]
}

pub fn of_notebook_job(job: &Value) -> Vec<PlannedPod> {
    const CONFIG: &str = "spec.podConfig";
    let mut pod = PlannedPod::new("", 1, CONFIG);
    let container = add_container(&mut pod, job, "spec.containers", "validator", CONFIG);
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
