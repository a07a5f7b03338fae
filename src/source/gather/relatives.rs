//! Follows ownership: down from the selected workloads to their pods, and up from failing pods to their owners.

use std::collections::{BTreeSet, HashMap, HashSet};

use futures::future::join_all;

use super::Gathering;
use crate::cluster::Request;
use crate::k8s::{Kind, LabelSelector, Meta, Object, Pod, Subject, is_plainly_healthy};
use crate::snapshot::Gap;

/// Above this many objects of a kind, one list is less load than a request for each.
const FEW_OBJECTS: usize = 10;

/// The kind of object through which `kind` makes its pods.
fn intermediate(kind: Kind) -> Option<Kind> {
    match kind {
        Kind::DEPLOYMENT => Some(Kind::REPLICA_SET),
        Kind::CRON_JOB => Some(Kind::JOB),
        Kind::BUILD_CONFIG => Some(Kind::BUILD),
        Kind::PIPELINE_RUN => Some(Kind::TASK_RUN),
        _ => None,
    }
}

/// Labels that everything under `owner` carries. Ownership is checked afterwards, so it may match more.
fn selector_below(owner: &Object) -> Option<String> {
    let by_name =
        |label: &str| Some(format!("{label}={}", owner.metadata.name)).filter(|_| owner.metadata.name.len() <= 63);
    match owner.kind() {
        Kind::VOLCANO_JOB => by_name("volcano.sh/job-name"),
        Kind::NOTEBOOK_JOB => by_name("notebookvalidationjob"),
        Kind::BUILD => by_name("openshift.io/build.name"),
        Kind::PIPELINE_RUN => by_name("tekton.dev/pipelineRun"),
        Kind::TASK_RUN => by_name("tekton.dev/taskRun"),
        _ => owner.read::<LabelSelector>("/spec/selector").map(|selector| selector.to_string()),
    }
}

/// The lists that hold the `kind` objects under `owners`.
fn lists_below(kind: Kind, owners: &[&Object]) -> Vec<Request> {
    let scope_of = |owner: &&Object| {
        (owner.metadata.namespace.clone(), selector_below(owner).filter(|_| owners.len() <= FEW_OBJECTS))
    };
    let scopes: BTreeSet<(String, Option<String>)> = owners.iter().map(scope_of).collect();
    let list = |(namespace, selector): (String, Option<String>)| {
        selector
            .into_iter()
            .fold(Request::list(kind, Some(&namespace)), |list, selector| list.param("labelSelector", selector))
    };
    scopes.into_iter().map(list).collect()
}

fn is_owned(meta: &Meta, owners: &HashSet<Subject>) -> bool {
    meta.owner().is_some_and(|owner| owners.contains(&owner.subject(&meta.namespace)))
}

impl Gathering<'_> {
    pub(super) async fn read_descendants(&mut self) {
        let selection = &self.data.selection;
        if selection.targets.is_empty() && selection.labels.is_none() {
            return;
        }
        for kind in crate::workloads::rows().map(|row| row.kind) {
            let Some(child_kind) = intermediate(kind) else { continue };
            let owners: Vec<&Object> = self.data.objects.iter().filter(|object| object.is(kind)).collect();
            let lists = lists_below(child_kind, &owners);
            for outcome in join_all(lists.iter().map(|list| self.cluster.list_objects(child_kind, list))).await {
                let mut children = self.items_or_gap(child_kind, outcome);
                children.retain(|child| is_owned(&child.metadata, &self.known));
                self.add_objects(children);
            }
        }
        // A Deployment's selector already covers the pods of all its ReplicaSets.
        let has_own_pods = |object: &Object| match object.kind() {
            Kind::CRON_JOB | Kind::BUILD_CONFIG => false,
            Kind::REPLICA_SET | Kind::TASK_RUN => !is_owned(&object.metadata, &self.known),
            kind => crate::workloads::is_workload(kind),
        };
        let owners: Vec<&Object> = self.data.objects.iter().filter(|object| has_own_pods(object)).collect();
        self.read_owned_pods(lists_below(Kind::POD, &owners)).await;
    }

    async fn read_owned_pods(&mut self, lists: Vec<Request>) {
        let is_wanted = |pod: &Pod| is_owned(&pod.metadata, &self.known);
        for outcome in join_all(lists.iter().map(|list| self.cluster.list_where(list, is_wanted))).await {
            let pods = self.items_or_gap(Kind::POD, outcome);
            self.add_pods(pods);
        }
    }

    /// Reads the owners of suspect pods and of objects, level by level.
    pub(super) async fn read_owners(&mut self) {
        let mut asked = HashSet::new();
        loop {
            let suspects = self.data.pods.iter().filter(|pod| !is_plainly_healthy(pod)).map(|pod| &pod.metadata);
            let children = suspects.chain(self.data.objects.iter().map(|object| &object.metadata));
            let mut missing: HashMap<Kind, Vec<Subject>> = HashMap::new();
            for owner in children.filter_map(|child| Some(child.owner()?.subject(&child.namespace))) {
                let kind = Some(owner.kind).filter(|kind| *kind != Kind::POD && crate::workloads::has_row(*kind));
                if let Some(kind) = kind.filter(|_| !self.known.contains(&owner) && asked.insert(owner.clone())) {
                    missing.entry(kind).or_default().push(owner);
                }
            }
            if missing.is_empty() {
                return;
            }
            for (kind, owners) in missing {
                self.read_objects(kind, &owners).await;
            }
        }
    }

    async fn read_objects(&mut self, kind: Kind, wanted: &[Subject]) {
        let outcome = if wanted.len() > FEW_OBJECTS {
            let wanted: HashSet<&Subject> = wanted.iter().collect();
            let listing = self.cluster.list_objects(kind, &Request::list(kind, self.namespace())).await;
            listing
                .map(|listing| listing.items.into_iter().filter(|object| wanted.contains(&object.subject())).collect())
        } else {
            let reads = wanted.iter().map(|owner| self.cluster.get::<Object>(kind, &owner.namespace, &owner.name));
            join_all(reads).await.into_iter().filter_map(Result::transpose).collect::<Result<Vec<_>, _>>()
        };
        match outcome {
            Ok(objects) => self.add_objects(objects),
            Err(error) => {
                let what = format!("cannot read {}: {}", kind.resource(), error.brief());
                self.data.gaps.push(Gap::new(what, "whether a later attempt has succeeded"));
            }
        }
    }

    /// Triage skips healthy pods, but one of them may be the replacement of a pod that failed.
    pub(super) async fn read_replacements(&mut self) {
        if self.data.coverage.healthy_unread.is_empty() {
            return;
        }
        let ended = self
            .data
            .pods
            .iter()
            .filter(|pod| pod.status.phase == "Failed" || pod.metadata.deletion_timestamp.is_some());
        let owners_of_ended: HashSet<Subject> =
            ended.filter_map(|pod| Some(pod.metadata.owner()?.subject(&pod.metadata.namespace))).collect();
        let may_have_sound_pods = |owner: &Object| {
            ["active", "succeeded", "readyReplicas", "numberReady"]
                .iter()
                .any(|field| owner.number(&format!("/status/{field}")) > Some(0))
        };
        let is_undecided = |owner: &&Object| {
            owners_of_ended.contains(&owner.subject())
                && may_have_sound_pods(owner)
                && !crate::analysis::has_outlived_failures(owner)
        };
        let owners: Vec<&Object> = self.data.objects.iter().filter(is_undecided).collect();
        self.read_owned_pods(lists_below(Kind::POD, &owners)).await;
    }
}
