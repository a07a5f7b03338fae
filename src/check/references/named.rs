//! The objects that a pod names.

use serde_json::Value;

use crate::check::field;
use crate::check::pods::{PlannedPod, containers_of};
use crate::k8s::{Kind, Subject};

pub const PRIORITY_CLASS: Kind = Kind::new("scheduling.k8s.io", "PriorityClass");
pub const RUNTIME_CLASS: Kind = Kind::new("node.k8s.io", "RuntimeClass");

pub struct Reference {
    pub object: Subject,
    /// Of the name, in the pod.
    pub path: String,
    /// The keys that it must have, each with its path.
    pub keys: Vec<(String, String)>,
    /// Why the pod can start without it.
    pub leeway: Option<&'static str>,
}

/// The service account or the class that a field of the pod's spec names.
pub fn of_spec(pod: &PlannedPod, key: &str) -> Option<Reference> {
    let path = format!("spec.{key}");
    let name = field::text(&pod.written, &path)?;
    let object = match key {
        "priorityClassName" => Subject::new(PRIORITY_CLASS, "", name),
        "runtimeClassName" => Subject::new(RUNTIME_CLASS, "", name),
        _ => Subject::new(Kind::SERVICE_ACCOUNT, pod.namespace(), name),
    };
    Some(Reference { object, path, keys: Vec::new(), leeway: None })
}

/// Those of the pod as it is written: a webhook that adds a reference sees to its object. Optional ones are left out.
pub fn all(pod: &PlannedPod) -> Vec<Reference> {
    let json = &pod.written;
    let keys = ["serviceAccountName", "priorityClassName", "runtimeClassName"];
    let mut all: Vec<Reference> = keys.into_iter().filter_map(|key| of_spec(pod, key)).collect();
    let mut add = |kind: Kind, at: String, name: &str, leeway: Option<&'static str>| {
        let (source, path) = (field::get(json, &at), format!("{at}.{name}"));
        let Some(name) = field::text(json, &path).filter(|_| source["optional"] != true) else { return };
        let keys = field::each(json, &format!("{at}.items")).into_iter().map(|(item, _)| item).chain([at]);
        let keys = keys.map(|at| format!("{at}.key")).filter_map(|at| Some((field::text(json, &at)?.to_owned(), at)));
        all.push(Reference { object: Subject::new(kind, pod.namespace(), name), path, keys: keys.collect(), leeway });
    };
    for (container, _) in containers_of(json) {
        for (list, [config_map, secret]) in [
            ("envFrom", ["configMapRef", "secretRef"]),
            ("env", ["valueFrom.configMapKeyRef", "valueFrom.secretKeyRef"]),
        ] {
            for (at, _) in field::each(json, &format!("{container}.{list}")) {
                add(Kind::CONFIG_MAP, format!("{at}.{config_map}"), "name", None);
                add(Kind::SECRET, format!("{at}.{secret}"), "name", None);
            }
        }
    }
    for (at, volume) in field::each(json, "spec.volumes") {
        let leeway = (!pod.is_partial && !is_mounted(volume, json)).then_some("no container mounts that volume");
        add(Kind::CONFIG_MAP, format!("{at}.configMap"), "name", leeway);
        add(Kind::SECRET, format!("{at}.secret"), "secretName", leeway);
        add(Kind::SECRET, format!("{at}.csi.nodePublishSecretRef"), "name", leeway);
        for (source, _) in field::each(json, &format!("{at}.projected.sources")) {
            add(Kind::CONFIG_MAP, format!("{source}.configMap"), "name", leeway);
            add(Kind::SECRET, format!("{source}.secret"), "name", leeway);
        }
    }
    for (at, _) in field::each(json, "spec.imagePullSecrets") {
        add(Kind::SECRET, at, "name", Some("the kubelet pulls without it, which fails only for a private image"));
    }
    all.retain(|it| !pod.is_placeholder(&it.object.name));
    all.iter_mut().for_each(|it| it.keys.retain(|(key, _)| !pod.is_placeholder(key)));
    all
}

fn is_mounted(volume: &Value, pod: &Value) -> bool {
    let mounts = containers_of(pod).into_iter().flat_map(|(_, container)| field::each(container, "volumeMounts"));
    mounts.into_iter().any(|(_, mount)| mount["name"] == volume["name"])
}
