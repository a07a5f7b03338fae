//! `--wait` ends as soon as the outcome is clear, and no sooner.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::namespace::{Namespace, job, pod, pod_spec, replicated};
use crate::support::nbv::{Outcome, await_stderr};
use crate::support::proxy::{Fault, Proxy};
use crate::support::{api, lab, stand_in, unique};

fn on_image(image: String) -> Value {
    let mut spec = pod_spec("true");
    spec["containers"][0]["image"] = json!(image);
    spec
}

#[test]
#[ignore = "needs a cluster"]
fn a_mistyped_tag_ends_the_wait_at_once() {
    let namespace = Namespace::new();
    namespace.create(&pod("it", on_image(lab::image("busybox:lates"))));
    let waiting = namespace.nbv("diagnose pod it --wait --timeout 10m").spawn();
    // The clock starts when the kubelet knows, so that a busy lab is not held against nbv.
    namespace.wait_for("v1", "Pod", "it", |pod| {
        pod["status"]["containerStatuses"][0]["state"]["waiting"]["message"].is_string()
    });
    let known = Instant::now();
    Outcome::of(waiting).exits(1).says("image.not-found");
    assert!(known.elapsed() < Duration::from_secs(10));
}

#[test]
#[ignore = "needs a cluster"]
fn a_rate_limit_is_waited_out() {
    let namespace = Namespace::new();
    namespace.create(&pod("it", on_image(lab::faulty_image(&unique("limited-30s"), "busybox"))));
    let outcome = namespace.nbv("diagnose pod it --wait --timeout 10m").run().exits(0);
    assert_eq!(outcome.stderr.matches("image.rate-limited").count(), 1, "{outcome}");
}

#[test]
#[ignore = "needs a cluster"]
fn a_lasting_failure_does_not_wait_for_the_jobs_retries() {
    let namespace = Namespace::new();
    let mut patient = job("it", pod_spec("echo \"ModuleNotFoundError: No module named 'torch'\"; exit 1"));
    patient["spec"]["backoffLimit"] = json!(50);
    namespace.create(&patient);
    namespace.nbv("diagnose job it --wait --timeout 3m").run().exits(1).says("cannot import torch");
}

#[test]
#[ignore = "needs a cluster"]
fn a_service_is_awaited_through_the_rollout_that_fixes_it() {
    let namespace = Namespace::new();
    let mut spec = pod_spec("sleep 600");
    spec["containers"][0]["image"] = json!(lab::image("busybox:lates"));
    namespace.create(&replicated("Deployment", "web", 1, spec));
    namespace.nbv("diagnose deploy web --wait --timeout 3m").run().exits(1);
    namespace.kubectl(&format!("set image deploy/web main={}", lab::image("busybox")));
    namespace.nbv("diagnose deploy web --wait --timeout 3m").run().exits(0);
    assert_eq!(namespace.get("apps/v1", "Deployment", "web").unwrap()["status"]["readyReplicas"], 1);
}

#[test]
#[ignore = "needs a cluster"]
fn the_deadline_and_a_deletion_each_end_the_wait() {
    let namespace = Namespace::new();
    namespace.create(&pod("slow", pod_spec("sleep 600")));
    namespace.wait_for_phase("slow", "Running");
    namespace
        .nbv("diagnose pod slow --wait --timeout 2s --fail-on never")
        .run()
        .exits(4)
        .says("timed out")
        .says("is running");

    let mut waiting = namespace.nbv("diagnose pod slow --wait --timeout 3m").spawn();
    await_stderr(&mut waiting, "is running");
    api::expect("DELETE", &namespace.path("v1", "Pod", "slow"), None);
    Outcome::of(waiting).exits(1).says("deleted");
}

#[test]
#[ignore = "needs a cluster"]
fn broken_and_expired_watches_are_opened_again() {
    let namespace = Namespace::new();
    namespace.create(&pod("it", pod_spec("sleep 12")));
    let watches = AtomicUsize::new(0);
    let expired = json!({"type": "ERROR", "object": {"kind": "Status", "code": 410, "reason": "Expired"}});
    let proxy = Proxy::start(move |seen| match seen.is_watch().then(|| watches.fetch_add(1, Ordering::Relaxed)) {
        Some(0 | 1) => Fault::Cut(10),
        Some(2) => Fault::status(410, "Expired", "too old resource version"),
        Some(3) => Fault::Answer { status: 200, headers: Vec::new(), body: format!("{expired}\n") },
        _ => Fault::Pass,
    });
    namespace.nbv("diagnose pod it --wait --timeout 3m").env("KUBECONFIG", proxy.kubeconfig()).run().exits(0);
    assert!(proxy.requests().iter().filter(|seen| seen.is_watch()).count() > 4);
}

#[test]
#[ignore = "needs a cluster"]
fn a_job_that_is_removed_on_success_has_succeeded() {
    let namespace = Namespace::new();
    let mut tidy = job("it", pod_spec("sleep 10"));
    tidy["spec"]["ttlSecondsAfterFinished"] = json!(0);
    namespace.create(&tidy);
    namespace.nbv("diagnose job it --wait --timeout 3m").run().exits(0);
}

#[test]
#[ignore = "needs a cluster"]
fn one_crash_that_a_restart_heals_is_waited_out() {
    let namespace = Namespace::new();
    let mut spec = pod_spec("test -e /data/ran || { touch /data/ran; exit 1; }");
    (spec["restartPolicy"], spec["volumes"]) = (json!("OnFailure"), json!([{"name": "data", "emptyDir": {}}]));
    spec["containers"][0]["volumeMounts"] = json!([{"name": "data", "mountPath": "/data"}]);
    namespace.create(&pod("it", spec));
    namespace.nbv("diagnose pod it --wait --timeout 3m").run().exits(0);
}

/// A Build that no controller looks after.
fn create_build(namespace: &Namespace, status: Value) -> Value {
    stand_in::install();
    namespace.create(
        &json!({"apiVersion": stand_in::OPENSHIFT, "kind": "Build", "metadata": {"name": "it"}, "status": status}),
    )
}

/// A Build that was marked as failed `seconds` ago, and whose container runs `script`.
fn fail_build_before_exit(namespace: &Namespace, seconds: i64, script: &str) {
    let build = create_build(namespace, json!({"phase": "Running"}));
    let mut pod = pod("it-build", pod_spec(script));
    pod["metadata"]["labels"] = json!({"openshift.io/build.name": "it"});
    pod["metadata"]["ownerReferences"] = json!([{"apiVersion": stand_in::OPENSHIFT, "kind": "Build", "name": "it",
        "uid": build["metadata"]["uid"], "controller": true}]);
    namespace.create(&pod);
    namespace.wait_for_phase("it-build", "Running");
    let failed_at = jiff::Timestamp::now() - jiff::SignedDuration::from_secs(seconds);
    let status = json!({"phase": "Failed", "reason": "GenericBuildFailed", "completionTimestamp": failed_at});
    api::expect("PATCH", &namespace.path(stand_in::OPENSHIFT, "Build", "it"), Some(&json!({"status": status})));
}

#[test]
#[ignore = "needs a cluster"]
fn a_failed_build_is_awaited_until_its_last_error() {
    let namespace = Namespace::new();
    fail_build_before_exit(&namespace, 0, "sleep 12; echo 'ERROR: No matching distribution found for pandsa'; exit 1");
    namespace.nbv("diagnose build it --wait --timeout 3m").run().exits(1).says("pandsa could not be installed");
}

#[test]
#[ignore = "needs a cluster"]
fn a_failed_build_that_never_exits_is_judged_by_its_log_so_far() {
    let namespace = Namespace::new();
    fail_build_before_exit(&namespace, 55, "echo 'ERROR: No matching distribution found for pandsa'; sleep 600");
    let outcome = namespace.nbv("diagnose build it --wait --timeout 1m").run().exits(1);
    outcome.says("pandsa could not be installed").says("has not exited yet");
}

#[test]
#[ignore = "needs a cluster"]
fn a_new_build_is_given_a_moment_for_its_image_stream() {
    let unresolved = json!({"phase": "New", "reason": "InvalidOutputReference"});
    let (namespace, forgotten) = (Namespace::new(), Namespace::new());
    create_build(&forgotten, unresolved.clone());
    let in_vain = forgotten.nbv("diagnose build it --wait --timeout 2m").spawn();
    create_build(&namespace, unresolved);
    let mut waiting = namespace.nbv("diagnose build it --wait --timeout 2m").spawn();
    await_stderr(&mut waiting, "cannot be resolved");

    let complete = json!({"status": {"phase": "Complete", "reason": null}});
    api::expect("PATCH", &namespace.path(stand_in::OPENSHIFT, "Build", "it"), Some(&complete));

    Outcome::of(waiting).exits(0);
    Outcome::of(in_vain).exits(1).says("build.push-failed");
}

#[test]
#[ignore = "needs a cluster"]
fn a_named_build_is_known_to_wait_for_the_build_of_its_base_image() {
    let (namespace, base) = (Namespace::new(), json!({"kind": "ImageStreamTag", "name": "base:latest"}));
    create_build(&namespace, json!({"phase": "New", "reason": "InvalidImageReference"}));
    let from = json!({"spec": {"strategy": {"sourceStrategy": {"from": base}}}});
    api::expect("PATCH", &namespace.path(stand_in::OPENSHIFT, "Build", "it"), Some(&from));
    namespace.create(&json!({"apiVersion": stand_in::OPENSHIFT, "kind": "Build", "metadata": {"name": "base-1"},
        "spec": {"output": {"to": base}}, "status": {"phase": "Running"}}));

    namespace.nbv("diagnose build it").run().exits(1).says("base-1 is building that image");
}
