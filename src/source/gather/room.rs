//! Reads what decides whether the pods of a manifest would get a node, a place in their queue and their volumes.

use super::{Fetched, Reader, Store};
use crate::check::{Plan, Results, Room};
use crate::cluster::Cluster;
use crate::k8s::Kind;
use crate::snapshot::{Answer, ClusterData, Coverage, Query, Selection};

pub async fn check_room(cluster: &Cluster, plan: &Plan<'_>, results: &mut Results) {
    let selection = Selection { namespace: Some(plan.input.namespace.clone()), ..Selection::default() };
    let mut store = Store::new(ClusterData {
        selection: selection.clone(),
        context: plan.input.context.clone(),
        connection_flags: plan.input.connection_flags.clone(),
        coverage: Coverage { from_cluster: true, ..Coverage::default() },
        ..ClusterData::default()
    });
    let room = Room::of(plan);
    // The store keeps the first copy of an object, so the input's takes the place of the cluster's.
    store.add(Fetched { objects: room.objects(), ..Fetched::default() });
    if let Some(nodes) = room.known_nodes() {
        store.add(Fetched {
            nodes,
            answers: vec![(Query::list(Kind::NODE, None), Answer::Read)],
            ..Fetched::default()
        });
    }
    let reader = Reader { cluster, selection: &selection, progress: &() };
    reader.answer_all(&mut store, |snapshot| room.check(snapshot, &mut Results::default())).await;
    room.check(&crate::source::finish(store.data), results);
}
