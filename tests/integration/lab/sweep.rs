//! A sweep of many pods takes a fast path, which must find what reading every pod would.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::support::namespace::{Namespace, pod, pod_spec};
use crate::support::proxy::{Fault, Proxy};
use crate::support::{api, unique};

const HEALTHY: usize = 520;

/// A node without a kubelet, so that its pods keep the status that they are given.
struct IdleNode(String);

impl IdleNode {
    fn new() -> Self {
        let name = unique("idle");
        let spec = json!({"taints": [{"key": "nbv.test/idle", "effect": "NoSchedule"}]});
        api::create("", &json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "spec": spec}));
        Self(name)
    }

    fn host(&self, namespace: &Namespace, name: &str, phase: &str, mut container: Value) {
        let mut spec = pod_spec("true");
        (spec["nodeName"], spec["terminationGracePeriodSeconds"]) = (json!(self.0), json!(0));
        spec["restartPolicy"] = json!(if phase == "Running" { "Always" } else { "Never" });
        namespace.create(&pod(name, spec));
        container["name"] = json!("main");
        let ready = json!({"type": "Ready", "status": if container["ready"] == true { "True" } else { "False" }});
        let status = json!({"status": {"phase": phase, "conditions": [ready], "containerStatuses": [container]}});
        api::expect("PATCH", &format!("{}/status", namespace.path("v1", "Pod", name)), Some(&status));
    }
}

impl Drop for IdleNode {
    fn drop(&mut self) {
        api::request("DELETE", &format!("/api/v1/nodes/{}", self.0), None);
    }
}

fn fill(namespace: &Namespace, node: &IdleNode) {
    let now = jiff::Timestamp::now().strftime("%FT%TZ").to_string();
    let running = json!({"running": {"startedAt": now}});
    let ended = |reason, code, at: &str| json!({"terminated": {"reason": reason, "exitCode": code, "finishedAt": at}});
    let oom_killed =
        |at| json!({"ready": true, "restartCount": 1, "state": running, "lastState": ended("OOMKilled", 137, at)});
    for index in 0..HEALTHY - 2 {
        node.host(namespace, &format!("fine-{index}"), "Running", json!({"ready": true, "state": running}));
    }
    node.host(namespace, "fine-done", "Succeeded", json!({"state": ended("Completed", 0, &now)}));
    node.host(namespace, "fine-again", "Running", oom_killed("2020-01-01T00:00:00Z"));
    node.host(namespace, "ready-but-killed", "Running", oom_killed(&now));
    let backing_off = json!({"waiting": {"reason": "CrashLoopBackOff"}});
    node.host(
        namespace,
        "looping",
        "Running",
        json!({"restartCount": 4, "state": backing_off, "lastState": ended("OOMKilled", 137, &now)}),
    );
    node.host(namespace, "misnamed", "Pending", json!({"state": {"waiting": {"reason": "InvalidImageName"}}}));
    for index in 0..30 {
        node.host(namespace, &format!("crashed-{index}"), "Failed", json!({"state": ended("Error", 1, &now)}));
    }
}

#[test]
#[ignore = "needs a cluster"]
fn the_fast_path_is_gentle_and_finds_the_same() {
    let (node, namespace) = (IdleNode::new(), Namespace::new());
    fill(&namespace, &node);
    let sweep = |proxy: &Proxy| {
        namespace.nbv("diagnose pods -o json --request-timeout 2m").env("KUBECONFIG", proxy.kubeconfig()).run().exits(1)
    };

    let (in_flight, most_in_flight) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    let peak = most_in_flight.clone();
    let gentle = Proxy::start(move |seen| {
        peak.fetch_max(in_flight.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
        std::thread::sleep(std::time::Duration::from_millis(100));
        in_flight.fetch_sub(1, Ordering::SeqCst);
        if seen.path.contains("/log?") {
            Fault::Answer { status: 200, headers: Vec::new(), body: "bye".into() }
        } else {
            Fault::Pass
        }
    });
    let fast = sweep(&gentle).says("were not read in full").json();
    assert_eq!((fast["findings"].as_array().unwrap().len(), &fast["healthy"]), (33, &json!(HEALTHY)));
    assert!((2..=16).contains(&most_in_flight.load(Ordering::SeqCst)));
    for seen in gentle.requests() {
        assert!(!seen.path.contains("fine-"), "asked about a healthy pod: {}", seen.path);
        assert!(!seen.path.contains("/log?") || seen.path.contains("crashed-"), "the status settles it: {}", seen.path);
    }

    let has_expired = Arc::new(AtomicBool::new(false));
    let expiry = has_expired.clone();
    let without_tables = Proxy::start(move |seen| match seen {
        _ if seen.headers.iter().any(|(_, value)| value.contains("as=Table")) => {
            Fault::status(406, "NotAcceptable", "no tables")
        }
        _ if seen.path.contains("continue=") && !expiry.swap(true, Ordering::SeqCst) => {
            Fault::status(410, "Expired", "too old")
        }
        _ if seen.path.contains("/log?") => Fault::Answer { status: 200, headers: Vec::new(), body: "bye".into() },
        _ => Fault::Pass,
    });
    let plain = sweep(&without_tables).json();
    assert!(has_expired.load(Ordering::SeqCst));
    assert_eq!(plain["gaps"], json!([]));
    for field in ["findings", "histogram", "healthy"] {
        assert_eq!(fast[field], plain[field], "{field}");
    }

    let dead_kubelet = Proxy::passing();
    sweep(&dead_kubelet).says("cannot read 30 logs");
    assert!(dead_kubelet.requests().iter().filter(|seen| seen.path.contains("/log?")).count() <= 16);
}
