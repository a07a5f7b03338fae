//! Which strategy nbv picks, and the cases in which it must write nothing.

use serde_json::json;

use super::*;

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

/// A view of an OpenShift cluster that has the registry's operator. The ImageStreams of the namespace `openshift` have
/// this status, and those of other namespaces are forbidden.
fn openshift(status: Value) -> Proxy {
    let groups = ["image.openshift.io", "imageregistry.operator.openshift.io", "build.openshift.io", "tekton.dev"];
    let stream = json!({"metadata": {"name": "cli", "namespace": "openshift"}, "status": status});
    Proxy::start(move |request| match request.path.split('?').next().unwrap() {
        "/apis" => answer(json!({"groups": groups.map(|name| json!({"name": name}))})),
        "/apis/image.openshift.io/v1/namespaces/openshift/imagestreams" => {
            answer(json!({"metadata": {}, "items": [stream]}))
        }
        path if path.starts_with("/apis/image.openshift.io/") => Fault::status(403, "Forbidden", "forbidden"),
        _ => Fault::Pass,
    })
}

/// The lab's registry stands for the internal one.
fn openshift_with_registry() -> Proxy {
    openshift(json!({"dockerImageRepository": lab::image("openshift/cli")}))
}

#[test]
#[ignore = "needs a cluster"]
fn the_internal_registry_is_used_only_if_image_streams_name_it() {
    let bench = Bench::serving(&[NOTEBOOK, DATA]);
    bench.fails(&bench.forbidden_pod(images::plain()), "security.run-as-non-root");
    let mut build = evicted(bench.build(images::plain()));
    build["spec"]["output"]["to"] = json!({"kind": "ImageStreamTag", "name": "app:latest"});
    bench.namespace.create(&build);
    let run = |proxy: &Proxy, words: &str| bench.nbv(words).env("KUBECONFIG", proxy.kubeconfig()).run();

    let removed = openshift(json!({"dockerImageRepository": ""}));
    run(&removed, "retry pod/churn --dry-run").exits(1).says("pass --output-image");
    run(&removed, "retry build/churn --strategy tekton --dry-run").exits(1).says("pass --output-image");
    run(&removed, "diagnose pod/churn").exits(1).says("--output-image REGISTRY/REPOSITORY");

    run(&openshift_with_registry(), "retry pod/churn --build-service-account default").exits(0);
    let image = bench.pod()["spec"]["containers"][0]["image"].as_str().unwrap().to_owned();
    assert!(image.starts_with(&format!("{}@", bench.output())), "{image}");
}

#[test]
#[ignore = "needs a cluster"]
fn openshift_ais_image_is_known_by_its_path_and_a_denied_read_is_a_gap() {
    let bench = Bench::serving(&[NOTEBOOK]);
    bench.fails(&bench.forbidden_pod(images::plain()), "security.run-as-non-root");
    let proxy = openshift_with_registry();
    let diagnose =
        |words: &str| bench.nbv(&format!("diagnose pod churn -o json {words}")).env("KUBECONFIG", proxy.kubeconfig());

    let internal = lab::image("redhat-ods-applications/notebook:2024.2");
    assert_recommends(diagnose(&format!("--base-image {internal}")), "s2i", "openshift-ai");

    let denied = "cannot read imagestreams.image.openshift.io in namespace redhat-ods-applications: permission denied";
    let gaps = assert_recommends(diagnose(""), "tekton", "s2i-labels").json()["gaps"].clone();
    assert_eq!((&gaps[0]["what"], &gaps[0]["blinding"]), (&json!(denied), &json!(false)));
    bench.retry("pod/churn --dry-run").env("KUBECONFIG", proxy.kubeconfig()).run().exits(0).says(denied);
}

#[test]
#[ignore = "needs a cluster"]
fn s2i_does_not_replace_the_command_of_an_image_unasked() {
    let bench = Bench::serving(&[NOTEBOOK]);
    let mut pod = bench.forbidden_pod(images::s2i_builder());
    pod["spec"]["containers"][0]["command"] = Value::Null;
    bench.fails(&pod, "security.run-as-non-root");

    let outcome = bench.retry("pod/churn --dry-run").run().exits(0).says("which S2I replaces");
    assert_attempts(&outcome, &["tekton build after security.run-as-non-root"]);

    bench.retry("pod/churn --dry-run --strategy s2i").run().exits(0).says("run script in place of its image's command");
}
