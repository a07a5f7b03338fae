//! Which image a pod's build starts from, and with which Secret it pulls that.

use serde_json::json;

use super::servers::{PASSWORD, PrivateServer};
use super::*;
use crate::support::api;

/// A failed pod with two pull secrets, and an S2I builder in the registry for which only the second is good.
fn with_private_builder() -> (Bench, PrivateServer, String) {
    let (bench, registry) = (Bench::serving(&[NOTEBOOK, DATA]), PrivateServer::registry("bot"));
    for (name, server) in [("hub", "registry.invalid"), ("private", &registry.location)] {
        let login = format!("--docker-server {server} --docker-username bot --docker-password {PASSWORD}");
        bench.namespace.kubectl(&format!("create secret docker-registry {name} {login}"));
    }
    let mut pod = bench.forbidden_pod(images::plain());
    pod["spec"]["containers"][0]["securityContext"] = json!({"runAsUser": 1001});
    pod["spec"]["imagePullSecrets"] = json!([{"name": "hub"}, {"name": "private"}]);
    bench.fails(&pod, "security.run-as-non-root");
    let image = images::s2i_builder().replace(&lab::image(""), &format!("{}/", registry.location));
    (bench, registry, image)
}

#[test]
#[ignore = "needs a cluster"]
fn tekton_tries_each_of_the_pods_pull_secrets() {
    let (bench, _registry, image) = with_private_builder();

    let outcome = bench.retry(&format!("pod/churn --base-image {image}")).run().exits(0);

    assert_attempts(&outcome, &["tekton build after security.run-as-non-root"]);
}

#[test]
#[ignore = "needs a cluster"]
fn s2i_asks_which_pull_secret_is_meant() {
    let (bench, _registry, image) = with_private_builder();
    let retry = |flags: &str| bench.retry(&format!("pod/churn --strategy s2i --base-image {image} {flags}")).run();

    retry("--dry-run").exits(1).says("pass --pull-secret");

    assert_attempts(&retry("--pull-secret private").exits(0), &["s2i build after security.run-as-non-root"]);
}

#[test]
#[ignore = "needs a cluster"]
fn a_pull_secret_that_the_pod_did_without_does_not_stall_s2i() {
    let bench = Bench::serving(&[GREETING, ("bin/greet", b"#!/bin/sh\necho built")]);
    let mut pod = bench.cloning_pod(images::s2i_builder());
    pod["spec"]["imagePullSecrets"] = json!([{"name": "long-gone"}]);
    bench.fails(&pod, "start.command-not-found");

    let outcome = bench.retry("pod/churn").run().exits(0);

    assert_attempts(&outcome, &["s2i build after start.command-not-found"]);
}

#[test]
#[ignore = "needs a cluster"]
fn a_short_name_is_built_on_from_the_registry_that_the_node_found_it_in() {
    let bench = Bench::serving(&[NOTEBOOK]);
    // No runtime here searches registries, so the pod stays unscheduled and gets the status of one that did.
    let mut pod = bench.cloning_pod("ubi9/python-311:1");
    pod["spec"]["schedulerName"] = json!("none");
    bench.namespace.create(&pod);
    let pulled = lab::image("ubi9/python-311:1");
    let ended = json!({"name": "main", "image": pulled, "state": {"terminated": {"exitCode": 1, "reason": "Error"}}});
    let status = json!({"status": {"phase": "Failed", "containerStatuses": [ended]}});
    api::expect("PATCH", &format!("{}/status", bench.namespace.path("v1", "Pod", "churn")), Some(&status));
    let proxy = without(OPENSHIFT);

    let outcome = bench.retry("pod/churn --strategy tekton --dry-run").env("KUBECONFIG", proxy.kubeconfig()).run();

    outcome.exits(0).says(&format!("on {pulled},"));
    assert!(proxy.last_sent("PipelineRun").to_string().contains(&pulled));
}
