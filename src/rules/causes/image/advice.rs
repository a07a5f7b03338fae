//! What to say of each failed pull, and which object must change.

use super::{AUTH, INVALID_NAME, NEVER_PULL, NOT_FOUND, PULL_FAILED, RATE_LIMITED, TLS, UNREACHABLE, WRONG_PLATFORM};
use crate::k8s::{Kind, Subject};
use crate::rules::outage::SERVER_FAULT;
use crate::rules::{AtFault, Culprit, Evidence, Finding, Pull, RuleContext};
use crate::text::{Phrases, capture, pattern, says};

/// A resolver can refuse or time out too, and a gateway's timeout is its answer.
const OUTAGES: &[(&str, Phrases)] = &[
    ("dns", &["no such host", "server misbehaving", "name resolution", "not resolve", "not known", "tcp: lookup"]),
    ("server-error", SERVER_FAULT),
    ("refused", &["connection refused"]),
    ("timeout", &["timeout", "timed out", "deadline exceeded"]),
];

pub fn not_found(cx: &RuleContext, Pull { image, .. }: &Pull) -> Finding {
    let finding = Finding::new(NOT_FOUND, format!("image {image} does not exist"));
    correct_image(cx, finding, "push that tag, or correct the reference")
}

pub fn invalid_name(cx: &RuleContext, Pull { image, .. }: &Pull) -> Finding {
    let finding = Finding::new(INVALID_NAME, format!("{image} is not a usable image reference"));
    correct_image(cx, finding, "write it as REGISTRY/REPOSITORY:TAG")
}

pub fn throttled(cx: &RuleContext, Pull { image, .. }: &Pull) -> Finding {
    let finding = Finding::new(RATE_LIMITED, format!("the kubelet is throttling its pull of {image}"))
        .advise("wait; if it keeps happening, raise the kubelet's registryPullQPS");
    Finding { culprit: AtFault::Node.resolve(cx.snapshot, cx.subject, cx.pod, None), ..finding }
}

pub fn rate_limited(cx: &RuleContext, Pull { image, registry, .. }: &Pull) -> Finding {
    Finding::new(RATE_LIMITED, format!("{registry} is rate-limiting the pull of {image}")).suggest(
        "the kubelet keeps trying (a pull secret or a mirror avoids the limit); to wait for it:",
        wait_command(cx),
    )
}

pub fn unreachable(cx: &RuleContext, Pull { image, registry, wording, .. }: &Pull) -> Finding {
    let detail = OUTAGES.iter().find(|(_, phrases)| says(wording, phrases)).map(|(detail, _)| *detail);
    let (how, advice) = match detail {
        _ if says(wording, &["proxyconnect"]) => {
            (": its proxy cannot be reached", "check the proxy that the node's container runtime uses".to_owned())
        }
        Some("dns") => {
            (": the name does not resolve", format!("check the spelling of {registry}, then the node's DNS"))
        }
        Some("refused") => (": the connection is refused", format!("check the port of {registry}, and that it is up")),
        Some("timeout") => (
            ": the connection times out",
            format!("check the address {registry}, and the node's proxy and egress rules"),
        ),
        Some(_) => (": the registry is failing", format!("wait for {registry} to recover, or pull from a mirror")),
        None => {
            ("", format!("check that {registry} is spelled right and up, and the node's DNS, proxy and egress rules"))
        }
    };
    let finding = Finding::new(UNREACHABLE, format!("the node cannot reach {registry} to pull {image}{how}"));
    let finding = Finding { detail: detail.map(str::to_owned), ..finding.advise(advice) };
    match says(wording, &["no such host", "connection refused"]) && cx.editable_owner().is_some() {
        true => correct_image(cx, finding, "if the reference is wrong, correct it"),
        false => finding,
    }
}

pub fn plain_http(_: &RuleContext, Pull { registry, .. }: &Pull) -> Finding {
    Finding::new(TLS, format!("{registry} speaks plain HTTP, and the node insists on TLS"))
        .advise(format!("serve {registry} over TLS, or list it as insecure in the nodes' runtime configuration"))
}

pub fn untrusted(_: &RuleContext, Pull { registry, .. }: &Pull) -> Finding {
    Finding::new(TLS, format!("the node does not accept the certificate of {registry}")).advise(format!(
        "add the CA of {registry} to the nodes' trust store, or fix its certificate; a pull secret cannot help"
    ))
}

pub fn never_pull(_: &RuleContext, Pull { image, .. }: &Pull) -> Finding {
    Finding::new(NEVER_PULL, format!("image {image} is not on the node, and imagePullPolicy is Never"))
        .advise("load the image onto the node, or set imagePullPolicy: IfNotPresent")
}

pub fn rejected(_: &RuleContext, Pull { image, .. }: &Pull) -> Finding {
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

pub fn refused(cx: &RuleContext, Pull { image, registry, evidence, .. }: &Pull) -> Finding {
    let may_not_exist = says(
        &evidence.text,
        &["does not exist or may require", "or it may not exist", "requested access to the resource is denied"],
    );
    let finding = match may_not_exist {
        true => Finding::new(AUTH, format!("{registry} refused {image}: it is private, or does not exist"))
            .likely()
            .advise("check the repository's name and registry first"),
        false => Finding::new(AUTH, format!("{registry} refused the pull of {image}")),
    };
    let secret = |name: &str| Culprit::new(Subject::new(Kind::SECRET, &cx.subject.namespace, name));
    if let Some(event) = cx.events_with(&["FailedToRetrieveImagePullSecret"]).next() {
        let mut finding = finding.supported_by(Evidence::event(event));
        let Some(name) = capture(pattern!(r"secrets \(([^ ,)]+)"), &event.message) else {
            let list = cx.kubectl().command("get secrets", &[]);
            return finding.suggest("a pull secret that the pod names is missing; see which exist:", list);
        };
        finding.summary += &format!(", and the pull secret {name} is missing");
        return finding.blaming(secret(name)).suggest("create that secret:", create_secret(cx, name, registry));
    }
    if cx.pod.is_some() && cx.container.is_none() {
        return finding
            .advise(format!("the node pulls this image itself, so give its runtime credentials for {registry}"));
    }
    // OpenShift gives every pod a secret for its own registry.
    let named = cx.pod.iter().flat_map(|pod| &pod.spec.image_pull_secrets).map(|secret| secret.name.as_str());
    let (own, secrets): (Vec<&str>, Vec<&str>) = named.partition(|name| name.contains("-dockercfg-"));
    let culprit = match (secrets.as_slice(), cx.pod) {
        _ if may_not_exist => None,
        ([name], _) => Some(secret(name)),
        (_, pod) => pod.map(|pod| Culprit::in_pod_spec(cx.snapshot, pod, "imagePullSecrets")),
    };
    let finding = Finding { culprit, ..finding };
    let secrets = if secrets.is_empty() && registry.contains("openshift-image-registry") { own } else { secrets };
    if !secrets.is_empty() {
        return finding.advise(format!(
            "check that the pull secret {} is for {registry}, is valid and may read this repository",
            secrets.join(", ")
        ));
    }
    finding.suggest(
        "create a pull secret, and name it under imagePullSecrets:",
        create_secret(cx, "pull-secret", registry),
    )
}

fn create_secret(cx: &RuleContext, name: &str, registry: &str) -> String {
    let arguments = [name, &format!("--docker-server={registry}"), "--docker-username=USER"];
    cx.kubectl().command("create secret docker-registry", &arguments) + " --docker-password=\"$PASSWORD\""
}

pub fn wrong_platform(cx: &RuleContext, image: &str) -> Finding {
    let command = cx.cluster_kubectl().command("get nodes", &["-L", "kubernetes.io/arch"]);
    Finding::new(WRONG_PLATFORM, format!("image {image} was not built for the node's platform"))
        .suggest("publish it for that platform, or select nodes that match; to see theirs:", command)
}

pub fn foreign_binary(cx: &RuleContext, evidence: &Evidence) -> Option<Finding> {
    let finding = wrong_platform(cx, cx.image().unwrap_or("(unnamed)"));
    let is_ambiguous = says(&evidence.text, &["exec format error"]);
    Some(if is_ambiguous { finding.likely().note("a script without a #! line gives the same error") } else { finding })
}
