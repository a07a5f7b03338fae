//! A Workload: what a job asks of its queue, and what it has been given.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::Timestamp;

use super::blocker::Blocker;
use super::message;
use crate::gang::fit::{Amounts, POD_SLOTS, requests_of};
use crate::k8s::{Condition, Kind, Labels, Object, Pod, PodSpec, Quantity, Resources, Subject, api_structs};

pub const GATED_BY: &str = "kueue.x-k8s.io/admission-gated-by";

/// Amounts of resources, by flavor.
pub type Usage = BTreeMap<String, Resources>;

#[derive(Clone)]
pub struct Workload<'a> {
    /// `None` for a pod group of which Kueue has yet to make one.
    pub object: Option<&'a Object>,
    pub subject: Subject,
    /// What people call it: its owner, if it has just one.
    pub job: Subject,
    pub local_queue: String,
    pub priority: i64,
    pub queued_at: Option<Timestamp>,
    pub pod_sets: Vec<PodSet>,
    pub is_active: bool,
    /// It has been evicted, and holds its quota until its pods have stopped.
    pub is_leaving: bool,
    /// It serves, and so does not end by itself.
    pub is_endless: bool,
    /// The controllers that keep it out of the queue.
    pub gated_by: Option<&'a str>,
    /// The end of a backoff that is still running.
    pub requeue_at: Option<Timestamp>,
    /// The ClusterQueue in which it holds quota, and how much.
    pub reservation: Option<(String, Usage)>,
    pub checks: Vec<Check>,
    /// What Kueue last said of it.
    pub said: Option<Blocker>,
    /// Its job is only a manifest, which is changed by editing.
    pub is_unsubmitted: bool,
}

#[derive(Clone)]
pub struct PodSet {
    pub name: String,
    /// The fewest pods with which it can be admitted.
    pub count: u32,
    /// Whether it would run more if they fitted.
    pub is_partial: bool,
    /// What one pod asks for.
    pub each: Resources,
    pub spec: PodSpec,
    pub topology: TopologyRequest,
}

api_structs! {
    pub struct TopologyRequest {
        pub required: Option<String>,
        pub preferred: Option<String>,
        pub unconstrained: bool,
        pub pod_set_slice_required_topology: Option<String>,
    }

    pub struct Check {
        pub name: String,
        pub state: String,
        pub message: String,
    }

    /// An item of any of a Workload's lists of pod sets. Each list has some of these fields.
    pub struct StatedPodSet {
        pub name: String,
        pub count: u32,
        pub min_count: Option<u32>,
        pub template: Pod,
        pub topology_request: TopologyRequest,
        pub resources: Resources,
        pub resource_usage: Resources,
        pub flavors: Labels,
    }
}

impl<'a> Workload<'a> {
    /// An active workload without pods, at the end of its queue.
    pub fn new(subject: Subject, local_queue: &str) -> Self {
        Self {
            object: None,
            job: subject.clone(),
            subject,
            local_queue: local_queue.to_owned(),
            priority: 0,
            queued_at: Some(Timestamp::MAX),
            pod_sets: Vec::new(),
            is_active: true,
            is_leaving: false,
            is_endless: false,
            gated_by: None,
            requeue_at: None,
            reservation: None,
            checks: Vec::new(),
            said: None,
            is_unsubmitted: false,
        }
    }

    pub fn of(object: &'a Object, now: Timestamp) -> Self {
        let meta = &object.metadata;
        let owner = meta.owner().filter(|it| it.controller || it.kind() != Kind::POD);
        // These two evictions send a workload to the back of its queue.
        let requeued = eviction(object).filter(|it| matches!(&*it.reason, "PodsReadyTimeout" | "AdmissionCheck"));
        let (pod_sets, reservation) = (pod_sets(object), reservation(object));
        Self {
            object: Some(object),
            job: owner.map_or_else(|| object.subject(), |owner| owner.subject(&meta.namespace)),
            priority: object.number("/spec/priority").unwrap_or(0),
            queued_at: requeued.map_or(meta.creation_timestamp, |it| it.last_transition_time),
            is_leaving: reservation.is_some() && eviction(object).is_some(),
            is_endless: meta.owner_references.iter().any(|it| serves(it.kind(), &pod_sets)),
            pod_sets,
            is_active: object.read("/spec/active").unwrap_or(true) && barred_by(object).is_none(),
            gated_by: meta.annotation(GATED_BY).filter(|gates| !gates.is_empty()),
            requeue_at: object.read("/status/requeueState/requeueAt").filter(|at| *at > now),
            reservation,
            checks: object.read("/status/admissionChecks").unwrap_or_default(),
            said: message::stated(object),
            ..Self::new(object.subject(), object.text("/spec/queueName"))
        }
    }

    pub fn namespace(&self) -> &str {
        &self.subject.namespace
    }

    /// Sorts as Kueue orders a queue.
    pub fn place(&self) -> (Reverse<i64>, Option<Timestamp>, &'a str) {
        (Reverse(self.priority), self.queued_at, self.object.map_or("", |object| &object.metadata.uid))
    }

    pub fn wants_quota(&self) -> bool {
        self.is_active && self.reservation.is_none() && self.gated_by.is_none() && self.requeue_at.is_none()
    }

    pub fn is_blocked_beyond_quota(&self) -> bool {
        self.said.as_ref().is_some_and(Blocker::is_beyond_quota)
    }

    pub fn awaits_domain(&self) -> bool {
        let admitted = self.object.and_then(|object| object.condition("Admitted"));
        admitted.is_some_and(|it| it.is_false() && it.reason == "PendingDelayedTopologyRequests")
    }

    pub fn eviction(&self) -> Option<Condition> {
        eviction(self.object?)
    }

    /// The Workload of an elastic job that this one takes over from, and whose quota it may use.
    pub fn replaces(&self) -> Option<Subject> {
        let key = self.object?.metadata.annotation("kueue.x-k8s.io/workload-slice-replacement-for")?;
        key.split_once('/').map(|(namespace, name)| Subject::new(Kind::KUEUE_WORKLOAD, namespace, name))
    }

    /// In seconds, if it was deactivated for running past it.
    pub fn time_limit(&self) -> Option<i64> {
        self.eviction().filter(|it| it.reason.contains("MaximumExecutionTime"))?;
        self.object?.number("/spec/maximumExecutionTimeSeconds")
    }

    /// What it holds, or else asks for, whatever the flavor.
    pub fn total(&self) -> Resources {
        let mut total = Resources::new();
        match &self.reservation {
            Some((_, usage)) => usage.values().for_each(|held| total.add(held)),
            None => self.pod_sets.iter().for_each(|pod_set| total.add(&pod_set.asked())),
        }
        total
    }

    pub fn holds(&self, flavor: &str, resource: &str) -> Quantity {
        self.reservation.as_ref().map_or(Quantity::ZERO, |(_, usage)| used(usage, flavor, resource))
    }
}

impl PodSet {
    pub fn of_pod(pod: &Pod) -> Self {
        let mut each = requests_of(pod);
        each.remove(POD_SLOTS);
        let (name, spec) = (pod.metadata.name.clone(), pod.spec.clone());
        Self { name, count: 1, is_partial: false, each, spec, topology: TopologyRequest::default() }
    }

    pub fn asked(&self) -> Resources {
        scaled(&self.each, self.count, 1)
    }
}

impl TopologyRequest {
    pub fn level(&self) -> Option<&str> {
        self.required.as_deref().or(self.preferred.as_deref())
    }

    pub fn is_explicit(&self) -> bool {
        *self != Self::default()
    }
}

pub fn used(usage: &Usage, flavor: &str, resource: &str) -> Quantity {
    usage.get(flavor).map_or(Quantity::ZERO, |amounts| amounts.of(resource))
}

pub fn add_usage(usage: &mut Usage, more: &Usage) {
    more.iter().for_each(|(flavor, amounts)| usage.entry(flavor.clone()).or_default().add(amounts));
}

pub fn eviction(object: &Object) -> Option<Condition> {
    object.condition("Evicted").filter(Condition::is_true)
}

/// The position of the condition with which Kueue keeps a workload that it deactivated itself out of the queue,
/// even once `spec.active` is true again.
pub fn barred_by(object: &Object) -> Option<usize> {
    let conditions: Vec<Condition> = object.read("/status/conditions")?;
    let is_bar = |it: &Condition| it.r#type == "Requeued" && it.is_false() && it.reason.starts_with("DeactivatedDueTo");
    conditions.iter().position(is_bar).filter(|_| !object.is_true("QuotaReserved"))
}

/// How many pods it runs at once.
pub fn size(object: &Object) -> usize {
    let assigned = stated(object, "/status/admission/podSetAssignments");
    let pod_sets = if assigned.iter().any(|it| it.count > 0) { assigned } else { stated(object, "/spec/podSets") };
    pod_sets.iter().map(|it| unfinished(object, it) as usize).sum()
}

/// The resources that its pods ask for, and that Kueue's own sums for it leave out.
pub fn uncounted(object: &Object) -> Vec<String> {
    let sums =
        ["/status/admission/podSetAssignments", "/status/resourceRequests"].map(|it| stated(object, it)).concat();
    let left_out = |pod_set: StatedPodSet| {
        let sum = sums.iter().find(|sum| sum.name == pod_set.name).filter(|_| unfinished(object, &pod_set) > 0)?;
        let mut asked = scaled(&PodSet::of_pod(&pod_set.template).each, 1, 1);
        asked.retain(|it, _| !sum.resources.contains_key(it) && !sum.resource_usage.contains_key(it));
        Some(asked.keys().cloned().collect::<Vec<_>>())
    };
    stated(object, "/spec/podSets").into_iter().filter_map(left_out).flatten().collect()
}

fn serves(owner: Kind, pod_sets: &[PodSet]) -> bool {
    [Kind::STATEFUL_SET, Kind::LEADER_WORKER_SET, Kind::RAY_CLUSTER, Kind::RAY_SERVICE].contains(&owner)
        || [Kind::POD, Kind::APP_WRAPPER].contains(&owner)
            && pod_sets.iter().all(|it| it.spec.restart_policy == "Always")
}

fn stated(object: &Object, pointer: &str) -> Vec<StatedPodSet> {
    object.read(pointer).unwrap_or_default()
}

/// Pods that have succeeded, and that nothing will replace, give their quota back.
fn unfinished(object: &Object, pod_set: &StatedPodSet) -> u32 {
    let reclaimable = stated(object, "/status/reclaimablePods").into_iter().find(|it| it.name == pod_set.name);
    pod_set.count.saturating_sub(reclaimable.map_or(0, |it| it.count))
}

fn scaled(amounts: &Resources, times: u32, of: u32) -> Resources {
    let scale = |amount: Quantity| Quantity::from_milli((amount * times.into()).milli() / i128::from(of.max(1)));
    let scaled = amounts.iter().map(|(resource, &amount)| (resource.clone(), scale(amount)));
    scaled.filter(|(_, amount)| *amount > Quantity::ZERO).collect()
}

fn pod_sets(object: &Object) -> Vec<PodSet> {
    // Kueue's own sums know the defaults, exclusions and transformations of its configuration.
    let sums = stated(object, "/status/resourceRequests");
    let pod_set = |it: StatedPodSet| {
        let (count, mut pod_set) = (unfinished(object, &it), PodSet::of_pod(&it.template));
        if let Some(sum) = sums.iter().find(|sum| sum.name == it.name) {
            pod_set.each = scaled(&sum.resources, 1, count);
            pod_set.each.remove(POD_SLOTS);
        }
        let count = it.min_count.map_or(count, |least| least.min(count));
        PodSet { name: it.name, count, is_partial: it.min_count.is_some(), topology: it.topology_request, ..pod_set }
    };
    stated(object, "/spec/podSets").into_iter().map(pod_set).collect()
}

fn reservation(object: &Object) -> Option<(String, Usage)> {
    let queue = Some(object.text("/status/admission/clusterQueue")).filter(|queue| !queue.is_empty())?;
    let mut usage = Usage::new();
    for it in stated(object, "/status/admission/podSetAssignments") {
        let share = if it.count == 0 { (1, 1) } else { (unfinished(object, &it), it.count) };
        for (resource, amount) in scaled(&it.resource_usage, share.0, share.1).iter() {
            let flavor = it.flavors.get(resource).cloned().unwrap_or_default();
            usage.entry(flavor).or_default().add(&[(resource.clone(), *amount)].into_iter().collect());
        }
    }
    Some((queue.to_owned(), usage))
}
