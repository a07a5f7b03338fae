//! Whether the ConfigMaps, Secrets, service accounts and classes that the pods name would be there.

mod makers;
mod named;

pub use named::of_spec;
use serde_json::Value;

use self::named::Reference;
use super::pods::PlannedPod;
use super::results::Topic;
use super::{Plan, Question, Reply, Results};
use crate::failure::closest;
use crate::k8s::{Kind, Subject};
use crate::rules::causes::config::{INVALID, MISSING_CONFIG_MAP, MISSING_KEY, MISSING_SECRET, MISSING_SERVICE_ACCOUNT};
use crate::rules::{Cause, Culprit, Finding};
use crate::text::some_of;

/// What Kubernetes or OpenShift puts in every namespace.
const IN_EVERY_NAMESPACE: [(Kind, &str); 3] = [
    (Kind::SERVICE_ACCOUNT, "default"),
    (Kind::CONFIG_MAP, "kube-root-ca.crt"),
    (Kind::CONFIG_MAP, "openshift-service-ca.crt"),
];

pub fn check(plan: &Plan, results: &mut Results) {
    for pod in &plan.pods {
        // A mistyped namespace lacks everything, and has its own finding.
        let is_nowhere = plan.namespace(pod.namespace()).is_err_and(Reply::is_absent);
        for reference in named::all(pod).iter().filter(|it| !is_nowhere || it.object.namespace.is_empty()) {
            check_one(plan, pod, reference, results);
        }
    }
}

/// Whether the input, the pod's operator or the cluster itself sees to the object.
pub fn is_supplied(plan: &Plan, pod: &PlannedPod, object: &Subject) -> bool {
    plan.submitted(object).is_some()
        || pod.supplied.contains(&(object.kind, object.name.clone()))
        || IN_EVERY_NAMESPACE.contains(&(object.kind, &object.name))
        || makers::is_made(plan, object)
}

fn check_one(plan: &Plan, pod: &PlannedPod, reference: &Reference, results: &mut Results) {
    let Reference { object, path, leeway, .. } = reference;
    let tell = |results: &mut Results, finding: Finding, path: &str| {
        let finding = plan.in_pod(pod, path, finding.supported_by(plan.quote(pod, path)));
        match leeway {
            Some(why) => results.warn(finding.note(*why)),
            None => results.add_for(pod, finding),
        }
    };
    if plan.submitted(object).is_none() && is_supplied(plan, pod, object) {
        return results.checked(Topic::Reference, object);
    }
    match plan.find(object) {
        Ok(found) => {
            for (key, path) in &reference.keys {
                if let Some(finding) = check_key(plan, object, found, key, results) {
                    tell(results, finding, path);
                }
            }
        }
        Err(Reply::Absent(_)) => match makers::possible_maker(plan, object, &plan.owner(pod).subject) {
            Some(maker) => {
                let finding = absent(plan, object).likely().note(format!("{} may create it", maker.local()));
                results.warn(plan.in_pod(pod, path, finding));
            }
            None => tell(results, absent(plan, object), path),
        },
        // The pod's dry run has looked its account and classes up.
        Err(Reply::Denied) if pod.admission.is_judged && !matches!(object.kind, Kind::SECRET | Kind::CONFIG_MAP) => {}
        Err(reply) => return results.unanswered(reply, "look up", object, "a pod that cannot start without it"),
    }
    results.checked(Topic::Reference, object);
}

fn absent(plan: &Plan, object: &Subject) -> Finding {
    let (cause, verb, arguments) = match object.kind {
        Kind::SECRET => (MISSING_SECRET, "create secret generic", &["--from-file=KEY=FILE"][..]),
        Kind::CONFIG_MAP => (MISSING_CONFIG_MAP, "create configmap", &["--from-file=KEY=FILE"][..]),
        Kind::SERVICE_ACCOUNT => (MISSING_SERVICE_ACCOUNT, "create serviceaccount", &[][..]),
        _ => {
            let list = plan.kubectl("").command("get", &[&object.noun()]);
            return missing(plan, object, INVALID).or_suggest("choose among those that exist:", list);
        }
    };
    let create = plan.kubectl(&object.namespace).command(verb, &[&[object.name.as_str()], arguments].concat());
    missing(plan, object, cause).or_suggest("create it first:", create)
}

/// A finding that the object does not exist, with the name that may have been meant.
pub fn missing(plan: &Plan, object: &Subject, cause: Cause) -> Finding {
    let Subject { kind, namespace, name } = object;
    let place = if namespace.is_empty() { String::new() } else { format!(" in namespace {namespace}") };
    let finding = Finding::new(cause, format!("{} {name} does not exist{place}", kind.name));
    finding.blaming(Culprit::new(object.clone())).advise(match plan.near_name(object) {
        Some(near) => format!("did you mean {near}?"),
        None => "correct the name".to_owned(),
    })
}

/// `found` is empty for a Secret of the cluster.
fn check_key(plan: &Plan, object: &Subject, found: &Value, key: &str, results: &mut Results) -> Option<Finding> {
    let maps = ["data", "binaryData", "stringData"].iter().filter_map(|map| found[map].as_object());
    let keys: Vec<&str> = maps.flat_map(|map| map.keys()).map(String::as_str).collect();
    let submitted = plan.submitted(object);
    // An update keeps the keys that something else has added, and a controller fills in a token or a bundle.
    let is_kept = submitted.and_then(|it| it.updated).is_some_and(|updated| updated["data"].get(key).is_some());
    let was_applied = submitted.and_then(|it| it.live).is_some_and(|live| was_applied(live, key));
    if keys.contains(&key) || is_kept && !was_applied || submitted.is_some() && is_filled_in(found) {
        return None;
    }
    let is_in_cluster = object.kind == Kind::SECRET && submitted.is_none_or(|it| it.live.is_some());
    if is_in_cluster {
        match plan.facts.ask(Question::SecretKey(object.clone(), key.to_owned())) {
            Reply::Absent(_) => {}
            Reply::Denied => {
                let why = "that takes the right to patch it, since nbv reads no value";
                results.skipped("look up the keys of", object, why, "a key that is missing");
                return None;
            }
            reply => {
                results.unanswered(reply, "look up the keys of", object, "a key that is missing");
                return None;
            }
        }
    }
    let mut finding = Finding::new(MISSING_KEY, format!("{} {} has no key {key}", object.kind.name, object.name))
        .blaming(Culprit::in_field(object.clone(), format!("data.{key}")));
    finding.notes.extend((!keys.is_empty()).then(|| format!("its keys are {}", some_of(&keys, 8))));
    let upper: Vec<String> = keys.iter().map(|key| key.to_uppercase()).collect();
    let near = closest(&key.to_uppercase(), upper.iter().map(String::as_str));
    Some(match near.and_then(|near| keys.iter().find(|key| key.to_uppercase() == near)) {
        Some(near) => finding.advise(format!("did you mean {near}?")),
        None if submitted.is_some() => finding.advise(format!("add the key {key}, or use one that it has")),
        None => finding.suggest(
            format!("add the key {key}, or use one that it has:"),
            plan.kubectl(&object.namespace).command("describe", &[&object.noun(), &object.name]),
        ),
    })
}

/// Whether an earlier `kubectl apply` set the key, so that the next one removes it.
fn was_applied(live: &Value, key: &str) -> bool {
    let applied = live["metadata"]["annotations"][crate::k8s::LAST_APPLIED].as_str();
    applied.and_then(|text| serde_json::from_str::<Value>(text).ok()).is_some_and(|it| it["data"].get(key).is_some())
}

fn is_filled_in(object: &Value) -> bool {
    let keys = ["labels", "annotations"].iter().filter_map(|map| object["metadata"][map].as_object()).flatten();
    let asks_for_content =
        |key: &str| ["inject", "replicate-from", "reflects", "autogenerate"].iter().any(|it| key.contains(it));
    object["type"] == "kubernetes.io/service-account-token" || keys.into_iter().any(|(key, _)| asks_for_content(key))
}
