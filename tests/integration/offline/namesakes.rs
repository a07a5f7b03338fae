//! Objects of another API group that share a kind's name with a built-in one.

use serde_json::{Value, json};

use crate::support::saved::{diagnose, failed_pod, list, verdicts};

fn object(api_version: &str, kind: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "ml"}})
}

fn owned_by(api_version: &str, kind: &str, name: &str, mut pod: Value) -> Value {
    pod["metadata"]["ownerReferences"] =
        json!([{"apiVersion": api_version, "kind": kind, "name": name, "controller": true}]);
    pod
}

fn job(ending: &str, reason: &str) -> Value {
    let mut job = object("batch/v1", "Job", "t");
    job["status"] = json!({"conditions": [{"type": ending, "status": "True", "reason": reason}]});
    job
}

#[test]
fn a_namesake_does_not_hide_a_failed_job() {
    let failed = job("Failed", "DeadlineExceeded");
    for api_version in ["example.com/v1", "extensions/v1beta1", "v1"] {
        let namesake = object(api_version, "Job", "t");
        for items in [[&failed, &namesake], [&namesake, &failed]] {
            let outcome = diagnose(list(items).to_string()).exits(1);
            assert_eq!(verdicts(&outcome), ["t runtime.deadline-exceeded"], "{api_version}");
        }
    }
}

#[test]
fn a_job_that_succeeded_does_not_excuse_the_pod_of_its_namesake() {
    let with_pod_of = |api_version| {
        diagnose(list([&job("Complete", ""), &owned_by(api_version, "Job", "t", failed_pod("t-0", ""))]).to_string())
    };
    with_pod_of("batch/v1").exits(0);
    assert_eq!(verdicts(&with_pod_of("example.com/v1").exits(1)), ["t-0 runtime.app-error"]);
}

#[test]
fn no_command_names_the_built_in_kind_for_a_pod_of_its_namesake() {
    let mut pod = failed_pod("db-0", "");
    let waiting = json!({"reason": "ErrImagePull", "message": "docker.io/library/train:1: not found"});
    pod["status"] = json!({"phase": "Pending", "containerStatuses": [{"name": "main", "state": {"waiting": waiting}}]});
    let under = |api_version| diagnose(owned_by(api_version, "StatefulSet", "db", pod.clone()).to_string()).exits(1);
    under("apps/v1").says("statefulset/db");
    let outcome = under("apps.kruise.io/v1beta1").says("StatefulSet.apps.kruise.io");
    assert!(!outcome.stdout.contains("statefulset/db"), "{outcome}");
}

#[test]
fn a_deployment_does_not_adopt_the_pods_of_a_replica_sets_namesake() {
    let mut pod = failed_pod("web-5d-x", "");
    pod["metadata"]["labels"] = json!({"pod-template-hash": "5d"});
    let owner = |api_version| {
        let items =
            [object("apps/v1", "Deployment", "web"), owned_by(api_version, "ReplicaSet", "web-5d", pod.clone())];
        let findings = diagnose(list(&items).to_string()).json()["findings"].as_array().unwrap().clone();
        findings.iter().find(|it| it["subjects"][0]["kind"] == "Pod").unwrap()["workload"]["kind"].clone()
    };
    assert_eq!((owner("apps/v1"), owner("example.com/v1")), (json!("Deployment"), json!("ReplicaSet.example.com")));
}

#[test]
fn no_retry_is_suggested_for_the_pod_of_a_jobs_namesake() {
    let mut pod = failed_pod("t-0", "");
    pod["spec"]["containers"][0]["resources"] = json!({"limits": {"memory": "1Gi"}});
    pod["status"]["containerStatuses"][0]["state"]["terminated"] = json!({"exitCode": 137, "reason": "OOMKilled"});
    let suggests_retry = |api_version| {
        diagnose(owned_by(api_version, "Job", "t", pod.clone()).to_string()).exits(1).stdout.contains("nbv retry")
    };
    assert!(suggests_retry("batch/v1") && !suggests_retry("example.com/v1"));
}
