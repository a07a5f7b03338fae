//! Objects that stay Terminating.

use serde_json::{Value, json};

use super::{described, follow, replayed};
use crate::support::namespace::{Namespace, pod, pod_spec, replicated};
use crate::support::{api, eventually};

#[track_caller]
fn await_gone(namespace: &Namespace, api_version: &str, kind: &str) {
    eventually("it to go", || namespace.get(api_version, kind, "it").map_or(Ok(()), |it| Err(it.to_string())));
}

/// The text rounds ages down, so it may take a moment longer to show that a deletion is overdue.
#[track_caller]
fn await_described(namespace: &Namespace, finding: &Value) {
    eventually("the same from text", || {
        let from_text = described(namespace, "pods");
        (from_text["cause"] == finding["cause"]).then_some(()).ok_or(from_text.to_string())
    });
}

fn last_action(finding: &Value) -> &str {
    finding["actions"].as_array().unwrap().last().unwrap()["summary"].as_str().unwrap()
}

#[test]
#[ignore = "needs a cluster"]
fn a_pod_goes_once_its_finalizer_is_removed() {
    let (namespace, mut held) = (Namespace::new(), pod("it", pod_spec("sleep 3600")));
    held["metadata"]["finalizers"] = json!(["example.com/cleanup"]);
    namespace.create(&held);
    namespace.wait_for_phase("it", "Running");
    namespace.kubectl("delete pod it --wait=false");
    let finding = namespace.wait_for_cause("", "delete.finalizer");
    assert!(last_action(&finding).contains("left behind"), "{finding}");
    assert_eq!(replayed(&namespace, "pod/it")["summary"], finding["summary"]);
    await_described(&namespace, &finding);
    follow(&finding, "patch");
    await_gone(&namespace, "v1", "Pod");
}

#[test]
#[ignore = "needs a cluster"]
fn a_deletion_in_the_foreground_follows_from_the_pod_that_stays() {
    let (namespace, mut workload) = (Namespace::new(), replicated("Deployment", "it", 1, pod_spec("sleep 3600")));
    workload["spec"]["template"]["metadata"]["finalizers"] = json!(["example.com/cleanup"]);
    namespace.create(&workload);
    namespace.kubectl("rollout status deployment/it --timeout=170s");
    namespace.kubectl("delete deployment it --cascade=foreground --wait=false");
    let root = namespace.wait_for_cause("deployment/it", "delete.finalizer");
    assert_eq!(root["culprit"]["kind"], "Pod");
    namespace
        .nbv("diagnose deployment/it -o json")
        .run()
        .says("the deployment was deleted, and waits for replicaset it-");
    follow(&root, "patch");
    await_gone(&namespace, "apps/v1", "Deployment");
}

#[test]
#[ignore = "needs a cluster"]
fn a_claim_goes_with_the_pod_that_uses_it() {
    let (namespace, mut spec) = (Namespace::new(), pod_spec("sleep 3600"));
    namespace.create(&json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "it"},
        "spec": {"accessModes": ["ReadWriteOnce"], "storageClassName": "none", "resources": {"requests": {"storage": "1Mi"}}}}));
    spec["volumes"] = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "it"}}]);
    spec["nodeName"] = json!("lab");
    namespace.create(&pod("user", spec));
    namespace.kubectl("delete pvc it --wait=false");
    let finding = namespace.wait_for_cause("pvc/it", "delete.finalizer");
    assert_eq!(finding["summary"], "the claim was deleted, and pod user still uses it");
    assert!(last_action(&finding).contains("remove its finalizers"), "{finding}");
    assert_eq!(replayed(&namespace, "pvc/it"), finding);
    follow(&finding, "delete pod");
    await_gone(&namespace, "v1", "PersistentVolumeClaim");
}

/// A node without a kubelet, whose taint keeps other pods off.
struct Silent(String);

impl Drop for Silent {
    fn drop(&mut self) {
        api::request("DELETE", &format!("/api/v1/nodes/{}", self.0), None);
    }
}

#[test]
#[ignore = "needs a cluster"]
fn a_pod_that_its_node_does_not_stop_goes_when_it_is_forced() {
    let (namespace, mut spec) = (Namespace::new(), pod_spec("sleep 3600"));
    let node = Silent(namespace.name.clone());
    api::create(
        "",
        &json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": node.0},
        "spec": {"taints": [{"key": "silent", "effect": "NoSchedule"}]},
        "status": {"conditions": [{"type": "Ready", "status": "True"}]}}),
    );
    spec["nodeName"] = json!(node.0);
    namespace.create(&pod("it", spec));
    namespace.kubectl("delete pod it --wait=false");
    let finding = namespace.wait_for_cause("pod/it", "delete.stuck");
    assert_eq!(finding["culprit"]["name"], node.0);
    await_described(&namespace, &finding);
    namespace.nbv("retry pod/it --yes --timeout 5s").run();
    assert!(namespace.get("v1", "Pod", "it").is_some());
    follow(&finding, "--force");
    await_gone(&namespace, "v1", "Pod");
}
