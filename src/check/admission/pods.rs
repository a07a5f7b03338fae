//! Dry-runs the pods. Admission stops at its first refusal, so each is put right in a copy, which is tried again.

use serde_json::{Value, json};

use super::{Place, awaits_input, dry_run, invalid, missing_namespace, place, refuses_dry_runs};
use crate::check::plan::{Admission, Submitted};
use crate::check::pods::{PlannedPod, containers_of};
use crate::check::results::Topic;
use crate::check::{Plan, Reply, Results, Verb, field, limit_ranges};
use crate::k8s::Kind;
use crate::text::{Phrases, says};

const HIDES: &str = "whether Pod Security, policies and webhooks accept its pods";

/// The words of a refusal, and the field that it is about. Without that field, the rest can be judged.
pub(super) const REFERENCES: [(Phrases, &str); 3] = [
    (&["serviceaccount * not found"], "serviceAccountName"),
    (&["no priorityclass with name"], "priorityClassName"),
    (&["runtimeclass * not found"], "runtimeClassName"),
];

pub fn try_pods(plan: &mut Plan, results: &mut Results) {
    for position in 0..plan.pods.len() {
        let (admission, admitted) = try_pod(plan, &plan.pods[position], results);
        let pod = &mut plan.pods[position];
        pod.admission = admission;
        if let Some(admitted) = admitted {
            pod.json["spec"] = admitted;
        }
        // The server's defaults are those of the LimitRanges as they are now.
        if limit_ranges::are_changed(plan, plan.pods[position].namespace()) {
            let pod = &mut plan.pods[position];
            for (container, written) in containers_of(&pod.written) {
                *field::at(&mut pod.json, &format!("{container}.resources")) = written["resources"].clone();
            }
        }
    }
}

/// Also returns the pod's spec as admission left it, if it got through.
fn try_pod(plan: &Plan, pod: &PlannedPod, results: &mut Results) -> (Admission, Option<Value>) {
    let (owner, mut admission) = (plan.owner(pod), Admission::default());
    let (title, place) = (pod.title(&owner.subject), place(plan, pod.namespace()));
    let has_image = |it: &Value| it["image"].as_str().is_some_and(|image| !pod.is_placeholder(image));
    if owner.subject.kind == Kind::POD && owner.live.is_some() {
        return (owner.admission.clone(), owner.updated.map(|updated| updated["spec"].clone()));
    }
    if pod.is_partial && !pod.containers().iter().all(|(_, container)| has_image(container)) {
        results.skipped("dry-run the pods of", title, "their operator chooses an image", HIDES);
        return (admission, None);
    }
    let mut json = with_owner(pod, owner);
    if let Place::Other(other) = place {
        *field::at(&mut json, "metadata.namespace") = other.into();
    }
    let is_unfilled = |(_, value): &(String, &Value)| value.as_str().is_some_and(|text| pod.is_placeholder(text));
    let unfilled: Vec<String> =
        field::all(&pod.written).into_iter().filter(is_unfilled).map(|(path, _)| path).collect();
    unfilled.iter().for_each(|path| _ = field::at(&mut json, path).take());
    let mut is_changed = !unfilled.is_empty();
    loop {
        let (before, reply) = (json.clone(), dry_run(plan, Verb::Create, "pods", &json, false));
        let message = match reply {
            Reply::Refused(message) | Reply::Absent(message) => message,
            Reply::Found(_) | Reply::AlreadyExists if matches!(place, Place::Own) => {
                results.checked(Topic::Pod, title);
                let admitted = reply.found().filter(|_| !is_changed).map(|admitted| restored(admitted, pod));
                return (Admission { is_judged: true, ..admission }, admitted);
            }
            _ if matches!(place, Place::Other(_)) => return (admission, None),
            reply => {
                results.unanswered(reply, "dry-run the pods of", title, HIDES);
                return (admission, None);
            }
        };
        if refuses_dry_runs(message) {
            results.skipped("dry-run the pods of", title, message, HIDES);
            return (admission, None);
        }
        let reference = REFERENCES.iter().find(|(words, _)| says(message, words)).map(|(_, key)| *key);
        // A webhook may look the owner up.
        if reference.is_none() && says(message, &["not found"]) && remove(&mut json["metadata"], "ownerReferences") {
            continue;
        }
        let is_own = matches!(place, Place::Own) && missing_namespace(message).is_none();
        if invalid::is_invalid(message) {
            admission.refusals.push(message.clone());
        } else if reference.is_none() && awaits_input(plan, message, &owner.subject) {
            results.skipped(
                "dry-run the pods of",
                title,
                "they need an object that the input has yet to create",
                HIDES,
            );
            return (admission, None);
        } else if is_own {
            admission.refusals.push(message.clone());
        }
        match reference {
            // `serviceAccount` is the old name of the field, which the server sets too.
            Some(key) => [key, key.trim_end_matches("Name")].iter().for_each(|key| _ = remove(&mut json["spec"], key)),
            None if limit_ranges::is_refusal(message) => change_containers(&mut json, |it| _ = remove(it, "resources")),
            None if says(message, &["violates podsecurity"]) => restrict(&mut json),
            None => {}
        }
        is_changed |= reference.is_none();
        if json == before || admission.refusals.len() > REFERENCES.len() + 2 {
            admission.is_judged = is_own && reference.is_none() && !invalid::is_invalid(message);
            if is_own && reference.is_some() {
                results.skipped(
                    "dry-run the pods of",
                    &title,
                    "the namespace has no default service account yet",
                    HIDES,
                );
            } else if pod.is_partial && invalid::is_invalid(message) {
                results.skipped("dry-run the pods of", title, "what nbv knows of them is not a valid pod", HIDES);
            } else if !admission.refusals.is_empty() {
                results.checked(Topic::Pod, title);
            }
            return (admission, None);
        }
    }
}

/// Policies often treat a pod without an owner differently.
fn with_owner(pod: &PlannedPod, owner: &Submitted) -> Value {
    let (mut json, name) = (pod.written.clone(), owner.subject.name.trim_end_matches('-'));
    let (api_version, kind) = match owner.subject.kind {
        Kind::POD => return json,
        Kind::DEPLOYMENT => (json!("apps/v1"), "ReplicaSet"),
        Kind::CRON_JOB => (json!("batch/v1"), "Job"),
        kind => (owner.json["apiVersion"].clone(), kind.name),
    };
    let uid = "00000000-0000-0000-0000-000000000000";
    let reference = json!({"apiVersion": api_version, "kind": kind, "name": name, "uid": uid, "controller": true});
    field::push(&mut json, "metadata.ownerReferences", reference);
    json
}

/// The admitted spec, with the references that had to be left out.
fn restored(admitted: &Value, pod: &PlannedPod) -> Value {
    let mut spec = admitted["spec"].clone();
    for (_, key) in REFERENCES.iter().filter(|(_, key)| !pod.written["spec"][key].is_null()) {
        *field::at(&mut spec, key) = pod.written["spec"][key].clone();
    }
    spec
}

fn remove(object: &mut Value, key: &str) -> bool {
    object.as_object_mut().is_some_and(|fields| fields.remove(key).is_some())
}

fn change_containers(pod: &mut Value, change: impl Fn(&mut Value)) {
    let paths: Vec<String> = containers_of(pod).into_iter().map(|(path, _)| path).collect();
    paths.iter().for_each(|path| change(field::at(pod, path)));
}

/// Makes the pod meet the strictest Pod Security level.
fn restrict(pod: &mut Value) {
    ["hostNetwork", "hostPID", "hostIPC", "securityContext"].iter().for_each(|key| _ = remove(&mut pod["spec"], key));
    for volume in field::at(pod, "spec.volumes").as_array_mut().into_iter().flatten() {
        if !crate::check::pod_security::is_restricted_volume(volume) {
            *volume = json!({"name": volume["name"], "emptyDir": {}});
        }
    }
    change_containers(pod, |container| {
        *field::at(container, "securityContext") = json!({
            "runAsNonRoot": true, "allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
            "readOnlyRootFilesystem": container["securityContext"]["readOnlyRootFilesystem"],
        });
        field::at(container, "ports")
            .as_array_mut()
            .into_iter()
            .flatten()
            .for_each(|port| _ = remove(port, "hostPort"));
    });
}
