//! Finds the gangs in a snapshot, and their members.

use std::collections::{BTreeMap, HashMap};

use super::group::{GangSpec, Group};
use super::names::natural_order;
use super::schedulers::{self, GroupRef, Scheduler};
use super::verdict::SchedulerVerdict;
use crate::k8s::{Kind, Object, Pod, Subject, same_uid};
use crate::snapshot::Snapshot;

#[derive(Default)]
pub struct GangIndex<'a> {
    groups: BTreeMap<Subject, Group<'a>>,
    /// By a group's kind and its owner.
    by_owner: HashMap<(Kind, Subject), Subject>,
}

impl<'a> GangIndex<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        let mut index = Self::default();
        for scheduler in schedulers::all() {
            snapshot
                .objects_of(scheduler.group_kind())
                .for_each(|object| index.add_object(scheduler, object, snapshot));
        }
        snapshot.pods.iter().for_each(|pod| index.add_member(pod));
        // Finished pods outlive their group, and say nothing about it.
        index.groups.retain(|_, group| group.object.is_some() || group.members.iter().any(|pod| !pod.is_finished()));
        for group in index.groups.values_mut() {
            group.members.sort_by_cached_key(|pod| natural_order(&pod.metadata.name));
            if group.object.is_none() {
                group.spec = spec_from_members(&group.members, snapshot);
            }
        }
        index
    }

    pub fn all(&self) -> impl Iterator<Item = &Group<'a>> {
        self.groups.values()
    }

    pub fn get(&self, scheduler: &dyn Scheduler, reference: GroupRef) -> Option<&Group<'a>> {
        self.groups.get(&self.resolve(scheduler, reference)?)
    }

    fn resolve(&self, scheduler: &dyn Scheduler, reference: GroupRef) -> Option<Subject> {
        match reference {
            GroupRef::Named(subject) => Some(subject),
            GroupRef::OwnedBy(owner) => self.by_owner.get(&(scheduler.group_kind(), owner)).cloned(),
        }
    }

    fn add_object(&mut self, scheduler: &'static dyn Scheduler, object: &'a Object, snapshot: &Snapshot) {
        if let Some(reference) = object.metadata.owner() {
            let owner = reference.subject(&object.metadata.namespace);
            // The group of a deleted namesake may still be there.
            if snapshot.meta(&owner).is_none_or(|meta| same_uid(&meta.uid, &reference.uid)) {
                self.by_owner.entry((object.kind(), owner)).or_insert_with(|| object.subject());
            }
        }
        let spec = scheduler.spec(object, snapshot);
        let min_per_role = scheduler.min_per_role(object, spec.min_member.max(1));
        let group = Group { object: Some(object), spec, min_per_role, ..Group::named(scheduler, object.subject()) };
        self.groups.insert(object.subject(), group);
    }

    fn add_member(&mut self, pod: &'a Pod) {
        if let Some((scheduler, reference)) = schedulers::group_of_pod(pod)
            && let Some(subject) = self.resolve(scheduler, reference)
        {
            self.groups.entry(subject.clone()).or_insert_with(|| Group::named(scheduler, subject)).members.push(pod);
        }
    }
}

/// Without its group, a gang's size is what a verdict mentions, or else all of its pods.
fn spec_from_members(members: &[&Pod], snapshot: &Snapshot) -> GangSpec {
    let mut verdicts = members.iter().filter_map(|pod| SchedulerVerdict::on(pod, snapshot));
    let stated = verdicts.find_map(|verdict| Some((verdict.message.min_member?, verdict.quote)));
    let (min_member, condition_message) = stated.unzip();
    GangSpec { min_member: min_member.unwrap_or(members.len()), condition_message, ..GangSpec::default() }
}
