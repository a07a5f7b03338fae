//! Reads the objects that the user selected.

use futures::future::join_all;

use super::{Gathering, unlisted};
use crate::cluster::{ApiError, Request};
use crate::failure::{Failure, closest};
use crate::k8s::{Kind, Manifest, Object, Pod};

/// How many names are searched for one close to a mistyped name.
const CANDIDATE_NAMES: usize = 2000;

impl Gathering<'_> {
    pub(super) async fn read_roots(&mut self) -> Result<(), Failure> {
        let targets = self.data.selection.targets.clone();
        if targets.is_empty() {
            self.read_every_kind().await?;
        }
        let named: Vec<(Kind, &str)> =
            targets.iter().filter_map(|target| Some((target.kind, target.name.as_deref()?))).collect();
        for outcome in join_all(named.iter().map(|(kind, name)| self.read_named(*kind, name))).await {
            let manifest = outcome?;
            let undecodable = |error| {
                self.cluster.cannot_read(&manifest.subject().to_string(), &ApiError::Garbled(format!("{error}")))
            };
            match manifest.kind {
                Kind::POD => {
                    self.add_pods([serde_json::from_value::<Pod>(manifest.json.clone()).map_err(undecodable)?])
                }
                _ => self.add_objects([serde_json::from_value::<Object>(manifest.json.clone()).map_err(undecodable)?]),
            }
        }
        for kind in targets.iter().filter(|target| target.name.is_none()).map(|target| target.kind) {
            self.read_kind(kind).await?;
        }
        self.check_namespace().await
    }

    async fn read_named(&self, kind: Kind, name: &str) -> Result<Manifest, Failure> {
        let namespace = self.namespace().unwrap_or_default();
        match self.cluster.get(kind, namespace, name).await {
            Ok(Some(manifest)) => Ok(manifest),
            Ok(None) => Err(self.no_such(kind, name).await),
            Err(error) => Err(self.cannot_read(kind, &format!("{} {namespace}/{name}", kind.noun()), &error).await),
        }
    }

    async fn no_such(&self, kind: Kind, name: &str) -> Failure {
        let list = Request::list(kind, self.namespace()).metadata_only().param("limit", CANDIDATE_NAMES);
        let place = format!("namespace {}", self.namespace().unwrap_or_default());
        match self.cluster.call::<Names>(&list).await {
            Ok(names) => Failure::no_such(
                kind,
                name,
                &place,
                closest(name, names.items.iter().map(|item| item.metadata.name.as_str())),
            ),
            Err(error) if error.is_not_found() => self.cannot_read(kind, &kind.resource(), &error).await,
            Err(_) => Failure::no_such(kind, name, &place, None),
        }
    }

    /// Permissions are checked first, so a kind that is not installed can also look forbidden.
    async fn cannot_read(&self, kind: Kind, what: &str, error: &ApiError) -> Failure {
        let may_be_absent = !kind.group.is_empty() && (error.is_not_found() || error.is_forbidden());
        if may_be_absent
            && self.cluster.groups().await.is_ok_and(|groups| !groups.iter().any(|group| group == kind.group))
        {
            let message = format!("this cluster has no {} API ({})", kind.name, kind.api_version());
            return Failure::cannot_check(message, "check --context, or install the operator that provides it");
        }
        self.cluster.cannot_read(what, error)
    }

    pub(super) fn selected(&self, kind: Kind) -> Request {
        let request = Request::list(kind, self.namespace());
        match &self.data.selection.labels {
            Some(labels) => request.param("labelSelector", labels),
            None => request,
        }
    }

    async fn read_kind(&mut self, kind: Kind) -> Result<(), Failure> {
        let outcome = match kind {
            Kind::POD => self.read_selected_pods().await,
            _ => self.cluster.list_objects(kind, &self.selected(kind)).await.map(|listing| {
                let objects = self.items(kind, listing);
                self.add_objects(objects);
            }),
        };
        let Err(error) = outcome else { return Ok(()) };
        let place = self.namespace().map_or("all namespaces".to_owned(), |namespace| format!("namespace {namespace}"));
        Err(self.cannot_read(kind, &format!("{} in {place}", kind.resource()), &error).await)
    }

    async fn read_every_kind(&mut self) -> Result<(), Failure> {
        let cluster = self.cluster;
        let lists = crate::workloads::rows().map(|row| (row.kind, self.selected(row.kind))).collect::<Vec<_>>();
        let read_workloads = async {
            // Without discovery, asking for each kind finds out just as well.
            let groups = cluster.groups().await.ok();
            let is_served = |kind: Kind| {
                kind != Kind::POD && groups.as_ref().is_none_or(|groups| groups.iter().any(|group| group == kind.group))
            };
            let served = lists.iter().filter(|(kind, _)| is_served(*kind));
            Ok(join_all(served.map(|(kind, list)| async move { (*kind, cluster.list_objects(*kind, list).await) }))
                .await)
        };
        let ((), workloads) = futures::future::try_join(self.read_kind(Kind::POD), read_workloads).await?;
        for (kind, outcome) in workloads {
            match outcome {
                // The pods of these kinds were still checked.
                Err(error) if error.is_forbidden() => self.data.gaps.push(unlisted(kind, &error)),
                outcome => {
                    let objects = self.items_or_gap(kind, outcome);
                    self.add_objects(objects);
                }
            }
        }
        Ok(())
    }

    /// A mistyped namespace lists as empty, and must not pass for a healthy one.
    async fn check_namespace(&self) -> Result<(), Failure> {
        let is_empty = self.known.is_empty() && self.data.coverage.healthy_unread.is_empty();
        let Some(namespace) = self.namespace().filter(|_| is_empty) else { return Ok(()) };
        let Ok(None) = self.cluster.get::<Object>(Kind::NAMESPACE, "", namespace).await else { return Ok(()) };
        let names: Names =
            self.cluster.call(&Request::list(Kind::NAMESPACE, None).metadata_only()).await.unwrap_or_default();
        let close = closest(namespace, names.items.iter().map(|item| item.metadata.name.as_str()));
        let next_step = close.map_or("check -n and --context".to_owned(), |close| format!("did you mean -n {close}?"));
        Err(Failure::no_match(format!("there is no namespace {namespace}"), next_step))
    }
}

crate::k8s::api_structs! {
    pub struct Names {
        pub items: Vec<Object>,
    }
}
