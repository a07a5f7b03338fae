//! What a build must not lose or leak: changes made to the pod meanwhile, a clone's other commands, credentials.

use super::safety::{slow_bench, wait_for_build};
use super::*;
use crate::support::stand_in::TEKTON;

/// Only its shape shows that it is a credential.
const TOKEN: &str = "ghp_0123456789abcdefghijABCDEFGHIJ012345";

#[test]
#[ignore = "needs a cluster"]
fn a_pod_that_is_adopted_during_the_build_stays() {
    let bench = slow_bench(5);
    let (before, running) = (bench.pod(), bench.retry("--dockerfile Dockerfile").spawn());
    wait_for_build(&bench);
    let owner = bench.namespace.create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "flow"}}));
    let reference = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "flow", "uid": owner["metadata"]["uid"]});
    bench.namespace.kubectl(&format!("patch pod churn -p '{}'", json!({"metadata": {"ownerReferences": [reference]}})));

    Outcome::of(running).exits(1).says("belongs to configmap flow");

    assert_eq!(bench.pod()["metadata"]["uid"], before["metadata"]["uid"]);
}

#[test]
#[ignore = "needs a cluster"]
fn the_replacement_is_checked_again_after_the_build() {
    let bench = slow_bench(5);
    let (before, running) = (bench.pod(), bench.retry("--dockerfile Dockerfile").spawn());
    wait_for_build(&bench);
    let reference = json!({"apiVersion": "v1", "kind": "Pod", "name": "churn", "uid": before["metadata"]["uid"]});
    bench.namespace.create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "results", "ownerReferences": [reference]}}));

    Outcome::of(running).exits(1).says("owns configmap results");

    assert_eq!(bench.pod()["metadata"]["uid"], before["metadata"]["uid"]);
}

#[test]
#[ignore = "needs a cluster"]
fn the_report_warns_of_the_commands_that_went_with_the_clone() {
    let bench = Bench::serving(&[NOTEBOOK, DATA]);
    let mut pod = bench.forbidden_pod(images::plain());
    let script =
        format!("git clone --branch main {} /workspace/repo && sha256sum /workspace/repo/data.txt", bench.git.url);
    pod["spec"]["initContainers"][0]["command"] = json!(["sh", "-c", script]);
    bench.fails(&pod, "security.run-as-non-root");

    let outcome = bench.retry("").run().exits(0);

    assert!(recovery(&outcome)["warnings"].to_string().contains("git-clone no longer runs sha256sum"), "{outcome}");
}

#[test]
#[ignore = "needs a cluster"]
fn a_clones_token_under_an_innocent_name_is_not_left_behind_in_silence() {
    let bench = Bench::serving(&[NOTEBOOK, DATA]);
    let mut pod = bench.forbidden_pod(images::plain());
    pod["spec"]["initContainers"][0]["env"] = json!([{"name": "EXTRA", "value": TOKEN}]);
    bench.fails(&pod, "security.run-as-non-root");

    let outcome = bench.retry("--strategy tekton --dry-run").run().exits(1).says("--git-secret");

    assert!(!outcome.to_string().contains(TOKEN));
}

#[test]
#[ignore = "needs a cluster"]
fn a_builds_token_under_an_innocent_name_is_not_copied_to_tekton() {
    let bench = Bench::serving(&[NOTEBOOK]);
    let mut build = evicted(bench.build(images::plain()));
    build["spec"]["strategy"]["sourceStrategy"]["env"] = json!([{"name": "EXTRA", "value": TOKEN}]);
    bench.namespace.create(&build);

    bench.nbv("retry build/churn --strategy tekton").run().exits(1).says("secret variables");

    assert_eq!(bench.namespace.list(TEKTON, "PipelineRun"), Vec::<Value>::new());
}
