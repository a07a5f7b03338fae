//! The revisions of one workload, each with its template and its pods, as far as they were read.

use std::cell::OnceCell;
use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{REVISION, track_record};
use crate::analysis::workloads::replicas::is_unobserved;
use crate::k8s::{Container, Kind, Object, Pod, Subject};
use crate::kubectl::Kubectl;
use crate::rules::ChangedField;
use crate::snapshot::{Need, Query, Snapshot};
use crate::workloads::revised_template;

const FOR_REVISIONS: Need = Need::new("what changed since a revision that worked");
const HASH: &str = "controller-revision-hash";
/// Without a readiness probe, a crash loop is Ready between its crashes.
const SETTLED_AFTER: SignedDuration = SignedDuration::from_mins(5);

pub struct History<'a> {
    pub snapshot: &'a Snapshot,
    pub subject: Subject,
    /// A file may hold a Deployment's ReplicaSets without it.
    pub workload: Option<&'a Object>,
    /// Oldest first, and the current one last.
    revisions: Vec<Revision<'a>>,
    working: OnceCell<Option<(usize, String)>>,
}

pub struct Revision<'a> {
    /// Of its ReplicaSet or ControllerRevision.
    pub name: String,
    pub number: Option<i64>,
    pub record: Option<&'a Object>,
    pub pods: Vec<&'a Pod>,
    /// Those of `pods` that are Ready, and stay so.
    pub sound: Vec<&'a Pod>,
}

impl<'a> History<'a> {
    /// `None` if there is only one revision, or nothing tells which is the current one.
    pub fn of(snapshot: &'a Snapshot, subject: &Subject, failing: &HashSet<Subject>) -> Option<Self> {
        let workload = snapshot.object(subject);
        let kind = record_kind(subject);
        if let Some(workload) = workload {
            let meta = &workload.metadata;
            // Until its controller has seen the latest change, the revisions are out of date.
            if is_unobserved(workload) || meta.generation == 1 || meta.annotation(REVISION) == Some("1") {
                return None;
            }
            for kind in [kind, Kind::POD] {
                snapshot.ask(Query::Descendants { owner: subject.clone(), kind }, FOR_REVISIONS);
            }
        }
        let is_its = |record: &&Object| {
            record.metadata.owner().is_some_and(|owner| owner.subject(&record.metadata.namespace) == *subject)
        };
        let records: Vec<&Object> = match workload {
            Some(workload) => snapshot.child_objects(workload).filter(|child| child.is(kind)).collect(),
            None => snapshot.objects_of(kind).filter(is_its).collect(),
        };
        let mut revisions: Vec<Revision> = records.into_iter().map(|it| Revision::recorded(snapshot, it)).collect();
        for pod in snapshot.pods_naming(subject) {
            let name = revision_name(subject, pod)?;
            let known = revisions.iter().position(|revision| revision.name == name).unwrap_or(revisions.len());
            if known == revisions.len() {
                revisions.push(Revision { name, number: None, record: None, pods: Vec::new(), sound: Vec::new() });
            }
            revisions[known].pods.push(pod);
        }
        for revision in &mut revisions {
            let settled = revision.pods.iter().copied().filter(|pod| is_settled(snapshot, pod));
            revision.sound = settled.filter(|pod| !failing.contains(&pod.subject())).collect();
        }
        let target = workload.map_or("", |workload| workload.text("/status/updateRevision"));
        if !target.is_empty() && revisions.iter().all(|revision| revision.name != target) {
            let name = target.to_owned();
            revisions.push(Revision { name, number: None, record: None, pods: Vec::new(), sound: Vec::new() });
        }
        revisions.sort_by_cached_key(|it| (it.name == target, it.number, it.newest_pod()));
        let latest = workload.and_then(|workload| workload.metadata.annotation(REVISION)?.parse().ok());
        let current = revisions.last_mut()?;
        if current.number.is_some() && current.number < latest {
            return None;
        }
        current.number = current.number.or(latest);
        if let [first, Revision { number: Some(2), .. }] = revisions.as_mut_slice() {
            first.number = Some(1);
        }
        let history = Self { snapshot, subject: subject.clone(), workload, revisions, working: OnceCell::new() };
        Some(history).filter(|history| !history.older().is_empty())
    }

    pub fn all(&self) -> &[Revision<'a>] {
        &self.revisions
    }

    pub fn current(&self) -> &Revision<'a> {
        &self.revisions[self.revisions.len() - 1]
    }

    pub fn older(&self) -> &[Revision<'a>] {
        &self.revisions[..self.revisions.len() - 1]
    }

    pub fn is_current(&self, revision: &Revision) -> bool {
        revision.name == self.current().name
    }

    /// What fails in the workload itself, such as creating pods, fails in its current revision.
    pub fn revision_of(&self, failing: &Subject) -> Option<&Revision<'a>> {
        let name = match self.snapshot.pod(&failing.namespace, &failing.name) {
            Some(pod) if failing.kind == Kind::POD => revision_name(&self.subject, pod)?,
            _ if failing.kind == Kind::REPLICA_SET => failing.name.clone(),
            _ => return Some(self.current()),
        };
        self.revisions.iter().find(|revision| revision.name == name)
    }

    /// The latest older revision that is known to have worked, and what shows it.
    pub fn working(&self) -> Option<(&Revision<'a>, &str)> {
        let (position, proof) = self.working.get_or_init(|| track_record::last_working(self)).as_ref()?;
        Some((&self.revisions[*position], proof))
    }

    /// How the current revision differs from `old`, and whether the whole templates were there to compare.
    pub fn changes_since(&self, old: &Revision) -> (Vec<ChangedField>, bool) {
        if let Some((before, after)) = old.template().zip(self.current().template()) {
            let is_described = old.record.is_some_and(|record| record.metadata.uid.is_empty());
            return (ChangedField::between(before, after), !is_described);
        }
        let outlines = old.pods.first().zip(self.current().pods.first());
        (outlines.map(|(old, new)| ChangedField::between(&outline(old), &outline(new))).unwrap_or_default(), false)
    }

    pub fn text(&self, pointer: &str) -> &str {
        self.workload.map_or("", |workload| workload.text(pointer))
    }

    /// Whether its controller leaves a pod that is not Ready as it is, whatever the template says by now.
    pub fn keeps_broken_pods(&self) -> bool {
        self.text("/spec/updateStrategy/type") == "OnDelete"
            || self.subject.kind == Kind::STATEFUL_SET && self.text("/spec/podManagementPolicy") != "Parallel"
    }

    pub fn kubectl(&self) -> Kubectl<'_> {
        Kubectl::new(self.snapshot, &self.subject.namespace)
    }
}

impl<'a> Revision<'a> {
    fn recorded(snapshot: &'a Snapshot, record: &'a Object) -> Self {
        // A saved snapshot keeps only the ControllerRevisions that were looked up.
        snapshot.ask_for(&record.subject(), None);
        let number = record.number("/spec/revision").or_else(|| record.metadata.annotation(REVISION)?.parse().ok());
        let pods = snapshot.child_pods(record).collect();
        Self { name: record.metadata.name.clone(), number, record: Some(record), pods, sound: Vec::new() }
    }

    fn template(&self) -> Option<&'a Value> {
        let record = self.record?;
        record.spec.pointer(revised_template(record.kind())?).filter(|template| template["spec"].is_object())
    }

    pub fn created(&self) -> Option<Timestamp> {
        self.record?.metadata.creation_timestamp
    }

    fn newest_pod(&self) -> Option<Timestamp> {
        self.pods.iter().filter_map(|pod| pod.metadata.creation_timestamp).max()
    }

    /// `revision 3`, or its name where the input does not number it.
    pub fn title(&self) -> String {
        format!("revision {}", self.number.map_or(self.name.clone(), |number| number.to_string()))
    }
}

pub fn record_kind(workload: &Subject) -> Kind {
    if workload.kind == Kind::DEPLOYMENT { Kind::REPLICA_SET } else { Kind::CONTROLLER_REVISION }
}

fn revision_name(workload: &Subject, pod: &Pod) -> Option<String> {
    let meta = &pod.metadata;
    match meta.owner()?.kind() {
        Kind::REPLICA_SET => Some(meta.owner()?.name.clone()),
        Kind::STATEFUL_SET => meta.label(HASH).map(str::to_owned),
        _ => Some(format!("{}-{}", workload.name, meta.label(HASH).or(meta.label("pod-template-hash"))?)),
    }
}

fn is_settled(snapshot: &Snapshot, pod: &Pod) -> bool {
    let crashes = pod.status.all_containers().filter(|status| status.restart_count > 1);
    let last_crash = crashes.filter_map(|status| status.last_state.terminated.as_ref()?.finished_at).max();
    pod.is_ready() && snapshot.age(last_crash).is_none_or(|age| age > SETTLED_AFTER)
}

/// What every source keeps of every pod, and admission treats alike in all of a workload's.
fn outline(pod: &Pod) -> Value {
    let list = |containers: &[Container]| -> Value {
        containers.iter().map(|it| json!({"name": it.name, "image": it.image, "resources": it.resources})).collect()
    };
    let spec = &pod.spec;
    json!({"spec": {"initContainers": list(&spec.init_containers), "containers": list(&spec.containers),
        "nodeSelector": spec.node_selector}})
}
