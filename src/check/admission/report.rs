//! Turns the server's refusals into findings, with the causes that a diagnosis would give them.

use super::invalid::{self, Rejected};
use super::pods::REFERENCES;
use super::{HIDES, missing_namespace};
use crate::check::plan::Submitted;
use crate::check::pods::{HASH, PlannedPod, Timing};
use crate::check::{Plan, Question, Results, field, limit_ranges, pod_security, references};
use crate::failure::closest;
use crate::k8s::{Kind, Subject};
use crate::rules::causes::config::INVALID;
use crate::rules::causes::quota::EXCEEDED;
use crate::rules::causes::security::ADMISSION_DENIED;
use crate::rules::causes::{UNKNOWN, explain_admission_error};
use crate::rules::{Evidence, Finding, RuleContext};
use crate::text::{headline, says, some_of};
use crate::workloads::is_suspended;

const ABOVE_LIMIT: &str = "must be less than or equal to";

pub fn report(plan: &Plan, results: &mut Results) {
    for object in &plan.objects {
        check_namespace(plan, object, results);
        for message in object.admission.refusals.iter().filter(|message| missing_namespace(message).is_none()) {
            let message = plan.without_secrets(message);
            if !invalid::is_invalid(&message) {
                of_object(plan, object, &message, results);
                continue;
            }
            let rejected = invalid::with_one_immutable(invalid::split(&message, &object.json), &object.document.json);
            for it in rejected.into_iter().filter(|it| !is_outdated(plan, object, it)) {
                let it = if object.subject.kind == Kind::SECRET { without_key(it) } else { it };
                let finding = object.at(&it.path, of_field(plan, object, &it));
                // The check of LimitRanges says where that limit comes from.
                if !(it.problem.contains(ABOVE_LIMIT) && results.has_at(INVALID, &finding)) {
                    results.add(finding);
                }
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
    if let Some(own) = plan.submitted(&namespace) {
        let (made, needed) = (plan.position(own), plan.position(object));
        let is_first = || plan.objects[..needed].iter().all(|it| it.subject.namespace != *name);
        if made > needed && is_first() {
            let finding =
                Finding::new(INVALID, format!("namespace {name} comes later in the input, and kubectl goes in order"));
            results.warn(object.at("metadata.namespace", finding.likely().advise("put the namespace first")));
        }
        return results.skipped("ask the policies of", namespace, "the input has yet to create it", HIDES);
    }
    let is_told = |finding: &Finding| finding.culprit.as_ref().is_some_and(|it| it.object == namespace);
    if !results.findings.iter().any(is_told) {
        let finding = references::or_create(plan, &namespace, INVALID, "create namespace", &[]);
        results.add(object.at("metadata.namespace", finding));
    }
}

fn of_field(plan: &Plan, object: &Submitted, Rejected { path, problem }: &Rejected) -> Finding {
    let (subject, named) = (&object.subject, field::by_name(&object.json, path));
    let evidence = Evidence::field("dry run", format!("{path}: {problem}").trim_start_matches(": "));
    let invalid = |summary: String| Finding::new(INVALID, summary).quoting(evidence.clone());
    if object.live.is_some() && invalid::is_immutable(problem) {
        let delete = plan.kubectl(&subject.namespace).command("delete", &[&subject.kubectl_name()]);
        return invalid(format!("{} exists, and its {named} cannot change in this way", subject.local()))
            .advise("leave that as it is, or use a new name")
            .or_suggest("delete it first, with all that it holds:", delete);
    }
    if let Some(volume) = problem.strip_prefix("Not found: ").filter(|_| path.contains("volumeMounts[")) {
        return invalid(format!("a container mounts volume {}, which the pod does not have", volume.trim_matches('"')))
            .advise("add the volume, or correct the name");
    }
    let key = named.rsplit_once("spec.").map_or(named.as_str(), |(_, key)| key);
    let what = if key.is_empty() { subject.local() } else { key.to_owned() };
    let advice =
        if problem == "unknown field" { "correct its spelling or its indentation" } else { "correct that field" };
    invalid(format!("the server rejects {what}: {}", headline(problem))).advise(advice)
}

/// Names the version that the cluster has of a kind, or the kind that may have been meant.
fn not_served(plan: &Plan, object: &Submitted, finding: Finding) -> (&'static str, Finding) {
    let summary = format!("the cluster does not serve {} in that API version", object.subject.kind.name);
    let finding = Finding { evidence: finding.evidence, ..Finding::new(INVALID, summary) };
    let served = plan.facts.ask(Question::Kinds).items();
    let names = served.iter().filter_map(|it| it["kind"].as_str());
    let Some(kind) = closest(object.subject.kind.name, names)
        .filter(|it| strsim::damerau_levenshtein(it, object.subject.kind.name) <= 2)
    else {
        return ("apiVersion", finding.advise("install its CustomResourceDefinition, or correct the apiVersion"));
    };
    let versions = served.iter().filter(|it| it["kind"] == kind).filter_map(|it| it["apiVersion"].as_str());
    match kind == object.subject.kind.name {
        true => {
            ("apiVersion", finding.advise(format!("write it for {}, which the cluster serves", some_of(versions, 3))))
        }
        false => {
            ("kind", finding.advise(format!("did you mean {kind}?")).or_advise("install its CustomResourceDefinition"))
        }
    }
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
        _ if object.plural.is_none() => not_served(plan, object, finding),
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
        return of_invalid_pod(plan, pod, message, results);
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
        let mut beside = plan.pods.iter().filter(|it| it.namespace() == pod.namespace());
        let has_updates = beside.any(|it| plan.owner(it).live.is_some());
        let is_about_room = !limit_ranges::is_refusal(message) && !says(message, &["must specify"]);
        let is_own_count_better =
            is_about_room && (has_updates || pod.timing != Timing::AtOnce || is_suspended(&owner.view()));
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
        finding = Finding { actions: Vec::new(), ..finding }.advise("set or remove the fields that the message names");
        path = pod_security::first_field(plan, pod).unwrap_or(path);
    }
    finding.summary = finding.summary.replace(" refused ", " would refuse ");
    let finding = plan.in_pod(pod, &path, finding);
    match pod.is_partial {
        true => results.warn(finding.likely().note("its operator may add what the policy asks for")),
        false => results.add_for(pod, finding),
    }
}

fn of_invalid_pod(plan: &Plan, pod: &PlannedPod, message: &str, results: &mut Results) {
    let owner = plan.owner(pod);
    // The owner's refusal is about the same fields.
    if owner.admission.refusals.iter().any(|it| invalid::is_invalid(it) && !invalid::has_unknown_fields(it)) {
        return;
    }
    for it in invalid::split(message, &pod.written).into_iter().filter(|it| !is_outdated(plan, owner, it)) {
        let finding = of_field(plan, owner, &it);
        if it.problem.contains(HASH) {
            let summary = "its name is too long for the label that its pods get".to_owned();
            let finding = Finding { summary, actions: Vec::new(), ..finding }.advise("shorten it to 52 characters");
            add_new(pod, owner.at("metadata.name", finding), results);
        } else if !pod.is_partial {
            add_new(pod, plan.in_pod(pod, &it.path, finding), results);
        } else if it.path.contains("volumeMounts[") {
            results.warn(plan.in_pod(pod, &it.path, finding.likely().note("its operator may add the volume")));
        } else if pod.is_written_by_user(&it.path) {
            add_new(pod, plan.in_pod(pod, &it.path, finding.likely()), results);
        }
    }
}

/// A request above a default limit, which the input changes.
fn is_outdated(plan: &Plan, object: &Submitted, rejected: &Rejected) -> bool {
    rejected.problem.contains(ABOVE_LIMIT)
        && limit_ranges::are_changed(plan, &object.subject.namespace)
        && object.admission.refusals.is_empty() == (object.subject.kind != Kind::POD)
}

/// A missing space after the colon makes a value part of its key.
fn without_key(rejected: Rejected) -> Rejected {
    match rejected.problem.split_once("a valid config key") {
        Some((_, rule)) => Rejected { path: "data".to_owned(), problem: format!("a valid key{rule}") },
        None => rejected,
    }
}

/// Unless another check has found fault with that field already.
fn add_new(pod: &PlannedPod, finding: Finding, results: &mut Results) {
    if !results.has_at(finding.cause, &finding) {
        results.add_for(pod, finding);
    }
}

/// Whether the input changes a quota or sets a LimitRange there, so that what the server says no longer holds.
fn has_own_limits(plan: &Plan, subject: &Subject) -> bool {
    let is_replaced =
        |it: &Submitted| it.subject.namespace == subject.namespace && it.live.is_some() && it.changes_spec();
    plan.of_kind(Kind::QUOTA).any(is_replaced) || limit_ranges::are_changed(plan, &subject.namespace)
}
