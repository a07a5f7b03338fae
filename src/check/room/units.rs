//! Which pods are judged together, and how many of them must run at once.

use serde::Deserialize;

use super::gangs;
use super::pods::Pending;
use crate::check::field;
use crate::check::plan::Submitted;
use crate::check::pods::Timing;
use crate::gang::forecast::{MOST_REPLICAS, Proposal, Role};
use crate::k8s::{Kind, LabelSelector, Pod, Resource, Subject};
use crate::snapshot::Snapshot;
use crate::workloads;

/// Those whose filters nbv knows. Any other may have nodes or resources of its own.
const SCHEDULERS: [&str; 4] = ["", "default-scheduler", "volcano", gangs::KAI];

pub type Unit<'u, 'p> = Vec<&'u Pending<'p>>;

pub fn of<'u, 'p>(pods: Vec<&'u Pending<'p>>) -> Vec<Unit<'u, 'p>> {
    let mut units: Vec<(Option<Subject>, Unit)> = Vec::new();
    for it in pods {
        let is_alone = it.planned.timing == Timing::InTurn
            || it.planned.replicas == 0
            || !it.pod.spec.node_name.is_empty()
            // It starts once the rest runs.
            || it.planned.role == "submitter";
        let key = (!is_alone).then(|| gangs::named_group(it).unwrap_or_else(|| it.owner.subject.clone()));
        match units.iter_mut().find(|(other, _)| key.is_some() && *other == key) {
            Some((_, unit)) => unit.push(it),
            None => units.push((key, vec![it])),
        }
    }
    units.into_iter().map(|(_, unit)| unit).collect()
}

pub fn proposal(unit: &Unit, snapshot: &Snapshot) -> Proposal {
    let (first, roles): (_, Vec<Role>) = (unit[0], unit.iter().map(|it| role(it)).collect());
    let updated: Vec<&Submitted> = unit.iter().map(|it| it.owner).filter(|it| it.live.is_some()).collect();
    let mut proposal = Proposal {
        least: roles.iter().map(|role| role.least).sum(),
        is_per_node: first.owner.subject.kind == Kind::DAEMON_SET,
        is_immediate: first.planned.timing == Timing::AtOnce && first.planned.replicas > 0,
        replaced: updated.into_iter().flat_map(|owner| running_pods(owner, snapshot)).collect(),
        queued: gangs::queued(first).filter(|_| !first.is_nowhere),
        roles,
        ..Proposal::default()
    };
    gangs::add_group(first, &mut proposal);
    let scheduler = first.pod.spec.scheduler_name.as_str();
    let managed_by = ["spec.managedBy", "spec.runPolicy.managedBy"].map(|it| field::text(&first.owner.json, it));
    if managed_by.contains(&Some("kueue.x-k8s.io/multikueue")) {
        proposal.doubt = Some("MultiKueue runs it in another cluster".to_owned());
    } else if !SCHEDULERS.contains(&scheduler) && proposal.group.is_none() && first.pod.spec.node_name.is_empty() {
        proposal.doubt = Some(format!("nbv does not know the rules of scheduler {scheduler}"));
    }
    proposal
}

fn role(it: &Pending) -> Role {
    let replicas = (it.planned.replicas as usize).min(MOST_REPLICAS);
    Role {
        pod: it.pod.clone(),
        name: it.planned.role.clone(),
        owner: it.owner.subject.clone(),
        replicas: replicas.max(1),
        least: if needs_all(it) { replicas } else { 0 },
        may_gain_tolerations: it.planned.is_partial || it.is_gated,
        notes: Vec::new(),
    }
}

/// A service wants all its replicas, and the ranks of a distributed job wait for each other. The pods of any other
/// job can take turns.
fn needs_all(it: &Pending) -> bool {
    let is_set = |path: &str| {
        !matches!(field::get(&it.owner.json, path), serde_json::Value::Null | serde_json::Value::Bool(false))
    };
    let scales_ray = |cluster: &str| is_set(&format!("spec{cluster}.enableInTreeAutoscaling"));
    match it.owner.subject.kind {
        Kind::DEPLOYMENT
        | Kind::REPLICA_SET
        | Kind::STATEFUL_SET
        | Kind::REPLICATION_CONTROLLER
        | Kind::DEPLOYMENT_CONFIG
        | Kind::LEADER_WORKER_SET
        | Kind::INFERENCE_SERVICE
        | Kind::MPI_JOB => true,
        Kind::PYTORCH_JOB => !is_set("spec.elasticPolicy"),
        Kind::TF_JOB => !is_set("spec.enableDynamicWorker"),
        Kind::TRAIN_JOB => it.planned.role == "node",
        Kind::RAY_CLUSTER => !scales_ray(""),
        Kind::RAY_JOB => !scales_ray(".rayClusterSpec"),
        Kind::RAY_SERVICE => !scales_ray(".rayClusterConfig"),
        _ => false,
    }
}

/// The pods that an update would replace.
fn running_pods(owner: &Submitted, snapshot: &Snapshot) -> Vec<Subject> {
    let Subject { kind, namespace, name } = &owner.subject;
    let selector = owner.live.filter(|_| Resource::of(*kind).is_some()).map(|live| &live["spec"]["selector"]);
    let selector =
        selector.and_then(|it| LabelSelector::deserialize(it).ok()).filter(|it| *it != LabelSelector::default());
    let is_its = |pod: &&Pod| match (&selector, workloads::row(*kind).name_label) {
        _ if pod.metadata.namespace != *namespace => false,
        (Some(selector), _) => selector.matches(&pod.metadata.labels),
        (None, Some(label)) => pod.metadata.label(label) == Some(name),
        (None, None) => pod.metadata.name.starts_with(&format!("{name}-")),
    };
    snapshot.pods.iter().filter(is_its).map(Pod::subject).collect()
}
