//! A service that is Ready between two crashes must not pass for one that works.

use serde_json::{Value, json};

use crate::support::eventually;
use crate::support::namespace::{Namespace, pod_spec, replicated};
use crate::support::nbv::Outcome;

/// Creates the Deployment `web`, and waits until its container is Ready for the second time.
fn restarted_once(namespace: &Namespace, script: &str) {
    let mut spec = pod_spec(script);
    spec["volumes"] = json!([{"name": "data", "emptyDir": {}}]);
    spec["containers"][0]["volumeMounts"] = json!([{"name": "data", "mountPath": "/data"}]);
    namespace.create(&replicated("Deployment", "web", 1, spec));
    eventually("a second run", || {
        let pods = namespace.list("v1", "Pod");
        let status = pods.first().map_or(&Value::Null, |pod| &pod["status"]["containerStatuses"][0]);
        (status["restartCount"] == 1 && status["ready"] == true).then_some(()).ok_or_else(|| status.to_string())
    });
}

#[test]
#[ignore = "needs a cluster"]
fn a_service_that_crashes_again_neither_passes_a_wait_nor_needs_no_recovery() {
    let namespace = Namespace::new();
    restarted_once(&namespace, "sleep 20; exit 3");

    let waiting = namespace.nbv("diagnose deployment/web --wait --timeout 3m").spawn();
    let recovering = namespace.nbv("retry deployment/web --timeout 3m").spawn();

    Outcome::of(waiting).exits(1).says("runtime.app-error").says("exited with 3");
    Outcome::of(recovering).exits(1).says("a retry is not expected to cure runtime.app-error");
}

#[test]
#[ignore = "needs a cluster"]
fn a_service_that_outlives_its_one_crash_passes() {
    let namespace = Namespace::new();
    restarted_once(&namespace, "test -e /data/ran || { touch /data/ran; sleep 8; exit 3; }; sleep 600");

    namespace.nbv("diagnose deployment/web").run().exits(0).says("exited with 3");
    let waiting = namespace.nbv("diagnose deployment/web --wait --timeout 3m").spawn();

    namespace.nbv("retry deployment/web --timeout 3m").run().exits(0).says("needs no recovery");
    assert!(!Outcome::of(waiting).exits(0).stdout.contains("exited with 3"));
}

#[test]
#[ignore = "needs a cluster"]
fn a_replacement_must_outlive_the_run_that_failed() {
    let namespace = Namespace::new();
    namespace.create(&replicated("Deployment", "web", 1, pod_spec("sleep 15; exit 3")));
    let pod = eventually("its pod", || namespace.list("v1", "Pod").pop().ok_or_else(String::new));
    let name = pod["metadata"]["name"].as_str().unwrap();
    // From the third run on, the pod fails at every look.
    namespace.wait_for("v1", "Pod", name, |pod| pod["status"]["containerStatuses"][0]["restartCount"] == 1);
    namespace.wait_for("v1", "Pod", name, |pod| pod["status"]["containerStatuses"][0]["restartCount"] == 2);

    let outcome = namespace.nbv(&format!("retry pod/{name} --strategy same --max-retries 1 --timeout 3m")).run();

    outcome.exits(1).says("checking that it stays so").says("the budget of 1 attempt");
}
