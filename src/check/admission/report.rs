//! Turns the server's refusals into findings, with the causes that a diagnosis would give them.

use serde_json::Value;

use super::invalid::{self, Rejected};
use super::pods::REFERENCES;
use super::{HIDES, missing_namespace};
use crate::check::plan::Submitted;
use crate::check::pods::{PlannedPod, Timing};
use crate::check::{Plan, Results, field, limit_ranges, pod_security, references};
use crate::k8s::{Kind, Subject};
use crate::rules::causes::config::INVALID;
use crate::rules::causes::quota::EXCEEDED;
use crate::rules::causes::security::ADMISSION_DENIED;
use crate::rules::causes::{UNKNOWN, explain_admission_error};
use crate::rules::{Evidence, Finding, RuleContext};
use crate::text::{headline, says};

pub fn report(plan: &Plan, results: &mut Results) {
    for object in &plan.objects {
        check_namespace(plan, object, results);
        for message in object.admission.refusals.iter().filter(|message| missing_namespace(message).is_none()) {
            let message = plan.without_secrets(message);
            // A new pod is tried again as one, which goes on past the first refusal.
            let is_tried_as_pod = object.subject.kind == Kind::POD && object.live.is_none() && object.plural.is_some();
            if invalid::is_invalid(&message) {
                let fields = invalid::split(&message, &object.json).into_iter();
                fields.for_each(|it| results.add(object.at(&it.path, of_field(plan, object, &it))));
            } else if !is_tried_as_pod {
                of_object(plan, object, &message, results);
            }
        }
    }
    for pod in &plan.pods {
        pod.admission.refusals.iter().for_each(|message| of_pod(plan, pod, &plan.without_secrets(message), results));
        let is_on_openshift = plan.namespace(pod.namespace()).is_ok_and(pod_security::is_of_openshift);
        if is_on_openshift && pod.admission.is_judged && plan.owner(pod).subject.kind != Kind::POD {
            let why = "a dry run may also use those that you are allowed";
            let hides = "a refusal that only its service account would meet";
            results.skipped("be sure of the SCCs of", &plan.owner(pod).subject, why, hides);
        }
    }
}

/// A missing namespace is told of once, at the first object that needs it.
fn check_namespace(plan: &Plan, object: &Submitted, results: &mut Results) {
    let name = &object.subject.namespace;
    let namespace = Subject::new(Kind::NAMESPACE, "", name);
    let was_refused = object.admission.refusals.iter().any(|message| missing_namespace(message).is_some());
    if name.is_empty() || !(was_refused || plan.facts.get(&namespace).is_absent()) {
        return;
    }
    if plan.submitted(&namespace).is_some() {
        return results.skipped("ask the policies of", namespace, "the input has yet to create it", HIDES);
    }
    let is_told = |finding: &Finding| finding.culprit.as_ref().is_some_and(|it| it.object == namespace);
    if !results.findings.iter().any(is_told) {
        let create = plan.kubectl("").command("create namespace", &[name]);
        let finding = references::missing(plan, &namespace, INVALID).or_suggest("create it first:", create);
        results.add(object.at("metadata.namespace", finding));
    }
}

fn of_field(plan: &Plan, object: &Submitted, Rejected { path, problem }: &Rejected) -> Finding {
    let key = field::by_name(&object.json, path);
    let key = key.rsplit_once("spec.").map_or(key.as_str(), |(_, key)| key);
    let what = if key.is_empty() { object.subject.local() } else { key.to_owned() };
    let finding = Finding::new(INVALID, format!("the server rejects {what}: {}", headline(problem)))
        .quoting(Evidence::field("dry run", format!("{path}: {problem}").trim_start_matches(": ")));
    if says(problem, &["immutable", "may not change", "updates to * are forbidden"]) {
        let delete = plan.kubectl(&object.subject.namespace).command("delete", &[&object.subject.kubectl_name()]);
        let finding =
            finding.advise(format!("{} exists, so leave that field as it is, or use a new name", object.subject));
        return finding.or_suggest("delete it first, with all that it holds:", delete);
    }
    finding.advise(if problem == "unknown field" {
        "correct its spelling or its indentation"
    } else {
        "correct that field"
    })
}

fn explain(plan: &Plan, subject: &Subject, message: &str) -> Finding {
    let (cx, evidence) = (RuleContext::without_pod(&plan.snapshot, subject), Evidence::field("dry run", message));
    explain_admission_error(&cx, &evidence).unwrap_or_else(|| {
        Finding::new(UNKNOWN, "the server refuses it").quoting(evidence).advise("change it as the quoted message asks")
    })
}

/// The rules speak of a pod, so only their cause is kept for any other object.
fn of_object(plan: &Plan, object: &Submitted, message: &str, results: &mut Results) {
    let (subject, finding) = (&object.subject, explain(plan, &object.subject, message));
    let refused = |by: &str| format!("{by} refuses {}", subject.local());
    let (path, finding) = match finding.cause {
        cause if cause == INVALID && object.plural.is_none() => ("apiVersion", finding),
        cause
            if cause == EXCEEDED
                && (results.about(subject, cause).next().is_some() || has_own_limits(plan, subject)) =>
        {
            return;
        }
        cause if cause == EXCEEDED => ("", Finding { summary: refused("a quota or a LimitRange"), ..finding }),
        cause if cause == ADMISSION_DENIED => {
            let finding = Finding { summary: refused("admission"), actions: Vec::new(), ..finding };
            ("", finding.advise("change it as the quoted message asks"))
        }
        _ => ("", Finding { summary: finding.summary.replace("no pod can", "it cannot"), ..finding }),
    };
    results.add(object.at(path, finding));
}

fn of_pod(plan: &Plan, pod: &PlannedPod, message: &str, results: &mut Results) {
    let owner = plan.owner(pod);
    if owner.subject.kind == Kind::POD && owner.live.is_some() {
        return;
    }
    if invalid::is_invalid(message) {
        // The owner's refusal is about the same fields, and what nbv pieced together may be invalid by itself.
        if !pod.is_partial
            && !owner.admission.refusals.iter().any(|it| invalid::is_invalid(it) && !invalid::has_unknown_fields(it))
        {
            for it in invalid::split(message, &pod.written) {
                add_new(pod, plan.in_pod(pod, &it.path, of_field(plan, owner, &it)), results);
            }
        }
        return;
    }
    let mut finding = explain(plan, &owner.subject, message);
    if let Some((_, key)) = REFERENCES.iter().find(|(words, _)| says(message, words)) {
        if let Some(it) = references::of_spec(pod, key).filter(|it| !references::is_supplied(plan, pod, &it.object)) {
            add_new(pod, plan.in_pod(pod, &it.path, finding), results);
        }
        return;
    }
    let mut path = "spec".to_owned();
    if finding.cause == EXCEEDED {
        // The server counts one new pod on top of those that an update replaces.
        let is_about_room = !limit_ranges::is_refusal(message) && !says(message, &["must specify"]);
        let is_own_count_better = is_about_room && (owner.live.is_some() || pod.timing != Timing::AtOnce);
        if is_own_count_better
            || has_own_limits(plan, &owner.subject)
            || results.about(&owner.subject, EXCEEDED).next().is_some()
        {
            return;
        }
        finding.culprit = finding.culprit.filter(|it| it.object != owner.subject);
        path = pod.containers().first().map_or(path, |(container, _)| format!("{container}.resources"));
    } else if says(message, &["violates podsecurity"]) {
        if pod_security::is_changed_by_input(plan, pod.namespace()) {
            return;
        }
        path = pod_security::first_field(plan, pod).unwrap_or(path);
    }
    let finding = plan.in_pod(pod, &path, finding);
    match pod.is_partial {
        true => results.warn(finding.likely().note("its operator may add what the policy asks for")),
        false => results.add_for(pod, finding),
    }
}

/// Unless another check has found fault with that field already.
fn add_new(pod: &PlannedPod, finding: Finding, results: &mut Results) {
    let is_known = |subject| results.about(subject, finding.cause).any(|known| known.location == finding.location);
    if !finding.subjects.iter().any(is_known) {
        results.add_for(pod, finding);
    }
}

/// Whether the input sets quotas or LimitRanges there, which the server does not know yet.
fn has_own_limits(plan: &Plan, subject: &Subject) -> bool {
    let is_changed =
        |it: &Submitted| it.updated.zip(it.live).is_none_or(|(new, old): (&Value, _)| new["spec"] != old["spec"]);
    let mut limits = plan.of_kind(Kind::QUOTA).chain(plan.of_kind(Kind::LIMIT_RANGE));
    limits.any(|it| it.subject.namespace == subject.namespace && it.live.is_some() && is_changed(it))
}
