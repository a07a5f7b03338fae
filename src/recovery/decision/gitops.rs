//! Tells whether Argo CD or Flux manages an object, and would undo a change to its spec.

use serde_json::Value;

use crate::k8s::{Manifest, items};

const ARGO_CD: [&str; 2] = ["argocd.argoproj.io/tracking-id", "argocd.argoproj.io/instance"];
const FLUX: [&str; 2] = ["kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name"];
/// Argo CD before 3.0 tracks by this label, which Helm charts set too.
const INSTANCE: &str = "app.kubernetes.io/instance";

pub fn manager(object: &Manifest) -> Option<&'static str> {
    let meta = &object.meta;
    let has_any = |keys: &[&str]| keys.iter().any(|key| meta.label(key).or(meta.annotation(key)).is_some());
    let mut writers = items(&object.json["metadata"]["managedFields"]);
    let is_argo_cd = |writer: &Value| writer["manager"].as_str().is_some_and(|name| name.starts_with("argocd"));
    if has_any(&ARGO_CD) || writers.any(is_argo_cd) { Some("Argo CD") } else { has_any(&FLUX).then_some("Flux") }
}

/// Whether a label or annotation would make either tool prune a copy of the object.
pub fn is_tracking(key: &str) -> bool {
    key == INSTANCE || key.starts_with("argocd.argoproj.io/") || key.contains(".toolkit.fluxcd.io/")
}
