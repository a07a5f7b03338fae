//! Puts a prediction on the field to change, as a finding or a warning.

use super::gangs;
use super::pods::Pending;
use crate::check::pods::Timing;
use crate::check::results::Topic;
use crate::check::{Plan, Results, field};
use crate::gang::forecast::{Outlook, Prediction};
use crate::gang::schedulers::kueue::QUEUE_LABEL;
use crate::k8s::{Kind, Resource, Subject};
use crate::rules::causes::{device, gang, schedule};
use crate::rules::{Culprit, Finding};
use crate::snapshot::{Lookup, Snapshot};
use crate::workloads;

pub fn tell(plan: &Plan, it: &Pending, prediction: Prediction, results: &mut Results) {
    let Prediction { finding, field, outlook, .. } = prediction;
    if it.is_nowhere && finding.cause == device::MISSING_CLAIM {
        return;
    }
    let doubt = doubt(plan, it, &finding).filter(|_| outlook == Outlook::Never);
    let finding = placed(plan, it, field, finding);
    match doubt.map_or(outlook, Outlook::unsure) {
        Outlook::Never => results.add_for(it.planned, finding),
        Outlook::Unsure(why) => results.warn(finding.likely().note(why)),
        Outlook::NotNow if it.planned.timing == Timing::Later || it.planned.replicas == 0 => {}
        Outlook::NotNow => results.warn(finding.note("that is so right now, and may change as other work ends")),
    }
}

/// Why the input itself may prove a "never" wrong.
fn doubt(plan: &Plan, it: &Pending, finding: &Finding) -> Option<&'static str> {
    let (kind, detail) = (it.owner.subject.kind, finding.detail.as_deref().unwrap_or_default());
    if detail == "pod-affinity" {
        let is_custom = |kind: Kind| Resource::of(kind).is_none() && kind.is_third_party();
        let has_operator = workloads::is_operated(kind) || plan.objects.iter().any(|it| is_custom(it.subject.kind));
        return (has_operator || it.planned.timing != Timing::AtOnce).then_some("such a pod may be running by then");
    }
    if detail == "no-driver" || finding.cause == schedule::INSUFFICIENT_RESOURCES && detail.contains('/') {
        let new = plan.of_kind(Kind::DAEMON_SET).filter(|it| it.live.is_none());
        let mut volumes = new.flat_map(|it| field::each(&it.json, "spec.template.spec.volumes"));
        let is_socket = |path: &str| path.ends_with("/device-plugins") || path.ends_with("/plugins_registry");
        let has_plugin = volumes.any(|(_, it)| field::text(it, "hostPath.path").is_some_and(is_socket));
        return has_plugin.then_some("a DaemonSet of the input may publish such devices");
    }
    // Kueue's webhook suspends every Job that it manages, also in a dry run.
    let is_unmanaged = kind == Kind::JOB && it.owner.admission.is_judged && it.owner.json["spec"]["suspend"] != true;
    (is_unmanaged && is_of_kueue(it, finding))
        .then_some("Kueue did not suspend the Job in a dry run, so it may not manage it")
}

fn is_of_kueue(it: &Pending, finding: &Finding) -> bool {
    let blames_other = finding.culprit.as_ref().is_some_and(|it| it.object.kind.group.starts_with("scheduling."));
    matches!(finding.cause.family(), "queue" | "config") && it.marked(QUEUE_LABEL).is_some() && !blames_other
}

fn placed(plan: &Plan, it: &Pending, field: Option<String>, mut finding: Finding) -> Finding {
    let owner = &it.owner.subject;
    let is_made = |object: &Subject| object.name == owner.name && object.kind.name == "PodGroup";
    let culprit = finding.culprit.take();
    let placed = match culprit.clone() {
        Some(Culprit { object, field }) if object == it.pod.subject() => {
            plan.in_pod(it.planned, &as_written(it, field.as_deref().unwrap_or("spec")), finding)
        }
        Some(Culprit { object, field: Some(field) }) if object == *owner && !field.contains(QUEUE_LABEL) => {
            it.owner.at(&field, finding)
        }
        Some(Culprit { object, field }) if object != *owner && plan.submitted(&object).is_some() => {
            return in_other(plan, it, Culprit { object, field }, finding);
        }
        _ => match field {
            Some(field) => plan.in_pod(it.planned, &field, finding),
            None => it.owner.at(&usual_field(it, &finding), finding),
        },
    };
    let is_own = |object: &Subject| {
        *object == it.pod.subject() || object == owner || is_made(object) && placed.cause != gang::MISSING_GROUP
    };
    let own = Culprit { object: owner.clone(), field: placed.location.as_ref().and_then(|it| it.field.clone()) };
    placed.clone().blaming(culprit.filter(|it| !is_own(&it.object)).unwrap_or(own))
}

/// A finding about the pods' owner, on the other object of the input that must change.
pub fn in_other(plan: &Plan, it: &Pending, culprit: Culprit, finding: Finding) -> Finding {
    let other = plan.submitted(&culprit.object).unwrap_or(it.owner);
    let finding = other.at(&culprit.field.clone().unwrap_or_default(), finding.blaming(culprit));
    let subjects = vec![it.owner.subject.clone(), other.subject.clone()];
    Finding { subjects, workload: Some(it.owner.subject.clone()), ..finding }
}

/// A request that is left out is its limit.
fn as_written(it: &Pending, path: &str) -> String {
    let (limit, written) = (path.replace(".requests[", ".limits["), &it.planned.written);
    if field::get(written, path).is_null() && !field::get(written, &limit).is_null() { limit } else { path.to_owned() }
}

/// In the owner, for a finding whose culprit is a node, a queue or some other object of the cluster.
fn usual_field(it: &Pending, finding: &Finding) -> String {
    let in_pod = |path| it.planned.field_in_owner(path);
    let of_gang = || {
        let paths = ["spec.minAvailable", "spec.runPolicy.schedulingPolicy.minAvailable"];
        let stated = paths.into_iter().find(|path| !field::get(&it.owner.json, path).is_null());
        stated.map_or_else(|| in_pod("metadata"), str::to_owned)
    };
    match finding.cause.family() {
        _ if is_of_kueue(it, finding) => it.marked(QUEUE_LABEL).map(|(_, path)| path).unwrap_or_default(),
        "queue" => gangs::queue(it).map_or_else(of_gang, |(_, path)| path),
        "gang" => of_gang(),
        "device" if !it.pod.spec.resource_claims.is_empty() => in_pod("spec.resourceClaims"),
        _ if !it.pod.spec.node_selector.is_empty() => in_pod("spec.nodeSelector"),
        _ => in_pod("spec"),
    }
}

/// Counts the pod's device claims and its queue, where the snapshot could say whether they exist.
pub fn note_references(it: &Pending, snapshot: &Snapshot, results: &mut Results) {
    let namespace = it.planned.namespace();
    let claims = it.pod.spec.resource_claims.iter().map(|entry| match entry.resource_claim_name.as_str() {
        "" => Subject::new(Kind::RESOURCE_CLAIM_TEMPLATE, namespace, &entry.resource_claim_template_name),
        name => Subject::new(Kind::RESOURCE_CLAIM, namespace, name),
    });
    let local_queue = Kind::new(Kind::KUEUE_WORKLOAD.group, "LocalQueue");
    let of_kueue = it.marked(QUEUE_LABEL).map(|(name, _)| Subject::new(local_queue, namespace, name));
    let group = if it.pod.spec.scheduler_name == gangs::KAI { "scheduling.run.ai" } else { Kind::VOLCANO_QUEUE.group };
    let queue = gangs::queue(it).map(|(name, _)| Subject::new(Kind::new(group, "Queue"), "", &name));
    for subject in claims.chain(of_kueue).chain(queue).chain(gangs::named_group(it)) {
        if matches!(snapshot.ask_for(&subject, None), Lookup::Found(_) | Lookup::Absent) {
            results.checked(Topic::Reference, subject);
        }
    }
}
