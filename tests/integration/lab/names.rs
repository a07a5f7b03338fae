//! Names as kubectl's users give them: without a kind, without a namespace, or in a manifest.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::namespace::{Namespace, job, pod, pod_spec, replicated};
use crate::support::nbv::{Outcome, nbv};
use crate::support::proxy::{Fault, Proxy, Seen};
use crate::support::saved::list;
use crate::support::stage::{Stage, scripted};
use crate::support::{api, eventually, unique};

/// It fails without a node or a pull.
fn huge() -> Value {
    let mut spec = pod_spec("true");
    spec["containers"][0]["resources"] = json!({"requests": {"cpu": "6400"}});
    spec
}

fn workloads(outcome: &Outcome) -> Vec<String> {
    let name = |it: &Value| {
        let subject = if it["workload"].is_null() { &it["subjects"][0] } else { &it["workload"] };
        format!("{}/{}", subject["kind"], subject["name"]).replace('"', "")
    };
    let mut names: Vec<String> = outcome.json()["findings"].as_array().unwrap().iter().map(name).collect();
    names.sort();
    names
}

#[test]
#[ignore = "needs a cluster"]
fn a_name_without_a_kind_means_one_object_or_lists_several() {
    let namespace = Namespace::new();
    for object in [
        job("train", huge()),
        replicated("Deployment", "web", 1, huge()),
        job("twin", huge()),
        pod("twin", huge()),
        pod("jobs", huge()),
    ] {
        namespace.create(&object);
    }
    namespace.kubectl("create service clusterip web --tcp 80");
    ["job/train", "deploy/web", "job/twin"]
        .iter()
        .for_each(|it| _ = namespace.wait_for_cause(it, "schedule.insufficient-resources"));
    let saved = namespace.kubectl("get pods,jobs,deployments,replicasets,services,events -o json");
    for source in ["", "-f -"] {
        let run = |name: &str| namespace.nbv(&format!("diagnose {name} {source} -o json")).run_with_input(&saved);
        for (name, meant) in [
            ("train", &["Job/train"][..]),
            ("tra", &["Job/train"]),
            ("web", &["Deployment/web"]),
            ("jobs", &["Job/train", "Job/twin"]),
        ] {
            assert_eq!(workloads(&run(name).exits(1)), meant, "{name} {source}");
        }
        run("twin").exits(2).says("matches several").says("pod/twin").says("job/twin");
        run("trian").exits(3).says("did you mean job/train?");
        run("deploymnet").exits(2).says("did you mean deployment?");
    }
    namespace.nbv("diagnose tra --fix --yes").run().exits(2).says("does not act on a guess").says("job/train");
    namespace.nbv("diagnose tra --wait --grace 1s").run().exits(2).says("does not act on a guess");
    namespace.nbv("retry tra --yes").run().exits(2).says("does not act on a guess");
    namespace.nbv("diagnose train").env("KUBECONFIG", namespace.kubeconfig_with_role("view")).run().exits(1);
}

#[test]
#[ignore = "needs a cluster"]
fn a_name_is_found_in_any_namespace_and_so_are_a_manifests_objects() {
    let (first, second, name) = (Namespace::new(), Namespace::new(), unique("train"));
    let anywhere = |words: &str| nbv(&format!("diagnose {words} -o json")).env("KUBECONFIG", api::kubeconfig());
    first.create(&pod(&name, huge()));
    first.wait_for_cause(&format!("pod/{name}"), "schedule.insufficient-resources");
    for target in [name.clone(), format!("pod {name}")] {
        assert_eq!(
            anywhere(&format!("{target} -A")).run().exits(1).json()["findings"][0]["subjects"][0]["namespace"],
            first.name
        );
    }
    second.create(&pod(&name, huge()));
    second.create(&pod("other", huge()));
    anywhere(&format!("pod/{name} -A")).run().exits(2).says(&format!("pod/{name} -n {}", second.name));

    second.wait_for_cause("pod/other", "schedule.insufficient-resources");
    let placed = |name: &str, namespace: &Namespace| {
        let mut object = pod(name, huge());
        object["metadata"]["namespace"] = json!(namespace.name);
        object
    };
    let settings = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "never-applied"}});
    let manifest = list(&[placed(&name, &first), placed("other", &second), settings.clone()]).to_string();
    let outcome = anywhere("-f - --live").run_with_input(manifest).exits(1);
    assert_eq!(workloads(&outcome), ["Pod/other".to_owned(), format!("Pod/{name}")]);
    anywhere("-f - --live").run_with_input(placed("other", &first).to_string()).exits(3).says("there is no pod other");
    anywhere("-f - --live").run_with_input(settings.to_string()).exits(3).says("name no workload");
    let unnamed = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"generateName": "a-"}});
    anywhere("-f - --live").run_with_input(unnamed.to_string()).exits(2).says("kubectl create");
}

#[test]
#[ignore = "needs a cluster"]
fn a_manifests_workload_is_recovered() {
    let (stage, object) = (Stage::new(), job("train", scripted("train", "evicted succeeded")));
    stage.fail(&object);
    stage.retry("-f - --live").run_with_input(object.to_string()).exits(0).says("recovered");
}

#[test]
#[ignore = "needs a cluster"]
fn an_interrupted_recovery_resumes_by_the_name_of_the_pod_that_it_deleted() {
    for target in ["churn", "pod/churn -A"] {
        let (stage, name) = (Stage::new(), unique("churn"));
        stage.fail(&pod(&name, scripted("churn", "evicted succeeded")));
        let is_creation =
            |it: &Seen| it.is_write() && it.method == "POST" && it.path.split('?').next().unwrap().ends_with("/pods");
        let is_open = Arc::new(AtomicBool::new(false));
        let gate = is_open.clone();
        let proxy =
            Proxy::start(
                move |it| if is_creation(it) && !gate.load(Ordering::SeqCst) { Fault::Stall } else { Fault::Pass },
            );
        let target = target.replace("churn", &name);
        let mut first = stage.retry_through(&proxy, &target).spawn();
        eventually("the new pod's request", || {
            proxy.requests().iter().any(is_creation).then_some(()).ok_or_else(String::new)
        });
        first.kill().unwrap();
        first.wait().unwrap();
        is_open.store(true, Ordering::SeqCst);
        assert!(stage.get("v1", "Pod", &name).is_none());
        stage.retry_through(&proxy, &target).run().exits(0).says("recovered");
    }
}
