//! A gang, in terms that do not depend on its scheduler.

use std::collections::BTreeMap;

use jiff::SignedDuration;

use super::fit::Quorum;
use super::report::{GroupState, TaskState};
use super::schedulers::Scheduler;
use super::task::Task;
use super::verdict::SchedulerVerdict;
use crate::k8s::is_plainly_healthy;
use crate::k8s::{Kind, Meta, Object, Pod, Resources, Subject};
use crate::rules::Evidence;
use crate::snapshot::{Selection, Snapshot};

/// How long controllers and schedulers get to catch up with a new gang.
const NEW_GANG_GRACE: SignedDuration = SignedDuration::from_secs(60);

#[derive(Clone)]
pub struct Gang<'a> {
    /// `None` for a pod that is scheduled alone.
    pub scheduler: Option<&'static dyn Scheduler>,
    pub subject: Subject,
    /// `None` if the gang is known only from the pods that name it.
    pub object: Option<&'a Object>,
    pub members: Vec<&'a Pod>,
    pub spec: GangSpec,
    pub min_per_role: BTreeMap<String, usize>,
}

/// What a group's own object says.
#[derive(Clone, Default)]
pub struct GangSpec {
    pub min_member: usize,
    pub min_resources: Resources,
    pub queue: Option<String>,
    pub phase: GangPhase,
    /// The scheduler's latest complaint, which may linger after the gang has started.
    pub condition_message: Option<Evidence>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum GangPhase {
    /// Its queue has not let it in.
    Unadmitted,
    #[default]
    Admitted,
    Running,
    Completed,
}

impl<'a> Gang<'a> {
    /// A gang of which only the name is known yet.
    pub fn named(scheduler: &'static dyn Scheduler, subject: Subject) -> Self {
        let (spec, min_per_role) = Default::default();
        Self { scheduler: Some(scheduler), subject, object: None, members: Vec::new(), spec, min_per_role }
    }

    /// A gang of one. If the pod is a spare member of a running `gang`, it is still subject to that gang's queue.
    pub fn alone(pod: &'a Pod, gang: Option<&Self>) -> Self {
        let gang = gang.filter(|gang| gang.object.is_some());
        let spec =
            GangSpec { min_member: 1, queue: gang.and_then(|gang| gang.spec.queue.clone()), ..GangSpec::default() };
        let (scheduler, object) = (gang.and_then(|gang| gang.scheduler), gang.and_then(|gang| gang.object));
        Self { scheduler, subject: pod.subject(), object, members: vec![pod], spec, min_per_role: BTreeMap::new() }
    }

    pub fn role_of(&self, pod: &Pod) -> String {
        self.scheduler.and_then(|scheduler| scheduler.role_of(pod)).unwrap_or_default().to_owned()
    }

    pub fn tasks(&self, snapshot: &Snapshot) -> Vec<Task<'a>> {
        let task = |&pod: &&'a Pod| Task {
            name: if self.subject.kind == Kind::POD { "the pod".to_owned() } else { pod.metadata.name.clone() },
            role: self.role_of(pod),
            pod: Some(pod),
            verdict: SchedulerVerdict::on(pod, snapshot),
        };
        self.members.iter().map(task).collect()
    }

    /// The gang's minimums, against those of `tasks` that count toward them.
    pub fn quorum_of<'t>(&self, tasks: impl IntoIterator<Item = &'t Task<'t>>) -> Quorum {
        let mut quorum = Quorum::new(self.spec.min_member.max(1), self.min_per_role.clone());
        tasks.into_iter().filter(|task| task.counts_toward_minimum()).for_each(|task| quorum.count(&task.role, 1));
        quorum
    }

    pub fn scheduled(&self, tasks: &[Task]) -> Quorum {
        self.quorum_of(tasks.iter().filter(|task| task.state() == TaskState::Scheduled))
    }

    /// Running or completed, by the phase and the pods alone: conditions linger.
    pub fn started_state(&self, tasks: &[Task]) -> Option<GroupState> {
        let has_quorum = self.scheduled(tasks).short() == 0;
        let has_ended = !self.members.is_empty() && self.members.iter().all(|pod| pod.is_finished());
        // The phase lags when members are replaced, but only a full set of pods can show that.
        let is_regrouping = self.quorum_of(tasks).short() == 0 && !has_quorum;
        match self.spec.phase {
            // A rerun may use the group of the run before.
            GangPhase::Completed if !tasks.iter().any(|task| task.is_pending() && task.counts_toward_minimum()) => {
                Some(GroupState::Completed)
            }
            _ if has_ended && self.members.len() >= self.spec.min_member => Some(GroupState::Completed),
            GangPhase::Running if !is_regrouping => Some(GroupState::Running),
            _ => has_quorum.then_some(GroupState::Running),
        }
    }

    /// The group's own metadata, then its members'.
    pub fn metadata(&self) -> impl Iterator<Item = &'a Meta> {
        self.object.map(|object| &object.metadata).into_iter().chain(self.members.iter().map(|pod| &pod.metadata))
    }

    pub fn ask_for_owners(&self, snapshot: &Snapshot, may_be_failing: bool) {
        let members = self.members.iter().filter(|pod| !is_plainly_healthy(pod)).map(|pod| &pod.metadata);
        let own = self.object.map(|object| &object.metadata);
        own.into_iter().chain(members).for_each(|meta| snapshot.ask_for_owners(meta, may_be_failing));
    }

    pub fn workload(&self, snapshot: &Snapshot) -> Option<Subject> {
        self.metadata().find_map(|meta| snapshot.top_owner(meta).filter(|owner| owner.kind != Kind::POD))
    }

    /// The group, or its latest member, was created moments ago.
    pub fn is_new(&self, snapshot: &Snapshot) -> bool {
        let newest = self.metadata().filter_map(|meta| meta.creation_timestamp).max();
        snapshot.age(newest).is_some_and(|age| age < NEW_GANG_GRACE)
    }

    /// Whether `name` is the group's own, that of a member, or that of an owner of either.
    pub fn answers_to(&self, name: &str, snapshot: &Snapshot) -> bool {
        let is_named = |meta: &Meta| meta.name == name || meta.owner().is_some_and(|owner| owner.name == name);
        self.subject.name == name
            || self.metadata().any(is_named)
            || self.workload(snapshot).is_some_and(|workload| workload.name == name)
    }

    pub fn is_selected(&self, snapshot: &Snapshot) -> bool {
        let Selection { targets, labels, .. } = &snapshot.selection;
        let mut names = targets.iter().map(|target| target.name.as_deref());
        snapshot.selection.covers_namespace(&self.subject.namespace)
            && (targets.is_empty() || names.any(|name| name.is_none_or(|name| self.answers_to(name, snapshot))))
            && labels.as_ref().is_none_or(|labels| self.metadata().any(|meta| labels.matches(&meta.labels)))
    }
}
