//! What every explanation from one snapshot shares. Each part is built when it is first needed.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;

use super::devices::Inventory;
use super::fit::NodeSet;
use super::fit::predicates::reads_namespace_labels;
use super::index::GangIndex;
use super::model::Gang;
use super::schedulers::{self, GroupRef, QueueCache, Scheduler, kueue};
use crate::k8s::{Kind, Object, Pod, Subject};
use crate::rules::causes::volume::{Unbound, why_unbound};
use crate::snapshot::{Gap, ListFilter, Lookup, Need, Query, Snapshot};

pub const FOR_GROUPS: Need = Need::new("each gang's minimum, queue and phase");
const FOR_MEMBERS: Need = Need::new("the other members of each gang");
const FOR_FIT: Need = Need::new("nbv's own fit, so only the scheduler's verdict is given");

/// Each fit tries every node, so one run makes no more than keep fits times nodes within this, or else `FEWEST_FITS`.
const MOST_NODE_FITS: usize = 100_000;
const FEWEST_FITS: usize = 100;

pub struct GangContext<'a> {
    pub snapshot: &'a Snapshot,
    index: OnceCell<GangIndex<'a>>,
    node_set: OnceCell<NodeSet<'a>>,
    kueue: OnceCell<kueue::State<'a>>,
    pub(super) queue_cache: QueueCache<'a>,
    devices: OnceCell<Result<Inventory<'a>, &'static str>>,
    device_classes: OnceCell<Vec<&'a Object>>,
    has_whole_cluster: OnceCell<bool>,
    /// Why a fit was left out.
    skipped_fit: Cell<Option<&'static str>>,
    fits: Cell<usize>,
    claims: RefCell<HashMap<Subject, Option<Unbound>>>,
}

impl<'a> GangContext<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self {
            snapshot,
            index: OnceCell::new(),
            node_set: OnceCell::new(),
            kueue: OnceCell::new(),
            queue_cache: QueueCache::default(),
            devices: OnceCell::new(),
            device_classes: OnceCell::new(),
            has_whole_cluster: OnceCell::new(),
            skipped_fit: Cell::new(None),
            fits: Cell::new(0),
            claims: RefCell::default(),
        }
    }

    pub fn gangs(&self) -> impl Iterator<Item = &Gang<'a>> {
        self.index().all()
    }

    pub fn selected_gangs(&self) -> impl Iterator<Item = &Gang<'a>> {
        let (snapshot, selection) = (self.snapshot, &self.snapshot.selection);
        for kind in schedulers::group_kinds() {
            ask_for_gangs(snapshot, kind, selection.namespace.as_deref());
        }
        schedulers::all().for_each(|it| it.ask_for_owners_without_group(snapshot, selection.namespace.as_deref()));
        // A gang answers to the names of its owners.
        let in_scope = self.gangs().filter(|gang| selection.covers_namespace(&gang.subject.namespace));
        in_scope.inspect(|gang| gang.ask_for_owners(snapshot, false)).filter(|gang| gang.is_selected(snapshot))
    }

    pub(super) fn gang(&self, subject: &Subject) -> Option<&Gang<'a>> {
        self.index().named(subject)
    }

    pub fn gang_of(&self, pod: &Pod) -> Option<&Gang<'a>> {
        let (scheduler, reference) = schedulers::group_of_pod(pod)?;
        self.find(scheduler, reference)
    }

    pub fn find(&self, scheduler: &dyn Scheduler, reference: GroupRef) -> Option<&Gang<'a>> {
        let (GroupRef::Named(subject) | GroupRef::OwnedBy(subject)) = &reference;
        ask_for_gangs(self.snapshot, scheduler.group_kind(), Some(&subject.namespace));
        self.index().get(scheduler, reference)
    }

    /// Asks for the namespace's groups. True if all were read, so that a missing one does not exist.
    pub fn knows_groups(&self, scheduler: &dyn Scheduler, namespace: &str) -> bool {
        ask_for_gangs(self.snapshot, scheduler.group_kind(), Some(namespace)).is_known()
    }

    /// `pod` waits for the claim.
    pub(super) fn why_unbound(&self, claim: Subject, pod: &Pod) -> Option<Unbound> {
        let explain = |claim: &Subject| why_unbound(self.snapshot, claim, Some(pod));
        self.claims.borrow_mut().entry(claim).or_insert_with_key(explain).clone()
    }

    pub(super) fn kueue(&self) -> &kueue::State<'a> {
        self.kueue.get_or_init(|| kueue::State::of(self.snapshot))
    }

    /// The error says why they are not known.
    pub(super) fn devices(&self) -> Result<&Inventory<'a>, &'static str> {
        self.devices.get_or_init(|| Inventory::of(self.snapshot)).as_ref().map_err(|why| *why)
    }

    pub(super) fn device_classes(&self) -> &[&'a Object] {
        self.device_classes.get_or_init(|| self.snapshot.objects_of(Kind::DEVICE_CLASS).collect())
    }

    fn index(&self) -> &GangIndex<'a> {
        self.index.get_or_init(|| GangIndex::of(self.snapshot))
    }

    /// Asks for the nodes and returns them, unless too few are known or queries are being collected. `counted` is how
    /// many the scheduler saw. The error is a gap, unless whatever failed to read them has reported one already.
    pub fn node_set(&self, counted: usize) -> Result<&NodeSet<'a>, Option<Gap>> {
        let snapshot = self.snapshot;
        // The fit needs every pod in full, which is what the triage of a large sweep has just avoided.
        let was_skipped = || {
            !snapshot.is_collecting_queries() && snapshot.ask(Query::list(Kind::NODE, None), None) == Lookup::NotFetched
        };
        let is_triaged = snapshot.coverage.from_cluster && !snapshot.coverage.healthy_unread.is_empty();
        if is_triaged && (self.gangs().next().is_none() || was_skipped()) {
            self.skipped_fit.set(Some("a sweep this large reads no nodes (name a pending pod for that)"));
            return Err(None);
        }
        let is_complete = *self.has_whole_cluster.get_or_init(|| ask_for_cluster(snapshot));
        match (snapshot.coverage.from_cluster, snapshot.nodes.len()) {
            _ if snapshot.is_collecting_queries() => Err(None),
            (true, known) if known == 0 || !is_complete => Err(None),
            (false, 0) => Err(Some(FOR_FIT.gap("the input has no nodes"))),
            (false, known) if known < counted => {
                Err(Some(FOR_FIT.gap(format!("the input has {known} of the cluster's {counted} nodes"))))
            }
            _ => Ok(self.node_set.get_or_init(|| NodeSet::of(snapshot))),
        }
    }

    /// Counts one more fit. The error is the gap, once there have been too many.
    pub(super) fn count_fit(&self) -> Result<(), Option<Gap>> {
        let earlier = self.fits.replace(self.fits.get() + 1);
        if earlier < FEWEST_FITS.max(MOST_NODE_FITS / self.snapshot.nodes.len().max(1)) {
            return Ok(());
        }
        self.skipped_fit.set(Some("too many different pods are pending to try each on every node (name one for that)"));
        Err(self.skipped_fit())
    }

    pub fn skipped_fit(&self) -> Option<Gap> {
        self.skipped_fit.get().map(|why| FOR_FIT.gap(why))
    }
}

/// Asks for the groups of one kind and for their members. The answer is that for the groups.
fn ask_for_gangs(snapshot: &Snapshot, kind: Kind, namespace: Option<&str>) -> Lookup<()> {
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
        let need = Need::new("which pods a namespaceSelector matches");
        snapshot.ask(Query::list(Kind::NAMESPACE, None), has_pods.then_some(need));
    }
    has_nodes && has_pods
}
