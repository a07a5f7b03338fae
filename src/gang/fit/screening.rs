//! Puts nodes through every check for one shape, and seats pods of it.

use std::collections::VecDeque;
use std::rc::Rc;

use super::neighbours::Neighbours;
use super::rules::{is_cordoned_for, matches_labels, taken_port, untolerated};
use super::{Amounts, Fleet, Shape, Site};
use crate::gang::check::is_reserved_taint;
use crate::model::Quantity;

/// Why a node does not take a pod, in the order in which they are best put right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    Claim,
    Labels,
    Cordon,
    Taint,
    /// A taint that fences off the cluster's own machines.
    Reserved,
    Affinity,
    AntiAffinity,
    Spread,
    Port,
    /// Other pods hold the room.
    Busy,
    /// The gang's own tasks hold the room.
    Crowded,
    /// Even when empty.
    TooSmall,
    /// The node has none at all of a resource.
    Lacks,
}

/// How to go through nodes when seating several pods.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    /// Fill each node before the next.
    Fill,
    /// One pod a node, round and round.
    Rotate,
}

pub struct Screening {
    shape: Rc<Shape>,
    neighbours: Neighbours,
}

impl Fault {
    pub const ROOM: [Self; 4] = [Self::Busy, Self::Crowded, Self::TooSmall, Self::Lacks];

    pub fn is_room(self) -> bool {
        Self::ROOM.contains(&self)
    }

    /// How strongly the fault suggests that the pod was never meant for the node.
    pub fn distance(self) -> usize {
        match self {
            Self::Claim | Self::Cordon => 1,
            Self::Busy => 2,
            Self::Affinity | Self::AntiAffinity | Self::Spread | Self::Port => 3,
            Self::Taint => 4,
            Self::Crowded => 5,
            Self::TooSmall => 6,
            Self::Labels => 12,
            Self::Lacks => 13,
            Self::Reserved => 30,
        }
    }
}

impl Screening {
    pub fn new(shape: &Rc<Shape>, fleet: &Fleet) -> Self {
        Self { shape: Rc::clone(shape), neighbours: Neighbours::survey(&shape.pod, fleet) }
    }

    /// Lazy, and with the cheap checks first.
    pub fn faults(&self, position: usize, site: &Site) -> impl Iterator<Item = Fault> {
        type Check = fn(&Screening, usize, &Site) -> Option<Fault>;
        const CHECKS: [Check; 9] = [
            |it, _, _| (!it.shape.unusable_claims.is_empty()).then_some(Fault::Claim),
            |it, position, _| (!it.neighbours.meets_spread(position)).then_some(Fault::Spread),
            |it, position, _| (!it.neighbours.meets_affinity(position)).then_some(Fault::Affinity),
            |it, position, site| (!it.neighbours.meets_anti_affinity(position, site)).then_some(Fault::AntiAffinity),
            |it, _, site| it.room_fault(site),
            |it, _, site| is_cordoned_for(&it.shape.pod.spec, &site.node).then_some(Fault::Cordon),
            |it, _, site| it.taint_fault(site),
            |it, _, site| (!matches_labels(&it.shape.pod.spec, &site.node)).then_some(Fault::Labels),
            |it, _, site| it.port_fault(site),
        ];
        CHECKS.iter().filter_map(move |check| check(self, position, site))
    }

    pub fn admits(&self, position: usize, site: &Site) -> bool {
        self.faults(position, site).next().is_none()
    }

    fn room_fault(&self, site: &Site) -> Option<Fault> {
        let fault = |(resource, asked): (&str, Quantity)| match asked {
            _ if site.free.of(resource) + site.reclaimable.of(resource) >= asked => Fault::Busy,
            _ if site.capacity.of(resource) >= asked => Fault::Crowded,
            _ if site.node.status.allocatable.of(resource) > Quantity::ZERO => Fault::TooSmall,
            _ => Fault::Lacks,
        };
        site.shortages(&self.shape.requests).map(fault).max()
    }

    fn taint_fault(&self, site: &Site) -> Option<Fault> {
        let taints = untolerated(&self.shape.pod.spec, &site.node);
        taints.map(|taint| if is_reserved_taint(&taint.key) { Fault::Reserved } else { Fault::Taint }).max()
    }

    fn port_fault(&self, site: &Site) -> Option<Fault> {
        let ports = &self.shape.ports;
        (!ports.is_empty() && site.pods().any(|pod| taken_port(ports, &pod.spec).is_some())).then_some(Fault::Port)
    }

    pub fn seat(&mut self, fleet: &mut Fleet, position: usize) {
        fleet.site_mut(position).seat(&self.shape);
        self.neighbours.seat(position);
    }

    /// Seats up to `count` pods on `sites`, overlooking the `waived` faults, and says where each went.
    pub fn seat_many(
        &mut self,
        fleet: &mut Fleet,
        sites: impl IntoIterator<Item = usize>,
        count: usize,
        pace: Pace,
        waived: &[Fault],
    ) -> Vec<usize> {
        let mut queue: VecDeque<usize> = sites.into_iter().collect();
        let (mut seats, mut passed_over) = (Vec::new(), 0);
        while seats.len() < count && passed_over < queue.len() {
            let Some(position) = queue.pop_front() else { break };
            let fault = self.faults(position, fleet.site(position)).find(|fault| !waived.contains(fault));
            match fault {
                None => {
                    self.seat(fleet, position);
                    seats.push(position);
                    passed_over = 0;
                    if pace == Pace::Fill { queue.push_front(position) } else { queue.push_back(position) }
                }
                // Only a skew goes away as more pods of the shape are seated.
                Some(Fault::Spread) => {
                    queue.push_back(position);
                    passed_over += 1;
                }
                Some(_) => {}
            }
        }
        seats
    }
}
