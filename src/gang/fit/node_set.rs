//! The nodes, with the pods on them and what is free.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::predicates::anti_affinity_terms;
use super::{Amounts, POD_SLOTS, TaskSpec, labels_read_by, requests_of};
use crate::gang::schedulers::is_reservation;
use crate::k8s::{Kind, Labels, Node, Pod, PodAffinityTerm, Quantity, Resources};
use crate::snapshot::Snapshot;

/// The lowest priority of Kubernetes' own critical pods.
const SYSTEM_PRIORITY: i64 = 2_000_000_000;
/// For a node from a file that leaves them out.
const USUAL_POD_SLOTS: Quantity = Quantity::whole(110);

/// Cheap to clone: a copy shares every node until it changes one.
#[derive(Clone)]
pub struct NodeSet<'a> {
    nodes: Vec<Rc<NodeState<'a>>>,
    index: Rc<Index<'a>>,
}

struct Index<'a> {
    nodes_by_name: HashMap<&'a str, usize>,
    namespace_labels: HashMap<&'a str, &'a Labels>,
    /// The pod labels that bound pods' anti-affinity reads.
    anti_affinity_labels: HashSet<&'a str>,
}

/// Placing a task copies its node, so the parts which that leaves as they are, are shared.
#[derive(Clone)]
pub struct NodeState<'a> {
    pub object: Cow<'a, Node>,
    /// What is allocatable, less the system's own pods.
    pub capacity: Rc<Resources>,
    pub free: Resources,
    /// What other workloads hold.
    pub reclaimable: Rc<Resources>,
    /// The part of that which reservation pods hold, and which no deletion of theirs frees.
    pub reserved: Rc<Resources>,
    pub bound_pods: Rc<Vec<BoundPod<'a>>>,
    /// Pods that only the fit has put here.
    pub simulated_pods: Vec<Rc<TaskSpec>>,
    /// Some pod here has anti-affinity. Few do, and this spares looking at the others.
    pub has_anti_affinity: bool,
    /// The real node that this one is modelled on, if a remedy has added it.
    copied_from: Option<String>,
}

#[derive(Clone)]
pub struct BoundPod<'a> {
    pub pod: &'a Pod,
    pub requests: Resources,
    /// Deleting it is a way to make room.
    pub is_movable: bool,
}

impl<'a> NodeSet<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        let mut nodes: Vec<&Node> = snapshot.nodes.iter().collect();
        nodes.sort_by_key(|node| &node.metadata.name);
        let nodes_by_name: HashMap<&str, usize> = nodes.iter().map(|node| &*node.metadata.name).zip(0..).collect();
        let mut nodes: Vec<NodeState> = nodes.into_iter().map(|node| NodeState::empty(Cow::Borrowed(node))).collect();
        for pod in snapshot.pods.iter().filter(|pod| !pod.is_finished()) {
            if let Some(&node) = nodes_by_name.get(pod.spec.node_name.as_str()) {
                nodes[node].add_bound(pod);
            }
        }
        nodes.iter_mut().for_each(NodeState::add_unlisted_requests);
        let namespaces = snapshot.objects_of(Kind::NAMESPACE).map(|namespace| &namespace.metadata);
        let with_anti_affinity =
            nodes.iter().filter(|node| node.has_anti_affinity).flat_map(|node| node.bound_pods.iter());
        let index = Index {
            nodes_by_name,
            namespace_labels: namespaces.map(|meta| (meta.name.as_str(), &meta.labels)).collect(),
            anti_affinity_labels: labels_read_by(with_anti_affinity.map(|bound| bound.pod)),
        };
        Self { nodes: nodes.into_iter().map(Rc::new).collect(), index: Rc::new(index) }
    }

    pub fn nodes(&self) -> impl ExactSizeIterator<Item = &NodeState<'a>> {
        self.nodes.iter().map(Rc::as_ref)
    }

    pub fn node(&self, position: usize) -> &NodeState<'a> {
        &self.nodes[position]
    }

    pub fn node_mut(&mut self, position: usize) -> &mut NodeState<'a> {
        Rc::make_mut(&mut self.nodes[position])
    }

    pub fn position_of(&self, node: &str) -> Option<usize> {
        self.index.nodes_by_name.get(node).copied()
    }

    /// The nodes at these positions, and no others.
    pub fn only(&self, positions: &[usize]) -> Self {
        let nodes: Vec<_> = positions.iter().map(|&position| Rc::clone(&self.nodes[position])).collect();
        let name_at = |&position: &usize| Some(*self.index.nodes_by_name.get_key_value(self.node(position).name())?.0);
        let index = Index {
            nodes_by_name: positions.iter().zip(0..).filter_map(|(old, new)| Some((name_at(old)?, new))).collect(),
            namespace_labels: self.index.namespace_labels.clone(),
            anti_affinity_labels: self.index.anti_affinity_labels.clone(),
        };
        Self { nodes, index: Rc::new(index) }
    }

    /// Changes the nodes that have these names.
    pub fn edit_nodes(&mut self, names: &[String], change: impl Fn(&mut Node)) {
        for name in names {
            if let Some(position) = self.position_of(name) {
                change(self.node_mut(position).object.to_mut());
            }
        }
    }

    /// Adds a node like `model`, with its per-node pods, and grown if `requests` would not fit.
    pub fn add_copy(&mut self, model: &NodeState<'a>, requests: &Resources) -> usize {
        let position = self.nodes.len();
        let mut node = model.object.clone().into_owned();
        node.metadata.name = format!("new node {position}");
        node.metadata.labels.insert("kubernetes.io/hostname".to_owned(), node.metadata.name.clone());
        let mut copy = NodeState::empty(Cow::Owned(node));
        model.bound_pods.iter().filter(|bound| is_per_node(bound.pod)).for_each(|it| copy.add_bound(it.pod));
        copy.copied_from = Some(model.model_name().to_owned());
        Rc::make_mut(&mut copy.capacity).raise_to(requests);
        copy.free.raise_to(requests);
        self.nodes.push(Rc::new(copy));
        position
    }

    /// The sum over all nodes.
    pub fn total(&self, amounts: impl for<'s> Fn(&'s NodeState<'a>) -> &'s Resources) -> Resources {
        let mut total = Resources::new();
        self.nodes().for_each(|node| total.add(amounts(node)));
        total
    }

    pub fn is_anti_affinity_label(&self, key: &str) -> bool {
        self.index.anti_affinity_labels.contains(key)
    }

    /// Keeps a gang's own running member from being offered up to make room for the rest.
    pub fn pin(&mut self, pod: &Pod) {
        let Some(position) = self.position_of(&pod.spec.node_name) else { return };
        let node = self.node_mut(position);
        if let Some(bound) =
            Rc::make_mut(&mut node.bound_pods).iter_mut().find(|it| it.is_movable && std::ptr::eq(it.pod, pod))
        {
            bound.is_movable = false;
            Rc::make_mut(&mut node.reclaimable).subtract(&bound.requests);
        }
    }

    /// Takes pods off their nodes, also those that no remedy would delete.
    pub fn vacate(&mut self, is_gone: impl Fn(&BoundPod) -> bool) {
        for node in self.nodes.iter_mut().filter(|node| node.bound_pods.iter().any(&is_gone)) {
            let node = Rc::make_mut(node);
            for bound in Rc::make_mut(&mut node.bound_pods).extract_if(.., |bound| is_gone(bound)) {
                node.free.add(&bound.requests);
                match bound.is_movable || is_reservation(bound.pod) {
                    true => Rc::make_mut(&mut node.reclaimable).subtract(&bound.requests),
                    false => Rc::make_mut(&mut node.capacity).add(&bound.requests),
                }
            }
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

impl<'a> NodeState<'a> {
    fn empty(node: Cow<'a, Node>) -> Self {
        let mut capacity = node.status.allocatable.clone();
        capacity.try_insert(POD_SLOTS.to_owned(), USUAL_POD_SLOTS);
        let (bound_pods, simulated_pods) = (Rc::default(), Vec::new());
        Self {
            object: node,
            free: capacity.clone(),
            capacity: capacity.into(),
            reclaimable: Rc::default(),
            reserved: Rc::default(),
            bound_pods,
            simulated_pods,
            has_anti_affinity: false,
            copied_from: None,
        }
    }

    fn add_bound(&mut self, pod: &'a Pod) {
        let requests = requests_of(pod);
        let is_reserving = is_reservation(pod);
        let is_movable = !is_reserving && !is_per_node(pod) && pod.spec.priority < SYSTEM_PRIORITY;
        self.free.subtract(&requests);
        if is_reserving {
            Rc::make_mut(&mut self.reserved).add(&requests);
        }
        if is_movable || is_reserving {
            Rc::make_mut(&mut self.reclaimable).add(&requests);
        } else {
            Rc::make_mut(&mut self.capacity).subtract(&requests);
        }
        self.has_anti_affinity |= !anti_affinity_terms(&pod.spec).is_empty();
        Rc::make_mut(&mut self.bound_pods).push(BoundPod { pod, requests, is_movable });
    }

    /// `kubectl describe node` gives the total requests of a node's pods, but not the pods.
    fn add_unlisted_requests(&mut self) {
        for (resource, &requested) in self.object.status.requested.iter() {
            let left = self.object.status.allocatable.of(resource) - requested;
            if left < self.free.of(resource) {
                let held = self.reclaimable.of(resource) + self.free.of(resource) - left;
                Rc::make_mut(&mut self.reclaimable).insert(resource.clone(), held);
                self.free.insert(resource.clone(), left);
            }
        }
    }

    pub fn name(&self) -> &str {
        &self.object.metadata.name
    }

    /// Its own name, or that of the node of which it is a copy.
    pub fn model_name(&self) -> &str {
        self.copied_from.as_deref().unwrap_or(self.name())
    }

    pub fn pods(&self) -> impl Iterator<Item = &Pod> {
        self.bound_pods.iter().map(|bound| bound.pod).chain(self.simulated_pods.iter().map(|simulated| &simulated.pod))
    }

    pub fn assign(&mut self, task_spec: &Rc<TaskSpec>) {
        self.free.subtract(&task_spec.requests);
        self.has_anti_affinity |= !anti_affinity_terms(&task_spec.pod.spec).is_empty();
        self.simulated_pods.push(Rc::clone(task_spec));
    }

    pub fn evict(&mut self, pod: &Pod) {
        if let Some(position) = self.bound_pods.iter().position(|bound| std::ptr::eq(bound.pod, pod)) {
            let bound = Rc::make_mut(&mut self.bound_pods).remove(position);
            self.free.add(&bound.requests);
            Rc::make_mut(&mut self.reclaimable).subtract(&bound.requests);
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
