//! Volumes that cannot be bound, attached or mounted.

use super::{Cause, Retry};

pub const ALL: &[Cause] = &[MOUNT_FAILED, UNBOUND_CLAIM];

pub const MOUNT_FAILED: Cause = Cause {
    id: "volume.mount-failed",
    reason: "FailedMount",
    meaning: "The node cannot attach or mount one of the pod's volumes.",
    retry: Retry::Futile("the kubelet keeps trying by itself"),
    remedy: "Read the driver's message, and check the volume's source.",
};

pub const UNBOUND_CLAIM: Cause = Cause {
    id: "volume.unbound-claim",
    reason: "Unschedulable",
    meaning: "A PersistentVolumeClaim is missing, or has no volume.",
    retry: Retry::Futile("the pod is scheduled by itself once the claim binds"),
    remedy: "Create the claim, or give it a storage class or volume that can bind.",
};
