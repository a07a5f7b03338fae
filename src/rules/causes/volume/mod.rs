//! Volumes that cannot be bound, attached or mounted.

mod absent;
mod binding;
mod matching;
mod mount;
mod provisioning;
mod specs;
mod unbound;

pub use absent::explain_absent_claim;
pub use binding::{
    FOR_CLAIMS, NO_PROVISIONER, Promise, has_selected_node, suitable_volumes, why_unbound, why_unbound_after,
};
pub use mount::explain_mounts;
pub use specs::{VolumeSpec, class_of, has_stated_class};
pub use unbound::{Prospect, Unbound};

use crate::rules::{Advice, AtFault, Cause, Fallback, Input, Matcher, Retry, Rule, RuleScope, Stage, WaitPolicy};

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
    advice: Advice::FromText(mount::into_container),
    example: r#"failed to prepare subPath for volumeMount "conf" of container "main""#,
}];
