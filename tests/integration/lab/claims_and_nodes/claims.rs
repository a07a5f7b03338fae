//! Claims against the real volume controller.

use super::*;

const STATIC: &str = "kubernetes.io/no-provisioner";

fn class(provisioner: &str, mode: &str) -> Value {
    json!({"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "NS-disk"},
        "provisioner": provisioner, "volumeBindingMode": mode})
}

fn volume() -> Value {
    json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "NS-1", "labels": {"tier": "gold"}},
        "spec": {"storageClassName": "NS-disk", "capacity": {"storage": "5Gi"}, "accessModes": ["ReadWriteOnce"],
            "hostPath": {"path": "/tmp"}}})
}

fn claim(name: &str, patch: Value) -> Value {
    let mut claim = json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name},
        "spec": {"storageClassName": "NS-disk", "accessModes": ["ReadWriteOnce"], "resources": size("1Gi")["resources"]}});
    patch.as_object().unwrap().iter().for_each(|(field, value)| claim["spec"][field] = value.clone());
    claim
}

fn size(storage: &str) -> Value {
    json!({"resources": {"requests": {"storage": storage}}})
}

fn user(claim: &str) -> Value {
    pod("web", idle(json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]})))
}

fn with_one_volume(mode: &str) -> Scene {
    let scene = Scene::new();
    scene.add(class(STATIC, mode)).add(volume());
    scene
}

fn unbound(detail: &str) -> String {
    format!("volume.unbound-claim/{detail} PersistentVolumeClaim/data")
}

/// `described` is the detail that a description allows. `advised` are the words that stand for the change `mended`.
#[track_caller]
fn mismatch(wrong: Value, detail: &str, described: &str, advised: &str, mended: Value) {
    let scene = with_one_volume("Immediate");
    scene.add(claim("data", wrong));
    scene.shows_live("", &unbound(detail));
    scene.shows_described("", &unbound(described));
    scene.add(user("data"));
    let report = scene.shows_live("pod/web", &unbound(detail));
    scene.shows_described("", &unbound(described));
    assert_eq!(scene.shows_live("pvc/data", &unbound(detail))["findings"][1]["causedBy"], 0);
    assert!(report["findings"][0]["actions"][0].to_string().contains(&scene.own(advised)), "{report:#}");
    scene.namespace.kubectl("delete pvc data");
    scene.add(claim("data", mended)).places("web");
}

#[test]
#[ignore = "needs a cluster"]
fn a_claim_larger_than_every_volume() {
    mismatch(size("50Gi"), "capacity", "-", "at most 5Gi", size("5Gi"));
}

#[test]
#[ignore = "needs a cluster"]
fn a_quota_gives_away_the_size_that_a_description_hides() {
    let scene = with_one_volume("Immediate");
    scene.add(quota(json!({"requests.storage": "90Gi"})));
    scene.namespace.wait_for("v1", "ResourceQuota", "budget", |quota| quota["status"]["used"].is_object());
    scene.add(claim("data", size("50Gi"))).add(user("data")).shows("pod/web", &unbound("capacity"));
}

#[test]
#[ignore = "needs a cluster"]
fn an_access_mode_that_no_volume_offers() {
    mismatch(json!({"accessModes": ["ReadWriteMany"]}), "access-mode", "-", "ReadWriteOnce", json!({}));
}

#[test]
#[ignore = "needs a cluster"]
fn a_selector_that_no_volume_meets() {
    let selector = |tier| json!({"selector": {"matchLabels": {"tier": tier}}});
    mismatch(selector("NS"), "selector", "-", "tier=gold", selector("gold"));
}

#[test]
#[ignore = "needs a cluster"]
fn a_mistyped_class() {
    mismatch(json!({"storageClassName": "NS-disc"}), "storage-class", "storage-class", "NS-disk", json!({}));
}

#[test]
#[ignore = "needs a cluster"]
fn a_named_volume_that_is_too_small() {
    mismatch(size("9Gi").with(json!({"volumeName": "NS-1"})), "capacity", "capacity", "at most 5Gi", size("5Gi"));
}

#[test]
#[ignore = "needs a cluster"]
fn a_volume_that_is_taken_and_then_released() {
    let scene = with_one_volume("Immediate");
    scene.add(claim("first", json!({}))).binds("first");
    scene.add(claim("data", json!({}))).add(user("data"));
    scene.shows("pod/web", &unbound("volume-taken"));
    scene.namespace.kubectl("delete pvc first");
    api::kubectl(&scene.own("wait pv/NS-1 --for=jsonpath={.status.phase}=Released"));
    paste(&scene.shows("pod/web", &unbound("volume-taken")), "patch pv");
    scene.places("web");
}

#[test]
#[ignore = "needs a cluster"]
fn a_provisioner_that_is_not_installed() {
    let scene = Scene::new();
    scene.add(class("example.com/absent", "WaitForFirstConsumer")).add(claim("data", json!({})));
    scene.shows_live("", "nothing");
    scene.shows_described("pvc/data", "nothing");
    scene.add(class("example.com/absent", "Immediate").with(json!({"metadata": {"name": "NS-now"}})));
    scene.namespace.kubectl("delete pvc data");
    scene.add(claim("data", json!({"storageClassName": "NS-now"}))).add(user("data"));
    scene.shows("pod/web", &unbound("provisioner"));
    let viewer = scene.namespace.kubeconfig_with_role("view");
    let report = scene.namespace.nbv("diagnose -o json").env("KUBECONFIG", viewer).run().exits(1).json();
    assert_eq!(root_cause(&report), unbound("provisioner"));
    assert!(report["gaps"].to_string().contains("storageclasses"), "{report:#}");
}

#[test]
#[ignore = "needs a cluster"]
fn waiting_for_the_first_pod_is_no_fault_until_that_pod_finds_no_volume() {
    let scene = with_one_volume("WaitForFirstConsumer");
    scene.add(claim("data", size("50Gi")));
    scene.shows("pvc/data", "nothing");
    scene.add(user("data")).shows_live("", &unbound("capacity"));
    scene.shows_live("pvc/data", &unbound("capacity"));
    scene.shows_described("", &unbound("-"));
}

#[test]
#[ignore = "needs a cluster"]
fn a_mistyped_claim() {
    let scene = with_one_volume("Immediate");
    scene.add(claim("date", json!({}))).add(user("data"));
    assert!(scene.shows("pod/web", &unbound("missing")).to_string().contains("if claim date was meant"));
}

#[test]
#[ignore = "needs a cluster"]
fn a_quota_refuses_the_claim_of_an_ephemeral_volume() {
    let scene = with_one_volume("Immediate");
    scene.add(quota(json!({"persistentvolumeclaims": "0"})));
    scene.namespace.wait_for("v1", "ResourceQuota", "budget", |quota| quota["status"]["used"].is_object());
    let template = spec(claim("", json!({}))["spec"].clone());
    scene.add(pod("web", idle(json!({"volumes": [{"name": "data", "ephemeral": {"volumeClaimTemplate": template}}]}))));
    eventually("the refusal", || {
        scene.namespace.kubectl("get events").contains("forbidden").then_some(()).ok_or_else(String::new)
    });
    paste(&scene.shows("pod/web", "volume.unbound-claim/quota ResourceQuota/budget"), "patch resourcequota");
    scene.binds("web-data");
}

#[test]
#[ignore = "needs a cluster"]
fn a_quota_refuses_the_claim_of_a_stateful_set() {
    let scene = with_one_volume("Immediate");
    scene.add(quota(json!({"requests.storage": "3Gi"})));
    scene.namespace.wait_for("v1", "ResourceQuota", "budget", |quota| quota["status"]["used"].is_object());
    let templates =
        spec(json!({"volumeClaimTemplates": [claim("data", size("2Gi"))], "podManagementPolicy": "Parallel"}));
    scene.add(replicated("StatefulSet", "db", 2, idle(json!({}))).with(templates)).binds("data-db-0");
    scene.places("db-0");
    paste(&scene.shows("sts/db", "quota.exceeded/requests.storage ResourceQuota/budget"), "patch resourcequota");
    scene.namespace.wait_for("v1", "PersistentVolumeClaim", "data-db-1", |_| true);
}

#[test]
#[ignore = "needs a cluster"]
fn a_host_path_that_is_not_there() {
    let scene = Scene::new();
    let mut web = deployment(json!({"volumes": [{"name": "data", "hostPath": {"path": "/NS", "type": "Directory"}}]}));
    web["spec"]["template"]["spec"]["containers"][0]["volumeMounts"] = json!([{"name": "data", "mountPath": "/data"}]);
    scene.add(web).shows("", "volume.mount-failed/host-path Deployment/web");
}
