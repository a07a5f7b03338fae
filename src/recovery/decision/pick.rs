//! Which workloads a command recovers.

use std::collections::BTreeSet;

use super::{Case, successor};
use crate::diagnose::{Diagnosis, Finding};
use crate::failure::Failure;
use crate::model::{Kind, Subject};
use crate::recovery::history::HISTORY;
use crate::snapshot::Snapshot;
use crate::words::some_of;

/// `own` are the unfinished recoveries of the same command, and `adopted` those of others that it covers.
pub fn pick(
    snapshot: &Snapshot,
    diagnosis: &Diagnosis,
    own: &[Case],
    adopted: &[Case],
    takes_all: bool,
) -> Result<Vec<Case>, Failure> {
    let selection = &snapshot.selection;
    let failing = diagnosis.findings.iter().flat_map(|finding| &finding.subjects);
    let mut fresh = match selection.names_objects() {
        true => Case::all(snapshot, &selection.named().collect::<Vec<_>>()),
        false => Case::all(snapshot, failing),
    };
    extend(&mut fresh, adopted);
    if fresh.len() > 1 && !(takes_all || selection.names_objects() || selection.labels.is_some()) {
        // The run that is being resumed had its one workload, whatever has failed since.
        return if own.is_empty() { Err(ambiguous(&fresh)) } else { Ok(own.to_vec()) };
    }
    let mut cases = own.to_vec();
    extend(&mut cases, &fresh);
    extend(&mut cases, &mid_recovery(snapshot));
    Ok(cases)
}

fn extend(cases: &mut Vec<Case>, more: &[Case]) {
    for case in more {
        if !cases.iter().any(|known| known.is_same_workload(case)) {
            cases.push(case.clone());
        }
    }
}

/// Workloads with a history. One that has come through since must have it cleared, or its budget stays spent.
fn mid_recovery(snapshot: &Snapshot) -> Vec<Case> {
    let pods = snapshot.pods.iter().map(|pod| (Some(Kind::POD), &pod.metadata));
    let objects = snapshot.objects.iter().map(|object| (object.known_kind(), &object.metadata));
    // A failed successor keeps its copy of the history for good, and so does a Deployment's ReplicaSet.
    let marked =
        pods.chain(objects).filter(|(_, meta)| meta.annotation(HISTORY).is_some() && successor::place(meta) == 0);
    let subjects: Vec<Subject> = marked
        .filter_map(|(kind, meta)| Some((kind?, meta)))
        .filter(|(kind, meta)| *kind != Kind::REPLICA_SET && snapshot.selection.selects(*kind, meta))
        .map(|(kind, meta)| Subject::new(kind.name, &meta.namespace, &meta.name))
        .collect();
    Case::all(snapshot, &subjects)
}

/// For each case, the subjects of `findings` that it is about.
pub fn attribute(snapshot: &Snapshot, findings: &[Finding], cases: &[Case]) -> Vec<Vec<Subject>> {
    let subjects: BTreeSet<&Subject> = findings.iter().flat_map(|finding| &finding.subjects).collect();
    let resolved: Vec<_> =
        subjects.into_iter().filter_map(|subject| Some((subject, Case::of(snapshot, subject)?))).collect();
    let failing_in = |case| resolved.iter().filter(move |(_, its)| its.is_same_workload(case));
    cases.iter().map(|case| failing_in(case).map(|(subject, _)| (*subject).clone()).collect()).collect()
}

fn ambiguous(cases: &[Case]) -> Failure {
    let names = cases.iter().map(|case| format!("{}/{}", case.subject.noun(), case.subject.name));
    Failure::usage(
        format!("{} workloads are failing: {}", cases.len(), some_of(names, 20)),
        "name the ones to recover, select them with -l, or pass --all",
    )
}
