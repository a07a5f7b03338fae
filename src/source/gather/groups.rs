//! Reads gangs: their groups, members, owners and events.

use std::collections::HashSet;

use super::Gathering;
use crate::cluster::{ApiError, Cluster};
use crate::failure::Failure;
use crate::gang::schedulers::{self, membership};
use crate::k8s::{Event, Kind, Pod, is_plainly_healthy};
use crate::snapshot::{Selection, Snapshot};
use crate::source::Progress;
use crate::{analysis, gang};

const HIDES_TERMS: &str = "each gang's minimum, queue and phase";

/// The evidence for `nbv podgroup explain`.
pub async fn gather_groups(
    cluster: &Cluster,
    selection: &Selection,
    progress: &dyn Progress,
) -> Result<Snapshot, Failure> {
    let mut gathering = Gathering::new(cluster, selection, progress);
    progress.stage("reading pod groups");
    let mut is_any_served = false;
    for kind in schedulers::group_kinds() {
        is_any_served |=
            gathering.read_groups(kind).await.map_err(|error| cluster.cannot_read("pod groups", &error))?;
    }
    if !is_any_served {
        let resources = schedulers::group_kinds().map(Kind::resource).join(" nor ");
        return Err(Failure::cannot_check(
            format!("{} has no PodGroup CRD: it serves neither {resources}", cluster.server),
            "check --context; for pods that no gang scheduler runs, use `nbv diagnose`",
        ));
    }
    // A gang that its queue holds back has no pods by which it could be found.
    gathering.data.gaps.iter_mut().for_each(|gap| gap.affects_verdict |= !selection.names_objects());
    gathering.read_members().await.map_err(|error| cluster.cannot_read("pods", &error))?;
    if gathering.has_unplaced_group() {
        gathering.read_room().await;
    }
    Ok(gathering.finish(analysis::gangs::wanted_logs).await)
}

impl Gathering<'_> {
    /// Reads the gangs of these kinds. What cannot be read becomes a gap.
    pub(super) async fn read_gangs(&mut self, kinds: impl IntoIterator<Item = Kind>) {
        let mut is_any_served = false;
        for kind in kinds {
            match self.read_groups(kind).await {
                Ok(is_served) => is_any_served |= is_served,
                Err(error) => self.cannot_list(&kind.resource(), &error, HIDES_TERMS),
            }
        }
        if is_any_served && let Err(error) = self.read_members().await {
            self.cannot_list("the namespace's pods", &error, "the other members of each gang");
        }
    }

    /// Adds the gangs that no pending pod led to.
    pub(super) async fn read_other_gangs(&mut self) {
        let data = &self.data;
        if data.selection.names_objects() && data.pods.iter().all(|pod| membership(pod).is_none()) {
            return;
        }
        let mut unread = schedulers::group_kinds().to_vec();
        unread.retain(|kind| !data.coverage.complete.contains(kind));
        self.read_gangs(unread).await;
        if self.data.nodes.is_empty() && self.has_unplaced_group() {
            self.read_room().await;
        }
    }

    /// Whether the cluster serves the kind. A refusal is a gap, as the pods alone say much.
    async fn read_groups(&mut self, kind: Kind) -> Result<bool, ApiError> {
        let Err(error) = self.read_every(kind, &self.in_scope(kind)).await else { return Ok(true) };
        // Permissions are checked first, so a kind that is not installed can also look forbidden.
        let is_absent = |groups: Vec<String>| !groups.iter().any(|group| group == kind.group);
        if error.is_not_found() || error.is_forbidden() && self.cluster.groups().await.is_ok_and(is_absent) {
            self.data.coverage.complete.push(kind);
            return Ok(false);
        }
        if !error.is_forbidden() {
            return Err(error);
        }
        self.cannot_list(&kind.resource(), &error, HIDES_TERMS);
        Ok(true)
    }

    /// Membership is an annotation, which no selector can find, so this lists every pod in scope.
    async fn read_members(&mut self) -> Result<(), ApiError> {
        let listing = self.cluster.list_where(&self.in_scope(Kind::POD), |pod: &Pod| membership(pod).is_some()).await?;
        let members = self.items(Kind::POD, listing);
        self.add_pods(members);
        self.read_owners().await;

        let suspects = self.data.pods.iter().filter(|pod| !is_plainly_healthy(pod)).map(Pod::subject);
        let suspects: HashSet<_> = suspects.chain(self.data.objects.iter().map(|it| it.subject())).collect();
        let is_wanted = |event: &Event| event.reason.starts_with("FailedCreate") || suspects.contains(&event.subject());
        if !suspects.is_empty() {
            self.read_more_events(&self.in_scope(Kind::EVENT), is_wanted).await;
        }
        Ok(())
    }

    fn has_unplaced_group(&mut self) -> bool {
        let snapshot = Snapshot::new(std::mem::take(&mut self.data));
        let has_unplaced = gang::has_unplaced_group(&snapshot);
        self.data = snapshot.into_data();
        has_unplaced
    }
}
