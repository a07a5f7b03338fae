//! Volcano's PodGroup and Job.

use std::collections::BTreeMap;

use serde_json::json;

use super::{Scheduler, count_at, patch, volcano_queue};
use crate::gang::context::GangContext;
use crate::gang::group::{GangSpec, Group, Phase};
use crate::gang::obstacle::Blocker;
use crate::gang::task::Task;
use crate::k8s::{Kind, Object, Pod, api_structs};
use crate::rules::Evidence;
use crate::snapshot::Snapshot;

const GROUP_ANNOTATION: &str = "scheduling.k8s.io/group-name";
const ROLE_KEY: &str = "volcano.sh/task-spec";
/// More than any real job has, and few enough to hold in memory whatever a file claims.
const MAX_PLANNED_PODS: usize = 20_000;

api_structs! {
    pub struct JobTask {
        pub name: String,
        pub replicas: u32,
        pub template: Pod,
    }
}

pub struct Volcano;

impl Scheduler for Volcano {
    fn name(&self) -> &'static str {
        "volcano"
    }

    fn group_kind(&self) -> Kind {
        Kind::VOLCANO_GROUP
    }

    fn queue_kind(&self) -> Option<Kind> {
        Some(Kind::VOLCANO_QUEUE)
    }

    fn group_of<'p>(&self, pod: &'p Pod) -> Option<&'p str> {
        pod.metadata.annotation(GROUP_ANNOTATION)
    }

    fn role_of<'p>(&self, pod: &'p Pod) -> Option<&'p str> {
        pod.metadata.annotation(ROLE_KEY).or(pod.metadata.label(ROLE_KEY))
    }

    fn spec(&self, group: &Object, snapshot: &Snapshot) -> GangSpec {
        let min_per_role: BTreeMap<String, u32> = group.read("/spec/minTaskMember").unwrap_or_default();
        let queue = Some(group.text("/spec/queue")).filter(|name| !name.is_empty());
        GangSpec {
            min_member: count_at(group, "/spec/minMember"),
            min_per_role: min_per_role.into_iter().map(|(role, least)| (role, least as usize)).collect(),
            min_resources: group.read("/spec/minResources").unwrap_or_default(),
            queue: Some(queue.unwrap_or("default").to_owned()),
            phase: match group.text("/status/phase") {
                "" | "Pending" => Phase::Unadmitted,
                "Running" => Phase::Running,
                "Completed" => Phase::Completed,
                _ => Phase::Admitted,
            },
            condition_message: condition_message(group, snapshot),
        }
    }

    fn planned_pods(&self, group: &Object, snapshot: &Snapshot) -> Vec<Pod> {
        let Some(job) = job_of(group, snapshot) else { return Vec::new() };
        let tasks: Vec<JobTask> = job.read("/spec/tasks").unwrap_or_default();
        let pods = tasks.iter().flat_map(|task| (0..task.replicas).map(move |index| planned_pod(job, task, index)));
        pods.take(MAX_PLANNED_PODS).collect()
    }

    fn blockers<'a>(&self, group: &Group<'a>, tasks: &[Task], context: &GangContext<'a>) -> Vec<Blocker> {
        volcano_queue::blockers(group, tasks, context)
    }

    /// A Job's controller would undo a change to the group itself.
    fn set_min_member(&self, group: &Object, min_member: usize, snapshot: &Snapshot) -> String {
        match job_of(group, snapshot) {
            Some(job) => patch(Kind::VOLCANO_JOB, job, &json!({"spec": {"minAvailable": min_member}}), snapshot),
            None => patch(Kind::VOLCANO_GROUP, group, &json!({"spec": {"minMember": min_member}}), snapshot),
        }
    }
}

fn job_of<'a>(group: &Object, snapshot: &'a Snapshot) -> Option<&'a Object> {
    snapshot.owner(&group.metadata).filter(|owner| owner.is(Kind::VOLCANO_JOB))
}

/// A group without pods has no condition since Volcano 1.12, only events.
fn condition_message(group: &Object, snapshot: &Snapshot) -> Option<Evidence> {
    let condition = group.condition("Unschedulable").filter(|it| it.is_true() && !it.message.is_empty());
    condition.map(|condition| Evidence::field("condition Unschedulable", condition.message)).or_else(|| {
        let events = snapshot.events_of(&group.subject(), &group.metadata.uid);
        events.into_iter().rfind(|event| event.reason == "Unschedulable").map(Evidence::event)
    })
}

/// The pod that the Job's controller would make.
fn planned_pod(job: &Object, task: &JobTask, index: u32) -> Pod {
    let mut pod = task.template.clone();
    pod.metadata.name = format!("{}-{}-{index}", job.metadata.name, task.name);
    pod.metadata.namespace.clone_from(&job.metadata.namespace);
    pod.metadata.labels.insert("volcano.sh/job-name".to_owned(), job.metadata.name.clone());
    pod.metadata.labels.insert(ROLE_KEY.to_owned(), task.name.clone());
    pod
}
