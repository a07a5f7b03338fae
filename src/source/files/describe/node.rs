//! A node's description.

use super::outline::Block;
use super::{Description, fields, meta_of};
use crate::k8s::{Node, NodeSpec, NodeStatus, Quantity, Resources, Taint};
use crate::source::files::item::Item;

pub fn read(page: Block) -> Description {
    let taints = page.get("Taints").into_iter().flat_map(Block::items).map(fields::key_value_effect);
    let spec = NodeSpec {
        unschedulable: page.text("Unschedulable") == "true",
        taints: taints.map(|(key, value, effect)| Taint { key, value, effect }).collect(),
    };
    let allocatable = fields::resources(page.get("Allocatable"));
    let status = NodeStatus { allocatable, requested: requested(page), conditions: fields::conditions(page) };
    let renewed = page.get("Lease").and_then(|lease| fields::time(lease.text("RenewTime")));
    let printed = status.conditions.iter().map(|condition| condition.last_transition_time).fold(renewed, Option::max);
    Description::of(Item::Node(Node { metadata: meta_of(page), spec, status }.into()), printed)
}

/// The table of pods lacks their owners, their states and their GPUs, so only the totals are of use.
fn requested(page: Block) -> Resources {
    let amount = |row: Block| {
        let mut cells = row.line.split_whitespace();
        let resource = cells.next().filter(|resource| resource.starts_with(char::is_lowercase))?;
        Some((resource.to_owned(), cells.next()?.parse().ok()?))
    };
    let pods = fields::tally(page.text("Non-terminated Pods"), "in total")
        .map(|pods| ("pods".to_owned(), Quantity::whole(pods)));
    page.under("Allocated resources").filter_map(amount).chain(pods).collect()
}
