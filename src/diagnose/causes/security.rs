//! Policies and permissions that stop a pod.

use super::{Cause, Retry};

pub const ALL: &[Cause] = &[RUN_AS_NON_ROOT, ADMISSION_DENIED, FILESYSTEM_PERMISSION];

pub const RUN_AS_NON_ROOT: Cause = Cause {
    id: "security.run-as-non-root",
    reason: "PermissionDenied",
    meaning: "The pod demands `runAsNonRoot`, and the container would run as root or as a user given by name.",
    retry: Retry::Futile("the image's user and the policy still conflict"),
    remedy: "Set a numeric, non-zero `runAsUser`, or use an image with one.",
};

pub const ADMISSION_DENIED: Cause = Cause {
    id: "security.admission-denied",
    reason: "PermissionDenied",
    meaning: "An SCC, Pod Security, a webhook or another admission policy refused the pod.",
    retry: Retry::Futile("the policy refuses the same spec again"),
    remedy: "Change the pod's template to meet the policy.",
};

pub const FILESYSTEM_PERMISSION: Cause = Cause {
    id: "security.filesystem-permission",
    reason: "PermissionDenied",
    meaning: "The program may not read or write a path as the container's user.",
    retry: Retry::Futile("the same user meets the same permissions"),
    remedy: "Mount a writable volume there, set `fsGroup`, or make the path writable for group 0.",
};
