//! Turns a kind as the user typed it into a group and a name: by nbv's own rows, or else by what the source has.

use std::collections::BTreeSet;

use crate::cluster::Cluster;
use crate::failure::{Failure, FailureKind, closest};
use crate::k8s::{Kind, Object, Resource, intern};
use crate::kubectl::can_be_name;
use crate::snapshot::{KindOrName, Selection};
use crate::text::some_of;
use crate::workloads;

/// The group of a kind that is still only a spelling.
const UNRESOLVED: &str = "?";

/// Several operators have a kind of each of these names, so without its group the source decides which is meant.
const SHARED_NAMES: [&str; 3] = ["SparkApplication", "Workflow", "Notebook"];

/// A kind without a row, or with a shared name, is left for [`resolve_in_cluster`] or [`resolve_in_objects`].
pub fn kind_spelled(spelling: &str) -> Result<Kind, Failure> {
    let is_file = [".json", ".yaml", ".yml", ".txt"].iter().any(|ending| spelling.ends_with(ending));
    match of_rows().chain(Resource::well_known().copied()).find(|resource| resource.is_spelled(spelling)) {
        Some(resource) if SHARED_NAMES.contains(&resource.kind.name) && !spelling.contains('.') => {
            Ok(Kind::new(UNRESOLVED, intern(spelling)))
        }
        Some(resource) if workloads::has_row(resource.kind) || workloads::is_used_by_pods(resource.kind) => {
            Ok(resource.kind)
        }
        // A custom resource may share a well-known kind's name, but then it takes its group to name it.
        Some(_) => Err(Failure {
            next_step: "diagnose the pod or the workload that uses it".to_owned(),
            ..not_a_workload(spelling)
        }),
        None if is_file => {
            Err(Failure { next_step: format!("to read a file, pass -f {spelling}"), ..not_a_workload(spelling) })
        }
        None => Ok(Kind::new(UNRESOLVED, intern(spelling))),
    }
}

/// The kind that pasted text means by a word such as `po`, `deployment.apps` or `ReplicaSet`, if nbv knows it.
pub fn kind_named(word: &str) -> Option<Kind> {
    let mut known = Resource::well_known().copied().chain(of_rows());
    known.find(|resource| resource.is_spelled(word)).map(|resource| resource.kind)
}

/// The selection's one word, if that is no kind which nbv knows. If the source has no such kind either, it is a name.
pub fn lone_word(selection: &Selection) -> Option<&'static str> {
    let [target] = selection.targets.as_slice() else { return None };
    let may_be_name = target.name.is_none() && selection.labels.is_none() && can_be_name(target.kind.name);
    (may_be_name && is_unresolved(target) && rows_spelled(target).is_empty()).then_some(target.kind.name)
}

/// A word that is neither may still be a mistyped kind.
pub fn neither_kind_nor_name(word: &str, no_match: Failure) -> Failure {
    let as_kind = not_a_workload(word);
    let is_near_kind = as_kind.next_step.starts_with("did you mean") && !no_match.next_step.starts_with("did you mean");
    let has_group = word.contains('.') && !no_match.next_step.starts_with("did you mean");
    if no_match.kind == FailureKind::NoMatch && (is_near_kind && word.len() > 3 || has_group) {
        as_kind
    } else {
        no_match
    }
}

/// The error for a selection that holds a spelling which nothing was there to resolve.
pub fn unresolved(selection: &Selection, why: &str) -> Option<Failure> {
    let spelling = selection.targets.iter().find(|it| is_unresolved(it) && rows_spelled(it).is_empty())?.kind.name;
    let message = format!("`{spelling}` is not a kind that nbv knows, and the cluster could not be asked: {why}");
    Some(Failure { message, ..not_a_workload(spelling) })
}

pub async fn resolve_in_cluster(selection: &mut Selection, cluster: &Cluster) -> Result<(), Failure> {
    if !selection.targets.iter().any(is_unresolved) {
        return Ok(());
    }
    let resources = match cluster.resources().await {
        Ok(resources) => resources,
        Err(error) => unresolved(selection, &error.to_string()).map_or(Ok(&[][..]), Err)?,
    };
    let namespace = selection.namespace.as_deref().unwrap_or(&cluster.default_namespace);
    let mut absent = Vec::new();
    for target in selection.targets.iter().filter(|target| is_unresolved(target)) {
        let kinds = candidates(target, resources);
        let Some(name) = target.name.as_ref().filter(|_| kinds.len() > 1) else { continue };
        for kind in kinds.into_iter().filter(|kind| workloads::has_row(*kind)) {
            let is_absent = matches!(cluster.get::<Object>(kind, namespace, name).await, Ok(None));
            absent.extend(is_absent.then(|| (kind, name.clone())));
        }
    }
    resolve(selection, resources, "the cluster", |kind, name| !absent.contains(&(kind, name.to_owned())))
}

pub fn resolve_in_objects(selection: &mut Selection, objects: &[Object]) -> Result<(), Failure> {
    if !selection.targets.iter().any(is_unresolved) {
        return Ok(());
    }
    let kinds: BTreeSet<Kind> = objects.iter().map(Object::kind).collect();
    let resources: Vec<Resource> = kinds.into_iter().flat_map(resources_of).collect();
    let exists = |kind, name: &str| objects.iter().any(|object| object.is(kind) && object.metadata.name == name);
    resolve(selection, &resources, "the input", exists)
}

fn is_unresolved(target: &KindOrName) -> bool {
    target.kind.group == UNRESOLVED
}

fn of_rows() -> impl Iterator<Item = Resource> {
    workloads::rows().flat_map(|row| resources_of(row.kind))
}

fn rows_spelled(target: &KindOrName) -> Vec<Kind> {
    let mut kinds: Vec<Kind> = of_rows().filter(|it| it.is_spelled(target.kind.name)).map(|it| it.kind).collect();
    kinds.dedup();
    kinds
}

/// The source's kinds that the target may mean. Those with a row hide any other, and stand in if there is none.
fn candidates(target: &KindOrName, resources: &[Resource]) -> Vec<Kind> {
    let rows = rows_spelled(target);
    let is_meant =
        |it: &&Resource| rows.contains(&it.kind) || it.is_spelled(target.kind.name) && workloads::is_workload(it.kind);
    let kinds: BTreeSet<Kind> = resources.iter().filter(is_meant).map(|resource| resource.kind).collect();
    match kinds.iter().copied().partition::<Vec<Kind>, _>(|kind| rows.contains(kind)) {
        (known, _) if !known.is_empty() => known,
        (_, others) if !others.is_empty() => others,
        _ => rows.into_iter().take(1).collect(),
    }
}

fn resolve(
    selection: &mut Selection,
    resources: &[Resource],
    source: &str,
    may_exist: impl Fn(Kind, &str) -> bool,
) -> Result<(), Failure> {
    for target in std::mem::take(&mut selection.targets) {
        let spelling = target.kind.name;
        let mut kinds = if is_unresolved(&target) { candidates(&target, resources) } else { vec![target.kind] };
        // The two SparkApplications: a name means the one that has it, and the kind alone means both.
        let have_rows = kinds.iter().all(|kind| workloads::has_row(*kind));
        if let Some(name) = target.name.as_deref().filter(|_| have_rows && kinds.len() > 1) {
            let having: Vec<Kind> = kinds.iter().copied().filter(|kind| may_exist(*kind, name)).collect();
            kinds = if having.is_empty() { kinds[..1].to_vec() } else { having };
        }
        if kinds.is_empty() {
            let failure = not_a_workload(spelling);
            return Err(Failure { message: format!("{}, and {source} has no such kind", failure.message), ..failure });
        }
        if kinds.len() > 1 && (target.name.is_some() || !have_rows) {
            let names = some_of(kinds.iter().map(|kind| kind.resource()), 5);
            return Err(Failure::usage(format!("`{spelling}` names several kinds"), format!("write one of {names}")));
        }
        selection.targets.extend(kinds.into_iter().map(|kind| KindOrName { kind, ..target.clone() }));
    }
    Ok(())
}

/// A file does not give a kind's plural, so any of the English ones will do.
fn resources_of(kind: Kind) -> Vec<Resource> {
    if let Some(known) = Resource::of(kind) {
        return vec![*known];
    }
    let plurals =
        [format!("{}s", kind.name), format!("{}es", kind.name), format!("{}ies", kind.name.trim_end_matches('y'))];
    plurals
        .iter()
        .map(|plural| Resource::new(kind, "", intern(plural)).short(workloads::row(kind).short_names))
        .collect()
}

fn not_a_workload(spelling: &str) -> Failure {
    let nouns: Vec<_> = workloads::rows().map(|row| row.kind.noun()).collect();
    let usual: Vec<_> =
        workloads::rows().filter(|row| !workloads::is_operated(row.kind)).map(|row| row.kind.noun()).collect();
    let next_step = match closest(spelling, nouns.iter().map(AsRef::as_ref)) {
        Some(close) => format!("did you mean {close}?"),
        None => format!(
            "for a pod of that name, write pod/{spelling}; the kinds are {}, service, pvc, node, and custom resources",
            usual.join(", ")
        ),
    };
    Failure::usage(format!("`{spelling}` is not a kind that nbv diagnoses"), next_step)
}
