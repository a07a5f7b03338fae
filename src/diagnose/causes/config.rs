//! Objects that a pod refers to and that do not exist.

use super::{Cause, Retry};

pub const ALL: &[Cause] = &[MISSING_SECRET, MISSING_CONFIG_MAP, MISSING_KEY, MISSING_SERVICE_ACCOUNT, INVALID];

pub const MISSING_SECRET: Cause = Cause {
    id: "config.missing-secret",
    reason: "CreateContainerConfigError",
    meaning: "The pod refers to a Secret that its namespace does not have.",
    retry: Retry::Futile("the pod starts by itself once the Secret exists"),
    remedy: "Create the Secret, or correct the reference.",
};

pub const MISSING_CONFIG_MAP: Cause = Cause {
    id: "config.missing-configmap",
    reason: "CreateContainerConfigError",
    meaning: "The pod refers to a ConfigMap that its namespace does not have.",
    retry: Retry::Futile("the pod starts by itself once the ConfigMap exists"),
    remedy: "Create the ConfigMap, or correct the reference.",
};

pub const MISSING_KEY: Cause = Cause {
    id: "config.missing-key",
    reason: "CreateContainerConfigError",
    meaning: "A Secret or ConfigMap exists, but lacks a key that the pod asks for.",
    retry: Retry::Futile("the pod starts by itself once the key exists"),
    remedy: "Add the key, or correct its name in the pod's spec.",
};

pub const MISSING_SERVICE_ACCOUNT: Cause = Cause {
    id: "config.missing-service-account",
    reason: "FailedCreate",
    meaning: "The pod's service account does not exist.",
    retry: Retry::Futile("the service account must exist first"),
    remedy: "Create the service account, or correct `serviceAccountName`.",
};

pub const INVALID: Cause = Cause {
    id: "config.invalid",
    reason: "FailedCreate",
    meaning: "The API server or the kubelet rejects something in the pod's spec, or a class that it names does not exist.",
    retry: Retry::Futile("the spec must be corrected"),
    remedy: "Correct the field that the quoted message names.",
};
