//! Which rule, resource or quota keeps a Deployment's pod from running.

use super::*;
use crate::support::gangs::{HOSTNAME, pod_rule, spread};

/// The answer is the same for a user who cannot read nodes.
#[track_caller]
fn blocked(web: Value, expected: &str, field: &str) {
    let scene = Scene::new();
    let report = scene.add(web).shows("deploy/web", &format!("{expected} Deployment/web"));
    assert_eq!(report["findings"][0]["culprit"]["field"], format!("spec.template.spec.{field}"));
    let viewer = scene.namespace.kubeconfig_with_role("view");
    let viewed = scene.namespace.nbv("diagnose -o json").env("KUBECONFIG", viewer).run().exits(1).json();
    let answer = |report: &Value| (root_cause(report), report["findings"][0]["culprit"].clone());
    assert_eq!(answer(&viewed), answer(&report));
}

fn asking(requests: Value) -> Value {
    let mut web = deployment(json!({}));
    web["spec"]["template"]["spec"]["containers"][0]["resources"] = json!({"requests": requests});
    web
}

#[test]
#[ignore = "needs a cluster"]
fn each_kind_of_rule_is_told_apart() {
    let rule = json!({"matchExpressions": [{"key": "disk", "operator": "In", "values": ["NS"]}]});
    let required = json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [rule]}});
    let on_lab = json!({"nodeSelector": {HOSTNAME: "lab"}});
    for (patch, detail, field) in [
        (json!({"nodeSelector": {"disk": "NS"}}), "node-selector", "nodeSelector"),
        (json!({"affinity": {"nodeAffinity": required}}), "node-affinity", "affinity.nodeAffinity"),
        (
            pod_rule("podAffinity", HOSTNAME, json!({"app": "cache"}))["spec"].clone(),
            "pod-affinity",
            "affinity.podAffinity",
        ),
        (
            spread("rack", json!({"app": "web"}), json!({}))["spec"].clone(),
            "topology-spread",
            "topologySpreadConstraints",
        ),
    ] {
        blocked(deployment(patch), &format!("schedule.affinity/{detail}"), field);
    }
    let apart = pod_rule("podAntiAffinity", HOSTNAME, json!({"app": "web"}))["spec"].clone().with(on_lab);
    let two = deployment(apart).with(spec(json!({"replicas": 2})));
    blocked(two, "schedule.affinity/pod-anti-affinity", "affinity.podAntiAffinity");
}

#[test]
#[ignore = "needs a cluster"]
fn the_short_resource_is_named() {
    let field = "containers[main].resources.requests[memory]";
    blocked(asking(json!({"cpu": "1m", "memory": "90Ti"})), "schedule.insufficient-resources/memory", field);
}

#[test]
#[ignore = "needs a cluster"]
fn a_scheduler_that_is_not_there() {
    blocked(deployment(json!({"schedulerName": "absent"})), "schedule.no-scheduler/-", "schedulerName");
}

#[test]
#[ignore = "needs a cluster"]
fn raising_the_quota_as_suggested_makes_room_for_every_replica() {
    let scene = Scene::new();
    scene.add(quota(json!({"pods": "1"})));
    scene.namespace.wait_for("v1", "ResourceQuota", "budget", |quota| quota["status"]["used"].is_object());
    scene.add(deployment(json!({})).with(spec(json!({"replicas": 3}))));
    scene.namespace.wait_for("apps/v1", "Deployment", "web", |web| web["status"]["replicas"] == 1);
    paste(&scene.shows("deploy/web", "quota.exceeded/pods ResourceQuota/budget"), "patch resourcequota");
    scene.namespace.wait_for("apps/v1", "Deployment", "web", |web| web["status"]["replicas"] == 3);
}

#[test]
#[ignore = "needs a cluster"]
fn a_request_larger_than_the_whole_quota_is_the_workloads() {
    let scene = Scene::new();
    scene.add(quota(json!({"requests.cpu": "1"})));
    scene.namespace.wait_for("v1", "ResourceQuota", "budget", |quota| quota["status"]["used"].is_object());
    scene.add(asking(json!({"cpu": "4"}))).shows("deploy/web", "quota.exceeded/requests.cpu Deployment/web");
}
