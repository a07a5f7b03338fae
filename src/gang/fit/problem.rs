//! Why the rest of one batch has no node, once the gang is placed as far as it goes.

use std::cmp::Reverse;

use super::screening::Screening;
use super::{Amounts, Batch, Fault, Fleet, Pace, Placement, Scenario, Shape, Site};
use crate::gang::task::Task;
use crate::model::Quantity;

pub struct Problem<'s, 'a> {
    pub scenario: &'s Scenario<'a>,
    pub placement: &'s Placement<'a>,
    /// Of the batch.
    pub index: usize,
    /// How many more of its tasks the gang needs.
    pub missing: usize,
    /// Every fault of the nodes that come closest, the decisive one first.
    pub nearest: Vec<Fault>,
    /// By site.
    faults: Vec<Vec<Fault>>,
}

impl<'s, 'a> Problem<'s, 'a> {
    pub fn new(scenario: &'s Scenario<'a>, placement: &'s Placement<'a>, index: usize) -> Self {
        let screening = Screening::new(&scenario.batches[index].shape, &placement.fleet);
        let faults_of = |(position, site)| {
            let mut faults: Vec<Fault> = screening.faults(position, site).collect();
            faults.sort();
            faults
        };
        let faults: Vec<Vec<Fault>> = placement.fleet.sites().enumerate().map(faults_of).collect();
        let distance = |faults: &&Vec<Fault>| faults.iter().map(|fault| fault.distance()).sum::<usize>();
        let nearest = faults.iter().filter(|faults| !faults.is_empty()).min_by_key(distance).cloned();
        let missing = placement.missing[index];
        Self { scenario, placement, index, missing, nearest: nearest.unwrap_or_default(), faults }
    }

    pub fn batch(&self) -> &'s Batch<'a> {
        &self.scenario.batches[self.index]
    }

    pub fn shape(&self) -> &'s Shape {
        &self.batch().shape
    }

    /// With the gang's other tasks seated.
    pub fn fleet(&self) -> &'s Fleet<'a> {
        &self.placement.fleet
    }

    pub fn unseated(&self) -> &'s [Task<'a>] {
        &self.batch().tasks[self.placement.seats[self.index].len()..]
    }

    /// The sites that have one of the `wanted` faults, and otherwise only faults that the nearest have too.
    pub fn sites_with(&self, wanted: &[Fault]) -> Vec<usize> {
        let is_shared = self.nearest.iter().any(|fault| wanted.contains(fault));
        let qualifies = |faults: &Vec<Fault>| {
            faults.iter().any(|fault| wanted.contains(fault))
                && faults.iter().all(|fault| wanted.contains(fault) || is_shared && self.nearest.contains(fault))
        };
        (0..self.faults.len()).filter(|&site| qualifies(&self.faults[site])).collect()
    }

    pub fn has(&self, site: usize, fault: Fault) -> bool {
        self.faults[site].contains(&fault)
    }

    pub fn sites(&self, positions: &[usize]) -> impl Iterator<Item = &'s Site<'a>> {
        positions.iter().map(|&position| self.fleet().site(position))
    }

    /// The site that is least short of room, among those that only room keeps from being the nearest.
    pub fn roomiest(&self) -> Option<&'s Site<'a>> {
        let sites = self.sites_with(&Fault::ROOM);
        let closeness = |&site: &usize| (self.faults[site].last().copied(), self.shortfall(self.fleet().site(site)));
        sites.into_iter().min_by_key(closeness).map(|site| self.fleet().site(site))
    }

    /// What a site lacks for one more task, in thousandths of the request, summed over the resources.
    pub fn shortfall(&self, site: &Site) -> i128 {
        let share = |(resource, asked): (&str, Quantity)| {
            ((asked - site.free.of(resource)) * 1000).milli().checked_div(asked.milli()).unwrap_or(0)
        };
        site.shortages(&self.shape().requests).map(share).fold(0, i128::saturating_add)
    }

    /// Where the missing tasks would go on `sites` of another fleet.
    pub fn seats_in(&self, mut fleet: Fleet<'a>, sites: Vec<usize>) -> Vec<usize> {
        Screening::new(&self.batch().shape, &fleet).seat_many(&mut fleet, sites, self.missing, Pace::Fill, &[])
    }

    /// Where the missing tasks would go on `sites`, if `fault` and the nearest faults were put right.
    pub fn seats_without(&self, fault: Fault, sites: Vec<usize>, pace: Pace) -> Vec<usize> {
        let waived: Vec<Fault> = self.nearest.iter().copied().chain([fault]).collect();
        let mut fleet = self.fleet().clone();
        Screening::new(&self.batch().shape, &fleet).seat_many(&mut fleet, sites, self.missing, pace, &waived)
    }

    /// As few of `sites` as would seat the missing tasks if `fault` were put right there.
    pub fn fewest_sites(&self, fault: Fault, mut sites: Vec<usize>) -> Vec<usize> {
        sites.sort_by_cached_key(|&site| Reverse(self.fleet().site(site).free.times(&self.shape().requests)));
        // With room waived too, one node would seem to hold them all.
        let is_endless = self.nearest.contains(&fault) && self.nearest.iter().any(|near| *near > Fault::Busy);
        let pace = if is_endless { Pace::Rotate } else { Pace::Fill };
        let mut seats = self.seats_without(fault, sites, pace);
        seats.sort_unstable();
        seats.dedup();
        seats
    }
}
