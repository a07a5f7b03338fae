//! What holds a deleted object.

use serde_json::{Value, json};

use super::{NOW, causes, object, owned, pod, report};
use crate::support::saved::diagnose;

const LONG_AGO: &str = "2027-01-04T11:00:00Z";

fn deleted(mut object: Value, at: &str, finalizers: &[&str]) -> Value {
    (object["metadata"]["deletionTimestamp"], object["metadata"]["finalizers"]) = (json!(at), json!(finalizers));
    object
}

fn ended() -> Value {
    let mut pod = pod("a", None);
    pod["status"] = json!({"phase": "Failed",
        "containerStatuses": [{"name": "main", "state": {"terminated": {"exitCode": 137, "finishedAt": LONG_AGO}}}]});
    pod
}

#[test]
fn a_deletion_is_a_finding_only_once_it_is_overdue() {
    for pod in [deleted(pod("a", None), NOW, &[]), deleted(ended(), NOW, &["example.com/cleanup"])] {
        assert_eq!(causes(&report(&[pod])["findings"]), [""; 0]);
    }
}

#[test]
fn a_pod_that_still_runs_waits_for_its_node_and_not_for_its_finalizer() {
    let findings = &report(&[deleted(pod("a", None), LONG_AGO, &["example.com/cleanup"])])["findings"];
    assert_eq!(causes(findings), ["delete.stuck"]);
    assert_eq!((&findings[0]["culprit"]["name"], &findings[0]["shouldRetry"]), (&json!("node1"), &json!(false)));
}

#[test]
fn a_file_shows_a_finalizer_although_it_does_not_tell_the_time() {
    let outcome = diagnose(deleted(ended(), LONG_AGO, &["example.com/cleanup"]).to_string());
    assert_eq!(outcome.exits(1).says("example.com/cleanup").causes(), ["delete.finalizer"]);
}

#[test]
fn a_pod_that_was_replaced_is_a_warning_unless_its_deployment_waits_for_it() {
    for (strategy, replicas, list) in [("RollingUpdate", 1, "warnings"), ("Recreate", 0, "findings")] {
        let status = json!({"replicas": replicas, "updatedReplicas": replicas, "readyReplicas": replicas});
        let top = object("Deployment", "web", json!({"replicas": 1, "strategy": {"type": strategy}}), status);
        let old = owned(object("ReplicaSet", "web-1", json!({"replicas": 0}), json!({})), &top);
        let report = report(&[owned(deleted(pod("a", None), LONG_AGO, &[]), &old), old, top]);
        assert_eq!(causes(&report[list]), ["delete.stuck"], "{report}");
        assert_eq!(causes(&report["findings"]).len() + causes(&report["warnings"]).len(), 1);
    }
}

#[test]
fn a_sweep_finds_any_kind_that_a_finalizer_holds() {
    let mut custom = deleted(object("Bucket", "logs", json!({}), json!({})), LONG_AGO, &["example.com/empty"]);
    custom["apiVersion"] = json!("example.com/v1");
    let claim = object("PersistentVolumeClaim", "data", json!({}), json!({"phase": "Bound"}));
    let mut user = pod("db-0", None);
    user["spec"]["volumes"] = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]);
    let report = report(&[custom, deleted(claim, LONG_AGO, &["kubernetes.io/pvc-protection"]), user]);
    assert_eq!(causes(&report["findings"]), ["delete.finalizer"; 2]);
    assert!(report.to_string().contains("pod db-0 still uses it"), "{report}");
}
