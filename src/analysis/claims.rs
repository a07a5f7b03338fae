//! Judges a PersistentVolumeClaim on its own.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Analyzer, Assessment, Health, nodes, unseen};
use crate::k8s::{Kind, Object, Pod, Subject};
use crate::rules::Finding;
use crate::rules::causes::volume::{Prospect, UNBOUND_CLAIM, why_unbound};
use crate::snapshot::{Gap, Need, Query, Snapshot};

const FOR_USERS: Need = Need::new("the pods that wait for the claim");
const FOR_UNUSED: Need = Need::new("claims that cannot be bound, and that no pod uses");

pub fn assess(analyzer: &Analyzer, claim: &Object) -> Assessment {
    let (snapshot, subject) = (analyzer.snapshot, claim.subject());
    match claim.text("/status/phase") {
        _ if claim.metadata.deletion_timestamp.is_some() => {
            return Assessment::new(Health::in_progress("being deleted"));
        }
        "Bound" => return Assessment::new(Health::Ready),
        "" => {
            let gap = Gap::new(format!("{subject} has no status"), "whether it is bound").affecting_verdict();
            return Assessment { gaps: vec![gap], ..Assessment::new(Health::in_progress("without a status")) };
        }
        _ => snapshot.ask(Query::list(Kind::POD, Some(&subject.namespace)), FOR_USERS),
    };
    let waiting: Vec<&Pod> = snapshot.pods_using(&subject).filter(|pod| pod.is_unscheduled()).collect();
    let Some(unbound) = why_unbound(snapshot, &subject, waiting.first().copied()) else {
        return Assessment::new(Health::Ready);
    };
    let unjudged = waiting.iter().filter(|pod| !snapshot.selection.selects(Kind::POD, &pod.metadata));
    let of_pods = unjudged.flat_map(|pod| analyzer.pod(pod).findings);
    let mut assessment = Assessment::new(Health::Failing);
    if unbound.prospect == Prospect::Stuck {
        let root = Arc::new(unbound.of_claim());
        let victims = of_pods.filter(|finding| finding.cause == UNBOUND_CLAIM && blames(finding, &subject));
        assessment.findings.push((*root).clone());
        assessment.findings.extend(victims.map(|finding| finding.following(Arc::clone(&root))));
        return assessment;
    }
    // A claim that waits for its pod waits for whatever keeps that from a node.
    assessment.findings.extend(of_pods.filter(|_| unbound.prospect == Prospect::AwaitsPod));
    if assessment.findings.is_empty() {
        let doing = format!("not bound yet: it {}", unbound.finding.summary);
        assessment.health = Health::InProgress(doing.clone());
        assessment.starting.push((subject, doing));
        if unbound.prospect != Prospect::AwaitsPod {
            assessment.gaps.extend(unseen::of_pending_claim(snapshot, claim));
        }
    }
    assessment
}

/// Someone pasted a claim's complaint, so it counts whether or not a pod waits.
pub fn of_fragment(snapshot: &Snapshot, claim: &Subject) -> Vec<Finding> {
    let unbound = why_unbound(snapshot, claim, None).filter(|it| it.prospect != Prospect::AwaitsPod);
    Vec::from_iter(unbound.map(|unbound| unbound.of_claim()))
}

/// `whole` holds the findings of everything that was selected.
pub fn add_warnings(analyzer: &Analyzer, whole: &mut Assessment) {
    let (snapshot, selection) = (analyzer.snapshot, &analyzer.snapshot.selection);
    if !selection.is_unfiltered() {
        return;
    }
    snapshot.ask(Query::list(Kind::PVC, selection.namespace.as_deref()), FOR_UNUSED);
    let blamed = whole.findings.iter().filter_map(|finding| Some(&finding.culprit.as_ref()?.object));
    let blamed: HashSet<&Subject> = blamed.collect();
    let is_wanted =
        |claim: &&Object| selection.selects(Kind::PVC, &claim.metadata) && claim.metadata.deletion_timestamp.is_none();
    let claims = snapshot.objects_of(Kind::PVC).filter(is_wanted).map(Object::subject);
    let unbound =
        claims.filter(|claim| !blamed.contains(claim)).filter_map(|claim| why_unbound(snapshot, &claim, None));
    // Without a word from the controller or a mismatch, nothing shows that it will stay so.
    let is_proven = |finding: &Finding| {
        finding.culprit.as_ref().is_some_and(|it| it.field.is_some())
            || !finding.evidence.is_empty()
            || finding.detail.is_some()
    };
    let stuck = unbound.filter(|unbound| unbound.prospect == Prospect::Stuck && is_proven(&unbound.finding));
    let warnings: Vec<Finding> =
        stuck.map(|unbound| unbound.of_claim()).chain(nodes::warnings(snapshot, &blamed)).collect();
    let has_workloads = !snapshot.pods.is_empty() || !whole.findings.is_empty() || !whole.passed.is_empty();
    if snapshot.coverage.from_cluster || has_workloads {
        whole.warnings.extend(warnings);
    } else if !warnings.is_empty() {
        whole.findings.extend(warnings);
        whole.notes.push("the input has no pods, so only its claims and nodes were checked".to_owned());
    }
}

fn blames(finding: &Finding, claim: &Subject) -> bool {
    finding.culprit.as_ref().is_some_and(|culprit| culprit.object == *claim)
}
