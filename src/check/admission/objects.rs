//! Dry-runs each object as `kubectl apply` would send it.

use serde_json::Value;

use super::{HIDES, Place, awaits_input, dry_run, invalid, missing_namespace, patch, place, refuses_dry_runs};
use crate::check::plan::{Admission, Submitted, definition_of};
use crate::check::results::Topic;
use crate::check::{Plan, Question, Reply, Results, Verb, field};
use crate::k8s::Kind;

pub fn try_objects(plan: &mut Plan, results: &mut Results) {
    for object in &mut plan.objects {
        if object.is_named() && object.plural.is_some() {
            object.live = plan.facts.get(&object.subject).found();
        }
    }
    // Where each can be tried is asked in the same round.
    plan.objects.iter().for_each(|object| _ = place(plan, &object.subject.namespace));
    if !plan.facts.lacks_nothing() {
        return;
    }
    for position in 0..plan.objects.len() {
        let (admission, accepted) = try_object(plan, &plan.objects[position], results);
        let object = &mut plan.objects[position];
        object.admission = admission;
        match accepted {
            // The reply for a Secret is empty, and that for an unnamed object has a name which it will not get.
            Some((Verb::Create, created)) if object.subject.kind != Kind::SECRET => {
                let metadata = ["name", "generateName"].map(|key| (key, object.json["metadata"][key].clone()));
                object.json = created.clone();
                metadata
                    .into_iter()
                    .for_each(|(key, value)| *field::at(&mut object.json, &format!("metadata.{key}")) = value);
            }
            Some((_, updated)) => object.updated = Some(updated),
            None => {}
        }
    }
}

fn try_object<'a>(
    plan: &Plan<'a>,
    object: &Submitted,
    results: &mut Results,
) -> (Admission, Option<(Verb, &'a Value)>) {
    let (subject, mut admission) = (&object.subject, Admission::default());
    let Some(plural) = &object.plural else {
        admission.refusals.extend(not_served(plan, object, results));
        return (admission, None);
    };
    if !object.honours_dry_runs {
        results.skipped("dry-run", subject, "its API may carry a dry run out", HIDES);
        return (admission, None);
    }
    let (mut json, place) = (object.json.clone(), place(plan, &subject.namespace));
    if let Place::Other(other) = place {
        *field::at(&mut json, "metadata.namespace") = other.into();
    }
    let mut created = dry_run(plan, Verb::Create, plural, &json, true);
    // An unknown field keeps the server from looking any further.
    if let Reply::Refused(message) = created
        && invalid::has_unknown_fields(message)
    {
        admission.refusals.push(message.clone());
        created = dry_run(plan, Verb::Create, plural, &json, false);
    }
    let is_unreadable = matches!(created, Reply::Refused(message) if invalid::is_undecodable(message));
    let exists = matches!(place, Place::Own) && (object.live.is_some() || matches!(created, Reply::AlreadyExists));
    let (verb, reply) = match exists && !is_unreadable && !matches!(created, Reply::Pending) {
        true => (Verb::Replace, update(plan, object, plural)),
        false => (Verb::Create, created),
    };
    match (reply, place) {
        (Reply::Refused(message), _)
            if exists && subject.kind == Kind::SECRET && message.contains("Required value") =>
        {
            results.skipped("dry-run the update of", subject, "it leaves out keys that the stored one may have", HIDES);
        }
        (Reply::Refused(message), _) if invalid::is_invalid(message) => admission.refusals.push(message.clone()),
        (_, Place::Other(_)) => {}
        (Reply::Found(accepted), _) => {
            results.checked(Topic::Object, subject);
            return (Admission { is_judged: true, ..admission }, Some((verb, accepted)));
        }
        (Reply::Refused(message) | Reply::Absent(message), _) if missing_namespace(message).is_some() => {
            admission.refusals.push(message.clone());
        }
        // It is tried again as a pod, without what the input has yet to create.
        (Reply::Refused(_), _) if subject.kind == Kind::POD && !exists => {}
        (Reply::Refused(message) | Reply::Absent(message), _) if awaits_input(plan, message, subject) => {
            results.skipped("dry-run", subject, "it needs an object that the input has yet to create", HIDES);
        }
        (Reply::Refused(message), _) if refuses_dry_runs(message) => {
            results.skipped("dry-run", subject, message, HIDES);
        }
        (Reply::Refused(message) | Reply::Absent(message), _) => {
            admission = Admission { is_judged: true, refusals: [admission.refusals, vec![message.clone()]].concat() };
        }
        (reply, _) => results.unanswered(reply, "dry-run", subject, HIDES),
    }
    if !admission.refusals.is_empty() {
        results.checked(Topic::Object, subject);
    }
    (admission, None)
}

fn update<'a>(plan: &Plan<'a>, object: &Submitted, plural: &str) -> &'a Reply {
    let (kind, live) = (object.subject.kind, object.live.unwrap_or(&Value::Null));
    let replace = || {
        let mut json = object.json.clone();
        *field::at(&mut json, "metadata.resourceVersion") = live["metadata"]["resourceVersion"].clone();
        dry_run(plan, Verb::Replace, plural, &json, false)
    };
    // The refusal of a patch can quote the stored object.
    if kind == Kind::SECRET {
        return replace();
    }
    let is_strategic =
        matches!(kind, Kind::POD | Kind::SERVICE | Kind::REPLICATION_CONTROLLER | Kind::DEPLOYMENT_CONFIG)
            || ["apps", "batch"].contains(&kind.group);
    let (verb, last) = (if is_strategic { Verb::StrategicPatch } else { Verb::MergePatch }, patch::last_applied(live));
    let body = patch::between(last.as_ref().unwrap_or(&Value::Null), &object.json, is_strategic);
    match dry_run(plan, verb, plural, &body, false) {
        // What the other manager would remove is not known, so a replacement gets the benefit of the doubt.
        merged @ Reply::Refused(_) if last.is_none() && patch::is_managed_otherwise(live) => match replace() {
            replaced @ (Reply::Found(_) | Reply::Pending) => replaced,
            _ => merged,
        },
        merged => merged,
    }
}

/// The refusal that kubectl would print.
fn not_served(plan: &Plan, object: &Submitted, results: &mut Results) -> Option<String> {
    let (subject, version) = (&object.subject, object.json["apiVersion"].as_str().unwrap_or_default());
    match plan.facts.ask(Question::Resources(version.to_owned())) {
        _ if definition_of(subject.kind, plan.input).is_some() => {
            results.skipped("dry-run", subject, "the input has yet to create its CustomResourceDefinition", HIDES);
        }
        Reply::Found(_) | Reply::Absent(_) => {
            return Some(format!("no matches for kind {} in version \"{version}\"", object.json["kind"]));
        }
        reply => results.unanswered(reply, "dry-run", subject, HIDES),
    }
    None
}
