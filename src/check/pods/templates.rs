//! The pods of the kinds that hold ordinary pod templates, with what their controllers add.

use serde::Deserialize;
use serde_json::{Value, json};

use super::PlannedPod;
use crate::check::field;
use crate::check::plan::name_of;
use crate::k8s::{Container, Kind, Object, items};
use crate::workloads;

/// As long as the hashes that controllers put in names and labels.
pub const HASH: &str = "5d8f7c9b6d";

pub fn pods(kind: Kind, owner: &Value) -> Vec<PlannedPod> {
    let mut pods = match kind {
        Kind::POD => vec![PlannedPod::of_template(owner, "", "", 1)],
        Kind::DEPLOYMENT | Kind::REPLICA_SET | Kind::STATEFUL_SET | Kind::DAEMON_SET | Kind::REPLICATION_CONTROLLER => {
            vec![PlannedPod::of_template(owner, "spec.template", "", field::count(owner, "spec.replicas").unwrap_or(1))]
        }
        _ => {
            let stated = json!({"apiVersion": kind.api_version(), "kind": kind.name, "spec": owner["spec"]});
            let templates = workloads::pod_templates(&Object::deserialize(stated).unwrap_or_default()).into_iter();
            let pod = |it: workloads::PodTemplate| {
                PlannedPod::of_template(owner, &field::of_pointer(owner, &it.path), &it.name, it.replicas)
            };
            templates.map(pod).collect()
        }
    };
    pods.retain(|pod| !pod.containers().is_empty());
    pods.iter_mut().for_each(|pod| complete(pod, kind, owner));
    pods
}

fn complete(pod: &mut PlannedPod, kind: Kind, owner: &Value) {
    let name = name_of(owner);
    match kind {
        Kind::POD => pod.copy_each(owner, "metadata", "metadata", &["name", "generateName", "ownerReferences"]),
        Kind::DEPLOYMENT => pod.label("pod-template-hash", HASH),
        Kind::JOB => {
            // A CronJob's name is shorter than a label may be, and the server checks a Job's own.
            ["job-name", "batch.kubernetes.io/job-name"].iter().for_each(|key| pod.label(key, name));
        }
        Kind::STATEFUL_SET => {
            pod.derive(json!(format!("{name}-0")), "metadata.name", "metadata.name");
            pod.derive(json!(format!("{name}-0")), "metadata.name", "spec.hostname");
            pod.label("controller-revision-hash", &format!("{name}-{HASH}"));
            pod.copy(owner, "spec.serviceName", "spec.subdomain");
            add_claims(pod, owner, "spec.volumeClaimTemplates", &format!("{name}-0"));
        }
        Kind::LEADER_WORKER_SET => {
            add_claims(pod, owner, "spec.leaderWorkerTemplate.volumeClaimTemplates", &format!("{name}-0"));
        }
        Kind::JOB_SET => {
            for (policy, _) in field::each(owner, "spec.volumeClaimPolicies") {
                add_claims(pod, owner, &format!("{policy}.templates"), name);
            }
        }
        Kind::VOLCANO_JOB => complete_volcano_task(pod, owner),
        Kind::DEPLOYMENT_CONFIG => {
            let triggers = items(&owner["spec"]["triggers"]).map(|it| &it["imageChangeParams"]["containerNames"]);
            triggers.flat_map(items).filter_map(Value::as_str).for_each(|container| drop_image(pod, container));
        }
        // The operator names a container that has no name.
        Kind::RAY_JOB | Kind::RAY_CLUSTER | Kind::RAY_SERVICE => pod.is_partial = lacks_name(pod),
        Kind::NOTEBOOK => supply_workbench(pod, owner),
        _ => {}
    }
    // OpenShift sets the images that this annotation names.
    if let Some(triggers) = field::text(owner, "metadata.annotations[image.openshift.io/triggers]") {
        let is_named = |(index, it): &(usize, &Container)| {
            triggers.contains(&format!("\"{}\\\"", it.name)) || triggers.contains(&format!("containers[{index}]"))
        };
        let spec = pod.view().spec;
        let named = spec.containers.iter().enumerate().chain(spec.init_containers.iter().map(|it| (usize::MAX, it)));
        named.filter(is_named).for_each(|(_, it)| drop_image(pod, &it.name));
    }
}

/// OpenShift AI's controller makes an account and Secrets for a workbench, and names them after it.
fn supply_workbench(pod: &mut PlannedPod, notebook: &Value) {
    let annotations = &notebook["metadata"]["annotations"];
    if ["oauth", "auth"].iter().any(|how| annotations[format!("notebooks.opendatahub.io/inject-{how}")] == "true") {
        let name = name_of(notebook);
        let secrets = ["oauth-config", "oauth-client", "tls", "kube-rbac-proxy-tls"]
            .map(|end| (Kind::SECRET, format!("{name}-{end}")));
        let others =
            [(Kind::SERVICE_ACCOUNT, name.to_owned()), (Kind::CONFIG_MAP, format!("{name}-kube-rbac-proxy-config"))];
        pod.supplied.extend(secrets.into_iter().chain(others));
        pod.is_partial = true;
    }
}

fn lacks_name(pod: &PlannedPod) -> bool {
    pod.containers().iter().any(|(_, container)| container["name"].is_null())
}

fn drop_image(pod: &mut PlannedPod, container: &str) {
    let path = pod.containers().into_iter().find(|(_, it)| it["name"] == container).map(|(path, _)| path);
    if let Some(path) = path {
        field::at(&mut pod.json, &format!("{path}.image")).take();
        pod.is_partial = true;
    }
}

/// A claim's template takes the place of a volume of its name.
fn add_claims(pod: &mut PlannedPod, owner: &Value, list: &str, suffix: &str) {
    for (path, template) in field::each(owner, list) {
        let (volume, claim) = (name_of(template), format!("{}-{suffix}", name_of(template)));
        if let Some(volumes) = pod.json["spec"].get_mut("volumes").and_then(Value::as_array_mut) {
            volumes.retain(|it| it["name"] != volume);
        }
        pod.add("spec.volumes", json!({"name": volume, "persistentVolumeClaim": {"claimName": claim}}), &path, false);
        let mut template = template.clone();
        *field::at(&mut template, "metadata.name") = claim.as_str().into();
        pod.supplied.push((Kind::PVC, claim));
        pod.claim_templates.push((path, template));
    }
}

fn complete_volcano_task(pod: &mut PlannedPod, job: &Value) {
    pod.default_to("spec.schedulerName", field::text(job, "spec.schedulerName").unwrap_or("volcano").into());
    if pod.json["spec"]["priorityClassName"].is_null() {
        pod.copy(job, "spec.priorityClassName", "spec.priorityClassName");
    }
    for (index, (path, volume)) in field::each(job, "spec.volumes").into_iter().enumerate() {
        let Some(claim) = field::text(volume, "volumeClaimName") else { continue };
        let volume = json!({"name": format!("job-volume-{index}"), "persistentVolumeClaim": {"claimName": claim}});
        pod.add("spec.volumes", volume, &format!("{path}.volumeClaimName"), false);
    }
}
