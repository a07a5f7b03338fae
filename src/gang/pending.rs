//! Findings for `nbv diagnose`, from the engine that explains gangs. A lone pod is a gang of one.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::context::GangContext;
use super::explain::explain_gang;
use super::findings::{TaskFinding, task_findings};
use super::fit::{TaskSpec, labels_read_by};
use super::model::Gang;
use super::obstacle::PendingCapacity;
use super::report::GroupState;
use super::schedulers::{self, GroupRef, Scheduler, kueue};
use super::verdict::SchedulerVerdict;
use super::volume_claims::unbound_claims;
use crate::k8s::{Kind, Object, Pod, Subject};
use crate::kubectl::Kubectl;
use crate::rules::{Finding, Suggestion};
use crate::snapshot::{Gap, Snapshot};

/// Explains pending pods. A sweep may hold hundreds, so equal pods share one explanation.
pub struct Scheduling<'a> {
    context: GangContext<'a>,
    by_gang: RefCell<HashMap<Subject, Option<Rc<[TaskFinding]>>>>,
    by_lone_pod: RefCell<HashMap<LonePodKey, Vec<Finding>>>,
}

/// What is known of the gang of a workload that has no pods.
pub enum OwnerGang {
    /// What blocks it, without subjects. Empty while it merely waits.
    Found(Vec<Finding>),
    /// The workload is no scheduler's, or has no group yet.
    Absent,
    Unread(Gap),
}

/// Equal for pods that must have equal findings.
#[derive(PartialEq, Eq, Hash)]
struct LonePodKey {
    task_spec: String,
    verdict: String,
    pending_capacity: Option<PendingCapacity>,
    owner: Option<Subject>,
    /// A bound volume can tie its pod to a node.
    claims: Vec<String>,
    /// A spare member is subject to its gang's queue.
    gang: Option<Subject>,
}

impl<'a> Scheduling<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self { context: GangContext::new(snapshot), by_gang: RefCell::default(), by_lone_pod: RefCell::default() }
    }

    /// What keeps the pod, or its gang, from a node, without subjects. Empty while it merely waits.
    pub fn findings(&self, pod: &Pod) -> Vec<Finding> {
        let Some(pod) = self.context.snapshot.pod(&pod.metadata.namespace, &pod.metadata.name) else {
            return Vec::new();
        };
        let is_gated_by_others = !pod.spec.scheduling_gates.is_empty() && gating_scheduler(pod).is_none();
        if !pod.is_unscheduled() || is_gated_by_others {
            return Vec::new();
        }
        let is_queued = schedulers::group_of_pod(pod).is_some_and(|(scheduler, _)| scheduler.only_admits());
        if is_queued && pod.spec.scheduling_gates.is_empty() {
            let findings = self.lone_findings(pod, None).into_iter();
            return findings.map(|finding| kueue::after_admission(finding, pod, &self.context)).collect();
        }
        let gang = self.context.gang_of(pod);
        if is_queued && gang.and_then(|gang| gang.object).is_none() {
            let obstacles = gang.and_then(|gang| self.obstacles(gang)).unwrap_or_default();
            let finding = obstacles.first().map(|obstacle| obstacle.finding.clone());
            let snapshot = self.context.snapshot;
            return Vec::from_iter(finding.or_else(|| kueue::why_no_workload(snapshot, &pod.subject(), &pod.metadata)));
        }
        let Some(obstacles) = gang.and_then(|gang| self.obstacles(gang)) else {
            return self.lone_findings(pod, gang);
        };
        // A pod's own obstacle comes before those of the rest of its gang.
        let mut obstacles: Vec<&TaskFinding> = obstacles.iter().collect();
        obstacles.sort_by_key(|obstacle| !obstacle.tasks.is_empty() && !obstacle.tasks.contains(&pod.metadata.name));
        obstacles.into_iter().map(|obstacle| obstacle.finding.clone()).collect()
    }

    /// A gated pod has no verdict, so without its group it may be blocked unseen.
    pub fn gap_of_gated(&self, pod: &Pod) -> Option<Gap> {
        let (scheduler, reference) = gating_scheduler(pod)?;
        if self.context.find(scheduler, reference).is_some_and(|gang| gang.object.is_some()) {
            return None;
        }
        if !self.context.knows_groups(scheduler, &pod.metadata.namespace) {
            return Some(unread_group(&format!("{} has a scheduling gate", pod.subject()), scheduler));
        }
        scheduler.only_admits().then(|| kueue::unqueued(self.context.snapshot, &pod.subject(), &pod.metadata))?
    }

    pub fn gang_of_owner(&self, owner: &Object) -> OwnerGang {
        let Some((scheduler, reference)) = schedulers::group_of_owner(owner) else { return OwnerGang::Absent };
        match self.context.find(scheduler, reference) {
            Some(gang) => {
                let obstacles = self.obstacles(gang).unwrap_or_default();
                OwnerGang::Found(obstacles.iter().map(|obstacle| obstacle.finding.clone()).collect())
            }
            None if self.context.knows_groups(scheduler, &owner.metadata.namespace) => OwnerGang::Absent,
            None => OwnerGang::Unread(unread_group(&format!("{} has no pods", owner.subject()), scheduler)),
        }
    }

    /// What keeps the pods of a scheduler's own group from starting.
    pub fn findings_of_group(&self, group: &Subject) -> Vec<Finding> {
        let obstacles = self.context.gangs().find(|gang| gang.subject == *group).and_then(|gang| self.obstacles(gang));
        obstacles.unwrap_or_default().iter().map(|obstacle| obstacle.finding.clone()).collect()
    }

    /// What the findings so far have had to do without, and no read has reported.
    pub fn gap(&self) -> Option<Gap> {
        self.context.skipped_fit()
    }

    /// `None` for a gang that has started.
    fn obstacles(&self, gang: &Gang<'a>) -> Option<Rc<[TaskFinding]>> {
        let explain = || {
            let explanation = explain_gang(gang, &self.context);
            let is_unstarted = matches!(explanation.report.state, GroupState::Blocked | GroupState::Waiting);
            let mut obstacles = is_unstarted.then(|| task_findings(explanation))?;
            let is_gang = gang.spec.min_member > 1 && !gang.is_only_admitted();
            if let Some(TaskFinding { finding, .. }) = obstacles.first_mut().filter(|_| is_gang) {
                // A job's name is shorter than that of the group that was generated for it.
                let owner = gang.object.and_then(|object| object.metadata.owner()).map(|owner| &owner.name);
                let kubectl = Kubectl::new(self.context.snapshot, &gang.subject.namespace);
                let command = kubectl.nbv("podgroup explain", &[owner.unwrap_or(&gang.subject.name)]);
                finding.notes.insert(0, format!("no task of this gang starts until {} can", gang.spec.min_member));
                finding
                    .actions
                    .push(Suggestion::new("for the verdict on every task, and every remedy:").with_command(command));
            }
            Some(obstacles.into())
        };
        self.by_gang.borrow_mut().entry(gang.subject.clone()).or_insert_with(explain).clone()
    }

    /// For a pod of no gang, or one that its running gang can do without.
    fn lone_findings(&self, pod: &'a Pod, gang: Option<&Gang<'a>>) -> Vec<Finding> {
        let verdict = SchedulerVerdict::on(pod, self.context.snapshot);
        // A scheduler that gates a pod for its queue gives no verdict on it.
        if verdict.is_none() && gating_scheduler(pod).is_none_or(|(scheduler, _)| scheduler.only_admits()) {
            return Vec::new();
        }
        let key = self.key_of(pod, gang, verdict);
        if let Some(findings) = self.by_lone_pod.borrow().get(&key) {
            return findings.iter().map(|finding| for_equal_pod(finding.clone(), pod)).collect();
        }
        let obstacles = task_findings(explain_gang(&Gang::alone(pod, gang), &self.context));
        let suits_equal_pods = !obstacles.iter().any(|obstacle| obstacle.patches_pods);
        let findings: Vec<Finding> = obstacles.into_iter().map(|obstacle| obstacle.finding).collect();
        if suits_equal_pods {
            self.by_lone_pod.borrow_mut().insert(key, findings.clone());
        }
        findings
    }

    fn key_of(&self, pod: &Pod, gang: Option<&Gang>, verdict: Option<SchedulerVerdict>) -> LonePodKey {
        let (own_labels, node_set) = (labels_read_by([pod]), self.context.node_set(0).ok());
        let is_read = |key: &str| {
            own_labels.contains(key) || node_set.is_some_and(|node_set| node_set.is_anti_affinity_label(key))
        };
        LonePodKey {
            task_spec: TaskSpec::of(pod, is_read, unbound_claims(pod, &self.context)).key(),
            verdict: verdict.map(|verdict| verdict.quote.text).unwrap_or_default(),
            pending_capacity: PendingCapacity::for_pod(pod, self.context.snapshot),
            owner: pod.metadata.owner().map(|owner| owner.subject(&pod.metadata.namespace)),
            claims: pod.claim_names().map(str::to_owned).collect(),
            gang: gang.map(|gang| gang.subject.clone()),
        }
    }
}

/// A pod without an owner is its own culprit.
fn for_equal_pod(mut finding: Finding, pod: &Pod) -> Finding {
    if let Some(culprit) = finding.culprit.as_mut().filter(|it| it.object.kind == Kind::POD) {
        culprit.object = pod.subject();
    }
    finding
}

fn gating_scheduler(pod: &Pod) -> Option<(&'static dyn Scheduler, GroupRef)> {
    if pod.spec.scheduling_gates.is_empty() {
        return None;
    }
    schedulers::group_of_pod(pod).filter(|(scheduler, _)| schedulers::is_gated_by(*scheduler, pod))
}

fn unread_group(symptom: &str, scheduler: &dyn Scheduler) -> Gap {
    let what = format!("{symptom}, and its {} was not read", scheduler.group_kind().name);
    Gap::new(what, "whether its queue holds it back").affecting_verdict()
}
