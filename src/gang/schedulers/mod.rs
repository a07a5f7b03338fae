//! One adapter a gang scheduler. A new scheduler is a module here and an entry in `ALL`.

mod commands;
mod coscheduling;
mod kai;
mod kubernetes;
pub mod kueue;
mod line;
mod owners;
mod queue_cache;
mod queues;
#[cfg(test)]
mod tests;
mod volcano;

use std::collections::BTreeMap;

pub use self::kai::GROUP as KAI_GROUP;
pub(super) use self::queue_cache::QueueCache;
use super::context::GangContext;
use super::message::SchedulerMessage;
use super::model::{Gang, GangSpec};
use super::obstacle::Obstacle;
use super::report::QueueState;
use super::summary::TaskCounts;
use super::task::Task;
use super::topology::Topology;
use crate::k8s::{Kind, Object, Pod, Subject};
use crate::snapshot::Snapshot;

const ALL: &[&dyn Scheduler] = &[
    &volcano::Volcano,
    &kai::Kai,
    &kubernetes::PodGroups,
    &kubernetes::Workloads,
    &coscheduling::Coscheduling,
    &kueue::Kueue,
];

/// A scheduler, or a queueing system that admits gangs before one. A `group` is its own object for a gang, such as
/// a PodGroup.
pub trait Scheduler {
    fn name(&self) -> &'static str;

    fn group_kind(&self) -> Kind;

    /// The other kinds that it reads, such as queues.
    fn other_kinds(&self) -> &'static [Kind] {
        &[]
    }

    /// Whether it only lets a gang in, after which some scheduler places the pods one by one.
    fn only_admits(&self) -> bool {
        false
    }

    /// The `schedulerName` of its pods, unless each installation chooses its own.
    fn scheduler_name(&self) -> Option<&'static str> {
        None
    }

    /// The scheduling gates with which it keeps pods waiting. Any other gate is someone else's choice.
    fn scheduling_gates(&self) -> &'static [&'static str] {
        &[]
    }

    /// Prefixes of the resources that it shares out by its own records, which nodes do not show.
    fn shared_devices(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether it made the pod to hold a device that other pods share. Deleting it takes nothing from them.
    fn is_reservation(&self, _pod: &Pod) -> bool {
        false
    }

    /// `None` if the pod is not this scheduler's, which must show on the pod itself so that others cost no request.
    fn group_of_pod(&self, pod: &Pod) -> Option<GroupRef>;

    /// The same for a workload that has no pods until its gang is admitted.
    fn group_of_owner(&self, _owner: &Object) -> Option<GroupRef> {
        None
    }

    fn role_of<'p>(&self, _pod: &'p Pod) -> Option<&'p str> {
        None
    }

    fn spec(&self, group: &Object, snapshot: &Snapshot) -> GangSpec;

    /// The jobs for which it should have made a group, and has not. Each stands for a gang of its own name.
    fn owners_without_group<'s>(&self, _snapshot: &'s Snapshot) -> Vec<(&'s Object, GangSpec)> {
        Vec::new()
    }

    fn ask_for_owners_without_group(&self, _snapshot: &Snapshot, _namespace: Option<&str>) {}

    /// What its pods say of a gang that has no group.
    fn spec_of_members(&self, _pods: &[&Pod]) -> Option<GangSpec> {
        None
    }

    /// Whether one object holds several gangs. Pods then name theirs with `GroupRef::part`.
    fn has_parts(&self) -> bool {
        false
    }

    /// The spec of one of those gangs. `None` if the object has no such part.
    fn spec_of_part(&self, _group: &Object, _part: &str) -> Option<GangSpec> {
        None
    }

    /// What its groups call the least number of pods.
    fn minimum_field(&self) -> &'static str {
        "minMember"
    }

    /// Whether pods that have succeeded count toward the minimum when it places the others.
    fn counts_succeeded_pods(&self) -> bool {
        true
    }

    /// Whether the gang runs below its minimum, and it does not let such a gang go on. `obstacles` then says so.
    fn is_stale(&self, _gang: &Gang, _snapshot: &Snapshot) -> bool {
        false
    }

    /// How many tasks of each role the gang needs, if it needs `min_member` in all.
    fn min_per_role(&self, _group: &Object, _min_member: usize) -> BTreeMap<String, usize> {
        BTreeMap::new()
    }

    /// Every pod that the gang is meant to have. One that exists must have its real name, or it is fitted twice.
    fn planned_pods(&self, _group: &Object, _snapshot: &Snapshot) -> Vec<Pod> {
        Vec::new()
    }

    /// What stops the gang before any task is tried on a node. It runs in every round for a gang that has not
    /// started. Make queries before calling `node_set`, which fails while queries are collected.
    fn obstacles<'a>(&self, gang: &Gang<'a>, tasks: &[Task], context: &GangContext<'a>) -> Vec<Obstacle>;

    /// What its queue would hold against a gang that has yet to be submitted, and of which it has said nothing.
    fn foresee<'a>(&self, gang: &Gang<'a>, tasks: &[Task], context: &GangContext<'a>) -> Vec<Obstacle> {
        self.obstacles(gang, tasks, context)
    }

    /// Who holds the queue of a gang that has not started, and who is ahead.
    fn queue_state<'a>(&self, _gang: &Gang<'a>, _context: &GangContext<'a>) -> Option<QueueState> {
        None
    }

    /// The rule by which all of the gang must be in one domain, such as a rack.
    fn topology(&self, _gang: &Gang, _snapshot: &Snapshot) -> Option<Topology> {
        None
    }

    /// Something that decides where the gang may go, and that the fit does not model. No remedy is then promised.
    fn unmodelled(&self, _gang: &Gang) -> Option<String> {
        None
    }

    /// Adds what its own wordings say. Every adapter sees every message, as a file may not show who wrote one.
    fn read_message(&self, _reason: &str, _text: &str, _message: &mut SchedulerMessage) {}

    /// The verdicts on a gang's tasks, in one line.
    fn summary(&self, counts: &TaskCounts) -> String {
        counts.to_string()
    }

    /// The command that changes the gang's minimum, if it can be changed.
    fn set_min_member(&self, _group: &Object, _min_member: usize, _snapshot: &Snapshot) -> Option<String> {
        None
    }
}

/// How to find a group.
#[derive(Clone)]
pub enum GroupRef {
    Named(Subject),
    /// Its name is generated, and its owner reference points at this pod or workload.
    OwnedBy(Subject),
}

impl GroupRef {
    fn named(kind: Kind, pod: &Pod, name: &str) -> Option<Self> {
        (!name.is_empty()).then(|| Self::Named(Subject::new(kind, &pod.metadata.namespace, name)))
    }

    /// One of the gangs in the object called `name`.
    fn part(kind: Kind, pod: &Pod, name: &str, path: &[&str]) -> Option<Self> {
        let path = path.iter().filter(|it| !it.is_empty()).map(|it| format!("{PART_SEPARATOR}{it}"));
        Self::named(kind, pod, &format!("{name}{}", path.collect::<String>())).filter(|_| !name.is_empty())
    }
}

/// No object has this in its name.
const PART_SEPARATOR: char = ':';

/// The object that holds a gang, and the first name in the gang's path within it.
pub fn split_part(gang: &Subject) -> (Subject, &str) {
    let mut names = gang.name.split(PART_SEPARATOR);
    (Subject::new(gang.kind, &gang.namespace, names.next().unwrap_or_default()), names.next().unwrap_or_default())
}

pub fn all() -> impl Iterator<Item = &'static dyn Scheduler> {
    let all = ALL.iter().copied();
    #[cfg(test)]
    let all = all.chain(tests::PLUGGED_IN.get());
    all
}

pub fn group_kinds() -> impl Iterator<Item = Kind> {
    all().map(|scheduler| scheduler.group_kind())
}

/// The kind of a target that names a gang. It stands for every scheduler's groups.
pub fn any_group_kind() -> Kind {
    ALL[0].group_kind()
}

/// Whether some adapter reads this kind.
pub fn reads(kind: Kind) -> bool {
    all().any(|scheduler| scheduler.group_kind() == kind || scheduler.other_kinds().contains(&kind))
}

pub fn is_shared_device(resource: &str) -> bool {
    all().flat_map(|scheduler| scheduler.shared_devices()).any(|prefix| resource.starts_with(prefix))
}

pub fn is_reservation(pod: &Pod) -> bool {
    all().any(|scheduler| scheduler.is_reservation(pod))
}

pub fn is_gated_by(scheduler: &dyn Scheduler, pod: &Pod) -> bool {
    pod.spec.scheduling_gates.iter().any(|gate| scheduler.scheduling_gates().contains(&gate.name.as_str()))
}

/// A pod may be in one system's queue and another's gang. The second does not see it until the first lifts its gate.
pub fn group_of_pod(pod: &Pod) -> Option<(&'static dyn Scheduler, GroupRef)> {
    let gating = all().filter(|scheduler| is_gated_by(*scheduler, pod));
    gating.chain(all()).find_map(|scheduler| Some((scheduler, scheduler.group_of_pod(pod)?)))
}

pub fn group_of_owner(owner: &Object) -> Option<(&'static dyn Scheduler, GroupRef)> {
    // A job that waits in a queue has no other group yet.
    let queueing = all().filter(|it| it.only_admits() && crate::workloads::is_suspended(owner));
    queueing.chain(all()).find_map(|scheduler| Some((scheduler, scheduler.group_of_owner(owner)?)))
}

/// The scheduler of the pod's gang, and a subject that all its members share: the group, or the group's owner.
pub fn membership(pod: &Pod) -> Option<(&'static dyn Scheduler, Subject)> {
    let (scheduler, GroupRef::Named(subject) | GroupRef::OwnedBy(subject)) = group_of_pod(pod)?;
    Some((scheduler, subject))
}

/// A count in a spec, where the API allows 32 bits.
fn count_at(object: &Object, pointer: &str) -> usize {
    object.read::<u32>(pointer).unwrap_or(0) as usize
}
