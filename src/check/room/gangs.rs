//! The group and the queue that a manifest names, or that a controller would make for it.

use serde_json::{Value, json};

use super::pods::Pending;
use crate::check::field;
use crate::gang::forecast::{Group, Proposal, Queued};
use crate::gang::schedulers::kueue::QUEUE_LABEL;
use crate::gang::schedulers::{KAI_GROUP, membership};
use crate::k8s::{Kind, Meta, Subject};
use crate::workloads;

pub const KAI: &str = "kai-scheduler";
const POLICY: &str = "spec.runPolicy.schedulingPolicy";
const KUEUE_PRIORITY: &str = "kueue.x-k8s.io/priority-class";

/// The group that the pod names, if the scheduler that it asks for would look at that.
pub fn named_group(it: &Pending) -> Option<Subject> {
    let (scheduler, group) = membership(&it.pod).filter(|(it, _)| !it.only_admits() && !it.has_parts())?;
    let is_default = matches!(it.pod.spec.scheduler_name.as_str(), "" | "default-scheduler");
    (!is_default || scheduler.name() == "kubernetes").then_some(group)
}

/// The name of the queue, with its field in the owner.
pub fn queue(it: &Pending) -> Option<(String, String)> {
    let marked = |key| it.marked(key).map(|(name, path)| (name.to_owned(), path));
    let stated = |path: String| Some((field::text(&it.owner.json, &path)?.to_owned(), path));
    match it.pod.spec.scheduler_name.as_str() {
        _ if it.owner.subject.kind == Kind::VOLCANO_JOB => stated("spec.queue".to_owned()),
        KAI => marked("kai.scheduler/queue"),
        "volcano" => stated(format!("{POLICY}.queue"))
            .or_else(|| marked("scheduling.volcano.sh/queue-name"))
            .or_else(|| marked("volcano.sh/queue-name")),
        _ => None,
    }
}

pub fn add_group(first: &Pending, proposal: &mut Proposal) {
    let (Subject { kind, namespace, name }, job) = (&first.owner.subject, &first.owner.json);
    if first.planned.replicas == 0 || !first.pod.spec.node_name.is_empty() {
        return;
    }
    if let Some(subject) = named_group(first).filter(|_| *kind != Kind::VOLCANO_JOB) {
        let may_be_made = workloads::is_operated(*kind) || subject.kind == KAI_GROUP || first.is_nowhere;
        proposal.group = Some(Group { subject, made: None, may_be_made });
        return;
    }
    let replicas: usize = proposal.roles.iter().map(|role| role.replicas).sum();
    let policy = field::get(job, POLICY);
    let stated = match *kind {
        Kind::VOLCANO_JOB => Some(of_volcano_job(job, proposal)),
        _ => field::count(policy, "minAvailable").map(|least| least as usize),
    };
    if let Some(least) = stated {
        proposal.least = least.min(replicas);
        // Volcano drops the roles' minimums when they add up to more than the gang's.
        if proposal.roles.iter().map(|role| role.least).sum::<usize>() > least {
            proposal.roles.iter_mut().for_each(|role| role.least = 0);
        }
    }
    let annotated = first.marked("scheduling.volcano.sh/group-min-member").and_then(|(it, _)| it.parse().ok());
    let of_operator = workloads::is_operated(*kind).then_some(proposal.least);
    let min_member = stated.or(annotated).or(of_operator).unwrap_or(1);
    let mut spec = json!({"minMember": min_member, "queue": queue(first).map(|(name, _)| name)});
    let group_kind = match first.pod.spec.scheduler_name.as_str() {
        _ if *kind == Kind::VOLCANO_JOB => Kind::VOLCANO_GROUP,
        "volcano" => Kind::VOLCANO_GROUP,
        KAI => KAI_GROUP,
        // The operator has a gang scheduler of its own choice, whose queue is not known.
        _ if !policy.is_null() => Kind::COSCHEDULING_GROUP,
        _ => return,
    };
    spec["minResources"] = policy["minResources"].clone();
    spec["networkTopology"] = job["spec"]["networkTopology"].clone();
    spec["priorityClassName"] = first.planned.json["spec"]["priorityClassName"].clone();
    spec["preemptibility"] = first.marked("kai.scheduler/preemptibility").map(|(it, _)| it).into();
    if let Some(fields) = spec.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    let subject = Subject::new(group_kind, namespace, name);
    proposal.group = Some(Group { subject, made: Some(spec), may_be_made: true });
}

/// Sets each task's minimum, and returns the job's.
fn of_volcano_job(job: &Value, proposal: &mut Proposal) -> usize {
    for role in &mut proposal.roles {
        let stated = field::count(job, &format!("spec.tasks[{}].minAvailable", role.name));
        role.least = stated.map_or(role.replicas, |least| role.replicas.min(least as usize));
    }
    let stated = field::count(job, "spec.minAvailable").filter(|least| *least > 0);
    stated.map_or_else(|| proposal.roles.iter().map(|role| role.least).sum(), |least| least as usize)
}

pub fn queued(first: &Pending) -> Option<Queued> {
    first.marked(QUEUE_LABEL)?;
    let label = |key: &str| Some((key.to_owned(), first.marked(key)?.0.to_owned()));
    let meta =
        Meta { labels: [QUEUE_LABEL, KUEUE_PRIORITY].into_iter().filter_map(label).collect(), ..Meta::default() };
    let job = first.owner.subject.clone();
    let is_one_by_one = matches!(job.kind, Kind::DEPLOYMENT | Kind::REPLICA_SET | Kind::DAEMON_SET);
    let partial = first.marked("kueue.x-k8s.io/job-min-parallelism").and_then(|(it, _)| it.parse().ok());
    Some(Queued { job, meta, least: if is_one_by_one { Some(1) } else { partial }, is_one_by_one })
}
