//! Image builds that fail.

use super::{Cause, Retry};

pub const ALL: &[Cause] = &[S2I_INCOMPATIBLE, DEPENDENCY_INSTALL, PUSH_FAILED, FAILED];

pub const S2I_INCOMPATIBLE: Cause = Cause {
    id: "build.s2i-incompatible",
    reason: "BuildFailed",
    meaning: "The base image is no Source-to-Image builder.",
    retry: Retry::Futile("the base image still cannot assemble sources"),
    remedy: "Build with Tekton, or use a builder image.",
};

pub const DEPENDENCY_INSTALL: Cause = Cause {
    id: "build.dependency-install",
    reason: "BuildFailed",
    meaning: "A package manager could not install the dependencies.",
    retry: Retry::Futile("the same requirements fail the same way"),
    remedy: "Correct the requirement, or use a base image that can satisfy it.",
};

pub const PUSH_FAILED: Cause = Cause {
    id: "build.push-failed",
    reason: "BuildFailed",
    meaning: "The built image could not be pushed.",
    retry: Retry::Futile("the registry refuses the same push again"),
    remedy: "Check the output image and the push credentials.",
};

pub const FAILED: Cause = Cause {
    id: "build.failed",
    reason: "BuildFailed",
    meaning: "The build failed for another reason.",
    retry: Retry::Futile("the same sources build the same way"),
    remedy: "Read the failed step's log.",
};
