mod hosts;
mod memory;
mod operators;
mod queues;
mod ray_jobs;

use std::time::Duration;

use jiff::Timestamp;
use proptest::prelude::{any, prop, prop_assert, prop_assert_eq, proptest};
use serde_json::{Value, json};

use super::*;
use crate::analysis::Health;
use crate::backoff::Backoff;
use crate::backoff::tests::{DEFAULTS, any_policy};
use crate::k8s::{Kind, Manifest, Pod, Quantity};
use crate::recovery::history::History;
use crate::recovery::{Attempt, Strategy};
use crate::rules::causes::{git, node, runtime};
use crate::rules::{Cause, Finding, Retry};
use crate::snapshot::{ClusterData, Selection, Snapshot};

fn pod() -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p", "namespace": "ml", "uid": "p-uid"},
        "spec": {"containers": [{"name": "main", "image": "i", "resources": {"limits": {"memory": "1Gi"}}}]},
        "status": {"phase": "Pending"}})
}

/// `pod` failing with `cause` at `now`, under `owner` if it has one.
fn observation(mut pod: Value, owner: Option<Value>, cause: Cause, now: Timestamp) -> (RecoveryTarget, Observation) {
    let owner = owner.map(|owner| Manifest::try_from(owner).unwrap());
    if let Some(Manifest { kind, meta, .. }) = &owner {
        pod["metadata"]["ownerReferences"] =
            json!([{"apiVersion": kind.api_version(), "kind": kind.name, "name": meta.name, "controller": true}]);
    }
    let pod = Manifest::try_from(pod).unwrap();
    let (pods, objects) = (vec![pod.view()], owner.iter().map(Manifest::view).collect());
    let snapshot = Snapshot::new(ClusterData { taken_at: Some(now), pods, objects, ..ClusterData::default() });
    let target = RecoveryTarget::of(&snapshot, &pod.subject()).unwrap();
    let finding =
        Finding { subjects: vec![pod.subject()], failed_container: Some("main".into()), ..Finding::new(cause, "") };
    let anchor = owner.unwrap_or(pod);
    let (current, health) = (anchor.clone(), Health::Failing);
    (
        target,
        Observation {
            snapshot,
            anchor,
            current,
            related: vec![],
            health,
            findings: vec![finding],
            gaps: vec![],
            superseded: None,
        },
    )
}

fn step(
    (target, observation): &(RecoveryTarget, Observation),
    history: &History,
    options: &RecoveryOptions,
    policy: &Backoff,
) -> Step {
    let (is_recovering, steady_for, has_acted) = (true, Duration::ZERO, !history.is_empty());
    decide(&DecisionInput {
        target,
        observation,
        history,
        options,
        policy,
        is_recovering,
        steady_for,
        time_to_outlive: Duration::ZERO,
        has_acted,
        failed_build: None,
        capabilities: None,
    })
}

fn first_step(pod: Value, owner: Option<Value>, cause: Cause) -> Step {
    let options = RecoveryOptions { max_memory: Some(Quantity::whole(3 << 30)), ..RecoveryOptions::default() };
    step(&observation(pod, owner, cause, Timestamp::UNIX_EPOCH), &History::default(), &options, &DEFAULTS)
}

fn refusal(step: Step) -> Option<String> {
    match step {
        Step::Refuse(refusal) | Step::GiveUp(refusal) => Some(refusal.why),
        Step::Act(_) => None,
        other => panic!("{other:?}"),
    }
}

proptest! {
    #![proptest_config(crate::seeded(256))]

    /// The tests of `app` run whole recoveries, but under one policy and with few causes.
    #[test]
    fn any_cause_under_any_policy_gets_an_attempt_only_with_a_reason_and_within_the_budget(
        policy in any_policy(),
        cause in prop::sample::select(Cause::all().collect::<Vec<_>>()),
        made in 0..8_usize,
        insists: bool,
        max_memory in prop::option::of(any::<i64>()),
    ) {
        let strategy = insists.then_some(Strategy::Same);
        let options = RecoveryOptions { strategy, max_memory: max_memory.map(Quantity::whole), ..RecoveryOptions::default() };
        let Step::Act(earlier) = first_step(pod(), None, git::NETWORK) else { panic!() };
        let mut history = History::default();
        history.attempts.resize(made, attempt(&earlier, Timestamp::UNIX_EPOCH));
        let has_budget = made < policy.max_retries.min(policy.max_total_retries) as usize;
        // The kubelet gets two delays after the last attempt, and then there is nothing left to wait for.
        let now = Timestamp::UNIX_EPOCH + (policy.max + policy.jitter) * 2 + Duration::from_secs(2);
        let next = |cause| step(&observation(pod(), None, cause, now), &history, &options, &policy);

        prop_assert_eq!(refusal(next(git::NETWORK)).is_none(), has_budget);
        match next(cause) {
            Step::Act(plan) => {
                prop_assert!(has_budget && (insists || Finding::new(cause, "").is_transient() || plan.change.is_some()));
            }
            Step::Follow(_) => prop_assert!(matches!(cause.retry, Retry::Wait(_))),
            other => prop_assert!(matches!(other, Step::Refuse(_) | Step::GiveUp(_)), "{other:?}"),
        }
    }
}

fn attempt(plan: &Plan, at: Timestamp) -> Attempt {
    let (action, object) = plan.action.entry();
    let entry = json!({"at": at, "strategy": plan.strategy, "cause": plan.cause, "why": plan.why, "delayMs": 0,
        "action": action, "object": object});
    serde_json::from_value(entry).unwrap()
}

#[test]
fn refuses_a_static_pod_and_one_whose_node_is_lost() {
    let mut mirror = pod();
    mirror["metadata"]["annotations"] = json!({"kubernetes.io/config.mirror": "1"});
    assert!(refusal(first_step(mirror, None, git::NETWORK)).unwrap().contains("static pod"));

    let mut pod = pod();
    assert!(refusal(first_step(pod.clone(), None, node::LOST)).unwrap().contains("forced delete"));
    pod["status"]["phase"] = json!("Failed");
    assert_eq!(refusal(first_step(pod, None, node::LOST)), None);
}

#[test]
fn leaves_a_container_that_the_kubelet_has_restarted_to_run() {
    let mut pod = pod();
    pod["status"]["containerStatuses"] = json!([{"name": "main", "state": {"running": {}}}]);
    assert!(matches!(first_step(pod, None, git::NETWORK), Step::Follow(_)));
}

#[test]
fn deletes_a_volcano_member_only_if_that_restarts_no_other() {
    let on = |event: &str, action: &str| json!([{"event": event, "action": action}]);
    for (of_job, of_task, is_refused) in [
        (json!(null), json!(null), false),
        (on("PodFailed", "RestartJob"), json!(null), false),
        (on("PodEvicted", "RestartJob"), json!(null), true),
        (json!([{"events": ["PodFailed", "PodEvicted"], "action": "AbortJob"}]), json!(null), true),
        (json!(null), on("*", "RestartTask"), true),
        (on("PodEvicted", "RestartJob"), on("PodEvicted", "RestartPod"), false),
    ] {
        let job = json!({"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "metadata": {"name": "j", "namespace": "ml"},
            "spec": {"policies": of_job, "tasks": [{"name": "worker", "policies": of_task}]}});
        let mut pod = pod();
        pod["metadata"]["annotations"] = json!({"volcano.sh/task-spec": "worker"});
        assert_eq!(refusal(first_step(pod, Some(job.clone()), git::NETWORK)).is_some(), is_refused, "{job}");
    }
}

#[test]
fn prints_a_new_limit_that_flux_would_revert() {
    let mut pod = pod();
    pod["metadata"]["labels"] = json!({"kustomize.toolkit.fluxcd.io/name": "apps"});
    let Step::Refuse(refused) = first_step(pod.clone(), None, runtime::OOM_KILLED) else { panic!() };
    assert!(refused.why.contains("Flux") && refused.suggestions[0].summary.contains("from 1Gi to 2Gi"));
    assert_eq!(refusal(first_step(pod, None, git::NETWORK)), None);
}

#[test]
fn refuses_a_job_that_a_new_name_would_break() {
    let job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "j", "namespace": "ml"},
        "spec": {"completionMode": "Indexed", "template": {"spec": {"subdomain": "ranks"}}},
        "status": {"conditions": [{"type": "Failed", "status": "True"}]}});
    let Step::Refuse(refused) = first_step(pod(), Some(job), runtime::OOM_KILLED) else { panic!() };
    assert!(refused.why.contains("host names"));
    assert!(refused.suggestions[1].command.as_ref().unwrap().ends_with("--strategy same --max-memory 3Gi"));
}

#[test]
fn a_successors_name_fits_a_label_however_long_its_line() {
    let name = format!("{}.{}", "a".repeat(40), "b".repeat(22));
    let mut run = Manifest::new(Kind::JOB, json!({"name": name, "uid": "0123456789"}), json!({}));
    for place in 1..=12 {
        run = successor::manifest(&run, run.kind, json!({}));
        assert!(run.meta.name.len() <= 54 && run.meta.name.ends_with(&format!("a-retry{place}-01234")));
    }
}

#[test]
fn drops_what_a_webhook_injected_but_nothing_that_confines_the_pod() {
    let mut live = pod();
    live["metadata"]["annotations"] = json!({"sidecar.istio.io/status": "injected"});
    live["spec"] = json!({"nodeName": "n1", "securityContext": {"runAsUser": 1000}, "volumes": [{"name": "mesh"}],
        "containers": [{"name": "proxy"}, {"name": "main", "image": "i", "args": ["wrapped"], "env": [{"name": "MESH"}]}]});
    let owned = json!({"f:spec": {"f:containers": {r#"k:{"name":"main"}"#: {".": {}, "f:image": {}}}}});
    live["metadata"]["managedFields"] = json!([{"fieldsV1": owned}]);
    let as_submitted = |live: &Value| as_submitted::pod(&Manifest::try_from(live.clone()).unwrap());

    let main = json!({"name": "main", "image": "i", "args": ["wrapped"]});
    assert_eq!(as_submitted(&live).json["spec"], json!({"securityContext": {"runAsUser": 1000}, "containers": [main]}));
    assert!(as_submitted(&live).meta.annotations.is_empty());

    live["metadata"]["managedFields"][0]["fieldsV1"]["f:spec"]["f:nodeName"] = json!({});
    assert_eq!(as_submitted(&live).json["spec"]["nodeName"], "n1");

    // A record that begins after the pod's creation says nothing about what was submitted.
    live["metadata"]["managedFields"] = json!([{"fieldsV1": {"f:metadata": {"f:labels": {}}}}]);
    assert_eq!(as_submitted(&live).json["spec"]["containers"], live["spec"]["containers"]);
}

#[test]
fn a_quota_has_room_if_the_old_pod_holds_the_shortfall() {
    let refusal = |requested: &str| {
        format!(
            "exceeded quota: q, requested: limits.memory={requested}, used: limits.memory=3Gi, limited: limits.memory=3584Mi"
        )
    };
    let mut old: Pod = serde_json::from_value(pod()).unwrap();
    assert!(quota::is_covered_by(&refusal("1536Mi"), &old));
    assert!(!quota::is_covered_by(&refusal("2Gi"), &old) && !quota::is_covered_by("exceeded quota: q", &old));
    old.status.phase = "Failed".to_owned();
    assert!(!quota::is_covered_by(&refusal("1Gi"), &old));
}

#[test]
fn pods_that_only_take_room_on_a_node_are_not_the_workloads() {
    let owner = json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "db", "namespace": "ml"},
        "spec": {"replicas": 1}});
    let (_, mut observation) = observation(pod(), Some(owner), node::EVICTED, Timestamp::UNIX_EPOCH);
    let picked = observation.snapshot.pods[0].subject();
    let named = Snapshot::new(ClusterData { selection: Selection::of(&picked), ..observation.snapshot.into_data() });
    let target = RecoveryTarget::of(&named, &picked).unwrap();
    let mut data = named.into_data();
    let mut other = pod();
    other["metadata"] = json!({"name": "other", "namespace": "elsewhere", "uid": "other-uid"});
    data.pods = vec![serde_json::from_value(other).unwrap()];
    observation.snapshot = Snapshot::new(data);
    assert!(target.class.has_focus());
    assert!(!observation.has_dropped_picked_pods(&target), "the picked pod's replacement is still to come");
}

#[test]
fn a_line_stands_as_its_success_or_else_its_active_run_or_else_its_newest() {
    for (newest_first, current) in [
        (["Failed", "Failed", "Failed"], "0"),
        (["Failed", "Failed", "Running"], "2"),
        (["Failed", "Running", "Error"], "1"),
        (["", "Failed", "Running"], "0"),
        (["Running", "Failed", "Succeeded"], "2"),
    ] {
        let run = |(place, phase): (usize, &&str)| {
            Manifest::try_from(json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow",
                "metadata": {"name": place.to_string()}, "status": {"phase": phase}}))
        };
        let line: Vec<Manifest> = newest_first.iter().enumerate().flat_map(run).collect();
        assert_eq!(successor::current(line.iter()).unwrap().meta.name, current, "{newest_first:?}");
    }
}

#[test]
fn a_suggested_retry_keeps_the_flags_that_were_given() {
    let command = |pod: Value, cause, options: &RecoveryOptions| {
        let seen = observation(pod, None, cause, Timestamp::UNIX_EPOCH);
        let Step::Refuse(refused) = step(&seen, &History::default(), options, &DEFAULTS) else { panic!() };
        refused.suggestions[0].command.clone().unwrap()
    };
    let max_memory = Some(Quantity::whole(3 << 30));
    let mut options = RecoveryOptions { max_memory, scc: Some("anyuid".into()), ..RecoveryOptions::default() };
    options.build.git_ref = Some("v2".into());
    let mut with_sidecar = pod();
    with_sidecar["status"]["containerStatuses"] = json!([{"name": "side", "state": {"running": {}}}]);
    assert_eq!(
        command(with_sidecar, runtime::OOM_KILLED, &options),
        "nbv retry -n ml pod/p --max-memory 3Gi --scc anyuid --no-fallback --git-ref v2"
    );
    assert_eq!(
        command(pod(), git::AUTH, &options),
        "nbv retry -n ml pod/p --strategy same --max-memory 3Gi --scc anyuid"
    );
}
