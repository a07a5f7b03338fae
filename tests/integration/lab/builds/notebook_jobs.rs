//! Notebook jobs, whose operator runs the builds while nbv creates successors.

use serde_json::json;

use super::*;
use crate::support::proxy::Proxy;
use crate::support::stand_in::{self, NOTEBOOK_JOB, OPERATOR};

fn job(git: &GitServer, build_config: Value) -> Value {
    json!({"apiVersion": OPERATOR, "kind": NOTEBOOK_JOB, "metadata": {"name": "churn"}, "spec": {
        "notebook": {"path": "churn.ipynb", "git": {"url": git.url, "ref": "main"}},
        "podConfig": {"containerImage": images::with_greet(), "buildConfig": build_config},
    }})
}

#[test]
#[ignore = "needs a cluster"]
fn the_whole_chain_runs_through_successors() {
    let dockerfile = format!("FROM {}\nRUN false\n", images::plain());
    let bench = Bench::serving(&[GREETING, ("Dockerfile", dockerfile.as_bytes())]);
    let mut job = job(&bench.git, json!({"enabled": true, "strategy": "s2i", "baseImage": images::plain()}));
    job["metadata"]["annotations"] =
        json!({"mlops.dev/on-success-trigger": "[]", "argocd.argoproj.io/tracking-id": "app"});
    bench.fails(&job, "build.s2i-incompatible");

    let outcome = bench.retry("").run().exits(0);

    assert_attempts(&outcome, &["tekton rerun after build.s2i-incompatible", "prebuilt rerun after build.failed"]);
    outcome.says(&format!(
        "different image: was one built by S2I on {}, now {}",
        images::plain(),
        images::with_greet()
    ));
    let jobs = bench.namespace.list(OPERATOR, NOTEBOOK_JOB);
    assert_eq!(jobs.iter().map(|job| &job["status"]["phase"]).collect::<Vec<_>>(), ["Failed", "Failed", "Succeeded"]);
    assert_eq!(jobs[0]["spec"], job["spec"]);
    let marks = jobs[2]["metadata"]["annotations"].to_string();
    assert!(!marks.contains("on-success-trigger") && !marks.contains("argocd"), "{marks}");
    assert_eq!(bench.namespace.list(stand_in::OPENSHIFT, "Build").len(), 1);

    bench.nbv("diagnose").run().exits(0);
    bench.retry("nvj/churn").run().exits(0);
    assert_eq!(bench.namespace.list(OPERATOR, NOTEBOOK_JOB).len(), 3);
}

#[test]
#[ignore = "needs a cluster"]
fn a_built_image_that_cannot_be_pulled_is_retried_then_replaced() {
    let namespace = Namespace::new();
    let controllers = Controllers::pulling_through(&namespace, &lab::faulty_image("limited", ""));
    let bench = Bench { controllers, namespace, git: GitServer::serving(&[GREETING]) };
    bench.fails(&job(&bench.git, json!({"enabled": true, "baseImage": images::s2i_builder()})), "image.rate-limited");

    let outcome = bench.retry("pod/churn-validation --max-retries 1 --no-fallback").run().exits(1);
    assert_attempts(&outcome, &["same rerun after image.rate-limited"]);
    let outcome = bench.retry("nvj/churn --max-retries 2").run().exits(0);

    assert_attempts(&outcome, &["same rerun after image.rate-limited", "prebuilt rerun after image.rate-limited"]);
    assert_eq!(recovery(&outcome)["retriesUsed"], 3);
}

#[test]
#[ignore = "needs a cluster"]
fn a_golden_comparison_is_dropped_only_on_request() {
    let bench = Bench::serving(&[GREETING, ("bin/greet", b"#!/bin/sh\necho built")]);
    let mut job = job(&bench.git, json!({}));
    job["spec"]["podConfig"]["containerImage"] = images::s2i_builder().into();
    job["spec"]["goldenNotebook"] = job["spec"]["notebook"].clone();
    bench.fails(&job, "start.command-not-found");

    assert_attempts(&bench.retry("nvj/churn").run().exits(1).says("golden comparison"), &[]);
    let outcome = bench.retry("nvj/churn --strategy s2i").run().exits(0);

    assert!(recovery(&outcome)["warnings"].to_string().contains("skips the golden comparison"), "{outcome}");
}

#[test]
#[ignore = "needs a cluster"]
fn a_job_that_its_operator_has_not_ended_is_only_followed() {
    stand_in::install();
    let (namespace, proxy) = (Namespace::new(), Proxy::passing());
    let job = namespace.create(&job(&GitServer::stopped(&[GREETING]), json!({})));
    let mut pod = pod("churn-validation", crate::support::namespace::pod_spec("greet"));
    pod["metadata"]["labels"] = json!({"notebookvalidationjob": "churn"});
    pod["metadata"]["ownerReferences"] = json!([{"apiVersion": OPERATOR, "kind": NOTEBOOK_JOB, "name": "churn", "uid": job["metadata"]["uid"], "controller": true}]);
    namespace.create(&pod);
    namespace.wait_for_cause("nvj/churn", "start.command-not-found");

    let command = namespace.nbv("retry pod/churn-validation --strategy prebuilt --timeout 4s");
    command.env("KUBECONFIG", proxy.kubeconfig()).run().exits(4).says("waiting for nvj churn");

    assert!(proxy.writes().is_empty());
}
