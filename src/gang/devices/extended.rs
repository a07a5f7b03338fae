//! Extended resources that a DeviceClass stands for. A node that does not advertise one gives devices of that class.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::api::Request;
use super::claims::Claim;
use super::demand::{Demand, ask_for_classes};
use super::inventory;
use crate::gang::context::GangContext;
use crate::gang::fit::{Amounts, NodeSet, requests_of};
use crate::k8s::{Kind, Node, Object, Pod, Quantity, Resources};
use crate::snapshot::{Query, Snapshot};

/// Every class also answers to its own name after this.
const IMPLICIT: &str = "deviceclass.resource.kubernetes.io/";
/// More than any gang asks for.
const PLENTY: usize = 1 << 30;

/// Asks for the classes if one may be behind a resource of the pod's, as when it `was_refused` for its devices.
pub fn ask(pod: &Pod, was_refused: bool, snapshot: &Snapshot) {
    let is_unadvertised = |name: &str| !snapshot.nodes.is_empty() && !is_advertised(name, snapshot);
    let requests = requests_of(pod);
    if requests.keys().any(|name| name.contains('/') && (was_refused || is_unadvertised(name))) {
        ask_for_classes(snapshot);
    }
}

/// What the pod's extended resources would be as claims.
pub fn claims_of<'a>(pod: &Pod, context: &GangContext<'a>) -> Vec<Claim<'a>> {
    let claim = |(resource, amount): (&String, &Quantity)| {
        let count = u32::try_from(amount.milli() / 1000).unwrap_or(u32::MAX);
        Some(claim_for(resource, count, class_of(resource, context)?))
    };
    let claims: Vec<Claim> = requests_of(pod).iter().filter_map(claim).collect();
    if !claims.is_empty() {
        inventory::ask(context.snapshot);
    }
    claims
}

/// Lets the fit count a node's devices as the resource that these pods ask for.
pub fn advertise<'p>(pods: impl Iterator<Item = &'p Pod>, node_set: &mut NodeSet, context: &GangContext) {
    let snapshot = context.snapshot;
    let resources: BTreeSet<String> = pods.flat_map(requests_of).map(|(resource, _)| resource).collect();
    for (resource, class) in resources.iter().filter_map(|it| Some((it, class_of(it, context)?))) {
        let counts = devices_by_node(claim_for(resource, 1, class), context).unwrap_or_default();
        // With nothing to count, the fit leaves it to the scheduler's verdict, which `explain` looks into.
        let otherwise = if counts.is_empty() && !is_advertised(resource, snapshot) { PLENTY } else { 0 };
        for position in 0..node_set.nodes().count() {
            let node = node_set.node(position);
            let count = counts.get(node.name()).copied().unwrap_or(otherwise);
            if count > 0 && !advertises(&node.object, resource) {
                let more = Resources::from_iter([(resource.clone(), Quantity::whole(1) * count as i64)]);
                let node = node_set.node_mut(position);
                node.object.to_mut().status.allocatable.add(&more);
                Rc::make_mut(&mut node.capacity).add(&more);
                node.free.add(&more);
            }
        }
    }
}

fn devices_by_node(claim: Claim, context: &GangContext) -> Option<HashMap<String, usize>> {
    let (inventory, claims) = (context.devices().ok()?, [claim]);
    let usable = Vec::from_iter(Demand::of(&claims, inventory, context.snapshot).ok()?.usable());
    let sites = inventory.sites(&usable, &context.snapshot.nodes, true);
    Some(sites.iter().map(|site| (site.name.to_owned(), site.devices.len())).collect())
}

/// Of several, the scheduler takes the newest, and then the first by name.
fn class_of<'a>(resource: &str, context: &GangContext<'a>) -> Option<&'a Object> {
    if !resource.contains('/') {
        return None;
    }
    let serves = |class: &&Object| {
        class.text("/spec/extendedResourceName") == resource
            || resource.strip_prefix(IMPLICIT) == Some(class.metadata.name.as_str())
    };
    let classes = context.device_classes().iter().copied().filter(serves);
    let class = classes.min_by_key(|it| (std::cmp::Reverse(it.metadata.creation_timestamp), &it.metadata.name))?;
    // So that a saved snapshot keeps it.
    context.snapshot.ask(Query::list(Kind::DEVICE_CLASS, None), None);
    Some(class)
}

fn claim_for<'a>(resource: &str, count: u32, class: &'a Object) -> Claim<'a> {
    let (name, device_class_name) = (resource.to_owned(), class.metadata.name.clone());
    let request = Request { name, device_class_name, count: Some(count), ..Request::default() };
    Claim { source: class.subject(), object: class, requests: vec![request], constraints: Vec::new() }
}

pub fn is_advertised(resource: &str, snapshot: &Snapshot) -> bool {
    snapshot.nodes.iter().any(|node| advertises(node, resource))
}

fn advertises(node: &Node, resource: &str) -> bool {
    node.status.allocatable.of(resource) > Quantity::ZERO
}
