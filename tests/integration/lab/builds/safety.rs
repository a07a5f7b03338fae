//! What holds when a build is refused, overdue or cut off.

use serde_json::json;

use super::*;
use crate::support::stand_in::{SECCOMP_DEFAULT, TEKTON, is_tekton_real};
use crate::support::{api, eventually};

/// A failed pod whose repository has a Dockerfile that takes `seconds`.
pub fn slow_bench(seconds: u32) -> Bench {
    let dockerfile = format!("FROM {}\nUSER 0\nRUN echo still at it && sleep {seconds}\nUSER 1001\n", images::plain());
    let bench = Bench::serving(&[NOTEBOOK, DATA, ("Dockerfile", dockerfile.as_bytes())]);
    bench.fails(&bench.forbidden_pod(images::plain()), "security.run-as-non-root");
    bench
}

pub fn wait_for_build(bench: &Bench) {
    eventually("a PipelineRun", || bench.controllers.seen("PipelineRun").pop().ok_or_else(String::new));
}

#[test]
#[ignore = "needs a cluster"]
fn an_overdue_build_is_cancelled_and_the_pod_stays() {
    let bench = slow_bench(600);
    let (before, proxy) = (bench.pod(), Proxy::passing());

    let outcome =
        bench.retry("--dockerfile Dockerfile --build-timeout 3s").env("KUBECONFIG", proxy.kubeconfig()).run().exits(1);

    assert_eq!(recovery(&outcome)["cause"], "runtime.deadline-exceeded", "{outcome}");
    let writes: Vec<_> = proxy.writes().into_iter().filter(|write| write.path.contains("pipelineruns")).collect();
    let mut kinds: Vec<_> =
        writes.iter().map(|write| (write.method.as_str(), write.body.contains("\"Cancelled\""))).collect();
    kinds.dedup();
    assert_eq!(kinds, [("POST", false), ("PATCH", true), ("DELETE", false)]);
    assert_eq!(bench.pod()["metadata"]["uid"], before["metadata"]["uid"]);
}

#[test]
#[ignore = "needs a cluster"]
fn a_signal_cancels_the_build_and_the_same_command_builds_again() {
    let bench = slow_bench(3);
    let running = bench.retry("--dockerfile Dockerfile").spawn();
    wait_for_build(&bench);
    lab::run(std::process::Command::new("kill").arg(running.id().to_string()));
    Outcome::of(running).exits(4).says("cancelled and deleted");
    assert_eq!(bench.namespace.list(TEKTON, "PipelineRun"), Vec::<Value>::new());

    let outcome = bench.retry("--dockerfile Dockerfile").run().exits(0);

    assert_eq!(recovery(&outcome)["retriesUsed"], 2);
}

#[test]
#[ignore = "needs a cluster"]
fn after_sigkill_the_same_command_takes_over_the_build() {
    let bench = slow_bench(3);
    let mut running = bench.retry("--dockerfile Dockerfile").spawn();
    wait_for_build(&bench);
    running.kill().unwrap();
    running.wait().unwrap();

    let outcome = bench.retry("--dockerfile Dockerfile").run().exits(0);

    assert_eq!((bench.controllers.seen("PipelineRun").len(), &recovery(&outcome)["retriesUsed"]), (1, &json!(1)));
    assert_eq!(bench.log(), "first");
}

#[test]
#[ignore = "needs a cluster"]
fn a_pod_that_someone_deletes_during_the_build_stays_deleted() {
    let bench = slow_bench(5);
    let running = bench.retry("--dockerfile Dockerfile").spawn();
    wait_for_build(&bench);
    bench.namespace.kubectl("delete pod churn");

    Outcome::of(running).exits(1).says("someone else deleted it");

    assert_eq!(bench.namespace.get("v1", "Pod", "churn"), None);
}

#[test]
#[ignore = "needs a cluster"]
fn an_admission_refusal_stops_the_build() {
    let bench = Bench::serving(&[NOTEBOOK, DATA]);
    let labels = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}});
    api::expect("PATCH", &format!("/api/v1/namespaces/{}", bench.namespace.name), Some(&labels));
    let mut pod = bench.forbidden_pod(images::plain());
    pod["spec"]["securityContext"]["seccompProfile"] = json!({"type": "RuntimeDefault"});
    for list in ["initContainers", "containers"] {
        pod["spec"][list][0]["securityContext"] =
            json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}});
    }
    let before = bench.fails(&pod, "security.run-as-non-root");

    let outcome = bench.retry("").run().exits(1).says("no stronger account");

    assert_attempts(&outcome, &["tekton build after security.run-as-non-root"]);
    assert_eq!(recovery(&outcome)["cause"], "security.admission-denied");
    assert_eq!(bench.pod()["metadata"]["uid"], before["metadata"]["uid"]);
}

#[test]
#[ignore = "needs a cluster"]
fn a_wrong_ref_ends_the_chain_until_the_user_corrects_it() {
    let bench = Bench::serving(&[NOTEBOOK, DATA]);
    bench.fails(&bench.forbidden_pod(images::plain()), "security.run-as-non-root");

    let outcome = bench.retry("--strategy tekton --git-ref mian").run().exits(1).says("every strategy clones the same");
    assert_eq!(recovery(&outcome)["cause"], "git.ref-not-found");

    assert_attempts(&bench.retry("--strategy tekton").run().exits(0), &["tekton build after git.ref-not-found"]);
}

#[test]
#[ignore = "needs a cluster"]
fn a_build_timeout_above_tektons_default_reaches_the_task() {
    let bench = Bench::serving(&[NOTEBOOK, DATA]);
    bench.fails(&bench.forbidden_pod(images::plain()), "security.run-as-non-root");

    bench.retry("pod/churn --build-timeout 2h").run().exits(0);

    let timeout = bench.namespace.list(TEKTON, "TaskRun")[0]["spec"]["timeout"].clone();
    assert_eq!(timeout.as_str().unwrap().parse::<jiff::SignedDuration>().unwrap().as_secs(), 2 * 3600 + 30);
}

#[test]
#[ignore = "needs a cluster"]
fn nbv_ends_a_build_that_has_no_pod_and_so_no_deadline() {
    let bench = Bench::serving(&[NOTEBOOK, DATA]);
    let before = bench.fails(&bench.forbidden_pod(images::s2i_builder()), "security.run-as-non-root");

    let flags = "--strategy s2i --no-fallback --build-service-account absent --build-timeout 3s";
    bench.retry(&format!("pod/churn {flags}")).run().exits(1).says("cancelled and deleted");

    assert_eq!(bench.namespace.list(OPENSHIFT, "Build"), Vec::<Value>::new());
    assert_eq!(bench.pod()["metadata"]["uid"], before["metadata"]["uid"]);
}

#[test]
#[ignore = "needs a cluster"]
fn buildah_runs_under_a_default_seccomp_profile_only_if_it_is_unconfined() {
    // The label means nothing to a real Tekton.
    if is_tekton_real() {
        return;
    }
    let namespace = Namespace::labelled(json!({SECCOMP_DEFAULT: "true"}));
    let bench = Bench::in_namespace(namespace, GitServer::serving(&[NOTEBOOK, DATA]));
    bench.fails(&bench.forbidden_pod(images::plain()), "security.run-as-non-root");
    let confined = bench.retry("pod/churn --strategy tekton --no-fallback").run().exits(1);
    assert!(bench.journal(&confined).contains("unshare(CLONE_NEWUSER)"), "{confined}");

    bench.retry("pod/churn --strategy tekton --unconfined-build").run().exits(0).says("without a seccomp or AppArmor");

    assert_eq!(bench.log(), "first");
    let run = bench.controllers.seen("PipelineRun").pop().unwrap();
    let steps = run["spec"]["pipelineSpec"]["tasks"][0]["taskSpec"]["steps"].as_array().unwrap();
    let profiles: Vec<_> =
        steps.iter().map(|step| step["securityContext"]["appArmorProfile"]["type"].as_str()).collect();
    assert_eq!(profiles, [None, Some("Unconfined"), Some("Unconfined")]);
}
