//! Turns a kind as the user typed it into a group and a name: by nbv's own rows, or else by what the source has.

use crate::cluster::Cluster;
use crate::failure::{Failure, closest};
use crate::k8s::{Kind, Object, Resource, intern};
use crate::snapshot::{KindOrName, Selection};
use crate::text::some_of;
use crate::workloads;

/// The group of a kind that is still only a spelling.
const UNRESOLVED: &str = "?";

/// A kind without a row is left for [`resolve_in_cluster`] or [`resolve_in_objects`].
pub fn kind_spelled(spelling: &str) -> Result<Kind, Failure> {
    let is_file = [".json", ".yaml", ".yml", ".txt"].iter().any(|ending| spelling.ends_with(ending));
    let rows = workloads::rows().flat_map(|row| resources_of(row.kind, row.short_names));
    match rows.chain(Resource::well_known().copied()).find(|resource| resource.is_spelled(spelling)) {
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

/// The error for a selection that holds a spelling which nothing was there to resolve.
pub fn unresolved(selection: &Selection, why: &str) -> Option<Failure> {
    let spelling = selection.targets.iter().find(|target| is_unresolved(target))?.kind.name;
    let message = format!("`{spelling}` is not a kind that nbv knows, and the cluster could not be asked: {why}");
    Some(Failure { message, ..not_a_workload(spelling) })
}

pub async fn resolve_in_cluster(selection: &mut Selection, cluster: &Cluster) -> Result<(), Failure> {
    if !selection.targets.iter().any(is_unresolved) {
        return Ok(());
    }
    match cluster.resources().await {
        Ok(resources) => resolve(selection, resources, "the cluster"),
        Err(error) => unresolved(selection, &error.to_string()).map_or(Ok(()), Err),
    }
}

pub fn resolve_in_objects(selection: &mut Selection, objects: &[Object]) -> Result<(), Failure> {
    if !selection.targets.iter().any(is_unresolved) {
        return Ok(());
    }
    let kinds: std::collections::BTreeSet<Kind> = objects.iter().map(Object::kind).collect();
    resolve(selection, &kinds.into_iter().flat_map(|kind| resources_of(kind, "")).collect::<Vec<_>>(), "the input")
}

fn is_unresolved(target: &KindOrName) -> bool {
    target.kind.group == UNRESOLVED
}

fn resolve(selection: &mut Selection, resources: &[Resource], source: &str) -> Result<(), Failure> {
    for target in selection.targets.iter_mut().filter(|target| is_unresolved(target)) {
        let spelling = target.kind.name;
        let matches = resources.iter().filter(|it| it.is_spelled(spelling) && workloads::is_workload(it.kind));
        let mut kinds: Vec<Kind> = matches.map(|resource| resource.kind).collect();
        kinds.dedup();
        target.kind = match kinds.as_slice() {
            [] => {
                let failure = not_a_workload(spelling);
                return Err(Failure {
                    message: format!("{}, and {source} has no such kind", failure.message),
                    ..failure
                });
            }
            [kind] => *kind,
            several => {
                let names = some_of(several.iter().map(|kind| kind.resource()), 5);
                return Err(Failure::usage(
                    format!("`{spelling}` names several kinds"),
                    format!("write one of {names}"),
                ));
            }
        };
    }
    Ok(())
}

/// A file does not give a kind's plural, so any of the English ones will do.
fn resources_of(kind: Kind, short_names: &'static str) -> Vec<Resource> {
    if let Some(known) = Resource::of(kind) {
        return vec![*known];
    }
    let plurals =
        [format!("{}s", kind.name), format!("{}es", kind.name), format!("{}ies", kind.name.trim_end_matches('y'))];
    plurals.iter().map(|plural| Resource::new(kind, "", intern(plural)).short(short_names)).collect()
}

fn not_a_workload(spelling: &str) -> Failure {
    let nouns: Vec<_> = workloads::rows().map(|row| row.kind.noun()).collect();
    let next_step = match closest(spelling, nouns.iter().map(AsRef::as_ref)) {
        Some(close) => format!("did you mean {close}?"),
        None => format!(
            "for a pod of that name, write pod/{spelling}; the kinds are {}, service, pvc, node, and custom resources",
            nouns.join(", ")
        ),
    };
    Failure::usage(format!("`{spelling}` is not a kind that nbv diagnoses"), next_step)
}
