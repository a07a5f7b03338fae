//! When a failing probe is at fault, and when the program is.

use serde_json::{Value, json};

use super::{REFUSED, Scene, ago, table};

const NOT_FOUND: &str = "Readiness probe failed: HTTP probe failed with statuscode: 404";

fn refused(seconds: i64, port: u16, mut fields: Value) -> Scene {
    fields["readinessProbe"] = json!({"tcpSocket": {"port": port}});
    let message = format!("Readiness probe failed: dial tcp 10.1.0.7:{port}: connect: connection refused");
    Scene::running(seconds, fields).event("Unhealthy", &message, 9, 1)
}

#[test]
fn each_reply_has_its_detail() {
    for case in table("replies.txt") {
        let probe: Value = serde_json::from_str(&case[1]).unwrap();
        let scene = Scene::running(90, json!({"readinessProbe": probe})).log("listening on :8080");
        let answer = scene.event("Unhealthy", &format!("Readiness probe {}", case[2]), 9, 1).answer();
        assert_eq!(answer, format!("runtime.not-ready {}", case[0]), "{case:?}");
    }
}

#[test]
fn an_undeclared_port_needs_a_second_witness() {
    let wrong = "runtime.not-ready wrong-port";
    assert_eq!(refused(90, 8081, json!({})).answer(), "runtime.not-ready -");
    assert_eq!(refused(90, 8081, json!({})).service(json!("http")).answer(), wrong);
    assert_eq!(refused(90, 8081, json!({"command": ["httpd", "-f", "-p", "8080"]})).answer(), wrong);
    assert_eq!(refused(90, 8081, json!({"env": [{"name": "PORT", "value": "8080"}]})).answer(), wrong);
    assert_eq!(refused(90, 8081, json!({"livenessProbe": {"tcpSocket": {"port": 8080}}})).answer(), wrong);
    let management = json!({"env": [{"name": "MANAGEMENT_SERVER_PORT", "value": "8081"}]});
    assert_eq!(refused(90, 8081, management).service(json!(8080)).answer(), "runtime.not-ready -");
}

#[test]
fn a_declared_port_is_wrong_only_if_the_program_has_moved() {
    let with_log = |log: &str| refused(90, 8080, json!({})).service(json!(8080)).log(log);
    assert_eq!(with_log("listening on :9000").answer(), "runtime.not-ready wrong-port");
    assert_eq!(with_log("metrics listening on :9090").answer(), "runtime.not-ready -");
    assert_eq!(with_log("listening on :9000\nwaiting for the lock").answer(), "runtime.not-ready -");
    with_log("Uvicorn running on http://127.0.0.1:8080").diagnose().says("listens only on 127.0.0.1:8080");
}

#[test]
fn only_a_probe_that_cannot_pass_cuts_the_grace_short() {
    let live = || refused(15, 8081, json!({"livenessProbe": {"tcpSocket": {"port": 8080}}})).log("listening on :8080");
    assert_eq!(live().answer(), "runtime.not-ready wrong-port");
    assert_eq!(live().event("Unhealthy", &format!("Liveness probe failed: {REFUSED}"), 1, 5).answer(), "none");
    assert_eq!(refused(15, 8081, json!({})).log("listening on :8080").answer(), "none");
    assert_eq!(refused(15, 8081, json!({})).service(json!(8080)).log("").answer(), "none");
    assert_eq!(refused(3, 8081, json!({})).log("listening on :8080").answer(), "none");
    assert_eq!(refused(35, 8080, json!({})).log("listening on :8080").answer(), "none");
    let deploying = Scene::running(15, json!({"readinessProbe": {"httpGet": {"port": 8080}}}));
    assert_eq!(deploying.event("Unhealthy", NOT_FOUND, 2, 1).answer(), "none");
}

#[test]
fn a_server_that_has_only_chosen_its_port_may_open_another() {
    const CHOSEN: &str = "Tomcat initialized with port 8080 (http)";
    let answer = |seconds, log: &str| refused(seconds, 8081, json!({})).service(json!(8080)).log(log).answer();
    assert_eq!(answer(15, CHOSEN), "none");
    assert_eq!(answer(90, CHOSEN), "runtime.not-ready -");
    assert_eq!(answer(90, &format!("{CHOSEN}\nTomcat started on port 8080")), "runtime.not-ready wrong-port");
}

#[test]
fn a_grpc_server_that_is_slow_to_connect_is_no_wrong_protocol() {
    let message = r#"Readiness probe failed: timeout: failed to connect service "10.1.0.7:8080" within 1s"#;
    for (name, log, detail) in [
        ("", "listening on port: 8080", "-"),
        ("", "Now listening on: http://[::]:8080", "-"),
        ("grpc", "HTTP/2 server listening on :8080", "-"),
        ("", "Serving HTTP on 0.0.0.0 port 8080", "wrong-protocol"),
    ] {
        let fields =
            json!({"ports": [{"name": name, "containerPort": 8080}], "readinessProbe": {"grpc": {"port": 8080}}});
        let scene = Scene::running(90, fields).event("Unhealthy", message, 9, 1).log(log);
        assert_eq!(scene.answer(), format!("runtime.not-ready {detail}"), "{name}: {log}");
    }
}

#[test]
fn a_timeout_does_not_hide_a_fatal_error() {
    let slow = |log: &str| {
        let scene = Scene::running(90, json!({"readinessProbe": {"httpGet": {"port": 8080}}})).log(log);
        scene.event("Unhealthy", "Readiness probe failed: context deadline exceeded", 9, 1)
    };
    for error in ["java.lang.OutOfMemoryError: Java heap space", "FATAL the event loop has died"] {
        let scene = slow(&format!("listening on :8080\n{error}\n{}", "\tat shop.Cart.add(Cart.java:7)\n".repeat(30)));
        assert_eq!(scene.answer(), "runtime.not-ready -", "{error}");
        scene.diagnose().says(error);
    }
    for log in ["BrokenPipeError: [Errno 32] Broken pipe", "JAVA_OPTS: -XX:+ExitOnOutOfMemoryError"] {
        assert_eq!(slow(log).answer(), "runtime.not-ready timeout", "{log}");
    }
}

#[test]
fn a_page_that_has_gone_is_no_wrong_path() {
    let scene = || {
        let probe = json!({"readinessProbe": {"httpGet": {"port": 8080, "path": "/ready"}}});
        Scene::running(600, probe).event("Unhealthy", NOT_FOUND, 9, 1)
    };
    assert_eq!(scene().answer(), "runtime.not-ready wrong-path");
    assert_eq!(scene().log("the lock is not available").answer(), "runtime.not-ready -");
    assert_eq!(scene().log("RoutingError: no route matches /ready").answer(), "runtime.not-ready wrong-path");
    let mut was_ready = scene();
    was_ready.pod["status"]["conditions"][0]["lastTransitionTime"] = json!(ago(90));
    assert_eq!(was_ready.answer(), "runtime.not-ready -");
}

#[test]
fn the_log_of_an_unready_container_adds_to_its_finding() {
    let scene = refused(90, 8080, json!({})).log("ModuleNotFoundError: No module named 'torch'");
    assert_eq!(scene.diagnose().says("cannot import torch").causes(), ["runtime.not-ready"]);
}

#[test]
fn extreme_settings_are_survived() {
    for number in [0, -1, i64::MAX, i64::MIN] {
        let probe = json!({"tcpSocket": {"port": 8080}, "initialDelaySeconds": number, "periodSeconds": number,
            "timeoutSeconds": number, "failureThreshold": number});
        let scene = Scene::running(5, json!({"livenessProbe": probe, "startupProbe": probe})).after_exit(137, 40, 5);
        scene.event("Unhealthy", "Startup probe failed: connection refused", number, 6).log("loading").diagnose();
    }
}
