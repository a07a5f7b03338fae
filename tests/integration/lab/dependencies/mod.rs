//! Services, and the workloads that call them. `application` has more faults of this kind.

use serde_json::{Value, json};

use crate::support::namespace::{Namespace, job, pod_spec, replicated};
use crate::support::nbv::{Nbv, nbv};
use crate::support::{api, eventually};

fn server(namespace: &Namespace, name: &str) {
    let mut spec = pod_spec("echo serving a private page; httpd -f -p 8080");
    spec["containers"][0]["ports"] = json!([{"containerPort": 8080}]);
    namespace.create(&replicated("Deployment", name, 1, spec));
    namespace.kubectl(&format!("rollout status deployment/{name}"));
}

fn service(namespace: &Namespace, name: &str, app: &str) {
    namespace.create(&json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name},
        "spec": {"selector": {"app": app}, "ports": [{"port": 80, "targetPort": 8080}]}}));
}

/// Waits until the first of `list` is `CAUSE DETAIL KIND/NAME`.
#[track_caller]
fn first(command: impl Fn() -> Nbv, list: &str, answer: &str) -> Value {
    eventually(answer, || {
        let outcome = command().run();
        let report: Value = serde_json::from_str(&outcome.stdout).unwrap_or_default();
        let text = |pointer: &str| report[list][0].pointer(pointer).and_then(Value::as_str).unwrap_or("-");
        let given =
            format!("{} {} {}/{}", text("/cause"), text("/detail"), text("/culprit/kind"), text("/culprit/name"));
        (given == answer).then(|| report.clone()).ok_or(outcome.to_string())
    })
}

fn follow(finding: &Value) {
    api::kubectl(finding["actions"][0]["command"].as_str().unwrap().strip_prefix("kubectl ").unwrap());
}

#[test]
#[ignore = "needs the lab"]
fn a_service_that_selects_nothing_is_a_warning_and_by_name_a_finding() {
    let namespace = Namespace::new();
    server(&namespace, "model");
    service(&namespace, "model", "model-server");
    let answer = "service.no-endpoints selector Service/model";
    first(|| namespace.nbv("diagnose -o json"), "warnings", answer);
    namespace.nbv("diagnose").run().exits(0);
    namespace.nbv("diagnose --fail-on warning").run().exits(1);
    follow(&first(|| namespace.nbv("diagnose svc/model -o json"), "findings", answer)["findings"][0]);
    namespace.nbv("diagnose svc/model").run().exits(0);
    namespace.nbv("diagnose --fail-on warning").run().exits(0);
    assert!(!namespace.nbv("snapshot").run().exits(0).stdout.contains("a private page"));
}

#[test]
#[ignore = "needs the lab"]
fn an_init_container_that_waits_leads_to_the_service_with_the_view_role_too() {
    let namespace = Namespace::new();
    server(&namespace, "db");
    service(&namespace, "db", "database");
    let (mut spec, mut init) =
        (pod_spec("sleep 3600"), pod_spec("until nc -w1 db 80 </dev/null; do echo waiting for db:80; sleep 1; done"));
    init["containers"][0]["name"] = json!("wait-for-db");
    spec["initContainers"] = init["containers"].take();
    namespace.create(&replicated("Deployment", "migrate", 1, spec));
    namespace.kubectl("create serviceaccount viewer");
    namespace.kubectl(
        "create rolebinding viewer --clusterrole view --serviceaccount NS:viewer"
            .replace("NS", &namespace.name)
            .as_str(),
    );
    let viewer = namespace.kubeconfig_with_token(namespace.kubectl("create token viewer").trim());
    let command = || namespace.nbv("diagnose deployment/migrate -o json").env("KUBECONFIG", &viewer);
    let report = first(command, "findings", "service.no-endpoints selector Service/db");
    assert_eq!((&report["findings"][1]["causedBy"], &report["gaps"]), (&json!(0), &json!([])), "{report:#}");
    follow(&report["findings"][0]);
    namespace.nbv("diagnose deployment/migrate --wait --timeout 2m").run().exits(0);
}

#[test]
#[ignore = "needs the lab"]
fn a_name_that_no_service_has_gets_the_near_one_and_no_retry() {
    let namespace = Namespace::new();
    service(&namespace, "postgres", "postgres");
    let error =
        r#"psycopg2.OperationalError: could not translate host name "postgress" to address: Name or service not known"#;
    namespace
        .create(&job("pg", pod_spec(&format!("echo 'Traceback (most recent call last):'; echo '{error}'; exit 1"))));
    let report =
        first(|| namespace.nbv("diagnose job/pg -o json"), "findings", "dependency.dns no-such-service Job/pg");
    assert_eq!(report["findings"][0]["notes"], json!(["there is a service postgres"]));
    namespace.wait_for("batch/v1", "Job", "pg", |job| job["status"]["failed"] == 1);
    namespace.nbv("diagnose job/pg --fix").run().exits(1);
    assert_eq!(namespace.list("batch/v1", "Job").len(), 1);
}

#[test]
#[ignore = "needs the lab"]
fn a_named_pod_is_followed_down_a_chain_to_a_workload_that_is_scaled_to_zero() {
    let namespace = Namespace::new();
    let names = ["one", "two", "three", "four", "five", "last"];
    names.iter().for_each(|name| service(&namespace, name, name));
    namespace.create(&replicated("Deployment", "last", 0, pod_spec("httpd -f -p 8080")));
    for pair in names.windows(2) {
        let mut spec = pod_spec(&format!(
            "until nc -w1 {0} 80 </dev/null; do echo waiting for {0}:80; sleep 1; done; httpd -f -p 8080",
            pair[1]
        ));
        spec["containers"][0]["readinessProbe"] = json!({"tcpSocket": {"port": 8080}, "periodSeconds": 1});
        namespace.create(&replicated("Deployment", pair[0], 1, spec));
    }
    let answer = "service.no-endpoints scaled-to-zero Deployment/last";
    let report = first(|| namespace.nbv("diagnose deployment/one -o json"), "findings", answer);
    assert_eq!(report["findings"].as_array().unwrap().len(), names.len(), "{report:#}");
    let snapshot = namespace.nbv("snapshot deployment/one").run().exits(0).stdout;
    assert_eq!(nbv("diagnose -f - -o json").run_with_input(snapshot).json()["findings"][0]["detail"], "scaled-to-zero");
    follow(&report["findings"][0]);
    namespace.kubectl("rollout status deployment/one --timeout 2m");
    namespace.nbv("diagnose deployment/one").run().exits(0);
}
