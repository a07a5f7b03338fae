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

/// Whether `field` looks like the remedy for this very failure, and not only like something that could matter.
pub fn addresses(field: &ChangedField, finding: &Finding) -> bool {
    // Where no container has run, few fields bear on the failure at all.
    let is_before_start = match finding.cause.stage {
        Stage::Quota | Stage::Schedule | Stage::Image => true,
        Stage::Config | Stage::Volume => finding.exit.is_none(),
        _ => false,
    };
    let is_program = [".image", "].command", "].args"].iter().any(|end| field.path.ends_with(end));
    let is_probe = matches!(finding.cause.stage, Stage::ProbeKill | Stage::Readiness) && field.path.contains("Probe.");
    bears_on(field, finding)
        && (is_before_start || is_program || is_probe || is_at_fault(field, finding) || is_quoted(field, finding))
}

/// A setting counts as a whole: another request is a change to `resources`, though the limit was blamed.
fn is_at_fault(field: &ChangedField, finding: &Finding) -> bool {
    let setting = pattern!(r"^(spec\.template\.spec\.(?:[a-zA-Z]*ontainers\[[^\]]*\]\.)?[a-zA-Z]+(?:\[[^\]]*\])?)");
    let blamed = finding.culprit.as_ref().and_then(|culprit| capture(setting, culprit.field.as_deref()?));
    let rest = blamed.and_then(|blamed| field.path.strip_prefix(blamed));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

/// Whether the failure names the variable, the mount or the reference, or quotes its old value.
fn is_quoted(field: &ChangedField, finding: &Finding) -> bool {
    let name = capture(pattern!(r"(?:env|volumes|volumeMounts)\[([^\]]{2,})"), &field.path);
    // A value such as `1` or `error` is in many a message by chance.
    let is_reference = OF_REFERENCES.iter().any(|part| field.path.contains(part));
    let is_telling = |old: &&str| old.len() > 2 && (is_reference || !old.chars().all(char::is_alphabetic));
    let is_of_word = |c: char| c.is_alphanumeric() || c == '_';
    let mentions = |text: &str, word: &str| {
        text.match_indices(word)
            .any(|(at, _)| !text[..at].ends_with(is_of_word) && !text[at + word.len()..].starts_with(is_of_word))
    };
    let mut words = name.into_iter().chain(field.old.as_deref().filter(is_telling));
    words.any(|word| finding.evidence.iter().any(|evidence| mentions(&evidence.text, word)))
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
