//! Which strategy nbv picks, and the cases in which it must write nothing.

use serde_json::json;

use super::*;
use crate::support::proxy::{Fault, Proxy};

fn answer(body: Value) -> Fault {
    Fault::Answer { status: 200, headers: Vec::new(), body: body.to_string() }
}

/// A view of the cluster in which discovery lacks one API version.
fn without(api_version: &'static str) -> Proxy {
    Proxy::start(move |request| match request.path.starts_with(&format!("/apis/{api_version}")) {
        true => Fault::status(404, "NotFound", "the server could not find the requested resource"),
        false => Fault::Pass,
    })
}

#[track_caller]
fn assert_recommends(command: Nbv, strategy: &str, rule: &str) -> Outcome {
    let outcome = command.run().exits(1);
    let finding = &outcome.json()["findings"][0];
    let found =
        json!([finding["shouldRetry"], finding["recommendation"]["strategy"], finding["recommendation"]["rule"]]);
    assert_eq!(found, json!([true, strategy, rule]), "{outcome}");
    outcome
}

#[test]
#[ignore = "needs a cluster"]
fn diagnose_recommends_by_the_labels_in_the_registry_and_by_what_is_installed() {
    let bench = Bench::serving(&[NOTEBOOK]);
    bench.fails(&bench.forbidden_pod(images::false_s2i_builder()), "security.run-as-non-root");
    let diagnose = |words: &str| bench.nbv(&format!("diagnose pod churn -o json {words}"));

    assert_recommends(diagnose(""), "s2i", "s2i-labels");
    assert_recommends(diagnose(&format!("--base-image {}", images::plain())), "tekton", "s2i-labels")
        .says("has no S2I labels");
    assert_recommends(
        diagnose(&format!("--base-image {}", lab::faulty_image("denied", "busybox"))),
        "tekton",
        "s2i-labels",
    )
    .says("labels are unknown");
    let proxy = without("build.openshift.io/v1");
    assert_recommends(diagnose("").env("KUBECONFIG", proxy.kubeconfig()), "tekton", "availability")
        .says("does not serve build.openshift.io/v1");
    assert!(proxy.writes().is_empty());

    let saved = bench.namespace.nbv("snapshot pod/churn").run().exits(0).stdout;
    let replayed = crate::support::nbv::nbv("diagnose -f - -o json").run_with_input(saved);
    let live = bench.namespace.nbv("diagnose pod/churn -o json").run();
    assert_eq!(replayed.json()["findings"][0]["recommendation"], live.json()["findings"][0]["recommendation"]);
}

#[test]
#[ignore = "needs a cluster"]
fn diagnose_recommends_by_image_streams() {
    let bench = Bench::serving(&[NOTEBOOK]);
    bench.fails(&bench.forbidden_pod(images::plain()), "security.run-as-non-root");
    // The image API is OpenShift's own server, which cannot run here, so its answers are scripted.
    let with_stream_in = |namespace: &str| {
        let streams = format!("/apis/image.openshift.io/v1/namespaces/{namespace}");
        let tags = json!([{"name": "2024.2", "from": {"kind": "DockerImage", "name": images::plain()}}]);
        let stream = json!({"metadata": {"name": "notebook", "namespace": namespace}, "spec": {"tags": tags}});
        let labelled =
            json!({"dockerImageMetadata": {"Config": {"Labels": {"io.openshift.s2i.scripts-url": "image:///s2i"}}}});
        Proxy::start(move |request| match request.path.split('?').next().unwrap() {
            "/apis" => answer(
                json!({"groups": [{"name": "image.openshift.io"}, {"name": "build.openshift.io"}, {"name": "tekton.dev"}]}),
            ),
            path => match path.strip_prefix(&streams) {
                Some("/imagestreams") => answer(json!({"metadata": {}, "items": [stream]})),
                Some("/imagestreamtags/notebook%3A2024.2") => {
                    answer(json!({"image": {"dockerImageManifests": [{"digest": "sha256:1"}]}}))
                }
                Some("/imagestreamimages/notebook%40sha256%3A1") => answer(json!({"image": labelled})),
                _ => Fault::Pass,
            },
        })
    };
    let diagnose = |proxy: &Proxy| bench.nbv("diagnose pod churn -o json").env("KUBECONFIG", proxy.kubeconfig());

    assert_recommends(diagnose(&with_stream_in("redhat-ods-applications")), "s2i", "openshift-ai");
    assert_recommends(diagnose(&with_stream_in(&bench.namespace.name)), "s2i", "s2i-labels")
        .says("S2I labels in ImageStream");
}

#[test]
#[ignore = "needs a cluster"]
fn a_refusal_or_a_dry_run_writes_nothing() {
    let bench = Bench::serving(&[NOTEBOOK]);
    bench.fails(&bench.forbidden_pod(images::plain()), "security.run-as-non-root");
    let proxy = without("build.openshift.io/v1");
    let run = |command: Nbv| command.env("KUBECONFIG", proxy.kubeconfig()).run();

    run(bench.retry("pod/churn --strategy s2i"))
        .exits(1)
        .says("not installed")
        .says("this cluster has: same, tekton, prebuilt");
    run(bench.retry("pod/churn --no-fallback")).exits(1).says("a retry is not expected to cure");
    run(bench.nbv("retry pod/churn")).exits(1).says("pass --output-image");
    let own = images::plain();
    run(bench.nbv(&format!("retry pod/churn --dry-run --output-image {own} --build-service-account ci")))
        .exits(0)
        .says(&format!("push {own}-nbv-"))
        .says("service account ci")
        .says("drop init container git-clone");
    bench.namespace.kubectl("annotate pod churn argocd.argoproj.io/tracking-id=app");
    run(bench.retry("pod/churn")).exits(1).says("Argo CD manages it");

    assert!(proxy.writes().is_empty(), "{:?}", proxy.writes());
}
