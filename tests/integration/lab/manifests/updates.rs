//! Manifests of objects that exist.

use serde_json::{Value, json};

use super::{apply, check, core, texts};
use crate::support::namespace::{Namespace, job, pod, pod_spec, replicated};

fn with_variables(variables: Value) -> Value {
    let mut spec = pod_spec("true");
    spec["containers"][0]["env"] = variables;
    spec
}

fn changed(object: &Value, pointer: &str, value: Value) -> Value {
    let mut object = object.clone();
    *object.pointer_mut(pointer).unwrap() = value;
    object
}

fn suspended(mut job: Value) -> Value {
    job["spec"]["suspend"] = json!(true);
    job
}

fn asking(cpu: &str) -> Value {
    let mut spec = pod_spec("true");
    (spec["containers"][0]["resources"], spec["schedulingGates"]) =
        (json!({"requests": {"cpu": cpu}}), json!([{"name": "example.com/never"}]));
    spec
}

#[test]
#[ignore = "needs the lab"]
fn an_update_is_refused_exactly_where_kubectl_apply_is() {
    const CONTAINER: &str = "/spec/template/spec/containers/0";
    let (namespace, path) = (Namespace::new(), format!("{CONTAINER}/env"));
    let (plain, from_field) = (
        json!([{"name": "A", "value": "1"}]),
        json!([{"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]),
    );
    let mut web = replicated("Deployment", "web", 0, with_variables(plain.clone()));
    web["spec"]["selector"]["matchLabels"]["tier"] = json!("a");
    web["spec"]["template"]["metadata"]["labels"]["tier"] = json!("a");
    web["spec"]["template"]["spec"]["volumes"] = json!([{"name": "v"}]);
    web["spec"]["strategy"] = json!({});
    let (created, train) =
        (changed(&web, "/metadata/name", json!("created")), suspended(job("train", with_variables(plain))));
    let mut fixed = core("ConfigMap", "fixed", "data", json!({"a": "1", "b": "2"}));
    fixed["immutable"] = json!(true);
    let service = core("Service", "web", "spec", json!({"ports": [{"name": "web", "port": 80}]}));
    let bare = pod("bare", asking("1m"));
    [&web, &train, &fixed, &service, &bare].iter().for_each(|object| apply(&namespace, object));
    namespace.create(&created);
    let mut verdicts = Vec::new();
    for update in [
        changed(&web, &path, from_field.clone()),
        changed(&web, "/spec/strategy", json!({"type": "Recreate"})),
        changed(&web, "/spec/template/spec/volumes", json!([{"name": "v", "downwardAPI": {}}])),
        changed(&service, "/spec/ports/0/port", json!(81)),
        changed(&bare, "/spec/containers/0/image", json!(crate::support::lab::image("busybox:latest"))),
        train.clone(),
        changed(&web, "/spec/selector/matchLabels", json!({"app": "web"})),
        changed(&created, &path, from_field),
        changed(&train, &path, json!([])),
        changed(&fixed, "/data", json!({"a": "1"})),
    ] {
        let file = namespace.folder.path().join("update.json");
        std::fs::write(&file, update.to_string()).unwrap();
        let mut kubectl = std::process::Command::new("kubectl");
        kubectl.args(["apply", "--dry-run=server", "-n", &namespace.name, "-f"]).arg(file);
        let is_accepted =
            kubectl.env("KUBECONFIG", crate::support::api::kubeconfig()).output().unwrap().status.success();
        check(&namespace, "", &[update]).exits((!is_accepted).into());
        verdicts.push(is_accepted);
    }
    assert_eq!(verdicts, [true, true, true, true, true, true, false, false, false, false]);
}

#[test]
#[ignore = "needs the lab"]
fn an_update_may_drop_what_was_applied_and_a_rollout_needs_room() {
    let namespace = Namespace::new();
    namespace.create(&core("ResourceQuota", "q", "spec", json!({"hard": {"pods": 1}})));
    let with = |variable: Value| {
        let mut spec = pod_spec("sleep 999");
        spec["containers"][0]["env"] = json!([variable]);
        replicated("Deployment", "web", 1, spec)
    };
    let before = with(json!({"name": "A", "value": "1"}));
    apply(&namespace, &before);
    namespace.wait_for("v1", "ResourceQuota", "q", |quota| quota["status"]["used"]["pods"] == "1");
    assert_eq!(texts(&check(&namespace, "", &[before]).exits(0), "warnings", "/summary"), [""; 0]);
    let mut after = with(json!({"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}));
    check(&namespace, "", std::slice::from_ref(&after)).exits(1).says("for the extra pod that the rollout starts with");
    after["spec"]["strategy"] = json!({"type": "Recreate"});
    assert_eq!(texts(&check(&namespace, "", std::slice::from_ref(&after)).exits(0), "warnings", "/summary"), [""; 0]);
    after["spec"]["replicas"] = json!(3);
    check(&namespace, "", &[after]).exits(1).says("adds 2 to the count of pods");
}

#[test]
#[ignore = "needs the lab"]
fn a_quota_counts_the_pods_that_are_there_and_those_that_would_start() {
    let namespace = Namespace::new();
    namespace.create(&pod("train-api", asking("900m")));
    let (quota, new) =
        (core("ResourceQuota", "q", "spec", json!({"hard": {"requests.cpu": 1}})), job("new", asking("500m")));
    check(&namespace, "", &[quota.clone(), new.clone()]).exits(1).says("has 100m left");

    let schedule = json!({"schedule": "0 0 1 1 *", "jobTemplate": {"spec": job("", asking("50m"))["spec"]}});
    let cron_job =
        json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "train"}, "spec": schedule});
    let held = suspended(job("held", asking("500m")));
    [&quota, &cron_job, &held].iter().for_each(|object| apply(&namespace, object));
    namespace.wait_for("v1", "ResourceQuota", "q", |quota| quota["status"]["used"]["requests.cpu"] == "900m");
    assert_eq!(check(&namespace, "", &[cron_job, new.clone()]).exits(1).causes(), ["quota.exceeded"]);
    assert_eq!(texts(&check(&namespace, "", &[suspended(new)]).exits(0), "warnings", "/cause"), ["quota.exceeded"]);
    check(&namespace, "", &[changed(&held, "/spec/suspend", json!(false))]).exits(1).says("has 100m left");
    check(&namespace, "", &[held]).exits(0).says("does not start it again");
}

#[test]
#[ignore = "needs the lab"]
fn the_inputs_limit_range_and_secret_count_as_they_would_be() {
    let namespace = Namespace::new();
    let range = |cpu: &str| {
        core("LimitRange", "l", "spec", json!({"limits": [{"type": "Container", "default": {"cpu": cpu}}]}))
    };
    apply(&namespace, &range("5m"));
    for user in [job("train", asking("10m")), pod("bare", asking("10m"))] {
        assert_eq!(check(&namespace, "", &[range("5m"), user.clone()]).exits(1).causes(), ["config.invalid"]);
        check(&namespace, "", &[range("20m"), user]).exits(0);
    }
    apply(&namespace, &core("Secret", "s", "stringData", json!({"a": "1", "b": "2"})));
    let user =
        job("train", with_variables(json!([{"name": "B", "valueFrom": {"secretKeyRef": {"name": "s", "key": "b"}}}])));
    check(&namespace, "", &[core("Secret", "s", "stringData", json!({"a": "1"})), user])
        .exits(0)
        .says("lacks the key b");
}
