//! Volumes that the node cannot attach or mount.

use jiff::SignedDuration;

use super::MOUNT_FAILED;
use crate::k8s::{Event, Kind, Pod, Subject};
use crate::rules::causes::explain_message;
use crate::rules::outage::is_outage;
use crate::rules::{Culprit, Evidence, Finding, Input, Retry, RuleContext};
use crate::snapshot::Need;
use crate::text::{Phrases, capture, pattern, says};

const FOR_SOURCE: Need = Need::new("which claim a volume that fails belongs to");

/// The first that matches decides, since a driver also relays the refusals of others.
const DETAILS: [(&str, Phrases); 4] = [
    ("multi-attach", &["multi-attach", "volumeinuse", "already attached to", "is already being used by"]),
    ("host-path", &["hostpath*", "path \"*\" does not exist"]),
    (
        "auth",
        &[
            "access denied",
            "accessdenied*",
            "permissiondenied",
            "mount error(13)",
            "unauthorized*",
            "unauthenticated",
            "not authorized",
            "authorizationfail*",
            "authentication*failed",
            "invalid credentials",
            "invalidaccesskeyid",
            "403",
        ],
    ),
    (
        "driver",
        &[
            "registered csi drivers",
            "does not contain driver",
            "no volume plugin matched",
            "unknown filesystem type",
            "helper program",
            "executable file not found",
            "external-attacher",
            "kubernetes.io/csi",
            "rpc error",
        ],
    ),
];

/// The kubelet retries a mount at least this often, so an older complaint is about one that has since worked.
const RETRY_PERIOD: SignedDuration = SignedDuration::from_mins(5);
/// How long the mount errors of a normal start may last.
const STARTUP_GRACE: SignedDuration = SignedDuration::from_secs(30);

/// The kubelet's periodic summary, which hides the driver's own error behind a timeout.
const SUMMARY: Phrases = &["unable to attach or mount volumes", "unable to mount volumes"];
const STARTUP_ERRORS: Phrases = &[
    "failed to sync * cache",
    "not registered",
    "\"kube-root-ca.crt\" not found",
    "\"openshift-service-ca.crt\" not found",
];
const TRANSIENT: Phrases = &[
    "multi-attach error",
    "operation with the given volume*already exists",
    "deadlineexceeded",
    "deadline exceeded",
    "timed out",
];

/// One finding for each volume that the pod's events say is still failing.
pub fn explain_mounts(cx: &RuleContext) -> Vec<Finding> {
    let attached = |failure: &Event| {
        let is_later_success =
            |success: &Event| volume_in(success) == volume_in(failure) && success.last_seen() >= failure.last_seen();
        failure.reason == "FailedAttachVolume" && cx.events_with(&["SuccessfulAttachVolume"]).any(is_later_success)
    };
    let is_startup_error = |event: &Event| {
        says(&event.message, STARTUP_ERRORS)
            && (event.times() == 1 || cx.snapshot.age(event.first_seen()).is_some_and(|age| age < STARTUP_GRACE))
    };
    let failures = cx
        .events_with(&["FailedMount", "FailedAttachVolume", "FailedMapVolume"])
        .filter(|event| !attached(event) && !is_startup_error(event));
    let (summaries, mut specific): (Vec<&Event>, Vec<&Event>) =
        failures.partition(|event| says(&event.message, SUMMARY));
    let newest = specific.first().and_then(|event| event.last_seen());
    specific.retain(|event| {
        newest.zip(event.last_seen()).is_none_or(|(newest, seen)| newest.duration_since(seen) <= RETRY_PERIOD)
    });
    let mut seen = std::collections::HashSet::new();
    specific.retain(|event| seen.insert(volume_in(event)));
    if specific.is_empty() {
        specific.extend(summaries.first());
    }
    specific.into_iter().map(|event| explain_mount(cx, event)).collect()
}

fn volume_in(event: &Event) -> Option<&str> {
    capture(pattern!(r#"for volume "([^"]+)"|unmounted volumes=\[([^\]]+)\]"#), &event.message)
}

fn explain_mount(cx: &RuleContext, event: &Event) -> Finding {
    let (evidence, message) = (Evidence::event(event), event.message.as_str());
    if let Some(finding) = explain_message(cx, Input::Mount, &evidence) {
        return finding;
    }
    let volume = volume_in(event).unwrap_or("(unnamed)");
    let verb = if event.reason == "FailedAttachVolume" { "attached" } else { "mounted" };
    let mut finding = Finding::new(MOUNT_FAILED, format!("volume {volume} cannot be {verb}")).quoting(evidence);
    if says(message, TRANSIENT) || says(message, STARTUP_ERRORS) || is_outage(message) {
        finding = finding.retry(Retry::Helps("the volume or its driver may only be busy"));
    }
    let detail = DETAILS.iter().find(|(_, phrases)| says(message, phrases)).map(|(detail, _)| *detail);
    finding.detail = detail.map(str::to_owned);
    finding.culprit = cx.pod.and_then(|pod| culprit(cx, pod, event, detail));
    let claims: Vec<&str> = cx.pod.into_iter().flat_map(Pod::claim_names).collect();
    let look = if claims.is_empty() { cx.describe_command() } else { cx.kubectl().command("describe pvc", &claims) };
    let rolling = finding.culprit.as_ref().map(|it| it.object.clone()).filter(|it| it.kind == Kind::DEPLOYMENT);
    match (detail, rolling) {
        (Some("multi-attach"), Some(deployment)) => {
            let patch = r#"{"spec":{"strategy":{"type":"Recreate","rollingUpdate":null}}}"#;
            finding.retry(Retry::Futile("the old pod keeps the volume until the new one is ready")).suggest(
                "have a rollout stop the old pod first:",
                cx.kubectl().command("patch", &[&deployment.kubectl_name(), "-p", patch]),
            )
        }
        (Some("multi-attach"), None) => {
            finding.suggest("another node still holds it; see which pod uses the claim:", look)
        }
        (Some("host-path"), _) => finding.advise("create that path on the node, or correct the volume's path and type"),
        (Some("auth"), _) => {
            finding.suggest("give the volume's credentials, or the node, access to the storage:", look)
        }
        _ if claims.is_empty() => finding.suggest("check the volume's source and its driver on the node:", look),
        _ => finding.suggest("check the claim's volume, and its driver on the node:", look),
    }
}

fn culprit(cx: &RuleContext, pod: &Pod, event: &Event, detail: Option<&str>) -> Option<Culprit> {
    // These pass by themselves, and are about no volume that anyone wrote.
    if says(&event.message, STARTUP_ERRORS) {
        return None;
    }
    if let Some(deployment) = rollout_holding(cx, pod, &event.message) {
        return Some(Culprit::in_field(deployment, "spec.strategy"));
    }
    let volume = volume_in(event).filter(|volume| !volume.contains(' '))?;
    let claims: Vec<Subject> =
        pod.claim_names().map(|it| Subject::new(Kind::PVC, &pod.metadata.namespace, it)).collect();
    let volume_of = |claim: &Subject| Some(cx.snapshot.ask_for(claim, FOR_SOURCE).found()?.text("/spec/volumeName"));
    let bound: Vec<Option<&str>> = claims.iter().map(volume_of).collect();
    // The kubelet's summary names a volume as the pod does. Any other event names a claim's as the cluster does.
    let in_pod =
        pod.spec.volumes.iter().find(|it| it.name == volume).and_then(|it| it.persistent_volume_claim.as_ref());
    let is_unread_storage = bound == [None] && matches!(detail, Some("auth" | "driver"));
    let is_of_claim = volume.starts_with("pvc-") || event.reason == "FailedAttachVolume" || is_unread_storage;
    let is_its = |(claim, bound): &(&Subject, &Option<&str>)| {
        **bound == Some(volume)
            || in_pod.is_some_and(|source| source.claim_name == claim.name)
            || is_of_claim && claims.len() == 1
    };
    match (claims.iter().zip(&bound).find(is_its), detail) {
        (Some((_, Some(name))), Some("host-path")) => Some(Culprit::new(Subject::new(Kind::VOLUME, "", name))),
        (Some((claim, _)), Some("multi-attach")) => Some(Culprit::in_field(claim.clone(), "spec.accessModes")),
        (Some((claim, _)), _) => Some(Culprit::new(claim.clone())),
        (None, _) if is_of_claim || bound.contains(&None) && detail != Some("host-path") => None,
        (None, _) => Some(Culprit::in_pod_spec(cx.snapshot, pod, &format!("volumes[{volume}]"))),
    }
}

/// The pod's Deployment, if a pod of another of its revisions holds the volume.
fn rollout_holding(cx: &RuleContext, pod: &Pod, message: &str) -> Option<Subject> {
    let holder = capture(pattern!(r"already used by pod\(s\) ([^ ,]+)"), message)?;
    let (revision, own) = (holder.rsplit_once('-')?.0, &pod.metadata.owner()?.name);
    let deployment = cx.snapshot.top_owner(&pod.metadata).filter(|owner| owner.kind == Kind::DEPLOYMENT)?;
    let is_leaving =
        cx.snapshot.pod(&pod.metadata.namespace, holder).is_some_and(|it| it.metadata.deletion_timestamp.is_some());
    (revision != own && revision.rsplit_once('-')?.0 == deployment.name && !is_leaving).then_some(deployment)
}

pub fn into_container(cx: &RuleContext, _: &Evidence) -> Option<Finding> {
    let finding = Finding::new(MOUNT_FAILED, format!("a volume cannot be mounted into {}", cx.who()))
        .advise("check its volumeMounts: a subPath must exist, and a file cannot be mounted over a folder");
    let in_mounts = |(pod, container)| Culprit::in_container(cx.snapshot, pod, container, "volumeMounts");
    Some(Finding { culprit: cx.pod.zip(cx.container).map(in_mounts), ..finding })
}
