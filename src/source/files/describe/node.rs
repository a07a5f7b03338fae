//! A node's description.

use super::outline::Block;
use super::{Description, fields, meta_of};
use crate::k8s::{Node, NodeSpec, NodeStatus, Quantity, Resources, Taint};
use crate::source::files::item::Item;

pub fn read(page: Block) -> Description {
    let taints = page.get("Taints").into_iter().flat_map(Block::items).flat_map(|line| line.split(','));
    let taints = taints.map(fields::key_value_effect);
    let spec = NodeSpec {
        unschedulable: page.text("Unschedulable") == "true",
        taints: taints.map(|(key, value, effect)| Taint { key, value, effect }).collect(),
    };
    let allocatable = fields::resources(page.get("Allocatable").or_else(|| page.get("Capacity")));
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
    page.under("Allocated resources").filter_map(amount).chain(in_columns(page)).chain(pods).collect()
}

/// Before 1.11 the totals are one row under `CPU Requests  CPU Limits  Memory Requests  Memory Limits`.
fn in_columns(page: Block) -> impl Iterator<Item = (String, Quantity)> {
    let row = page.under("Allocated resources").skip_while(|row| !row.line.starts_with("CPU Requests")).nth(2);
    let cells = row.into_iter().flat_map(|row| row.line.split_whitespace()).filter(|cell| !cell.starts_with('('));
    let requests = ["cpu", "memory"].into_iter().zip(cells.step_by(2));
    requests.filter_map(|(resource, amount)| Some((resource.to_owned(), amount.parse().ok()?)))
}
