//! Deletes a bare pod and creates it again under its name.

use std::time::Duration;

use futures::future::try_join_all;

use super::engine::Engine;
use super::halt::Halt;
use super::preflight::{Needed, rejected};
use crate::cluster::{ApiError, Permission, Request, Written};
use crate::model::{Kind, Manifest, Object};
use crate::recovery::decision::{Observation, PodToDelete, Stop};
use crate::recovery::history::History;
use crate::words::some_of;

/// What a pod commonly owns, and the garbage collector would delete with it.
const DEPENDENTS: [Kind; 3] = [
    Kind::new("v1", "ConfigMap", "configmaps", "configmap"),
    Kind::new("v1", "Service", "services", "service"),
    Kind::CLAIM,
];
const FIRST_POLL: Duration = Duration::from_millis(50);
const SLOWEST_POLL: Duration = Duration::from_secs(1);

impl Engine<'_> {
    pub(super) async fn check_replace(
        &mut self,
        observation: &Observation,
        mut needed: Needed<'_>,
        old: &PodToDelete,
        manifest: &Manifest,
    ) -> Result<(), Halt> {
        needed.push((Permission::to("create", Kind::POD), ""));
        self.require(needed).await?;
        self.check_dependents(old).await?;
        self.check_removal(observation, old, &observation.current).await?;
        match self.objection(manifest, Some(&observation.current.view())).await? {
            Some(objection) => Err(rejected("the new pod", &objection)),
            None => Ok(()),
        }
    }

    async fn check_dependents(&self, pod: &PodToDelete) -> Result<(), Halt> {
        let owned = async |kind: Kind| {
            let request = Request::list(kind, Some(&pod.subject.namespace)).metadata_only();
            let listing = self.cluster.list::<Object>(&request).await.map_err(|error| cannot_list(kind, error))?;
            let is_owned = |object: &Object| object.metadata.owner_references.iter().any(|owner| owner.uid == pod.uid);
            let names = listing.items.into_iter().filter(is_owned).map(|object| object.metadata.name);
            Ok::<Vec<_>, Halt>(names.map(|name| format!("{} {name}", kind.noun)).collect())
        };
        match try_join_all(DEPENDENTS.map(owned)).await?.concat() {
            owned if owned.is_empty() => Ok(()),
            owned => Err(Stop::refused(format!("it owns {}, which would be deleted with it", some_of(owned, 4)))
                .advise("submit it again with the tool that created it")
                .into()),
        }
    }

    pub(super) async fn replace(&self, old: &PodToDelete, manifest: &Manifest, history: &History) -> Result<(), Halt> {
        self.remove(old).await?;
        self.recreate(old, manifest, history).await
    }

    /// Says whether the old pod's deletion has begun. If so, this ends with the new pod created.
    pub(super) async fn settle_replace(
        &self,
        old: &PodToDelete,
        manifest: &Manifest,
        history: &History,
    ) -> Result<bool, Halt> {
        let is_intact =
            async || Ok::<_, ApiError>(self.read(&old.subject).await?.is_some_and(|pod| old.is_intact(&pod)));
        if is_intact().await? {
            // A delete may still be on its way. Once the pod has another version, it can no longer land.
            match self.ledger.claim(&old.subject, &old.uid).await {
                Ok(()) | Err(Halt::Overtaken) if is_intact().await? => return Ok(false),
                Ok(()) | Err(Halt::Overtaken) => {}
                Err(halt) => return Err(halt),
            }
        }
        self.recreate(old, manifest, history).await.map(|()| true)
    }

    async fn recreate(&self, old: &PodToDelete, manifest: &Manifest, history: &History) -> Result<(), Halt> {
        let mut poll = FIRST_POLL;
        while self.read(&old.subject).await?.is_some_and(|pod| pod.meta.uid == old.uid) {
            tokio::time::sleep(poll).await;
            poll = SLOWEST_POLL.min(poll * 2);
        }
        let mut pod = manifest.clone();
        self.ledger.carry_over(&mut pod, history);
        let name = &manifest.meta.name;
        match self.cluster.create(&pod).await? {
            Written::Needless(Some(other)) if History::of(&other.meta).as_ref() != Ok(history) => {
                self.say(&format!("someone else has created pod {name} again; following that one"));
            }
            _ => self.say(&format!("created pod {name} again")),
        }
        Ok(())
    }
}

fn cannot_list(kind: Kind, error: ApiError) -> Halt {
    if !error.is_forbidden() {
        return error.into();
    }
    Stop::refused(format!(
        "these credentials may not list {}, so nbv cannot tell what would be deleted with the pod",
        kind.plural
    ))
    .advise("ask for the `edit` role in this namespace")
    .into()
}
