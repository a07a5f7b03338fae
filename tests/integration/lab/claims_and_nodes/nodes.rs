//! Nodes that no kubelet backs. The lab has no node controller, so each test does that controller's part.

use super::*;
use crate::support::gangs::{labels, node, on, taint};

const POOL: &str = "nbv.test/pool";

fn condition(r#type: &str, status: &str, message: &str) -> Value {
    json!({"status": {"conditions": [{"type": r#type, "status": status, "reason": "Kubelet", "message": message}]}})
}

fn with_node(patch: Value, health_taint: Option<&str>) -> Scene {
    let scene = Scene::new();
    scene.add(node("NS-1", json!({})).with(labels(json!({POOL: "NS"}))).with(taint(POOL, "NS")).with(patch));
    api::kubectl(&scene.own("taint node NS-1 node.kubernetes.io/not-ready:NoSchedule-"));
    if let Some(key) = health_taint {
        api::kubectl(&scene.own(&format!("taint node NS-1 node.kubernetes.io/{key}:NoSchedule")));
    }
    scene
}

fn confined(name: &str) -> Value {
    pod(name, idle(json!({"nodeSelector": {POOL: "NS"}, "tolerations": [{"key": POOL, "value": "NS"}]})))
}

/// The names of the pods under the first finding.
fn victims(report: &Value) -> Vec<&str> {
    let findings = report["findings"].as_array().unwrap().iter().filter(|finding| finding["causedBy"] == 0);
    let mut names: Vec<&str> = findings.map(|finding| finding["subjects"][0]["name"].as_str().unwrap()).collect();
    names.sort_unstable();
    names
}

#[track_caller]
fn down(ready: Value, health_taint: &str, expected: &str) {
    let scene = with_node(ready, Some(health_taint));
    scene.add(confined("resident").with(on("NS-1"))).add(confined("waiting"));
    let running = json!({"name": "main", "image": "busybox", "imageID": "", "ready": true, "restartCount": 0, "state": {"running": {}}});
    let frozen = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}], "containerStatuses": [running]});
    let status = format!("{}/status", scene.namespace.path("v1", "Pod", "resident"));
    api::expect("PATCH", &status, Some(&json!({"status": frozen})));
    scene.shows("pod/waiting", expected);
    scene.shows("pod/resident", expected);
    for target in ["", "node/NS-1"] {
        assert_eq!(victims(&scene.shows(target, expected)), ["resident", "waiting"]);
    }
}

#[test]
#[ignore = "needs a cluster"]
fn a_silent_node_is_one_finding() {
    down(condition("Ready", "Unknown", "Kubelet stopped posting node status."), "unreachable", "node.lost/- Node/NS-1");
}

#[test]
#[ignore = "needs a cluster"]
fn a_node_without_its_runtime_is_one_finding() {
    down(condition("Ready", "False", "container runtime is down"), "not-ready", "node.runtime-down/- Node/NS-1");
}

#[test]
#[ignore = "needs a cluster"]
fn a_node_under_pressure_is_at_fault_for_the_pods_that_it_keeps_off() {
    let pressure = condition("Ready", "True", "").with(condition("DiskPressure", "True", "kubelet has disk pressure"));
    let scene = with_node(pressure, Some("disk-pressure"));
    let report = scene.add(confined("waiting")).shows("", "node.disk-full/- Node/NS-1");
    assert_eq!(victims(&report), ["waiting"]);
}

#[test]
#[ignore = "needs a cluster"]
fn uncordoning_the_node_places_its_pods() {
    let scene = with_node(condition("Ready", "True", "").with(spec(json!({"unschedulable": true}))), None);
    scene.add(confined("a")).add(confined("b"));
    scene.shows("pod/b", "schedule.cordoned/- Node/NS-1");
    let report = scene.shows("node/NS-1", "schedule.cordoned/- Node/NS-1");
    assert_eq!(victims(&report), ["a", "b"]);
    paste(&report, "uncordon");
    scene.places("a");
    scene.shows("node/NS-1", "nothing");
}

#[test]
#[ignore = "needs a cluster"]
fn a_taint_that_evicts_is_not_a_lost_node() {
    let scene = with_node(condition("Ready", "True", ""), None);
    scene.add(confined("resident").with(on("NS-1")));
    api::kubectl(&scene.own("taint node NS-1 maintenance=now:NoExecute"));
    // The taint eviction controller may not run here either.
    let mark = json!({"type": "DisruptionTarget", "status": "True", "reason": "DeletionByTaintManager"});
    let path = scene.namespace.path("v1", "Pod", "resident");
    api::expect("PATCH", &format!("{path}/status"), Some(&json!({"status": {"conditions": [mark]}})));
    let event = crate::support::gangs::event(
        &api::expect("DELETE", &path, None),
        "Normal",
        "TaintManagerEviction",
        "Marking for deletion Pod NS/resident",
    );
    let report = scene.add(event).shows("pod/resident", "node.evicted/- Node/NS-1");
    assert!(report["findings"][0]["summary"].to_string().contains("maintenance=now:NoExecute"), "{report:#}");
}
