//! Answers queries for single objects.

use std::collections::{BTreeMap, HashSet};

use futures::future::join_all;

use super::{FEW_OBJECTS, Fetched, Queries, Reader};
use crate::cluster::{ApiError, Request};
use crate::k8s::{Kind, Subject};
use crate::snapshot::{Need, Query};

type Wanted<'q> = (&'q Query, &'q Subject, Need);

impl Reader<'_> {
    pub(super) async fn objects(&self, queries: &Queries) -> Fetched {
        let mut by_kind: BTreeMap<Kind, Vec<Wanted>> = BTreeMap::new();
        for (query, need) in queries {
            if let Query::Get(subject) = query {
                by_kind.entry(subject.kind).or_default().push((query, subject, *need));
            }
        }
        let reads = by_kind.iter().flat_map(|(kind, wanted)| {
            let is_in_scope = wanted.iter().all(|(_, subject, _)| self.selection.covers_namespace(&subject.namespace));
            let batch_size = if wanted.len() > FEW_OBJECTS && is_in_scope { wanted.len() } else { 1 };
            wanted.chunks(batch_size).map(|wanted| self.batch(*kind, wanted))
        });
        Fetched::all(join_all(reads).await)
    }

    async fn batch(&self, kind: Kind, wanted: &[Wanted<'_>]) -> Fetched {
        let outcome = match wanted {
            [(_, subject, _)] => self.one(subject).await,
            _ => self.some_of_list(kind, wanted.iter().map(|(_, subject, _)| *subject).collect()).await,
        };
        let fetched = match outcome {
            Ok(fetched) => fetched,
            Err(error) if self.is_not_served(kind, &error).await => Fetched::default(),
            Err(error) => {
                let what = format!("cannot read {}: {}", kind.resource(), error.brief());
                Fetched::all(wanted.iter().map(|(.., need)| need.gap(&what).into()))
            }
        };
        fetched.answering(wanted.iter().map(|(query, ..)| *query))
    }

    async fn one(&self, Subject { kind, namespace, name }: &Subject) -> Result<Fetched, ApiError> {
        let (cluster, mut fetched) = (self.cluster, Fetched::default());
        match *kind {
            Kind::POD => fetched.pods.extend(cluster.get(*kind, namespace, name).await?),
            Kind::NODE => fetched.nodes.extend(cluster.get(*kind, namespace, name).await?),
            _ => fetched.objects.extend(cluster.get(refuse_secrets(*kind)?, namespace, name).await?),
        }
        Ok(fetched)
    }

    async fn some_of_list(&self, kind: Kind, wanted: HashSet<&Subject>) -> Result<Fetched, ApiError> {
        let mut fetched = self.whole_list(kind, &Request::list(kind, self.namespace())).await?;
        fetched.pods.retain(|pod| wanted.contains(&pod.subject()));
        fetched.nodes.retain(|node| wanted.contains(&node.subject()));
        fetched.objects.retain(|object| wanted.contains(&object.subject()));
        Ok(fetched)
    }
}

/// No query reads a Secret: the reply would hold its value.
pub fn refuse_secrets(kind: Kind) -> Result<Kind, ApiError> {
    let message = "nbv does not read Secrets".to_owned();
    let refusal = ApiError::Refused { code: 400, reason: String::new(), message, retry_after: None };
    if kind == Kind::SECRET { Err(refusal) } else { Ok(kind) }
}
