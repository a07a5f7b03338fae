//! Policies and permissions that stop a pod.

use crate::k8s::{Kind, Subject};
use crate::kubectl::Kubectl;
use crate::rules::log::{Line, Log, Window};
use crate::rules::outage::{CERTIFICATE_FAULT, is_outage};
use crate::rules::{
    Advice, AtFault, Cause, Culprit, Evidence, Fallback, Finding, Input, Matcher, Retry, Rule, RuleContext, RuleScope,
    Stage, WaitPolicy,
};
use crate::text::{Phrases, capture, pattern, says};

pub const ALL: &[Cause] = &[RUN_AS_NON_ROOT, ADMISSION_DENIED, WEBHOOK_UNAVAILABLE, FILESYSTEM_PERMISSION];

pub const RUN_AS_NON_ROOT: Cause = Cause {
    id: "security.run-as-non-root",
    reason: "PermissionDenied",
    meaning: "The pod demands `runAsNonRoot`, and the container would run as root or as a user given by name.",
    retry: Retry::Futile("the image's user and the policy still conflict"),
    stage: Stage::Security,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::BuildIfCloneFailed,
    at_fault: AtFault::Container("securityContext"),
    details: &[],
    remedy: "Set a numeric, non-zero `runAsUser`, or use an image with one.",
};

pub const ADMISSION_DENIED: Cause = Cause {
    id: "security.admission-denied",
    reason: "PermissionDenied",
    meaning: "An SCC, Pod Security, a webhook or another admission policy refused the pod.",
    retry: Retry::Futile("the policy refuses the same spec again"),
    stage: Stage::Security,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::Admission,
    at_fault: AtFault::Workload,
    details: &[],
    remedy: "Change the pod's template to meet the policy.",
};

pub const WEBHOOK_UNAVAILABLE: Cause = Cause {
    id: "security.webhook-unavailable",
    meaning: "The API server cannot call an admission webhook, and so refuses whatever that webhook would judge.",
    retry: Retry::Helps("the webhook's service may come back"),
    at_fault: AtFault::Unknown,
    remedy: "Bring the webhook's Service and pods back, or remove its configuration if it was uninstalled.",
    ..ADMISSION_DENIED
};

pub const FILESYSTEM_PERMISSION: Cause = Cause {
    id: "security.filesystem-permission",
    reason: "PermissionDenied",
    meaning: "The program may not read or write a path as the container's user.",
    retry: Retry::Futile("the same user meets the same permissions"),
    stage: Stage::Security,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::BuildIfOnlyCloneFailed,
    at_fault: AtFault::Workload,
    details: &[],
    remedy: "Mount a writable volume there, set `fsGroup`, or make the path writable for group 0.",
};

pub const POLICY_RULES: &[Rule] = &[
    Rule {
        cause: RUN_AS_NON_ROOT,
        inputs: &[Input::Config, Input::Start, Input::Sandbox],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&["has non-numeric user"]),
        advice: Advice::FromText(named_user),
        example: "container has runAsNonRoot and image has non-numeric user (app), cannot verify user is non-root",
    },
    Rule {
        cause: RUN_AS_NON_ROOT,
        inputs: &[Input::Config, Input::Start, Input::Sandbox],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&["image will run as root", "breaks non-root policy"]),
        advice: Advice::Fixed {
            summary: "{who} must run as non-root, and would run as root",
            next: "set securityContext.runAsUser to a non-zero UID, or use an image that does not run as root",
        },
        example: "container has runAsNonRoot and image will run as root",
    },
    Rule {
        cause: ADMISSION_DENIED,
        inputs: &[Input::Admission],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&["violates podsecurity"]),
        advice: Advice::FromText(pod_security),
        example: r#"pods "it" is forbidden: violates PodSecurity "restricted:latest": runAsNonRoot != true"#,
    },
    Rule {
        cause: ADMISSION_DENIED,
        inputs: &[Input::Admission],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&["security context constraint*", "the required scc"]),
        advice: Advice::FromText(no_scc),
        example: r#"pods "it" is forbidden: unable to validate against any security context constraint: []"#,
    },
    Rule {
        cause: WEBHOOK_UNAVAILABLE,
        inputs: &[Input::Admission, Input::Log(Window::Failure)],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&["failed calling *webhook"]),
        advice: Advice::FromText(failing_webhook),
        example: r#"Internal error occurred: failed calling webhook "policy.example": no endpoints available"#,
    },
    Rule {
        cause: ADMISSION_DENIED,
        inputs: &[Input::Admission],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&["admission webhook", "validatingadmissionpolicy"]),
        advice: Advice::FromText(named_policy),
        example: r#"admission webhook "policy.example" denied the request: no owner label"#,
    },
    Rule {
        cause: ADMISSION_DENIED,
        inputs: &[Input::Admission],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&["is forbidden:", "denied the request"]),
        advice: Advice::FromText(unnamed_policy),
        example: r#"pods "it" is forbidden: its node selector conflicts with that of its namespace"#,
    },
];

pub const LOG_RULES: &[Rule] = &[Rule {
    cause: FILESYSTEM_PERMISSION,
    inputs: &[Input::Log(Window::FinalError)],
    scope: RuleScope::Any,
    matcher: Matcher::Phrases(FILE_REFUSALS),
    advice: Advice::FromLog(refusal_in_log),
    example: "12:00:01.403 ERROR open /data/out: permission denied",
}];

pub const START_RULES: &[Rule] = &[Rule {
    cause: FILESYSTEM_PERMISSION,
    inputs: &[Input::Start],
    scope: RuleScope::Any,
    matcher: Matcher::Phrases(&["chdir*permission denied"]),
    advice: Advice::FromText(|cx, evidence| Some(file_refusal(cx, evidence.clone()))),
    example: r#"chdir to cwd ("/home/app") set in config.json failed: permission denied"#,
}];

fn named_user(cx: &RuleContext, evidence: &Evidence) -> Option<Finding> {
    let user = capture(pattern!(r"has non-numeric user \(([^)]*)\)"), &evidence.text)?;
    let summary =
        format!("{} must run as non-root, and its image names its user ({user}) instead of giving a UID", cx.who());
    let advice = format!("set securityContext.runAsUser to the UID of {user}, or give the image a numeric USER");
    Some(Finding::new(RUN_AS_NON_ROOT, summary).advise(advice))
}

fn pod_security(_: &RuleContext, evidence: &Evidence) -> Option<Finding> {
    let level = capture(pattern!(r#"violates PodSecurity \\?"([^"\\]+)"#), &evidence.text)?;
    let finding = Finding::new(ADMISSION_DENIED, format!("Pod Security level {level} refused the pod"));
    Some(finding.advise("set the quoted securityContext fields in the pod template"))
}

fn no_scc(_: &RuleContext, evidence: &Evidence) -> Option<Finding> {
    let objection = capture(pattern!(r#"provider [^ "]+: (\.?[a-z][^,]*(?:, [0-9]+\])?)"#), &evidence.text);
    let advice = objection.map_or("remove what the SCC forbids".to_owned(), |objection| format!("correct {objection}"));
    let finding = Finding::new(ADMISSION_DENIED, "no security context constraint admits the pod");
    Some(finding.advise(format!("{advice}, or use a service account with an SCC that allows it")))
}

fn failing_webhook(cx: &RuleContext, evidence: &Evidence) -> Option<Finding> {
    let message = evidence.text.as_str();
    let webhook = capture(pattern!(r#"failed calling (?:admission )?webhook \\*"([^"\\]+)"#), message)?;
    let effect =
        cx.container.map_or("no pod can be created".to_owned(), |_| format!("a request of {} failed", cx.who()));
    let mut finding =
        Finding::new(WEBHOOK_UNAVAILABLE, format!("admission webhook {webhook} is not answering, so {effect}"));
    if !is_outage(message) && !says(message, &["no endpoints available", "deadline exceeded"]) {
        finding = finding.retry(Retry::Futile("the webhook must be repaired"));
    }
    let list = cx.cluster_kubectl().command("get validatingwebhookconfigurations,mutatingwebhookconfigurations", &[]);
    let Some(address) = pattern!(r"https://([a-z0-9-]+)\.([a-z0-9-]+)\.svc\b").captures(message) else {
        return Some(finding.suggest("find the webhook's address, and check what serves it:", list));
    };
    let (_, [name, namespace]) = address.extract();
    let service = Subject::new(Kind::SERVICE, namespace, name);
    let finding = if says(message, &["service * not found"]) {
        finding.suggest(format!("install {service} again, or delete the configuration that was left behind:"), list)
    } else if says(message, CERTIFICATE_FAULT) {
        finding.suggest(format!("renew the certificate of {service}, or the caBundle in its configuration:"), list)
    } else {
        let diagnose = Kubectl::new(cx.snapshot, namespace).nbv("diagnose", &[&format!("svc/{name}")]);
        finding.suggest("see why its Service does not answer:", diagnose)
    };
    Some(finding.blaming(Culprit::new(service)))
}

fn named_policy(_: &RuleContext, evidence: &Evidence) -> Option<Finding> {
    let named = pattern!(r#"admission webhook \\?"([^"\\]+)|ValidatingAdmissionPolicy '([^']+)'"#);
    let summary = format!("admission policy {} refused the pod", capture(named, &evidence.text)?);
    Some(Finding::new(ADMISSION_DENIED, summary).advise("change the pod template as the policy's message asks"))
}

fn unnamed_policy(_: &RuleContext, _: &Evidence) -> Option<Finding> {
    let finding = Finding::new(ADMISSION_DENIED, "admission refused the pod").likely();
    Some(finding.advise("change the pod template as the quoted message asks"))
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

fn refusal_in_log(cx: &RuleContext, log: &Log, line: &Line) -> Option<Finding> {
    let has_path = paths_in(&line.text).next().is_some();
    let without_paths = line.text.split(' ').filter(|word| !word.contains('/')).collect::<Vec<_>>().join(" ");
    if says(&without_paths, OTHER_REFUSALS)
        || has_http_refusal(&line.text)
        || !(has_path || says(&without_paths, ABOUT_A_FILE))
    {
        return None;
    }
    let finding = file_refusal(cx, log.evidence(line));
    Some(if log.ends_with(line) { finding } else { finding.likely() })
}

/// Status 403 as a word of its own, and not the same digits in a time, a process id or a line number.
fn has_http_refusal(message: &str) -> bool {
    pattern!(r#"(?i-u:(?:http(?:/[0-9.]+)?|status|code|error|exception|response)[a-z_]*["': =(\[]+403\b|\b403[ :-]+(?:forbidden|permission))"#)
        .is_match(message)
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
