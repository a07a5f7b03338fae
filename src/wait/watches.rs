//! The lists whose changes make a wait look again.

use std::collections::BTreeSet;

use super::gangs;
use crate::cluster::Request;
use crate::k8s::{Kind, Object};
use crate::snapshot::{Selection, Snapshot};
use crate::workloads;

/// Some failures show only in events. The kinds between a workload and its pods change along with those.
pub fn watched_lists(selection: &Selection) -> Vec<Request> {
    let list = |kind| Request::list(kind, selection.namespace.as_deref());
    if let [target] = selection.targets.as_slice()
        && let (Kind::POD, Some(name)) = (target.kind, &target.name)
    {
        return vec![
            list(Kind::POD).param("fieldSelector", format!("metadata.name={name}")),
            list(Kind::EVENT).param("fieldSelector", format!("involvedObject.name={name}")),
        ];
    }
    let always = [list(Kind::POD), list(Kind::EVENT).param("fieldSelector", "type=Warning")];
    watched_kinds(selection).into_iter().map(list).chain(always).collect()
}

/// Besides pods and events.
fn watched_kinds(selection: &Selection) -> BTreeSet<Kind> {
    if selection.targets.is_empty() {
        return [Kind::JOB, Kind::DEPLOYMENT].into();
    }
    let kinds = selection.targets.iter().flat_map(|target| gangs::kinds_meant_by(target.kind));
    kinds.filter(|kind| *kind != Kind::POD).collect()
}

/// A sweep watches only those of the operators' kinds that it has met.
pub fn kinds_found(snapshot: &Snapshot) -> BTreeSet<Kind> {
    let kinds = snapshot.objects.iter().map(Object::kind);
    kinds.filter(|kind| snapshot.selection.targets.is_empty() && workloads::is_operated(*kind)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::gang::schedulers::any_group_kind;
    use crate::k8s::Subject;
    use crate::snapshot::ClusterData;

    fn train() -> Selection {
        Selection::of(&Subject::new(any_group_kind(), "ml", "train"))
    }

    #[test]
    fn a_wait_for_a_gang_watches_every_schedulers_groups() {
        assert!(watched_kinds(&train()).is_superset(&[Kind::VOLCANO_GROUP, Kind::COSCHEDULING_GROUP].into()));
    }

    #[test]
    fn any_schedulers_group_is_seen_to_be_replaced() {
        let with_uid = |uid: &str| {
            let group = json!({"apiVersion": "scheduling.x-k8s.io/v1alpha1", "kind": "PodGroup",
                "metadata": {"namespace": "ml", "name": "train", "uid": uid}});
            let objects = vec![serde_json::from_value(group).unwrap()];
            Snapshot::new(ClusterData { objects, selection: train(), ..ClusterData::default() })
        };
        assert!(crate::wait::outlook::replaced(&with_uid("old"), &with_uid("new")).is_some());
        assert!(crate::wait::outlook::replaced(&with_uid("old"), &with_uid("old")).is_none());
    }
}
