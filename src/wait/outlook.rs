//! Whether there is any point in waiting longer. Nothing here touches a client or a clock.

use jiff::SignedDuration;

use crate::diagnose::causes::{UNKNOWN, probe, volume};
use crate::diagnose::{Diagnosis, Finding, Standing};
use crate::model::{Kind, Meta, Pod, Subject};
use crate::snapshot::Snapshot;
use crate::words::some_of;

/// A cluster autoscaler looks every 10 s, and only then says that it is adding a node.
const AUTOSCALER_GRACE: SignedDuration = SignedDuration::from_secs(15);
const PROVISIONER_GRACE: SignedDuration = SignedDuration::from_secs(60);
/// Without a readiness probe, a container that crashes at once is Ready for a moment first.
const SETTLING_TIME: SignedDuration = SignedDuration::from_secs(4);

#[derive(Debug, PartialEq, Eq)]
pub enum Outlook {
    Reached,
    Hopeless,
    /// What is going on.
    Open(String),
    /// The same, where only a few more seconds are needed to be sure.
    Settling(String),
}

pub fn of_diagnosis(snapshot: &Snapshot, diagnosis: &Diagnosis) -> Outlook {
    let lasting = || diagnosis.findings.iter().filter(|finding| is_lasting(finding));
    let has_failed = diagnosis.roots.iter().any(|(_, standing)| *standing == Standing::Failed);
    if has_failed || lasting().any(|finding| !is_in_grace(snapshot, finding)) {
        return Outlook::Hopeless;
    }
    if let Some(finding) = diagnosis.findings.first() {
        let state = format!("{}: {} [{}]", some_of(&finding.subjects, 1), finding.summary, finding.cause);
        return if lasting().next().is_some() { Outlook::Settling(state) } else { Outlook::Open(state) };
    }
    let unfinished = diagnosis.roots.iter().filter_map(|(root, standing)| match standing {
        Standing::Underway(doing) => Some(format!("{root} is {doing}")),
        Standing::Retrying => Some(format!("{root} is retrying")),
        _ => None,
    });
    let unseen = diagnosis.gaps.iter().filter(|gap| gap.blinding).map(|gap| gap.what.clone());
    let open: Vec<String> = unfinished.chain(unseen).collect();
    if !open.is_empty() {
        return Outlook::Open(some_of(open, 2));
    }
    let selected =
        |subject: &Subject| snapshot.pod(&subject.namespace, &subject.name).filter(|_| subject.kind == Kind::POD.name);
    match diagnosis.passed.iter().filter_map(selected).find(|pod| has_just_started(snapshot, pod)) {
        Some(pod) => Outlook::Settling(format!("{} has just started", pod.subject())),
        None => Outlook::Reached,
    }
}

pub fn is_lasting(finding: &Finding) -> bool {
    !finding.is_transient && finding.cause != probe::NOT_READY && finding.cause != UNKNOWN
}

/// Whether something outside the pod may be about to make room for it.
pub fn is_in_grace(snapshot: &Snapshot, finding: &Finding) -> bool {
    let grace = match finding.cause.family() {
        "schedule" | "gang" => AUTOSCALER_GRACE,
        _ if finding.cause == volume::UNBOUND_CLAIM => PROVISIONER_GRACE,
        _ => return false,
    };
    let created = |subject: &Subject| match snapshot.object(subject) {
        Some(object) => object.metadata.creation_timestamp,
        None => snapshot.pod(&subject.namespace, &subject.name)?.metadata.creation_timestamp,
    };
    finding.subjects.iter().any(|subject| snapshot.age(created(subject)).is_some_and(|age| age < grace))
}

fn has_just_started(snapshot: &Snapshot, pod: &Pod) -> bool {
    let is_unprobed = |name: &str| pod.spec.container(name).is_some_and(|spec| spec.readiness_probe.is_none());
    let unprobed = pod.status.container_statuses.iter().filter(|status| is_unprobed(&status.name));
    unprobed.filter_map(|status| snapshot.age(status.state.running.as_ref()?.started_at)).any(|up| up < SETTLING_TIME)
}

fn named(snapshot: &Snapshot) -> impl Iterator<Item = (Subject, &Meta)> {
    let selection = &snapshot.selection;
    let pods = snapshot.pods.iter().map(|pod| (Kind::POD, &pod.metadata));
    let objects = snapshot.objects.iter().filter_map(|object| Some((object.known_kind()?, &object.metadata)));
    let named = pods.chain(objects).filter(|(kind, meta)| selection.names_objects() && selection.selects(*kind, meta));
    named.map(|(kind, meta)| (Subject::new(kind.name, &meta.namespace, &meta.name), meta))
}

/// A named object that is on its way out. A pod that is stopped can exit with 0, which is no success.
pub fn departing(snapshot: &Snapshot) -> Option<Subject> {
    named(snapshot).find(|(_, meta)| meta.deletion_timestamp.is_some()).map(|(subject, _)| subject)
}

/// A named object that was deleted and created again between two looks.
pub fn replaced(before: &Snapshot, after: &Snapshot) -> Option<Subject> {
    let is_new = |(subject, meta): &(Subject, &Meta)| {
        named(before).any(|(earlier, old)| earlier == *subject && old.uid != meta.uid)
    };
    named(after).find(is_new).map(|(subject, _)| subject)
}
