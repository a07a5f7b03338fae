//! `nbv check` apart from its verdicts, which `lab::check` holds against the cluster's: its requests, its rights,
//! its input and its reports.

mod input;
mod requests;
mod updates;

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

#[track_caller]
fn apply(namespace: &Namespace, object: &Value) {
    let path = namespace.folder.path().join("applied.json");
    std::fs::write(&path, object.to_string()).unwrap();
    namespace.kubectl(&format!("apply -f {}", path.display()));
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
fn a_kind_that_is_not_served_gets_the_one_that_is() {
    let namespace = Namespace::new();
    for (version, kind, said) in [
        ("batch/v1beta1", "CronJob", "write it for batch/v1,"),
        ("extensions/v1beta1", "Ingress", "write it for networking.k8s.io/v1,"),
        ("apps/v1", "Deploymnet", "did you mean Deployment?"),
        ("batch/v1", "Job.", "does not serve Job. in that API version"),
        ("example.invalid/v1", "Unheard", "install its CustomResourceDefinition"),
    ] {
        check(&namespace, "", &[json!({"apiVersion": version, "kind": kind, "metadata": {"name": "a"}})])
            .exits(1)
            .says(said);
    }
}

#[test]
#[ignore = "needs the lab"]
fn a_step_is_judged_on_what_its_user_wrote() {
    let namespace = Namespace::labelled(json!({"pod-security.kubernetes.io/enforce": "baseline"}));
    install("argoproj.io/v1alpha1", "Workflow");
    let run = |key: &str, value: Value| {
        let container =
            json!({"image": lab::image("busybox"), "imagePullPolicy": "{{inputs.parameters.policy}}", key: value});
        let spec = json!({"entrypoint": "a", "templates": [{"name": "a", "container": container}]});
        check(
            &namespace,
            "",
            &[
                json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Workflow", "metadata": {"name": "w"}, "spec": spec}),
            ],
        )
    };
    let outcome = run("resources", json!({"requests": {"memory": "2Mi"}, "limits": {"memory": "1Mi"}})).exits(1);
    assert_eq!(texts(&outcome, "findings", "/location/field"), ["spec.templates[a].container.resources.requests"]);
    let outcome = run("securityContext", json!({"privileged": true})).exits(0);
    assert_eq!(texts(&outcome, "warnings", "/cause"), ["security.admission-denied"]);
}
