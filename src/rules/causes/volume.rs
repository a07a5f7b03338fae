//! Volumes that cannot be bound, attached or mounted.

use jiff::SignedDuration;

use super::explain_message;
use crate::k8s::Event;
use crate::rules::outage::is_outage;
use crate::rules::{
    Advice, AtFault, Cause, Evidence, Fallback, Finding, Input, Matcher, Retry, Rule, RuleContext, RuleScope, Stage,
    WaitPolicy,
};
use crate::text::{Phrases, capture, pattern, says};

pub const ALL: &[Cause] = &[MOUNT_FAILED, UNBOUND_CLAIM];

pub const MOUNT_FAILED: Cause = Cause {
    id: "volume.mount-failed",
    reason: "FailedMount",
    meaning: "The node cannot attach or mount one of the pod's volumes.",
    retry: Retry::Futile("the kubelet keeps trying by itself"),
    stage: Stage::Volume,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Unknown,
    details: &["multi-attach", "driver", "auth", "host-path"],
    remedy: "Read the driver's message, and check the volume's source.",
};

pub const UNBOUND_CLAIM: Cause = Cause {
    id: "volume.unbound-claim",
    reason: "Unschedulable",
    meaning: "A PersistentVolumeClaim is missing, or has no volume.",
    retry: Retry::Futile("the pod is scheduled by itself once the claim binds"),
    stage: Stage::Volume,
    wait: WaitPolicy::ForProvisioner,
    fallback: Fallback::None,
    at_fault: AtFault::Unknown,
    details: &[
        "missing",
        "storage-class",
        "provisioner",
        "capacity",
        "access-mode",
        "selector",
        "volume-taken",
        "quota",
    ],
    remedy: "Create the claim, or give it a storage class or volume that can bind.",
};

/// A volume that is on the node, but cannot be put where the container wants it.
pub const RULES: &[Rule] = &[Rule {
    cause: MOUNT_FAILED,
    inputs: &[Input::Config, Input::Start, Input::Sandbox],
    scope: RuleScope::Any,
    matcher: Matcher::Phrases(&[
        "subpath*",
        "error mounting",
        "mounting * to rootfs",
        "cannot find volume",
        "openat2 `",
        "mount `",
        "failed to mkdir",
        "mount source path",
    ]),
    advice: Advice::Fixed {
        summary: "a volume cannot be mounted into {who}",
        next: "check its volumeMounts: a subPath must exist, and a file cannot be mounted over a folder",
    },
    example: r#"failed to prepare subPath for volumeMount "conf" of container "main""#,
}];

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
    let evidence = Evidence::event(event);
    if let Some(finding) = explain_message(cx, Input::Mount, &evidence) {
        return finding;
    }
    let volume = volume_in(event).unwrap_or("(unnamed)");
    let verb = if event.reason == "FailedAttachVolume" { "attached" } else { "mounted" };
    let mut finding = Finding::new(MOUNT_FAILED, format!("volume {volume} cannot be {verb}")).quoting(evidence);
    if says(&event.message, TRANSIENT) || says(&event.message, STARTUP_ERRORS) || is_outage(&event.message) {
        finding = finding.retry(Retry::Helps("the volume or its driver may only be busy"));
    }
    let claims =
        cx.pod.iter().flat_map(|pod| &pod.spec.volumes).filter_map(|volume| volume.persistent_volume_claim.as_ref());
    let claims: Vec<&str> = claims.map(|claim| claim.claim_name.as_str()).collect();
    if says(&event.message, &["multi-attach"]) {
        finding.suggest(
            "another node still holds it; see which pod uses the claim:",
            cx.kubectl().command("describe pvc", &claims),
        )
    } else if says(&event.message, &["hostpath*"]) {
        finding.advise("create that path on the node, or correct the volume's hostPath and type")
    } else if claims.is_empty() {
        finding.suggest("check the volume's source and its driver on the node:", cx.describe_command())
    } else {
        finding.suggest(
            "check the claim's volume, and its driver on the node:",
            cx.kubectl().command("describe pvc", &claims),
        )
    }
}
