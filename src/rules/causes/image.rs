//! Images that cannot be pulled or run.

use super::{explain, unknown};
use crate::k8s::ImageName;
use crate::k8s::Waiting;
use crate::rules::log::Window;
use crate::rules::outage::{CERTIFICATE_FAULT, NETWORK_FAULT, SERVER_FAULT};
use crate::rules::{
    Advice, AtFault, Cause, Evidence, Fallback, Finding, Input, Matcher, Pull, Retry, Rule, RuleContext, RuleScope,
    RuleText, Stage, WaitPolicy,
};
use crate::text::{Phrases, capture, pattern, says};

pub const ALL: &[Cause] =
    &[NOT_FOUND, AUTH, RATE_LIMITED, UNREACHABLE, TLS, INVALID_NAME, NEVER_PULL, WRONG_PLATFORM, PULL_FAILED];

pub const NOT_FOUND: Cause = Cause {
    id: "image.not-found",
    reason: "ImagePullBackOff",
    meaning: "The registry has no such repository, tag or digest.",
    retry: Retry::Futile("the image is not in the registry"),
    stage: Stage::Image,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::OtherImage,
    at_fault: AtFault::Container("image"),
    details: &[],
    remedy: "Correct the image reference, or push the image.",
};

pub const AUTH: Cause = Cause {
    id: "image.auth",
    reason: "ImagePullBackOff",
    meaning: "The registry refused the pull. Most registries answer the same way for a repository that does not exist.",
    retry: Retry::Futile("the same credentials get the same refusal"),
    stage: Stage::Image,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::OtherImage,
    at_fault: AtFault::Container("image"),
    details: &[],
    remedy: "Check the repository's name, then give the pod a pull secret that can read it.",
};

pub const RATE_LIMITED: Cause = Cause {
    id: "image.rate-limited",
    reason: "ImagePullBackOff",
    meaning: "The registry or the kubelet is throttling pulls.",
    retry: Retry::Helps("rate limits clear with time"),
    stage: Stage::Image,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::OtherImage,
    at_fault: AtFault::Unknown,
    details: &[],
    remedy: "WaitPolicy, pull with an account, or use a mirror.",
};

pub const UNREACHABLE: Cause = Cause {
    id: "image.registry-unreachable",
    reason: "ImagePullBackOff",
    meaning: "The node cannot reach the registry, or the registry is failing.",
    retry: Retry::Helps("outages and DNS faults often pass"),
    stage: Stage::Image,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::OtherImage,
    at_fault: AtFault::Container("image"),
    details: &["dns", "refused", "timeout", "server-error"],
    remedy: "Check the registry's host name, and the node's DNS, proxy and egress rules.",
};

pub const TLS: Cause = Cause {
    id: "image.tls",
    reason: "ImagePullBackOff",
    meaning: "The node does not trust the registry's certificate, or the registry speaks plain HTTP.",
    retry: Retry::Futile("the node's trust settings or the certificate must change"),
    stage: Stage::Image,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::OtherImage,
    at_fault: AtFault::Container("image"),
    details: &[],
    remedy: "Add the registry's CA to the nodes, or fix its certificate.",
};

pub const INVALID_NAME: Cause = Cause {
    id: "image.invalid-name",
    reason: "InvalidImageName",
    meaning: "The image reference is malformed, or is a short name that the node will not resolve.",
    retry: Retry::Futile("the reference must be corrected"),
    stage: Stage::Image,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::OtherImage,
    at_fault: AtFault::Container("image"),
    details: &[],
    remedy: "Write the image as REGISTRY/REPOSITORY:TAG, in lower case.",
};

pub const NEVER_PULL: Cause = Cause {
    id: "image.never-pull",
    reason: "ErrImageNeverPull",
    meaning: "The node lacks the image, and `imagePullPolicy: Never` forbids pulling it.",
    retry: Retry::Futile("the node still lacks the image"),
    stage: Stage::Image,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::OtherImage,
    at_fault: AtFault::Container("image"),
    details: &[],
    remedy: "Load the image onto the node, or allow pulling.",
};

pub const WRONG_PLATFORM: Cause = Cause {
    id: "image.wrong-platform",
    reason: "ImagePullBackOff",
    meaning: "The image was not built for the node's CPU architecture or operating system.",
    retry: Retry::Futile("the image still lacks this platform"),
    stage: Stage::Image,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::OtherImage,
    at_fault: AtFault::Container("image"),
    details: &[],
    remedy: "Publish the image for the node's platform, or select nodes that match it.",
};

pub const PULL_FAILED: Cause = Cause {
    id: "image.pull-failed",
    reason: "ImagePullBackOff",
    meaning: "The pull failed on the node's side: a signature policy, an unsupported format or damaged content.",
    retry: Retry::Futile("the image or the node's policy must change"),
    stage: Stage::Image,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::OtherImage,
    at_fault: AtFault::Container("image"),
    details: &[],
    remedy: "Read the quoted message; push the image again, or change the node's policy.",
};

pub const WAITING_REASONS: &[&str] = &[
    "ErrImagePull",
    "ImagePullBackOff",
    "InvalidImageName",
    "ErrImageNeverPull",
    "ImageInspectError",
    "RegistryUnavailable",
    "SignatureValidationFailed",
];

/// An error names the step that failed before its cause, so "failed to authorize: ... i/o timeout" is an outage. When
/// several credentials are tried, the one that got in and found no such tag outranks the refusal of the others.
pub const PULL_RULES: &[Rule] = &[
    Rule {
        cause: NEVER_PULL,
        inputs: &[Input::Pull],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&["pull policy of never", "errimageneverpull"]),
        advice: Advice::FromPull(never_pull),
        example: r#"Container image "reg.example/app:1" is not present with pull policy of Never"#,
    },
    Rule {
        cause: INVALID_NAME,
        inputs: &[Input::Pull],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&[
            "invalid reference format",
            "couldn't parse image",
            "must be lowercase",
            "invalid checksum digest",
            "invalidimagename",
            "short name mode is enforcing",
            "short-name *did not resolve",
            "short-name resolution enforced",
        ]),
        advice: Advice::FromPull(invalid_name),
        example: "couldn't parse image name: invalid reference format",
    },
    Rule {
        cause: WRONG_PLATFORM,
        inputs: &[Input::Pull],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&[
            "no match for platform",
            "no matching manifest for",
            "no image found in * for architecture",
            "cannot be used on this platform",
        ]),
        advice: Advice::FromPull(|cx, pull| wrong_platform(cx, pull.image)),
        example: "no match for platform in manifest: not found",
    },
    Rule {
        cause: RATE_LIMITED,
        inputs: &[Input::Pull],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&["pull qps exceeded"]),
        advice: Advice::FromPull(throttled),
        example: "pull QPS exceeded",
    },
    Rule {
        cause: RATE_LIMITED,
        inputs: &[Input::Pull],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&[
            "toomanyrequests*",
            "too many requests",
            "rate limit*",
            "rate exceeded",
            "data limit exceeded",
            "quota exceeded for quota metric",
            "over the account limit",
            "status: 429",
            "status code 429",
            "status code: 429",
        ]),
        advice: Advice::FromPull(rate_limited),
        example: "toomanyrequests: You have reached your pull rate limit",
    },
    Rule {
        cause: TLS,
        inputs: &[Input::Pull],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&["server gave http response to https client", "does not look like a tls handshake"]),
        advice: Advice::FromPull(plain_http),
        example: "http: server gave HTTP response to HTTPS client",
    },
    Rule {
        cause: TLS,
        inputs: &[Input::Pull],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(CERTIFICATE_FAULT),
        advice: Advice::FromPull(untrusted),
        example: "x509: certificate signed by unknown authority",
    },
    Rule {
        cause: PULL_FAILED,
        inputs: &[Input::Pull],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&[
            "source image rejected",
            "signaturevalidationfailed",
            "rejected by policy",
            "due to configured policy",
            "is blocked in",
            "is no longer supported since containerd",
            "schema 1 images",
            "manifest version 2, schema 1",
            "unexpected commit digest",
            "failed size validation",
            "failed to extract layer",
            "failed to register layer",
            "unsupported media type",
            "max depth exceeded",
        ]),
        advice: Advice::FromPull(rejected),
        example: "Source image rejected: A signature was required, but no signature exists",
    },
    // A proxy's page, in place of the registry's answer.
    Rule {
        cause: UNREACHABLE,
        inputs: &[Input::Pull],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&["unexpected media type text/html", "invalid character '<'"]),
        advice: Advice::FromPull(unreachable),
        example: "code = NotFound desc = unexpected media type text/html for sha256:0a1b: not found",
    },
    Rule {
        cause: NOT_FOUND,
        inputs: &[Input::Pull],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&[
            "manifest unknown",
            "name unknown",
            "blob unknown",
            "code = notfound",
            "manifest for * not found",
            "was deleted or has expired",
            "requested image not found",
            "not known to",
            "does not exist in the registry",
            "artifact *not found",
        ]),
        advice: Advice::FromPull(not_found),
        example: "reading manifest 1 in reg.example/app: manifest unknown",
    },
    Rule {
        cause: UNREACHABLE,
        inputs: &[Input::Pull],
        scope: RuleScope::Any,
        matcher: Matcher::Groups(&[NETWORK_FAULT, SERVER_FAULT, INTERRUPTED]),
        advice: Advice::FromPull(unreachable),
        example: "failed to authorize: dial tcp 192.0.2.1:443: i/o timeout",
    },
    Rule {
        cause: AUTH,
        inputs: &[Input::Pull],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&[
            "unauthorized*",
            "forbidden*",
            "*denied*",
            "authentication required",
            "authentication is required",
            "authorization failed",
            "no basic auth credentials",
            "invalid username/password",
            "bad credentials",
            "not authorized",
            "needed permissions",
            "payment required",
            "incorrect repository format",
            "status code 401",
            "status code 403",
            "status: 401",
            "status: 403",
        ]),
        advice: Advice::FromPull(refused),
        example: "failed to authorize: 401 Unauthorized",
    },
    Rule {
        cause: NOT_FOUND,
        inputs: &[Input::Pull],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&["not found", "status code 404", "status: 404"]),
        advice: Advice::FromPull(not_found),
        example: "reg.example/app:1: not found",
    },
];

/// A single-platform image pulls anywhere, and only fails once it runs.
pub const PLATFORM_RULES: &[Rule] = &[Rule {
    cause: WRONG_PLATFORM,
    inputs: &[Input::Log(Window::FinalError), Input::Start],
    scope: RuleScope::Any,
    matcher: Matcher::Phrases(&[
        "exec format error",
        "cpu does not support x86-64-v*",
        "does not match the host operating system",
    ]),
    advice: Advice::FromText(foreign_binary),
    example: "exec /usr/local/bin/python: exec format error",
}];

const INTERRUPTED: Phrases = &[
    "deadline exceeded",
    "context canceled",
    "registry is unavailable",
    "registryunavailable",
    "short read",
    "unexpected eof",
    "request canceled",
];

/// The kubelet's own throttle and an interrupted pull say nothing about the image.
const INCONCLUSIVE: Phrases = &["pull qps exceeded", "context canceled"];

pub fn explain_waiting(cx: &RuleContext, waiting: &Waiting) -> Finding {
    let in_status = Evidence::field("state.waiting.message", &waiting.message);
    // An event about another image belongs to another container, or to a spec that has since changed.
    let is_about_image = |message: &str| cx.image().is_none_or(|image| message.contains(&format!("{image}\"")));
    let events = cx.events_with(&["Failed", "InspectFailed", "ErrImageNeverPull"]);
    let in_events = events.filter(|event| is_about_image(&event.message)).map(Evidence::event);
    let mut quotes: Vec<Evidence> = std::iter::once(in_status.clone()).chain(in_events).collect();
    quotes.sort_by_key(|evidence| says(&evidence.text, INCONCLUSIVE));
    quotes.push(Evidence::field("state.waiting.reason", &waiting.reason));
    quotes.iter().find_map(|evidence| explain_pull(cx, cx.image(), evidence)).unwrap_or_else(|| {
        let detailed = quotes.into_iter().find(|evidence| evidence.text.starts_with("Failed to pull"));
        let summary =
            format!("image {} cannot be pulled, for a reason that nbv cannot tell", cx.image().unwrap_or_default());
        unknown(cx, summary).quoting(detailed.unwrap_or(in_status))
    })
}

/// The kubelet tells of a failed pull in an event a moment before the status shows it.
pub fn explain_latest_pull(cx: &RuleContext) -> Option<Finding> {
    let latest =
        cx.events_with(&["Failed", "Pulling", "Pulled"]).find(|event| !event.message.starts_with("Error: "))?;
    let is_its_own = cx.image().is_some_and(|image| latest.message.contains(&format!("{image}\"")));
    (latest.reason == "Failed" && is_its_own).then(|| explain_pull(cx, cx.image(), &Evidence::event(latest)))?
}

/// Explains a pull error from any runtime. Without `image`, it is taken from the message.
pub fn explain_pull(cx: &RuleContext, image: Option<&str>, evidence: &Evidence) -> Option<Finding> {
    let image = image.or_else(|| capture(pattern!(r#"image \\?"([^"\\]+)"#), &evidence.text)).unwrap_or("(unnamed)");
    let pull = Pull { image, registry: registry_of(image), evidence, wording: wording(&evidence.text, image) };
    explain(cx, RuleText::Pull(&pull))
}

fn wording(message: &str, image: &str) -> String {
    // CRI-O appends its attempt to pull the image as an artifact, and puts its mirrors' errors first.
    let message = message.split_once("; artifact err:").map_or(message, |(pull, _)| pull);
    let (mirrors, primary) = message
        .split_once("Mirrors also failed")
        .and_then(|(_, rest)| rest.rsplit_once("]): "))
        .unwrap_or(("", message));
    let decisive = if !mirrors.is_empty() && says(primary, &["is blocked in"]) { mirrors } else { primary };
    // A repository can be called `denied`, so names and URLs must not count as wording.
    let repository = ImageName::of(image).repository;
    let is_name = |word: &&str| {
        word.trim_matches(|c: char| !c.is_alphanumeric()) == image
            || word.contains("://")
            || word.trim_end_matches(':').contains(['/', ':']) && word.contains(repository)
    };
    let mask = |word| if is_name(&word) { if word.ends_with("\":") { "name\":" } else { "name" } } else { word };
    decisive.split_whitespace().map(mask).collect::<Vec<_>>().join(" ")
}

fn registry_of(image: &str) -> &str {
    ImageName::of(image).registry.unwrap_or("docker.io")
}

fn not_found(cx: &RuleContext, Pull { image, .. }: &Pull) -> Finding {
    let finding = Finding::new(NOT_FOUND, format!("image {image} does not exist"));
    correct_image(cx, finding, "push that tag, or correct the reference")
}

fn invalid_name(cx: &RuleContext, Pull { image, .. }: &Pull) -> Finding {
    let finding = Finding::new(INVALID_NAME, format!("{image} is not a usable image reference"));
    correct_image(cx, finding, "write it as REGISTRY/REPOSITORY:TAG")
}

fn throttled(_: &RuleContext, Pull { image, .. }: &Pull) -> Finding {
    Finding::new(RATE_LIMITED, format!("the kubelet is throttling its pull of {image}"))
        .advise("wait; if it keeps happening, raise the kubelet's registryPullQPS")
}

fn rate_limited(cx: &RuleContext, Pull { image, registry, .. }: &Pull) -> Finding {
    Finding::new(RATE_LIMITED, format!("{registry} is rate-limiting the pull of {image}")).suggest(
        "the kubelet keeps trying (a pull secret or a mirror avoids the limit); to wait for it:",
        wait_command(cx),
    )
}

fn unreachable(_: &RuleContext, Pull { image, registry, .. }: &Pull) -> Finding {
    Finding::new(UNREACHABLE, format!("the node cannot reach {registry} to pull {image}"))
        .advise(format!("check that {registry} is spelled right and up, and the node's DNS, proxy and egress rules"))
}

fn plain_http(_: &RuleContext, Pull { registry, .. }: &Pull) -> Finding {
    Finding::new(TLS, format!("{registry} speaks plain HTTP, and the node insists on TLS"))
        .advise(format!("serve {registry} over TLS, or list it as insecure in the nodes' runtime configuration"))
}

fn untrusted(_: &RuleContext, Pull { registry, .. }: &Pull) -> Finding {
    Finding::new(TLS, format!("the node does not accept the certificate of {registry}")).advise(format!(
        "add the CA of {registry} to the nodes' trust store, or fix its certificate; a pull secret cannot help"
    ))
}

fn never_pull(_: &RuleContext, Pull { image, .. }: &Pull) -> Finding {
    Finding::new(NEVER_PULL, format!("image {image} is not on the node, and imagePullPolicy is Never"))
        .advise("load the image onto the node, or set imagePullPolicy: IfNotPresent")
}

fn rejected(_: &RuleContext, Pull { image, .. }: &Pull) -> Finding {
    Finding::new(PULL_FAILED, format!("the node rejected image {image}"))
        .advise("push the image again in a form that the node's runtime and policy accept")
}

fn wait_command(cx: &RuleContext) -> String {
    cx.kubectl().nbv("diagnose", &[&cx.subject.noun(), &cx.subject.name, "--wait"])
}

fn correct_image(cx: &RuleContext, finding: Finding, advice: &str) -> Finding {
    let bare_pod = cx.pod.filter(|pod| pod.metadata.owner().is_none()).map(|pod| format!("pod/{}", pod.metadata.name));
    match (cx.editable_owner().or(bare_pod), cx.container) {
        (Some(target), Some(container)) => finding.suggest(
            format!("{advice}:"),
            cx.kubectl().command("set image", &[&target, &format!("{container}=IMAGE")]),
        ),
        _ => finding.advise(advice),
    }
}

fn refused(cx: &RuleContext, Pull { image, registry, evidence, .. }: &Pull) -> Finding {
    let mut finding = match says(
        &evidence.text,
        &["does not exist or may require", "or it may not exist", "requested access to the resource is denied"],
    ) {
        true => Finding::new(AUTH, format!("{registry} refused {image}: it is private, or does not exist"))
            .likely()
            .advise("check the repository's name and registry first"),
        false => Finding::new(AUTH, format!("{registry} refused the pull of {image}")),
    };
    let secrets: Vec<&str> =
        cx.pod.iter().flat_map(|pod| &pod.spec.image_pull_secrets).map(|secret| secret.name.as_str()).collect();
    if let Some(event) = cx.events_with(&["FailedToRetrieveImagePullSecret"]).next() {
        finding = finding.supported_by(Evidence::event(event));
        return finding.suggest(
            "a pull secret that the pod names is missing; see which exist:",
            cx.kubectl().command("get secrets", &[]),
        );
    }
    if cx.pod.is_some() && cx.container.is_none() {
        return finding
            .advise(format!("the node pulls this image itself, so give its runtime credentials for {registry}"));
    }
    if !secrets.is_empty() {
        return finding.advise(format!(
            "check that the pull secret {} is for {registry}, is valid and may read this repository",
            secrets.join(", ")
        ));
    }
    let server = format!("--docker-server={registry}");
    let arguments = ["pull-secret", &server, "--docker-username=USER"];
    let command =
        cx.kubectl().command("create secret docker-registry", &arguments) + " --docker-password=\"$PASSWORD\"";
    finding.suggest("create a pull secret, and name it under imagePullSecrets:", command)
}

fn wrong_platform(cx: &RuleContext, image: &str) -> Finding {
    let command = cx.cluster_kubectl().command("get nodes", &["-L", "kubernetes.io/arch"]);
    Finding::new(WRONG_PLATFORM, format!("image {image} was not built for the node's platform"))
        .suggest("publish it for that platform, or select nodes that match; to see theirs:", command)
}

fn foreign_binary(cx: &RuleContext, evidence: &Evidence) -> Option<Finding> {
    let finding = wrong_platform(cx, cx.image().unwrap_or("(unnamed)"));
    let is_ambiguous = says(&evidence.text, &["exec format error"]);
    Some(if is_ambiguous { finding.likely().note("a script without a #! line gives the same error") } else { finding })
}
