//! What a pod that has yet to be submitted would lack of its claims, classes and devices.

use std::collections::BTreeSet;

use super::claims::{Claim, missing_claim};
use super::demand::Demand;
use super::shortage::{Peers, Shortage};
use super::{extended, mismatch, stated};
use crate::gang::context::GangContext;
use crate::gang::names::TaskNames;
use crate::gang::obstacle::Obstacle;
use crate::k8s::{Kind, Pod, Subject};
use crate::snapshot::Lookup;

/// Every claim, template and class that is missing, each with the name of the pod's entry that leads to it.
pub fn foresee_references(who: &TaskNames, pod: &Pod, context: &GangContext) -> Vec<(String, Obstacle)> {
    let (snapshot, mut missing) = (context.snapshot, Vec::new());
    super::ask(pod, context);
    for entry in &pod.spec.resource_claims {
        let mut with_one = pod.clone();
        with_one.spec.resource_claims = vec![entry.clone()];
        super::ask(&with_one, context);
        let claims = Claim::all_of(&with_one, snapshot).unwrap_or_default();
        let requests = claims.iter().filter(|claim| !claim.is_allocated()).flat_map(|claim| &claim.requests);
        let classes: BTreeSet<&str> =
            requests.flat_map(|it| it.alternatives()).map(|it| &*it.device_class_name).collect();
        let is_absent =
            |name: &&str| snapshot.ask_for(&Subject::new(Kind::DEVICE_CLASS, "", name), None) == Lookup::Absent;
        let of_classes =
            classes.into_iter().filter(is_absent).map(|it| stated::absent_class(who, &claims, it, snapshot));
        let obstacles = missing_claim(&who.needs(), &with_one, snapshot).into_iter().chain(of_classes);
        missing.extend(obstacles.map(|obstacle| (entry.name.clone(), obstacle)));
    }
    missing
}

/// Why `count` such pods would not all get their devices. For a pod that has no node anyway, only a request that no
/// device meets is told.
pub fn foresee_lack(
    who: &TaskNames,
    pod: &Pod,
    count: usize,
    has_node: bool,
    context: &GangContext,
) -> Option<Obstacle> {
    let snapshot = context.snapshot;
    let mut claims = extended::claims_of(pod, context);
    claims.retain(|claim| claim.requests.iter().all(|it| !extended::is_advertised(&it.name, snapshot)));
    claims.extend(Claim::all_of(pod, snapshot)?);
    if claims.iter().all(Claim::is_allocated) {
        return None;
    }
    let inventory = context.devices().ok()?;
    let demand = &Demand::of(&claims, inventory, snapshot).ok()?;
    let hopeless = mismatch::explain(who, demand, inventory, "", snapshot);
    if hopeless.is_some() || !has_node {
        return hopeless;
    }
    let pods = vec![pod; count];
    let peers: Peers = (&pods, Demand::of(&claims, inventory, snapshot).ok()?);
    let gang = Vec::from_iter((count > 1).then_some(&peers));
    let node_set = context.node_set(0).ok();
    Shortage { who, pod, demand, gang: &gang, members: &[], inventory, node_set, knows_nodes: true, snapshot }
        .explain(false)
        .ok()
}
