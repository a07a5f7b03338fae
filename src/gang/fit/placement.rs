//! Places a whole gang.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::rc::Rc;

use super::rules::affinity_terms;
use super::screening::Screening;
use super::{Amounts, Fault, Fleet, Pace, Quorum, Shape};
use crate::gang::message::Statement;
use crate::gang::task::Task;

/// A cluster and a gang to place on it. Remedies are tried on copies.
#[derive(Clone)]
pub struct Scenario<'a> {
    pub fleet: Fleet<'a>,
    pub batches: Vec<Batch<'a>>,
    /// With the members that already have a node counted.
    pub quorum: Quorum,
}

/// The pending tasks of one shape and role.
#[derive(Clone)]
pub struct Batch<'a> {
    pub shape: Rc<Shape>,
    pub role: String,
    /// In the order of seating: those that the scheduler found room for come first.
    pub tasks: Rc<[Task<'a>]>,
    /// How many nodes would take one of them alone, before any remedy.
    pub open_sites: usize,
}

pub struct Placement<'a> {
    /// With the tasks seated.
    pub fleet: Fleet<'a>,
    /// By batch, the sites of its first tasks.
    pub seats: Vec<Vec<usize>>,
    pub quorum: Quorum,
    /// By batch, how many more of its tasks the gang needs.
    pub missing: Vec<usize>,
}

impl<'a> Batch<'a> {
    pub fn new(shape: Shape, mut tasks: Vec<Task<'a>>, fleet: &Fleet) -> Self {
        tasks.sort_by_key(|task| (task.state(), task.pod.is_none()));
        let shape = Rc::new(shape);
        let screening = Screening::new(&shape, fleet);
        let open_sites = fleet.sites().enumerate().filter(|(position, site)| screening.admits(*position, site)).count();
        let role = tasks.first().map(|task| task.role.clone()).unwrap_or_default();
        Self { shape, role, tasks: tasks.into(), open_sites }
    }
}

impl<'a> Scenario<'a> {
    pub fn shape_mut(&mut self, batch: usize) -> &mut Shape {
        Rc::make_mut(&mut self.batches[batch].shape)
    }

    /// Packing is hard in general. This tries the choosiest tasks first, and failing that the least choosy.
    pub fn place(&self) -> Placement<'a> {
        let mut order: Vec<usize> = (0..self.batches.len()).collect();
        order.sort_by_cached_key(|&batch| {
            let Batch { shape, open_sites, .. } = &self.batches[batch];
            (*open_sites, Reverse(shape.requests.values().copied().collect::<Vec<_>>()))
        });
        let first = self.place_in(&order, Pace::Fill);
        if first.is_complete() || order.len() < 2 {
            return first;
        }
        let spread_out = self.place_in(&order, Pace::Rotate);
        order.reverse();
        let reversed = self.place_in(&order, Pace::Fill);
        let better = |best: Placement<'a>, next: Placement<'a>| {
            if next.quorum.short() < best.quorum.short() { next } else { best }
        };
        [spread_out, reversed].into_iter().fold(first, better)
    }

    fn place_in(&self, order: &[usize], pace: Pace) -> Placement<'a> {
        let seats = vec![Vec::new(); self.batches.len()];
        let mut placement =
            Placement { fleet: self.fleet.clone(), seats, quorum: self.quorum.clone(), missing: Vec::new() };
        order.iter().for_each(|&batch| self.keep_promises(batch, &mut placement));
        for wanted in [Quorum::short_of_role, Quorum::wants] {
            order.iter().for_each(|&batch| _ = self.seat(batch, wanted, pace, &mut placement));
            // A task that must be near others may only fit once they are seated.
            let follows = |batch: &&usize| !affinity_terms(&self.batches[**batch].shape.pod.spec).is_empty();
            let followers: Vec<usize> = order.iter().filter(follows).copied().collect();
            while followers.iter().map(|&batch| self.seat(batch, wanted, pace, &mut placement)).sum::<usize>() > 0 {}
        }
        let missing = |(batch, seats): (&Batch, &Vec<usize>)| {
            placement.quorum.wants(&batch.role).min(batch.tasks.len() - seats.len())
        };
        placement.missing = self.batches.iter().zip(&placement.seats).map(missing).collect();
        placement
    }

    /// Seats tasks where the scheduler said that it would.
    fn keep_promises(&self, index: usize, placement: &mut Placement<'a>) {
        let batch = &self.batches[index];
        let mut screening = None;
        for verdict in batch.tasks.iter().filter_map(|task| task.verdict.as_ref()) {
            let Statement::Placeable { node: Some(node), awaits_release } = &verdict.message.statement else {
                continue;
            };
            let Some(position) = self.fleet.position_of(node) else { continue };
            let screening = screening.get_or_insert_with(|| Screening::new(&batch.shape, &placement.fleet));
            if *awaits_release || screening.admits(position, placement.fleet.site(position)) {
                screening.seat(&mut placement.fleet, position);
                placement.seats[index].push(position);
                placement.quorum.count(&batch.role, 1);
            }
        }
    }

    fn seat(
        &self,
        index: usize,
        wanted: fn(&Quorum, &str) -> usize,
        pace: Pace,
        placement: &mut Placement<'a>,
    ) -> usize {
        let batch = &self.batches[index];
        let count = wanted(&placement.quorum, &batch.role).min(batch.tasks.len() - placement.seats[index].len());
        if count == 0 {
            return 0;
        }
        let sites = self.preferred_sites(batch, &placement.fleet);
        let mut screening = Screening::new(&batch.shape, &placement.fleet);
        let seats = screening.seat_many(&mut placement.fleet, sites, count, pace, &[]);
        placement.quorum.count(&batch.role, seats.len());
        placement.seats[index].extend(&seats);
        seats.len()
    }

    /// A task that others must join goes to the domain that has most room for them.
    fn preferred_sites(&self, leader: &Batch, fleet: &Fleet) -> Vec<usize> {
        let mut sites: Vec<usize> = (0..fleet.sites().len()).collect();
        let follower = self.batches.iter().find_map(|Batch { shape, .. }| {
            let mut terms = affinity_terms(&shape.pod.spec).iter();
            Some((shape, &terms.find(|term| fleet.selects(term, &shape.pod, &leader.shape.pod))?.topology_key))
        });
        if let Some((shape, key)) = follower {
            let screening = Screening::new(shape, fleet);
            let mut room: HashMap<Option<&str>, usize> = HashMap::new();
            for (position, site) in fleet.sites().enumerate() {
                if screening.faults(position, site).all(|fault| fault == Fault::Affinity) {
                    *room.entry(site.node.metadata.label(key)).or_default() += site.free.times(&shape.requests);
                }
            }
            sites.sort_by_cached_key(|&site| Reverse(room.get(&fleet.site(site).node.metadata.label(key)).copied()));
        }
        sites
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
