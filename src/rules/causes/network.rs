//! Pod sandboxes that cannot be set up.

use super::{config, image};
use crate::rules::causes::explain_refusal;
use crate::rules::{Cause, Evidence, Fallback, Finding, Retry, RuleContext, Stage, Wait};
use crate::text::{capture, pattern, says};

pub const ALL: &[Cause] = &[SANDBOX];

pub const SANDBOX: Cause = Cause {
    id: "network.sandbox",
    reason: "FailedCreatePodSandBox",
    meaning: "The node cannot set up the pod's sandbox, usually its network.",
    retry: Retry::Helps("a new pod may get another node or address"),
    stage: Stage::Network,
    wait: Wait::IfTransient,
    fallback: Fallback::None,
    remedy: "Check the CNI plugin on the node, and its free addresses.",
};

/// The sandbox is more than its network, so the message may name another cause altogether.
pub fn explain_sandbox(cx: &RuleContext) -> Option<Finding> {
    let event = cx.events_with(&["FailedCreatePodSandBox", "NetworkNotReady", "FailedCreatePodContainer"]).next()?;
    // The kubelet reports a node's unready network before it tries any mount.
    let mounts = cx.events_with(&["FailedMount", "FailedAttachVolume"]);
    let mut later_mounts = mounts.filter(|mount| mount.last_seen() > event.last_seen());
    if event.reason == "NetworkNotReady" && later_mounts.any(|mount| !says(&mount.message, &["not registered"])) {
        return None;
    }
    let evidence = Evidence::event(event);
    let is_pull =
        says(&event.message, &["sandbox image", "pulling image", "pull image", "initializing source docker://"]);
    let pull = is_pull.then(|| image::explain_pull(cx, None, &evidence)).flatten();
    Some(pull.or_else(|| explain_refusal(cx, &evidence)).unwrap_or_else(|| sandbox(cx, evidence)))
}

fn sandbox(cx: &RuleContext, evidence: Evidence) -> Finding {
    let finding = if let Some(handler) = capture(
        pattern!(r#"no runtime for "([^"]+)" is configured|failed to find runtime handler ([^ ]+)"#),
        &evidence.text,
    ) {
        Finding::new(
            config::INVALID,
            format!("the node has no runtime {handler}, which the pod's RuntimeClass asks for"),
        )
        .advise("install that runtime on the node, or correct runtimeClassName")
    } else if says(
        &evidence.text,
        &["failed to assign an ip", "no ip addresses available", "no available ip*", "range is full", "no more free"],
    ) {
        Finding::new(SANDBOX, "the node's network has no IP address left for the pod")
            .suggest("free addresses or enlarge the node's subnet; to see what it runs:", cx.describe_node_command())
    } else if !says(
        &evidence.text,
        &["*network*", "*cni*", "plugin*", "deadline*", "*timeout*", "timed out", "reserve*"],
    ) {
        Finding::new(SANDBOX, "the node's runtime cannot create the pod's sandbox")
            .retry(Retry::Unclear("it depends on the runtime's message"))
            .suggest("if the message is not about the pod's spec, check the node:", cx.describe_node_command())
    } else {
        Finding::new(SANDBOX, "the node cannot set up the pod's sandbox and network")
            .suggest("check the CNI plugin's pod on that node:", cx.describe_node_command())
    };
    finding.quoting(evidence)
}
