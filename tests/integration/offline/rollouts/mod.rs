//! Revisions, rollouts, CronJobs and deletions.

mod cron_jobs;
mod deletions;
mod revisions;

use serde_json::{Value, json};

use crate::support::nbv::nbv;
use crate::support::saved::{diagnose, verdicts};

const NOW: &str = "2027-01-04T12:00:30Z";

/// The report on a cluster that holds `items` at `NOW`. A replay must repeat it without the word `unmarked`.
#[track_caller]
fn report(items: &[Value]) -> Value {
    let input = json!({"apiVersion": "nbv/v1", "kind": "Snapshot", "takenAt": NOW, "coverage": {"fromCluster": true},
        "items": items});
    let (direct, saved) =
        (diagnose(input.to_string()), nbv("snapshot -f -").run_with_input(input.to_string()).exits(0));
    assert!(!saved.stdout.contains("unmarked") && !direct.stdout.contains("unmarked"), "{saved}{direct}");
    assert_eq!(diagnose(saved.stdout).stdout, direct.stdout);
    direct.json()
}

fn causes(findings: &Value) -> Vec<&str> {
    findings.as_array().into_iter().flatten().filter_map(|finding| finding["cause"].as_str()).collect()
}

fn object(kind: &str, name: &str, spec: Value, status: Value) -> Value {
    let version = match kind {
        "Pod" | "PersistentVolumeClaim" => "v1",
        "Job" | "CronJob" => "batch/v1",
        _ => "apps/v1",
    };
    json!({"apiVersion": version, "kind": kind, "spec": spec, "status": status,
        "metadata": {"name": name, "namespace": "ml", "uid": name, "creationTimestamp": "2027-01-01T00:00:00Z"}})
}

fn owned(mut child: Value, owner: &Value) -> Value {
    child["metadata"]["ownerReferences"] = json!([{"apiVersion": owner["apiVersion"], "kind": owner["kind"],
        "name": owner["metadata"]["name"], "uid": owner["metadata"]["uid"], "controller": true}]);
    child
}

/// `waiting` is the reason that its container is not running. Without one it is Ready.
fn pod(name: &str, waiting: Option<&str>) -> Value {
    let (phase, ready, state) = match waiting {
        None => ("Running", "True", json!({"running": {"startedAt": "2027-01-01T00:00:00Z"}})),
        Some(reason) => ("Pending", "False", json!({"waiting": {"reason": reason, "message": "app:2: not found"}})),
    };
    let mut status = json!({"name": "main", "ready": waiting.is_none(), "state": state});
    if waiting == Some("CrashLoopBackOff") {
        status["lastState"] = json!({"terminated": {"exitCode": 1, "reason": "Error", "message": "boom"}});
    }
    let spec =
        json!({"nodeName": "node1", "restartPolicy": "Always", "containers": [{"name": "main", "image": "app:2"}]});
    let conditions = json!([{"type": "Ready", "status": ready}]);
    object("Pod", name, spec, json!({"phase": phase, "conditions": conditions, "containerStatuses": [status]}))
}

#[test]
fn a_described_namespace_gives_each_fault() {
    let outcome = nbv("diagnose -f tests/cases/rollouts/namespace.describe.txt -o json").run().exits(1);
    let found = verdicts(&outcome);
    for wanted in [
        "deadline cron.missed",
        "forbid cron.blocked",
        "never cron.invalid-schedule",
        "paused rollout.paused",
        "stuck delete.finalizer",
    ] {
        assert!(found.iter().any(|verdict| verdict == wanted), "{wanted} in {found:?}");
    }
    let report = outcome.says("suspended is suspended").says("queued is suspended").json();
    let change = |name: &str| {
        report["findings"].as_array().unwrap().iter().find(|it| it["workload"]["name"] == name).unwrap()["change"]
            .clone()
    };
    assert_eq!((&change("serve")["from"], &change("serve")["fields"][0]["new"]), (&json!(1), &json!("v2")));
    assert_eq!(change("store")["fields"][0]["path"], "spec.template.spec.containers[main].image");
    // The text has nothing to show that their earlier revisions worked.
    assert_eq!((change("agent"), change("recreate")), (Value::Null, Value::Null));
}

#[test]
fn a_phase_of_success_does_not_outweigh_a_condition_that_says_otherwise() {
    for (r#type, status, reason, is_ok) in [
        ("Degraded", "True", "Broken", false),
        ("Ready", "False", "ReconcileIncomplete", false),
        ("Ready", "False", "PodCompleted", true),
        ("Degraded", "False", "", true),
    ] {
        let operator = json!({"apiVersion": "example.com/v1", "kind": "Install", "metadata": {"name": "a", "namespace": "ml"},
            "status": {"phase": "Succeeded", "conditions": [{"type": r#type, "status": status, "reason": reason}]}});
        let outcome = nbv("diagnose install/a -f -").run_with_input(operator.to_string());
        assert_eq!(outcome.code == 0, is_ok, "{outcome}");
    }
}
