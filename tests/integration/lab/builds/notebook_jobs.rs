//! Notebook jobs, whose operator runs the builds while nbv creates successors.

use serde_json::json;

use super::*;
use crate::support::proxy::{Fault, Proxy};
use crate::support::stand_in::{self, NOTEBOOK_JOB, OPERATOR};

fn job(git: &GitServer, build_config: Value) -> Value {
    json!({"apiVersion": OPERATOR, "kind": NOTEBOOK_JOB, "metadata": {"name": "churn"}, "spec": {
        "notebook": {"path": "churn.ipynb", "git": {"url": git.url, "ref": "main"}},
        "podConfig": {"containerImage": images::with_greet(), "buildConfig": build_config},
    }})
}

fn source_build(base_image: &str) -> Value {
    json!({"enabled": true, "strategy": "s2i", "baseImage": base_image, "autoGenerateRequirements": false})
}

#[test]
#[ignore = "needs a cluster"]
fn the_whole_chain_runs_through_successors() {
    let dockerfile = format!("FROM {}\nRUN false\n", images::plain());
    let bench = Bench::serving(&[GREETING, ("Dockerfile", dockerfile.as_bytes())]);
    let mut job = job(&bench.git, source_build(images::plain()));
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
    bench.fails(&job(&bench.git, source_build(images::s2i_builder())), "image.rate-limited");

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
    let mut job = job(&bench.git, json!({"autoGenerateRequirements": false}));
    job["spec"]["podConfig"]["containerImage"] = images::s2i_builder().into();
    job["spec"]["goldenNotebook"] = job["spec"]["notebook"].clone();
    bench.fails(&job, "start.command-not-found");

    assert_attempts(&bench.retry("nvj/churn").run().exits(1).says("golden comparison"), &[]);
    let outcome = bench.retry("nvj/churn --strategy s2i").run().exits(0);

    assert!(recovery(&outcome)["warnings"].to_string().contains("skips the golden comparison"), "{outcome}");
    bench.nbv("diagnose").run().exits(0).says("without being compared with its golden notebook");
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

#[test]
#[ignore = "needs a cluster"]
fn a_commit_is_built_by_s2i_on_an_image_without_s2i_scripts() {
    let bench = Bench::serving(&[GREETING]);
    let mut job = job(&bench.git, json!({}));
    job["spec"]["notebook"]["git"]["ref"] = bench.git.git("rev-parse HEAD").into();
    bench.fails(&job, "git.ref-not-found");

    assert_attempts(&bench.retry("nvj/churn").run().exits(0), &["s2i rerun after git.ref-not-found"]);
}

#[test]
#[ignore = "needs a cluster"]
fn a_tekton_build_that_cannot_use_the_jobs_secret_gives_way_to_s2i() {
    let bench = Bench::serving(&[GREETING]);
    bench.namespace.kubectl("create secret generic git --from-literal ssh-privatekey=none");
    let mut job = job(&bench.git, json!({"enabled": true, "strategy": "tekton", "baseImage": images::with_greet()}));
    job["spec"]["notebook"]["git"]["credentialsSecret"] = json!("git");
    bench.fails(&job, "build.failed");

    bench
        .retry("nvj/churn --strategy tekton --dry-run")
        .run()
        .exits(0)
        .says("only for a password to https://github.com");
    assert_attempts(&bench.retry("nvj/churn").run().exits(0), &["s2i rerun after build.failed"]);
}

#[test]
#[ignore = "needs a cluster"]
fn a_build_that_the_operator_cannot_do_as_asked_is_refused() {
    let dockerfile = format!("FROM {}\nCOPY . /opt/app-root/src/\n", images::with_greet());
    let bench = Bench::serving(&[GREETING, ("ci/Dockerfile", dockerfile.as_bytes())]);
    let mut job = job(&bench.git, json!({}));
    job["spec"]["podConfig"]["containerImage"] = images::s2i_builder().into();
    bench.fails(&job, "start.command-not-found");
    bench.namespace.wait_for(OPERATOR, NOTEBOOK_JOB, "churn", |job| job["status"]["phase"] == "Failed");
    let not_openshift = Proxy::start(|request| match request.path.starts_with("/apis/build.openshift.io") {
        true => Fault::status(404, "NotFound", "the server could not find the requested resource"),
        false => Fault::Pass,
    });

    for words in ["nvj/churn --dry-run", "nvj/churn --dry-run --strategy tekton"] {
        bench.retry(words).env("KUBECONFIG", not_openshift.kubeconfig()).run().exits(1).says("needs OpenShift");
    }
    bench.retry("nvj/churn --dockerfile ci/Dockerfile --strategy s2i").run().exits(1).says("reads no Dockerfile");
    let outcome = bench.retry("nvj/churn --dockerfile ci/Dockerfile").run().exits(0);

    assert_attempts(
        &outcome.says("with the repository's ci/Dockerfile"),
        &["tekton rerun after start.command-not-found"],
    );
}

#[test]
#[ignore = "needs a cluster"]
fn an_unread_log_of_an_earlier_jobs_build_bars_the_pre_built_image() {
    let dockerfile = format!("FROM {}\nRUN false\n", images::plain());
    let bench = Bench::serving(&[GREETING, REQUIREMENTS, ("Dockerfile", dockerfile.as_bytes())]);
    bench.namespace.create(&job(&bench.git, json!({"enabled": true, "baseImage": images::plain()})));
    bench.namespace.wait_for(OPERATOR, NOTEBOOK_JOB, "churn", |job| job["status"]["phase"] == "Failed");
    bench.namespace.kubectl("delete pod churn-build-1-build");

    let outcome = bench.retry("nvj/churn").run().exits(1);

    assert_attempts(&outcome.says("log could not be read"), &["tekton rerun after build.failed"]);
}

#[test]
#[ignore = "needs a cluster"]
fn another_build_of_its_build_config_unblocks_a_job_whose_build_was_cancelled() {
    stand_in::install();
    let (namespace, git) = (Namespace::new(), GitServer::serving(&[("churn.ipynb", b"true")]));
    let build = |number: u32, status: Value| {
        json!({"apiVersion": stand_in::OPENSHIFT, "kind": "Build", "status": status,
        "metadata": {"name": format!("churn-build-{number}"), "labels": {"buildconfig": "churn-build"}},
        "spec": {
            "source": {"git": {"uri": git.url, "ref": "main"}},
            "strategy": {"sourceStrategy": {"from": {"kind": "DockerImage", "name": images::s2i_builder()}}},
            "output": {"to": {"kind": "DockerImage", "name": lab::image(&format!("{}/churn-build:latest", namespace.name))}},
        }})
    };
    let _controllers = Controllers::start(&namespace);
    namespace.create(&build(1, json!({"cancelled": true})));
    namespace.create(&job(&git, source_build(images::s2i_builder())));

    let advice = format!("oc start-build -n {} churn-build", namespace.name);
    assert_eq!(namespace.wait_for_cause("nvj/churn", "build.cancelled")["actions"][0]["command"], advice);
    namespace.nbv("retry nvj/churn").run().exits(1).says(&advice);
    namespace.create(&build(2, json!({"phase": "New"})));

    namespace.nbv("diagnose nvj/churn --wait --timeout 4m").run().exits(0);
}
