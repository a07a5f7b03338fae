//! A sweep reads the logs of a few replicas that crash alike, and lets them speak for the rest if they agree.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::sweep::failure_key;
use crate::k8s::{Kind, Pod, Subject};
use crate::rules::Finding;
use crate::rules::causes::probe::PROBE_KILLED;
use crate::rules::causes::runtime::APP_ERROR;
use crate::snapshot::{LogSource, Lookup, Query, Snapshot};
use crate::text::count;

/// Of one set of replicas. Each set has one log read, and more only while the sweep stays within `FEW_LOGS`.
const MOST_OF_A_SET: usize = 3;
const FEW_LOGS: usize = 48;

/// Pods of one template whose same container exited with the same code, by the positions of their findings.
#[derive(Default)]
struct Replicas<'a> {
    read: Vec<usize>,
    /// The nodes of those whose log could not be had.
    failed_nodes: Vec<&'a str>,
    unasked: Vec<(usize, &'a Pod, LogSource)>,
}

/// Takes the logs that need not be read out of `wanted`, and moves their pods to the finding that speaks for them.
pub fn apply(snapshot: &Snapshot, findings: &mut Vec<Finding>, wanted: &mut Vec<LogSource>) {
    if !snapshot.coverage.from_cluster || snapshot.selection.names_objects() || wanted.is_empty() {
        return;
    }
    let sets = sets_of(snapshot, findings, wanted);
    let share = (FEW_LOGS / sets.len().max(1)).clamp(1, MOST_OF_A_SET);
    let (mut spared, mut spoken_for) = (HashSet::new(), HashSet::new());
    for Replicas { read, failed_nodes, mut unasked } in sets {
        let key = |position: &usize| failure_key(&findings[*position]);
        if read.iter().any(|position| key(position) != key(&read[0])) {
            continue;
        }
        unasked.sort_by_key(|(_, pod, _)| &pod.metadata.name);
        let due = share.saturating_sub(read.len()).min(MOST_OF_A_SET.saturating_sub(read.len() + failed_nodes.len()));
        let may_serve = |(_, pod, _): &mut (usize, &Pod, _)| !failed_nodes.contains(&pod.spec.node_name.as_str());
        let asked = unasked.extract_if(.., may_serve).take(due).count();
        if let (Some(&first), 0, 1..) = (read.first(), asked, unasked.len()) {
            let note = format!(
                "nbv read the log of {}; {} exited with the same code (name a pod to read its own)",
                count(read.len(), "replica"),
                count(unasked.len(), "other")
            );
            read.iter().for_each(|&position| findings[position].notes.push(note.clone()));
            findings[first].subjects.extend(unasked.iter().map(|(_, pod, _)| pod.subject()));
            spoken_for.extend(unasked.iter().map(|(position, ..)| *position));
        } else if !snapshot.is_collecting_queries() {
            continue;
        }
        spared.extend(unasked.into_iter().map(|(.., source)| source));
    }
    wanted.retain(|source| !spared.contains(source));
    let mut positions = 0..;
    findings.retain(|_| positions.next().is_some_and(|position| !spoken_for.contains(&position)));
}

fn sets_of<'a>(snapshot: &'a Snapshot, findings: &[Finding], wanted: &[LogSource]) -> Vec<Replicas<'a>> {
    let wanted: HashMap<_, _> = wanted.iter().map(|it| ((&it.namespace, &it.pod, &it.container), it)).collect();
    // Another finding quotes these, so each needs its own log.
    let roots: HashSet<&Subject> = findings.iter().flat_map(|it| &it.root).flat_map(|root| &root.subjects).collect();
    let mut sets: BTreeMap<_, Replicas> = BTreeMap::new();
    for (position, finding) in findings.iter().enumerate() {
        let ([subject], Some(container), Some(exit)) =
            (&finding.subjects[..], &finding.failed_container, &finding.exit)
        else {
            continue;
        };
        let pod = snapshot.pod(&subject.namespace, &subject.name).filter(|_| subject.kind == Kind::POD);
        let Some((pod, owner)) = pod.and_then(|pod| Some((pod, pod.metadata.owner()?))) else { continue };
        if !matches!(owner.kind(), Kind::REPLICA_SET | Kind::DAEMON_SET) || finding.cause == PROBE_KILLED {
            continue;
        }
        let revision = pod.metadata.label("controller-revision-hash");
        let set = sets.entry((owner.subject(&subject.namespace), revision, container, exit.code)).or_default();
        let has_log = |previous| snapshot.log(&LogSource::of(pod, container, previous)).is_some();
        match wanted.get(&(&subject.namespace, &subject.name, container)).map(|&source| source.clone()) {
            None if has_log(true) || has_log(false) => set.read.push(position),
            Some(source) if snapshot.ask(Query::Log(source.clone()), None) != Lookup::NotFetched => {
                set.failed_nodes.push(&pod.spec.node_name);
            }
            Some(source) if finding.cause == APP_ERROR && !roots.contains(subject) => {
                set.unasked.push((position, pod, source));
            }
            _ => {}
        }
    }
    sets.into_values().filter(|set| set.read.len() + set.failed_nodes.len() + set.unasked.len() > 1).collect()
}
