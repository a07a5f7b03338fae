//! Resolves what the user pointed at to the workload that is recovered, by who owns it.

use serde::{Deserialize, Serialize};

use super::successor;
use super::switching::BUILD_FOR_POD;
use crate::diagnose::latest_build;
use crate::model::{Kind, Meta, Object, OwnerReference, Pod, Subject};
use crate::snapshot::Snapshot;
use crate::strategy::notebook_job;

/// Owners that replace a deleted pod, and that pod alone. A Volcano Job's policies are checked later.
const REPLACING_OWNERS: [Kind; 5] =
    [Kind::REPLICA_SET, Kind::DEPLOYMENT, Kind::STATEFUL_SET, Kind::DAEMON_SET, Kind::VOLCANO_JOB];

/// One workload to recover.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RecoveryTarget {
    /// What the report calls it.
    pub subject: Subject,
    /// What holds its history.
    pub workload: Subject,
    #[serde(rename = "shape")]
    pub class: Class,
    /// The user named the pod itself, which allows stopping its running containers.
    pub is_pod_named: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Class {
    /// Deleted and created again.
    BarePod,
    /// Pods that their owner replaces: all of them, or those in `focus`.
    Replicas { focus: Option<Focus> },
    /// Runs to its end, and is then rerun as a successor.
    Run { origin_uid: String },
    /// nbv will not act on it.
    Unsupported { why: String },
}

/// Some of an owner's pods, and whichever replace them. Both lists hold UIDs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Focus {
    picked: Vec<String>,
    /// The owner's other pods, once they have been listed.
    bystanders: Option<Vec<String>>,
}

impl RecoveryTarget {
    /// One target for each workload behind `subjects`.
    pub fn all<'a>(snapshot: &Snapshot, subjects: impl IntoIterator<Item = &'a Subject>) -> Vec<Self> {
        let mut targets: Vec<Self> = Vec::new();
        for target in subjects.into_iter().filter_map(|subject| Self::of(snapshot, subject)) {
            match targets.iter_mut().find(|known| known.is_same_workload(&target)) {
                Some(known) => known.absorb(target),
                None => targets.push(target),
            }
        }
        targets
    }

    /// `None` if the snapshot lacks the subject.
    pub fn of(snapshot: &Snapshot, subject: &Subject) -> Option<Self> {
        let kind = subject.known_kind()?;
        let (workload, class) = match kind {
            Kind::POD => classify_pod(snapshot, snapshot.pod(&subject.namespace, &subject.name)?),
            _ => classify(snapshot, snapshot.object(subject)?),
        };
        let is_named = snapshot.selection.names(subject);
        let is_pointed_at = is_named || class.has_bystanders();
        let is_pod_named = is_named && kind == Kind::POD && (class == Class::BarePod || class.has_bystanders());
        Some(Self { subject: if is_pointed_at { subject } else { &workload }.clone(), workload, class, is_pod_named })
    }

    pub fn is_same_workload(&self, other: &Self) -> bool {
        self.workload == other.workload && self.origin_uid() == other.origin_uid()
    }

    /// Tells a run's line of successors from that of an earlier run with its name. Empty for other shapes.
    pub fn origin_uid(&self) -> &str {
        match &self.class {
            Class::Run { origin_uid } => origin_uid,
            _ => "",
        }
    }

    /// Fixes which pods are none of this recovery's business, from the first snapshot of the whole owner.
    pub fn note_bystanders(&mut self, snapshot: &Snapshot) {
        if let Class::Replicas { focus: Some(Focus { picked, bystanders }) } = &mut self.class {
            let uids = snapshot.pods.iter().map(|pod| pod.metadata.uid.clone());
            bystanders.get_or_insert_with(|| uids.filter(|uid| !picked.contains(uid)).collect());
        }
    }

    pub fn is_bystander(&self, pod: &Pod) -> bool {
        let Class::Replicas { focus: Some(focus) } = &self.class else { return false };
        focus.bystanders.iter().flatten().any(|uid| *uid == pod.metadata.uid)
    }

    fn absorb(&mut self, other: Self) {
        if let (Class::Replicas { focus: ours }, Class::Replicas { focus: theirs }) = (&mut self.class, other.class) {
            let picked = ours.take().zip(theirs).map(|(ours, theirs)| [ours.picked, theirs.picked].concat());
            *ours = picked.map(|picked| Focus { picked, bystanders: None });
            self.is_pod_named &= other.is_pod_named;
            self.subject = self.workload.clone();
        }
    }
}

impl Class {
    pub fn has_bystanders(&self) -> bool {
        matches!(self, Self::Replicas { focus: Some(_) })
    }
}

/// Whether its owners rule a recovery out. An owner that was not read rules nothing out.
pub fn is_unsupported(snapshot: &Snapshot, subject: &Subject) -> bool {
    let pod = snapshot.pod(&subject.namespace, &subject.name).filter(|_| subject.kind == Kind::POD.name);
    let object = pod.map_or_else(|| snapshot.object(subject), |pod| snapshot.owner(&pod.metadata));
    pod.is_some_and(|pod| why_foreign(&pod.metadata).is_some())
        || object.is_some_and(|object| matches!(classify(snapshot, object).1, Class::Unsupported { .. }))
}

/// The pods that `owner` owns, directly or through a ReplicaSet.
pub fn pods_under<'a>(snapshot: &'a Snapshot, owner: &'a Object) -> impl Iterator<Item = &'a Pod> {
    let owners = std::iter::once(owner).chain(snapshot.child_objects(owner));
    owners.flat_map(|owner| snapshot.child_pods(owner))
}

fn classify_pod(snapshot: &Snapshot, pod: &Pod) -> (Subject, Class) {
    let unsupported = |why| (pod.subject(), Class::Unsupported { why });
    if let Some(why) = why_foreign(&pod.metadata) {
        return unsupported(why);
    }
    let Some(reference) = pod.metadata.owner() else { return (pod.subject(), Class::BarePod) };
    let Some(owner) = snapshot.owner(&pod.metadata) else {
        return unsupported(format!("its owner, {}, is gone or could not be read", reference.subject("")));
    };
    match classify(snapshot, owner) {
        (workload, Class::Replicas { .. }) => {
            let top = snapshot.object(&workload).unwrap_or(owner);
            let is_selected = top.known_kind().is_some_and(|kind| snapshot.selection.selects(kind, &top.metadata));
            // A ReplicaSet has long replaced its finished pod, so only the whole can still be failing.
            let is_whole = is_selected
                || !snapshot.selection.selects(Kind::POD, &pod.metadata)
                || pod.is_finished() && !owner.is(Kind::VOLCANO_JOB);
            let focus = (!is_whole).then(|| Focus { picked: vec![pod.metadata.uid.clone()], bystanders: None });
            (workload, Class::Replicas { focus })
        }
        resolved => resolved,
    }
}

fn why_foreign(pod: &Meta) -> Option<String> {
    if pod.annotation("kubernetes.io/config.mirror").is_some() {
        return Some("it is a static pod, which its node's kubelet runs from a file".to_owned());
    }
    if pod.label("leaderworkerset.sigs.k8s.io/name").is_some() {
        return Some("its LeaderWorkerSet may restart the whole group when one pod is deleted".to_owned());
    }
    let owner = pod.owner()?;
    let is_known = kind_of(owner).is_some_and(|kind| REPLACING_OWNERS.contains(&kind) || successor::can_rerun(kind));
    let why =
        || format!("it belongs to {}, and nbv cannot tell what that does when a pod is deleted", owner.subject(""));
    (!is_known || !owner.controller).then(why)
}

fn classify(snapshot: &Snapshot, object: &Object) -> (Subject, Class) {
    let unsupported = |why| (object.subject(), Class::Unsupported { why });
    let owner = object.metadata.owner().filter(|owner| owner.controller);
    match object.known_kind() {
        Some(Kind::CRON_JOB) => match latest_failed_job(snapshot, object) {
            Some(job) => run_of(job),
            None => unsupported("it has no failed job to rerun".to_owned()),
        },
        Some(Kind::JOB) if let Some(owner) = owner => match snapshot.owner(&object.metadata) {
            _ if kind_of(owner) != Some(Kind::CRON_JOB) => {
                unsupported(format!("it belongs to {}, which would not know of a rerun", owner.subject("")))
            }
            // Of a schedule's failed runs, only the latest is worth repeating.
            Some(schedule) if !snapshot.selection.names_objects() && successor::has_failed(object) => {
                run_of(latest_failed_job(snapshot, schedule).unwrap_or(object))
            }
            _ => run_of(object),
        },
        Some(Kind::BUILD_CONFIG) => match latest_build(snapshot, object) {
            Some(latest) => classify(snapshot, latest),
            None => unsupported("it has no build to rerun".to_owned()),
        },
        Some(Kind::TASK_RUN) if let Some(owner) = owner => match snapshot.owner(&object.metadata) {
            Some(pipeline) if pipeline.is(Kind::PIPELINE_RUN) => classify(snapshot, pipeline),
            _ => unsupported(format!("it belongs to {}, which would not know of a rerun", owner.subject(""))),
        },
        // nbv's own build is one step of its pod's recovery.
        _ if let Some(pod) = object.metadata.annotation(BUILD_FOR_POD) => {
            (Subject::new(Kind::POD.name, &object.metadata.namespace, pod), Class::BarePod)
        }
        Some(Kind::BUILD | Kind::PIPELINE_RUN) if let Some(job) = notebook_job_of(snapshot, object) => run_of(job),
        Some(kind) if successor::can_rerun(kind) => run_of(object),
        Some(kind) if REPLACING_OWNERS.contains(&kind) => {
            let deployment = owner.filter(|owner| kind_of(owner) == Some(Kind::DEPLOYMENT));
            let workload =
                deployment.map_or_else(|| object.subject(), |owner| owner.subject(&object.metadata.namespace));
            (workload, Class::Replicas { focus: None })
        }
        _ => unsupported(format!("nbv has no way to rerun a {}", object.subject().noun())),
    }
}

fn run_of(object: &Object) -> (Subject, Class) {
    let (origin, origin_uid) = successor::origin(object.subject(), &object.metadata);
    (origin, Class::Run { origin_uid })
}

fn notebook_job_of<'a>(snapshot: &'a Snapshot, build: &Object) -> Option<&'a Object> {
    snapshot.objects_of(Kind::NOTEBOOK_JOB).find(|job| notebook_job::has_build(job, build))
}

fn latest_failed_job<'a>(snapshot: &'a Snapshot, schedule: &'a Object) -> Option<&'a Object> {
    let failed = snapshot.child_objects(schedule).filter(|job| successor::has_failed(job));
    failed.max_by_key(|job| job.metadata.creation_timestamp)
}

fn kind_of(owner: &OwnerReference) -> Option<Kind> {
    Kind::of(&owner.api_version, &owner.kind)
}
