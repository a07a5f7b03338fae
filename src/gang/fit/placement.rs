//! Places a whole gang.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::rc::Rc;

use super::node_filter::NodeFilter;
use super::predicates::affinity_terms;
use super::{Amounts, FillOrder, NodeSet, Quorum, Rejection, TaskSpec};
use crate::gang::message::MessageKind;
use crate::gang::task::Task;
use crate::k8s::{Quantity, Resources};

/// A cluster and a gang to place on it. Remedies are tried on copies.
#[derive(Clone)]
pub struct Scenario<'a> {
    pub node_set: NodeSet<'a>,
    pub batches: Vec<Batch<'a>>,
    /// With the members that already have a node counted.
    pub quorum: Quorum,
}

/// The pending tasks of one task spec and role.
#[derive(Clone)]
pub struct Batch<'a> {
    pub task_spec: Rc<TaskSpec>,
    pub role: String,
    /// In the order of placing: those that the scheduler found room for come first.
    pub tasks: Rc<[Task<'a>]>,
    /// How many nodes would take one of them alone, before any remedy.
    pub open_nodes: usize,
}

pub struct Placement<'a> {
    /// With the tasks placed.
    pub node_set: NodeSet<'a>,
    /// By batch, the nodes of its first tasks.
    pub assignments: Vec<Vec<usize>>,
    pub quorum: Quorum,
    /// By batch, how many more of its tasks the gang needs.
    pub missing: Vec<usize>,
}

/// The nodes with room for the least that any task asks. On a full cluster they are few, and no batch tries the rest.
#[derive(Clone)]
struct UsableNodes {
    least: Resources,
    positions: Vec<usize>,
}

impl UsableNodes {
    fn of(Scenario { node_set, batches, .. }: &Scenario) -> Self {
        let mut least = batches.first().map(|batch| batch.task_spec.requests.clone()).unwrap_or_default();
        for (resource, amount) in least.iter_mut() {
            *amount = batches.iter().map(|batch| batch.task_spec.requests.of(resource)).fold(*amount, Quantity::min);
        }
        // A node that is overcommitted in a resource still takes a task that asks for none of it.
        least.retain(|_, amount| *amount > Quantity::ZERO);
        // What one node is short of, the next usually is too, so that is checked first.
        let mut order: Vec<(&String, &Quantity)> = least.iter().collect();
        let has_room = |&position: &usize| {
            let short = order.iter().position(|(resource, asked)| node_set.node(position).free.of(resource) < **asked);
            short.map(|short| order.swap(0, short)).is_none()
        };
        Self { positions: (0..node_set.nodes().len()).filter(has_room).collect(), least }
    }

    fn recheck(&mut self, changed: &[usize], node_set: &NodeSet) {
        let is_full = |position: &usize| node_set.node(*position).shortages(&self.least).next().is_some();
        let mut full: Vec<usize> = changed.iter().copied().filter(is_full).collect();
        full.sort_unstable();
        self.positions.retain(|position| full.binary_search(position).is_err());
    }
}

impl<'a> Batch<'a> {
    pub fn new(task_spec: TaskSpec, mut tasks: Vec<Task<'a>>, node_set: &NodeSet) -> Self {
        tasks.sort_by_key(|task| (task.state(), task.pod.is_none()));
        let task_spec = Rc::new(task_spec);
        let node_filter = NodeFilter::new(&task_spec, node_set);
        let open_nodes =
            node_set.nodes().enumerate().filter(|(position, node)| node_filter.admits(*position, node)).count();
        let role = tasks.first().map(|task| task.role.clone()).unwrap_or_default();
        Self { task_spec, role, tasks: tasks.into(), open_nodes }
    }
}

impl<'a> Scenario<'a> {
    pub fn task_spec_mut(&mut self, batch: usize) -> &mut TaskSpec {
        Rc::make_mut(&mut self.batches[batch].task_spec)
    }

    /// Packing is hard in general. This tries the choosiest tasks first, and failing that the least choosy.
    pub fn place(&self) -> Placement<'a> {
        let mut order: Vec<usize> = (0..self.batches.len()).collect();
        order.sort_by_cached_key(|&batch| {
            let Batch { task_spec, open_nodes, .. } = &self.batches[batch];
            (*open_nodes, Reverse(task_spec.requests.values().copied().collect::<Vec<_>>()))
        });
        let usable = UsableNodes::of(self);
        let first = self.place_in(&order, FillOrder::Fill, usable.clone());
        if first.is_complete() || order.len() < 2 || first.quorum.short() <= self.least_short(&usable) {
            return first;
        }
        let spread_out = self.place_in(&order, FillOrder::Rotate, usable.clone());
        order.reverse();
        let reversed = self.place_in(&order, FillOrder::Fill, usable);
        let better = |best: Placement<'a>, next: Placement<'a>| {
            if next.quorum.short() < best.quorum.short() { next } else { best }
        };
        [spread_out, reversed].into_iter().fold(first, better)
    }

    /// No order of placing leaves the gang less short than this.
    fn least_short(&self, usable: &UsableNodes) -> usize {
        let room = usable.positions.iter().map(|&position| self.node_set.node(position).free.times(&usable.least));
        // These may get a node that has no room yet.
        let verdicts =
            self.batches.iter().flat_map(|batch| batch.tasks.iter().filter_map(|task| task.verdict.as_ref()));
        let promised = verdicts.filter(|it| matches!(it.message.kind, MessageKind::Placeable { .. })).count();
        self.quorum.short().saturating_sub(room.fold(promised, usize::saturating_add))
    }

    fn place_in(&self, order: &[usize], fill_order: FillOrder, mut usable: UsableNodes) -> Placement<'a> {
        let assignments = vec![Vec::new(); self.batches.len()];
        let mut placement = Placement {
            node_set: self.node_set.clone(),
            assignments,
            quorum: self.quorum.clone(),
            missing: Vec::new(),
        };
        order.iter().for_each(|&batch| self.place_schedulable(batch, &mut placement));
        for wanted in [Quorum::short_of_role, Quorum::wants] {
            let mut assign = |&batch: &usize| self.assign(batch, wanted, fill_order, &mut placement, &mut usable);
            order.iter().for_each(|batch| _ = assign(batch));
            // A task that must be near others may only fit once they are placed.
            let follows = |batch: &&usize| !affinity_terms(&self.batches[**batch].task_spec.pod.spec).is_empty();
            let followers: Vec<usize> = order.iter().filter(follows).copied().collect();
            while followers.iter().map(&mut assign).sum::<usize>() > 0 {}
        }
        let missing = |(batch, assignments): (&Batch, &Vec<usize>)| {
            placement.quorum.wants(&batch.role).min(batch.tasks.len() - assignments.len())
        };
        placement.missing = self.batches.iter().zip(&placement.assignments).map(missing).collect();
        placement
    }

    /// Places tasks where the scheduler said that it would.
    fn place_schedulable(&self, index: usize, placement: &mut Placement<'a>) {
        let batch = &self.batches[index];
        let mut node_filter = None;
        for verdict in batch.tasks.iter().filter_map(|task| task.verdict.as_ref()) {
            let MessageKind::Placeable { node: Some(node), awaits_release } = &verdict.message.kind else {
                continue;
            };
            let Some(position) = self.node_set.position_of(node) else { continue };
            let node_filter = node_filter.get_or_insert_with(|| NodeFilter::new(&batch.task_spec, &placement.node_set));
            if *awaits_release || node_filter.admits(position, placement.node_set.node(position)) {
                node_filter.assign(&mut placement.node_set, position);
                placement.assignments[index].push(position);
                placement.quorum.count(&batch.role, 1);
            }
        }
    }

    fn assign(
        &self,
        index: usize,
        wanted: fn(&Quorum, &str) -> usize,
        fill_order: FillOrder,
        placement: &mut Placement<'a>,
        usable: &mut UsableNodes,
    ) -> usize {
        let batch = &self.batches[index];
        let count = wanted(&placement.quorum, &batch.role).min(batch.tasks.len() - placement.assignments[index].len());
        if count == 0 {
            return 0;
        }
        let nodes = self.preferred_nodes(batch, &placement.node_set, usable.positions.clone());
        let mut node_filter = NodeFilter::new(&batch.task_spec, &placement.node_set);
        let assignments = node_filter.assign_many(&mut placement.node_set, nodes, count, fill_order, &[]);
        usable.recheck(&assignments, &placement.node_set);
        placement.quorum.count(&batch.role, assignments.len());
        placement.assignments[index].extend(&assignments);
        assignments.len()
    }

    /// A task that others must join goes to the domain that has most room for them.
    fn preferred_nodes(&self, leader: &Batch, node_set: &NodeSet, mut nodes: Vec<usize>) -> Vec<usize> {
        let follower = self.batches.iter().find_map(|Batch { task_spec, .. }| {
            let mut terms = affinity_terms(&task_spec.pod.spec).iter();
            Some((
                task_spec,
                &terms.find(|term| node_set.selects(term, &task_spec.pod, &leader.task_spec.pod))?.topology_key,
            ))
        });
        if let Some((task_spec, key)) = follower {
            let node_filter = NodeFilter::new(task_spec, node_set);
            let mut places: HashMap<Option<&str>, usize> = HashMap::new();
            for (position, node) in node_set.nodes().enumerate() {
                if node_filter.rejections(position, node).all(|rejection| rejection == Rejection::Affinity) {
                    *places.entry(node.object.metadata.label(key)).or_default() += node.free.times(&task_spec.requests);
                }
            }
            nodes.sort_by_cached_key(|&node| {
                Reverse(places.get(&node_set.node(node).object.metadata.label(key)).copied())
            });
        }
        nodes
    }
}

impl Placement<'_> {
    /// No task that the gang needs is left without a node. Tasks that do not exist are another matter.
    pub fn is_complete(&self) -> bool {
        self.short_batches().next().is_none()
    }

    pub fn short_batches(&self) -> impl Iterator<Item = usize> {
        (0..self.missing.len()).filter(|&batch| self.missing[batch] > 0)
    }
}
