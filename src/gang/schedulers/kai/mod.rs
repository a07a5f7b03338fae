//! The KAI scheduler. It makes a group from pods that exist already, and the group has no phase.

mod levels;
mod messages;
mod preemption;
mod queue;
mod quota;
mod stale;
mod subgroups;

use std::collections::BTreeMap;

use serde_json::Value;

use self::subgroups::Subgroups;
use super::{GroupRef, Scheduler, owners};
use crate::gang::context::GangContext;
use crate::gang::message::SchedulerMessage;
use crate::gang::model::{Gang, GangPhase, GangSpec};
use crate::gang::obstacle::Obstacle;
use crate::gang::remedy::{Advice, RemedyRank};
use crate::gang::report::QueueState;
use crate::gang::task::Task;
use crate::gang::topology::Topology;
use crate::k8s::{Kind, Object, Pod, Subject};
use crate::rules::causes::{gang, queue::TOPOLOGY};
use crate::rules::{Culprit, Evidence, Finding, Retry};
use crate::snapshot::Snapshot;

pub const GROUP: Kind = Kind::new("scheduling.run.ai", "PodGroup");
const QUEUE: Kind = Kind::new("scheduling.run.ai", "Queue");
const SUBGROUP_LABEL: &str = "kai.scheduler/subgroup-name";
/// A pod with one of these annotations shares a GPU, which its requests do not show.
const GPU_SHARES: [&str; 2] = ["gpu-fraction", "gpu-memory"];
/// The default namespace and `app` label of the pods that hold shared GPUs.
const RESERVATIONS: [&str; 2] = ["kai-resource-reservation", "runai-reservation"];

pub struct Kai;

impl Scheduler for Kai {
    fn name(&self) -> &'static str {
        "kai"
    }

    fn group_kind(&self) -> Kind {
        GROUP
    }

    fn other_kinds(&self) -> &'static [Kind] {
        &[QUEUE]
    }

    /// An installation can choose another namespace and `app` label, but not the pod's name or its other label.
    fn is_reservation(&self, pod: &Pod) -> bool {
        let meta = &pod.metadata;
        RESERVATIONS.iter().any(|&name| meta.namespace == name || meta.label("app") == Some(name))
            || meta.name.starts_with("gpu-reservation-") && meta.label("runai-gpu-group").is_some()
    }

    /// The annotation has no prefix, so others may use it too.
    fn group_of_pod(&self, pod: &Pod) -> Option<GroupRef> {
        let name = pod.metadata.annotation("pod-group-name");
        GroupRef::named(GROUP, pod, name.filter(|_| pod.spec.scheduler_name != "default-scheduler")?)
    }

    fn role_of<'p>(&self, pod: &'p Pod) -> Option<&'p str> {
        pod.metadata.label(SUBGROUP_LABEL)
    }

    fn spec(&self, group: &Object, snapshot: &Snapshot) -> GangSpec {
        GangSpec {
            min_member: Subgroups::of(group).min_member,
            queue: Some(group.text("/spec/queue").to_owned()).filter(|name| !name.is_empty()),
            phase: GangPhase::Unstated,
            condition_message: condition_message(group, snapshot),
            ..GangSpec::default()
        }
    }

    fn counts_succeeded_pods(&self) -> bool {
        false
    }

    fn is_stale(&self, gang: &Gang, snapshot: &Snapshot) -> bool {
        stale::obstacle(gang, snapshot).is_some()
    }

    fn min_per_role(&self, group: &Object, _: usize) -> BTreeMap<String, usize> {
        Subgroups::of(group).required
    }

    fn obstacles<'a>(&self, gang: &Gang<'a>, tasks: &[Task], context: &GangContext<'a>) -> Vec<Obstacle> {
        if let Some(obstacle) = stale::obstacle(gang, context.snapshot) {
            return vec![obstacle];
        }
        let mut obstacles = queue::obstacles(gang, tasks, context);
        obstacles.extend(complaints(gang, tasks).find_map(unknown_subgroup));
        obstacles.extend(complaints(gang, tasks).find_map(unknown_topology));
        obstacles
    }

    fn foresee<'a>(&self, gang: &Gang<'a>, tasks: &[Task], context: &GangContext<'a>) -> Vec<Obstacle> {
        let obstacles = self.obstacles(gang, tasks, context);
        if obstacles.is_empty() { queue::over_ceilings(gang, tasks, context) } else { obstacles }
    }

    fn queue_state<'a>(&self, gang: &Gang<'a>, context: &GangContext<'a>) -> Option<QueueState> {
        queue::state(gang, context)
    }

    fn topology(&self, gang: &Gang, snapshot: &Snapshot) -> Option<Topology> {
        levels::topology(gang.object?, snapshot)
    }

    fn unmodelled(&self, gang: &Gang) -> Option<String> {
        let shares_gpu = |pod: &&Pod| GPU_SHARES.iter().any(|key| pod.metadata.annotation(key).is_some());
        if gang.members.iter().any(shares_gpu) {
            return Some("shares of a GPU".to_owned());
        }
        match gang.object?.metadata.label("kai.scheduler/node-pool") {
            Some(pool) => Some(format!("node pool {pool}")),
            None => Subgroups::of(gang.object?).has_rules.then(|| "the rules in the gang's spec.subGroups".to_owned()),
        }
    }

    fn read_message(&self, _: &str, text: &str, message: &mut SchedulerMessage) {
        messages::read(text, message);
    }

    /// With subgroups, the group's own minimum is ignored.
    fn set_min_member(&self, group: &Object, min_member: usize, snapshot: &Snapshot) -> Option<String> {
        owners::set_min_member(group, min_member, snapshot).filter(|_| group.at("/spec/subGroups/0").is_none())
    }
}

/// There is one condition a node pool, the latest last. A gang that is too small gets only an event.
fn condition_message(group: &Object, snapshot: &Snapshot) -> Option<Evidence> {
    let mut conditions = group.at("/status/schedulingConditions").and_then(Value::as_array).into_iter().flatten();
    let message = conditions.rfind(|it| it["status"] != "False").and_then(|it| it["message"].as_str());
    message.map(|message| Evidence::field("condition UnschedulableOnNodePool", message)).or_else(|| {
        let events = snapshot.events_for(&group.subject(), &group.metadata.uid, None);
        events
            .into_iter()
            .rfind(|event| matches!(event.reason.as_str(), "NotReady" | "Unschedulable"))
            .map(Evidence::event)
    })
}

/// What KAI says of the gang now. The group's condition lingers, so it counts only where no pod waits.
fn complaints<'t>(gang: &'t Gang, tasks: &'t [Task]) -> impl Iterator<Item = &'t Evidence> {
    let of_group = gang.spec.condition_message.iter().filter(|_| tasks.is_empty());
    tasks.iter().filter_map(|task| Some(&task.verdict.as_ref()?.quote)).chain(of_group)
}

fn unknown_subgroup(quote: &Evidence) -> Option<Obstacle> {
    let name = messages::unknown_subgroup(&quote.text)?;
    let summary = format!("a pod is in subgroup {name}, which the gang does not have");
    let finding = Finding::new(gang::MISCONFIGURED, summary).detail("subgroup").quoting(quote.clone());
    let advice = format!("Correct the pod's label {SUBGROUP_LABEL}, or add that subgroup to the PodGroup.");
    Some(Obstacle::new(finding, [Advice::unchecked(RemedyRank::Correct, advice)]))
}

fn unknown_topology(quote: &Evidence) -> Option<Obstacle> {
    let (name, level) = messages::unknown_topology(&quote.text)?;
    let fault = level.map_or_else(|| "does not exist".to_owned(), |level| format!("has no level {level}"));
    let finding = Finding::new(TOPOLOGY, format!("the gang asks for topology {name}, which {fault}"))
        .retry(Retry::Futile("the gang and the topology are the same"))
        .blaming(Culprit::new(Subject::new(levels::KIND, "", name)))
        .quoting(quote.clone());
    let advice = format!("Correct the job's topology constraint, or define it in Topology {name}.");
    Some(Obstacle::new(finding, [Advice::unchecked(RemedyRank::Correct, advice)]))
}
