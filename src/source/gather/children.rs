//! Answers queries for what lies below an owner.

use std::collections::{BTreeMap, HashSet};

use futures::future::join_all;

use super::fetched::cannot_list;
use super::{FEW_OBJECTS, Fetched, Queries, Reader};
use crate::cluster::Request;
use crate::k8s::{Kind, Meta, Pod, Subject};
use crate::snapshot::{Need, Query, Snapshot};
use crate::workloads;

/// One list: a kind, a namespace and a label selector.
type ChildList<'a> = (Kind, &'a str, Option<String>);

impl Reader<'_> {
    pub(super) async fn children(&self, snapshot: &Snapshot, queries: &Queries) -> Fetched {
        let asked = || {
            queries.iter().filter_map(|(query, need)| match query {
                Query::Descendants { owner, kind } => Some((query, owner, *kind, *need)),
                _ => None,
            })
        };
        let mut owners: HashSet<Subject> = asked().map(|(_, owner, ..)| owner.clone()).collect();
        let mut lists: BTreeMap<ChildList, (Vec<&Query>, Need)> = BTreeMap::new();
        for (query, owner, kind, need) in asked() {
            let selector =
                snapshot.object(owner).filter(|_| owners.len() <= FEW_OBJECTS).and_then(workloads::selector_below);
            lists.entry((kind, &owner.namespace, selector)).or_insert((Vec::new(), need)).0.push(query);
        }
        // Owners in between are listed concurrently, so keep any pod with an owner of such a kind, and filter later.
        let kinds: HashSet<Kind> = lists.keys().map(|(kind, ..)| *kind).collect();
        let may_be_below =
            |pod: &Pod| owner_of(&pod.metadata).is_some_and(|it| owners.contains(&it) || kinds.contains(&it.kind));
        let reads = lists.iter().map(async |(list, (queries, need))| {
            self.child_list(list, *need, &may_be_below).await.answering(queries.iter().copied())
        });
        let mut fetched = Fetched::all(join_all(reads).await);

        let is_below =
            |meta: &Meta, owners: &HashSet<Subject>| owner_of(meta).is_some_and(|owner| owners.contains(&owner));
        let mut others = std::mem::take(&mut fetched.objects);
        loop {
            let below: Vec<_> = others.extract_if(.., |object| is_below(&object.metadata, &owners)).collect();
            if below.is_empty() {
                break;
            }
            owners.extend(below.iter().map(|object| object.subject()));
            fetched.objects.extend(below);
        }
        fetched.pods.retain(|pod| is_below(&pod.metadata, &owners));
        fetched
    }

    async fn child_list(&self, list: &ChildList<'_>, need: Need, may_be_below: impl Fn(&Pod) -> bool) -> Fetched {
        let &(kind, namespace, ref selector) = list;
        let request = Request::list(kind, Some(namespace));
        let request = selector.iter().fold(request, |request, selector| request.param("labelSelector", selector));
        let outcome = match kind {
            Kind::POD => self.pods_where(&request, may_be_below).await,
            _ => self.whole_list(kind, &request).await,
        };
        match outcome {
            Ok(fetched) => fetched,
            Err(error) if self.is_not_served(kind, &error).await => Fetched::default(),
            Err(error) => need.gap(cannot_list(&kind.resource(), &error)).into(),
        }
    }
}

fn owner_of(child: &Meta) -> Option<Subject> {
    Some(child.owner()?.subject(&child.namespace))
}
