//! Finds out which kinds the cluster serves, and under which paths.

use futures::future::join_all;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIGroupList, APIResourceList};
use kube::core::discovery::v2::{ACCEPT_AGGREGATED_DISCOVERY_V2, APIGroupDiscovery};
use serde::Deserialize;

use super::transport::decode;
use super::{ApiError, Cluster, Request};
use crate::k8s::{Kind, Resource, intern};

#[derive(Default)]
pub(super) struct Discovery {
    /// Preferred versions come first.
    resources: Vec<Resource>,
    /// The groups whose own server did not answer, so that a kind which is missing may yet exist.
    unavailable: Vec<String>,
}

/// A server from before Kubernetes 1.27 lists only its groups.
#[derive(Deserialize)]
#[serde(untagged)]
enum Groups {
    Aggregated { items: Vec<APIGroupDiscovery> },
    Plain { groups: Vec<APIGroup> },
}

impl Cluster {
    /// The API groups that the cluster serves.
    pub async fn api_groups(&self) -> Result<Vec<String>, ApiError> {
        let read = async || {
            let list: APIGroupList = self.call(&Request::path("/apis")).await?;
            Ok(list.groups.into_iter().map(|group| group.name).collect())
        };
        self.api_groups.get_or_try_init(read).await.cloned()
    }

    /// Whether the cluster serves `kind`, in the version that nbv uses.
    pub async fn serves(&self, kind: Kind) -> Result<bool, ApiError> {
        let served = async {
            let resource = self.retrying(ApiError::is_retryable, || self.resource(kind)).await?;
            let list: APIResourceList =
                self.call(&Request::path("/apis").child(kind.group).child(resource.version)).await?;
            Ok::<_, ApiError>(list.resources.iter().any(|served| served.name == resource.plural))
        };
        served.await.or_else(|error| if error.is_not_found() { Ok(false) } else { Err(error) })
    }

    /// Every kind outside the core group.
    pub async fn resources(&self) -> Result<&[Resource], ApiError> {
        Ok(&self.retrying(ApiError::is_retryable, || self.discovery()).await?.resources)
    }

    /// A kind that the cluster does not serve is a 404, as a request for it would be.
    pub(super) async fn resource(&self, kind: Kind) -> Result<Resource, ApiError> {
        if let Some(known) = Resource::of(kind) {
            return Ok(*known);
        }
        let discovery = self.discovery().await?;
        discovery.resources.iter().find(|resource| resource.kind == kind).copied().ok_or_else(|| {
            let (code, message) = match discovery.unavailable.iter().any(|group| group == kind.group) {
                true => (424, format!("the server of the API group {} does not answer", kind.group)),
                false => (404, format!("the cluster does not serve {}", kind.resource())),
            };
            ApiError::Refused { code, reason: String::new(), message, retry_after: None }
        })
    }

    async fn discovery(&self) -> Result<&Discovery, ApiError> {
        let read = async || {
            let mut discovery = Discovery::default();
            match decode(&self.send_to(&Request::path("/apis").accept(ACCEPT_AGGREGATED_DISCOVERY_V2), None).await?)? {
                Groups::Aggregated { items } => items.into_iter().for_each(|group| discovery.add_group(group)),
                Groups::Plain { groups } => self.read_each_group(&groups, &mut discovery).await,
            }
            Ok(discovery)
        };
        self.discovery.get_or_try_init(read).await
    }

    async fn read_each_group(&self, groups: &[APIGroup], discovery: &mut Discovery) {
        let versions = groups.iter().flat_map(|group| group.versions.iter().map(|it| (&group.name, &it.version)));
        let reads = versions.map(async |(group, version)| {
            let reply = self.send_to(&Request::path("/apis").child(group).child(version), None).await;
            (group, version, reply.and_then(|reply| decode::<APIResourceList>(&reply)))
        });
        for (group, version, list) in join_all(reads).await {
            match list {
                Err(_) => discovery.unavailable.push(group.clone()),
                Ok(list) => {
                    for it in list.resources.into_iter().filter(|it| !it.name.contains('/')) {
                        let short_names = it.short_names.unwrap_or_default();
                        discovery.add([group, version, &it.kind, &it.name], &short_names, it.namespaced);
                    }
                }
            }
        }
    }
}

impl Discovery {
    fn add_group(&mut self, discovered: APIGroupDiscovery) {
        let group = discovered.metadata.and_then(|meta| meta.name).unwrap_or_default();
        for served in discovered.versions {
            if served.freshness.as_deref() == Some("Stale") {
                self.unavailable.push(group.clone());
            }
            let version = served.version.unwrap_or_default();
            for it in served.resources {
                let Some((kind, plural)) = it.response_kind.and_then(|kind| kind.kind).zip(it.resource) else {
                    continue;
                };
                self.add([&group, &version, &kind, &plural], &it.short_names, it.scope.as_deref() != Some("Cluster"));
            }
        }
    }

    fn add(&mut self, names: [&str; 4], short_names: &[String], is_namespaced: bool) {
        let [group, version, kind, plural] = names.map(intern);
        let resource = Resource::new(Kind::new(group, kind), version, plural).short(intern(&short_names.join(",")));
        self.resources.push(if is_namespaced { resource } else { resource.cluster_wide() });
    }
}
