//! Kueue, which admits a job against quota and leaves its pods to a scheduler.
//!
//! A `Trial` repeats Kueue's admission on the objects and ends at a `Blocker`; `message` reads one from Kueue's own
//! words. `fixes` changes a copy of the trial, and `plan` goes on until that is admitted.

mod admitted;
mod assign;
mod blocker;
mod explain;
mod finding;
mod fixes;
mod forecast;
mod holders;
mod ledger;
mod limit_range;
mod message;
mod misfit;
mod plan;
mod pod_group;
mod queues;
mod state;
mod topology;
mod trial;
mod unqueued;
pub mod unstarted;
mod workload;

pub use admitted::{after_admission, amend};
pub use forecast::foresee;
pub use state::State;
pub use unqueued::{is_installed, unqueued, why_no_workload};

use super::{GroupRef, Scheduler};
use crate::gang::context::GangContext;
use crate::gang::model::{Gang, GangPhase, GangSpec};
use crate::gang::obstacle::Obstacle;
use crate::gang::report::QueueState;
use crate::gang::task::Task;
use crate::k8s::{Kind, Meta, Object, Pod, Subject};
use crate::snapshot::{ListFilter, Lookup, Need, Query, Snapshot};
use crate::workloads;

const GROUP: &str = Kind::KUEUE_WORKLOAD.group;
const LOCAL_QUEUE: Kind = Kind::new(GROUP, "LocalQueue");
const CLUSTER_QUEUE: Kind = Kind::new(GROUP, "ClusterQueue");
const COHORT: Kind = Kind::new(GROUP, "Cohort");
const FLAVOR: Kind = Kind::new(GROUP, "ResourceFlavor");
const ADMISSION_CHECK: Kind = Kind::new(GROUP, "AdmissionCheck");
const TOPOLOGY: Kind = Kind::new(GROUP, "Topology");
const PRIORITY_CLASS: Kind = Kind::new(GROUP, "WorkloadPriorityClass");

pub const QUEUE_LABEL: &str = "kueue.x-k8s.io/queue-name";
const ADMISSION_GATE: &str = "kueue.x-k8s.io/admission";
const ELASTIC: &str = "kueue.x-k8s.io/elastic-job";
const WORKLOAD_ANNOTATION: &str = "kueue.x-k8s.io/workload";
const PREBUILT: &str = "kueue.x-k8s.io/prebuilt-workload-name";
const POD_GROUP: &str = "kueue.x-k8s.io/pod-group-name";

pub struct Kueue;

/// Later releases take an annotation for a name that is too long for a label.
fn named<'m>(meta: &'m Meta, key: &str) -> Option<&'m str> {
    meta.label(key).or_else(|| meta.annotation(key))
}

fn is_gated(pod: &Pod) -> bool {
    pod.spec.scheduling_gates.iter().any(|gate| gate.name == ADMISSION_GATE)
}

/// The version in which the cluster serves Kueue's kinds.
fn api_version(snapshot: &Snapshot) -> &str {
    snapshot.objects.iter().find(|it| it.kind().group == GROUP).map_or("kueue.x-k8s.io/v1beta2", |it| &it.api_version)
}

fn has_queues(snapshot: &Snapshot) -> bool {
    // Asking keeps them in a snapshot that is made of this file.
    snapshot.ask(Query::list(LOCAL_QUEUE, None), None);
    snapshot.objects_of(LOCAL_QUEUE).next().is_some()
}

/// Whether Kueue keeps the workload from running. One that is on hold, as for a StatefulSet without replicas, does
/// not want to run.
pub fn is_waiting(workload: &Object) -> bool {
    let is_on_hold = workload.condition("QuotaReserved").is_some_and(|it| it.reason == "OnHold");
    let is_running = workload.is_true("Admitted") && workload::eviction(workload).is_none();
    !is_running && !is_on_hold && !workload.is_true("Finished")
}

/// Such a job keeps running while its request for more pods waits.
pub fn is_elastic(job: &Object) -> bool {
    job.metadata.annotation(ELASTIC) == Some("true")
}

impl Scheduler for Kueue {
    fn name(&self) -> &'static str {
        "kueue"
    }

    fn group_kind(&self) -> Kind {
        Kind::KUEUE_WORKLOAD
    }

    fn other_kinds(&self) -> &'static [Kind] {
        &[LOCAL_QUEUE, CLUSTER_QUEUE, COHORT, FLAVOR, ADMISSION_CHECK, TOPOLOGY, PRIORITY_CLASS]
    }

    fn only_admits(&self) -> bool {
        true
    }

    fn scheduling_gates(&self) -> &'static [&'static str] {
        &[ADMISSION_GATE, "kueue.x-k8s.io/topology", ELASTIC]
    }

    fn group_of_pod(&self, pod: &Pod) -> Option<GroupRef> {
        let meta = &pod.metadata;
        // The pod names its job's first Workload, and waits for the newest.
        if let Some(job) = meta.owner().filter(|_| pod.spec.scheduling_gates.iter().any(|gate| gate.name == ELASTIC)) {
            return Some(GroupRef::OwnedBy(job.subject(&meta.namespace)));
        }
        if !is_gated(pod) && meta.label("kueue.x-k8s.io/managed") != Some("true") {
            return GroupRef::named(Kind::KUEUE_WORKLOAD, pod, meta.annotation(WORKLOAD_ANNOTATION)?);
        }
        let name = named(meta, PREBUILT).or_else(|| named(meta, POD_GROUP)).unwrap_or_default();
        GroupRef::named(Kind::KUEUE_WORKLOAD, pod, name).or_else(|| Some(GroupRef::OwnedBy(pod.subject())))
    }

    fn group_of_owner(&self, owner: &Object) -> Option<GroupRef> {
        let meta = &owner.metadata;
        match named(meta, PREBUILT) {
            _ if owner.is(Kind::KUEUE_WORKLOAD) => Some(GroupRef::Named(owner.subject())),
            Some(name) => Some(GroupRef::Named(Subject::new(Kind::KUEUE_WORKLOAD, &meta.namespace, name))),
            None => meta.label(QUEUE_LABEL).map(|_| GroupRef::OwnedBy(owner.subject())),
        }
    }

    fn spec(&self, group: &Object, snapshot: &Snapshot) -> GangSpec {
        let phase = match group.condition("Finished").filter(|it| it.is_true()) {
            Some(finished) if finished.reason.starts_with("Failed") => GangPhase::Failed,
            Some(_) if unstarted::given_up(snapshot, group).is_some() => GangPhase::Failed,
            Some(_) => GangPhase::Completed,
            None if is_waiting(group) => GangPhase::Unadmitted,
            None => GangPhase::Running,
        };
        GangSpec {
            min_member: workload::size(group),
            queue: Some(group.text("/spec/queueName").to_owned()).filter(|name| !name.is_empty()),
            condition_message: message::verdict(group),
            phase,
            ..GangSpec::default()
        }
    }

    fn owners_without_group<'s>(&self, snapshot: &'s Snapshot) -> Vec<(&'s Object, GangSpec)> {
        let spec = |job: &Object| GangSpec {
            min_member: workloads::pod_templates(job).iter().map(|it| it.replicas as usize).sum(),
            queue: job.metadata.label(QUEUE_LABEL).map(str::to_owned),
            phase: GangPhase::Unadmitted,
            ..GangSpec::default()
        };
        unqueued::jobs_without_workload(snapshot).map(|job| (job, spec(job))).collect()
    }

    fn ask_for_owners_without_group(&self, snapshot: &Snapshot, namespace: Option<&str>) {
        if snapshot.ask(Query::list(Kind::KUEUE_WORKLOAD, namespace), None) == Lookup::Found(()) {
            let (namespace, filter) = (namespace.map(str::to_owned), ListFilter::Labels(QUEUE_LABEL.to_owned()));
            snapshot.ask(Query::List { kind: Kind::JOB, namespace, filter }, Need::new("jobs that have no Workload"));
        }
    }

    fn spec_of_members(&self, pods: &[&Pod]) -> Option<GangSpec> {
        pods.iter().any(|pod| is_gated(pod)).then(|| GangSpec {
            min_member: pod_group::size(pods),
            queue: pod_group::queue(pods).map(str::to_owned),
            phase: GangPhase::Unadmitted,
            ..GangSpec::default()
        })
    }

    fn obstacles<'a>(&self, gang: &Gang<'a>, _: &[Task], context: &GangContext<'a>) -> Vec<Obstacle> {
        if gang.subject.kind != Kind::KUEUE_WORKLOAD {
            return Vec::from_iter(unqueued::obstacle(context.snapshot, &gang.subject));
        }
        let is_queued = gang.spec.phase == GangPhase::Unadmitted;
        is_queued.then(|| explain::obstacle(gang, context)).flatten().into_iter().collect()
    }

    fn queue_state<'a>(&self, gang: &Gang<'a>, context: &GangContext<'a>) -> Option<QueueState> {
        (gang.spec.phase == GangPhase::Unadmitted).then(|| explain::queue_state(gang, context))?
    }
}
