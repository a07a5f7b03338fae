//! Suggested commands that change a scheduler's own objects.

use serde_json::{Value, json};

use crate::k8s::{Kind, Object};
use crate::kubectl::{Kubectl, quote};
use crate::snapshot::Snapshot;

pub fn patch_spec(object: &Object, spec: Value, snapshot: &Snapshot) -> String {
    let (resource, patch) = (object.kind().resource(), json!({"spec": spec}).to_string());
    let kubectl = Kubectl::new(snapshot, &object.metadata.namespace);
    kubectl.command("patch", &[&resource, &object.metadata.name, "--type=merge", "-p", &patch])
}

/// Creates a cluster-wide object.
pub fn create(kind: Kind, version: &str, name: &str, spec: Value, snapshot: &Snapshot) -> String {
    let api_version = format!("{}/{version}", kind.group);
    let manifest = json!({"apiVersion": api_version, "kind": kind.name, "metadata": {"name": name}, "spec": spec});
    format!("echo {} | {}", quote(&manifest.to_string()), Kubectl::new(snapshot, "").command("create", &["-f", "-"]))
}

/// For a scheduler's own client, which cannot be told a context. `None` if it might reach the wrong cluster.
pub fn in_current_context(words: &[&str], snapshot: &Snapshot) -> Option<String> {
    let is_current = snapshot.context.is_none() && snapshot.connection_flags.is_empty();
    is_current.then(|| words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" "))
}
