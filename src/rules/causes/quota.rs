//! Namespace quotas and limit ranges.

use crate::k8s::Quantity;
use crate::rules::{
    Advice, AtFault, Cause, Evidence, Fallback, Finding, Input, Matcher, Retry, Rule, RuleContext, RuleScope,
    SHORT_RESOURCE, Stage, WaitPolicy,
};
use crate::text::{capture, pattern};

pub const ALL: &[Cause] = &[EXCEEDED];

pub const EXCEEDED: Cause = Cause {
    id: "quota.exceeded",
    reason: "FailedCreate",
    meaning: "A ResourceQuota refused the pod.",
    retry: Retry::Helps("room frees up as other pods finish"),
    stage: Stage::Quota,
    wait: WaitPolicy::IfTransient,
    fallback: Fallback::None,
    at_fault: AtFault::Unknown,
    details: &[SHORT_RESOURCE],
    remedy: "Free quota in the namespace, lower the request, or raise the quota.",
};

pub const RULES: &[Rule] = &[
    Rule {
        cause: EXCEEDED,
        inputs: &[Input::Admission],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&["failed quota*must specify"]),
        advice: Advice::FromText(unset),
        example: r#"pods "it" is forbidden: failed quota: compute: must specify limits.cpu for: main"#,
    },
    Rule {
        cause: EXCEEDED,
        inputs: &[Input::Admission],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&["requested: *, limited: "]),
        advice: Advice::FromText(never_fits),
        example: "exceeded quota: compute, requested: cpu=4, used: cpu=0, limited: cpu=2",
    },
    Rule {
        cause: EXCEEDED,
        inputs: &[Input::Admission],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&["exceeded quota:", "failed quota:", "unknown for quota:"]),
        advice: Advice::FromText(no_room),
        example: "exceeded quota: compute, requested: cpu=1, used: cpu=2, limited: cpu=2",
    },
    Rule {
        cause: EXCEEDED,
        inputs: &[Input::Admission],
        scope: RuleScope::Any,
        matcher: Matcher::Phrases(&[
            "usage per container is",
            "usage per pod is",
            "limit to request ratio",
            "insufficient quota to match these scopes",
        ]),
        advice: Advice::FromText(out_of_range),
        example: r#"pods "it" is forbidden: maximum cpu usage per Container is 1, but limit is 2"#,
    },
];

fn unset(_: &RuleContext, evidence: &Evidence) -> Option<Finding> {
    let name = quota_in(evidence).unwrap_or_default();
    let finding = Finding::new(EXCEEDED, format!("quota {name} demands requests or limits that the pod does not set"))
        .retry(Retry::Futile("the pod still does not set them"));
    Some(finding.advise("set the quoted requests and limits on every container, or add a LimitRange with defaults"))
}

fn never_fits(cx: &RuleContext, evidence: &Evidence) -> Option<Finding> {
    let (resource, name) = (beyond_whole_quota(&evidence.text)?, quota_in(evidence).unwrap_or_default());
    let finding = Finding::new(EXCEEDED, format!("the pod asks for more {resource} than all of quota {name}"))
        .retry(Retry::Futile("it would not fit even an unused quota"));
    Some(finding.suggest("lower the request, or have the quota raised:", describe(cx, "resourcequota", evidence)))
}

fn no_room(cx: &RuleContext, evidence: &Evidence) -> Option<Finding> {
    let finding = Finding::new(EXCEEDED, format!("quota {} has no room for the pod", quota_in(evidence)?));
    let command = describe(cx, "resourcequota", evidence);
    Some(finding.suggest("free some of it, lower the request, or have it raised:", command))
}

fn out_of_range(cx: &RuleContext, evidence: &Evidence) -> Option<Finding> {
    let finding = Finding::new(EXCEEDED, "the pod's resources are outside what the namespace allows")
        .retry(Retry::Futile("the same resources are refused again"));
    let command = describe(cx, "limitrange,resourcequota", evidence);
    Some(finding.suggest("bring the requests and limits within these bounds:", command))
}

fn quota_in(evidence: &Evidence) -> Option<&str> {
    capture(pattern!(r"(?:exceeded|failed) quota: ([^ ,:]+)|unknown for quota: ([^ ,:]+)"), &evidence.text)
}

fn describe(cx: &RuleContext, kinds: &str, evidence: &Evidence) -> String {
    cx.kubectl().command("describe", &[kinds].into_iter().chain(quota_in(evidence)).collect::<Vec<_>>())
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
