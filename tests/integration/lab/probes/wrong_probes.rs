//! Probes that are at fault, and programs that fail a sound one.

use serde_json::{Value, json};

use super::{SERVE, deployed, expect, follow, spec};
use crate::support::namespace::{Namespace, replicated};

fn get(port: impl Into<Value>, path: &str) -> Value {
    json!({"httpGet": {"port": port.into(), "path": path}, "periodSeconds": 2, "failureThreshold": 3})
}

fn over_https() -> Value {
    json!({"httpGet": {"port": 8080, "path": "/healthz", "scheme": "HTTPS"}, "periodSeconds": 2})
}

macro_rules! remedied {
    ($($name:ident: $answer:literal, $spec:expr;)*) => {$(
        #[test]
        #[ignore = "needs a cluster"]
        fn $name() {
            let namespace = deployed($spec);
            follow(&namespace, &expect(&namespace, $answer));
        }
    )*};
}

remedied! {
    readiness_on_a_closed_port: "runtime.not-ready wrong-port Deployment/it readinessProbe.httpGet.port",
        spec(SERVE, json!({"readinessProbe": get(8081, "/healthz")}));
    both_probes_on_a_closed_port: "runtime.probe-killed wrong-port Deployment/it livenessProbe.httpGet.port",
        spec(SERVE, json!({"readinessProbe": get(80, "/healthz"), "livenessProbe": get(80, "/healthz")}));
    startup_probe_with_an_unknown_port_name: "runtime.not-ready wrong-port Deployment/it startupProbe.httpGet.port",
        spec(SERVE, json!({"startupProbe": get("web", "/healthz")}));
    probe_of_the_node: "runtime.not-ready wrong-port Deployment/it readinessProbe.tcpSocket.host",
        spec(SERVE, json!({"readinessProbe": {"tcpSocket": {"host": "127.0.0.1", "port": 8080}, "periodSeconds": 2}}));
    https_to_a_plain_server: "runtime.not-ready wrong-protocol Deployment/it readinessProbe.httpGet.scheme",
        spec(SERVE, json!({"readinessProbe": over_https(), "livenessProbe": get(8080, "/healthz")}));
    grpc_to_a_plain_server: "runtime.not-ready wrong-protocol Deployment/it readinessProbe.grpc",
        spec(SERVE, json!({"readinessProbe": {"grpc": {"port": 8080}, "periodSeconds": 2}}));
    mistyped_path: "runtime.probe-killed wrong-path Deployment/it livenessProbe.httpGet.path",
        spec(SERVE, json!({"readinessProbe": get("http", "/healthz"), "livenessProbe": get("http", "/helthz")}));
    slow_start: "runtime.probe-killed too-early Deployment/it livenessProbe.initialDelaySeconds",
        spec(&format!("echo loading the model; sleep 15; {SERVE}"),
            json!({"readinessProbe": get(8080, "/healthz"), "livenessProbe": get(8080, "/healthz")}));
    short_startup_probe: "runtime.probe-killed too-early Deployment/it startupProbe.failureThreshold",
        spec(&format!("sleep 15; {SERVE}"), json!({"startupProbe": get(8080, "/healthz")}));
    slow_health_page: "runtime.not-ready timeout Deployment/it readinessProbe.timeoutSeconds",
        spec(SERVE, json!({"readinessProbe": get(8080, "/cgi-bin/slow")}));
    slow_command: "runtime.probe-killed timeout Deployment/it livenessProbe.timeoutSeconds",
        spec(SERVE, json!({"livenessProbe": {"exec": {"command": ["sleep", "3"]}, "periodSeconds": 2}}));
}

#[test]
#[ignore = "needs a cluster"]
fn a_stateful_set_is_patched_and_its_pod_replaced() {
    let namespace = Namespace::new();
    namespace.create(&replicated(
        "StatefulSet",
        "it",
        1,
        spec(SERVE, json!({"readinessProbe": get("web", "/healthz")})),
    ));
    namespace.nbv("diagnose statefulset/it --wait --timeout 120s").run().exits(1).says("names the port web");
    follow(&namespace, &expect(&namespace, "runtime.not-ready wrong-port StatefulSet/it readinessProbe.httpGet.port"));
}

#[test]
#[ignore = "needs a cluster"]
fn a_command_that_the_image_lacks() {
    let probe = json!({"exec": {"command": ["curl", "-f", "localhost:8080/healthz"]}, "periodSeconds": 2});
    let namespace = deployed(spec(SERVE, json!({"readinessProbe": probe})));
    expect(&namespace, "runtime.not-ready wrong-path Deployment/it readinessProbe.exec.command");
}

#[test]
#[ignore = "needs a cluster"]
fn a_program_that_is_not_up_is_no_fault_of_its_probe() {
    let script = "while true; do echo the queue is not ready; sleep 5; done";
    let namespace = deployed(spec(script, json!({"readinessProbe": get(8080, "/healthz")})));
    let finding = expect(&namespace, "runtime.not-ready - Deployment/it -");
    assert!(finding.to_string().contains("the queue is not ready"), "{finding:#}");
}
