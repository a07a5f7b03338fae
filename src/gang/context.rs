//! What every explanation from one snapshot shares. Each part is built when it is first needed.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use super::fit::NodeSet;
use super::group::{GangSpec, Group};
use super::names::natural_order;
use super::schedulers::{self, Scheduler};
use super::verdict::SchedulerVerdict;
use crate::k8s::{Kind, Pod, Subject};
use crate::snapshot::{Gap, Snapshot};

/// What a gap hides if it leaves the nodes or their pods unknown.
pub const NO_FIT: &str = "nbv's own fit, so only the scheduler's verdict is given";

pub struct GangContext<'a> {
    pub snapshot: &'a Snapshot,
    groups: OnceCell<BTreeMap<Subject, Group<'a>>>,
    node_set: OnceCell<NodeSet<'a>>,
}

impl<'a> GangContext<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self { snapshot, groups: OnceCell::new(), node_set: OnceCell::new() }
    }

    pub fn groups(&self) -> impl Iterator<Item = &Group<'a>> {
        self.groups_by_subject().values()
    }

    pub fn selected_groups(&self) -> impl Iterator<Item = &Group<'a>> {
        self.groups().filter(|group| group.is_selected(self.snapshot))
    }

    pub fn group(&self, subject: &Subject) -> Option<&Group<'a>> {
        self.groups_by_subject().get(subject)
    }

    pub fn group_of(&self, pod: &Pod) -> Option<&Group<'a>> {
        self.group(&schedulers::membership(pod)?.1)
    }

    fn groups_by_subject(&self) -> &BTreeMap<Subject, Group<'a>> {
        self.groups.get_or_init(|| find_groups(self.snapshot))
    }

    /// Whether an object of this kind that is not in the evidence does not exist.
    pub fn knows_every(&self, kind: Kind) -> bool {
        self.snapshot.coverage.complete.contains(&kind)
    }

    /// Whether every scheduler's groups were read.
    pub fn knows_groups(&self) -> bool {
        schedulers::group_kinds().into_iter().all(|kind| self.knows_every(kind))
    }

    /// The nodes, unless too few are known to judge by. `counted` is how many the scheduler saw.
    pub fn node_set(&self, counted: usize) -> Result<&NodeSet<'a>, Option<Gap>> {
        let gap = |what: String| Some(Gap::new(what, NO_FIT));
        match self.snapshot.nodes.len() {
            // Whatever failed to read them has said so already.
            _ if self.snapshot.coverage.from_cluster
                && !(self.knows_every(Kind::NODE) && self.knows_every(Kind::POD)) =>
            {
                Err(None)
            }
            0 if self.snapshot.coverage.from_cluster => Err(None),
            0 => Err(gap("the input has no nodes".to_owned())),
            known if known < counted && !self.snapshot.coverage.from_cluster => {
                Err(gap(format!("the input has {known} of the cluster's {counted} nodes")))
            }
            _ => Ok(self.node_set.get_or_init(|| NodeSet::of(self.snapshot))),
        }
    }
}

fn find_groups(snapshot: &Snapshot) -> BTreeMap<Subject, Group<'_>> {
    let blank = |scheduler: &'static dyn Scheduler, subject: Subject| Group {
        scheduler: Some(scheduler),
        subject,
        object: None,
        members: Vec::new(),
        spec: GangSpec::default(),
    };
    let mut groups = BTreeMap::new();
    for scheduler in schedulers::ALL {
        for object in snapshot.objects_of(scheduler.group_kind()) {
            let spec = scheduler.spec(object, snapshot);
            groups.insert(object.subject(), Group { object: Some(object), spec, ..blank(scheduler, object.subject()) });
        }
    }
    for pod in &snapshot.pods {
        if let Some((scheduler, subject)) = schedulers::membership(pod) {
            groups.entry(subject.clone()).or_insert_with(|| blank(scheduler, subject)).members.push(pod);
        }
    }
    // Finished pods outlive their group, and say nothing about it.
    groups.retain(|_, group| group.object.is_some() || group.members.iter().any(|pod| !pod.is_finished()));
    for group in groups.values_mut() {
        group.members.sort_by_cached_key(|pod| natural_order(&pod.metadata.name));
        if group.object.is_none() {
            group.spec = spec_from_members(&group.members, snapshot);
        }
    }
    groups
}

/// Without the group's object, its size is what a verdict mentions, or else all of its pods.
fn spec_from_members(members: &[&Pod], snapshot: &Snapshot) -> GangSpec {
    let verdicts = members.iter().filter_map(|pod| SchedulerVerdict::on(pod, snapshot));
    let stated = verdicts.into_iter().find_map(|verdict| Some((verdict.message.min_member()?, verdict.quote)));
    let (min_member, condition_message) = stated.unzip();
    GangSpec { min_member: min_member.unwrap_or(members.len()), condition_message, ..GangSpec::default() }
}
