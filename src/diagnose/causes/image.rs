//! Images that cannot be pulled or run.

use super::{Cause, Retry};

pub const ALL: &[Cause] =
    &[NOT_FOUND, AUTH, RATE_LIMITED, UNREACHABLE, TLS, INVALID_NAME, NEVER_PULL, WRONG_PLATFORM, PULL_FAILED];

pub const NOT_FOUND: Cause = Cause {
    id: "image.not-found",
    reason: "ImagePullBackOff",
    meaning: "The registry has no such repository, tag or digest.",
    retry: Retry::Futile("the image is not in the registry"),
    remedy: "Correct the image reference, or push the image.",
};

pub const AUTH: Cause = Cause {
    id: "image.auth",
    reason: "ImagePullBackOff",
    meaning: "The registry refused the pull. Most registries answer the same way for a repository that does not exist.",
    retry: Retry::Futile("the same credentials get the same refusal"),
    remedy: "Check the repository's name, then give the pod a pull secret that can read it.",
};

pub const RATE_LIMITED: Cause = Cause {
    id: "image.rate-limited",
    reason: "ImagePullBackOff",
    meaning: "The registry or the kubelet is throttling pulls.",
    retry: Retry::Helps("rate limits clear with time"),
    remedy: "Wait, pull with an account, or use a mirror.",
};

pub const UNREACHABLE: Cause = Cause {
    id: "image.registry-unreachable",
    reason: "ImagePullBackOff",
    meaning: "The node cannot reach the registry, or the registry is failing.",
    retry: Retry::Helps("outages and DNS faults often pass"),
    remedy: "Check the registry's host name, and the node's DNS, proxy and egress rules.",
};

pub const TLS: Cause = Cause {
    id: "image.tls",
    reason: "ImagePullBackOff",
    meaning: "The node does not trust the registry's certificate, or the registry speaks plain HTTP.",
    retry: Retry::Futile("the node's trust settings or the certificate must change"),
    remedy: "Add the registry's CA to the nodes, or fix its certificate.",
};

pub const INVALID_NAME: Cause = Cause {
    id: "image.invalid-name",
    reason: "InvalidImageName",
    meaning: "The image reference is malformed, or is a short name that the node will not resolve.",
    retry: Retry::Futile("the reference must be corrected"),
    remedy: "Write the image as REGISTRY/REPOSITORY:TAG, in lower case.",
};

pub const NEVER_PULL: Cause = Cause {
    id: "image.never-pull",
    reason: "ErrImageNeverPull",
    meaning: "The node lacks the image, and `imagePullPolicy: Never` forbids pulling it.",
    retry: Retry::Futile("the node still lacks the image"),
    remedy: "Load the image onto the node, or allow pulling.",
};

pub const WRONG_PLATFORM: Cause = Cause {
    id: "image.wrong-platform",
    reason: "ImagePullBackOff",
    meaning: "The image was not built for the node's CPU architecture or operating system.",
    retry: Retry::Futile("the image still lacks this platform"),
    remedy: "Publish the image for the node's platform, or select nodes that match it.",
};

pub const PULL_FAILED: Cause = Cause {
    id: "image.pull-failed",
    reason: "ImagePullBackOff",
    meaning: "The pull failed on the node's side: a signature policy, an unsupported format or damaged content.",
    retry: Retry::Futile("the image or the node's policy must change"),
    remedy: "Read the quoted message; push the image again, or change the node's policy.",
};
