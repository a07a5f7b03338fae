//! The rules between pods: affinity, anti-affinity and topology spread, for one task spec on one node set.

use std::collections::{HashMap, HashSet};

use super::predicates::{
    affinity_terms, anti_affinity_terms, hard_spreads, is_cordoned_for, matches_labels, untolerated,
};
use super::{NodeSet, NodeState};
use crate::k8s::{Pod, PodAffinityTerm, SpreadConstraint};

pub struct Neighbours {
    /// One tally a term, of the pods that match all the terms.
    attracting: Vec<Tally>,
    with_anti_affinity: Vec<Tally>,
    spreads: Vec<Spread>,
    /// By topology key, the domains in which some pod's anti-affinity forbids this one.
    excluded: HashMap<String, HashSet<String>>,
}

/// How many matching pods each domain of a topology holds.
struct Tally {
    /// By node. `None` for a node that is in no domain.
    domain_of: Vec<Option<usize>>,
    counts: Vec<usize>,
    total: usize,
    /// The task spec matches the rule itself, so placing it changes the counts.
    counts_itself: bool,
}

struct Spread {
    tally: Tally,
    max_skew: usize,
    /// With fewer domains than `minDomains`, the emptiest is taken to be empty.
    lacks_domains: bool,
    emptiest: usize,
}

impl Neighbours {
    pub fn of(pod: &Pod, node_set: &NodeSet) -> Self {
        let wanted = affinity_terms(&pod.spec);
        let attracts = |other: &Pod| wanted.iter().all(|term| node_set.selects(term, pod, other));
        let attracting = |term: &PodAffinityTerm| Tally::of(node_set, &term.topology_key, |_| true, attracts, pod);
        let with_anti_affinity = |term: &PodAffinityTerm| {
            Tally::of(node_set, &term.topology_key, |_| true, |other| node_set.selects(term, pod, other), pod)
        };
        Self {
            attracting: wanted.iter().map(attracting).collect(),
            with_anti_affinity: anti_affinity_terms(&pod.spec).iter().map(with_anti_affinity).collect(),
            spreads: hard_spreads(&pod.spec).map(|rule| Spread::of(rule, pod, node_set)).collect(),
            excluded: excluded_domains(pod, node_set),
        }
    }

    pub fn meets_affinity(&self, node: usize) -> bool {
        // The first pod of a set that wants to be together may go anywhere.
        let is_first = self.attracting.iter().all(|tally| tally.total == 0 && tally.counts_itself);
        self.attracting.iter().all(|tally| tally.at(node).is_some_and(|count| count > 0 || is_first))
    }

    pub fn meets_anti_affinity(&self, position: usize, node: &NodeState) -> bool {
        let is_excluded = |(key, domains): (&String, &HashSet<String>)| {
            node.object.metadata.label(key).is_some_and(|domain| domains.contains(domain))
        };
        self.with_anti_affinity.iter().all(|tally| tally.at(position).unwrap_or(0) == 0)
            && !self.excluded.iter().any(is_excluded)
    }

    pub fn meets_spread(&self, node: usize) -> bool {
        self.spreads.iter().all(|Spread { tally, max_skew, emptiest, .. }| {
            let skew = |count: usize| (count + usize::from(tally.counts_itself)).saturating_sub(*emptiest);
            tally.at(node).is_some_and(|count| skew(count) <= *max_skew)
        })
    }

    /// Counts one more pod of the task spec at `node`.
    pub fn assign(&mut self, node: usize) {
        self.attracting.iter_mut().chain(&mut self.with_anti_affinity).for_each(|tally| tally.assign(node));
        for spread in &mut self.spreads {
            spread.tally.assign(node);
            spread.find_emptiest();
        }
    }
}

impl Tally {
    /// Nodes that are not `eligible` add no pods, and make no domain of their own.
    fn of(
        node_set: &NodeSet,
        key: &str,
        is_eligible: impl Fn(&NodeState) -> bool,
        matches: impl Fn(&Pod) -> bool,
        pod: &Pod,
    ) -> Self {
        let (mut domains, mut counts) = (HashMap::new(), Vec::new());
        for node in node_set.nodes().filter(|node| is_eligible(node)) {
            let Some(value) = node.object.metadata.label(key) else { continue };
            let domain = *domains.entry(value).or_insert(counts.len());
            counts.resize(domains.len(), 0);
            counts[domain] += node.pods().filter(|other| matches(other)).count();
        }
        // One domain past the last stands for all those without an eligible node, and stays empty.
        let domain = |value| domains.get(value).copied().unwrap_or(counts.len());
        let domain_of = node_set.nodes().map(|node| node.object.metadata.label(key).map(domain)).collect();
        Self { domain_of, total: counts.iter().sum(), counts, counts_itself: matches(pod) }
    }

    fn at(&self, node: usize) -> Option<usize> {
        Some(self.counts.get(self.domain_of[node]?).copied().unwrap_or(0))
    }

    fn assign(&mut self, node: usize) {
        let count = self.domain_of[node].and_then(|domain| self.counts.get_mut(domain));
        if let Some(count) = count.filter(|_| self.counts_itself) {
            *count += 1;
            self.total += 1;
        }
    }
}

impl Spread {
    fn of(rule: &SpreadConstraint, pod: &Pod, node_set: &NodeSet) -> Self {
        let (spec, meta) = (&pod.spec, &pod.metadata);
        let is_eligible = |NodeState { object: node, .. }: &NodeState| {
            hard_spreads(spec).all(|rule| node.metadata.labels.contains_key(&rule.topology_key))
                && (rule.node_affinity_policy == "Ignore" || matches_labels(spec, node))
                && (rule.node_taints_policy != "Honor"
                    || !is_cordoned_for(spec, node) && untolerated(spec, node).next().is_none())
        };
        let mut selector = rule.label_selector.clone().unwrap_or_default();
        for key in &rule.match_label_keys {
            selector.match_labels.extend(meta.label(key).map(|value| (key.clone(), value.to_owned())));
        }
        let selects_any = !selector.match_labels.is_empty() || !selector.match_expressions.is_empty();
        let matches = |Pod { metadata: other, .. }: &Pod| {
            selects_any
                && other.namespace == meta.namespace
                && other.deletion_timestamp.is_none()
                && selector.matches(&other.labels)
        };
        let tally = Tally::of(node_set, &rule.topology_key, is_eligible, matches, pod);
        let lacks_domains = rule.min_domains.is_some_and(|least| least > tally.counts.len() as i64);
        let mut spread = Self { tally, max_skew: rule.max_skew.try_into().unwrap_or(0), lacks_domains, emptiest: 0 };
        spread.find_emptiest();
        spread
    }

    fn find_emptiest(&mut self) {
        // Counts only grow, so the search can stop at any domain that still has the old minimum.
        if !self.lacks_domains && !self.tally.counts.iter().rev().any(|&count| count == self.emptiest) {
            self.emptiest = self.tally.counts.iter().copied().min().unwrap_or(0);
        }
    }
}

fn excluded_domains(pod: &Pod, node_set: &NodeSet) -> HashMap<String, HashSet<String>> {
    let mut excluded: HashMap<String, HashSet<String>> = HashMap::new();
    for node in node_set.nodes().filter(|node| node.has_anti_affinity) {
        for other in node.pods() {
            for term in anti_affinity_terms(&other.spec).iter().filter(|term| node_set.selects(term, other, pod)) {
                let domain = node.object.metadata.label(&term.topology_key).map(str::to_owned);
                excluded.entry(term.topology_key.clone()).or_default().extend(domain);
            }
        }
    }
    excluded
}
