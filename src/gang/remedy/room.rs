//! Changes that make room: delete other pods, or add nodes.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Advice, MAX_NAMED, Proposal, Rank, on_each};
use crate::gang::fit::{Amounts, Fault, POD_SLOTS, Pace, Problem, Resident, Site};
use crate::gang::names::{Who, amount, fold, seen_from};
use crate::gang::obstacle::rivals;
use crate::gang::schedulers::membership;
use crate::kubectl::Kubectl;
use crate::model::{Pod, Quantity, Resources};
use crate::snapshot::Snapshot;
use crate::words::{count, some_of};

pub const CURED_BY_NEW_NODES: [Fault; 6] =
    [Fault::AntiAffinity, Fault::Port, Fault::Busy, Fault::Crowded, Fault::TooSmall, Fault::Lacks];

/// Deleting more pods than this is a larger change than adding nodes.
const FEW_VICTIMS: usize = 3;

/// The room to free, and the pods that hold it.
#[derive(Default)]
struct Clearance<'a> {
    lacking: Resources,
    victims: Vec<&'a Pod>,
}

pub fn free<'a>(problem: &Problem<'_, 'a>, snapshot: &Snapshot) -> Vec<Proposal<'a>> {
    let mut sites = problem.sites_with(&[Fault::Busy]);
    sites.sort_by_cached_key(|&site| {
        let site = problem.fleet().site(site);
        let mut clearance = Clearance::default();
        clearance.extend(site, &problem.shape().requests, 1);
        (clearance.victims.len(), problem.shortfall(site))
    });
    let clear = |pace| {
        let mut tasks_by_site: BTreeMap<usize, i64> = BTreeMap::new();
        for site in problem.seats_without(Fault::Busy, sites.clone(), pace) {
            *tasks_by_site.entry(site).or_default() += 1;
        }
        let mut clearance = Clearance::default();
        for (site, tasks) in tasks_by_site {
            clearance.extend(problem.fleet().site(site), &problem.shape().requests, tasks);
        }
        clearance
    };
    let smallest = [Pace::Rotate, Pace::Fill].map(clear).into_iter().min_by_key(|it| it.victims.len());
    let Clearance { lacking, victims } = smallest.unwrap_or_default();
    let amounts = some_of(lacking.iter().map(|(resource, &quantity)| amount(resource, quantity)), 3);
    eviction(&format!("Free {amounts}"), victims, problem, snapshot).into_iter().collect()
}

impl<'a> Clearance<'a> {
    /// Adds the fewest and smallest residents that must go for `tasks` more pods to fit on `site`.
    fn extend(&mut self, site: &Site<'a>, requests: &Resources, tasks: i64) {
        let mut candidates: Vec<&Resident<'a>> = site.residents.iter().filter(|it| it.is_movable).collect();
        let mut freed = Resources::new();
        // Devices first: whoever holds one usually holds the cpu and memory that are needed too.
        let mut requests: Vec<(&String, &Quantity)> = requests.iter().collect();
        requests.sort_by_key(|(resource, _)| !resource.contains('/'));
        for (resource, &asked) in requests {
            let lacking = asked * tasks - site.free.of(resource);
            if lacking > Quantity::ZERO {
                self.lacking.insert(resource.clone(), self.lacking.of(resource) + lacking);
            }
            while freed.of(resource) < lacking {
                let cost = |&position: &usize| {
                    let Resident { pod, requests, .. } = candidates[position];
                    let (held, still_lacking) = (requests.of(resource), lacking - freed.of(resource));
                    (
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

pub fn evict_rivals<'a>(problem: &Problem<'_, 'a>, snapshot: &Snapshot) -> Vec<Proposal<'a>> {
    let propose = |fault: Fault| {
        let is_clearable = |site: &Site<'a>| {
            let rivals = rivals(problem, fault, site);
            let is_rival = |resident: &&Resident| rivals.iter().any(|rival| std::ptr::eq(*rival, resident.pod));
            !rivals.is_empty() && site.residents.iter().filter(is_rival).all(|resident| resident.is_movable)
        };
        let mut sites = problem.sites_with(&[fault]);
        sites.retain(|&site| is_clearable(problem.fleet().site(site)));
        let sites = problem.seats_without(fault, sites, Pace::Rotate);
        let sites: Vec<usize> = sites.into_iter().collect::<std::collections::BTreeSet<_>>().into_iter().collect();
        let victims = problem.sites(&sites).flat_map(|site| rivals(problem, fault, site)).collect();
        eviction("Clear the way", victims, problem, snapshot)
    };
    [Fault::AntiAffinity, Fault::Port].into_iter().filter_map(propose).collect()
}

fn eviction<'a>(aim: &str, victims: Vec<&'a Pod>, problem: &Problem, snapshot: &Snapshot) -> Option<Proposal<'a>> {
    let home = &problem.shape().pod.metadata.namespace;
    let names: Vec<String> = victims.iter().map(|pod| seen_from(home, &pod.metadata)).collect();
    let who = Who::of(names.iter().map(String::as_str));
    let mut nodes: Vec<&str> = victims.iter().map(|pod| pod.spec.node_name.as_str()).collect();
    nodes.dedup();
    let summary = format!("{aim} on {}.", fold(nodes));
    let rank = if victims.len() > FEW_VICTIMS { Rank::FreeMany } else { Rank::Free };
    let advice = if victims.iter().all(|pod| pod.metadata.deletion_timestamp.is_some()) {
        Advice::new(Rank::Restore, summary).costing(format!("{} already terminating, so wait.", who.does("is", "are")))
    } else {
        Advice::new(rank, summary)
            .costing(format!("This stops {who}. {}", aftermath(&victims)))
            .by(deletion(&victims, snapshot))
    };
    (!victims.is_empty()).then(|| {
        advice.tried_as(move |scenario| {
            for pod in &victims {
                if let Some(site) = scenario.fleet.position_of(&pod.spec.node_name) {
                    scenario.fleet.site_mut(site).evict(pod);
                }
            }
        })
    })
}

/// The worst that deleting them does.
fn aftermath(victims: &[&Pod]) -> &'static str {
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
    let requests = &problem.shape().requests;
    let sites = problem.sites_with(&CURED_BY_NEW_NODES);
    let suitability = |site: &&Site| {
        let offered = requests.keys().filter(|resource| site.capacity.of(resource) > Quantity::ZERO).count();
        Reverse((site.capacity.times(requests), offered))
    };
    let Some(model) = problem.sites(&sites).min_by_key(suitability) else { return Vec::new() };
    let mut fleet = problem.fleet().clone();
    let twins = (0..problem.missing).map(|_| fleet.add_twin(model, requests)).collect();
    let mut used = problem.seats_in(fleet, twins);
    used.dedup();

    let is_large_enough = model.capacity.times(requests) > 0;
    let is_on_target = problem.nearest.iter().any(|fault| CURED_BY_NEW_NODES.contains(fault));
    if !is_on_target && !is_large_enough {
        return Vec::new();
    }
    let size = |(resource, &asked): (&String, &Quantity)| match model.node.status.allocatable.of(resource) {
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
    let rank = if is_on_target { Rank::AddNodes } else { Rank::AddOtherNodes };
    vec![Advice::new(rank, summary).tried_as(move |scenario| {
        used.iter().for_each(|_| _ = scenario.fleet.add_twin(&model, &requests));
    })]
}
