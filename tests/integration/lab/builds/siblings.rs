//! A Build among the other Builds of its BuildConfig.

use serde_json::json;

use super::*;
use crate::support::api;
use crate::support::stand_in::TEKTON;

const CONFIG: &str = "openshift.io/build-config.name";

/// The BuildConfig `app`, which has started `last` Builds.
fn config(bench: &Bench, last: u32, spec: Value) -> Value {
    bench.namespace.create(&json!({"apiVersion": OPENSHIFT, "kind": "BuildConfig", "metadata": {"name": "app"},
        "spec": spec, "status": {"lastVersion": last}}))
}

/// A Build as OpenShift makes it from a BuildConfig.
fn numbered(bench: &Bench, config: &Value, number: u32) -> Value {
    let mut build = bench.build(images::s2i_builder());
    let owner = json!({"apiVersion": OPENSHIFT, "kind": "BuildConfig", "name": "app", "uid": config["metadata"]["uid"], "controller": true});
    build["metadata"] = json!({
        "name": format!("app-{number}"),
        "labels": {CONFIG: "app", "buildconfig": "app", "openshift.io/build.start-policy": "Serial"},
        "annotations": {CONFIG: "app", "openshift.io/build.number": number.to_string()},
        "ownerReferences": [owner],
    });
    build
}

/// A Build whose pod stays unscheduled.
fn stuck(mut build: Value) -> Value {
    build["spec"]["nodeSelector"] = json!({"stand-in.test/node": "none"});
    build
}

#[test]
#[ignore = "needs a cluster"]
fn a_build_is_not_run_again_over_a_later_one() {
    let bench = Bench::serving(&[DATA]);
    let config = config(&bench, 2, json!({}));
    bench.namespace.create(&evicted(numbered(&bench, &config, 1)));
    bench.namespace.create(&stuck(numbered(&bench, &config, 2)));
    let proxy = Proxy::passing();
    let assert_answer = |code, why: &str| {
        for flags in ["--dry-run", "", "--strategy same", "--strategy s2i", "--strategy tekton"] {
            let command = bench.nbv(&format!("retry build/app-1 {flags}"));
            command.env("KUBECONFIG", proxy.kubeconfig()).run().exits(code).says(why);
        }
    };

    assert_answer(1, "the later build app-2 has not ended");

    let later = bench.namespace.path(OPENSHIFT, "Build", "app-2");
    let status = json!({"phase": "Complete", "completionTimestamp": "2026-01-01T00:00:00Z"});
    api::expect("PATCH", &later, Some(&json!({"status": status})));
    assert_answer(0, "app-2 succeeded");

    api::expect("DELETE", &later, None);
    assert_answer(1, "the later build number 2 is gone");
    assert!(proxy.writes().is_empty(), "{:?}", proxy.writes());
}

#[test]
#[ignore = "needs a cluster"]
fn a_config_is_read_with_its_own_builds_and_no_others() {
    let bench = Bench::serving(&[DATA]);
    let config = config(&bench, 1, json!({}));
    bench.namespace.create(&evicted(numbered(&bench, &config, 1)));
    let mut other = evicted(bench.build(images::s2i_builder()));
    other["metadata"] = json!({"name": "unrelated-1", "labels": {CONFIG: "unrelated"}});
    bench.namespace.create(&other);
    for target in ["bc/app", "build/app-1"] {
        bench.namespace.nbv(&format!("diagnose {target}")).run().exits(1).says("node.evicted");
        let saved = bench.namespace.nbv(&format!("snapshot {target}")).run().exits(0);
        assert!(!saved.stdout.contains("unrelated"), "{saved}");
    }
}

#[test]
#[ignore = "needs a cluster"]
fn a_later_build_counts_without_an_owner_and_unread_builds_are_not_none() {
    let bench = Bench::serving(&[DATA]);
    let create = |mut build: Value| {
        build["metadata"]["ownerReferences"] = Value::Null;
        bench.namespace.create(&build);
    };
    create(evicted(numbered(&bench, &Value::Null, 1)));
    let denying = Proxy::start(|request| match request.path.contains("/builds?limit") {
        true => Fault::status(403, "Forbidden", "forbidden"),
        false => Fault::Pass,
    });
    let denied = |words: &str| bench.nbv(words).env("KUBECONFIG", denying.kubeconfig()).run().exits(1);
    denied("retry build/app-1 --dry-run").says("could not read the other builds");
    denied("diagnose build/app-1").says("cannot list builds.build.openshift.io: permission denied");

    let mut later = numbered(&bench, &Value::Null, 2);
    later["status"] = json!({"phase": "Complete", "completionTimestamp": "2026-01-01T00:00:00Z"});
    create(later);
    let start = format!("oc start-build -n {} app", bench.namespace.name);
    bench.nbv("retry build/app-1").run().exits(1).says("the later build app-2 has completed").says(&start);
    assert_eq!(bench.namespace.list(TEKTON, "PipelineRun"), Vec::<Value>::new());
}

#[test]
#[ignore = "needs a cluster"]
fn a_rerun_takes_its_turn_among_the_builds_of_its_config() {
    let bench = Bench::serving(&[DATA]);
    let config = config(&bench, 3, json!({}));
    bench.namespace.create(&stuck(numbered(&bench, &config, 1)));
    bench.namespace.wait_for(OPENSHIFT, "Build", "app-1", |build| build["status"]["phase"] == "Pending");
    let failed = [2, 3].map(|number| bench.namespace.create(&evicted(numbered(&bench, &config, number))));
    let name = format!("app-2-retry1-{:.5}", failed[0]["metadata"]["uid"].as_str().unwrap());

    let running = bench.nbv("retry build/app-2 -o json").spawn();

    let rerun = bench.namespace.wait_for(OPENSHIFT, "Build", &name, |build| build["status"]["phase"].is_string());
    bench.namespace.kubectl(r#"patch build app-1 --type merge -p '{"status": {"cancelled": true}}'"#);
    assert_attempts(&Outcome::of(running).exits(0), &["same rerun after node.evicted"]);
    assert_eq!(rerun["status"]["phase"], "New");
    assert!(bench.namespace.kubectl("get builds -l buildconfig=app -o name").contains(&name));
    // The rerun of an earlier Build is no success of a later one.
    bench.nbv("retry build/app-3 --dry-run").run().exits(0).says("app-3-retry1");
    bench.nbv("diagnose buildconfig/app").run().exits(1).says("app-3");
}

#[test]
#[ignore = "needs a cluster"]
fn a_rerun_stays_out_of_a_config_that_would_delete_it_at_once() {
    let bench = Bench::serving(&[DATA]);
    let config = config(&bench, 1, json!({"successfulBuildsHistoryLimit": 0}));
    bench.namespace.create(&evicted(numbered(&bench, &config, 1)));

    assert_attempts(&bench.nbv("retry buildconfig/app -o json").run().exits(0), &["same rerun after node.evicted"]);

    assert_eq!(bench.namespace.list(OPENSHIFT, "Build").len(), 2);
}

#[test]
#[ignore = "needs a cluster"]
fn a_rerun_outside_the_queue_still_knows_its_siblings() {
    let bench = Bench::with(GitServer::stopped(&[DATA]));
    let labelled = |name: &str| {
        let mut build = bench.build(images::s2i_builder());
        build["metadata"] = json!({"name": name, "labels": {"buildconfig": "app"}});
        build
    };
    bench.namespace.create(&evicted(labelled("first")));
    let outcome = bench.nbv("retry build/first --max-retries 2 -o json").run().exits(1);
    assert_attempts(&outcome, &["same rerun after node.evicted", "same rerun after git.network"]);

    bench.namespace.create(&stuck(labelled("second")));

    bench.nbv("retry build/first --max-retries 3").run().exits(1).says("the later build second has not ended");
}

#[test]
#[ignore = "needs a cluster"]
fn a_failed_redo_is_not_run_again_over_a_later_build() {
    let bench = Bench::with(GitServer::stopped(&[DATA]));
    let config = config(&bench, 1, json!({}));
    bench.namespace.create(&evicted(numbered(&bench, &config, 1)));
    bench.nbv("retry build/app-1 --strategy tekton --max-retries 1").run().exits(1).says("git.network");
    bench.namespace.create(&stuck(numbered(&bench, &config, 2)));

    bench.nbv("retry build/app-1 --dry-run").run().exits(1).says("the later build app-2 has not ended");
}
