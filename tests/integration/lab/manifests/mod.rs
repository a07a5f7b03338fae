//! `nbv check` apart from its verdicts, which `lab::check` holds against the cluster's: its requests, its rights,
//! its input and its reports.

mod input;
mod requests;

use serde_json::{Value, json};

use crate::support::namespace::{Namespace, job, pod_spec, replicated};
use crate::support::nbv::{Nbv, Outcome};
use crate::support::operators::install;
use crate::support::saved::list;
use crate::support::{lab, samples, unique};

fn command(namespace: &Namespace, flags: &str) -> Nbv {
    namespace.nbv(&format!("check -f - --insecure-registry -o json {flags}"))
}

fn check(namespace: &Namespace, flags: &str, objects: &[Value]) -> Outcome {
    command(namespace, flags).run_with_input(list(objects).to_string())
}

fn core(kind: &str, name: &str, key: &str, content: Value) -> Value {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, key: content})
}

fn texts(outcome: &Outcome, list: &str, key: &str) -> Vec<String> {
    let report = outcome.json();
    report[list]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it.pointer(key).and_then(Value::as_str).unwrap_or("").to_owned())
        .collect()
}

fn sorted_causes(outcome: &Outcome) -> Vec<String> {
    let mut causes = outcome.causes();
    causes.sort();
    causes
}

#[test]
#[ignore = "needs the lab"]
fn every_operators_kind_passes_and_has_its_image_checked() {
    let namespace = Namespace::new();
    for sample in samples::all().iter().filter(|sample| !["mpi-v1", "train"].contains(&sample.key.as_str())) {
        install(sample.text("apiVersion"), sample.text("kind"));
        let written = sample.object("running");
        let object = json!({"apiVersion": written["apiVersion"], "kind": written["kind"], "metadata": {"name": "t"}, "spec": written["spec"]});
        let with = |tag: &str| {
            let (text, image) = (object.to_string().replace("2Gi", "20Mi"), lab::image(&format!("busybox:{tag}")));
            command(&namespace, "").run_with_input(text.replace("train:1", &image).replace("spark:4", &image))
        };
        assert_eq!(texts(&with("latest"), "findings", "/summary"), [""; 0], "{}", sample.key);
        if ["train:1", "spark:4"].iter().any(|image| object.to_string().contains(image)) {
            let outcome = with("nope").exits(1);
            assert_eq!(outcome.causes(), ["image.not-found"]);
            assert!(texts(&outcome, "findings", "/location/field")[0].ends_with(".image"), "{outcome}");
        }
    }
}

#[test]
#[ignore = "needs the lab"]
fn each_refusal_shows_although_admission_stops_at_the_first() {
    let namespace = Namespace::labelled(json!({"pod-security.kubernetes.io/enforce": "baseline"}));
    namespace.create(&core(
        "LimitRange",
        "bounds",
        "spec",
        json!({"limits": [{"type": "Container", "max": {"cpu": "100m"}}]}),
    ));
    let mut spec = pod_spec("true");
    (spec["serviceAccountName"], spec["priorityClassName"], spec["hostPID"]) =
        (json!("gone"), json!("gone"), json!(true));
    spec["containers"][0]["resources"] = json!({"limits": {"cpu": "200m"}, "requests": {"cpu": "1m"}});
    spec["containers"][0]["imagePullPolcy"] = json!("Always");
    let outcome = check(&namespace, "", &[job("train", spec)]).exits(1);
    let mut fields = texts(&outcome, "findings", "/location/field");
    fields.sort();
    let wanted = [
        "containers[main].imagePullPolcy",
        "containers[main].resources.limits.cpu",
        "hostPID",
        "priorityClassName",
        "serviceAccountName",
    ];
    assert_eq!(fields, wanted.map(|field| format!("spec.template.spec.{field}")), "{outcome}");
}

#[test]
#[ignore = "needs the lab"]
fn a_new_namespace_is_held_to_the_policies_that_the_input_gives_it() {
    let (namespace, name) = (Namespace::new(), unique("nbv-test"));
    let run = |level: &str, pods: u32, container: &str| {
        let mut spec = pod_spec("sleep 9");
        spec["containers"][0]["name"] = json!(container);
        let mut objects = [
            replicated("Deployment", "web", 2, spec),
            core("ResourceQuota", "q", "spec", json!({"hard": {"pods": pods}})),
        ];
        objects.iter_mut().for_each(|object| object["metadata"]["namespace"] = json!(name));
        let labels = json!({"pod-security.kubernetes.io/enforce": level});
        let new = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}});
        check(&namespace, "", &[&[new], &objects[..]].concat())
    };
    run("baseline", 2, "main").exits(0).says("the input has yet to create it");
    let outcome = run("restricted", 1, "Main").exits(1);
    assert_eq!(sorted_causes(&outcome), ["config.invalid", "quota.exceeded", "security.admission-denied"]);
}

#[test]
#[ignore = "needs the lab"]
fn an_update_may_drop_what_was_applied_and_is_warned_of_a_rollout_without_room() {
    let namespace = Namespace::new();
    namespace.create(&core("ResourceQuota", "q", "spec", json!({"hard": {"pods": 1}})));
    let with = |variable: Value| {
        let mut spec = pod_spec("sleep 999");
        spec["containers"][0]["env"] = json!([variable]);
        replicated("Deployment", "web", 1, spec)
    };
    let before = with(json!({"name": "A", "value": "1"}));
    namespace.create(&before);
    namespace.wait_for("v1", "ResourceQuota", "q", |quota| quota["status"]["used"]["pods"] == "1");
    assert_eq!(texts(&check(&namespace, "", &[before]).exits(0), "warnings", "/summary"), [""; 0]);
    let mut after = with(json!({"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}));
    check(&namespace, "", std::slice::from_ref(&after)).exits(0).says("for the extra pod that the rollout starts with");
    after["spec"]["strategy"] = json!({"type": "Recreate"});
    assert_eq!(texts(&check(&namespace, "", std::slice::from_ref(&after)).exits(0), "warnings", "/summary"), [""; 0]);
    after["spec"]["replicas"] = json!(3);
    check(&namespace, "", &[after]).exits(1).says("needs 2 more of pods");
}
