//! Pod sandboxes that cannot be set up.

use super::{config, explain_message, image};
use crate::rules::{
    Advice, AtFault, Cause, Evidence, Fallback, Finding, Input, Matcher, Retry, Rule, RuleContext, RuleScope, Stage,
    WaitPolicy,
};
use crate::text::{capture, pattern, says};

pub const ALL: &[Cause] = &[SANDBOX];

pub const SANDBOX: Cause = Cause {
    id: "network.sandbox",
    reason: "FailedCreatePodSandBox",
    meaning: "The node cannot set up the pod's sandbox, usually its network.",
    retry: Retry::Helps("a new pod may get another node or address"),
    stage: Stage::Network,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Node,
    details: &[],
    remedy: "Check the CNI plugin on the node, and its free addresses.",
};

pub const RULES: &[Rule] = &[
    Rule {
        cause: config::INVALID,
        inputs: &[Input::Sandbox],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&["no runtime for", "failed to find runtime handler"]),
        advice: Advice::FromText(missing_runtime),
        example: r#"failed to get sandbox runtime: no runtime for "gvisor" is configured"#,
    },
    Rule {
        cause: SANDBOX,
        inputs: &[Input::Sandbox],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&[
            "failed to assign an ip",
            "no ip addresses available",
            "no available ip*",
            "range is full",
            "no more free",
        ]),
        advice: Advice::FromText(no_address),
        example: "failed to allocate for range 0: no IP addresses available in range set",
    },
    Rule {
        cause: SANDBOX,
        inputs: &[Input::Sandbox],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&[
            "*network*",
            "*cni*",
            "plugin*",
            "deadline*",
            "*timeout*",
            "timed out",
            "reserve*",
        ]),
        advice: Advice::FromText(no_network),
        example: r#"failed to setup network for sandbox: plugin type="calico" failed (add)"#,
    },
    Rule {
        cause: SANDBOX,
        inputs: &[Input::Sandbox],
        scope: RuleScope::Any,
        matcher: Matcher::None,
        advice: Advice::FromText(other_failure),
        example: "failed to create shim task: OCI runtime create failed",
    },
];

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
    pull.or_else(|| explain_message(cx, Input::Sandbox, &evidence))
}

fn missing_runtime(_: &RuleContext, evidence: &Evidence) -> Option<Finding> {
    let named = pattern!(r#"no runtime for "([^"]+)" is configured|failed to find runtime handler ([^ ]+)"#);
    let handler = capture(named, &evidence.text)?;
    let summary = format!("the node has no runtime {handler}, which the pod's RuntimeClass asks for");
    Some(Finding::new(config::INVALID, summary).advise("install that runtime on the node, or correct runtimeClassName"))
}

fn no_address(cx: &RuleContext, _: &Evidence) -> Option<Finding> {
    let finding = Finding::new(SANDBOX, "the node's network has no IP address left for the pod");
    Some(
        finding
            .suggest("free addresses or enlarge the node's subnet; to see what it runs:", cx.describe_node_command()),
    )
}

fn no_network(cx: &RuleContext, _: &Evidence) -> Option<Finding> {
    let finding = Finding::new(SANDBOX, "the node cannot set up the pod's sandbox and network");
    Some(finding.suggest("check the CNI plugin's pod on that node:", cx.describe_node_command()))
}

fn other_failure(cx: &RuleContext, _: &Evidence) -> Option<Finding> {
    let finding = Finding::new(SANDBOX, "the node's runtime cannot create the pod's sandbox")
        .retry(Retry::Unclear("it depends on the runtime's message"));
    Some(finding.suggest("if the message is not about the pod's spec, check the node:", cx.describe_node_command()))
}
