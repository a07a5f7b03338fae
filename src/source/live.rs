//! The cluster's objects that manifests name, for `-f --live`.

use std::path::PathBuf;

use super::files::manifests::{self, Manifests};
use crate::failure::Failure;
use crate::k8s::{Kind, Subject};
use crate::workloads;

/// The workloads among them. Only manifests without any are about their Services, claims and custom resources, since a
/// Service may be meant to be idle, and most custom resources do not say how they are.
pub fn subjects(paths: &[PathBuf], namespace: &str) -> Result<Vec<Subject>, Failure> {
    let Manifests { documents, gaps } = manifests::load(paths)?;
    if let Some(gap) = gaps.into_iter().find(|gap| gap.affects_verdict) {
        return Err(Failure::cannot_check(gap.what, "pass that folder with a -f of its own"));
    }
    let mut all = Vec::new();
    for document in documents {
        let text = |pointer| document.json.pointer(pointer).and_then(|it| it.as_str()).filter(|it| !it.is_empty());
        let kind = Kind::of(text("/apiVersion").unwrap_or_default(), text("/kind").unwrap_or_default());
        let namespace = text("/metadata/namespace").unwrap_or(namespace);
        match text("/metadata/name").map(|name| Subject::new(kind, namespace, name)) {
            Some(subject) if !all.contains(&subject) => all.push(subject),
            None if workloads::has_row(kind) => {
                return Err(Failure::usage(
                    format!(
                        "the {} at line {} has no name, so --live cannot find it",
                        kind.noun(),
                        document.lines.line
                    ),
                    "pass what the server made of it: kubectl create -f FILE -o yaml | nbv diagnose -f - --live",
                ));
            }
            _ => {}
        }
    }
    let is_custom = |kind: Kind| workloads::is_workload(kind) && kind.is_third_party();
    let has_workloads = all.iter().any(|it| workloads::has_row(it.kind));
    all.retain(|it| {
        if has_workloads {
            workloads::has_row(it.kind)
        } else {
            matches!(it.kind, Kind::SERVICE | Kind::PVC) || is_custom(it.kind)
        }
    });
    if all.is_empty() {
        return Err(Failure::no_match(
            "the manifests name no workload, Service or claim",
            "pass the file that has the workload",
        ));
    }
    Ok(all)
}
