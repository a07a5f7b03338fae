//! Whether the ConfigMaps, Secrets, service accounts and classes that the pods name would be there.

mod makers;
mod named;

pub use makers::Makers;
pub use named::{RUNTIME_CLASS, of_spec};
use serde_json::Value;

use self::named::Reference;
use super::pods::PlannedPod;
use super::results::Topic;
use super::{Plan, Question, Reply, Results};
use crate::failure::closest;
use crate::k8s::{Kind, Subject};
use crate::kubectl::can_be_name;
use crate::rules::causes::config::{INVALID, MISSING_CONFIG_MAP, MISSING_KEY, MISSING_SECRET, MISSING_SERVICE_ACCOUNT};
use crate::rules::{Cause, Culprit, Finding};
use crate::text::some_of;

/// What Kubernetes puts in every namespace.
const IN_EVERY_NAMESPACE: [(Kind, &str); 2] =
    [(Kind::SERVICE_ACCOUNT, "default"), (Kind::CONFIG_MAP, "kube-root-ca.crt")];
/// What OpenShift and its pipelines add to that.
const IN_EVERY_PROJECT: [(Kind, &str); 4] = [
    (Kind::CONFIG_MAP, "openshift-service-ca.crt"),
    (Kind::SERVICE_ACCOUNT, "builder"),
    (Kind::SERVICE_ACCOUNT, "deployer"),
    (Kind::SERVICE_ACCOUNT, "pipeline"),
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
        || plan.makers().make(object)
        || IN_EVERY_PROJECT.contains(&(object.kind, &object.name)) && is_new_project(plan, &object.namespace)
}

fn is_new_project(plan: &Plan, namespace: &str) -> bool {
    plan.facts.get(&Subject::new(Kind::NAMESPACE, "", namespace)).is_absent()
        && plan.facts.ask(Question::Resources("project.openshift.io/v1".to_owned())).found().is_some()
}

fn check_one(plan: &Plan, pod: &PlannedPod, reference: &Reference, results: &mut Results) {
    let Reference { object, path, leeway, .. } = reference;
    let tell = |results: &mut Results, finding: Finding, path: &str| {
        let finding = plan.in_pod(pod, path, finding.supported_by(plan.quote(pod, path)));
        match leeway {
            Some(why) => results.warn(finding.note(*why)),
            None if !finding.is_certain() => results.warn(finding),
            None => results.add_for(pod, finding),
        }
    };
    let has_known_keys = || object.name == "kube-root-ca.crt" && plan.find(object).is_ok();
    if plan.submitted(object).is_none() && is_supplied(plan, pod, object) && !has_known_keys() {
        return results.checked(Topic::Reference, object);
    }
    match plan.find(object) {
        Ok(found) => {
            for (key, path) in &reference.keys {
                if let Some(finding) = check_key(plan, object, found, (key, path), results) {
                    tell(results, finding, path);
                }
            }
        }
        Err(Reply::Absent(_)) => {
            let finding = absent(plan, object, path);
            match plan.makers().possible_maker(object, &plan.owner(pod).subject, plan.near_name(object).is_some()) {
                Some(maker) => {
                    let finding = Finding { actions: Vec::new(), ..finding.likely() };
                    let advice = format!("nothing, if {} creates it; the pod waits for that", maker.local());
                    results.warn(plan.in_pod(
                        pod,
                        path,
                        finding.advise(advice).or_advise("create it, or correct the name"),
                    ));
                }
                None => tell(results, finding, path),
            }
        }
        // The pod's dry run has looked its account and classes up.
        Err(Reply::Denied) if pod.admission.is_judged && !matches!(object.kind, Kind::SECRET | Kind::CONFIG_MAP) => {}
        Err(reply) => return results.unanswered(reply, "look up", object, "a pod that cannot start without it"),
    }
    results.checked(Topic::Reference, object);
}

fn absent(plan: &Plan, object: &Subject, path: &str) -> Finding {
    let (cause, verb, arguments) = match object.kind {
        Kind::SECRET if path.starts_with("spec.imagePullSecrets") => {
            (MISSING_SECRET, "create secret docker-registry", &["--from-file=.dockerconfigjson=FILE"][..])
        }
        Kind::SECRET => (MISSING_SECRET, "create secret generic", &["--from-file=KEY=FILE"][..]),
        Kind::CONFIG_MAP => (MISSING_CONFIG_MAP, "create configmap", &["--from-file=KEY=FILE"][..]),
        Kind::SERVICE_ACCOUNT => (MISSING_SERVICE_ACCOUNT, "create serviceaccount", &[][..]),
        _ => {
            let list = plan.kubectl("").command("get", &[&object.noun()]);
            return missing(plan, object, INVALID).or_suggest("choose among those that exist:", list);
        }
    };
    let mut finding = or_create(plan, object, cause, verb, arguments);
    let other = match object.kind {
        Kind::SECRET => Kind::CONFIG_MAP,
        Kind::CONFIG_MAP => Kind::SECRET,
        _ => return finding,
    };
    let has_namesake = plan.find(&Subject { kind: other, ..object.clone() }).is_ok();
    finding.notes.extend(has_namesake.then(|| format!("there is a {} of that name", other.name)));
    finding
}

/// The same as `missing`, with the command that creates the object. kubectl would take a name such as `--all` for a flag.
pub fn or_create(plan: &Plan, object: &Subject, cause: Cause, verb: &str, arguments: &[&str]) -> Finding {
    let finding = missing(plan, object, cause);
    if !can_be_name(&object.name) {
        return finding;
    }
    let create = plan.kubectl(&object.namespace).command(verb, &[&[object.name.as_str()], arguments].concat());
    finding.or_suggest("create it first:", create)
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
fn check_key(
    plan: &Plan,
    object: &Subject,
    found: &Value,
    (key, path): (&str, &str),
    results: &mut Results,
) -> Option<Finding> {
    // A variable cannot come from `binaryData`.
    let maps: &[&str] =
        if path.starts_with("spec.volumes") { &["data", "stringData", "binaryData"] } else { &["data", "stringData"] };
    let maps = maps.iter().filter_map(|map| found[map].as_object());
    let keys: Vec<&str> = maps.flat_map(|map| map.keys()).map(String::as_str).collect();
    let submitted = plan.submitted(object);
    // An update keeps the keys that something else has added, and a controller fills in a token or a bundle.
    let is_kept = submitted.and_then(|it| it.updated).is_some_and(|updated| updated["data"].get(key).is_some());
    if keys.contains(&key) || is_kept || submitted.is_some() && keys.is_empty() && is_filled_in(found) {
        return None;
    }
    let is_in_cluster = object.kind == Kind::SECRET && submitted.is_none_or(|it| it.live.is_some());
    if is_in_cluster {
        match plan.facts.ask(Question::SecretKey(object.clone(), key.to_owned())) {
            Reply::Absent(_) => {}
            Reply::Found(_) if !keys.is_empty() => {
                let summary =
                    format!("the input's Secret {} lacks the key {key}, which the stored one has", object.name);
                let advice = "add it, unless something else put it there: an apply removes what an earlier one set";
                return Some(Finding::new(MISSING_KEY, summary).likely().advise(advice));
            }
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
    finding.notes.extend((!keys.is_empty()).then(|| format!("it has {}", some_of(&keys, 8))));
    finding.notes.extend(found["binaryData"].get(key).map(|_| "only a volume can take a key of binaryData".to_owned()));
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

/// Of an object without keys.
fn is_filled_in(object: &Value) -> bool {
    let keys = ["labels", "annotations"].iter().filter_map(|map| object["metadata"][map].as_object()).flatten();
    let asks_for_content =
        |key: &str| ["inject", "replicate-from", "reflects", "autogenerate"].iter().any(|it| key.contains(it));
    object["type"] == "kubernetes.io/service-account-token" || keys.into_iter().any(|(key, _)| asks_for_content(key))
}
