//! What owns what: by owner references, and by labels where an object between was not read or says nothing.

use std::collections::HashMap;

use super::{Snapshot, positions_by};
use crate::k8s::{Kind, Meta, Object, OwnerReference, Pod, Resource, Subject, same_uid};
use crate::workloads::{is_passed_over, named_parts, owners_by_label};

/// Owner references in a file can form a cycle.
pub(super) const MAX_OWNER_DEPTH: usize = 8;

/// Pods and objects are given by their position in the data.
#[derive(Default)]
pub(super) struct Index {
    /// Without a custom resource, references are all that there is to follow.
    has_custom: bool,
    /// The object that names a subject as its part.
    by_part: HashMap<Subject, usize>,
    pods: HashMap<Subject, Vec<usize>>,
    objects: HashMap<Subject, Vec<usize>>,
    indirect_pods: HashMap<Subject, Vec<usize>>,
    indirect_objects: HashMap<Subject, Vec<usize>>,
}

impl Snapshot {
    pub(super) fn index_owners(&mut self) {
        let custom = || self.data.objects.iter().zip(0..).filter(|(object, _)| Resource::of(object.kind()).is_none());
        let parts = custom().flat_map(|(owner, position)| named_parts(owner).into_iter().map(move |it| (it, position)));
        self.ownership = Index { has_custom: custom().next().is_some(), by_part: parts.collect(), ..Index::default() };
        let (pods, objects) = (self.pods.iter().map(|it| &it.metadata), self.objects.iter().map(|it| &it.metadata));
        let direct = |child: &Meta| Some(self.referred_to(child.owner()?, &child.namespace));
        let indirect = |child: &Meta| self.indirect_owner(child).map(Object::subject);
        let index = Index {
            pods: positions_by(pods.clone().map(direct)),
            objects: positions_by(objects.clone().map(direct)),
            indirect_pods: positions_by(pods.map(indirect)),
            indirect_objects: positions_by(objects.map(indirect)),
            ..Index::default()
        };
        self.ownership = Index {
            has_custom: self.ownership.has_custom,
            by_part: std::mem::take(&mut self.ownership.by_part),
            ..index
        };
    }

    /// A reference does not say whether its object is in the child's namespace or is cluster-wide.
    pub(super) fn referred_to(&self, reference: &OwnerReference, namespace: &str) -> Subject {
        let beside = reference.subject(namespace);
        let may_be_wide =
            self.ownership.has_custom && self.object(&beside).is_none() && Resource::of(beside.kind).is_none();
        may_be_wide.then(|| reference.subject("")).filter(|wide| self.object(wide).is_some()).unwrap_or(beside)
    }

    /// The object that owns `child`, if it was read. A namesake with another UID does not count.
    pub fn owner(&self, child: &Meta) -> Option<&Object> {
        let reference = child.owner()?;
        let owner = self.object(&self.referred_to(reference, &child.namespace))?;
        same_uid(&owner.metadata.uid, &reference.uid).then_some(owner)
    }

    /// The custom resource above a direct owner that was not read, or that is passed over.
    pub(super) fn indirect_owner(&self, child: &Meta) -> Option<&Object> {
        if !self.ownership.has_custom || self.owner(child).is_some_and(|owner| !is_passed_over(owner.kind())) {
            return None;
        }
        let direct = child.owner().map(|owner| owner.subject(&child.namespace));
        let naming =
            direct.as_ref().and_then(|it| self.ownership.by_part.get(it)).map(|&position| &self.objects[position]);
        let labelled = owners_by_label(child).filter_map(|subject| self.object(&subject));
        let above_pod = direct.filter(|it| it.kind == Kind::POD).and_then(|it| self.pod(&it.namespace, &it.name));
        let above_pod =
            above_pod.and_then(|pod| self.owner(&pod.metadata)).filter(|it| Resource::of(it.kind()).is_none());
        // What is older belongs to an earlier object of that name.
        let came_first =
            |owner: &&Object| child.creation_timestamp.is_none_or(|it| owner.metadata.creation_timestamp <= Some(it));
        naming.into_iter().chain(above_pod).chain(labelled).find(came_first)
    }

    /// The owners of `child` that were read, nearest first.
    pub fn owners<'a>(&'a self, child: &Meta) -> impl Iterator<Item = &'a Object> + use<'a> {
        let next = |child: &Meta| self.indirect_owner(child).or_else(|| self.owner(child));
        std::iter::successors(next(child), move |object| next(&object.metadata)).take(MAX_OWNER_DEPTH)
    }

    /// The highest owner known by name, whether or not it was read.
    pub fn top_owner(&self, child: &Meta) -> Option<Subject> {
        let highest = self.owners(child).last();
        let meta = highest.map_or(child, |object| &object.metadata);
        let above = meta.owner().map(|reference| reference.subject(&meta.namespace));
        let beyond = above.as_ref().filter(|it| is_passed_over(it.kind)).and_then(|_| owners_by_label(meta).next());
        beyond.or(above).or_else(|| highest.map(Object::subject))
    }

    /// The pods that name `owner` as theirs, whether or not it was read.
    pub fn pods_naming<'a>(&'a self, owner: &Subject) -> impl Iterator<Item = &'a Pod> + use<'a> {
        self.ownership.pods.get(owner).into_iter().flatten().map(|&index| &self.pods[index])
    }

    /// The same for other objects.
    pub fn objects_naming<'a>(&'a self, owner: &Subject) -> impl Iterator<Item = &'a Object> + use<'a> {
        self.ownership.objects.get(owner).into_iter().flatten().map(|&index| &self.objects[index])
    }

    /// The pods of `owner` that have nothing between which is judged itself.
    pub fn child_pods<'a>(&'a self, owner: &'a Object) -> impl Iterator<Item = &'a Pod> {
        let subject = owner.subject();
        let indirect = self.ownership.indirect_pods.get(&subject).into_iter().flatten();
        self.pods_naming(&subject)
            .filter(|pod| is_child(&pod.metadata, owner))
            .chain(indirect.map(|&it| &self.pods[it]))
    }

    pub fn child_objects<'a>(&'a self, owner: &'a Object) -> impl Iterator<Item = &'a Object> {
        let is_rooted = self.owners(&owner.metadata).count() < MAX_OWNER_DEPTH;
        let subject = owner.subject();
        let of = |index: &'a HashMap<Subject, Vec<usize>>| {
            index.get(&subject).filter(|_| is_rooted).into_iter().flatten().map(|&index| &self.objects[index])
        };
        of(&self.ownership.objects)
            .filter(|child| is_child(&child.metadata, owner))
            .chain(of(&self.ownership.indirect_objects))
    }
}

fn is_child(child: &Meta, owner: &Object) -> bool {
    child.owner().is_some_and(|reference| same_uid(&reference.uid, &owner.metadata.uid))
}
