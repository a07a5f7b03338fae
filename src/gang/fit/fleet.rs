//! The nodes, with the pods on them and the room that is left.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::rules::anti_affinity_terms;
use super::{Amounts, POD_SLOTS, Shape, labels_read_by, requests_of};
use crate::model::{Kind, Labels, Node, Pod, PodAffinityTerm, Quantity, Resources};
use crate::snapshot::Snapshot;

/// The lowest priority of Kubernetes' own critical pods.
const SYSTEM_PRIORITY: i64 = 2_000_000_000;
/// For a node from a file that leaves them out.
const USUAL_POD_SLOTS: Quantity = Quantity::whole(110);

/// Cheap to clone: a copy shares every site until it changes one.
#[derive(Clone)]
pub struct Fleet<'a> {
    sites: Vec<Rc<Site<'a>>>,
    index: Rc<Index<'a>>,
}

struct Index<'a> {
    sites_by_name: HashMap<&'a str, usize>,
    namespace_labels: HashMap<&'a str, &'a Labels>,
    /// The pod labels that residents' anti-affinity reads.
    shunned_labels: HashSet<&'a str>,
}

#[derive(Clone)]
pub struct Site<'a> {
    pub node: Cow<'a, Node>,
    /// What is allocatable, less the system's own pods.
    pub capacity: Resources,
    pub free: Resources,
    /// What the movable residents hold.
    pub reclaimable: Resources,
    /// Shared, because seating a task copies its site and leaves these as they are.
    pub residents: Rc<Vec<Resident<'a>>>,
    /// Pods that only the fit has put here.
    pub guests: Vec<Rc<Shape>>,
    /// Some pod here has anti-affinity. Few do, and this spares looking at the others.
    pub repels: bool,
}

#[derive(Clone)]
pub struct Resident<'a> {
    pub pod: &'a Pod,
    pub requests: Resources,
    /// Deleting it is a way to make room.
    pub is_movable: bool,
}

impl<'a> Fleet<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        let mut nodes: Vec<&Node> = snapshot.nodes.iter().collect();
        nodes.sort_by_key(|node| &node.metadata.name);
        let sites_by_name: HashMap<&str, usize> = nodes.iter().map(|node| &*node.metadata.name).zip(0..).collect();
        let mut sites: Vec<Site> = nodes.into_iter().map(|node| Site::empty(Cow::Borrowed(node))).collect();
        for pod in snapshot.pods.iter().filter(|pod| !pod.is_finished()) {
            if let Some(&site) = sites_by_name.get(pod.spec.node_name.as_str()) {
                sites[site].house(pod);
            }
        }
        sites.iter_mut().for_each(Site::house_unseen);
        let namespaces = snapshot.objects_of(Kind::NAMESPACE).map(|namespace| &namespace.metadata);
        let repelling = sites.iter().filter(|site| site.repels).flat_map(|site| site.residents.iter());
        let index = Index {
            sites_by_name,
            namespace_labels: namespaces.map(|meta| (meta.name.as_str(), &meta.labels)).collect(),
            shunned_labels: labels_read_by(repelling.map(|resident| resident.pod)),
        };
        Self { sites: sites.into_iter().map(Rc::new).collect(), index: Rc::new(index) }
    }

    pub fn sites(&self) -> impl ExactSizeIterator<Item = &Site<'a>> {
        self.sites.iter().map(Rc::as_ref)
    }

    pub fn site(&self, position: usize) -> &Site<'a> {
        &self.sites[position]
    }

    pub fn site_mut(&mut self, position: usize) -> &mut Site<'a> {
        Rc::make_mut(&mut self.sites[position])
    }

    pub fn position_of(&self, node: &str) -> Option<usize> {
        self.index.sites_by_name.get(node).copied()
    }

    /// Changes the nodes that have these names.
    pub fn edit_nodes(&mut self, names: &[String], change: impl Fn(&mut Node)) {
        for name in names {
            if let Some(position) = self.position_of(name) {
                change(self.site_mut(position).node.to_mut());
            }
        }
    }

    /// Adds a node like `model`, with its per-node pods, and grown if `requests` would not fit.
    pub fn add_twin(&mut self, model: &Site<'a>, requests: &Resources) -> usize {
        let position = self.sites.len();
        let mut node = model.node.clone().into_owned();
        node.metadata.name = format!("new node {position}");
        node.metadata.labels.insert("kubernetes.io/hostname".to_owned(), node.metadata.name.clone());
        let mut twin = Site::empty(Cow::Owned(node));
        model.residents.iter().filter(|resident| is_per_node(resident.pod)).for_each(|it| twin.house(it.pod));
        twin.capacity.raise_to(requests);
        twin.free.raise_to(requests);
        self.sites.push(Rc::new(twin));
        position
    }

    /// The sum over all nodes.
    pub fn total(&self, amounts: impl for<'s> Fn(&'s Site<'a>) -> &'s Resources) -> Resources {
        let mut total = Resources::new();
        self.sites().for_each(|site| total.add(amounts(site)));
        total
    }

    pub fn is_shunned_label(&self, key: &str) -> bool {
        self.index.shunned_labels.contains(key)
    }

    /// Keeps a gang's own running member from being offered up to make room for the rest.
    pub fn pin(&mut self, pod: &Pod) {
        let Some(position) = self.position_of(&pod.spec.node_name) else { return };
        let site = self.site_mut(position);
        if let Some(resident) =
            Rc::make_mut(&mut site.residents).iter_mut().find(|it| it.is_movable && std::ptr::eq(it.pod, pod))
        {
            resident.is_movable = false;
            site.reclaimable.subtract(&resident.requests);
        }
    }

    /// Whether a term in the spec of `owner` is about `other`.
    pub fn selects(&self, term: &PodAffinityTerm, owner: &Pod, other: &Pod) -> bool {
        let namespace = &other.metadata.namespace;
        let is_in_scope = || match &term.namespace_selector {
            _ if term.namespaces.contains(namespace) => true,
            None => term.namespaces.is_empty() && *namespace == owner.metadata.namespace,
            Some(selector) => match self.index.namespace_labels.get(namespace.as_str()) {
                Some(labels) => selector.matches(labels),
                None => {
                    selector.matches(&Labels::from_iter([("kubernetes.io/metadata.name".into(), namespace.clone())]))
                }
            },
        };
        term.label_selector.as_ref().is_some_and(|selector| selector.matches(&other.metadata.labels)) && is_in_scope()
    }
}

impl<'a> Site<'a> {
    fn empty(node: Cow<'a, Node>) -> Self {
        let mut capacity = node.status.allocatable.clone();
        capacity.try_insert(POD_SLOTS.to_owned(), USUAL_POD_SLOTS);
        let (residents, guests) = (Rc::default(), Vec::new());
        Self { node, free: capacity.clone(), capacity, reclaimable: Resources::new(), residents, guests, repels: false }
    }

    fn house(&mut self, pod: &'a Pod) {
        let requests = requests_of(pod);
        let is_movable = !is_per_node(pod) && pod.spec.priority < SYSTEM_PRIORITY;
        self.free.subtract(&requests);
        if is_movable {
            self.reclaimable.add(&requests);
        } else {
            self.capacity.subtract(&requests);
        }
        self.repels |= !anti_affinity_terms(&pod.spec).is_empty();
        Rc::make_mut(&mut self.residents).push(Resident { pod, requests, is_movable });
    }

    /// A described node gives its pods' total requests, but not the pods.
    fn house_unseen(&mut self) {
        for (resource, &requested) in self.node.status.requested.iter() {
            let left = self.node.status.allocatable.of(resource) - requested;
            if left < self.free.of(resource) {
                self.reclaimable
                    .insert(resource.clone(), self.reclaimable.of(resource) + self.free.of(resource) - left);
                self.free.insert(resource.clone(), left);
            }
        }
    }

    pub fn name(&self) -> &str {
        &self.node.metadata.name
    }

    pub fn pods(&self) -> impl Iterator<Item = &Pod> {
        self.residents.iter().map(|resident| resident.pod).chain(self.guests.iter().map(|guest| &guest.pod))
    }

    pub fn seat(&mut self, shape: &Rc<Shape>) {
        self.free.subtract(&shape.requests);
        self.repels |= !anti_affinity_terms(&shape.pod.spec).is_empty();
        self.guests.push(Rc::clone(shape));
    }

    pub fn evict(&mut self, pod: &Pod) {
        if let Some(position) = self.residents.iter().position(|resident| std::ptr::eq(resident.pod, pod)) {
            let resident = Rc::make_mut(&mut self.residents).remove(position);
            self.free.add(&resident.requests);
            self.reclaimable.subtract(&resident.requests);
        }
    }

    /// The resources of which less is free than `requests` asks for.
    pub fn shortages<'r>(&self, requests: &'r Resources) -> impl Iterator<Item = (&'r str, Quantity)> {
        let asked = requests.iter().map(|(resource, &amount)| (resource.as_str(), amount));
        asked.filter(|&(resource, amount)| self.free.of(resource) < amount)
    }
}

fn is_per_node(pod: &Pod) -> bool {
    pod.metadata.owner().is_some_and(|owner| matches!(owner.kind.as_str(), "DaemonSet" | "Node"))
}
