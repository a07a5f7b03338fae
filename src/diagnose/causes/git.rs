//! Clones and fetches that fail.

use super::{Cause, Retry};

pub const ALL: &[Cause] = &[AUTH, REPO_NOT_FOUND, REF_NOT_FOUND, NETWORK];

pub const AUTH: Cause = Cause {
    id: "git.auth",
    reason: "GitFailed",
    meaning: "The git server refused the credentials, asked for some, or could not be verified.",
    retry: Retry::Futile("the same credentials get the same refusal"),
    remedy: "Give the clone a valid token or key for the repository.",
};

pub const REPO_NOT_FOUND: Cause = Cause {
    id: "git.repo-not-found",
    reason: "GitFailed",
    meaning: "The git server has no such repository, or hides it from these credentials.",
    retry: Retry::Futile("the URL still leads to no repository"),
    remedy: "Correct the URL, or grant access to the repository.",
};

pub const REF_NOT_FOUND: Cause = Cause {
    id: "git.ref-not-found",
    reason: "GitFailed",
    meaning: "The repository has no such branch, tag or commit.",
    retry: Retry::Futile("the ref is not in the repository"),
    remedy: "Correct the ref, or push it.",
};

pub const NETWORK: Cause = Cause {
    id: "git.network",
    reason: "GitFailed",
    meaning: "The git server could not be reached, or failed in mid-transfer.",
    retry: Retry::Helps("outages and DNS faults often pass"),
    remedy: "Check the host name, DNS, proxy and egress rules.",
};
