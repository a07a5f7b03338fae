//! Objects that a pod refers to and that do not exist.

use crate::rules::{Cause, Evidence, Fallback, Finding, Retry, RuleContext, Stage, Wait};
use crate::text::{capture, gist, pattern, says};

pub const ALL: &[Cause] = &[MISSING_SECRET, MISSING_CONFIG_MAP, MISSING_KEY, MISSING_SERVICE_ACCOUNT, INVALID];

pub const MISSING_SECRET: Cause = Cause {
    id: "config.missing-secret",
    reason: "CreateContainerConfigError",
    meaning: "The pod refers to a Secret that its namespace does not have.",
    retry: Retry::Futile("the pod starts by itself once the Secret exists"),
    stage: Stage::Config,
    wait: Wait::IfTransient,
    fallback: Fallback::None,
    remedy: "Create the Secret, or correct the reference.",
};

pub const MISSING_CONFIG_MAP: Cause = Cause {
    id: "config.missing-configmap",
    reason: "CreateContainerConfigError",
    meaning: "The pod refers to a ConfigMap that its namespace does not have.",
    retry: Retry::Futile("the pod starts by itself once the ConfigMap exists"),
    stage: Stage::Config,
    wait: Wait::IfTransient,
    fallback: Fallback::None,
    remedy: "Create the ConfigMap, or correct the reference.",
};

pub const MISSING_KEY: Cause = Cause {
    id: "config.missing-key",
    reason: "CreateContainerConfigError",
    meaning: "A Secret or ConfigMap exists, but lacks a key that the pod asks for.",
    retry: Retry::Futile("the pod starts by itself once the key exists"),
    stage: Stage::Config,
    wait: Wait::IfTransient,
    fallback: Fallback::None,
    remedy: "Add the key, or correct its name in the pod's spec.",
};

pub const MISSING_SERVICE_ACCOUNT: Cause = Cause {
    id: "config.missing-service-account",
    reason: "FailedCreate",
    meaning: "The pod's service account does not exist.",
    retry: Retry::Futile("the service account must exist first"),
    stage: Stage::Config,
    wait: Wait::IfTransient,
    fallback: Fallback::None,
    remedy: "Create the service account, or correct `serviceAccountName`.",
};

pub const INVALID: Cause = Cause {
    id: "config.invalid",
    reason: "FailedCreate",
    meaning: "The API server or the kubelet rejects something in the pod's spec, or a class that it names does not exist.",
    retry: Retry::Futile("the spec must be corrected"),
    stage: Stage::Config,
    wait: Wait::IfTransient,
    fallback: Fallback::None,
    remedy: "Correct the field that the quoted message names.",
};

/// The kubelet and admission word these alike for variables, volumes and tokens.
pub fn explain_reference(cx: &RuleContext, evidence: &Evidence) -> Option<Finding> {
    let finding = missing_key(cx, &evidence.text).or_else(|| missing_object(cx, &evidence.text))?;
    Some(finding.quoting(evidence.clone()))
}

fn missing_object(cx: &RuleContext, message: &str) -> Option<Finding> {
    let found = pattern!(r#"\b(secret|configmap|serviceaccount)s? \\?"([^"\\]+)\\?" not found"#).captures(message)?;
    let (_, [kind, name]) = found.extract();
    let (kubectl, namespace) = (cx.kubectl(), &cx.subject.namespace);
    let (cause, noun, command) = match kind {
        "secret" => {
            (MISSING_SECRET, "Secret", kubectl.command("create secret generic", &[name, "--from-file=KEY=FILE"]))
        }
        "configmap" => {
            (MISSING_CONFIG_MAP, "ConfigMap", kubectl.command("create configmap", &[name, "--from-file=KEY=FILE"]))
        }
        _ => (MISSING_SERVICE_ACCOUNT, "service account", kubectl.command("create serviceaccount", &[name])),
    };
    let finding = Finding::new(cause, format!("{noun} {name} does not exist in namespace {namespace}"));
    Some(finding.suggest(format!("correct the name in the spec, or create {noun} {name}:"), command))
}

fn missing_key(cx: &RuleContext, message: &str) -> Option<Finding> {
    if let Some(found) =
        pattern!(r"[Cc]ouldn't find key ([^ ]+) in (Secret|ConfigMap) (?:[^ /]+/)?([^ ]+)").captures(message)
    {
        let (_, [key, kind, name]) = found.extract();
        let command = cx.kubectl().command("describe", &[&kind.to_lowercase(), name]);
        let finding = Finding::new(MISSING_KEY, format!("{kind} {name} has no key {key}"));
        return Some(finding.suggest(format!("add the key {key}, or use one that it has:"), command));
    }
    let (_, [kind, key]) =
        pattern!(r"references non-existent (secret|config) key:? *([^ ]*)").captures(message)?.extract();
    let kind = if kind == "secret" { "Secret" } else { "ConfigMap" };
    let volume = capture(pattern!(r#"for volume "([^"]+)""#), message).unwrap_or("(unnamed)");
    let finding = Finding::new(MISSING_KEY, format!("the {kind} of volume {volume} has no key {key}"));
    Some(finding.suggest(
        format!("add the key {key}, or correct the volume's items; to see its {kind}:"),
        cx.describe_command(),
    ))
}

/// A template that passes its owner's validation can still make an invalid pod.
pub fn explain_invalid(evidence: &Evidence) -> Option<Finding> {
    const SIGNS: &[&str] = &[" is invalid: ", "no priorityclass with name", "runtimeclass * not found"];
    let detail = evidence
        .text
        .split_once(" is invalid: ")
        .or_else(|| evidence.text.split_once(" is forbidden: "))
        .map_or("", |(_, detail)| detail);
    let finding = says(&evidence.text, SIGNS)
        .then(|| Finding::new(INVALID, format!("the pod's spec is rejected: {}", gist(detail))))?;
    Some(finding.quoting(evidence.clone()).advise("correct that in the pod template"))
}
