//! One adapter a gang scheduler. A new scheduler is a file here, an entry in `ALL` and its `Kind`.

mod coscheduling;
mod volcano;
mod volcano_queue;

use serde_json::json;

use super::context::GangContext;
use super::group::{GangSpec, Group};
use super::obstacle::Blocker;
use super::task::Task;
use crate::k8s::{Kind, Object, Pod, Subject};
use crate::kubectl::Kubectl;
use crate::snapshot::Snapshot;

pub const ALL: [&dyn Scheduler; 2] = [&volcano::Volcano, &coscheduling::Coscheduling];

pub trait Scheduler {
    fn name(&self) -> &'static str;

    fn group_kind(&self) -> Kind;

    /// The cluster-wide kind that admits groups, if there is one.
    fn queue_kind(&self) -> Option<Kind> {
        None
    }

    /// The name of the group, in the pod's namespace, that the pod belongs to.
    fn group_of<'p>(&self, pod: &'p Pod) -> Option<&'p str>;

    fn role_of<'p>(&self, _pod: &'p Pod) -> Option<&'p str> {
        None
    }

    fn spec(&self, group: &Object, snapshot: &Snapshot) -> GangSpec;

    /// Every pod that the group's owner means to create, from its templates.
    fn planned_pods(&self, _group: &Object, _snapshot: &Snapshot) -> Vec<Pod> {
        Vec::new()
    }

    /// What stops the group before any of its tasks is tried on a node.
    fn blockers<'a>(&self, group: &Group<'a>, tasks: &[Task], context: &GangContext<'a>) -> Vec<Blocker>;

    fn set_min_member(&self, group: &Object, min_member: usize, snapshot: &Snapshot) -> String {
        patch(self.group_kind(), group, &json!({"spec": {"minMember": min_member}}), snapshot)
    }
}

pub fn group_kinds() -> [Kind; ALL.len()] {
    ALL.map(|scheduler| scheduler.group_kind())
}

/// Whether some scheduler's groups or queues are of this kind.
pub fn reads(kind: Kind) -> bool {
    ALL.iter().any(|scheduler| scheduler.group_kind() == kind || scheduler.queue_kind() == Some(kind))
}

/// The scheduler whose group the pod belongs to, and that group.
pub fn membership(pod: &Pod) -> Option<(&'static dyn Scheduler, Subject)> {
    ALL.into_iter().find_map(|scheduler| {
        let name = scheduler.group_of(pod).filter(|name| !name.is_empty())?;
        Some((scheduler, Subject::new(scheduler.group_kind(), &pod.metadata.namespace, name)))
    })
}

fn patch(kind: Kind, object: &Object, change: &serde_json::Value, snapshot: &Snapshot) -> String {
    let kubectl = Kubectl::new(snapshot, &object.metadata.namespace);
    kubectl.command("patch", &[&kind.resource(), &object.metadata.name, "--type=merge", "-p", &change.to_string()])
}

/// A count in a spec, where the API allows 32 bits.
fn count_at(object: &Object, pointer: &str) -> usize {
    object.read::<u32>(pointer).unwrap_or(0) as usize
}
