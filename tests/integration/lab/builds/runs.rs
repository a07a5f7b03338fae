//! Builds and PipelineRuns that are named directly.

use serde_json::json;

use super::*;
use crate::support::stand_in::TEKTON;

#[test]
#[ignore = "needs a cluster"]
fn a_build_that_failed_in_passing_is_rerun() {
    let mut bench = Bench::with(GitServer::stopped(&[DATA]));
    let mut build = bench.build(images::s2i_builder());
    build["metadata"]["labels"] = json!({"buildconfig": "app", "team": "ml"});
    let original = bench.fails(&build, "git.network");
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
fn a_build_whose_copy_would_wait_for_ever_is_not_rerun() {
    let bench = Bench::serving(&[DATA]);
    for (name, field, value, why) in [
        ("uploaded", "source", json!({"type": "Binary", "binary": {}}), "binary build"),
        ("jenkins", "strategy", json!({"jenkinsPipelineStrategy": {}}), "Jenkins runs this build"),
    ] {
        let mut build = evicted(bench.build(images::s2i_builder()));
        (build["metadata"]["name"], build["spec"][field]) = (name.into(), value);
        bench.namespace.create(&build);

        for flags in ["--dry-run", "--strategy same", "--strategy s2i"] {
            bench.nbv(&format!("retry build/{name} {flags}")).run().exits(1).says(why).says("oc start-build");
        }
    }
    assert_eq!(bench.namespace.list(OPENSHIFT, "Build").len(), 2);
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
