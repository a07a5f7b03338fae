//! The defaults and bounds of LimitRanges. The server tells only the first pod's first fault, knows none of the
//! input's, and says nothing to those who may not create pods.

use serde::Deserialize;
use serde_json::Value;

use super::pods::PlannedPod;
use super::{Plan, Results, field};
use crate::gang::peak_of;
use crate::k8s::{Kind, Quantity, Requirements, Resources, api_structs};
use crate::rules::causes::config::INVALID;
use crate::rules::causes::quota::EXCEEDED;
use crate::rules::{Evidence, Finding, Retry};
use crate::text::says;

api_structs! {
    pub struct Limits {
        pub r#type: String,
        pub min: Resources,
        pub max: Resources,
        pub default: Resources,
        pub default_request: Resources,
        pub max_limit_request_ratio: Resources,
    }
}

pub fn is_refusal(message: &str) -> bool {
    says(message, &["usage per container is", "usage per pod is", "limit to request ratio"])
}

/// Whether the input adds or changes one, so that what the server says of resources no longer holds.
pub fn are_changed(plan: &Plan, namespace: &str) -> bool {
    plan.of_kind(Kind::LIMIT_RANGE).any(|it| it.subject.namespace == namespace && it.changes_spec())
}

/// Each item of each LimitRange, with the range's name.
fn limits_in<'p>(plan: &'p Plan, namespace: &str, kind: &str) -> Vec<(&'p str, Limits)> {
    let items = |range: &'p Value| {
        let limits = Vec::<Limits>::deserialize(&range["spec"]["limits"]).unwrap_or_default();
        limits.into_iter().filter(|it| it.r#type == kind).map(move |it| (super::plan::name_of(range), it))
    };
    plan.all_in(Kind::LIMIT_RANGE, namespace).0.into_iter().flat_map(items).collect()
}

/// Fills in what the server would, in its order. For a pod that it has admitted, only the input's ranges add anything.
pub fn add_defaults(plan: &mut Plan) {
    for position in 0..plan.pods.len() {
        let pod = &plan.pods[position];
        let ranges: Vec<Limits> = limits_in(plan, pod.namespace(), "Container").into_iter().map(|(_, it)| it).collect();
        let containers: Vec<(String, Requirements)> =
            pod.containers().into_iter().map(|(at, it)| (at, requirements(it))).collect();
        let pod = &mut plan.pods[position];
        for (container, own) in containers {
            let mut fill = |bound: &str, amounts: &Resources| {
                for (resource, amount) in amounts.iter() {
                    let path = field::join(&format!("{container}.resources.{bound}"), resource);
                    pod.default_to(&path, amount.text(resource).into());
                }
            };
            fill("requests", &own.limits);
            for it in &ranges {
                [&it.default, &it.max].into_iter().for_each(|amounts| fill("limits", amounts));
                [&it.default_request, &it.default, &it.max, &it.min]
                    .into_iter()
                    .for_each(|amounts| fill("requests", amounts));
            }
        }
    }
}

fn requirements(container: &Value) -> Requirements {
    Requirements::deserialize(&container["resources"]).unwrap_or_default()
}

pub fn check(plan: &Plan, results: &mut Results) {
    for pod in &plan.pods {
        let reply = plan.all_in(Kind::LIMIT_RANGE, pod.namespace()).1;
        if !pod.admission.is_judged {
            results.unanswered(
                reply,
                "list the LimitRanges of namespace",
                pod.namespace(),
                "their defaults and bounds",
            );
        }
        if pod.timing == super::pods::Timing::Started {
            continue;
        }
        for (container, json) in pod.containers() {
            let (own, who) = (requirements(json), format!("container {}", json["name"].as_str().unwrap_or_default()));
            for (range, limits) in limits_in(plan, pod.namespace(), "Container") {
                for (path, finding) in breaches(&own, &who, range, &limits) {
                    add(results, pod, plan.in_pod(pod, &format!("{container}.resources.{path}"), finding));
                }
            }
            above_default(plan, pod, &container, &own, results);
        }
        let view = pod.view();
        let requests = peak_of(&view, |it| it.resources.requests.clone());
        let whole = Requirements { requests, limits: peak_of(&view, |it| it.resources.limits.clone()) };
        for (range, limits) in limits_in(plan, pod.namespace(), "Pod") {
            let found = breaches(&whole, "the pod", range, &limits).into_iter();
            found.for_each(|(_, finding)| add(results, pod, plan.in_pod(pod, "spec.containers", finding)));
        }
        for (path, claim) in &pod.claim_templates {
            for finding in of_claim(plan, pod.namespace(), claim) {
                results.add_for(pod, plan.owner(pod).at(&format!("{path}.spec.resources.requests.storage"), finding));
            }
        }
    }
    for claim in plan.of_kind(Kind::PVC).filter(|claim| claim.live.is_none()) {
        let found = of_claim(plan, &claim.subject.namespace, &claim.json).into_iter();
        found.for_each(|finding| results.add(claim.at("spec.resources.requests.storage", finding)));
    }
}

/// An operator may set resources that the manifest leaves out.
fn add(results: &mut Results, pod: &PlannedPod, finding: Finding) {
    if pod.is_partial { results.warn(finding.likely()) } else { results.add_for(pod, finding) }
}

fn of_claim(plan: &Plan, namespace: &str, claim: &Value) -> Vec<Finding> {
    let requests = requirements(&claim["spec"]).requests;
    let own = Requirements { limits: requests.clone(), requests };
    let ranges = limits_in(plan, namespace, "PersistentVolumeClaim").into_iter();
    ranges.flat_map(|(range, limits)| breaches(&own, "the claim", range, &limits)).map(|(_, finding)| finding).collect()
}

/// A request above a limit that the user never wrote makes the pod invalid.
fn above_default(plan: &Plan, pod: &PlannedPod, container: &str, own: &Requirements, results: &mut Results) {
    let written = requirements(field::get(&pod.written, container)).limits;
    for (resource, limit) in own.limits.iter().filter(|(resource, _)| !written.contains_key(*resource)) {
        if let Some(request) = own.requests.get(resource).filter(|request| *request > limit) {
            let (request, limit) = (request.text(resource), limit.text(resource));
            let summary =
                format!("the {resource} request of {request} is above the namespace's default limit of {limit}");
            let finding =
                Finding::new(INVALID, summary).advise(format!("set a {resource} limit of at least {request}"));
            let path = format!("{container}.resources.requests");
            add(results, pod, plan.in_pod(pod, &path, finding.quoting(plan.quote(pod, &path))));
        }
    }
}

/// Each with its path below `resources`.
fn breaches(own: &Requirements, who: &str, range: &str, limits: &Limits) -> Vec<(String, Finding)> {
    let mut found = Vec::new();
    let mut add = |bound: &str, resource: &str, rule: &str, allowed: Quantity, how: String| {
        let finding = Finding::new(EXCEEDED, format!("{who} {how}, which LimitRange {range} does not allow"))
            .detail(resource)
            .retry(Retry::Futile("the same resources are refused again"))
            .quoting(Evidence::field(
                format!("limitrange {range}"),
                format!("{rule} {resource}: {}", allowed.text(resource)),
            ))
            .advise("bring the requests and limits within its bounds");
        found.push((field::join(bound, resource), finding));
    };
    let has = |bound: &str, resource: &str, amount: Option<&Quantity>| match amount {
        Some(amount) => format!("has a {resource} {bound} of {}", amount.text(resource)),
        None => format!("has no {resource} {bound}"),
    };
    for (resource, min) in limits.min.iter() {
        let request = own.requests.get(resource);
        if request.is_none_or(|request| request < min) {
            add("requests", resource, "min", *min, has("request", resource, request));
        }
    }
    for (resource, max) in limits.max.iter() {
        let limit = own.limits.get(resource);
        if limit.is_none_or(|limit| limit > max) {
            add("limits", resource, "max", *max, has("limit", resource, limit));
        }
    }
    for (resource, ratio) in limits.max_limit_request_ratio.iter() {
        let is_within = own.requests.get(resource).zip(own.limits.get(resource)).is_some_and(|(request, limit)| {
            limit.milli().saturating_mul(1000) <= request.milli().saturating_mul(ratio.milli())
        });
        if !is_within {
            add(
                "limits",
                resource,
                "maxLimitRequestRatio",
                *ratio,
                format!("has a {resource} limit far above its request"),
            );
        }
    }
    found
}
