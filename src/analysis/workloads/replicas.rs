//! Workloads that keep pods running: Deployments, ReplicaSets, StatefulSets and DaemonSets.

use super::rollout::{REVISION, paused};
use super::{assess_children, attribute, creation, review_rollouts};
use crate::analysis::{Analyzer, Assessment, Health};
use crate::k8s::{Kind, Object};
use crate::rules::causes::unknown;
use crate::rules::{Evidence, RuleContext};
use crate::snapshot::{Gap, Snapshot};

struct Replicas {
    wanted: i64,
    existing: i64,
    updated: i64,
    ready: i64,
}

impl Replicas {
    fn of(object: &Object) -> Option<Self> {
        let count = |field: &str| object.number(&format!("/status/{field}")).unwrap_or(0);
        let (wanted, existing) = (object.number("/spec/replicas").unwrap_or(1), count("replicas"));
        // These strategies leave old pods running on purpose.
        let keeps_old_pods = object.text("/spec/updateStrategy/type") == "OnDelete"
            || object.number("/spec/updateStrategy/rollingUpdate/partition").is_some_and(|partition| partition > 0);
        let mut replicas = match object.kind() {
            Kind::DEPLOYMENT | Kind::STATEFUL_SET => {
                Self { wanted, existing, updated: count("updatedReplicas"), ready: count("readyReplicas") }
            }
            Kind::REPLICA_SET => Self { wanted, existing, updated: existing, ready: count("readyReplicas") },
            Kind::DAEMON_SET => Self {
                wanted: count("desiredNumberScheduled"),
                existing: count("currentNumberScheduled"),
                updated: count("updatedNumberScheduled"),
                ready: count("numberReady"),
            },
            _ => return None,
        };
        if object.number("/spec/minReadySeconds") > Some(0) {
            replicas.ready = count("availableReplicas").max(count("numberAvailable"));
        }
        if keeps_old_pods {
            replicas.updated = replicas.existing;
        }
        Some(replicas)
    }
}

pub fn has_all_replicas(object: &Object) -> bool {
    Replicas::of(object).is_some_and(|replicas| replicas.ready >= replicas.wanted)
}

/// Whether its Deployment has moved on to another template.
pub fn is_old_revision(snapshot: &Snapshot, replica_set: &Object) -> bool {
    let revision = |object: &Object| object.metadata.annotation(REVISION)?.parse::<u64>().ok();
    let is_behind =
        |deployment| revision(replica_set).zip(revision(deployment)).is_some_and(|(own, latest)| own < latest);
    snapshot.owner(&replica_set.metadata).is_some_and(is_behind)
}

/// Until its controller has seen the latest change, the status and the pods belong to the one before.
pub fn is_unobserved(object: &Object) -> bool {
    object.number("/status/observedGeneration").unwrap_or(0) < object.metadata.generation
}

pub fn assess(analyzer: &Analyzer, object: &Object) -> Assessment {
    let (snapshot, subject) = (analyzer.snapshot, object.subject());
    let events = analyzer.owner_events(object);
    let cx = RuleContext { events: &events, ..RuleContext::without_pod(snapshot, &subject) };
    let mut assessment = assess_children(analyzer, object);
    let Some(Replicas { wanted, existing, updated, ready }) = Replicas::of(object) else { return assessment };
    if object.is(Kind::DEPLOYMENT) && snapshot.coverage.from_cluster && is_unobserved(object) {
        assessment.make_history();
    }
    // A Deployment repeats its ReplicaSet's complaint.
    let is_told_below = object.is(Kind::DEPLOYMENT) && snapshot.child_objects(object).next().is_some();
    if existing.min(updated) < wanted && !is_told_below && !is_old_revision(snapshot, object) {
        assessment.findings.extend(creation::explain(&cx, object));
    }
    if paused::is_paused(object) && !is_unobserved(object) {
        paused::check(&cx, object, [wanted, existing, updated], &mut assessment);
    }
    let stalled = object
        .condition("Progressing")
        .filter(|progress| progress.reason == "ProgressDeadlineExceeded" && !is_unobserved(object));
    if let Some(stalled) = stalled.filter(|_| assessment.findings.is_empty()) {
        let finding = unknown(&cx, "the rollout has made no progress within its deadline");
        assessment.findings.push(finding.quoting(Evidence::field("condition Progressing", stalled.message)));
    }
    assessment.findings.iter_mut().for_each(|finding| attribute(snapshot, object, finding));
    review_rollouts(snapshot, &mut assessment.findings);
    assessment.health = if !assessment.findings.is_empty() {
        Health::Failing
    } else if is_unobserved(object) {
        Health::in_progress("waiting for its controller")
    } else if ready >= wanted && updated >= wanted && existing <= updated {
        Health::Ready
    } else {
        Health::InProgress(format!("rolling out: {updated} of {wanted} pods updated, {ready} ready"))
    };
    let has_pods = assessment.covers.iter().any(|part| part.kind == Kind::POD);
    if matches!(assessment.health, Health::InProgress(_))
        && ready < wanted
        && !has_pods
        && !snapshot.coverage.from_cluster
    {
        assessment.gaps.push(
            Gap::new(format!("{subject} is not ready, and the input has none of its pods"), "why").affecting_verdict(),
        );
    }
    assessment
}
