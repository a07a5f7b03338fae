//! Plugs in an adapter that works as Kueue does: it suspends Jobs, gates pods, and has no pod name its group.

use std::cell::Cell;

use serde_json::{Value, json};

use super::*;
use crate::analysis::{self, Diagnosis, Health};
use crate::gang::model::GangPhase;
use crate::gang::remedy::{Advice, RemedyRank};
use crate::gang::report::GroupState;
use crate::rules::Finding;
use crate::rules::causes::queue;
use crate::snapshot::{Answer, ClusterData, Lookup, Need, Query};
use crate::workloads;

thread_local! {
    /// An adapter besides those in `ALL`, for the test on this thread.
    pub static PLUGGED_IN: Cell<Option<&'static dyn Scheduler>> = const { Cell::new(None) };
}

const WORKLOAD: Kind = Kind::new("queues.example", "Workload");
const LOCAL_QUEUE: Kind = Kind::new("queues.example", "LocalQueue");
const QUEUE_LABEL: &str = "queues.example/queue-name";
const GROUP_LABEL: &str = "queues.example/pod-group-name";
const GATE: &str = "queues.example/admission";

struct Queueing;

impl Scheduler for Queueing {
    fn name(&self) -> &'static str {
        "queueing"
    }

    fn group_kind(&self) -> Kind {
        WORKLOAD
    }

    fn other_kinds(&self) -> &'static [Kind] {
        &[LOCAL_QUEUE]
    }

    fn scheduling_gates(&self) -> &'static [&'static str] {
        &[GATE]
    }

    fn group_of_pod(&self, pod: &Pod) -> Option<GroupRef> {
        pod.metadata.label(QUEUE_LABEL)?;
        let named = pod.metadata.label(GROUP_LABEL).and_then(|name| GroupRef::named(WORKLOAD, pod, name));
        named.or_else(|| Some(GroupRef::OwnedBy(pod.subject())))
    }

    fn group_of_owner(&self, owner: &Object) -> Option<GroupRef> {
        owner.metadata.label(QUEUE_LABEL).map(|_| GroupRef::OwnedBy(owner.subject()))
    }

    fn spec(&self, group: &Object, _: &Snapshot) -> GangSpec {
        GangSpec {
            min_member: count_at(group, "/spec/podSets/0/count"),
            queue: Some(group.text("/spec/queueName").to_owned()),
            phase: GangPhase::Unadmitted,
            ..GangSpec::default()
        }
    }

    fn planned_pods(&self, group: &Object, snapshot: &Snapshot) -> Vec<Pod> {
        snapshot.owner(&group.metadata).into_iter().flat_map(workloads::planned_pods).map(|(_, pod)| pod).collect()
    }

    fn obstacles<'a>(&self, gang: &Gang<'a>, _: &[Task], context: &GangContext<'a>) -> Vec<Obstacle> {
        let Some(name) = &gang.spec.queue else { return Vec::new() };
        let subject = Subject::new(LOCAL_QUEUE, &gang.subject.namespace, name);
        if context.snapshot.ask_for(&subject, Need::new("whether the queue exists")) != Lookup::Absent {
            return Vec::new();
        }
        let finding = Finding::new(queue::MISSING, format!("LocalQueue {name} does not exist"));
        vec![Obstacle::new(finding, [Advice::unchecked(RemedyRank::Queue, "Create it.")])]
    }

    fn summary(&self, counts: &TaskCounts) -> String {
        format!("{} to admit", counts.min_member)
    }
}

fn suspended_job(labels: Value) -> Value {
    let container = json!({"name": "main", "resources": {"requests": {"cpu": "3"}}});
    json!({"apiVersion": "batch/v1", "kind": "Job",
        "metadata": {"namespace": "ml", "name": "train", "uid": "now", "labels": labels},
        "spec": {"suspend": true, "parallelism": 2, "template": {"spec": {"containers": [container]}}}})
}

fn gated_pod(gate: &str, labels: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod",
        "metadata": {"namespace": "ml", "name": "train", "uid": "now", "labels": labels},
        "spec": {"schedulingGates": [{"name": gate}]}, "status": {"phase": "Pending"}})
}

/// A suspended Job and a gated pod, both in the queue `team`.
fn queued() -> [Value; 2] {
    [suspended_job(json!({QUEUE_LABEL: "team"})), gated_pod(GATE, json!({QUEUE_LABEL: "team"}))]
}

fn workload_of(owner: &Value) -> Value {
    let reference = json!({"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": "train", "uid": "now"});
    json!({"apiVersion": "queues.example/v1", "kind": "Workload",
        "metadata": {"namespace": "ml", "name": "train-4bf54", "ownerReferences": [reference]},
        "spec": {"queueName": "team", "podSets": [{"count": owner["spec"]["parallelism"].as_u64().unwrap_or(1)}]}})
}

/// A cluster of these objects, in which these lists have been read.
fn snapshot(objects: &[&Value], listed: &[Query]) -> Snapshot {
    PLUGGED_IN.set(Some(&Queueing));
    let (pods, objects): (Vec<&Value>, Vec<&Value>) = objects.iter().partition(|object| object["kind"] == "Pod");
    let node = json!({"metadata": {"name": "n0"}, "status": {"allocatable": {"cpu": "4"}}});
    let mut data: ClusterData =
        serde_json::from_value(json!({"pods": pods, "objects": objects, "nodes": [node]})).unwrap();
    data.selection.namespace = Some("ml".to_owned());
    data.coverage.from_cluster = true;
    data.coverage.answers.extend(listed.iter().map(|query| (query.clone(), Answer::Read)));
    Snapshot::new(data)
}

fn lists(kinds: &[Kind]) -> Vec<Query> {
    kinds.iter().map(|kind| Query::list(*kind, None)).collect()
}

fn missed_by_diagnosis(snapshot: &Snapshot) -> Vec<Query> {
    snapshot.unanswered_queries(|| _ = analysis::diagnose(snapshot)).into_keys().collect()
}

#[track_caller]
fn assert_only_a_note(diagnosis: &Diagnosis, words: &str) {
    assert_eq!((&diagnosis.findings[..], &diagnosis.gaps[..]), (&[][..], &[][..]));
    assert!(diagnosis.notes.concat().contains(words), "{:?}", diagnosis.notes);
}

#[test]
fn a_suspended_job_and_a_gated_pod_get_the_adapters_finding() {
    for owner in queued() {
        let snapshot = snapshot(&[&owner, &workload_of(&owner)], &lists(&[WORKLOAD, LOCAL_QUEUE]));
        let diagnosis = analysis::diagnose(&snapshot);
        let ([finding], [(root, Health::Failing)]) = (&diagnosis.findings[..], &diagnosis.roots[..]) else {
            panic!("{:?} of {:?}", diagnosis.findings, diagnosis.roots);
        };
        assert_eq!((finding.summary.as_str(), &finding.subjects[0]), ("LocalQueue team does not exist", root));

        let report = analysis::gangs::explain(&snapshot).groups.remove(0);
        assert_eq!((report.scheduler.as_str(), report.state), ("queueing", GroupState::Blocked));
        assert_eq!(report.causes, [queue::MISSING]);
        assert_eq!(report.summary, format!("{} to admit", report.min_member));
        assert_eq!(report.tasks.len(), usize::from(owner["kind"] == "Pod"));
    }
    assert!(reads(WORKLOAD) && reads(LOCAL_QUEUE));
}

#[test]
fn the_group_is_asked_for_and_then_the_adapters_queue() {
    let queue = Query::Get(Subject::new(LOCAL_QUEUE, "ml", "team"));
    for owner in queued() {
        assert!(missed_by_diagnosis(&snapshot(&[&owner], &[])).contains(&Query::list(WORKLOAD, Some("ml"))));
        let snapshot = snapshot(&[&owner, &workload_of(&owner)], &lists(&[WORKLOAD]));
        assert!(missed_by_diagnosis(&snapshot).contains(&queue));
        assert!(snapshot.unanswered_queries(|| _ = analysis::gangs::explain(&snapshot)).contains_key(&queue));
    }
}

#[test]
fn the_pods_that_a_suspended_job_plans_are_fitted() {
    let [job, _] = queued();
    let snapshot = snapshot(&[&job, &workload_of(&job)], &lists(&[WORKLOAD, LOCAL_QUEUE, Kind::NODE, Kind::POD]));
    let report = analysis::gangs::explain(&snapshot).groups.remove(0);
    assert!(report.obstacles[1].summary.starts_with("train-1 needs 3 cpu"), "{:?}", report.obstacles);
    assert!(!report.remedies.iter().any(|remedy| remedy.summary.contains("minMember")), "{:?}", report.remedies);
}

#[test]
fn a_job_or_a_pod_that_someone_else_stopped_is_a_note_and_costs_no_request() {
    for (object, words) in [
        (suspended_job(json!({})), "is suspended"),
        (gated_pod("example.com/review", json!({})), "scheduling gate"),
        (gated_pod("example.com/review", json!({QUEUE_LABEL: "team"})), "scheduling gate"),
        (gated_pod("example.com/review", json!({"scheduling.x-k8s.io/pod-group": "train"})), "scheduling gate"),
    ] {
        let snapshot = snapshot(&[&object], &[]);
        assert_only_a_note(&analysis::diagnose(&snapshot), words);
        let missed = missed_by_diagnosis(&snapshot);
        let is_routine =
            |query: &Query| matches!(query, Query::Events(_) | Query::List { kind: Kind::PVC | Kind::SERVICE, .. });
        assert!(missed.iter().all(is_routine), "{missed:?}");
    }
}

#[test]
fn a_group_that_was_not_read_rules_out_a_pass() {
    let [job, pod] = queued();
    for object in [job, pod, gated_pod(GATE, json!({QUEUE_LABEL: "team", GROUP_LABEL: "train"}))] {
        let diagnosis = analysis::diagnose(&snapshot(&[&object], &[]));
        let is_reported = diagnosis.gaps.iter().any(|it| it.affects_verdict && it.what.contains("its Workload"));
        assert!(is_reported && diagnosis.passed.is_empty(), "{object}: {:?}", diagnosis.gaps);
        // Known to have no group yet, it merely waits.
        assert_only_a_note(&analysis::diagnose(&snapshot(&[&object], &lists(&[WORKLOAD]))), "train");
    }
}

#[test]
fn the_group_of_a_deleted_namesake_is_not_the_jobs() {
    let [job, _] = queued();
    let mut stale = workload_of(&job);
    stale["metadata"]["ownerReferences"][0]["uid"] = json!("earlier");
    let snapshot = snapshot(&[&job, &stale], &lists(&[WORKLOAD, LOCAL_QUEUE]));
    assert_only_a_note(&analysis::diagnose(&snapshot), "is suspended");
}

#[test]
fn the_adapter_whose_gate_a_pod_has_is_asked_first() {
    let pod = gated_pod(GATE, json!({QUEUE_LABEL: "team", "scheduling.x-k8s.io/pod-group": "train"}));
    let snapshot = snapshot(&[&pod, &workload_of(&pod)], &lists(&[WORKLOAD, LOCAL_QUEUE]));
    assert_eq!(analysis::diagnose(&snapshot).findings[0].cause, queue::MISSING);
}
