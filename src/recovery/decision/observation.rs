//! One look at a workload: how it stands, and the raw objects that a write would start from.

use super::focus::is_staying;
use super::kueue::{self, Admission};
use super::target::pods_under;
use super::{Class, PodToDelete, RecoveryTarget, job_rerun, successor};
use crate::analysis::{Analyzer, Assessment, Health, unproven_restart};
use crate::k8s::{Kind, Manifest, Object, Pod, Subject};
use crate::recovery::history::{HISTORY, History};
use crate::rules::Finding;
use crate::rules::causes::{UNKNOWN, node};
use crate::snapshot::{Gap, Snapshot};
use crate::strategy::run;
use crate::workloads;

pub struct Observation {
    pub snapshot: Snapshot,
    /// What holds the history and the claim.
    pub anchor: Manifest,
    /// What runs now: the anchor itself, or another run of its line.
    pub current: Manifest,
    /// What else bears on a failed run's rerun: its CronJob's other Jobs, its Kueue Workload and its PodGroups.
    pub related: Vec<Object>,
    pub health: Health,
    pub findings: Vec<Finding>,
    /// What its health leaves unchecked.
    pub gaps: Vec<Gap>,
    /// What has made its failure history, such as a later run's success.
    pub superseded: Option<String>,
}

impl Observation {
    /// `None` if the snapshot is not of `current`, which changed or was replaced between the two reads.
    pub fn new(target: &RecoveryTarget, snapshot: Snapshot, anchor: Manifest, current: Manifest) -> Option<Self> {
        let Assessment { health, findings, gaps, superseded_by, .. } = assess(target, &snapshot, &current)?;
        let rerun = successor::superseded_by(&anchor.meta).map(|rerun| format!("{rerun} succeeded"));
        let superseded = rerun.or(superseded_by);
        Some(Self { snapshot, anchor, current, related: Vec::new(), health, findings, gaps, superseded })
    }

    /// A successor carries a copy, which is all that is left once its origin is deleted.
    pub fn history(&self) -> Result<History, String> {
        Ok(History::of(&self.anchor.meta)?.longer(History::of(&self.current.meta)?))
    }

    pub fn history_holders(&self) -> impl Iterator<Item = &Manifest> {
        let successor = Some(&self.current).filter(|current| current.meta.uid != self.anchor.meta.uid);
        successor.into_iter().chain([&self.anchor]).filter(|object| object.meta.annotation(HISTORY).is_some())
    }

    /// For a pod that has no node, the snapshot also holds every pod that takes room in the cluster.
    pub fn own_pods(&self) -> impl Iterator<Item = &Pod> {
        let Subject { kind, namespace, name } = self.current.subject();
        let itself = self.snapshot.pod(&namespace, &name).filter(|_| kind == Kind::POD);
        let owner = self.snapshot.object(&self.current.subject());
        owner.into_iter().flat_map(|owner| pods_under(&self.snapshot, owner)).chain(itself)
    }

    pub fn failing_pods(&self) -> Vec<&Pod> {
        let mut subjects: Vec<&Subject> = self.findings.iter().flat_map(|finding| &finding.subjects).collect();
        subjects.sort();
        subjects.dedup();
        let pods = subjects.into_iter().filter(|subject| subject.kind == Kind::POD);
        pods.filter_map(|subject| self.snapshot.pod(&subject.namespace, &subject.name)).collect()
    }

    /// Whether the container that `finding` is about is running again, and may get through this time.
    pub fn is_restarted(&self, finding: &Finding) -> bool {
        let pods = self.failing_pods().into_iter().filter(|pod| finding.subjects.contains(&pod.subject()));
        pods.flat_map(|pod| PodToDelete::of(pod).running).any(|name| finding.failed_container == Some(name))
    }

    /// The run that a failed Job's CronJob has going now, be it scheduled or started by hand.
    pub fn other_active_run(&self) -> Option<&str> {
        let cron_job = job_rerun::cron_job_of(&self.current.meta)?;
        let others = self.related.iter().filter(|job| job.metadata.uid != self.current.meta.uid);
        others.filter(|job| job_rerun::is_active_run(job, &cron_job.uid)).map(|job| job.metadata.name.as_str()).next()
    }

    /// `None` unless Kueue manages the run.
    pub fn admission(&self) -> Option<Admission<'_>> {
        Admission::of(&self.current, &self.related)
    }

    /// Whether the run waits for Kueue to admit it.
    pub fn is_queued(&self) -> bool {
        let current: Object = self.current.view();
        workloads::is_suspended(&current) && !workloads::phase(&current).has_ended() && kueue::manages(&self.current)
    }

    /// Whether the run is about to fail over `finding`. A Job says so only once its last pod is gone.
    pub fn is_ending(&self, finding: &Finding) -> bool {
        let current: Object = self.current.view();
        current.condition("FailureTarget").is_some_and(|condition| condition.is_true())
            || run::will_fail(&current, finding)
    }

    /// Whether the owner has all the replicas that it wants without any of the picked ones.
    pub fn has_dropped_picked_pods(&self, target: &RecoveryTarget) -> bool {
        let staying: Vec<&Pod> = self.own_pods().filter(|pod| is_staying(self.current.kind, pod)).collect();
        let wanted = self.current.json["spec"]["replicas"].as_u64();
        target.class.has_focus()
            && staying.iter().all(|pod| target.is_bystander(pod))
            && wanted.is_some_and(|wanted| staying.len() as u64 >= wanted)
    }

    /// Describes a container that is running again, and may be about to end as it did before.
    pub fn unproven_restart(&self, target: &RecoveryTarget) -> Option<String> {
        let mut pods = self.own_pods().filter(|pod| !target.is_bystander(pod) && is_staying(self.current.kind, pod));
        pods.find_map(|pod| unproven_restart(&self.snapshot, pod))
    }

    /// Changes whenever a container restarts.
    pub fn restarts(&self, target: &RecoveryTarget) -> i64 {
        let pods = self.own_pods().filter(|pod| !target.is_bystander(pod));
        pods.flat_map(|pod| pod.status.all_containers()).map(|status| status.restart_count).fold(0, i64::saturating_add)
    }
}

fn assess(target: &RecoveryTarget, snapshot: &Snapshot, current: &Manifest) -> Option<Assessment> {
    let (analyzer, subject) = (Analyzer::new(snapshot), current.subject());
    let judged = snapshot.meta(&subject).filter(|meta| meta.uid == current.meta.uid)?;
    // A pod is deleted as `current` shows it, so that must be the very version that is judged.
    if current.kind == Kind::POD && judged.resource_version != current.meta.resource_version {
        return None;
    }
    Some(match target.class {
        _ if current.kind == Kind::POD => analyzer.pod(snapshot.pod(&subject.namespace, &subject.name)?),
        Class::Replicas { .. } => assess_replicas(target, &analyzer, current.kind, snapshot.object(&subject)?),
        _ => analyzer.object(snapshot.object(&subject)?),
    })
}

/// Judges by the pods that are meant to stay. The owner's status still speaks of those that they replace.
fn assess_replicas(target: &RecoveryTarget, analyzer: &Analyzer, kind: Kind, owner: &Object) -> Assessment {
    let mut whole = analyzer.object(owner);
    if whole.health == Health::Succeeded {
        return Assessment::new(Health::Succeeded);
    }
    let staying = pods_under(analyzer.snapshot, owner).filter(|pod| !target.is_bystander(pod) && is_staying(kind, pod));
    let pods: Vec<Assessment> =
        staying.map(|pod| analyzer.pod(pod)).filter(|pod| pod.superseded_by.is_none()).collect();
    let findings: Vec<Finding> = pods.iter().flat_map(|pod| pod.findings.clone()).collect();
    if !findings.is_empty() {
        return Assessment { findings, ..Assessment::new(Health::Failing) };
    }
    if let Some(Health::InProgress(doing)) =
        pods.iter().map(|pod| &pod.health).find(|it| matches!(it, Health::InProgress(_)))
    {
        return Assessment::new(Health::InProgress(format!("waiting for a pod that is {doing}")));
    }
    if let Some(pod) = pods.into_iter().next().filter(|_| target.class.has_focus()) {
        return pod;
    }
    if whole.findings.is_empty() && !target.class.has_focus() {
        return whole;
    }
    // A stalled rollout stays marked so until its new pods are Ready.
    let is_recovering = owner.metadata.annotation(HISTORY).is_some();
    whole.findings.retain(|finding| {
        let is_owners = finding.subjects.iter().all(|subject| subject.kind != Kind::POD);
        is_owners && !(is_recovering && finding.cause == UNKNOWN)
            || finding.cause == node::LOST && !target.class.has_focus()
    });
    Assessment { findings: whole.findings, ..Assessment::new(Health::in_progress("replacing its pods")) }
}
