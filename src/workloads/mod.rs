//! What nbv knows of each kind of workload: one row a kind, and a generic one for any other.

mod operators;
mod phase;
mod rows;
mod schedule;
mod template;

pub use operators::{Origin, field_of, is_passed_over, last_spark_state, named_parts, owners_by_label};
pub use phase::{Phase, complaint, stale_generation};
pub use schedule::{Schedule, Unreadable};
pub use template::{PodTemplate, planned_pods, pod_templates, revised_template};

use self::rows::{GENERIC, ROWS};
use crate::k8s::{Kind, LabelSelector, Object, Resource};

pub struct WorkloadKind {
    pub kind: Kind,
    /// For a kind that is not well known: what kubectl takes besides its name and plural.
    pub short_names: &'static str,
    phase: fn(&Object) -> Phase,
    is_suspended: fn(&Object) -> bool,
    is_run: bool,
    /// The kinds that are listed to find what is below it. Each child that is found then lists the rest of its own.
    pub children: &'static [Kind],
    /// A label that holds its name on all of `children`. Without one, its `spec.selector` finds them.
    pub name_label: Option<&'static str>,
    pod_templates: fn(&Object) -> Vec<PodTemplate>,
    /// Whether a change to its template, as `kubectl set` makes, reaches its later pods.
    pub is_editable: bool,
    pub rerun: Rerun,
}

/// How a failed workload is run again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rerun {
    /// Not directly. A CronJob or a BuildConfig has a run that can be.
    Unsupported,
    /// It replaces a deleted pod, and that pod alone.
    DeletePods,
    /// It runs once, so it takes a copy under a new name.
    Successor,
    /// The same for an operator's run, whose copy takes the version that the cluster serves and changes of its own.
    Resubmit,
}

/// The kinds that have a row. A sweep lists these.
pub fn rows() -> impl Iterator<Item = &'static WorkloadKind> {
    ROWS.iter().chain(operators::ROWS)
}

pub fn has_row(kind: Kind) -> bool {
    rows().any(|row| row.kind == kind)
}

/// The kind's own row, or else the generic one.
pub fn row(kind: Kind) -> &'static WorkloadKind {
    rows().find(|row| row.kind == kind).unwrap_or(&GENERIC)
}

/// Whether its objects can be judged. The core group's other kinds, Secrets among them, are never read as workloads.
pub fn is_workload(kind: Kind) -> bool {
    has_row(kind) || !kind.group.is_empty() && Resource::of(kind).is_none()
}

/// Whether it can be named although it runs no pods of its own.
pub fn is_used_by_pods(kind: Kind) -> bool {
    matches!(kind, Kind::SERVICE | Kind::PVC | Kind::NODE)
}

/// Unless it is wanted, as by name, an object without a row is judged only if it says itself that it has failed, or
/// a finalizer holds it. Its pods are judged either way.
pub fn is_judged(object: &Object, is_wanted: bool) -> bool {
    let (kind, meta) = (object.kind(), &object.metadata);
    has_row(kind)
        || meta.deletion_timestamp.is_some() && !meta.finalizers.is_empty() && !meta.namespace.is_empty()
        || is_used_by_pods(kind) && is_wanted
        || is_workload(kind) && (is_wanted || phase(object) == Phase::Failed)
}

/// The one answer to whether a workload has succeeded or failed, by its own status.
pub fn phase(object: &Object) -> Phase {
    (row(object.kind()).phase)(object)
}

/// Whether it is meant to have no pods for now, by its owner's wish or a queue's.
pub fn is_suspended(object: &Object) -> bool {
    (row(object.kind()).is_suspended)(object)
}

/// Whether it is one of the kinds that operators add for training, batch processing and serving.
pub fn is_operated(kind: Kind) -> bool {
    operators::ROWS.iter().any(|row| row.kind == kind)
}

/// Whether it runs to completion, as opposed to serving.
pub fn is_run(kind: Kind) -> bool {
    row(kind).is_run
}

/// A selector for everything below `owner`. Ownership is checked afterwards, so it may match more.
pub fn selector_below(owner: &Object) -> Option<String> {
    const LONGEST_LABEL: usize = 63;
    let name = &owner.metadata.name;
    match row(owner.kind()).name_label {
        Some(label) => (name.len() <= LONGEST_LABEL).then(|| format!("{label}={name}")),
        // A custom resource's selector may pick anything, such as the pods that it watches.
        None if Resource::of(owner.kind()).is_none() => None,
        None => owner.read::<LabelSelector>("/spec/selector").map(|selector| selector.to_string()),
    }
}
