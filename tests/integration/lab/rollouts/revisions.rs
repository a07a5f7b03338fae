//! A bad revision, and the way back from it.

use serde_json::{Value, json};

use super::{await_no_finding, described, follow, replayed};
use crate::support::eventually;
use crate::support::namespace::{Namespace, pod_spec, replicated};

/// Works only while `MODEL_FILE` is `v1`.
fn server(kind: &str, replicas: u32) -> Value {
    let mut spec =
        pod_spec(r#"[ "$MODEL_FILE" = v1 ] || { echo "fatal: cannot load model"; exit 1; }; httpd -f -p 8080"#);
    spec["containers"][0]["env"] =
        json!([{"name": "MODEL_FILE", "value": "v1"}, {"name": "OTHER", "value": "unmarked"}]);
    spec["containers"][0]["readinessProbe"] = json!({"tcpSocket": {"port": 8080}, "periodSeconds": 2});
    replicated(kind, "it", replicas, spec)
}

fn running(workload: &Value) -> (Namespace, String) {
    let (namespace, target) = (Namespace::new(), format!("{}/it", workload["kind"].as_str().unwrap().to_lowercase()));
    namespace.create(workload);
    await_rollout(&namespace, &target);
    (namespace, target)
}

#[track_caller]
fn await_rollout(namespace: &Namespace, target: &str) {
    namespace.kubectl(&format!("rollout status {target} --timeout=170s"));
    await_no_finding(namespace, target);
}

#[track_caller]
fn break_model(namespace: &Namespace, target: &str) -> Value {
    namespace.kubectl(&format!("set env {target} MODEL_FILE=v2"));
    let change = json!({"from": 1, "to": 2,
        "fields": [{"path": "spec.template.spec.containers[main].env[MODEL_FILE]", "old": "v1", "new": "v2"}]});
    let finding = eventually("the change", || {
        let finding = namespace.wait_for_cause(target, "runtime.app-error");
        if finding["change"] == change { Ok(finding) } else { Err(finding.to_string()) }
    });
    eventually("the same in a replay", || {
        let replay = replayed(namespace, target);
        if replay["change"] == change { Ok(()) } else { Err(replay.to_string()) }
    });
    finding
}

#[test]
#[ignore = "needs a cluster"]
fn undoing_a_deployments_bad_revision_ends_its_failure() {
    let (namespace, target) = running(&server("Deployment", 2));
    let finding = break_model(&namespace, &target);
    for kinds in ["deployments,replicasets,pods", "replicasets,pods", "deployments,pods"] {
        eventually(kinds, || {
            let from_text = described(&namespace, kinds);
            (from_text["change"]["fields"] == finding["change"]["fields"]).then_some(()).ok_or(from_text.to_string())
        });
    }
    follow(&finding, "--to-revision=1");
    await_rollout(&namespace, &target);
}

#[test]
#[ignore = "needs a cluster"]
fn a_revision_whose_pods_are_gone_is_known_to_have_worked() {
    let (mut recreated, mut daemons) = (server("Deployment", 1), server("DaemonSet", 1));
    recreated["spec"]["strategy"] = json!({"type": "Recreate"});
    daemons["spec"].as_object_mut().unwrap().remove("replicas");
    daemons["spec"]["template"]["spec"]["nodeSelector"] = json!({"kubernetes.io/hostname": "lab"});
    for workload in [recreated, daemons, server("StatefulSet", 1)] {
        let (namespace, target) = running(&workload);
        let finding = break_model(&namespace, &target);
        follow(&finding, "--to-revision=1");
        if workload["kind"] == "StatefulSet" {
            follow(&finding, "delete pod");
        }
        await_rollout(&namespace, &target);
    }
}

#[test]
#[ignore = "needs a cluster"]
fn a_mended_stateful_set_needs_its_broken_pod_deleted() {
    let (namespace, target) = running(&server("StatefulSet", 2));
    follow(&break_model(&namespace, &target), "--to-revision=1");
    let stale = namespace.wait_for_cause(&target, "rollout.stale-pod");
    assert_eq!(stale["culprit"]["name"], "it-1");
    eventually("the same from a replay and from text", || {
        let others = [replayed(&namespace, &target), described(&namespace, "statefulsets,pods")];
        others.iter().all(|it| it["cause"] == stale["cause"]).then_some(()).ok_or(json!(others).to_string())
    });
    let uid = || namespace.get("v1", "Pod", "it-1").unwrap()["metadata"]["uid"].clone();
    let before = uid();
    namespace.nbv(&format!("diagnose {target} --wait --fix --yes --timeout 60s")).run().exits(1);
    assert_eq!(uid(), before);
    follow(&stale, "delete pod");
    await_rollout(&namespace, &target);
}

#[test]
#[ignore = "needs a cluster"]
fn a_paused_deployment_fails_only_once_a_change_waits() {
    let (namespace, target) = running(&server("Deployment", 1));
    namespace.kubectl(&format!("rollout pause {target}"));
    namespace.wait_for("apps/v1", "Deployment", "it", |it| it["status"]["observedGeneration"] == 2);
    namespace.nbv(&format!("diagnose {target}")).run().exits(0).says("is paused, with no change to roll out");
    namespace.kubectl(&format!("set env {target} LEVEL=debug"));
    let paused = namespace.wait_for_cause(&target, "rollout.paused");
    assert_eq!(paused["notes"][0], "waiting to roll out: containers[main].env[LEVEL] is added as debug");
    assert_eq!(replayed(&namespace, &target), paused);
    assert_eq!(described(&namespace, "deployments,replicasets,pods"), paused);
    namespace.nbv(&format!("diagnose {target} --wait --timeout 60s")).run().exits(1);
    follow(&paused, "resume");
    await_rollout(&namespace, &target);
}
