//! A pod as it was submitted: without what the server, the scheduler and admission added.
//!
//! The server records in `managedFields` what a client sent, before admission runs. So whatever no client
//! owns was injected, and will be injected again. Well-known additions also go by name, for pods without that record.

use serde_json::{Map, Value, json};

use crate::model::{Kind, Manifest, set_at};

/// Admission computes these, and refuses a pod that brings other values or any at all.
const COMPUTED: [&str; 5] = ["priority", "preemptionPolicy", "overhead", "ephemeralContainers", "serviceAccount"];
/// Kept whoever set them, so that the new pod can do no more than the old one.
const CONFINING: [&str; 6] = [
    "securityContext",
    "serviceAccountName",
    "automountServiceAccountToken",
    "runtimeClassName",
    "hostUsers",
    "activeDeadlineSeconds",
];
/// Prefixes of annotations that describe one pod's life, such as its address.
const SPENT_ANNOTATIONS: [&str; 11] = [
    "recovery.nbv/",
    "cni.projectcalico.org/containerID",
    "cni.projectcalico.org/podIP",
    "k8s.ovn.org/pod-networks",
    "k8s.v1.cni.cncf.io/network-status",
    "k8s.v1.cni.cncf.io/networks-status",
    "kubernetes.io/limit-ranger",
    "kubernetes.io/psp",
    "security.openshift.io/validated-scc-subject-type",
    "vpc.amazonaws.com/pod-eni",
    APPLIED_SCC,
];
const APPLIED_SCC: &str = "openshift.io/scc";
const REQUIRED_SCC: &str = "openshift.io/required-scc";
const TOKEN_VOLUME: &str = "kube-api-access-";
const CONTAINER_LISTS: [&str; 2] = ["initContainers", "containers"];

pub fn pod(live: &Manifest) -> Manifest {
    let (mut spec, mut metadata) = (live.json["spec"].clone(), live.json["metadata"].clone());
    retain_fields(&mut metadata, |field| matches!(field, "name" | "namespace" | "labels" | "annotations"));
    match submitted_fields(live) {
        Some(submitted) => keep_submitted(&mut metadata, &mut spec, &submitted),
        None => retain_fields(&mut spec, |field| field != "nodeName"),
    }
    drop_known_additions(&mut metadata, &mut spec);
    // SCC admission also considers the caller's SCCs, and the caller may be an administrator.
    if let Some(scc) = live.meta.annotation(APPLIED_SCC) {
        set_at(&mut metadata, &["annotations", REQUIRED_SCC], scc.into());
    }
    Manifest::new(Kind::POD, metadata, spec)
}

/// The fields that any client owns, in the `FieldsV1` form. `None` unless they go back to the pod's creation.
fn submitted_fields(live: &Manifest) -> Option<Value> {
    let mut submitted = json!({});
    for entry in live.json["metadata"]["managedFields"].as_array()? {
        if entry["subresource"] != "status" {
            merge(&mut submitted, &entry["fieldsV1"]);
        }
    }
    let containers = submitted["f:spec"]["f:containers"].as_object()?;
    containers.values().any(|container| container.get("f:image").is_some()).then_some(submitted)
}

fn merge(whole: &mut Value, part: &Value) {
    if let (Value::Object(whole), Value::Object(part)) = (whole, part) {
        for (key, value) in part {
            merge(whole.entry(key).or_insert_with(|| Map::new().into()), value);
        }
    }
}

fn keep_submitted(metadata: &mut Value, spec: &mut Value, submitted: &Value) {
    for map in ["labels", "annotations"] {
        if let Some(entries) = metadata.get_mut(map) {
            retain_fields(entries, |key| field(field(&submitted["f:metadata"], map), key).is_object());
        }
    }
    let submitted = &submitted["f:spec"];
    retain_fields(spec, |name| field(submitted, name).is_object() || CONFINING.contains(&name));
    for list in CONTAINER_LISTS.into_iter().chain(["volumes", "imagePullSecrets"]) {
        keep_submitted_items(spec, submitted, list, "name");
    }
    // A container's other fields stay: a webhook that wraps the command moves the user's own into `args`.
    for list in CONTAINER_LISTS {
        for container in items(spec, list) {
            let submitted = item(field(submitted, list), "name", container);
            keep_submitted_items(container, submitted, "env", "name");
            keep_submitted_items(container, submitted, "volumeMounts", "mountPath");
            for part in ["limits", "requests"] {
                let submitted = field(field(submitted, "resources"), part);
                if let Some(amounts) = container.pointer_mut(&format!("/resources/{part}")) {
                    retain_fields(amounts, |resource| field(submitted, resource).is_object());
                }
            }
        }
    }
}

fn keep_submitted_items(parent: &mut Value, submitted: &Value, list: &str, key: &str) {
    let submitted = field(submitted, list);
    // A list that is owned as a whole names no items.
    if !submitted.as_object().is_some_and(Map::is_empty) {
        retain_items(parent, list, |entry| item(submitted, key, entry).is_object());
    }
}

fn field<'a>(submitted: &'a Value, name: &str) -> &'a Value {
    &submitted[format!("f:{name}")]
}

/// Keys are compared as JSON, because the server escapes characters that `serde_json` does not.
fn item<'a>(submitted_list: &'a Value, key: &str, entry: &Value) -> &'a Value {
    let is_entry = |name: &str| {
        let identity = name.strip_prefix("k:").and_then(|json| serde_json::from_str::<Value>(json).ok());
        identity.is_some_and(|identity| identity[key] == entry[key])
    };
    let mut candidates = submitted_list.as_object().into_iter().flatten();
    candidates.find(|(name, _)| is_entry(name)).map_or(&Value::Null, |(_, fields)| fields)
}

fn drop_known_additions(metadata: &mut Value, spec: &mut Value) {
    if let Some(annotations) = metadata.get_mut("annotations") {
        retain_fields(annotations, |key| !SPENT_ANNOTATIONS.iter().any(|prefix| key.starts_with(prefix)));
    }
    retain_fields(spec, |field| !COMPUTED.contains(&field));
    retain_items(spec, "tolerations", |toleration| {
        let is_about_outages = matches!(
            toleration["key"].as_str(),
            Some("node.kubernetes.io/not-ready" | "node.kubernetes.io/unreachable")
        );
        !(is_about_outages && toleration["tolerationSeconds"] == 300)
    });
    let is_own = |entry: &Value| !entry["name"].as_str().is_some_and(|name| name.starts_with(TOKEN_VOLUME));
    // Without the automatic mount, a volume of that name is the user's own.
    if spec["automountServiceAccountToken"] != false {
        retain_items(spec, "volumes", is_own);
        for list in CONTAINER_LISTS {
            items(spec, list).for_each(|container| retain_items(container, "volumeMounts", is_own));
        }
    }
}

fn items<'a>(parent: &'a mut Value, list: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    parent.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten()
}

fn retain_fields(object: &mut Value, keep: impl Fn(&str) -> bool) {
    if let Value::Object(fields) = object {
        fields.retain(|name, _| keep(name));
    }
}

/// A list that this empties is left out.
fn retain_items(parent: &mut Value, list: &str, keep: impl Fn(&Value) -> bool) {
    if let Some(Value::Array(entries)) = parent.get_mut(list) {
        entries.retain(keep);
        if entries.is_empty() {
            retain_fields(parent, |name| name != list);
        }
    }
}
