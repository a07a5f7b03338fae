//! Whether a change to the template can have caused a failure, or can end it.

use crate::k8s::{Kind, Subject};
use crate::rules::causes::config;
use crate::rules::{ChangedField, Finding, Stage};
use crate::text::{capture, pattern};

const OF_PLACEMENT: &[&str] = &[
    "resources.",
    "nodeSelector",
    "nodeName",
    "affinity.",
    "tolerations[",
    "topologySpreadConstraints[",
    "hostPort",
    "hostNetwork",
    "priorityClassName",
    "schedulerName",
    "runtimeClassName",
    "resourceClaims[",
    "persistentVolumeClaim",
];
const OF_REFERENCES: &[&str] = &["valueFrom", "envFrom[", "volumes[", "volumeMounts[", "serviceAccountName"];
const OF_PULLS: &[&str] = &["].image", "imagePullSecrets[", "serviceAccountName", "nodeSelector"];
/// Most annotations only restart the pods. These have something injected into them.
const OF_INJECTION: &[&str] = &["inject", "sidecar", "apparmor", "networks"];

/// No template helps where a node, a queue or another workload is at fault.
pub fn may_lie_in_template(finding: &Finding, workload: &Subject) -> bool {
    let culprit = finding.culprit.as_ref().map(|culprit| &culprit.object);
    let is_own = culprit.is_none_or(|culprit| culprit == workload || Some(culprit) == finding.workload.as_ref());
    match finding.cause.stage {
        _ if matches!(finding.cause.family(), "rollout" | "delete") => false,
        _ if culprit.is_some_and(|culprit| culprit.kind == Kind::NODE) => false,
        Stage::Node | Stage::Queue | Stage::Gang | Stage::Network | Stage::Consequence => false,
        // A new revision may name a Secret or a claim that is not there, or ask for more than a quota has.
        Stage::Config | Stage::Volume | Stage::Quota | Stage::Schedule => true,
        _ => is_own,
    }
}

pub fn bears_on(field: &ChangedField, finding: &Finding) -> bool {
    let is_in = |parts: &[&str]| parts.iter().any(|part| field.path.contains(part));
    let is_new_container = field.path.ends_with("].image") && (field.old.is_none() || field.new.is_none());
    match finding.cause.stage {
        _ if field.short_path().starts_with("metadata.annotations") => is_in(OF_INJECTION),
        _ if is_new_container || finding.cause == config::INVALID => true,
        Stage::Quota | Stage::Schedule => is_in(OF_PLACEMENT),
        // A container that has run rejects a setting itself, and that may be any.
        Stage::Config | Stage::Volume if finding.exit.is_none() => is_in(OF_REFERENCES) && is_named(field, finding),
        Stage::Image => is_in(OF_PULLS),
        _ => true,
    }
}

/// Whether the failure is about the very Secret, key or volume that `field` refers to.
fn is_named(field: &ChangedField, finding: &Finding) -> bool {
    let texts = || finding.evidence.iter().map(|evidence| &evidence.text).chain([&finding.summary]);
    let volume = capture(pattern!(r"volumes\[([^\]]+)"), &field.path);
    let mut names = [field.old.as_deref(), field.new.as_deref(), volume].into_iter().flatten();
    let mentions = |text: &str, name: &str| {
        text.split(|c: char| c.is_whitespace() || "\"'`,:[]".contains(c))
            .any(|word| word.rsplit('/').next() == Some(name) || word == name)
    };
    field.path.ends_with(".optional") || names.any(|name| !name.is_empty() && texts().any(|text| mentions(text, name)))
}
