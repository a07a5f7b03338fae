//! What follows a failed build depends on its log.

use super::*;
use crate::support::proxy::{Fault, Proxy};

/// A view of the cluster that answers `reply` for the log of any of nbv's builds.
fn with_build_logs(reply: Fault) -> Proxy {
    Proxy::start(move |request| {
        let pod = request.path.split_once("/pods/").and_then(|(_, rest)| rest.split_once("/log?"));
        if pod.is_some_and(|(name, _)| name.starts_with("churn-nbv-")) { reply.clone() } else { Fault::Pass }
    })
}

/// A pod that lacks a command, and whose requirements no build can install.
fn unbuildable() -> (Bench, Value) {
    let bench = Bench::serving(&[GREETING, REQUIREMENTS]);
    let pod = bench.fails(&bench.cloning_pod(images::plain()), "start.command-not-found");
    (bench, pod)
}

#[test]
#[ignore = "needs a cluster"]
fn a_pod_stays_off_the_pre_built_image_while_its_builds_log_is_unread() {
    let (bench, pod) = unbuildable();
    let proxy = with_build_logs(Fault::status(403, "Forbidden", "pods/log is forbidden"));
    let words = format!("pod/churn --prebuilt-image {}", images::with_greet());

    let outcome = bench.retry(&words).env("KUBECONFIG", proxy.kubeconfig()).run().exits(1);

    assert_attempts(&outcome.says("log could not be read"), &["tekton build after start.command-not-found"]);
    // The build is gone by now, so a later run has only the history to go by.
    assert_attempts(&bench.retry(&words).run().exits(1).says("log could not be read"), &[]);
    assert_eq!(bench.pod()["metadata"]["uid"], pod["metadata"]["uid"]);
    bench.retry(&format!("{words} --strategy prebuilt")).run().exits(0);
}

#[test]
#[ignore = "needs a cluster"]
fn a_build_that_the_cluster_stops_names_the_flag_that_gets_round_it() {
    let no_registry =
        "Error: pushing image: lookup image-registry.openshift-image-registry.svc on 10.0.0.10:53: no such host";
    for (log, flag) in [
        ("Error during unshare(CLONE_NEWUSER): Operation not permitted", "--strategy tekton --unconfined-build"),
        (no_registry, "--strategy tekton --output-image REGISTRY/REPOSITORY"),
    ] {
        let (bench, _) = unbuildable();
        let proxy = with_build_logs(Fault::Answer { status: 200, headers: Vec::new(), body: log.to_owned() });

        let outcome = bench.retry("pod/churn").env("KUBECONFIG", proxy.kubeconfig()).run().exits(1);

        assert_attempts(&outcome.says(flag), &["tekton build after start.command-not-found"]);
    }
}
