//! Reads the objects that the user selected.

use futures::future::{join_all, try_join};
use futures::{FutureExt, StreamExt, stream};

use super::fetched::cannot_list;
use super::{Fetched, Reader};
use crate::analysis::FOR_DESCENDANTS;
use crate::cluster::{ApiError, Request};
use crate::failure::{Failure, closest};
use crate::k8s::{Kind, Manifest, Object, Pod, Subject};
use crate::snapshot::{Gap, KindOrName, Query};
use crate::workloads;

/// How many names are searched for one close to a mistyped name.
const CANDIDATE_NAMES: usize = 2000;

impl Reader<'_> {
    pub(super) async fn roots(&self) -> Result<Fetched, Failure> {
        self.progress.stage("reading workloads");
        let read = async |target: &KindOrName| match &target.name {
            Some(name) => self.named(target.kind, target.namespace.as_deref().or(self.namespace()), name).await,
            None => self.of_kind(target.kind).await,
        };
        let fetched = match self.selection.targets.as_slice() {
            [] => self.of_every_kind().await?,
            targets => {
                Fetched::all(join_all(targets.iter().map(read)).await.into_iter().collect::<Result<Vec<_>, _>>()?)
            }
        };
        if fetched.pods.is_empty()
            && fetched.nodes.is_empty()
            && fetched.objects.is_empty()
            && fetched.healthy_unread.is_empty()
        {
            self.check_namespace().await?;
        }
        Ok(fetched)
    }

    async fn named(&self, kind: Kind, namespace: Option<&str>, name: &str) -> Result<Fetched, Failure> {
        let namespace = namespace.filter(|_| kind.is_namespaced()).unwrap_or_default();
        let what = Subject::new(kind, namespace, name).to_string();
        // Read as a manifest, because the lean types would take any JSON for an empty object.
        let json = match self.cluster.get::<Manifest>(kind, namespace, name).await {
            Ok(Some(manifest)) => manifest.json,
            Ok(None) => return Err(self.no_such(kind, namespace, name).await),
            Err(error) => return Err(self.cannot_read(kind, &what, &error).await),
        };
        let fetched = match kind {
            Kind::POD => {
                serde_json::from_value::<Pod>(json).map(|pod| Fetched { pods: vec![pod], ..Fetched::default() })
            }
            Kind::NODE => serde_json::from_value(json).map(|node| Fetched { nodes: vec![node], ..Fetched::default() }),
            _ => serde_json::from_value(json).map(|object| Fetched { objects: vec![object], ..Fetched::default() }),
        };
        fetched.map_err(|error| self.cluster.cannot_read(&what, &ApiError::Garbled(error.to_string())))
    }

    async fn no_such(&self, kind: Kind, namespace: &str, name: &str) -> Failure {
        let namespace = Some(namespace).filter(|it| !it.is_empty());
        let list = Request::list(kind, namespace).metadata_only().param("limit", CANDIDATE_NAMES);
        let place = namespace.map_or("the cluster".to_owned(), |namespace| format!("namespace {namespace}"));
        match self.cluster.call::<Names>(&list).await {
            Ok(names) => Failure::no_such(kind, name, &place, closest(name, names.iter())),
            Err(error) if error.is_not_found() => self.cannot_read(kind, &kind.resource(), &error).await,
            Err(_) => Failure::no_such(kind, name, &place, None),
        }
    }

    async fn cannot_read(&self, kind: Kind, what: &str, error: &ApiError) -> Failure {
        if self.is_not_served(kind, error).await {
            let message = format!("this cluster has no {} API ({})", kind.name, kind.group);
            return Failure::cannot_check(message, "check --context, or install the operator that provides it");
        }
        let failure = self.cluster.cannot_read(what, error);
        // Few operators add their kinds to the `view` role.
        match error.is_forbidden() && kind.group.contains('.') {
            true => Failure {
                next_step: format!("check -n and --context, or ask for get and list on {}", kind.resource()),
                ..failure
            },
            false => failure,
        }
    }

    pub(super) fn selected(&self, kind: Kind) -> Request {
        let request = Request::list(kind, self.namespace());
        self.selection.labels.iter().fold(request, |request, labels| request.param("labelSelector", labels))
    }

    async fn list_selected(&self, kind: Kind) -> Result<Fetched, ApiError> {
        let fetched = match kind {
            Kind::POD => self.selected_pods().await?,
            _ => self.whole_list(kind, &self.selected(kind)).await?,
        };
        let is_whole = self.selection.labels.is_none() && fetched.gaps.is_empty();
        Ok(if is_whole { fetched.answering([&Query::list(kind, self.namespace())]) } else { fetched })
    }

    async fn of_kind(&self, kind: Kind) -> Result<Fetched, Failure> {
        let place = self.namespace().map_or("all namespaces".to_owned(), |namespace| format!("namespace {namespace}"));
        match self.list_selected(kind).await {
            Ok(fetched) => Ok(fetched),
            Err(error) => Err(self.cannot_read(kind, &format!("{} in {place}", kind.resource()), &error).await),
        }
    }

    async fn of_every_kind(&self) -> Result<Fetched, Failure> {
        let others = async {
            // A Workload may wait for a job of a kind that has no row.
            let kinds = workloads::rows().map(|row| row.kind).chain([Kind::KUEUE_WORKLOAD]);
            let (operated, others): (Vec<Kind>, Vec<Kind>) = kinds
                .filter(|kind| *kind != Kind::POD)
                .partition(|kind| workloads::is_operated(*kind) || *kind == Kind::KUEUE_WORKLOAD);
            // Without discovery, asking for each kind finds out just as well.
            let groups = self.cluster.api_groups().map(Result::ok).shared();
            let is_served = async |kind: Kind| {
                !kind.group.contains('.')
                    || groups.clone().await.is_none_or(|all| all.iter().any(|it| it == kind.group))
            };
            let others = join_all(others.into_iter().map(async |kind| match is_served(kind).await {
                true => self.workloads_or_gap(kind).await,
                false => Fetched::default(),
            }));
            let operated = async {
                let served: Vec<Kind> = stream::iter(operated).filter(|kind| is_served(*kind)).collect().await;
                self.operated_or_gap(&served).await
            };
            let (others, operated) = futures::join!(others, operated);
            Ok(Fetched::all(others).merge(operated))
        };
        let (pods, others) = try_join(self.of_kind(Kind::POD), others).await?;
        Ok(pods.merge(others))
    }

    async fn workloads_or_gap(&self, kind: Kind) -> Fetched {
        self.list_selected(kind).await.unwrap_or_else(|error| unlisted(&kind.resource(), &error))
    }

    /// A role often leaves out several of these kinds, and one gap says so for all.
    async fn operated_or_gap(&self, kinds: &[Kind]) -> Fetched {
        if !kinds.is_empty()
            && let Err(error) = self.cluster.resources().await
        {
            return unlisted("the kinds that operators add", &error);
        }
        let outcomes = join_all(kinds.iter().map(async |kind| (kind, self.list_selected(*kind).await))).await;
        let (mut fetched, mut forbidden, mut refusal) = (Fetched::default(), Vec::new(), None);
        for (kind, outcome) in outcomes {
            let resource = format!("{}s.{}", kind.name.to_lowercase(), kind.group);
            match outcome {
                Ok(listed) => fetched = fetched.merge(listed),
                Err(error) if error.is_forbidden() => {
                    forbidden.push(resource);
                    refusal = Some(error);
                }
                Err(error) => fetched = fetched.merge(unlisted(&resource, &error)),
            }
        }
        fetched.merge(refusal.map(|error| unlisted(&forbidden.join(", "), &error)).unwrap_or_default())
    }

    /// A mistyped namespace lists as empty, and must not pass for a healthy one.
    async fn check_namespace(&self) -> Result<(), Failure> {
        let Some(namespace) = self.namespace() else { return Ok(()) };
        let Ok(None) = self.cluster.get::<Object>(Kind::NAMESPACE, "", namespace).await else { return Ok(()) };
        let list = Request::list(Kind::NAMESPACE, None).metadata_only();
        let names: Names = self.cluster.call(&list).await.unwrap_or_default();
        let close = closest(namespace, names.iter());
        let next_step = close.map_or("check -n and --context".to_owned(), |close| format!("did you mean -n {close}?"));
        Err(Failure::no_match(format!("there is no namespace {namespace}"), next_step))
    }
}

fn unlisted(what: &str, error: &ApiError) -> Fetched {
    if error.is_not_found() {
        return Fetched::default();
    }
    // A role that leaves the kind out still shows its pods, which were checked.
    Gap { affects_verdict: !error.is_forbidden(), ..FOR_DESCENDANTS.gap(cannot_list(what, error)) }.into()
}

crate::k8s::api_structs! {
    pub struct Names {
        pub items: Vec<Object>,
    }
}

impl Names {
    fn iter(&self) -> impl Iterator<Item = &str> {
        self.items.iter().map(|item| item.metadata.name.as_str())
    }
}
