//! Init containers, hooks and startup probes: stuck, or only slow.

use serde_json::json;

use super::{REFUSED, Scene};

const STUCK: &str = "start.init-stuck -";

fn init(seconds: i64, script: &str) -> Scene {
    let mut scene = Scene::running(seconds, json!({"command": ["sh", "-c", script]}));
    let pod = &mut scene.pod;
    pod["spec"]["initContainers"] = pod["spec"]["containers"].take();
    pod["status"]["initContainerStatuses"] = pod["status"]["containerStatuses"].take();
    pod["status"]["phase"] = json!("Pending");
    scene
}

#[test]
fn an_init_container_that_waits_or_cannot_end_is_stuck() {
    for (seconds, script, log) in [
        (40, "run", "waiting for the lock (1)\nwaiting for the lock (2)\nwaiting for the lock (3)"),
        (40, "run", "db is up\nwaiting for the lock\nwaiting for the lock\nwaiting until the lock is available"),
        (90, "run", "Waiting for migrations to complete"),
        (90, "run", "no\nno\nno\nno\nno"),
        (90, "until test -e /go; do sleep 1; done", ""),
        (90, "sleep infinity", "hello"),
        (90, "proxy", "Listening on 127.0.0.1:5432"),
        (400, "run", ""),
        (7200, "run", "Downloading the model"),
    ] {
        assert_eq!(init(seconds, script).log(log).answer(), STUCK, "{script}: {log}");
    }
    assert_eq!(init(900, "run").answer(), STUCK);
}

#[test]
fn an_init_container_at_work_is_no_finding() {
    for (seconds, script, log) in [
        (20, "run", "waiting for the lock\nwaiting for the lock\nwaiting for the lock"),
        (90, "run", ""),
        (90, "run", "waiting for db\nwaiting for db\nwaiting for db\ndb is up\nseeding"),
        (90, "run", "no response\nno response\nno response\n10.0.0.5:5432 - accepting connections\nseeding"),
        (90, "run", "dial tcp 10.0.0.5:5432: connect: connection refused\nconnected to db\nseeding"),
        (90, "run", "The fast client is not available. Falling back to plain HTTP."),
        (900, "run", "Downloading the model"),
        (900, "aws s3 sync s3://models /models --quiet", ""),
        (7200, "run", "connection timed out, retrying\nmodel.bin: 41%\rmodel.bin: 42%"),
        (7200, "run", "shard 7 of 90\nshard 8 of 90"),
    ] {
        assert_eq!(init(seconds, script).log(log).answer(), "none", "{script}: {log}");
    }
    let mut sidecar = init(900, "sleep infinity");
    sidecar.pod["spec"]["initContainers"][0]["restartPolicy"] = json!("Always");
    assert_eq!(sidecar.answer(), "none");
}

#[test]
fn a_worker_may_wait_for_a_master_that_is_still_being_created() {
    let mut scene = init(400, "run").log("waiting for master");
    let owner = json!({"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "name": "train", "controller": true});
    scene.pod["metadata"]["ownerReferences"] = json!([owner]);
    assert_eq!(scene.answer(), STUCK);
    scene.others.push(json!({"apiVersion": "v1", "kind": "Pod", "spec": {"nodeName": "node"},
        "metadata": {"name": "master", "namespace": "ml", "ownerReferences": [owner]}, "status": {"phase": "Pending"}}));
    assert_eq!(scene.answer(), "none");
}

#[test]
fn the_log_rules_are_tried_on_an_init_container_that_goes_on() {
    let scene = init(90, "run").log("ModuleNotFoundError: No module named 'alembic'");
    assert_eq!(scene.answer(), "runtime.missing-dependency -");
}

#[test]
fn a_container_within_its_startup_probe_is_starting() {
    let probe = json!({"tcpSocket": {"port": 8080}, "failureThreshold": 60});
    // `kubectl describe` does not give `started`.
    for started in [json!(false), json!(null)] {
        let scene = Scene::running(300, json!({"startupProbe": probe, "readinessProbe": probe}));
        let scene =
            scene.status("started", started).event("Unhealthy", &format!("Startup probe failed: {REFUSED}"), 30, 1);
        assert_eq!(scene.answer(), "none");
    }
}

#[test]
fn without_started_the_events_tell_which_probe_holds_a_container_back() {
    let failed = |probe: &str| format!("{probe} probe failed: {REFUSED}");
    let scene = |up, times, last_seen| {
        let probe = json!({"tcpSocket": {"port": 8080}, "failureThreshold": 6});
        let scene = Scene::running(up, json!({"startupProbe": probe, "readinessProbe": probe}));
        scene.status("started", json!(null)).event("Unhealthy", &failed("Startup"), times, last_seen)
    };
    // The readiness probe failed in the run before.
    assert_eq!(scene(40, 4, 1).event("Unhealthy", &failed("Readiness"), 3, 50).answer(), "none");
    scene(900, 13, 890).diagnose().says("its startup probe is failing");
    scene(900, 40, 1).diagnose().says("its startup probe is failing");
    scene(900, 13, 890).event("Unhealthy", &failed("Readiness"), 9, 1).diagnose().says("its readiness probe");
    scene(900, 2, 890).diagnose().says("its readiness probe");
}

#[test]
fn a_hook_that_fails_or_hangs_is_not_a_start() {
    let created = || Scene::running(0, json!({})).status("state", json!({"waiting": {"reason": "ContainerCreating"}}));
    assert_eq!(created().event("FailedPostStartHook", "PostStartHook failed", 1, 2).answer(), "runtime.hook-failed -");
    assert_eq!(created().event("Started", "Started container main", 1, 900).answer(), "runtime.hook-failed -");
    assert_eq!(created().event("Started", "Started container main", 1, 60).answer(), "none");
}
