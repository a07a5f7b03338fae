//! Policies and permissions that stop a pod.

use crate::rules::log::Log;
use crate::rules::outage::is_outage;
use crate::rules::{Cause, Evidence, Fallback, Finding, Retry, RuleContext, Stage, Wait};
use crate::text::{Phrases, capture, pattern, says};

pub const ALL: &[Cause] = &[RUN_AS_NON_ROOT, ADMISSION_DENIED, FILESYSTEM_PERMISSION];

pub const RUN_AS_NON_ROOT: Cause = Cause {
    id: "security.run-as-non-root",
    reason: "PermissionDenied",
    meaning: "The pod demands `runAsNonRoot`, and the container would run as root or as a user given by name.",
    retry: Retry::Futile("the image's user and the policy still conflict"),
    stage: Stage::Security,
    wait: Wait::IfTransient,
    fallback: Fallback::SkipClone,
    remedy: "Set a numeric, non-zero `runAsUser`, or use an image with one.",
};

pub const ADMISSION_DENIED: Cause = Cause {
    id: "security.admission-denied",
    reason: "PermissionDenied",
    meaning: "An SCC, Pod Security, a webhook or another admission policy refused the pod.",
    retry: Retry::Futile("the policy refuses the same spec again"),
    stage: Stage::Security,
    wait: Wait::IfTransient,
    fallback: Fallback::Admission,
    remedy: "Change the pod's template to meet the policy.",
};

pub const FILESYSTEM_PERMISSION: Cause = Cause {
    id: "security.filesystem-permission",
    reason: "PermissionDenied",
    meaning: "The program may not read or write a path as the container's user.",
    retry: Retry::Futile("the same user meets the same permissions"),
    stage: Stage::Security,
    wait: Wait::IfTransient,
    fallback: Fallback::SkipPlainClone,
    remedy: "Mount a writable volume there, set `fsGroup`, or make the path writable for group 0.",
};

pub fn explain_non_root(cx: &RuleContext, evidence: &Evidence) -> Option<Finding> {
    let who = cx.who();
    let (summary, advice) = if let Some(user) = capture(pattern!(r"has non-numeric user \(([^)]*)\)"), &evidence.text) {
        (
            format!("{who} must run as non-root, and its image names its user ({user}) instead of giving a UID"),
            format!("set securityContext.runAsUser to the UID of {user}, or give the image a numeric USER"),
        )
    } else if says(&evidence.text, &["image will run as root", "breaks non-root policy"]) {
        (
            format!("{who} must run as non-root, and would run as root"),
            "set securityContext.runAsUser to a non-zero UID, or use an image that does not run as root".to_owned(),
        )
    } else {
        return None;
    };
    Some(Finding::new(RUN_AS_NON_ROOT, summary).quoting(evidence.clone()).advise(advice))
}

/// Why admission refused to create a pod, if a policy did.
pub fn explain_admission(cx: &RuleContext, evidence: &Evidence) -> Option<Finding> {
    let message = evidence.text.as_str();
    let denied = |summary: String| Finding::new(ADMISSION_DENIED, summary);
    let finding = if let Some(level) = capture(pattern!(r#"violates PodSecurity \\?"([^"\\]+)"#), message) {
        denied(format!("Pod Security level {level} refused the pod"))
            .advise("set the quoted securityContext fields in the pod template")
    } else if says(message, &["security context constraint*", "the required scc"]) {
        let objection = capture(pattern!(r#"provider [^ "]+: (\.?[a-z][^,]*(?:, [0-9]+\])?)"#), message);
        let advice =
            objection.map_or("remove what the SCC forbids".to_owned(), |objection| format!("correct {objection}"));
        denied("no security context constraint admits the pod".to_owned())
            .advise(format!("{advice}, or use a service account with an SCC that allows it"))
    } else if let Some(webhook) = capture(pattern!(r#"failed calling (?:admission )?webhook \\?"([^"\\]+)"#), message) {
        let finding = denied(format!("admission webhook {webhook} is not answering, so no pod can be created"));
        let command =
            cx.cluster_kubectl().command("get validatingwebhookconfigurations,mutatingwebhookconfigurations", &[]);
        let is_passing = is_outage(message) || says(message, &["no endpoints available", "deadline exceeded"]);
        let retry = if is_passing {
            Retry::Helps("the webhook's service may come back")
        } else {
            Retry::Futile("the webhook must be repaired")
        };
        finding.retry(retry).suggest("find the webhook's service, and check its pods:", command)
    } else if let Some(policy) =
        capture(pattern!(r#"admission webhook \\?"([^"\\]+)|ValidatingAdmissionPolicy '([^']+)'"#), message)
    {
        denied(format!("admission policy {policy} refused the pod"))
            .advise("change the pod template as the policy's message asks")
    } else if says(message, &["is forbidden:", "denied the request"]) {
        denied("admission refused the pod".to_owned())
            .likely()
            .advise("change the pod template as the quoted message asks")
    } else {
        return None;
    };
    Some(finding.quoting(evidence.clone()))
}

const FILE_REFUSALS: Phrases = &[
    "permission denied",
    "read-only file system",
    "operation not permitted",
    "accessdeniedexception: /",
    "dubious ownership",
    "is not writable",
];
const ABOUT_A_FILE: Phrases = &[
    "errno",
    "eacces",
    "os error",
    "file*",
    "logfile",
    "lockfile",
    "pidfile",
    "director*",
    "open*",
    "mkdir*",
    "creat*",
    "*writ*",
    "chown*",
    "chmod*",
];
/// The same words, about something other than a file.
const OTHER_REFUSALS: Phrases = &[
    "publickey",
    "please try again",
    "bind(",
    "bind:",
    "bind to",
    "listen ",
    "*socket*",
    "connect:",
    "rpc error",
    "permissiondenied*",
    "permission_denied",
    "permission denied for",
    "403",
    "iptables",
    "setgid",
    "setuid",
    "setgroups",
    "setrlimit",
    "ulimit",
    "sysctl",
    "ptrace",
    "capabilit*",
    "*bpf*",
    "netlink",
    "pthread",
];

pub fn explain_log(cx: &RuleContext, log: &Log) -> Option<Finding> {
    let line = log.near_final_error(FILE_REFUSALS)?;
    let has_path = paths_in(&line.text).next().is_some();
    let without_paths = line.text.split(' ').filter(|word| !word.contains('/')).collect::<Vec<_>>().join(" ");
    if says(&without_paths, OTHER_REFUSALS) || !(has_path || says(&without_paths, ABOUT_A_FILE)) {
        return None;
    }
    let finding = file_refusal(cx, log.evidence(line));
    Some(if log.ends_with(line) { finding } else { finding.likely() })
}

pub fn explain_working_directory(cx: &RuleContext, evidence: &Evidence) -> Option<Finding> {
    says(&evidence.text, &["chdir*permission denied"]).then(|| file_refusal(cx, evidence.clone()))
}

fn paths_in(message: &str) -> impl Iterator<Item = &str> {
    pattern!(r#"(?:^|[ '"‘(=])(\.?/[^ '"’:,)\\]+)"#)
        .captures_iter(message)
        .filter_map(|found| Some(found.get(1)?.as_str()))
}

fn file_refusal(cx: &RuleContext, evidence: Evidence) -> Finding {
    let quoted = || capture(pattern!(r"'([^']+)'"), &evidence.text);
    let path = paths_in(&evidence.text).last().or_else(quoted).unwrap_or("a path");
    let finding = match says(&evidence.text, &["read-only file system"]) {
        true => Finding::new(FILESYSTEM_PERMISSION, format!("{} cannot write to {path}, which is read-only", cx.who()))
            .advise(format!("mount a writable volume, such as an emptyDir, over the folder of {path}")),
        false => Finding::new(FILESYSTEM_PERMISSION, format!("the user of {} may not access {path}", cx.who())).advise(
            "for a volume, set securityContext.fsGroup; for a path in the image, mount an emptyDir there or make it writable for group 0",
        ),
    };
    finding.quoting(evidence)
}
