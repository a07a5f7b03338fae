//! A replay gives the answer of the input that it was saved from, also where an annotation or a script decides it.

use serde_json::{Value, json};

use crate::support::nbv::nbv;
use crate::support::saved::{diagnose, failed_pod, list};

/// The report, which the replay must repeat without the word `unmarked`.
#[track_caller]
fn replayed(items: &[Value]) -> Value {
    let input = list(items).to_string();
    let saved = nbv("snapshot -f -").run_with_input(&input).exits(0);
    assert!(!saved.stdout.contains("unmarked"), "{saved}");
    let direct = diagnose(input);
    assert_eq!(diagnose(saved.stdout).stdout, direct.stdout);
    direct.json()
}

fn clone(script: &str) -> Value {
    json!({"name": "fetch", "image": "alpine/git", "command": ["sh", "-c", script], "env": [{"name": "X", "value": "unmarked"}]})
}

#[test]
fn a_pod_on_a_built_image_is_still_sent_back_to_its_own() {
    let undo = json!({"version": 1, "strategy": "tekton", "container": "main", "image": "base:1",
        "clone": clone("git clone https://git.example/unmarked.git /src")});
    let mut pod = failed_pod("a", "");
    pod["metadata"]["annotations"] = json!({"strategy.nbv/prebuilt": undo.to_string(), "note": "unmarked"});
    let waiting = json!({"reason": "ErrImagePull", "message": "reg.example/built:1: not found"});
    pod["status"] = json!({"phase": "Pending", "containerStatuses": [{"name": "main", "state": {"waiting": waiting}}]});
    let report = replayed(&[pod]);
    assert_eq!(report["findings"][0]["recommendation"]["strategy"], "prebuilt", "{report}");
}

#[test]
fn a_static_pod_is_still_not_retried() {
    let should_retry = |annotations: Value| {
        let mut pod = failed_pod("a", "");
        pod["metadata"]["annotations"] = annotations;
        pod["status"] =
            json!({"phase": "Failed", "reason": "Evicted", "message": "The node was low on resource: memory."});
        replayed(&[pod])["findings"][0]["shouldRetry"].clone()
    };
    assert_eq!(should_retry(json!({"note": "unmarked"})), true);
    assert_eq!(should_retry(json!({"kubernetes.io/config.mirror": "1f"})), false);
}

#[test]
fn a_clone_that_also_runs_a_check_is_still_not_replaced_by_a_build() {
    let recommends = |script: &str| {
        let mut pod = failed_pod("a", "");
        pod["spec"]["initContainers"] = json!([clone(script)]);
        let ended = json!({"terminated": {"exitCode": 137, "reason": "OOMKilled"}});
        pod["status"] = json!({"phase": "Failed", "initContainerStatuses": [{"name": "fetch", "state": ended}]});
        replayed(&[pod])["findings"][0].get("recommendation").is_some()
    };
    assert!(recommends("git clone https://git.example/a.git /src"));
    assert!(!recommends("git clone https://git.example/a.git /src && verify unmarked"));
}

#[test]
fn a_snapshot_of_one_workload_in_a_file_can_still_be_asked_about_another() {
    let mut stuck = failed_pod("stuck", "");
    stuck["status"] = json!({"phase": "Pending",
        "containerStatuses": [{"name": "main", "state": {"waiting": {"reason": "ContainerCreating"}}}]});
    let event = json!({"apiVersion": "v1", "kind": "Event", "type": "Warning", "reason": "FailedMount",
        "involvedObject": {"kind": "Pod", "namespace": "ml", "name": "stuck"},
        "message": "MountVolume.SetUp failed for volume \"v\" : secret \"s\" not found"});
    let mut elsewhere = failed_pod("a", "");
    elsewhere["metadata"]["namespace"] = json!("other");
    let input = list(&[elsewhere, stuck, event]).to_string();
    for narrower in ["pod/a", "-n other"] {
        let saved = nbv(&format!("snapshot {narrower} -f -")).run_with_input(&input).exits(0);
        nbv("diagnose pod/stuck -f -").run_with_input(saved.stdout).exits(1).says("config.missing-secret");
    }
}

#[test]
fn of_a_healthy_pods_events_only_an_eviction_is_kept() {
    let mut done = failed_pod("done", "");
    done["status"] = json!({"phase": "Succeeded"});
    let event = |reason: &str, message: &str| {
        json!({"apiVersion": "v1", "kind": "Event", "type": "Warning", "reason": reason, "message": message,
            "involvedObject": {"kind": "Pod", "namespace": "ml", "name": "done"}})
    };
    let report =
        replayed(&[done, event("FailedPostStartHook", "unmarked"), event("Evicted", "The node was low on memory.")]);
    assert_eq!(report["findings"][0]["cause"], "node.evicted");
}
