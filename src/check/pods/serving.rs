//! The pods of an InferenceService. Each component is a pod's spec, in which `model` stands for a container.

use serde_json::{Value, json};

use super::PlannedPod;
use crate::check::field;

const POD_FIELDS: [&str; 12] = [
    "containers",
    "initContainers",
    "volumes",
    "serviceAccountName",
    "imagePullSecrets",
    "nodeSelector",
    "tolerations",
    "affinity",
    "securityContext",
    "priorityClassName",
    "runtimeClassName",
    "schedulerName",
];

pub fn pods(service: &Value) -> Vec<PlannedPod> {
    let pod = |component: &str| {
        let at = format!("spec.{component}");
        let fields = field::get(service, &at).as_object()?;
        // One that scales to zero still starts a pod at first.
        let replicas = field::count(service, &format!("{at}.minReplicas")).unwrap_or(1).max(1);
        let mut pod = PlannedPod::new(component, replicas, &at);
        pod.copy_each(service, &at, "spec", &POD_FIELDS);
        // Older services name the framework, as in `sklearn`, where newer ones have `model`.
        let model = fields.iter().find(|(key, it)| *key == "model" || it.get("storageUri").is_some());
        if let Some((key, _)) = model {
            let from = field::join(&at, key);
            let container = pod.add("spec.containers", json!({"name": "kserve-container"}), &from, true);
            pod.copy_each(service, &from, &container, &["image", "env", "envFrom", "resources", "securityContext"]);
            let uri = format!("{from}.storageUri");
            if let Some(claim) = field::text(service, &uri).and_then(|it| it.strip_prefix("pvc://")?.split('/').next())
            {
                pod.add(
                    "spec.volumes",
                    json!({"name": "model", "persistentVolumeClaim": {"claimName": claim}}),
                    &uri,
                    false,
                );
            }
        }
        Some(pod)
    };
    ["predictor", "transformer", "explainer"].into_iter().filter_map(pod).collect()
}
