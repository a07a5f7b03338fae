//! The rules between pods: affinity, anti-affinity and topology spread, for one shape on one fleet.

use std::collections::{HashMap, HashSet};

use super::rules::{affinity_terms, anti_affinity_terms, hard_spreads, is_cordoned_for, matches_labels, untolerated};
use super::{Fleet, Site};
use crate::model::{Pod, PodAffinityTerm, SpreadConstraint};

pub struct Neighbours {
    /// One tally a term, of the pods that match all the terms.
    attracting: Vec<Tally>,
    repelling: Vec<Tally>,
    spreads: Vec<Spread>,
    /// By topology key, the domains in which some pod's anti-affinity forbids this one.
    shunned: HashMap<String, HashSet<String>>,
}

/// How many matching pods each domain of a topology holds.
struct Tally {
    /// By site. `None` for a site that is in no domain.
    domain_of: Vec<Option<usize>>,
    counts: Vec<usize>,
    total: usize,
    /// The shape matches the rule itself, so seating it changes the counts.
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
    pub fn survey(pod: &Pod, fleet: &Fleet) -> Self {
        let wanted = affinity_terms(&pod.spec);
        let attracts = |other: &Pod| wanted.iter().all(|term| fleet.selects(term, pod, other));
        let attracting = |term: &PodAffinityTerm| Tally::of(fleet, &term.topology_key, |_| true, attracts, pod);
        let repelling = |term: &PodAffinityTerm| {
            Tally::of(fleet, &term.topology_key, |_| true, |other| fleet.selects(term, pod, other), pod)
        };
        Self {
            attracting: wanted.iter().map(attracting).collect(),
            repelling: anti_affinity_terms(&pod.spec).iter().map(repelling).collect(),
            spreads: hard_spreads(&pod.spec).map(|rule| Spread::of(rule, pod, fleet)).collect(),
            shunned: shunned_domains(pod, fleet),
        }
    }

    pub fn meets_affinity(&self, site: usize) -> bool {
        // The first pod of a set that wants to be together may go anywhere.
        let is_first = self.attracting.iter().all(|tally| tally.total == 0 && tally.counts_itself);
        self.attracting.iter().all(|tally| tally.at(site).is_some_and(|count| count > 0 || is_first))
    }

    pub fn meets_anti_affinity(&self, position: usize, site: &Site) -> bool {
        let is_shunned = |(key, domains): (&String, &HashSet<String>)| {
            site.node.metadata.label(key).is_some_and(|domain| domains.contains(domain))
        };
        self.repelling.iter().all(|tally| tally.at(position).unwrap_or(0) == 0) && !self.shunned.iter().any(is_shunned)
    }

    pub fn meets_spread(&self, site: usize) -> bool {
        self.spreads.iter().all(|Spread { tally, max_skew, emptiest, .. }| {
            let skew = |count: usize| (count + usize::from(tally.counts_itself)).saturating_sub(*emptiest);
            tally.at(site).is_some_and(|count| skew(count) <= *max_skew)
        })
    }

    /// Counts one more pod of the shape at `site`.
    pub fn seat(&mut self, site: usize) {
        self.attracting.iter_mut().chain(&mut self.repelling).for_each(|tally| tally.seat(site));
        for spread in &mut self.spreads {
            spread.tally.seat(site);
            spread.find_emptiest();
        }
    }
}

impl Tally {
    /// Sites that are not `eligible` add no pods, and make no domain of their own.
    fn of(
        fleet: &Fleet,
        key: &str,
        is_eligible: impl Fn(&Site) -> bool,
        matches: impl Fn(&Pod) -> bool,
        pod: &Pod,
    ) -> Self {
        let (mut domains, mut counts) = (HashMap::new(), Vec::new());
        for site in fleet.sites().filter(|site| is_eligible(site)) {
            let Some(value) = site.node.metadata.label(key) else { continue };
            let domain = *domains.entry(value).or_insert(counts.len());
            counts.resize(domains.len(), 0);
            counts[domain] += site.pods().filter(|other| matches(other)).count();
        }
        // One domain past the last stands for all those without an eligible site, and stays empty.
        let domain = |value| domains.get(value).copied().unwrap_or(counts.len());
        let domain_of = fleet.sites().map(|site| site.node.metadata.label(key).map(domain)).collect();
        Self { domain_of, total: counts.iter().sum(), counts, counts_itself: matches(pod) }
    }

    fn at(&self, site: usize) -> Option<usize> {
        Some(self.counts.get(self.domain_of[site]?).copied().unwrap_or(0))
    }

    fn seat(&mut self, site: usize) {
        let count = self.domain_of[site].and_then(|domain| self.counts.get_mut(domain));
        if let Some(count) = count.filter(|_| self.counts_itself) {
            *count += 1;
            self.total += 1;
        }
    }
}

impl Spread {
    fn of(rule: &SpreadConstraint, pod: &Pod, fleet: &Fleet) -> Self {
        let (spec, meta) = (&pod.spec, &pod.metadata);
        let is_eligible = |Site { node, .. }: &Site| {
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
        let tally = Tally::of(fleet, &rule.topology_key, is_eligible, matches, pod);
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

fn shunned_domains(pod: &Pod, fleet: &Fleet) -> HashMap<String, HashSet<String>> {
    let mut shunned: HashMap<String, HashSet<String>> = HashMap::new();
    for site in fleet.sites().filter(|site| site.repels) {
        for other in site.pods() {
            for term in anti_affinity_terms(&other.spec).iter().filter(|term| fleet.selects(term, other, pod)) {
                let domain = site.node.metadata.label(&term.topology_key).map(str::to_owned);
                shunned.entry(term.topology_key.clone()).or_default().extend(domain);
            }
        }
    }
    shunned
}
