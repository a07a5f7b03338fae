//! Reads what schedulers write in conditions and events. Any text parses; what is not understood stays unread.

#[cfg(test)]
mod tests;

use regex::{Captures, Regex};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

use crate::text::{Phrases, pattern, says};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Message {
    pub kind: MessageKind,
    pub total_nodes: Option<usize>,
    /// The first histogram only. Preemption's, which follows it, counts the same nodes again.
    pub node_reasons: Vec<NodeReason>,
    /// What stands in the histogram's place when the scheduler counted no nodes.
    pub uncounted: Option<String>,
    /// Volcano's order of checks differs from kube-scheduler's: it looks at resources first.
    pub checks_resources_first: bool,
    pub gang: Option<GangSummary>,
    /// The pod whose histogram a gang summary quotes.
    pub origin: Option<String>,
}

/// What a message says about the pod that carries it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum MessageKind {
    /// The pod was tried, and no node took it.
    NoNode,
    /// The pod has a node, and waits for its gang or for pods that are terminating there.
    Placeable { node: Option<String>, awaits_release: bool },
    /// The pod was not tried, because its gang had already failed.
    Skipped,
    #[default]
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct NodeReason {
    /// Of nodes.
    pub count: usize,
    pub reason: String,
}

/// Volcano's one line on a whole gang.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GangSummary {
    pub min_available: Option<usize>,
    /// How many tasks there are in all states together.
    pub members: Option<usize>,
    /// How many pending tasks have each verdict.
    pub pending: BTreeMap<String, usize>,
}

/// Said of a pod that was passed over for its gang's sake, sometimes dressed as a histogram.
const SKIPPED: Phrases = &[
    "has already predicated failed",
    "to satisfy gang requirements",
    "gang requirements are not satisfied",
    "cannot find enough sibling pods",
    "due to gated pods in the same podgroup",
    "failed recently",
    "last failed in",
    "resource gap",
    "pod group is unschedulable",
];

/// Said of a pod that had a node, and gave it up when its gang failed.
const RELEASED: Phrases =
    &["optimistic rejection in postfilter", "rejection in unreserve", "rejected due to timeout after waiting"];

const NO_NODE: Phrases = &[
    "no eligible node satisfies",
    "no nodes available to schedule pods",
    "is unschedulable even after postfilter",
    "pod has unbound",
];

impl Message {
    pub fn parse(text: &str) -> Self {
        // Pasted text may be wrapped, and an event's is cut short with an ellipsis.
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let text = text.strip_suffix(" ...").unwrap_or(&text);
        let mut message = Self { gang: gang_summary(text), ..Self::default() };
        message.read_histogram(text);
        let origin = pattern!(r"(?:Origin reason is|\bNode:) ([^\s:]+): ").captures(text);
        message.origin = origin.filter(|_| message.gang.is_some()).map(|found| found[1].to_owned());
        message.kind = message.kind_in(text);
        message
    }

    fn read_histogram(&mut self, text: &str) {
        if let Some(found) = pattern!(r"(?:0/([0-9]+) )?nodes are (un)?available(?:: (.*)|\.?$)").captures(text) {
            self.total_nodes = number(&found, 1);
            self.checks_resources_first = found.get(2).is_some();
            self.read_entries(found.get(3).map_or("", |entries| entries.as_str()));
        } else if let Some(found) = pattern!(r"(?i)no nodes with enough resources were found: (.*)").captures(text) {
            self.read_entries(&found[1]);
        } else if let Some(found) = pattern!(r"match all of the following predicates:+ (.*)").captures(text) {
            self.node_reasons = counted_last(pattern!(r"([^,]+) \(([0-9]+)\)"), &found[1]);
        } else if let Some(found) = pattern!(r"Total nodes: ([0-9]+)(?:; excluded: (.*))?").captures(text) {
            self.total_nodes = number(&found, 1);
            let entries = found.get(2).map_or("", |entries| entries.as_str());
            self.node_reasons = counted_last(pattern!(r"([^,]+): ([0-9]+)(?:[,.;]|$)"), entries);
        }
    }

    /// Reasons hold commas and are not escaped, so only a count can start an entry.
    fn read_entries(&mut self, text: &str) {
        let end = pattern!(r"\. [^0-9]").find(text).map_or(text.len(), |tail| tail.start());
        let entries = text[..end].trim_end_matches('.');
        let counts: Vec<Captures> = pattern!(r"(?:^|[,.] )([0-9]+) ").captures_iter(entries).collect();
        if counts.first().is_none_or(|first| first.get_match().start() > 0) {
            self.uncounted = Some(entries.to_owned()).filter(|text| !text.is_empty());
            return;
        }
        let ends = counts.iter().skip(1).map(|next| next.get_match().start()).chain([entries.len()]);
        let read = |(found, end): (&Captures, usize)| {
            Some(NodeReason { count: number(found, 1)?, reason: entries[found.get_match().end()..end].to_owned() })
        };
        self.node_reasons = counts.iter().zip(ends).filter_map(read).collect();
    }

    fn kind_in(&self, text: &str) -> MessageKind {
        let placed = pattern!(r"^Pod \S+ can possibly be \w+ to ([^\s,]+)").captures(text);
        let awaits_release = says(text, &["once resource is released", "waiting for resources to be released"]);
        if self.gang.is_some() || says(text, SKIPPED) || text.trim_end_matches('.') == "all nodes are unavailable" {
            MessageKind::Skipped
        } else if placed.is_some() || awaits_release || says(text, RELEASED) {
            let node = placed.map(|found| found[1].trim_end_matches('.').to_owned());
            MessageKind::Placeable { node, awaits_release }
        } else if self.total_nodes.is_some() || self.reasons().next().is_some() || says(text, NO_NODE) {
            MessageKind::NoNode
        } else {
            MessageKind::Unknown
        }
    }

    /// How many pods the gang needs, if the message says.
    pub fn min_member(&self) -> Option<usize> {
        self.gang.as_ref().and_then(|gang| gang.min_available).or(self.siblings().map(|(_, least)| least))
    }

    /// How many pods the scheduler counted in the gang.
    pub fn members(&self) -> Option<usize> {
        self.gang.as_ref().and_then(|gang| gang.members).or(self.siblings().map(|(present, _)| present))
    }

    fn siblings(&self) -> Option<(usize, usize)> {
        let counts = pattern!(r"current pods number: ([0-9]+), minMember of group: ([0-9]+)");
        let found = self.reasons().find_map(|reason| counts.captures(reason))?;
        number(&found, 1).zip(number(&found, 2))
    }

    /// Every reason for which nodes were refused, counted or not.
    pub fn reasons(&self) -> impl Iterator<Item = &str> {
        self.node_reasons.iter().map(|entry| entry.reason.as_str()).chain(self.uncounted.as_deref())
    }
}

fn gang_summary(text: &str) -> Option<GangSummary> {
    let has_ratio = pattern!(r"[0-9]+/[0-9]+ tasks in gang unschedulable").is_match(text);
    let states = pattern!(r"(?:job|pod group) is (?:not )?ready, ([^.;]*)(?:; Pending: ([^.;]*))?").captures(text);
    if !has_ratio && states.is_none() {
        return None;
    }
    let counts = |group: usize| -> BTreeMap<String, usize> {
        let list = states.as_ref().and_then(|found| found.get(group)).map_or("", |list| list.as_str());
        let entries = list.split(',').filter_map(|entry| entry.trim().split_once(' '));
        entries.filter_map(|(count, state)| Some((state.to_owned(), count.parse::<u32>().ok()? as usize))).collect()
    };
    let mut by_state = counts(1);
    let min_available = by_state.remove("minAvailable");
    Some(GangSummary { min_available, members: min_available.map(|_| by_state.values().sum()), pending: counts(2) })
}

/// Entries in which the count follows the reason.
fn counted_last(entry: &Regex, text: &str) -> Vec<NodeReason> {
    let read = |found: Captures| Some(NodeReason { count: number(&found, 2)?, reason: found[1].trim().to_owned() });
    entry.captures_iter(text).filter_map(read).collect()
}

/// No cluster has more nodes than 32 bits can count, and sums of such counts cannot overflow.
fn number(found: &Captures, group: usize) -> Option<usize> {
    found.get(group)?.as_str().parse::<u32>().ok().map(|number| number as usize)
}
