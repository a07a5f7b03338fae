//! Reads what explains a pending pod or gang: groups, members, queues, claims, nodes and whoever holds the room.

use std::collections::HashSet;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::cluster::{ApiError, Cluster, Request};
use crate::failure::Failure;
use crate::gang::schedulers::{self, Scheduler, membership};
use crate::gang::{claims_of, reads_namespace_labels};
use crate::model::{Event, Kind, Node, Object, Pod};
use crate::snapshot::{Evidence, Gap, Selection, Snapshot};

const NO_FIT: &str = "nbv's own fit, so only the scheduler's verdict is given";

/// The evidence for `nbv podgroup explain`.
pub async fn gather_groups(cluster: &Cluster, selection: &Selection) -> Result<Snapshot, Failure> {
    let mut evidence = Evidence { selection: selection.clone(), ..Evidence::default() };
    evidence.context = cluster.context.clone().filter(|_| cluster.context_is_named);
    evidence.coverage.from_cluster = true;
    let mut reader = Reader { cluster, evidence: &mut evidence };
    let mut is_any_served = false;
    for scheduler in schedulers::ALL {
        match reader.groups(scheduler).await {
            Ok(is_served) => is_any_served |= is_served,
            Err(error) => return Err(cluster.cannot_read("pod groups", &error)),
        }
    }
    if !is_any_served {
        let resources = schedulers::ALL.map(|scheduler| scheduler.group_kind().resource());
        return Err(Failure::cannot_check(
            format!("{} has no PodGroup CRD: it serves neither {}", cluster.server, resources.join(" nor ")),
            "check --context; for pods that no gang scheduler runs, use `nbv diagnose`",
        ));
    }
    reader.members().await.map_err(|error| cluster.cannot_read("pods", &error))?;
    let snapshot = Snapshot::new(evidence);
    let needs_fit = crate::gang::has_unplaced_group(&snapshot);
    let mut evidence = snapshot.into_evidence();
    if needs_fit {
        Reader { cluster, evidence: &mut evidence }.room().await;
    }
    evidence.taken_at = Some(jiff::Timestamp::now());
    crate::redact::evidence(&mut evidence);
    Ok(Snapshot::new(evidence))
}

/// Adds what the unscheduled pods and Volcano Jobs in `evidence` need. What cannot be read becomes a gap.
pub async fn add_scheduling_context(cluster: &Cluster, evidence: &mut Evidence) {
    let pending = || evidence.pods.iter().filter(|pod| pod.is_unscheduled());
    let mut group_kinds: HashSet<Kind> = pending().filter_map(|pod| Some(membership(pod)?.0.group_kind())).collect();
    let mut is_waiting = pending().next().is_some();
    for job in evidence.objects.iter().filter(|object| object.is(Kind::VOLCANO_JOB)) {
        group_kinds.insert(Kind::VOLCANO_GROUP);
        is_waiting |= matches!(job.text("/status/state/phase"), "" | "Pending");
    }
    let mut reader = Reader { cluster, evidence };
    for scheduler in schedulers::ALL.into_iter().filter(|scheduler| group_kinds.contains(&scheduler.group_kind())) {
        if let Err(error) = reader.groups(scheduler).await {
            reader.gap(&scheduler.group_kind().resource(), &error, "each gang's minimum, queue and phase");
        }
    }
    if !group_kinds.is_empty()
        && let Err(error) = reader.members().await
    {
        reader.gap("the namespace's pods", &error, "the other members of each gang");
    }
    if is_waiting {
        reader.room().await;
    }
}

/// Adds the groups that `add_scheduling_context` had no pending pod to read for.
pub async fn add_groups(cluster: &Cluster, evidence: &mut Evidence) {
    if evidence.selection.names_objects() && evidence.pods.iter().all(|pod| membership(pod).is_none()) {
        return;
    }
    let mut reader = Reader { cluster, evidence };
    let known = reader.evidence.objects.len();
    for scheduler in schedulers::ALL {
        if !reader.evidence.coverage.complete.contains(&scheduler.group_kind())
            && let Err(error) = reader.groups(scheduler).await
        {
            reader.gap(&scheduler.group_kind().resource(), &error, "each gang's minimum, queue and phase");
        }
    }
    let is_selected_group = |object: &Object| {
        let namespace = &object.metadata.namespace;
        !namespace.is_empty() && reader.evidence.selection.covers_namespace(namespace)
    };
    if !reader.evidence.objects[known..].iter().any(is_selected_group) {
        return;
    }
    if let Err(error) = reader.members().await {
        reader.gap("the namespace's pods", &error, "the other members of each gang");
    }
    if reader.evidence.nodes.is_empty() && crate::gang::has_unplaced_group(&Snapshot::new(reader.evidence.clone())) {
        reader.room().await;
    }
}

struct Reader<'a> {
    cluster: &'a Cluster,
    evidence: &'a mut Evidence,
}

/// A pod that only matters for the room that it takes. What it runs is dropped as soon as it is read.
#[derive(Deserialize)]
#[serde(from = "Pod")]
struct Bystander(Pod);

impl From<Pod> for Bystander {
    fn from(mut pod: Pod) -> Self {
        let is_member = membership(&pod).is_some();
        pod.metadata
            .annotations
            .retain(|key, _| is_member && (key.starts_with("scheduling.") || key.starts_with("volcano.")));
        for container in pod.spec.containers.iter_mut().chain(&mut pod.spec.init_containers) {
            (container.command, container.args, container.env) = Default::default();
        }
        Self(pod)
    }
}

impl Reader<'_> {
    fn in_scope(&self, kind: Kind) -> Request {
        Request::list(kind, self.evidence.selection.namespace.as_deref())
    }

    fn gap(&mut self, what: &str, error: &ApiError, hides: &str) {
        self.evidence.gaps.push(Gap::new(format!("cannot list {what}: {}", error.brief()), hides));
    }

    /// Reads a scheduler's groups and queues, and says whether the cluster has that scheduler's API.
    async fn groups(&mut self, scheduler: &dyn Scheduler) -> Result<bool, ApiError> {
        let kind = scheduler.group_kind();
        // A queue's other users are in any namespace.
        let mut outcome = self.objects(kind, Request::list(kind, None)).await;
        if outcome.as_ref().is_err_and(ApiError::is_forbidden) {
            outcome = self.objects(kind, self.in_scope(kind)).await;
        }
        match outcome {
            Ok(()) => {}
            Err(error) if error.is_not_found() => return Ok(false),
            Err(error) if error.is_forbidden() && !self.serves(kind).await => return Ok(false),
            Err(error) if error.is_forbidden() => {
                self.gap(&kind.resource(), &error, "each gang's minimum, queue and phase")
            }
            Err(error) => return Err(error),
        }
        if let Some(queues) = scheduler.queue_kind()
            && let Err(error) = self.objects(queues, Request::list(queues, None)).await
        {
            self.gap(&queues.resource(), &error, "whether a queue is missing, closed or full");
        }
        Ok(true)
    }

    /// RBAC refuses a kind whether or not it exists, but anyone may ask which APIs there are.
    async fn serves(&self, kind: Kind) -> bool {
        let discovery = self.cluster.call::<IgnoredAny>(&Request::path(&format!("/apis/{}", kind.api_version))).await;
        !discovery.is_err_and(|error| error.is_not_found())
    }

    /// Membership is an annotation, which no selector can find, so this lists every pod in scope.
    async fn members(&mut self) -> Result<(), ApiError> {
        let mut pods: Vec<Pod> = self.list(Kind::POD, self.in_scope(Kind::POD)).await?;
        pods.retain(|pod| membership(pod).is_some());
        self.add_pods(pods);
        self.owners().await;
        self.events(self.in_scope(Kind::EVENT)).await;
        Ok(())
    }

    /// The direct owners of groups and members. They hold templates, and say why a pod was not created.
    async fn owners(&mut self) {
        let Evidence { pods, objects, selection, .. } = &*self.evidence;
        let is_group = |object: &&Object| schedulers::ALL.iter().any(|scheduler| object.is(scheduler.group_kind()));
        let members = pods.iter().filter(|pod| membership(pod).is_some()).map(|pod| &pod.metadata);
        let children = objects.iter().filter(is_group).map(|group| &group.metadata).chain(members);
        let children = children.filter(|meta| selection.covers_namespace(&meta.namespace));
        let kinds: HashSet<Kind> = children.filter_map(|meta| meta.owner()?.subject("").known_kind()).collect();
        for kind in Kind::WORKLOADS.into_iter().filter(|kind| kinds.contains(kind) && *kind != Kind::POD) {
            match self.cluster.list_objects(kind, &self.in_scope(kind)).await {
                Ok(listing) => self.add_objects(listing.items),
                Err(error) => self.gap(&kind.resource(), &error, "the pods that they have yet to create"),
            }
        }
    }

    /// Everything that the fit needs.
    async fn room(&mut self) {
        self.claims().await;
        let nodes: Vec<Node> = match self.list(Kind::NODE, Request::list(Kind::NODE, None)).await {
            Ok(nodes) => nodes,
            Err(error) => return self.gap("nodes", &error, NO_FIT),
        };
        let holding = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed";
        match self.list(Kind::POD, Request::list(Kind::POD, None).param("fieldSelector", holding)).await {
            Ok(pods) => self.add_pods(pods.into_iter().map(|Bystander(pod)| pod).collect()),
            Err(error) => return self.gap("the pods of all namespaces", &error, NO_FIT),
        }
        self.evidence.nodes = nodes;
        self.evidence.coverage.complete.extend([Kind::NODE, Kind::POD]);
        if self.evidence.pods.iter().any(reads_namespace_labels)
            && let Err(error) = self.objects(Kind::NAMESPACE, Request::list(Kind::NAMESPACE, None)).await
        {
            self.gap("namespaces", &error, "which pods a namespaceSelector matches");
        }
    }

    async fn claims(&mut self) {
        if !self.evidence.pods.iter().any(|pod| pod.is_unscheduled() && claims_of(pod).next().is_some()) {
            return;
        }
        match self.objects(Kind::CLAIM, self.in_scope(Kind::CLAIM)).await {
            Ok(()) => {
                let of_claims =
                    self.in_scope(Kind::EVENT).param("fieldSelector", "involvedObject.kind=PersistentVolumeClaim");
                self.events(of_claims).await;
            }
            Err(error) => self.gap("persistentvolumeclaims", &error, "why a claim has no volume"),
        }
    }

    async fn events(&mut self, request: Request) {
        match self.list::<Event>(Kind::EVENT, request).await {
            Ok(events) => {
                let key = |event: &Event| (event.metadata.namespace.clone(), event.metadata.name.clone());
                merge(&mut self.evidence.events, events, key);
            }
            Err(error) => self.gap("events", &error, "why a queue or an owner holds pods back"),
        }
    }

    /// Reads every object of a kind that could matter, so that an absence proves something.
    async fn objects(&mut self, kind: Kind, request: Request) -> Result<(), ApiError> {
        let listing = self.cluster.list_objects(kind, &request).await?;
        self.note_undecodable(kind, &listing.undecodable);
        if listing.undecodable.is_empty() {
            self.evidence.coverage.complete.push(kind);
        }
        self.add_objects(listing.items);
        Ok(())
    }

    async fn list<T: DeserializeOwned>(&mut self, kind: Kind, request: Request) -> Result<Vec<T>, ApiError> {
        let listing = self.cluster.list(&request).await?;
        self.note_undecodable(kind, &listing.undecodable);
        Ok(listing.items)
    }

    fn note_undecodable(&mut self, kind: Kind, errors: &[String]) {
        if let Some(first) = errors.first() {
            let what = format!("cannot decode {} of the {}: {first}", errors.len(), kind.resource());
            self.evidence.gaps.push(Gap::new(what, "their part in scheduling"));
        }
    }

    fn add_objects(&mut self, objects: Vec<Object>) {
        merge(&mut self.evidence.objects, objects, Object::subject);
    }

    /// A pod that is now read must not also be counted as healthy and unread.
    fn add_pods(&mut self, pods: Vec<Pod>) {
        if !self.evidence.coverage.healthy_unread.is_empty() {
            let read: HashSet<_> = pods.iter().map(Pod::subject).collect();
            self.evidence.coverage.healthy_unread.retain(|subject| !read.contains(subject));
        }
        merge(&mut self.evidence.pods, pods, Pod::subject);
    }
}

/// Adds the items that are not there yet.
fn merge<T, K: Eq + std::hash::Hash>(known: &mut Vec<T>, new: Vec<T>, key: impl Fn(&T) -> K) {
    let keys: HashSet<K> = known.iter().map(&key).collect();
    known.extend(new.into_iter().filter(|item| !keys.contains(&key(item))));
}
