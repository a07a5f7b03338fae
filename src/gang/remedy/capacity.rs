//! Changes that add capacity: delete other pods, or add nodes.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Advice, MAX_NAMED, Proposal, RemedyRank, on_each};
use crate::gang::fit::{Amounts, BoundPod, FillOrder, NodeState, POD_SLOTS, Problem, Rejection};
use crate::gang::names::{TaskNames, fold, seen_from};
use crate::gang::obstacle::conflicting_pods;
use crate::gang::quantities::amount;
use crate::gang::schedulers::membership;
use crate::k8s::{Pod, Quantity, Resources};
use crate::kubectl::Kubectl;
use crate::snapshot::Snapshot;
use crate::text::{count, some_of};

pub const FIXED_BY_NEW_NODES: [Rejection; 6] = [
    Rejection::AntiAffinity,
    Rejection::Port,
    Rejection::Busy,
    Rejection::FilledByGang,
    Rejection::TooSmall,
    Rejection::NotAdvertised,
];

/// Deleting more pods than this is a larger change than adding nodes.
const FEW_VICTIMS: usize = 3;

/// The resources to free, and the pods that hold them.
#[derive(Default)]
struct Evictions<'a> {
    lacking: Resources,
    victims: Vec<&'a Pod>,
}

pub fn free<'a>(problem: &Problem<'_, 'a>, snapshot: &Snapshot) -> Vec<Proposal<'a>> {
    let mut nodes = problem.nodes_with(&[Rejection::Busy]);
    nodes.sort_by_cached_key(|&node| {
        let node = problem.node_set().node(node);
        let mut evictions = Evictions::default();
        evictions.extend(node, &problem.task_spec().requests, 1);
        (evictions.is_final(), evictions.victims.len(), problem.shortfall(node))
    });
    let clear = |fill_order| {
        let mut tasks_by_node: BTreeMap<usize, i64> = BTreeMap::new();
        for node in problem.places_without(Rejection::Busy, nodes.clone(), fill_order) {
            *tasks_by_node.entry(node).or_default() += 1;
        }
        let mut evictions = Evictions::default();
        for (node, tasks) in tasks_by_node {
            evictions.extend(problem.node_set().node(node), &problem.task_spec().requests, tasks);
        }
        evictions
    };
    let smallest =
        [FillOrder::Rotate, FillOrder::Fill].map(clear).into_iter().min_by_key(|it| (it.is_final(), it.victims.len()));
    let Evictions { lacking, victims } = smallest.unwrap_or_default();
    let amounts = some_of(lacking.iter().map(|(resource, &quantity)| amount(resource, quantity)), 3);
    eviction(&format!("Free {amounts}"), victims, problem, snapshot).into_iter().collect()
}

impl<'a> Evictions<'a> {
    fn is_final(&self) -> bool {
        self.victims.iter().any(|pod| stays_gone(pod))
    }

    /// Adds the fewest and smallest bound pods that must go for `tasks` more pods to fit on `node`.
    fn extend(&mut self, node: &NodeState<'a>, requests: &Resources, tasks: i64) {
        let mut candidates: Vec<&BoundPod<'a>> = node.bound_pods.iter().filter(|it| it.is_movable).collect();
        let mut freed = Resources::new();
        // Devices first: whoever holds one usually holds the cpu and memory that are needed too.
        let mut requests: Vec<(&String, &Quantity)> = requests.iter().collect();
        requests.sort_by_key(|(resource, _)| !resource.contains('/'));
        for (resource, &asked) in requests {
            let lacking = asked * tasks - node.free.of(resource);
            if lacking > Quantity::ZERO {
                self.lacking.insert(resource.clone(), self.lacking.of(resource) + lacking);
            }
            while freed.of(resource) < lacking {
                let cost = |&position: &usize| {
                    let BoundPod { pod, requests, .. } = candidates[position];
                    let (held, still_lacking) = (requests.of(resource), lacking - freed.of(resource));
                    (
                        held == Quantity::ZERO,
                        stays_gone(pod),
                        Reverse(held.min(still_lacking)),
                        pod.metadata.deletion_timestamp.is_none(),
                        pod.spec.priority,
                        held,
                    )
                };
                let Some(cheapest) = (0..candidates.len()).min_by_key(cost) else { return };
                let victim = candidates.swap_remove(cheapest);
                freed.add(&victim.requests);
                self.victims.push(victim.pod);
            }
        }
    }
}

pub fn evict_conflicting_pods<'a>(problem: &Problem<'_, 'a>, snapshot: &Snapshot) -> Vec<Proposal<'a>> {
    let propose = |rejection: Rejection| {
        let is_clearable = |node: &NodeState<'a>| {
            let conflicting_pods = conflicting_pods(problem, rejection, node);
            let conflicts = |bound: &&BoundPod| conflicting_pods.iter().any(|rival| std::ptr::eq(*rival, bound.pod));
            !conflicting_pods.is_empty() && node.bound_pods.iter().filter(conflicts).all(|bound| bound.is_movable)
        };
        let mut nodes = problem.nodes_with(&[rejection]);
        nodes.retain(|&node| is_clearable(problem.node_set().node(node)));
        let nodes = problem.places_without(rejection, nodes, FillOrder::Rotate);
        let nodes: Vec<usize> = nodes.into_iter().collect::<std::collections::BTreeSet<_>>().into_iter().collect();
        let victims = problem.nodes(&nodes).flat_map(|node| conflicting_pods(problem, rejection, node)).collect();
        eviction("Delete the conflicting pods", victims, problem, snapshot)
    };
    [Rejection::AntiAffinity, Rejection::Port].into_iter().filter_map(propose).collect()
}

fn eviction<'a>(aim: &str, victims: Vec<&'a Pod>, problem: &Problem, snapshot: &Snapshot) -> Option<Proposal<'a>> {
    let home = &problem.task_spec().pod.metadata.namespace;
    let names: Vec<String> = victims.iter().map(|pod| seen_from(home, &pod.metadata)).collect();
    let who = TaskNames::of(names.iter().map(String::as_str));
    let mut nodes: Vec<&str> = victims.iter().map(|pod| pod.spec.node_name.as_str()).collect();
    nodes.dedup();
    let summary = format!("{aim} on {}.", fold(nodes));
    let rank = match victims.len() {
        _ if victims.iter().any(|pod| stays_gone(pod)) => RemedyRank::Destroy,
        ..=FEW_VICTIMS => RemedyRank::Free,
        _ => RemedyRank::FreeMany,
    };
    let advice = if victims.iter().all(|pod| pod.metadata.deletion_timestamp.is_some()) {
        Advice::new(RemedyRank::Restore, summary)
            .costing(format!("{} already terminating, so wait.", who.does("is", "are")))
    } else {
        Advice::new(rank, summary)
            .costing(format!("This stops {who}. {}", effect_of_deleting(&victims)))
            .with_command(deletion(&victims, snapshot))
    };
    (!victims.is_empty()).then(|| {
        advice.tried_as(move |scenario| {
            for pod in &victims {
                if let Some(node) = scenario.node_set.position_of(&pod.spec.node_name) {
                    scenario.node_set.node_mut(node).evict(pod);
                }
            }
        })
    })
}

fn stays_gone(pod: &Pod) -> bool {
    pod.metadata.owner().is_none() && pod.metadata.deletion_timestamp.is_none()
}

/// The worst that deleting them does.
fn effect_of_deleting(victims: &[&Pod]) -> &'static str {
    if victims.iter().any(|pod| pod.metadata.owner().is_none()) {
        "Deleted, a pod that has no controller stays gone."
    } else if victims.iter().any(|pod| membership(pod).is_some()) {
        "Losing one member can restart or fail a whole gang."
    } else {
        "A controller will replace each pod, and may take the room again."
    }
}

fn deletion(victims: &[&Pod], snapshot: &Snapshot) -> Option<String> {
    let mut names_by_namespace: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for Pod { metadata, .. } in victims {
        names_by_namespace.entry(&metadata.namespace).or_default().push(metadata.name.clone());
    }
    let delete = |(namespace, names): (&&str, &Vec<String>)| {
        on_each(Kubectl::new(snapshot, namespace), "delete pod", names, &[])
    };
    let commands: Vec<String> = names_by_namespace.iter().map(delete).collect::<Option<_>>()?;
    (victims.len() <= MAX_NAMED).then(|| commands.join(" && "))
}

pub fn add_nodes<'a>(problem: &Problem<'_, 'a>, _: &Snapshot) -> Vec<Proposal<'a>> {
    let requests = &problem.task_spec().requests;
    let nodes = problem.nodes_with(&FIXED_BY_NEW_NODES);
    let suitability = |node: &&NodeState| {
        let offered = requests.keys().filter(|resource| node.capacity.of(resource) > Quantity::ZERO).count();
        Reverse((node.capacity.times(requests), offered))
    };
    let Some(model) = problem.nodes(&nodes).min_by_key(suitability) else { return Vec::new() };
    let mut node_set = problem.node_set().clone();
    let copies = (0..problem.missing).map(|_| node_set.add_copy(model, requests)).collect();
    let mut used = problem.places_in(node_set, copies);
    used.dedup();

    let is_large_enough = model.capacity.times(requests) > 0;
    let is_on_target = problem.nearest.iter().any(|rejection| FIXED_BY_NEW_NODES.contains(rejection));
    if !is_on_target && !is_large_enough {
        return Vec::new();
    }
    let size = |(resource, &asked): (&String, &Quantity)| match model.object.status.allocatable.of(resource) {
        allocatable if is_large_enough => amount(resource, allocatable),
        _ => amount(resource, asked),
    };
    let sizes = some_of(requests.iter().filter(|(resource, _)| *resource != POD_SLOTS).map(size), 4);
    let (nodes, name) = (count(used.len(), "node"), model.name());
    let summary = match sizes.as_str() {
        "" => format!("Add {nodes} like {name}."),
        _ if is_large_enough => format!("Add {nodes} like {name} ({sizes})."),
        _ => format!("Add {nodes} like {name}, but with room for {sizes}."),
    };
    let (model, requests) = (model.clone(), requests.clone());
    let rank = if is_on_target { RemedyRank::AddNodes } else { RemedyRank::AddOtherNodes };
    vec![Advice::new(rank, summary).tried_as(move |scenario| {
        used.iter().for_each(|_| _ = scenario.node_set.add_copy(&model, &requests));
    })]
}
