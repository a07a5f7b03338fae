//! A pod as it was submitted: without what the server, admission and controllers added.
//!
//! The server records in `managedFields` what a client sent, before admission runs. So whatever no client
//! owns was injected, and will be injected again. What a controller wrote later is under that controller's name.
//! Well-known additions also go by name, for pods without that record.

use serde_json::{Map, Value, json};

use super::volcano;
use crate::k8s::{Kind, LAST_APPLIED, Manifest, set_at};
use crate::recovery::PlanLine;
use crate::text::some_of;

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
pub const APPLIED_SCC: &str = "openshift.io/scc";
pub const REQUIRED_SCC: &str = "openshift.io/required-scc";
/// Prefixes of the field managers through which people edit a pod: kubectl, oc, k9s and the web consoles.
const PEOPLES_TOOLS: [&str; 4] = ["kubectl", "oc-", "k9s", "Mozilla"];
const TOKEN_VOLUME: &str = "kube-api-access-";
const CONTAINER_LISTS: [&str; 2] = ["initContainers", "containers"];

pub fn pod(live: &Manifest) -> Manifest {
    let (mut spec, mut metadata) = (live.json["spec"].clone(), live.json["metadata"].clone());
    retain_fields(&mut metadata, |field| matches!(field, "name" | "namespace" | "labels" | "annotations"));
    let scc = live.meta.annotation(APPLIED_SCC);
    match Ownership::of(live) {
        Some(owned) => {
            keep_sent_by_a_client(&mut spec, &owned.by_anyone["f:spec"], scc.is_some());
            keep_written_by_author(&mut metadata, &mut spec, &owned, &last_applied(live).unwrap_or_default());
        }
        None => retain_fields(&mut spec, |field| field != "nodeName"),
    }
    drop_known_additions(live, &mut metadata, &mut spec);
    // SCC admission also considers the caller's SCCs, and the caller may be an administrator.
    if let Some(scc) = scc {
        set_at(&mut metadata, &["annotations", REQUIRED_SCC], scc.into());
    }
    // So that a pod compares equal with and without nbv's own annotations.
    if let Value::Object(fields) = &mut metadata {
        fields.retain(|_, value| !value.as_object().is_some_and(Map::is_empty));
    }
    Manifest::new(Kind::POD, metadata, spec)
}

/// What the plan must say about the fields that another client than the pod's author has written.
pub fn lines(live: &Manifest) -> Vec<PlanLine> {
    let Some(owned) = Ownership::of(live) else { return Vec::new() };
    let others = |path: &str| -> Vec<String> {
        let fields = owned.by_anyone.pointer(path).and_then(Value::as_object).into_iter().flatten();
        let theirs = fields.filter(|(name, _)| owned.by_author.pointer(path).is_none_or(|own| own.get(name).is_none()));
        theirs.filter_map(|(name, _)| Some(name.strip_prefix("f:")?.to_owned())).collect()
    };
    let new = pod(live);
    let labels = others("/f:metadata/f:labels").into_iter().filter(|key| new.meta.label(key).is_none());
    let annotations = others("/f:metadata/f:annotations").into_iter();
    let annotations = annotations.filter(|key| new.meta.annotation(key).is_none() && !is_spent(key));
    let dropped = labels.map(|key| format!("label {key}")).chain(annotations.map(|key| format!("annotation {key}")));
    let is_unknown = |name: &String| last_applied(live).is_none() && new.json["spec"].get(name).is_some();
    let kept = others("/f:spec").into_iter().filter(is_unknown).map(|name| format!("spec.{name}"));
    let lists: [(_, Vec<String>); 2] = [("drop", dropped.collect()), ("keep", kept.collect())];
    let line = |(label, names)| PlanLine::new(label, format!("{}, last set by a controller", some_of(names, 8)));
    lists.into_iter().filter(|(_, names)| !names.is_empty()).map(line).collect()
}

fn is_spent(annotation: &str) -> bool {
    SPENT_ANNOTATIONS.iter().any(|prefix| annotation.starts_with(prefix))
}

/// The manifest that `kubectl apply` last sent.
pub fn last_applied(object: &Manifest) -> Option<Value> {
    serde_json::from_str(object.meta.annotation(LAST_APPLIED)?).ok()
}

/// Sets of fields, in the `FieldsV1` form.
struct Ownership {
    by_anyone: Value,
    /// By the client that created the pod, or by a person since.
    by_author: Value,
}

impl Ownership {
    /// `None` unless the record goes back to the pod's creation.
    fn of(live: &Manifest) -> Option<Self> {
        let entries = live.json["metadata"]["managedFields"].as_array()?;
        let entries = || entries.iter().filter(|entry| entry["subresource"] != "status");
        // A later client can take a container's image, but not the container.
        let has_a_container = |entry: &&Value| {
            let mut containers = entry["fieldsV1"]["f:spec"]["f:containers"].as_object().into_iter().flatten();
            containers.any(|(_, fields)| fields.get(".").or(fields.get("f:name")).is_some())
        };
        let creators: Vec<&Value> = entries().filter(has_a_container).map(|entry| &entry["manager"]).collect();
        let (mut by_anyone, mut by_author) = (json!({}), json!({}));
        for entry in entries() {
            let manager = entry["manager"].as_str().unwrap_or_default();
            let is_person = manager == "oc" || PEOPLES_TOOLS.iter().any(|tool| manager.starts_with(tool));
            merge(&mut by_anyone, &entry["fieldsV1"]);
            if is_person || creators.contains(&&entry["manager"]) {
                merge(&mut by_author, &entry["fieldsV1"]);
            }
        }
        (!creators.is_empty()).then_some(Self { by_anyone, by_author })
    }
}

fn merge(whole: &mut Value, part: &Value) {
    if let (Value::Object(whole), Value::Object(part)) = (whole, part) {
        for (key, value) in part {
            merge(whole.entry(key).or_insert_with(|| Map::new().into()), value);
        }
    }
}

/// A controller that changes a field takes it over. Only `applied` can then tell what the author had there.
fn keep_written_by_author(metadata: &mut Value, spec: &mut Value, owned: &Ownership, applied: &Value) {
    for map in ["labels", "annotations"] {
        let Some(Value::Object(entries)) = metadata.get_mut(map) else { continue };
        let authors = field(&owned.by_author["f:metadata"], map);
        entries.retain(|key, value| {
            let is_authors = field(authors, key).is_object();
            is_authors || applied["metadata"][map].get(key).map(|original| value.clone_from(original)).is_some()
        });
    }
    let Value::Object(fields) = spec else { return };
    let is_owned = |owned: &Value, name: &str| field(&owned["f:spec"], name).is_object();
    fields.retain(|name, value| match applied["spec"].get(name) {
        _ if is_owned(&owned.by_author, name) || !is_owned(&owned.by_anyone, name) => true,
        Some(original) => {
            value.clone_from(original);
            true
        }
        // A deadline may only have been lowered, and a list is taken over whole, with the author's entries in it.
        None => applied.is_null(),
    });
}

/// Under an SCC, admission fills in the security context again, by the SCC that the new pod requires.
fn keep_sent_by_a_client(spec: &mut Value, submitted: &Value, is_under_scc: bool) {
    let keep_own_context = |parent: &mut Value, submitted: &Value| {
        if let Some(context) = parent.get_mut("securityContext").filter(|_| is_under_scc) {
            retain_fields(context, |name| field(field(submitted, "securityContext"), name).is_object());
        }
    };
    retain_fields(spec, |name| field(submitted, name).is_object() || CONFINING.contains(&name));
    keep_own_context(spec, submitted);
    for list in CONTAINER_LISTS.into_iter().chain(["volumes", "imagePullSecrets"]) {
        keep_submitted_items(spec, submitted, list, "name");
    }
    // A container's other fields stay: a webhook that wraps the command moves the user's own into `args`.
    for list in CONTAINER_LISTS {
        for container in items_mut(spec, list) {
            let submitted = item(field(submitted, list), "name", container);
            keep_own_context(container, submitted);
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

fn drop_known_additions(live: &Manifest, metadata: &mut Value, spec: &mut Value) {
    if let Some(annotations) = metadata.get_mut("annotations") {
        retain_fields(annotations, |key| !is_spent(key));
        // That group goes with the old pod, and Volcano makes none for a pod that names one.
        if annotations[volcano::GROUP_NAME] == volcano::automatic_group(&live.meta) {
            retain_fields(annotations, |key| key != volcano::GROUP_NAME);
        }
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
            items_mut(spec, list).for_each(|container| retain_items(container, "volumeMounts", is_own));
        }
    }
}

fn items_mut<'a>(parent: &'a mut Value, list: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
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
