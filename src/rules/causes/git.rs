//! Clones and fetches that fail.

use crate::rules::log::{Line, Log};
use crate::rules::outage::{CERTIFICATE_FAULT, NETWORK_FAULT, SERVER_FAULT};
use crate::rules::{Cause, Fallback, Finding, Retry, RuleContext, Stage, Wait};
use crate::text::{Phrases, capture, pattern};

pub const ALL: &[Cause] = &[AUTH, REPO_NOT_FOUND, REF_NOT_FOUND, NETWORK];

pub const AUTH: Cause = Cause {
    id: "git.auth",
    reason: "GitFailed",
    meaning: "The git server refused the credentials, asked for some, or could not be verified.",
    retry: Retry::Futile("the same credentials get the same refusal"),
    stage: Stage::Program,
    wait: Wait::IfTransient,
    fallback: Fallback::SameRepository,
    remedy: "Give the clone a valid token or key for the repository.",
};

pub const REPO_NOT_FOUND: Cause = Cause {
    id: "git.repo-not-found",
    reason: "GitFailed",
    meaning: "The git server has no such repository, or hides it from these credentials.",
    retry: Retry::Futile("the URL still leads to no repository"),
    stage: Stage::Program,
    wait: Wait::IfTransient,
    fallback: Fallback::SameRepository,
    remedy: "Correct the URL, or grant access to the repository.",
};

pub const REF_NOT_FOUND: Cause = Cause {
    id: "git.ref-not-found",
    reason: "GitFailed",
    meaning: "The repository has no such branch, tag or commit.",
    retry: Retry::Futile("the ref is not in the repository"),
    stage: Stage::Program,
    wait: Wait::IfTransient,
    fallback: Fallback::SameRepository,
    remedy: "Correct the ref, or push it.",
};

pub const NETWORK: Cause = Cause {
    id: "git.network",
    reason: "GitFailed",
    meaning: "The git server could not be reached, or failed in mid-transfer.",
    retry: Retry::Helps("outages and DNS faults often pass"),
    stage: Stage::Program,
    wait: Wait::IfTransient,
    fallback: Fallback::SkipClone,
    remedy: "Check the host name, DNS, proxy and egress rules.",
};

/// Wordings that only git and its wrappers use. The first match decides, because git follows a
/// precise error with vaguer ones: "Repository not found", then "Authentication failed".
const WORDINGS: &[(Cause, Phrases)] = &[
    (
        REF_NOT_FOUND,
        &[
            "couldn't find remote ref",
            "remote branch * not found",
            "did not match any file(s) known to git",
            "not our ref",
            "reference is not a tree",
            "fatal: *unknown revision",
            "request for unadvertised object",
            "fatal: invalid reference",
        ],
    ),
    (
        REPO_NOT_FOUND,
        &[
            "remote: repository not found",
            "error: repository not found",
            "fatal: repository * not found",
            "fatal: repository * does not exist",
            "does not appear to be a git repository",
            "project you were looking for could not be found",
            "repository not exported",
            "tf401019",
            "requested repository * not found",
        ],
    ),
    (
        AUTH,
        &[
            "fatal: authentication failed",
            "could not read username for",
            "could not read password for",
            "remote: invalid username or",
            "remote: http basic: access denied",
            "access to repository not granted",
            "support for password authentication was removed",
            "failed to fetch requested repository * with provided credentials",
        ],
    ),
    (NETWORK, &["fatal: early eof", "error: rpc failed", "remote end hung up unexpectedly"]),
];

/// What git prints around an error of curl, ssh or go-git, whose wording alone could be about anything.
const TRANSPORT_FAILED: Phrases = &[
    "fatal: unable to access",
    "fatal: unable to connect",
    "fatal: unable to look up",
    "fatal: read error",
    "could not read from remote repository",
    "git-upload-pack",
    "failed to clone",
    "unable to clone",
    "error cloning",
    "error fetching git",
    "error syncing repo",
    "git clone*exit status",
    "git fetch*exit status",
    "git ls-remote*exit status",
    "run(git *deadline exceeded",
    "gitcommanderror",
    "artifact git*failed to load",
    "resolve revision",
    "failed to checkout",
    "failed to list refs",
    "unable to list remote",
];
const TRANSPORT_WORDINGS: &[(Cause, Phrases)] = &[
    (
        AUTH,
        &[
            "permission denied (",
            "host key verification failed",
            "returned error: 401",
            "returned error: 403",
            "unable to authenticate",
            "authentication required",
            "authorization failed",
            "knownhosts:",
            "load key *: ",
            "no user exists for uid",
        ],
    ),
    (REPO_NOT_FOUND, &["repository not found", "returned error: 404", "url rejected", "bad/illegal format"]),
    (REF_NOT_FOUND, &["reference not found"]),
    (NETWORK, CERTIFICATE_FAULT),
    (NETWORK, NETWORK_FAULT),
    (NETWORK, SERVER_FAULT),
    (
        NETWORK,
        &[
            "unavailable",
            "maintenance",
            "deadline exceeded",
            "connection closed",
            "kex_exchange_identification",
            "gnutls",
            "ssl_",
            "empty reply",
            "fatal: unable to connect",
            "fatal: read error",
            "unexpected eof",
        ],
    ),
];

pub fn explain_log(cx: &RuleContext, log: &Log) -> Option<Finding> {
    let first_of = |wordings: &[(Cause, Phrases)]| {
        wordings.iter().find_map(|(cause, phrases)| {
            // Other clients in the same container can fail on the network too, so git's own line is preferred.
            let own = log.in_ending(TRANSPORT_FAILED).filter(|line| line.says(phrases));
            Some((*cause, own.or_else(|| log.in_ending(phrases))?))
        })
    };
    let (cause, line) =
        first_of(WORDINGS).or_else(|| log.in_ending(TRANSPORT_FAILED).and_then(|_| first_of(TRANSPORT_WORDINGS)))?;
    // A transfer also breaks off when the disk fills.
    if cause == NETWORK && log.in_ending(&["no space left on device", "disk quota exceeded"]).is_some() {
        return None;
    }
    Some(advise(cx, log, cause, line).quoting(log.evidence(line)))
}

/// Whether git says that it was given a commit where it takes only a branch or a tag.
pub fn takes_commit_for_branch(message: &str) -> bool {
    capture(pattern!(r"[Rr]emote branch ([^ ]+) "), message).is_some_and(is_commit)
}

/// Whether a ref reads as a commit id, whole or shortened. A short one of digits alone is more often a date.
pub fn is_commit(git_ref: &str) -> bool {
    let is_hex = git_ref.len() >= 7 && git_ref.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hex && (is_whole_commit(git_ref) || !git_ref.bytes().all(|byte| byte.is_ascii_digit()))
}

/// A server hands a commit out only by its whole SHA-1 or SHA-256.
pub fn is_whole_commit(commit: &str) -> bool {
    matches!(commit.len(), 40 | 64)
}

fn advise(cx: &RuleContext, log: &Log, cause: Cause, line: &Line) -> Finding {
    let url = repository_url(cx, log, line);
    let repository = url.unwrap_or("the repository");
    let list_refs = |finding: Finding, advice: &str| match url {
        Some(url) => finding.suggest(format!("{advice}:"), format!("git ls-remote -- {}", crate::kubectl::quote(url))),
        None => finding.advise(advice),
    };
    match cause {
        _ if cause == REF_NOT_FOUND => {
            let named = pattern!(
                r"remote ref ([^ \\]+)|Remote branch ([^ ]+)|pathspec '([^']+)'|not our ref ([0-9a-f]+)|(?:tree|reference): ([^ ]+)"
            );
            let name = capture(named, &line.text).unwrap_or("(unnamed)");
            let finding = Finding::new(cause, format!("{repository} has no branch or tag {name}"));
            match takes_commit_for_branch(&line.text) {
                true => finding
                    .retry(Retry::Futile("`git clone --branch` takes no commit"))
                    .advise("name a branch or a tag, or fetch the commit and check it out instead"),
                false => list_refs(finding, "push that ref, or use one that exists"),
            }
        }
        _ if cause == REPO_NOT_FOUND => {
            let finding =
                Finding::new(cause, format!("{repository} does not exist, or is hidden from these credentials"));
            list_refs(finding, "check the URL, and that the clone's credentials may read it")
        }
        _ if cause == AUTH && line.says(&["host key", "knownhosts"]) => {
            Finding::new(cause, format!("ssh does not trust the host of {repository}"))
                .advise("add the server's key to the known_hosts that the clone uses")
        }
        _ if cause == AUTH => {
            let finding = Finding::new(cause, format!("git could not authenticate to {repository}"));
            match log.lines().iter().rev().find(|line| line.says(&["load key *: ", "permissions * are too open"])) {
                Some(key) => finding
                    .supported_by(log.evidence(key))
                    .advise("ssh ignored the key: mount it whole, with mode 0400 or 0600"),
                None => finding.advise("give the clone a token or key that is valid and may read this repository"),
            }
        }
        _ if line.says(CERTIFICATE_FAULT) => {
            Finding::new(cause, format!("git does not trust the certificate of {repository}"))
                .retry(Retry::Futile("the certificate is still not trusted"))
                .advise("mount the server's CA, and point GIT_SSL_CAINFO at it")
        }
        _ => Finding::new(cause, format!("git could not reach {repository}"))
            .advise("check that the git server is up, and the pod's DNS, proxy and network policies"),
    }
}

fn repository_url<'a>(cx: &RuleContext<'a>, log: &'a Log, line: &'a Line) -> Option<&'a str> {
    let url = pattern!(r#"((?:https?|git|ssh)://[^ \n'"\\]+|git@[^ \n'"\\:]+:[^ \n'"\\]+)"#);
    let announcing =
        log.lines().iter().rev().filter(|line| line.says(&["fatal:", "cloning", "git clone"])).map(|line| &line.text);
    let in_spec = cx.spec().into_iter().flat_map(|spec| spec.command.iter().chain(&spec.args));
    let found = std::iter::once(&line.text)
        .filter(|_| !line.says(&["remote:"]))
        .chain(announcing)
        .chain(in_spec)
        .find_map(|text| capture(url, text))?;
    Some(found.trim_end_matches(['/', ':', ';', ',']))
}
