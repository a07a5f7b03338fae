//! Builds and PipelineRuns that are named directly.

use serde_json::json;

use super::*;
use crate::support::stand_in::{OPENSHIFT, TEKTON};

fn build(bench: &Bench, base_image: &str) -> Value {
    let metadata = json!({"name": "churn", "labels": {"buildconfig": "app", "team": "ml"}});
    json!({"apiVersion": OPENSHIFT, "kind": "Build", "metadata": metadata, "spec": {
        "source": {"git": {"uri": bench.git.url, "ref": "main"}},
        "strategy": {"sourceStrategy": {"from": {"kind": "DockerImage", "name": base_image}, "env": [{"name": "STAGE", "value": "a b"}]}},
        "output": {"to": {"kind": "DockerImage", "name": format!("{}:v1", bench.output())}},
    }})
}

#[test]
#[ignore = "needs a cluster"]
fn a_build_that_failed_in_passing_is_rerun() {
    let mut bench = Bench::with(GitServer::stopped(&[DATA]));
    let original = bench.fails(&build(&bench, images::s2i_builder()), "git.network");
    bench.git.start();

    let outcome = bench.nbv("retry build/churn -o json").run().exits(0);

    assert_attempts(&outcome, &["same rerun after git.network"]);
    let rerun = bench.controllers.seen("Build").pop().unwrap();
    let labels = &rerun["metadata"]["labels"];
    assert_eq!(
        (&rerun["spec"], &labels["team"], &labels["buildconfig"]),
        (&original["spec"], &json!("ml"), &Value::Null)
    );
}

#[test]
#[ignore = "needs a cluster"]
fn a_build_is_redone_as_tekton_with_the_same_source_and_output() {
    let bench = Bench::serving(&[DATA]);
    bench.fails(&build(&bench, images::plain()), "build.s2i-incompatible");

    let outcome = bench.nbv("retry build/churn -o json").run().exits(0);

    assert_attempts(&outcome, &["tekton rerun after build.s2i-incompatible"]);
    let mut spec = crate::support::namespace::pod_spec("cat /opt/app-root/src/data.txt; echo \" $STAGE\"");
    spec["containers"][0]["image"] = format!("{}:v1", bench.output()).into();
    bench.namespace.create(&pod("churn", spec));
    bench.namespace.wait_for_phase("churn", "Succeeded");
    assert_eq!(bench.log(), "first a b\n");
    assert_eq!(bench.namespace.list(OPENSHIFT, "Build").len(), 1);
}

#[test]
#[ignore = "needs a cluster"]
fn a_pipeline_run_is_rerun_whichever_of_its_parts_is_named() {
    let mut bench = Bench::with(GitServer::stopped(&[DATA]));
    let step =
        json!({"name": "clone", "image": images::tools(), "command": ["git", "clone", bench.git.url, "/tmp/src"]});
    let spec = json!({"pipelineSpec": {"tasks": [{"name": "fetch", "taskSpec": {"steps": [step]}}]}});
    bench.fails(
        &json!({"apiVersion": TEKTON, "kind": "PipelineRun", "metadata": {"name": "churn"}, "spec": spec}),
        "git.network",
    );
    bench.git.start();

    let outcome = bench.nbv("retry taskrun/churn-fetch -o json").run().exits(0);

    assert_attempts(&outcome, &["same rerun after git.network"]);
    assert_eq!(bench.namespace.list(TEKTON, "PipelineRun").len(), 2);
    bench.nbv("diagnose").run().exits(0);
}
