//! Answers queries for lists.

use std::collections::BTreeMap;

use futures::future::join_all;
use serde::Deserialize;

use super::fetched::cannot_list;
use super::objects::refuse_secrets;
use super::{Fetched, Queries, Reader};
use crate::cluster::{ApiError, Request};
use crate::gang::schedulers::membership;
use crate::k8s::{Kind, Object, Pod};
use crate::snapshot::{Answer, ListFilter, Need, Query};
use crate::strategy::siblings;
use crate::workloads;

const ON_NODE: &str = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed";
/// No name is longer, and the annotations that place a pod in a gang or a queue hold names.
const LONGEST_NAME: usize = 253;

/// A pod that only matters for the room that it takes. What it runs is dropped as soon as it is read.
#[derive(Clone, Deserialize)]
#[serde(from = "Pod")]
struct SlimPod(Pod);

impl From<Pod> for SlimPod {
    fn from(mut pod: Pod) -> Self {
        pod.metadata.annotations.retain(|_, value| value.len() <= LONGEST_NAME);
        for container in pod.spec.containers.iter_mut().chain(&mut pod.spec.init_containers) {
            (container.command, container.args, container.env) = Default::default();
        }
        Self(pod)
    }
}

impl Reader<'_> {
    pub(super) async fn lists(&self, queries: &Queries) -> Fetched {
        let mut lists: BTreeMap<Query, (Vec<&Query>, Need)> = BTreeMap::new();
        for (query, need) in queries {
            let Query::List { kind, namespace, filter } = query else { continue };
            // Under -A, one request serves every namespace that asks.
            let is_widened = self.namespace().is_none() && matches!(filter, ListFilter::All | ListFilter::InGang);
            let list = Query::List {
                kind: *kind,
                namespace: namespace.clone().filter(|_| !is_widened),
                filter: filter.clone(),
            };
            lists.entry(list).or_insert((Vec::new(), *need)).0.push(query);
        }
        let reads = lists.iter().map(async |(list, (served, need))| {
            let mut fetched = self.list_or_gap(list, *need).await;
            let answer = fetched.answers.first().map_or(Answer::Unreadable, |(_, answer)| *answer);
            fetched.answers.extend(served.iter().map(|&query| (query.clone(), answer)));
            fetched
        });
        Fetched::all(join_all(reads).await)
    }

    async fn list_or_gap(&self, query: &Query, need: Need) -> Fetched {
        self.list(query).await.unwrap_or_else(|error| self.list_gap(query, need, &error))
    }

    pub(super) fn list_gap(&self, query: &Query, need: Need, error: &ApiError) -> Fetched {
        let Query::List { kind, namespace, .. } = query else { return Fetched::default() };
        let is_wider = namespace.is_none() && self.namespace().is_some() && kind.is_namespaced();
        // Only discovery knows whether any other kind has namespaces.
        let scope = if crate::k8s::Resource::of(*kind).is_some() { "all namespaces" } else { "the whole cluster" };
        let what = if is_wider { format!("the {} of {scope}", kind.resource()) } else { kind.resource() };
        Fetched::from(need.gap(cannot_list(&what, error))).answering([query])
    }

    pub(super) async fn list(&self, query: &Query) -> Result<Fetched, ApiError> {
        let Query::List { kind, namespace, filter } = query else { return Ok(Fetched::default()) };
        let request = Request::list(*kind, namespace.as_deref());
        let outcome = match filter {
            ListFilter::All if *kind == Kind::NODE => self.whole_list(*kind, &request.may_be_old()).await,
            ListFilter::All => self.whole_list(*kind, &request).await,
            ListFilter::Labels(labels) => self.whole_list(*kind, &request.param("labelSelector", labels)).await,
            // Membership can be an annotation, which no selector can find.
            ListFilter::InGang => self.pods_where(&request, |pod| membership(pod).is_some()).await,
            ListFilter::OnNode => self.slim_pods(&request.param("fieldSelector", ON_NODE).may_be_old()).await,
            ListFilter::OfNode(name) => {
                self.whole_list(*kind, &request.param("fieldSelector", format!("spec.nodeName={name}"))).await
            }
            ListFilter::OfBuildConfig(name) => {
                self.objects_where(*kind, &request, |build| siblings::config_name(&build.metadata) == Some(name)).await
            }
            ListFilter::Unfinished => {
                self.objects_where(*kind, &request, |run| !workloads::phase(run).has_ended()).await
            }
        };
        match outcome {
            Err(error) if self.is_not_served(*kind, &error).await => {
                Ok(Fetched { answers: vec![(query.clone(), Answer::NotServed)], ..Fetched::default() })
            }
            outcome => Ok(outcome?.answering([query])),
        }
    }

    /// Permissions are checked first, so a kind that is not installed can also look forbidden.
    pub(super) async fn is_not_served(&self, kind: Kind, error: &ApiError) -> bool {
        // Groups without a dot, such as `apps`, are on every cluster.
        let is_optional = kind.group.contains('.');
        let lacks_group = |groups: Vec<String>| !groups.iter().any(|group| group == kind.group);
        is_optional
            && (error.is_not_found() || error.is_forbidden() && self.cluster.api_groups().await.is_ok_and(lacks_group))
    }

    pub(super) async fn whole_list(&self, kind: Kind, request: &Request) -> Result<Fetched, ApiError> {
        let mut fetched = Fetched::default();
        match kind {
            Kind::POD => return self.pods_where(request, |_| true).await,
            Kind::NODE => fetched.nodes = fetched.items(kind, self.cluster.list(request).await?),
            _ => {
                fetched.objects = fetched.items(kind, self.cluster.list_objects(refuse_secrets(kind)?, request).await?)
            }
        }
        Ok(fetched)
    }

    async fn objects_where(
        &self,
        kind: Kind,
        request: &Request,
        is_wanted: impl Fn(&Object) -> bool,
    ) -> Result<Fetched, ApiError> {
        let mut fetched = self.whole_list(kind, request).await?;
        fetched.objects.retain(is_wanted);
        Ok(fetched)
    }

    pub(super) async fn pods_where(
        &self,
        request: &Request,
        is_wanted: impl Fn(&Pod) -> bool,
    ) -> Result<Fetched, ApiError> {
        let mut fetched = Fetched::default();
        fetched.pods = fetched.items(Kind::POD, self.cluster.list_where(request, is_wanted).await?);
        Ok(fetched)
    }

    async fn slim_pods(&self, request: &Request) -> Result<Fetched, ApiError> {
        let mut fetched = Fetched::default();
        let pods = fetched.items(Kind::POD, self.cluster.list(request).await?);
        fetched.slim_pods = pods.into_iter().map(|SlimPod(pod)| pod).collect();
        Ok(fetched)
    }
}
