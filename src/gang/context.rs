//! What every explanation from one snapshot shares. Each part is built when it is first needed.

use std::cell::{Cell, OnceCell};
use std::collections::BTreeMap;

use super::fit::NodeSet;
use super::fit::rules::reads_namespace_labels;
use super::group::{GangSpec, Group};
use super::names::natural_order;
use super::schedulers::{self, Scheduler};
use super::verdict::SchedulerVerdict;
use crate::k8s::{Kind, Pod, Subject};
use crate::snapshot::{Gap, ListFilter, Lookup, Need, Query, Snapshot};

pub const FOR_GROUPS: Need = Need::to_tell("each gang's minimum, queue and phase");
const FOR_MEMBERS: Need = Need::to_tell("the other members of each gang");
const FOR_FIT: Need = Need::to_tell("nbv's own fit, so only the scheduler's verdict is given");

pub struct GangContext<'a> {
    pub snapshot: &'a Snapshot,
    groups: OnceCell<BTreeMap<Subject, Group<'a>>>,
    node_set: OnceCell<NodeSet<'a>>,
    has_whole_cluster: OnceCell<bool>,
    has_skipped_fit: Cell<bool>,
}

impl<'a> GangContext<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self {
            snapshot,
            groups: OnceCell::new(),
            node_set: OnceCell::new(),
            has_whole_cluster: OnceCell::new(),
            has_skipped_fit: Cell::new(false),
        }
    }

    pub fn groups(&self) -> impl Iterator<Item = &Group<'a>> {
        self.groups_by_subject().values()
    }

    pub fn selected_groups(&self) -> impl Iterator<Item = &Group<'a>> {
        let (snapshot, selection) = (self.snapshot, &self.snapshot.selection);
        for kind in schedulers::group_kinds() {
            ask_for_gangs(snapshot, kind, selection.namespace.as_deref());
        }
        // A gang answers to the names of its owners.
        let in_scope = self.groups().filter(|group| selection.covers_namespace(&group.subject.namespace));
        in_scope.inspect(|group| group.ask_for_owners(snapshot, false)).filter(|group| group.is_selected(snapshot))
    }

    pub fn group(&self, subject: &Subject) -> Option<&Group<'a>> {
        self.groups_by_subject().get(subject)
    }

    pub fn group_of(&self, pod: &Pod) -> Option<&Group<'a>> {
        let (_, group) = schedulers::membership(pod)?;
        ask_for_gangs(self.snapshot, group.kind, Some(&group.namespace));
        self.group(&group)
    }

    fn groups_by_subject(&self) -> &BTreeMap<Subject, Group<'a>> {
        self.groups.get_or_init(|| find_groups(self.snapshot))
    }

    /// The nodes, unless too few are known to judge by. `counted` is how many the scheduler saw. The error is a gap,
    /// unless whatever failed to read them has reported one already.
    pub fn node_set(&self, counted: usize) -> Result<&NodeSet<'a>, Option<Gap>> {
        let snapshot = self.snapshot;
        // The fit needs every pod in full, which is what the triage of a large sweep has just avoided.
        if !snapshot.coverage.healthy_unread.is_empty() && self.groups().next().is_none() {
            self.has_skipped_fit.set(true);
            return Err(None);
        }
        let is_complete = *self.has_whole_cluster.get_or_init(|| ask_for_cluster(snapshot));
        match (snapshot.coverage.from_cluster, snapshot.nodes.len()) {
            _ if snapshot.is_only_asking() => Err(None),
            (true, known) if known == 0 || !is_complete => Err(None),
            (false, 0) => Err(Some(FOR_FIT.gap("the input has no nodes"))),
            (false, known) if known < counted => {
                Err(Some(FOR_FIT.gap(format!("the input has {known} of the cluster's {counted} nodes"))))
            }
            _ => Ok(self.node_set.get_or_init(|| NodeSet::of(snapshot))),
        }
    }

    pub fn skipped_fit(&self) -> Option<Gap> {
        self.has_skipped_fit
            .get()
            .then(|| FOR_FIT.gap("a sweep this large reads no nodes (name a pending pod for that)"))
    }
}

/// Asks for the groups of one kind and for their members. The answer is that for the groups.
pub fn ask_for_gangs(snapshot: &Snapshot, kind: Kind, namespace: Option<&str>) -> Lookup<()> {
    let groups = snapshot.ask(Query::list(kind, namespace), FOR_GROUPS);
    if matches!(groups, Lookup::Found(()) | Lookup::Unreadable) {
        snapshot.ask(Query::pods(namespace, ListFilter::InGang), FOR_MEMBERS);
    }
    groups
}

/// Whether the nodes and all the pods on them are known. Those pods are the longest list that nbv ever reads, and
/// of no use without the nodes.
fn ask_for_cluster(snapshot: &Snapshot) -> bool {
    let has_nodes = snapshot.ask(Query::list(Kind::NODE, None), FOR_FIT).is_known();
    let has_pods = snapshot.ask(Query::pods(None, ListFilter::OnNode), has_nodes.then_some(FOR_FIT)).is_known();
    if snapshot.pods.iter().any(reads_namespace_labels) {
        let need = Need::to_tell("which pods a namespaceSelector matches");
        snapshot.ask(Query::list(Kind::NAMESPACE, None), has_pods.then_some(need));
    }
    has_nodes && has_pods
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
