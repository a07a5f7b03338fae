//! Judges a node, and ties the failures of its pods to it.

mod awaited_claims;
mod no_scheduler;
mod victims;

use std::collections::HashSet;

use super::{Analyzer, Assessment, Health};
use crate::k8s::{Kind, Node, Pod, Subject, is_plainly_healthy};
use crate::rules::Finding;
use crate::rules::causes::node::{NodeTrouble, Trouble};
use crate::snapshot::{Gap, ListFilter, Lookup, Need, Query, Snapshot};
use crate::text::{count, some_of};

const FOR_PODS: Need = Need::new("the pods that fail of the node");

pub fn assess(analyzer: &Analyzer, node: &Node) -> Assessment {
    let (snapshot, subject) = (analyzer.snapshot, node.subject());
    let trouble = consult(snapshot, node);
    let mut assessment = Assessment::new(Health::Ready);
    let is_down = trouble.as_ref().is_some_and(|it| it.trouble.stops_pods());
    let residents = pods_of(snapshot, &subject.name).filter(|pod| is_down || !is_plainly_healthy(pod));
    let waiting = trouble.iter().flat_map(|_| pods_of(snapshot, "").filter(|pod| pod.is_unscheduled()));
    let mut unrelated = Vec::new();
    for pod in residents.chain(waiting).filter(|pod| !snapshot.selection.selects(Kind::POD, &pod.metadata)) {
        let mut part = analyzer.pod(pod);
        // Its status may not show it yet, but nothing serves from such a node.
        if let Some(trouble) = trouble.as_ref().filter(|_| is_down && pod.is_ready() && part.findings.is_empty()) {
            let finding = victims::stranded(trouble).about(pod.subject());
            part.findings.push(Finding { workload: snapshot.top_owner(&pod.metadata), ..finding });
        }
        let is_of_node = |finding: &Finding| finding.culprit.as_ref().is_some_and(|it| it.object == subject);
        // That a pod was evicted once is no fault of a node that has recovered.
        let is_past = part.superseded_by.is_some() || pod.is_finished();
        let counts = part.superseded_by.is_none() && !pod.is_unscheduled();
        let (related, others): (Vec<_>, Vec<_>) = part.findings.into_iter().partition(is_of_node);
        assessment.findings.extend(related.into_iter().filter(|finding| !is_past || finding.root.is_some()));
        unrelated.extend((counts && !others.is_empty()).then(|| pod.subject()));
    }
    if !unrelated.is_empty() {
        let pods = count(unrelated.len(), "pod");
        assessment
            .notes
            .push(format!("failing on {subject}, but not because of it: {pods} ({})", some_of(unrelated, 3)));
    }
    match trouble {
        Some(trouble) => assessment.findings.insert(0, trouble.finding),
        None if NodeTrouble::is_starting(snapshot, node) => {
            assessment.health = Health::in_progress("starting");
            assessment.starting.push((subject, "starting".to_owned()));
        }
        None if node.condition("Ready").is_none() => {
            assessment.health = Health::in_progress("without a status");
            let gap = Gap::new(format!("{subject} has no Ready condition"), "whether its kubelet runs");
            assessment.gaps.push(gap.affecting_verdict());
        }
        None => {}
    }
    if !assessment.findings.is_empty() {
        assessment.health = Health::Failing;
    }
    assessment
}

/// Of every namespace, or of the selected one for a user who may not list more.
fn pods_of<'a>(snapshot: &'a Snapshot, node: &'a str) -> impl Iterator<Item = &'a Pod> {
    let ask = |namespace| snapshot.ask(Query::pods(namespace, ListFilter::OfNode(node.to_owned())), FOR_PODS);
    if ask(None) == Lookup::Unreadable {
        ask(snapshot.selection.namespace.as_deref());
    }
    snapshot.pods_using(&Subject::new(Kind::NODE, "", node))
}

pub fn check_pod(analyzer: &Analyzer, pod: &Pod, assessment: &mut Assessment) {
    if pod.is_unscheduled() {
        // A part of a text does not show that the scheduler has said nothing.
        if !awaited_claims::check(analyzer.snapshot, pod, assessment)
            && analyzer.snapshot.fragment(&pod.subject()).is_none()
        {
            no_scheduler::check(analyzer.snapshot, pod, assessment);
        }
    } else if !is_plainly_healthy(pod) || !assessment.findings.is_empty() {
        victims::check(analyzer.snapshot, pod, assessment);
    }
}

/// Whoever puts a node in a file wants to know if it is in trouble. A cordon is someone's decision.
pub fn warnings(snapshot: &Snapshot, blamed: &HashSet<&Subject>) -> Vec<Finding> {
    let given =
        snapshot.nodes.iter().filter(|node| !snapshot.coverage.from_cluster && !blamed.contains(&node.subject()));
    let troubled =
        given.filter(|node| NodeTrouble::of(snapshot, node).is_some_and(|it| it.trouble != Trouble::Cordoned));
    troubled.filter_map(|node| Some(consult(snapshot, node)?.finding)).collect()
}

/// A saved snapshot keeps only the nodes that were asked for.
fn consult(snapshot: &Snapshot, node: &Node) -> Option<NodeTrouble> {
    snapshot.ask_for_node(&node.metadata.name, None);
    NodeTrouble::of(snapshot, node)
}
