//! Reads a cluster: the selection first, then whatever the analysis asks for, until it asks for no more.
//!
//! Only the selected objects themselves are essential. Any other read that fails becomes a gap.

mod builders;
mod children;
mod events;
mod fetched;
mod gangs;
mod image_streams;
mod lists;
mod logs;
mod objects;
mod pods;
mod room;
mod roots;

use std::collections::BTreeMap;

use futures::future::LocalBoxFuture;

pub use builders::builders;
pub use objects::refuse_secrets;
pub use room::check_room;

use self::fetched::{Fetched, Store};
use crate::analysis;
use crate::cluster::Cluster;
use crate::failure::Failure;
use crate::gang::schedulers::membership;
use crate::k8s::{Kind, Object};
use crate::snapshot::{ClusterData, Coverage, Gap, Need, Query, Selection, Snapshot};
use crate::source::{Progress, Purpose};

/// Each step from one object to the next takes a round. Each Service that a failure is followed through takes two.
const MAX_ROUNDS: usize = 48;
/// Above this many objects of a kind, one list is less load than a request for each.
const FEW_OBJECTS: usize = 10;

type Queries = BTreeMap<Query, Need>;

pub async fn gather(cluster: &Cluster, selection: &Selection) -> Result<Snapshot, Failure> {
    gather_for(Purpose::Workloads, cluster, selection, &()).await
}

/// On the heap, because each caller up to `main` would otherwise hold a copy of this large future on the stack.
pub fn gather_for<'a>(
    purpose: Purpose,
    cluster: &'a Cluster,
    selection: &'a Selection,
    progress: &'a dyn Progress,
) -> LocalBoxFuture<'a, Result<Snapshot, Failure>> {
    Box::pin(read_all(purpose, cluster, selection, progress))
}

async fn read_all(
    purpose: Purpose,
    cluster: &Cluster,
    selection: &Selection,
    progress: &dyn Progress,
) -> Result<Snapshot, Failure> {
    let data = ClusterData {
        selection: selection.clone(),
        context: cluster.context.clone().filter(|_| cluster.context_is_named),
        connection_flags: cluster.connection_flags.clone(),
        coverage: Coverage { from_cluster: true, ..Coverage::default() },
        ..ClusterData::default()
    };
    let reader = Reader { cluster, selection, progress };
    let mut store = Store::new(data);
    store.add(if purpose == Purpose::Gangs { reader.gangs().await? } else { reader.roots().await? });
    if purpose != Purpose::Gangs {
        reader.answer_all(&mut store, |snapshot| _ = analysis::diagnose(snapshot)).await;
    }
    let has_members = store.data.pods.iter().any(|pod| membership(pod).is_some())
        || store.data.objects.iter().any(|object| object.is(Kind::KUEUE_WORKLOAD));
    if purpose == Purpose::Gangs || purpose == Purpose::Both && (has_members || !selection.names_objects()) {
        let earlier_gaps = store.data.gaps.len();
        reader.answer_all(&mut store, |snapshot| _ = analysis::gangs::explain(snapshot)).await;
        store.data.gaps[earlier_gaps..].iter_mut().for_each(|gap| gap.is_only_for_gangs = purpose == Purpose::Both);
    }
    Ok(super::finish(store.data))
}

struct Reader<'a> {
    cluster: &'a Cluster,
    selection: &'a Selection,
    progress: &'a dyn Progress,
}

impl Reader<'_> {
    async fn answer_all(&self, store: &mut Store, analyse: impl Fn(&Snapshot)) {
        store.data.taken_at.get_or_insert_with(|| self.cluster.now());
        for round in 0..=MAX_ROUNDS {
            let snapshot = Snapshot::new(std::mem::take(&mut store.data));
            let missed = snapshot.unanswered_queries(|| analyse(&snapshot));
            if missed.is_empty() || round == MAX_ROUNDS {
                store.data = snapshot.into_data();
                store
                    .data
                    .gaps
                    .extend(missed.into_values().max_by_key(|need| need.affects_verdict).map(too_many_rounds));
                break;
            }
            let due = due_now(missed);
            let answers = self.answer(&snapshot, &due).await;
            store.data = snapshot.into_data();
            // Slow logs must not age the objects that were read before them.
            if !due.keys().any(|query| matches!(query, Query::Log(_))) {
                store.data.taken_at = Some(self.cluster.now());
            }
            answers.into_iter().for_each(|fetched| store.add(fetched));
        }
    }

    async fn answer(&self, snapshot: &Snapshot, queries: &Queries) -> [Fetched; 5] {
        if queries.keys().any(|query| matches!(query, Query::List { kind: Kind::NODE, .. })) {
            self.progress.stage("reading nodes");
        } else if queries.keys().any(|query| matches!(query, Query::Events(_))) {
            self.progress.stage("reading events");
        }
        // The list of all pods is of another moment than a workload's own, and must not add to them.
        let is_known_below = |owner: &Object| {
            snapshot.ask(Query::Descendants { owner: owner.subject(), kind: Kind::POD }, None).is_known()
        };
        let lists = async {
            let mut fetched = self.lists(queries).await;
            fetched.slim_pods.retain(|pod| !snapshot.owners(&pod.metadata).any(is_known_below));
            fetched
        };
        futures::join!(
            self.objects(queries),
            self.children(snapshot, queries),
            lists,
            self.events(snapshot, queries),
            self.logs(snapshot, queries),
        )
        .into()
    }

    fn namespace(&self) -> Option<&str> {
        self.selection.namespace.as_deref()
    }
}

/// Events wait for children, so that one request serves an owner and its pods. Logs wait for everything, since any
/// other answer may explain a failure, or show that it is history.
fn due_now(mut missed: Queries) -> Queries {
    let has_children = missed.keys().any(|query| matches!(query, Query::Descendants { .. }));
    let has_others = missed.keys().any(|query| !matches!(query, Query::Log(_)));
    missed.retain(|query, _| match query {
        Query::Events(_) => !has_children,
        Query::Log(_) => !has_others,
        _ => true,
    });
    missed
}

fn too_many_rounds(need: Need) -> Gap {
    need.gap(format!("nbv stopped following references after {MAX_ROUNDS} rounds of requests"))
}
