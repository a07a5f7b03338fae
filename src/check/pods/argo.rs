//! The pods of an Argo workflow: one for each template that runs a container.

use serde_json::{Value, json};

use super::{PLACEMENT, PlannedPod, Planner, step};
use crate::check::field;
use crate::k8s::Kind;
use crate::rules::Finding;
use crate::rules::causes::config::INVALID;

pub fn pods(planner: &mut Planner, workflow: &Value) -> Vec<PlannedPod> {
    const REFERENCE: &str = "spec.workflowTemplateRef.name";
    let Some(name) = field::text(workflow, REFERENCE) else { return of_templates(planner, workflow) };
    let is_namespaced = workflow["spec"]["workflowTemplateRef"]["clusterScope"] != true;
    let kind = Kind::new("argoproj.io", if is_namespaced { "WorkflowTemplate" } else { "ClusterWorkflowTemplate" });
    let Some(template) = planner.template(kind, is_namespaced, name, REFERENCE) else { return Vec::new() };
    // The workflow's own fields win over the template's.
    let mut merged = json!({"spec": template["spec"]});
    let own = workflow["spec"].as_object().into_iter().flatten();
    own.for_each(|(key, value)| *field::at(&mut merged, &field::join("spec", key)) = value.clone());
    of_templates(planner, &merged).into_iter().map(|pod| pod.behind(REFERENCE)).collect()
}

fn of_templates(planner: &mut Planner, workflow: &Value) -> Vec<PlannedPod> {
    let (all, named) = (field::all(workflow), field::each(workflow, "spec.templates"));
    let at_keys = |keys: &'static [&str]| all.iter().filter(|(path, _)| keys.iter().any(|key| path.ends_with(key)));
    if at_keys(&[".templateRef"]).next().is_some() {
        planner.skip("nbv does not follow a step's templateRef");
    }
    if let Some(entry) =
        field::text(workflow, "spec.entrypoint").filter(|entry| named.iter().all(|(_, it)| it["name"] != *entry))
    {
        let finding = Finding::new(INVALID, format!("the workflow has no template {entry} to start with"));
        planner.results.add(planner.object.at("spec.entrypoint", finding.advise("name one of its templates")));
        planner.has_explained = true;
    }
    let used: Vec<&Value> = at_keys(&[".entrypoint", ".onExit", ".template"]).map(|(_, name)| *name).collect();
    let named = named
        .iter()
        .map(|(at, it)| (at.clone(), it["name"].as_str().unwrap_or_default().to_owned(), used.contains(&&it["name"])));
    let inline = at_keys(&[".inline"])
        .zip(1..)
        .map(|((at, _), number)| (field::by_name(workflow, at), format!("inline-{number}"), true));
    let pod = |(at, role, is_used): (String, String, bool)| {
        Some(PlannedPod { replicas: is_used.into(), ..of_template(workflow, &at, &role)? })
    };
    named.chain(inline).filter_map(pod).collect()
}

fn of_template(workflow: &Value, at: &str, role: &str) -> Option<PlannedPod> {
    let (mut pod, template) = (step(role, at), field::get(workflow, at));
    for key in ["container", "script"].into_iter().filter(|key| !template[key].is_null()) {
        pod.add_container(workflow, "spec.containers", "main", &field::join(at, key));
    }
    if pod.containers().is_empty() && template["containerSet"].is_null() {
        return None;
    }
    for (key, list) in
        [("containerSet.containers", "containers"), ("sidecars", "containers"), ("initContainers", "initContainers")]
    {
        for (from, it) in field::each(workflow, &format!("{at}.{key}")) {
            pod.add_container(workflow, &format!("spec.{list}"), it["name"].as_str().unwrap_or("unnamed"), &from);
        }
    }
    pod.copy(workflow, "spec.imagePullSecrets", "spec.imagePullSecrets");
    pod.copy(workflow, "spec.podPriorityClassName", "spec.priorityClassName");
    let mounts = field::all(template).into_iter().filter(|(path, _)| path.contains("volumeMounts"));
    let mounted: Vec<&Value> = mounts.map(|(_, name)| name).collect();
    for from in ["spec", at] {
        pod.copy_each(workflow, from, "spec", &PLACEMENT);
        pod.copy_each(workflow, from, "spec", &["serviceAccountName"]);
        for (path, volume) in field::each(workflow, &format!("{from}.volumes")) {
            if mounted.contains(&&volume["name"]) {
                pod.merge_item("spec.volumes", volume, &path);
            }
        }
    }
    let patches = [
        &template["podSpecPatch"],
        &workflow["spec"]["podSpecPatch"],
        &workflow["spec"]["templateDefaults"]["container"],
        &workflow["spec"]["templateDefaults"]["script"],
        &workflow["spec"]["templateDefaults"]["securityContext"],
    ];
    pod.is_patched = patches.iter().any(|patch| !patch.is_null());
    Some(pod)
}
