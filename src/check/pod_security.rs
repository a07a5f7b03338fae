//! The Pod Security Standards, for where the server cannot be asked: a namespace that the input creates or relabels,
//! and credentials that may not create pods.

use serde_json::Value;

use super::pods::{PlannedPod, Timing, containers_of};
use super::{Plan, Results, field};
use crate::k8s::{Kind, Subject, items};
use crate::rules::causes::security::ADMISSION_DENIED;
use crate::rules::{Evidence, Finding};
use crate::text::says;

const ENFORCE: &str = "metadata.labels[pod-security.kubernetes.io/enforce]";
const BASELINE_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];
const RESTRICTED_VOLUMES: [&str; 10] = [
    "name",
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

/// Its security context constraints fill in a pod's user and much else.
pub fn is_of_openshift(namespace: &Value) -> bool {
    field::text(namespace, "metadata.annotations[openshift.io/sa.scc.uid-range]").is_some()
}

pub fn is_restricted_volume(volume: &Value) -> bool {
    let mut sources = volume.as_object().into_iter().flatten().filter(|(_, source)| !source.is_null());
    sources.all(|(key, _)| RESTRICTED_VOLUMES.contains(&key.as_str()))
}

pub fn is_changed_by_input(plan: &Plan, namespace: &str) -> bool {
    plan.submitted(&Subject::new(Kind::NAMESPACE, "", namespace)).is_some_and(|it| {
        field::text(&it.json, ENFORCE)
            .is_some_and(|level| it.live.and_then(|live| field::text(live, ENFORCE)) != Some(level))
    })
}

/// Where to point for the server's own refusal. Without a label, the cluster's default level may be either.
pub fn first_field(plan: &Plan, pod: &PlannedPod) -> Option<String> {
    let level = plan.namespace(pod.namespace()).ok().and_then(|it| field::text(it, ENFORCE)).unwrap_or("restricted");
    violations(&pod.json, level).into_iter().next().map(|(path, _)| path)
}

pub fn check(plan: &Plan, results: &mut Results) {
    for pod in plan.pods.iter().filter(|pod| pod.timing != Timing::Started && !pod.is_partial) {
        let was_asked =
            pod.admission.is_judged || pod.admission.refusals.iter().any(|it| says(it, &["violates podsecurity"]));
        let Ok(namespace) = plan.namespace(pod.namespace()) else { continue };
        let Some(level) = field::text(namespace, ENFORCE) else { continue };
        if was_asked && !is_changed_by_input(plan, pod.namespace()) || is_of_openshift(namespace) {
            continue;
        }
        let found = violations(&pod.json, level);
        let Some((first, _)) = found.first() else { continue };
        let summary = format!("Pod Security level {level} would refuse the pod");
        let finding = Finding::new(ADMISSION_DENIED, summary).likely().advise("set or remove the quoted fields");
        let quotes =
            found.iter().map(|(path, rule)| Evidence::field(format!("level {level}"), format!("{path} {rule}")));
        let finding =
            quotes.fold(finding, Finding::quoting).note("the server was not asked, and may exempt or change the pod");
        results.add_for(pod, plan.in_pod(pod, first, finding));
    }
}

/// Each field, and what the level asks of it. The rules on sysctls, SELinux and AppArmor change by version, and are
/// left to the server.
fn violations(pod: &Value, level: &str) -> Vec<(String, &'static str)> {
    let is_restricted = level == "restricted" && pod["spec"]["os"]["name"] != "windows";
    let mut found = Vec::new();
    if !matches!(level, "baseline" | "restricted") {
        return found;
    }
    let mut forbid = |path: String, is_wrong: &dyn Fn(&Value) -> bool, rule: &'static str| {
        if is_wrong(field::get(pod, &path)) {
            found.push((path, rule));
        }
    };
    for key in ["hostNetwork", "hostPID", "hostIPC"] {
        forbid(format!("spec.{key}"), &|it| *it == true, "must not be true");
    }
    for (volume, _) in field::each(pod, "spec.volumes") {
        let is_wrong = |it: &Value| !it["hostPath"].is_null() || level == "restricted" && !is_restricted_volume(it);
        forbid(volume, &is_wrong, "is of a type that is not allowed");
    }
    for (container, _) in containers_of(pod) {
        let own = |key: &str| format!("{container}.securityContext.{key}");
        let in_force = |key: &str| match field::get(pod, &own(key)).is_null() {
            true if !field::get(pod, &format!("spec.securityContext.{key}")).is_null() => {
                format!("spec.securityContext.{key}")
            }
            _ => own(key),
        };
        let allowed: &[&str] = if is_restricted { &["NET_BIND_SERVICE"] } else { &BASELINE_CAPABILITIES };
        let adds_others = |it: &Value| items(it).any(|it| !allowed.contains(&it.as_str().unwrap_or_default()));
        forbid(own("privileged"), &|it| *it == true, "must not be true");
        forbid(own("capabilities.add"), &adds_others, "has a capability that is not allowed");
        forbid(in_force("seccompProfile.type"), &|it| *it == "Unconfined", "must not be Unconfined");
        for (port, _) in field::each(pod, &format!("{container}.ports")) {
            forbid(format!("{port}.hostPort"), &|it| it.as_u64().is_some_and(|port| port > 0), "must not be set");
        }
        if is_restricted {
            forbid(own("allowPrivilegeEscalation"), &|it| *it != false, "must be false");
            forbid(own("capabilities.drop"), &|it| items(it).all(|it| it != "ALL"), "must include ALL");
            forbid(in_force("seccompProfile.type"), &Value::is_null, "must be RuntimeDefault or Localhost");
        }
        if level == "restricted" && pod["spec"]["hostUsers"] != false {
            forbid(in_force("runAsNonRoot"), &|it| *it != true, "must be true");
            forbid(in_force("runAsUser"), &|it| *it == 0, "must not be 0");
        }
    }
    found
}
