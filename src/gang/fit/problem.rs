//! Why the rest of one batch has no node, once the gang is placed as far as it goes.

use std::cmp::Reverse;
use std::rc::Rc;

use super::node_filter::NodeFilter;
use super::{Amounts, Batch, FillOrder, NodeSet, NodeState, Placement, Rejection, Scenario, TaskSpec};
use crate::gang::task::Task;
use crate::k8s::{Pod, Quantity};

pub struct Problem<'s, 'a> {
    pub scenario: &'s Scenario<'a>,
    pub placement: &'s Placement<'a>,
    /// Of the batch.
    pub index: usize,
    /// How many more of its tasks the gang needs.
    pub missing: usize,
    /// Every rejection of the nodes that come closest, the decisive one first.
    pub nearest: Vec<Rejection>,
    /// By node.
    rejections: Vec<Vec<Rejection>>,
}

impl<'s, 'a> Problem<'s, 'a> {
    pub fn new(scenario: &'s Scenario<'a>, placement: &'s Placement<'a>, index: usize) -> Self {
        let node_filter = NodeFilter::new(&scenario.batches[index].task_spec, &placement.node_set);
        let rejections_of = |(position, node)| {
            let mut rejections: Vec<Rejection> = node_filter.rejections(position, node).collect();
            rejections.sort();
            rejections
        };
        let rejections: Vec<Vec<Rejection>> = placement.node_set.nodes().enumerate().map(rejections_of).collect();
        let distance =
            |rejections: &&Vec<Rejection>| rejections.iter().map(|rejection| rejection.distance()).sum::<usize>();
        let nearest = rejections.iter().filter(|rejections| !rejections.is_empty()).min_by_key(distance).cloned();
        // Nothing else is worth putting right on a node that has no devices for the task.
        let nearest = nearest.map(|it| if it.contains(&Rejection::NoDevice) { vec![Rejection::NoDevice] } else { it });
        let missing = placement.missing[index];
        Self { scenario, placement, index, missing, nearest: nearest.unwrap_or_default(), rejections }
    }

    pub fn batch(&self) -> &'s Batch<'a> {
        &self.scenario.batches[self.index]
    }

    pub fn task_spec(&self) -> &'s TaskSpec {
        &self.batch().task_spec
    }

    /// With the gang's other tasks placed.
    pub fn node_set(&self) -> &'s NodeSet<'a> {
        &self.placement.node_set
    }

    pub fn unassigned(&self) -> &'s [Task<'a>] {
        &self.batch().tasks[self.placement.assignments[self.index].len()..]
    }

    /// One of those tasks, unless its owner has yet to create them.
    pub fn pod(&self) -> Option<&'a Pod> {
        self.unassigned().iter().find_map(|task| task.pod)
    }

    /// The nodes that have one of the `wanted` rejections, and otherwise only rejections that the nearest have too.
    pub fn nodes_with(&self, wanted: &[Rejection]) -> Vec<usize> {
        let is_shared = self.nearest.iter().any(|rejection| wanted.contains(rejection));
        let qualifies = |rejections: &Vec<Rejection>| {
            rejections.iter().any(|rejection| wanted.contains(rejection))
                && rejections
                    .iter()
                    .all(|rejection| wanted.contains(rejection) || is_shared && self.nearest.contains(rejection))
        };
        (0..self.rejections.len()).filter(|&node| qualifies(&self.rejections[node])).collect()
    }

    pub fn has(&self, node: usize, rejection: Rejection) -> bool {
        self.rejections[node].contains(&rejection)
    }

    pub fn nodes(&self, positions: &[usize]) -> impl Iterator<Item = &'s NodeState<'a>> {
        positions.iter().map(|&position| self.node_set().node(position))
    }

    /// The node that is least short of resources, among those that only resources keep from being the nearest.
    pub fn least_short(&self) -> Option<&'s NodeState<'a>> {
        let nodes = self.nodes_with(&Rejection::RESOURCES);
        let closeness =
            |&node: &usize| (self.rejections[node].last().copied(), self.shortfall(self.node_set().node(node)));
        nodes.into_iter().min_by_key(closeness).map(|node| self.node_set().node(node))
    }

    /// What a node lacks for one more task, in thousandths of the request, summed over the resources.
    pub fn shortfall(&self, node: &NodeState) -> i128 {
        let share = |(resource, asked): (&str, Quantity)| {
            ((asked - node.free.of(resource)) * 1000).milli().checked_div(asked.milli()).unwrap_or(0)
        };
        node.shortages(&self.task_spec().requests).map(share).fold(0, i128::saturating_add)
    }

    /// Where the missing tasks would go on `nodes` of another node set.
    pub fn places_in(&self, mut node_set: NodeSet<'a>, nodes: Vec<usize>) -> Vec<usize> {
        NodeFilter::new(&self.batch().task_spec, &node_set).assign_many(
            &mut node_set,
            nodes,
            self.missing,
            FillOrder::Fill,
            &[],
        )
    }

    /// Where the missing tasks would go on `nodes`, if `rejection` and the nearest rejections were put right.
    pub fn places_without(&self, rejection: Rejection, nodes: Vec<usize>, fill_order: FillOrder) -> Vec<usize> {
        let waived: Vec<Rejection> = self.nearest.iter().copied().chain([rejection]).collect();
        let mut node_set = self.node_set().clone();
        // A busy node is put right by deleting pods, and reservation pods must stay.
        for &node in nodes.iter().filter(|_| rejection == Rejection::Busy) {
            let reserved = &self.node_set().node(node).reserved;
            if !reserved.is_empty() {
                Rc::make_mut(&mut node_set.node_mut(node).reclaimable).subtract(reserved);
            }
        }
        NodeFilter::new(&self.batch().task_spec, &node_set).assign_many(
            &mut node_set,
            nodes,
            self.missing,
            fill_order,
            &waived,
        )
    }

    /// As few of `nodes` as would place the missing tasks if `rejection` were put right there.
    pub fn fewest_nodes(&self, rejection: Rejection, mut nodes: Vec<usize>) -> Vec<usize> {
        nodes.sort_by_cached_key(|&node| Reverse(self.node_set().node(node).free.times(&self.task_spec().requests)));
        // With resources waived too, one node would seem to hold them all.
        let is_endless = self.nearest.contains(&rejection) && self.nearest.iter().any(|near| *near > Rejection::Busy);
        let fill_order = if is_endless { FillOrder::Rotate } else { FillOrder::Fill };
        let mut assignments = self.places_without(rejection, nodes, fill_order);
        assignments.sort_unstable();
        assignments.dedup();
        assignments
    }
}
