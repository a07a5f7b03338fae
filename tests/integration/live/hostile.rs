//! A cluster having a bad day. Each fault ends in time, in a report with gaps or in exit 3, never as healthy.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::api;
use crate::support::namespace::{Namespace, pod, pod_spec};
use crate::support::nbv::Outcome;
use crate::support::proxy::{Fault, Proxy, Seen};

const IMPATIENT: &str = "--request-timeout 5s --initial-backoff 10ms --backoff-jitter 0s";

fn with_failed_pod(script: &str) -> Namespace {
    let namespace = Namespace::new();
    namespace.create(&pod("it", pod_spec(script)));
    namespace.wait_for_phase("it", "Failed");
    namespace
}

fn through(proxy: &Proxy, namespace: &Namespace, words: &str) -> Outcome {
    let started = Instant::now();
    let outcome = namespace.nbv(&format!("{words} {IMPATIENT}")).env("KUBECONFIG", proxy.kubeconfig()).run();
    assert!(started.elapsed() < Duration::from_secs(40), "{outcome}");
    outcome
}

fn only(is_hit: impl Fn(&Seen) -> bool + Send + Sync + 'static, fault: Fault) -> Proxy {
    Proxy::start(move |seen| if is_hit(seen) { fault.clone() } else { Fault::Pass })
}

fn page(status: u16, body: &str) -> Fault {
    Fault::Answer { status, headers: Vec::new(), body: body.to_owned() }
}

fn broken_replies() -> [(Fault, &'static str); 8] {
    [
        (Fault::Stall, "no answer within 5s"),
        (Fault::Cut(40), "cannot re"),
        (Fault::DropReply, "cannot re"),
        (page(200, "<html><body>Please sign in</body></html>"), "HTML page"),
        (page(502, "<html><body>nginx</body></html>"), "502 Bad Gateway"),
        (page(200, "\u{1b}[2J\u{0}garbage"), "not what the Kubernetes API sends"),
        (page(200, "{}"), "not what the Kubernetes API sends"),
        (Fault::throttled(0), "Too many requests"),
    ]
}

#[test]
#[ignore = "needs a cluster"]
fn a_broken_reply_for_the_pods_is_exit_3() {
    let namespace = with_failed_pod("exit 1");
    for (fault, message) in broken_replies() {
        let proxy = Proxy::start(move |_| fault.clone());
        for words in ["diagnose", "diagnose pod it"] {
            let outcome = through(&proxy, &namespace, words).exits(3).says(message).says("next:");
            assert!(!outcome.stderr.contains('\u{1b}'));
        }
    }
}

#[test]
#[ignore = "needs a cluster"]
fn unreadable_events_never_pass_a_stuck_pod() {
    let namespace = Namespace::new();
    let mut spec = pod_spec("true");
    spec["volumes"] = json!([{"name": "login", "secret": {"secretName": "absent"}}]);
    spec["containers"][0]["volumeMounts"] = json!([{"name": "login", "mountPath": "/login"}]);
    namespace.create(&pod("it", spec));
    namespace.wait_for_cause("pod it", "config.missing-secret");
    for (fault, _) in broken_replies() {
        let proxy = only(|seen| seen.path.contains("/events"), fault);
        through(&proxy, &namespace, "diagnose pod it").exits(3).says("cannot read events");
    }
}

#[test]
#[ignore = "needs a cluster"]
fn a_kubelet_that_cannot_serve_logs_is_a_gap_at_once() {
    let namespace = with_failed_pod("exit 1");
    let discarded = page(200, "unable to retrieve container logs for containerd://0a1b");
    for fault in [Fault::status(500, "InternalError", "dial tcp: connection refused"), Fault::Stall, discarded] {
        let proxy = only(|seen| seen.path.contains("/log?"), fault);
        let report = through(&proxy, &namespace, "diagnose pod it -o json").exits(1).says("cannot read the log").json();
        assert_eq!(report["findings"][0]["confidence"], "likely");
        assert_eq!(proxy.requests().iter().filter(|seen| seen.path.contains("/log?")).count(), 1);
    }
}

#[test]
#[ignore = "needs a cluster"]
fn a_broken_aggregated_api_spares_the_rest_and_is_no_pass() {
    let groups = page(
        200,
        &json!({"groups": [{"name": "apps"}, {"name": "batch"}, {"name": "build.openshift.io"}]}).to_string(),
    );
    let proxy = Proxy::start(move |seen| match seen.path.as_str() {
        "/apis" => groups.clone(),
        path if path.contains("build.openshift.io") => page(503, "service unavailable"),
        _ => Fault::Pass,
    });
    through(&proxy, &with_failed_pod("exit 1"), "diagnose")
        .exits(1)
        .says("runtime.app-error")
        .says("cannot list builds");
    through(&proxy, &Namespace::new(), "diagnose").exits(3).says("cannot list builds");
}

#[test]
#[ignore = "needs a cluster"]
fn a_pod_deleted_in_mid_read_is_still_reported() {
    let namespace = with_failed_pod("exit 1");
    let path = namespace.path("v1", "Pod", "it");
    let proxy = Proxy::start(move |seen| {
        if seen.path.contains("/log?") {
            api::request("DELETE", &format!("{path}?gracePeriodSeconds=0"), None);
        }
        Fault::Pass
    });
    through(&proxy, &namespace, "diagnose pod it").exits(1).says("runtime.app-error").says("cannot read the log");
}

#[test]
#[ignore = "needs a cluster"]
fn binary_and_endless_logs_are_bounded() {
    let namespace =
        with_failed_pod("head -c 2m /dev/urandom; echo; echo \"ModuleNotFoundError: No module named 'torch'\"; exit 1");
    let outcome = namespace.nbv("diagnose pod it").run().exits(1).says("cannot import torch");
    assert!(outcome.stdout.chars().all(|character| character == '\n' || !character.is_control()));

    let ignores_limits = only(|seen| seen.path.contains("/log?"), page(200, &"x".repeat(40 << 20)));
    let words = "diagnose pod it --request-timeout 1m";
    namespace.nbv(words).env("KUBECONFIG", ignores_limits.kubeconfig()).run().exits(1).says("over 16 MiB");
}

#[test]
#[ignore = "needs a cluster"]
fn passing_faults_are_retried_and_retry_after_is_capped() {
    let namespace = with_failed_pod("exit 1");
    let faults = [Fault::throttled(3600), Fault::status(500, "InternalError", "etcd"), Fault::DropReply];
    let served = AtomicUsize::new(0);
    let proxy =
        Proxy::start(move |_| faults.get(served.fetch_add(1, Ordering::Relaxed)).cloned().unwrap_or(Fault::Pass));
    through(&proxy, &namespace, "diagnose pod it --max-backoff 200ms").exits(1).says("runtime.app-error");
}
