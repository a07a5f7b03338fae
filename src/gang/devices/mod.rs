//! Dynamic resource allocation: why a pod's claims get no devices, and which nodes have them.
//!
//! The scheduler has one wording for a missing driver, a selector that matches nothing and devices that are taken.
//! To tell them apart, the `claims` of a pod become a `demand` on the `inventory`, and `allocation` tries to meet it.

mod allocation;
mod api;
mod cel;
mod claims;
mod demand;
mod extended;
mod forecast;
mod holders;
mod inventory;
mod mismatch;
mod places;
mod room;
mod selectors;
mod shortage;
mod stated;
mod unmet;

use std::collections::HashMap;
use std::hash::Hash;

pub use claims::missing_claim;
pub use extended::advertise;
pub use forecast::{foresee_lack, foresee_references};
pub use inventory::Inventory;
pub use places::places;
pub use unmet::add_unmet_claims;

use self::claims::Claim;
use self::demand::Demand;
use self::shortage::{Peers, Shortage};
use super::context::GangContext;
use super::filter::NearestReasons;
use super::fit::TaskSpec;
use super::fit::predicates::{is_cordoned_for, matches_labels, untolerated};
use super::names::TaskNames;
use super::obstacle::Obstacle;
use super::verdict::SchedulerVerdict;
use crate::k8s::{Kind, Node, Pod};
use crate::snapshot::{Query, Snapshot};

/// Asks for all that `places` and `explain` read.
pub fn ask(pod: &Pod, context: &GangContext) {
    let snapshot = context.snapshot;
    extended::ask(pod, false, snapshot);
    extended::claims_of(pod, context);
    let claims = Claim::all_of(pod, snapshot).unwrap_or_default();
    if claims.iter().any(|claim| !claim.is_allocated()) {
        inventory::ask(snapshot);
        demand::ask_for_classes(snapshot);
    }
}

pub fn has_unseen_claim(pod: &Pod, snapshot: &Snapshot) -> bool {
    Claim::all_of(pod, snapshot).is_none()
}

/// The scheduler refuses `pod`, one of the tasks called `who`, for its claims.
pub fn explain(
    who: &TaskNames,
    pod: &Pod,
    verdict: &SchedulerVerdict,
    nearest: &NearestReasons,
    context: &GangContext,
) -> Obstacle {
    let snapshot = context.snapshot;
    if let Some(obstacle) = missing_claim(&who.needs(), pod, snapshot) {
        return obstacle;
    }
    ask(pod, context);
    extended::ask(pod, true, snapshot);
    let extended = extended::claims_of(pod, context);
    let claims = Claim::all_of(pod, snapshot).map(|own| Vec::from_iter(own.into_iter().chain(extended)));
    let claims = claims.filter(|claims| !claims.is_empty());
    let said = &verdict.quote.text;
    let stated = stated::missing_class(who, claims.as_deref().unwrap_or_default(), said, snapshot)
        .or_else(|| stated::allocated_claim(who, claims.as_deref().unwrap_or_default(), &nearest.reasons, snapshot));
    let mut obstacle = stated.unwrap_or_else(|| {
        let found = match &claims {
            _ if snapshot.is_collecting_queries() => Err(String::new()),
            Some(claims) => search(who, pod, claims, Some(verdict), nearest.is_sole, context),
            None => Err("the pod's ResourceClaims were not read".to_owned()),
        };
        found.unwrap_or_else(|why| stated::unexplained(who, claims.as_deref(), said, &why, snapshot))
    });
    obstacle.finding = obstacle.finding.quoting(verdict.quote.clone());
    obstacle
}

/// The error says why nbv cannot tell.
fn search(
    who: &TaskNames,
    pod: &Pod,
    claims: &[Claim],
    verdict: Option<&SchedulerVerdict>,
    is_sole_reason: bool,
    context: &GangContext,
) -> Result<Obstacle, String> {
    let snapshot = context.snapshot;
    let inventory = context.devices()?;
    let demand = &Demand::of(claims, inventory, snapshot)?;
    if let Some(obstacle) = mismatch::explain(who, demand, inventory, verdict.map_or("", |it| &it.quote.text), snapshot)
    {
        return Ok(obstacle);
    }
    let counted = verdict.and_then(|verdict| verdict.message.total_nodes);
    // Without a verdict, the fit has run.
    let knows_nodes = verdict.is_none()
        || snapshot.ask(Query::list(Kind::NODE, None), None).is_known()
        || counted.is_some_and(|counted| (1..=snapshot.nodes.len()).contains(&counted));
    let peers = peers(pod, context);
    let peer_claims: Vec<_> = peers.iter().filter_map(|it| Some((it, Claim::all_of(it.first()?, snapshot)?))).collect();
    let peers =
        peer_claims.iter().filter_map(|(pods, it)| Some((pods.as_slice(), Demand::of(it, inventory, snapshot).ok()?)));
    let members = context.gang_of(pod).map(|gang| gang.members.as_slice()).unwrap_or_default();
    let node_set = context.node_set(0).ok();
    let alone = Shortage { who, pod, demand, gang: &[], members, inventory, node_set, knows_nodes, snapshot };
    let peers: Vec<Peers> = peers.collect();
    let gang = alone.rivals(&peers);
    Shortage { gang: &gang, ..alone }.explain(is_sole_reason)
}

/// The pending members that the pod's gang needs, in sets of those that ask alike.
fn peers<'c>(pod: &Pod, context: &'c GangContext) -> Vec<Vec<&'c Pod>> {
    let Some(gang) = context.gang_of(pod) else { return Vec::new() };
    let live = gang.members.iter().copied().filter(|it| it.metadata.deletion_timestamp.is_none());
    let (mut pending, placed): (Vec<&Pod>, Vec<&Pod>) =
        live.filter(|it| it.status.phase != "Failed").partition(|it| it.is_unscheduled());
    pending.sort_by_key(|it| (!it.spec.resource_claims.is_empty(), it.metadata.name != pod.metadata.name));
    pending.truncate(gang.spec.min_member.saturating_sub(placed.len()));
    alike(pending.into_iter(), shape)
}

/// Equal for pods that have the same claims and need the same of a node.
fn shape(pod: &Pod) -> String {
    TaskSpec::of(pod, |_| false, Vec::new()).key()
}

/// The pods that have claims, in sets with one `key`.
fn alike<'p, K: Eq + Hash>(pods: impl Iterator<Item = &'p Pod>, key: impl Fn(&'p Pod) -> K) -> Vec<Vec<&'p Pod>> {
    let (mut positions, mut alike) = (HashMap::new(), Vec::<Vec<&Pod>>::new());
    for pod in pods.filter(|pod| !pod.spec.resource_claims.is_empty()) {
        let position = *positions.entry(key(pod)).or_insert(alike.len());
        match alike.get_mut(position) {
            Some(pods) => pods.push(pod),
            None => alike.push(vec![pod]),
        }
    }
    alike
}

/// A node that is not known may be.
fn is_eligible(pod: &Pod, node: Option<&Node>) -> bool {
    let spec = &pod.spec;
    node.is_none_or(|it| {
        matches_labels(spec, it) && !is_cordoned_for(spec, it) && untolerated(spec, it).next().is_none()
    })
}

/// Whether the devices that the claims already have can be used there.
fn is_within_reach(claims: &[Claim], node: Option<&Node>) -> bool {
    node.is_none_or(|node| claims.iter().filter_map(Claim::place).all(|place| place.matches(node)))
}
