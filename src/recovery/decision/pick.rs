//! Which workloads a command recovers.

use std::collections::BTreeSet;

use super::{RecoveryTarget, successor};
use crate::analysis::Diagnosis;
use crate::failure::Failure;
use crate::k8s::{Kind, Subject, same_uid};
use crate::recovery::history::HISTORY;
use crate::rules::Finding;
use crate::snapshot::Snapshot;
use crate::text::some_of;

/// `own` are the unfinished recoveries of the same command, and `adopted` those of others that it covers.
pub fn pick(
    snapshot: &Snapshot,
    diagnosis: &Diagnosis,
    own: &[RecoveryTarget],
    adopted: &[RecoveryTarget],
    takes_all: bool,
) -> Result<Vec<RecoveryTarget>, Failure> {
    let selection = &snapshot.selection;
    let failing = diagnosis.findings.iter().flat_map(|finding| &finding.subjects);
    let mut fresh = match selection.names_objects() {
        true => RecoveryTarget::all(snapshot, &selection.named().collect::<Vec<_>>()),
        false => RecoveryTarget::all(snapshot, failing),
    };
    let mut targets = Vec::new();
    extend(&mut targets, &own.iter().map(|journaled| as_found_now(journaled, &fresh)).collect::<Vec<_>>());
    extend(&mut fresh, adopted);
    if fresh.len() > 1 && !(takes_all || selection.names_objects() || selection.labels.is_some()) {
        // The run that is being resumed had its one workload, whatever has failed since.
        return if own.is_empty() { Err(ambiguous(&fresh)) } else { Ok(targets) };
    }
    extend(&mut targets, &fresh);
    extend(&mut targets, &mid_recovery(snapshot));
    Ok(targets)
}

/// A journal knows which replicas were picked. About anything else, the cluster's word is newer.
fn as_found_now(journaled: &RecoveryTarget, fresh: &[RecoveryTarget]) -> RecoveryTarget {
    match fresh.iter().find(|target| target.is_same_workload(journaled)) {
        Some(found) if journaled.class.has_focus() && same_uid(&found.uid, &journaled.uid) => {
            RecoveryTarget { is_from_journal: false, ..journaled.clone() }
        }
        Some(found) => found.clone(),
        None => journaled.clone(),
    }
}

fn extend(targets: &mut Vec<RecoveryTarget>, more: &[RecoveryTarget]) {
    for target in more {
        if !targets.iter().any(|known| known.is_same_workload(target)) {
            targets.push(target.clone());
        }
    }
}

/// Workloads with a history. One that has come through since must have it cleared, or its budget stays spent.
fn mid_recovery(snapshot: &Snapshot) -> Vec<RecoveryTarget> {
    let pods = snapshot.pods.iter().map(|pod| (Kind::POD, &pod.metadata));
    let objects = snapshot.objects.iter().map(|object| (object.kind(), &object.metadata));
    // A failed successor keeps its copy of the history for good, and so does a Deployment's ReplicaSet.
    let marked = pods
        .chain(objects)
        .filter(|(_, meta)| meta.annotation(HISTORY).is_some() && successor::retry_number(meta) == 0);
    let subjects: Vec<Subject> = marked
        .filter(|(kind, meta)| {
            (*kind != Kind::REPLICA_SET || meta.owner().is_none()) && snapshot.selection.selects(*kind, meta)
        })
        .map(|(kind, meta)| Subject::new(kind, &meta.namespace, &meta.name))
        .collect();
    RecoveryTarget::all(snapshot, &subjects)
}

/// For each target, the subjects of `findings` that it is about.
pub fn attribute(snapshot: &Snapshot, findings: &[Finding], targets: &[RecoveryTarget]) -> Vec<Vec<Subject>> {
    let subjects: BTreeSet<&Subject> = findings.iter().flat_map(|finding| &finding.subjects).collect();
    let resolved: Vec<_> =
        subjects.into_iter().filter_map(|subject| Some((subject, RecoveryTarget::of(snapshot, subject)?))).collect();
    let failing_in = |target| resolved.iter().filter(move |(_, its)| its.is_same_workload(target));
    targets.iter().map(|target| failing_in(target).map(|(subject, _)| (*subject).clone()).collect()).collect()
}

fn ambiguous(targets: &[RecoveryTarget]) -> Failure {
    let names = targets.iter().map(|target| target.subject.kubectl_name());
    Failure::usage(
        format!("{} workloads are failing: {}", targets.len(), some_of(names, 20)),
        "name the ones to recover, select them with -l, or pass --all",
    )
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    #[test]
    fn a_replica_set_holds_its_own_history_unless_a_deployment_owns_it() {
        let targets = |owners: Value| {
            let metadata = json!({"name": "web", "annotations": {HISTORY: "{}"}, "ownerReferences": owners});
            let objects = json!([{"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": metadata}]);
            mid_recovery(&Snapshot::new(from_value(json!({"objects": objects})).unwrap())).len()
        };
        assert_eq!(targets(json!([])), 1);
        assert_eq!(
            targets(json!([{"apiVersion": "apps/v1", "kind": "Deployment", "name": "d", "controller": true}])),
            0
        );
    }
}
