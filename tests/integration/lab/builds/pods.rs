//! The fallback tree for a plain pod, for which nbv runs the builds itself.

use std::process::Command;

use serde_json::json;

use super::*;
use crate::support::namespace::pod_spec;
use crate::support::stand_in::TEKTON;

#[test]
#[ignore = "needs a cluster"]
fn a_clone_that_breaks_a_policy_is_dropped_for_a_built_image() {
    let bench = Bench::serving(&[NOTEBOOK, DATA]);
    bench.fails(&bench.forbidden_pod(images::plain()), "security.run-as-non-root");
    let reports = ["json", "yaml", "markdown", "junit"].map(|format| (format, bench.report_file()));
    let flags = format!(
        "--output-image {} --git-image {1} --buildah-image {1} --insecure-registry",
        bench.output(),
        images::tools()
    );
    let command = bench.namespace.nbv(&format!("retry --strategy tekton {flags}"));
    let command =
        reports.iter().fold(command, |command, (format, file)| command.arg(format!("--report={format}={file}")));

    let outcome = command.run().exits(0).says("service account default").says(&format!("{}:nbv-", bench.output()));

    let pod = bench.pod();
    let image = pod["spec"]["containers"][0]["image"].as_str().unwrap();
    assert_eq!((&pod["status"]["phase"], &pod["spec"]["initContainers"]), (&json!("Succeeded"), &Value::Null));
    assert!(image.starts_with(&format!("{}@sha256:", bench.output())), "{image}");
    assert_eq!(bench.log(), "first");
    assert!(!bench.controllers.seen("PipelineRun")[0].to_string().contains("privileged"));
    let commit = bench.git.git("rev-parse HEAD");
    outcome.says("it ran on a different image").says(&commit);
    for (format, file) in reports {
        let report = std::fs::read_to_string(file).unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(report.contains("it ran on a different image") && report.contains(&commit), "{format}: {report}");
    }
}

#[test]
#[ignore = "needs a cluster"]
fn a_failed_s2i_build_is_deleted_and_goes_to_tekton() {
    let bench = Bench::serving(&[NOTEBOOK, DATA]);
    bench.fails(&bench.forbidden_pod(images::false_s2i_builder()), "security.run-as-non-root");
    let spec = json!({"strategy": {}});
    let status = json!({"phase": "Failed", "completionTimestamp": "2026-01-01T00:00:00Z"});
    bench.namespace.create(&json!({"apiVersion": OPENSHIFT, "kind": "Build", "metadata": {"name": "theirs"}, "spec": spec, "status": status}));

    let outcome = bench.retry("pod/churn").run().exits(0);

    assert_attempts(
        &outcome,
        &["s2i build after security.run-as-non-root", "tekton build after build.s2i-incompatible"],
    );
    assert_eq!(bench.log(), "first");
    let builds = bench.namespace.list(OPENSHIFT, "Build");
    assert_eq!(builds.iter().map(|build| &build["metadata"]["name"]).collect::<Vec<_>>(), ["theirs"]);
    assert!(bench.journal(&outcome).contains("error: build error"));
}

#[test]
#[ignore = "needs a cluster"]
fn s2i_cures_a_missing_command() {
    let bench = Bench::serving(&[GREETING, ("bin/greet", b"#!/bin/sh\necho built")]);
    bench.fails(&bench.cloning_pod(images::s2i_builder()), "start.command-not-found");

    let outcome =
        bench.nbv(&format!("diagnose pod churn --fix -o json --output-image {}", bench.output())).run().exits(0);

    assert_attempts(&outcome, &["s2i build after start.command-not-found"]);
    assert_eq!(bench.log(), "built\n");
    assert!(bench.pod()["spec"]["containers"][0]["image"].as_str().unwrap().contains("@sha256:"));
}

#[test]
#[ignore = "needs a cluster"]
fn the_whole_chain_ends_on_the_pre_built_image() {
    let bench = Bench::serving(&[GREETING, REQUIREMENTS]);
    bench.fails(&bench.cloning_pod(images::false_s2i_builder()), "start.command-not-found");

    let outcome = bench.retry(&format!("--prebuilt-image {}", images::with_greet())).run().exits(0);

    let attempts = [
        "s2i build after start.command-not-found",
        "tekton build after build.s2i-incompatible",
        "prebuilt recreate after build.failed",
    ];
    assert_attempts(&outcome, &attempts);
    assert_eq!(bench.log(), "hello\n");
    assert_eq!(bench.namespace.list(TEKTON, "PipelineRun"), Vec::<Value>::new());
    outcome.says(&format!("different image: was {}, now {}", images::false_s2i_builder(), images::with_greet()));
}

#[test]
#[ignore = "needs a cluster"]
fn the_pre_built_image_gets_the_clone_back_on_any_machine() {
    let bench = Bench::serving(&[GREETING]);
    let original = bench.fails(&bench.cloning_pod(images::plain()), "start.command-not-found");
    assert_attempts(&bench.retry("").run().exits(1), &["tekton build after start.command-not-found"]);
    assert_eq!(bench.pod()["spec"]["initContainers"], Value::Null);

    let elsewhere = tempfile::TempDir::new().unwrap();
    let outcome = bench
        .retry(&format!("--prebuilt-image {}", images::with_greet()))
        .env("XDG_STATE_HOME", elsewhere.path())
        .run()
        .exits(0);

    assert_eq!(recovery(&outcome)["retriesUsed"], 2);
    assert_eq!(bench.pod()["spec"]["initContainers"][0]["command"], original["spec"]["initContainers"][0]["command"]);
    assert_eq!(bench.log(), "hello\n");
}

#[test]
#[ignore = "needs a cluster"]
fn an_image_that_cannot_be_pulled_is_retried_then_replaced() {
    let bench = Bench::serving(&[("churn.ipynb", b"echo cloned")]);
    let mut spec = pod_spec("sh /opt/app-root/src/churn.ipynb");
    spec["containers"][0]["image"] = lab::faulty_image("limited", "busybox").into();
    bench.fails(&pod("churn", spec), "image.rate-limited");

    let outcome =
        bench.retry(&format!("--prebuilt-image {} --git-url {}", images::plain(), bench.git.url)).run().exits(0);

    let same = "same recreate after image.rate-limited";
    assert_attempts(&outcome, &[same, same, same, "prebuilt recreate after image.rate-limited"]);
    assert_eq!(bench.log(), "cloned\n");
}

#[test]
#[ignore = "needs a cluster"]
fn a_run_that_exhausts_the_budget_stops_for_good() {
    let bench = Bench::with(GitServer::stopped(&[NOTEBOOK, DATA]));
    bench.fails(&bench.cloning_pod(images::plain()), "git.network");

    let outcome = bench.retry("").run().exits(1).says("budget of 9 attempts in all is spent");

    let attempts =
        ["same recreate after git.network", "tekton build after git.network", "prebuilt recreate after git.network"];
    assert_attempts(&outcome, &attempts.map(|attempt| [attempt; 3]).concat());
    let last = bench.pod();
    assert_attempts(&bench.retry("").run().exits(1), &[]);
    assert_eq!(bench.pod()["metadata"]["uid"], last["metadata"]["uid"]);
    assert_eq!(bench.namespace.list(TEKTON, "PipelineRun"), Vec::<Value>::new());
}

/// A repository whose notebook imports `churnlib`, with a local wheel in place of an index.
fn python_bench(requirement: &str) -> Bench {
    const MAKE_WHEEL: &str = r#"
import sys, zipfile
with zipfile.ZipFile(sys.argv[1], "w") as wheel:
    wheel.writestr("churnlib.py", "RATE = 0.25")
    wheel.writestr("churnlib-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: churnlib\nVersion: 1.0\n")
    wheel.writestr("churnlib-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    wheel.writestr("churnlib-1.0.dist-info/RECORD", "")
"#;
    let wheel = tempfile::NamedTempFile::new().unwrap();
    lab::run(Command::new("/usr/bin/python3").args(["-c", MAKE_WHEEL]).arg(wheel.path()));
    let bench = Bench::serving(&[
        ("churn.ipynb", b"python3 -c 'import churnlib; print(churnlib.RATE)'"),
        ("requirements.txt", format!("--no-index\n--find-links wheels\n{requirement}\n").as_bytes()),
        ("wheels/churnlib-1.0-py3-none-any.whl", &std::fs::read(wheel.path()).unwrap()),
    ]);
    bench.fails(&bench.cloning_pod(images::python()), "runtime.missing-dependency");
    bench
}

#[test]
#[ignore = "needs a cluster"]
fn a_build_installs_the_module_that_the_requirements_list() {
    let bench = python_bench("churnlib");
    assert_attempts(&bench.retry("").run().exits(0), &["tekton build after runtime.missing-dependency"]);
    assert_eq!(bench.log(), "0.25\n");
}

#[test]
#[ignore = "needs a cluster"]
fn requirements_that_cannot_be_resolved_are_not_hidden_by_the_pre_built_image() {
    let bench = python_bench("churnlib==2.0");
    let before = bench.pod();

    let outcome = bench.retry(&format!("--prebuilt-image {}", images::with_greet())).run().exits(1);

    assert_attempts(&outcome, &["tekton build after runtime.missing-dependency"]);
    assert_eq!(recovery(&outcome)["cause"], "build.dependency-install");
    assert_eq!(bench.pod()["metadata"]["uid"], before["metadata"]["uid"]);
    outcome.says("--strategy prebuilt");
}

#[test]
#[ignore = "needs a cluster"]
fn a_build_that_is_failed_before_it_exits_is_judged_by_its_log() {
    let bench = Bench::serving(&[
        ("churn.ipynb", b"greet || python3 -c 'import churnlib'"),
        ("requirements.txt", b"--no-index\nchurnlib==2.0\n"),
    ]);
    let before = bench.fails(&bench.cloning_pod(images::python_s2i_builder()), "runtime.missing-dependency");
    let proxy = without(TEKTON);

    let command = bench.retry(&format!("pod/churn --prebuilt-image {}", images::with_greet()));
    let outcome = command.env("KUBECONFIG", proxy.kubeconfig()).run();

    assert_attempts(&outcome, &["s2i build after runtime.missing-dependency"]);
    assert_eq!(recovery(&outcome.exits(1))["cause"], "build.dependency-install");
    assert_eq!(bench.pod()["metadata"]["uid"], before["metadata"]["uid"]);
}

#[test]
#[ignore = "needs a cluster"]
fn nbvs_own_clone_starts_where_root_is_refused() {
    let bench =
        Bench::serving(&[("churn.ipynb", b"cd /workspace/repo && echo more >>data.txt && touch new && id -u"), DATA]);
    bench.fails(&bench.forbidden_pod(images::plain()), "security.run-as-non-root");

    bench.retry("pod/churn --strategy prebuilt --git-ref main").run().exits(0);

    assert_eq!(bench.log(), "1001\n");
}
