//! Clones and fetches that fail.

use crate::rules::log::{Line, Log, Window};
use crate::rules::outage::{CERTIFICATE_FAULT, NETWORK_FAULT, SERVER_FAULT};
use crate::rules::scope::GIT_ERRORS;
use crate::rules::{
    Advice, AtFault, Cause, Fallback, Finding, Input, Matcher, Retry, Rule, RuleContext, RuleScope, Stage, WaitPolicy,
};
use crate::text::{Phrases, capture, pattern};

pub const ALL: &[Cause] = &[AUTH, REPO_NOT_FOUND, REF_NOT_FOUND, NETWORK];

pub const AUTH: Cause = Cause {
    id: "git.auth",
    reason: "GitFailed",
    meaning: "The git server refused the credentials, asked for some, or could not be verified.",
    retry: Retry::Futile("the same credentials get the same refusal"),
    stage: Stage::Program,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::SameRepository,
    at_fault: AtFault::Workload,
    details: &[],
    remedy: "Give the clone a valid token or key for the repository.",
};

pub const REPO_NOT_FOUND: Cause = Cause {
    id: "git.repo-not-found",
    reason: "GitFailed",
    meaning: "The git server has no such repository, or hides it from these credentials.",
    retry: Retry::Futile("the URL still leads to no repository"),
    stage: Stage::Program,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::SameRepository,
    at_fault: AtFault::Workload,
    details: &[],
    remedy: "Correct the URL, or grant access to the repository.",
};

pub const REF_NOT_FOUND: Cause = Cause {
    id: "git.ref-not-found",
    reason: "GitFailed",
    meaning: "The repository has no such branch, tag or commit.",
    retry: Retry::Futile("the ref is not in the repository"),
    stage: Stage::Program,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::SameRepository,
    at_fault: AtFault::Workload,
    details: &[],
    remedy: "Correct the ref, or push it.",
};

pub const NETWORK: Cause = Cause {
    id: "git.network",
    reason: "GitFailed",
    meaning: "The git server could not be reached, or failed in mid-transfer.",
    retry: Retry::Helps("outages and DNS faults often pass"),
    stage: Stage::Program,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::BuildIfCloneFailed,
    at_fault: AtFault::Unknown,
    details: &[],
    remedy: "Check the host name, DNS, proxy and egress rules.",
};

/// git follows a precise error with vaguer ones: "Repository not found", then "Authentication failed". The wordings
/// that only git and its wrappers use come first.
pub const RULES: &[Rule] = &[
    Rule {
        cause: REF_NOT_FOUND,
        inputs: &[Input::Log(Window::Ending)],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&[
            "couldn't find remote ref",
            "remote branch * not found",
            "did not match any file(s) known to git",
            "not our ref",
            "reference is not a tree",
            "fatal: *unknown revision or path",
            "request for unadvertised object",
            "fatal: invalid reference: ",
        ]),
        advice: Advice::FromLog(missing_ref),
        example: "fatal: Remote branch v9 not found in upstream origin",
    },
    Rule {
        cause: REPO_NOT_FOUND,
        inputs: &[Input::Log(Window::Ending)],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&[
            "remote: repository not found",
            "fatal: repository '*' not found",
            "fatal: repository '*' does not exist",
            "does not appear to be a git repository",
            "project you were looking for could not be found",
            "repository not exported",
            "tf401019",
            "requested repository \"*\" not found",
        ]),
        advice: Advice::FromLog(missing_repository),
        example: "fatal: repository 'https://git.example/a.git/' not found",
    },
    Rule {
        cause: AUTH,
        inputs: &[Input::Log(Window::Ending)],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&[
            "fatal: authentication failed for '",
            "could not read username for",
            "could not read password for",
            "remote: invalid username or",
            "remote: http basic: access denied",
            "access to repository not granted",
            "support for password authentication was removed",
            "failed to fetch requested repository * with provided credentials",
        ]),
        advice: Advice::FromLog(refused),
        example: "fatal: Authentication failed for 'https://git.example/a.git/'",
    },
    Rule {
        cause: NETWORK,
        inputs: &[Input::Log(Window::Ending)],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&["fatal: early eof", "error: rpc failed;", "remote end hung up unexpectedly"]),
        advice: Advice::FromLog(unreachable),
        example: "fatal: early EOF",
    },
    Rule {
        cause: AUTH,
        inputs: &[Input::Log(Window::Ending)],
        scope: RuleScope::Git,
        matcher: Matcher::Line(|log, window| beside_failed_transfer(log, window, &[REFUSALS])),
        advice: Advice::FromLog(refused),
        example: "git@git.example: Permission denied (publickey).\nfatal: Could not read from remote repository.",
    },
    Rule {
        cause: REPO_NOT_FOUND,
        inputs: &[Input::Log(Window::Ending)],
        scope: RuleScope::Git,
        matcher: Matcher::Line(|log, window| beside_failed_transfer(log, window, &[NO_REPOSITORY])),
        advice: Advice::FromLog(missing_repository),
        example: "ERROR: Repository not found.\nfatal: Could not read from remote repository.",
    },
    Rule {
        cause: REF_NOT_FOUND,
        inputs: &[Input::Log(Window::Ending)],
        scope: RuleScope::Git,
        matcher: Matcher::Line(|log, window| beside_failed_transfer(log, window, &[&["reference not found"]])),
        advice: Advice::FromLog(missing_ref),
        example: "failed to clone: reference not found",
    },
    // go-git's error, after whatever its caller calls the step.
    Rule {
        cause: REF_NOT_FOUND,
        inputs: &[Input::Log(Window::Ending)],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&["revision*: reference not found", "checkout*: reference not found"]),
        advice: Advice::FromLog(missing_ref),
        example: "cannot resolve revision v9: reference not found",
    },
    Rule {
        cause: NETWORK,
        inputs: &[Input::Log(Window::Ending)],
        scope: RuleScope::Git,
        matcher: Matcher::Line(|log, window| beside_failed_transfer(log, window, &[CERTIFICATE_FAULT])),
        advice: Advice::FromLog(untrusted),
        example: "fatal: unable to access 'https://git.example/a.git/': SSL certificate problem: self-signed certificate",
    },
    Rule {
        cause: NETWORK,
        inputs: &[Input::Log(Window::Ending)],
        scope: RuleScope::Git,
        matcher: Matcher::Line(|log, window| {
            beside_failed_transfer(log, window, &[NETWORK_FAULT, SERVER_FAULT, BROKEN_OFF])
        }),
        advice: Advice::FromLog(unreachable),
        example: "fatal: unable to connect to git.example:\ngit.example[0: 192.0.2.1]: errno=Connection refused",
    },
];

/// Other programs say these too, so they count only where git runs.
const TRANSFER_FAILED: Phrases = &["fatal: read error:", "failed to clone", "unable to clone", "error cloning"];
const REFUSALS: Phrases = &[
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
];
const NO_REPOSITORY: Phrases = &["repository not found", "returned error: 404", "url rejected", "bad/illegal format"];
const BROKEN_OFF: Phrases = &[
    "unavailable",
    "maintenance",
    "deadline exceeded",
    "connection closed",
    "kex_exchange_identification",
    "gnutls",
    "ssl_",
    "empty reply",
    "]: errno=",
    "fatal: read error",
    "unexpected eof",
];

/// An error of curl, ssh or go-git could be about anything, so it counts only if a transfer is said to have failed.
fn beside_failed_transfer<'a>(log: &'a Log, window: Window, groups: &[Phrases]) -> Option<&'a Line> {
    let failures = [GIT_ERRORS, TRANSFER_FAILED].into_iter().filter_map(|phrases| log.find(window, phrases));
    let own = failures.max_by_key(|line| line.index)?;
    // Other clients in the same container can fail on the network too, so git's own line is preferred.
    groups.iter().find_map(|phrases| if own.says(phrases) { Some(own) } else { log.find(window, phrases) })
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

fn missing_ref(cx: &RuleContext, log: &Log, line: &Line) -> Option<Finding> {
    let named = pattern!(
        r"remote ref ([^ \\]+)|Remote branch ([^ ]+)|pathspec '([^']+)'|not our ref ([0-9a-f]+)|(?:tree|reference): ([^ ]+)|ambiguous argument '([^']+)'"
    );
    let missing = match capture(named, &line.text) {
        Some(name) if is_whole_commit(name) && name.chars().all(|c| c.is_ascii_hexdigit()) => format!("commit {name}"),
        Some(name) => format!("branch or tag {name}"),
        None => "such branch, tag or commit".to_owned(),
    };
    let finding = Finding::new(REF_NOT_FOUND, format!("{} has no {missing}", repository(cx, log, line)));
    Some(match takes_commit_for_branch(&line.text) {
        true => finding
            .retry(Retry::Futile("`git clone --branch` takes no commit"))
            .advise("name a branch or a tag, or fetch the commit and check it out instead"),
        false => list_refs(finding, repository_url(cx, log, line), "push that ref, or use one that exists"),
    })
}

fn missing_repository(cx: &RuleContext, log: &Log, line: &Line) -> Option<Finding> {
    let summary = format!("{} does not exist, or is hidden from these credentials", repository(cx, log, line));
    let advice = "check the URL, and that the clone's credentials may read it";
    Some(list_refs(Finding::new(REPO_NOT_FOUND, summary), repository_url(cx, log, line), advice))
}

fn refused(cx: &RuleContext, log: &Log, line: &Line) -> Option<Finding> {
    let repository = repository(cx, log, line);
    if line.says(&["host key", "knownhosts"]) {
        let finding = Finding::new(AUTH, format!("ssh does not trust the host of {repository}"));
        return Some(finding.advise("add the server's key to the known_hosts that the clone uses"));
    }
    let finding = Finding::new(AUTH, format!("git could not authenticate to {repository}"));
    Some(match log.lines().iter().rev().find(|line| line.says(&["load key *: ", "permissions * are too open"])) {
        Some(key) => finding
            .supported_by(log.evidence(key))
            .advise("ssh ignored the key: mount it whole, with mode 0400 or 0600"),
        None => finding.advise("give the clone a token or key that is valid and may read this repository"),
    })
}

fn untrusted(cx: &RuleContext, log: &Log, line: &Line) -> Option<Finding> {
    let summary = format!("git does not trust the certificate of {}", repository(cx, log, line));
    let finding = Finding::new(NETWORK, summary).retry(Retry::Futile("the certificate is still not trusted"));
    Some(finding.advise("mount the server's CA, and point GIT_SSL_CAINFO at it"))
}

fn unreachable(cx: &RuleContext, log: &Log, line: &Line) -> Option<Finding> {
    // A transfer also breaks off when the disk fills.
    if log.in_ending(&["no space left on device", "disk quota exceeded"]).is_some() {
        return None;
    }
    let finding = Finding::new(NETWORK, format!("git could not reach {}", repository(cx, log, line)));
    Some(finding.advise("check that the git server is up, and the pod's DNS, proxy and network policies"))
}

fn list_refs(finding: Finding, url: Option<&str>, advice: &str) -> Finding {
    match url {
        Some(url) => finding.suggest(format!("{advice}:"), format!("git ls-remote -- {}", crate::kubectl::quote(url))),
        None => finding.advise(advice),
    }
}

fn repository<'a>(cx: &RuleContext<'a>, log: &'a Log, line: &'a Line) -> &'a str {
    repository_url(cx, log, line).unwrap_or("the repository")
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
