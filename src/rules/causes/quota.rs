//! Namespace quotas and limit ranges.

use crate::k8s::Quantity;
use crate::rules::{Cause, Evidence, Fallback, Finding, Retry, RuleContext, Stage, Wait};
use crate::text::{capture, pattern, says};

pub const ALL: &[Cause] = &[EXCEEDED];

pub const EXCEEDED: Cause = Cause {
    id: "quota.exceeded",
    reason: "FailedCreate",
    meaning: "A ResourceQuota refused the pod.",
    retry: Retry::Helps("room frees up as other pods finish"),
    stage: Stage::Quota,
    wait: Wait::IfTransient,
    fallback: Fallback::None,
    remedy: "Free quota in the namespace, lower the request, or raise the quota.",
};

pub fn explain(cx: &RuleContext, evidence: &Evidence) -> Option<Finding> {
    let message = evidence.text.as_str();
    let quota = capture(pattern!(r"(?:exceeded|failed) quota: ([^ ,:]+)|unknown for quota: ([^ ,:]+)"), message);
    let describe = |kind: &str| cx.kubectl().command("describe", &[kind].into_iter().chain(quota).collect::<Vec<_>>());
    let name = quota.unwrap_or_default();
    let finding = if says(message, &["failed quota*must specify"]) {
        Finding::new(EXCEEDED, format!("quota {name} demands requests or limits that the pod does not set"))
            .retry(Retry::Futile("the pod still does not set them"))
            .advise("set the quoted requests and limits on every container, or add a LimitRange with defaults")
    } else if let Some(resource) = beyond_whole_quota(message) {
        Finding::new(EXCEEDED, format!("the pod asks for more {resource} than all of quota {name}"))
            .retry(Retry::Futile("it would not fit even an unused quota"))
            .suggest("lower the request, or have the quota raised:", describe("resourcequota"))
    } else if quota.is_some() {
        Finding::new(EXCEEDED, format!("quota {name} has no room for the pod"))
            .suggest("free some of it, lower the request, or have it raised:", describe("resourcequota"))
    } else if says(
        message,
        &[
            "usage per container is",
            "usage per pod is",
            "limit to request ratio",
            "insufficient quota to match these scopes",
        ],
    ) {
        Finding::new(EXCEEDED, "the pod's resources are outside what the namespace allows")
            .retry(Retry::Futile("the same resources are refused again"))
            .suggest("bring the requests and limits within these bounds:", describe("limitrange,resourcequota"))
    } else {
        return None;
    };
    Some(finding.quoting(evidence.clone()))
}

/// From `requested: cpu=4,pods=1, used: ..., limited: cpu=2,pods=9`, the resource that can never fit.
fn beyond_whole_quota(message: &str) -> Option<&str> {
    let (_, [requested, limited]) =
        pattern!(r"requested: ([^ ]+), used: [^ ]*, limited: ([^ ]+)").captures(message)?.extract();
    let limit_of = |resource: &str| amounts(limited).find(|(name, _)| *name == resource).map(|(_, limit)| limit);
    amounts(requested)
        .find(|(resource, asked)| limit_of(resource).is_some_and(|limit| *asked > limit))
        .map(|(resource, _)| resource)
}

fn amounts(list: &str) -> impl Iterator<Item = (&str, Quantity)> {
    list.split(',')
        .filter_map(|pair| pair.split_once('='))
        .filter_map(|(resource, amount)| Some((resource, amount.parse().ok()?)))
}
