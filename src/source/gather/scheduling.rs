//! Reads what explains a pod that has no node: queues, claims, nodes and whoever holds the room.

use std::collections::HashSet;

use serde::Deserialize;

use super::Gathering;
use crate::cluster::{ApiError, Request};
use crate::gang::schedulers::{self, membership};
use crate::gang::{NO_FIT, claims_of, reads_namespace_labels};
use crate::k8s::{Event, Kind, Node, Pod};
use crate::snapshot::Gap;

const HOLDING_ROOM: &str = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed";

/// A pod that only matters for the room that it takes. What it runs is dropped as soon as it is read.
#[derive(Deserialize)]
#[serde(from = "Pod")]
struct BoundPod(Pod);

impl From<Pod> for BoundPod {
    fn from(mut pod: Pod) -> Self {
        pod.metadata.annotations.retain(|key, _| key.starts_with("scheduling.") || key.starts_with("volcano.sh/"));
        for container in pod.spec.containers.iter_mut().chain(&mut pod.spec.init_containers) {
            (container.command, container.args, container.env) = Default::default();
        }
        Self(pod)
    }
}

impl Gathering<'_> {
    /// Reads nothing unless there is an unscheduled pod or a Volcano Job that has yet to start.
    pub(super) async fn read_scheduling_context(&mut self) {
        let pending: Vec<&Pod> = self.data.pods.iter().filter(|pod| pod.is_unscheduled()).collect();
        let mut jobs = self.data.objects.iter().filter(|object| object.is(Kind::VOLCANO_JOB));
        let has_pending_job = jobs.any(|job| matches!(job.text("/status/state/phase"), "" | "Pending"));
        if pending.is_empty() && !has_pending_job {
            return;
        }
        let is_involved = |kind: &Kind| {
            has_pending_job && *kind == Kind::VOLCANO_GROUP
                || pending.iter().filter_map(|pod| membership(pod)).any(|(_, group)| group.kind == *kind)
        };
        let kinds: Vec<Kind> = schedulers::group_kinds().into_iter().filter(is_involved).collect();
        // The fit needs every pod in full, which is what the triage of a large sweep has just avoided.
        if kinds.is_empty() && !self.data.coverage.healthy_unread.is_empty() {
            self.data.gaps.push(Gap::new("a sweep this large reads no nodes (name a pending pod for that)", NO_FIT));
            return self.read_claims().await;
        }
        self.read_gangs(kinds).await;
        self.read_room().await;
    }

    /// This comes last: it brings in other namespaces' pods and groups, whose owners and events are not wanted.
    pub(super) async fn read_room(&mut self) {
        self.progress.stage("reading nodes");
        self.read_queues().await;
        self.read_claims().await;
        let nodes = match self.cluster.list::<Node>(&Request::list(Kind::NODE, None)).await {
            Ok(listing) => self.items(Kind::NODE, listing),
            Err(error) => return self.cannot_list("nodes", &error, NO_FIT),
        };
        match self.cluster.list(&Request::list(Kind::POD, None).param("fieldSelector", HOLDING_ROOM)).await {
            Ok(listing) => {
                let holders = self.items(Kind::POD, listing);
                self.add_pods(holders.into_iter().map(|BoundPod(pod)| pod));
            }
            Err(error) => return self.cannot_list("the pods of all namespaces", &error, NO_FIT),
        }
        self.data.nodes = nodes;
        self.data.coverage.complete.extend([Kind::NODE, Kind::POD]);
        if self.data.pods.iter().any(reads_namespace_labels)
            && let Err(error) = self.read_every(Kind::NAMESPACE, &Request::list(Kind::NAMESPACE, None)).await
        {
            self.cannot_list("namespaces", &error, "which pods a namespaceSelector matches");
        }
    }

    async fn read_queues(&mut self) {
        for scheduler in schedulers::ALL {
            let (groups, Some(queues)) = (scheduler.group_kind(), scheduler.queue_kind()) else { continue };
            if !self.data.objects.iter().any(|object| object.is(groups)) {
                continue;
            }
            if let Err(error) = self.read_every(queues, &Request::list(queues, None)).await {
                self.cannot_list(&queues.resource(), &error, "whether a queue is missing, closed or full");
            } else if self.namespace().is_some()
                && let Err(error) = self.read_every(groups, &Request::list(groups, None)).await
            {
                self.cannot_list("the pod groups of all namespaces", &error, "who else uses the queue");
            }
        }
    }

    async fn read_claims(&mut self) {
        if !self.data.pods.iter().any(|pod| pod.is_unscheduled() && claims_of(pod).next().is_some()) {
            return;
        }
        if let Err(error) = self.read_every(Kind::CLAIM, &self.in_scope(Kind::CLAIM)).await {
            return self.cannot_list(&Kind::CLAIM.resource(), &error, "why a claim has no volume");
        }
        let of_claims = self.in_scope(Kind::EVENT).param("fieldSelector", "involvedObject.kind=PersistentVolumeClaim");
        self.read_more_events(&of_claims, |_| true).await;
    }

    pub(super) async fn read_more_events(&mut self, request: &Request, is_wanted: impl Fn(&Event) -> bool) {
        let key = |event: &Event| (event.metadata.namespace.clone(), event.metadata.name.clone());
        let known: HashSet<_> = self.data.events.iter().map(key).collect();
        match self.cluster.list_where(request, |event| is_wanted(event) && !known.contains(&key(event))).await {
            Ok(listing) => {
                let events = self.items(Kind::EVENT, listing);
                self.data.events.extend(events);
            }
            Err(error) => self.cannot_list("events", &error, "why a queue, a claim or an owner holds pods back"),
        }
    }

    /// Reads all the objects of a kind that could matter, so that an absence proves something.
    pub(super) async fn read_every(&mut self, kind: Kind, request: &Request) -> Result<(), ApiError> {
        let listing = self.cluster.list_objects(kind, request).await?;
        if listing.undecodable.is_empty() && !self.data.coverage.complete.contains(&kind) {
            self.data.coverage.complete.push(kind);
        }
        let objects = self.items(kind, listing);
        self.add_objects(objects);
        Ok(())
    }

    pub(super) fn in_scope(&self, kind: Kind) -> Request {
        Request::list(kind, self.namespace())
    }

    pub(super) fn cannot_list(&mut self, what: &str, error: &ApiError, hides: &str) {
        let gap = Gap::new(format!("cannot list {what}: {}", error.brief()), hides);
        if !self.data.gaps.contains(&gap) {
            self.data.gaps.push(gap);
        }
    }
}
