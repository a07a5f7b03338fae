//! Runs that a probe ended, with and without the events that say so.

use serde_json::{Value, json};

use super::{REFUSED, Scene};
use crate::support::saved::diagnose;

const KILLING: &str = "Container main failed liveness probe, will be restarted";

fn probed(up: i64, delay: i64) -> Scene {
    Scene::running(up, json!({"livenessProbe": {"tcpSocket": {"port": 8080}, "initialDelaySeconds": delay}}))
}

fn backing_off(code: i64, ran: i64) -> Scene {
    probed(0, 0).status("state", json!({"waiting": {"reason": "CrashLoopBackOff"}})).after_exit(code, ran, 20)
}

fn failing(scene: Scene, seconds: i64) -> Scene {
    scene.event("Unhealthy", &format!("Liveness probe failed: {REFUSED}"), 9, seconds)
}

fn ready(mut scene: Scene) -> Scene {
    scene.pod["status"]["conditions"][0]["status"] = json!("True");
    scene.status("ready", Value::Bool(true))
}

#[test]
fn an_exit_after_a_failed_probe_is_the_probe_without_the_kill_on_record() {
    for (code, ran) in [(137, 60), (143, 30), (0, 30)] {
        for last_seen in [25, 600] {
            assert_eq!(failing(backing_off(code, ran), last_seen).answer(), "runtime.probe-killed -", "{code}");
        }
        assert_eq!(backing_off(code, ran).answer(), "runtime.probe-killed -", "{code}");
    }
}

#[test]
fn an_exit_that_a_probe_does_not_fit_is_the_programs() {
    assert_eq!(backing_off(137, 5).answer(), "runtime.app-error -");
    assert_eq!(backing_off(0, 2).answer(), "runtime.exited -");
    assert_eq!(failing(backing_off(1, 30), 25).answer(), "runtime.app-error -");
    assert_eq!(backing_off(143, 30).event("Started", "Started container", 4, 50).answer(), "runtime.app-error -");
}

#[test]
fn too_early_takes_a_sign_of_a_slow_start() {
    let killed = |ran, log| failing(backing_off(143, ran), 21).event("Killing", KILLING, 3, 21).log(log).answer();
    for log in ["Loading checkpoint shards", "Starting Shop v2\nProfile: prod", "Tomcat started on port 8080"] {
        assert_eq!(killed(30, log), "runtime.probe-killed too-early", "{log}");
    }
    for log in ["", "starting\nwaiting for the lock", "starting\nconnecting to the queue"] {
        assert_eq!(killed(30, log), "runtime.probe-killed -", "{log}");
    }
    assert_eq!(killed(7200, "Tomcat started on port 8080"), "runtime.probe-killed -");
}

#[test]
fn a_container_that_a_probe_keeps_restarting_is_failing_between_kills() {
    let scene = ready(probed(400, 600)).after_exit(0, 630, 400).event("Killing", KILLING, 3, 401);
    assert_eq!(scene.answer(), "runtime.probe-killed -");
}

#[test]
fn a_kill_that_a_container_has_outlived_is_a_note() {
    let scene = |up| ready(probed(up, 0)).after_exit(0, 30, up).event("Killing", KILLING, 1, up + 1);
    scene(900).diagnose().exits(0).says("was killed over its liveness probe 15m ago");
    assert!(!scene(9000).diagnose().exits(0).stdout.contains("was killed"));
}

#[test]
fn a_description_tells_whose_probe_failed_by_its_port() {
    let container = |name: &str, port: u16| {
        format!(
            "  {name}:\n    Image: {name}:1\n    Port: {port}/TCP\n    State: Running\n      \
             Started: Mon, 04 Jan 2027 10:00:00 +0000\n    Ready: False\n    Restart Count: 0\n    \
             Readiness: http-get http://:{port}/up delay=0s timeout=1s period=10s #success=1 #failure=3\n"
        )
    };
    let text = format!(
        "Name: it\nNamespace: ml\nNode: node/10.0.0.1\nStart Time: Mon, 04 Jan 2027 10:00:00 +0000\nStatus: Running\n\
         Containers:\n{}{}Events:\n  Type  Reason  Age  From  Message\n  \
         Warning  Unhealthy  2s (x12 over 2m)  kubelet  Readiness probe failed: Get \"http://10.1.0.7:9090/up\": \
         context deadline exceeded\n",
        container("main", 8080),
        container("proxy", 9090)
    );
    let report = diagnose(text).json();
    let timed_out = report["findings"].as_array().unwrap().iter().filter(|finding| finding["detail"] == "timeout");
    assert_eq!(timed_out.map(|finding| &finding["failedContainer"]).collect::<Vec<_>>(), ["proxy"]);
}
