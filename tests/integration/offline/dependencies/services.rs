//! Services and addresses that nothing is seen failing of.

use serde_json::json;

use super::{answers, crashing, pasted, ready, service, with, with_env};
use crate::support::nbv::nbv;

#[test]
fn a_broken_service_is_a_warning_in_a_sweep_and_a_finding_by_name() {
    for (field, value, expected) in [
        ("/spec/selector", json!({"app": "api-server"}), "service.no-endpoints selector"),
        ("/spec/selector", json!({"name": "api"}), "service.no-endpoints selector"),
        ("/spec/ports/0/targetPort", json!(9090), "service.wrong-port port"),
        ("/spec/ports/0/targetPort", json!("web"), "service.wrong-port port"),
        ("/spec/ports/0/protocol", json!("UDP"), "service.wrong-port protocol"),
    ] {
        let objects = [ready("api"), with(service("api"), field, value)];
        assert_eq!(answers("", &objects, &[]), [format!("? {expected} Service/api")]);
        assert_eq!(answers("svc/api", &objects, &[]), [format!("{expected} Service/api")]);
    }
}

#[test]
fn a_service_without_a_ready_pod_follows_from_its_pods_failure() {
    let found = answers("svc/api", &[crashing("api"), service("api")], &[("api", "panic: nil map")]);
    assert_eq!(found, ["runtime.app-error - Pod/api", "<- service.no-endpoints not-ready Pod/api"]);
}

#[test]
fn a_service_whose_pods_the_input_lacks_is_not_called_ok() {
    nbv("diagnose svc/api -f -").run_with_input(pasted(&[service("api")], &[])).exits(3).says("unchecked");
}

#[test]
fn sound_services_that_look_odd_give_nothing() {
    let told_by_flag = with(ready("api"), "/spec/containers/0/args", json!(["--listen=:9090"]));
    let only_metrics = with(ready("api"), "/spec/containers/0/ports/0/name", json!("metrics"));
    let to_9090 = || with(service("api"), "/spec/ports/0/targetPort", json!(9090));
    let canary = with(service("api-canary"), "/spec/selector", json!({"app": "api", "track": "canary"}));
    for objects in [
        vec![told_by_flag, to_9090()],
        vec![only_metrics, to_9090()],
        vec![with(ready("api"), "/spec/containers/0/ports", json!([])), to_9090()],
        vec![ready("api"), with(to_9090(), "/spec/clusterIP", json!("None"))],
        vec![ready("api"), with(service("api"), "/spec", json!({"externalName": "api.example.com"}))],
        vec![ready("api"), service("api"), canary, service("retired")],
        vec![with_env(ready("api"), "ASSISTANT_ADDR", "assistant:80"), service("api")],
        vec![with_env(ready("web"), "BASE_IMAGE", "api:15"), ready("api"), service("api")],
        vec![with_env(ready("api"), "VOTERS", "1@api:9093"), service("api")],
        vec![with_env(ready("api"), "LISTEN_ADDR", "0.0.0.0:8080"), service("api")],
    ] {
        assert_eq!(answers("", &objects, &[]), Vec::<String>::new(), "{objects:#?}");
    }
}

#[test]
fn an_address_that_contradicts_its_service_is_a_warning() {
    for (address, expected) in [
        ("http://api:8080", "? dependency.unreachable wrong-port Pod/web"),
        ("apii:80", "? dependency.dns no-such-service Pod/web"),
    ] {
        let objects = [with_env(ready("web"), "API", address), ready("api"), service("api")];
        assert_eq!(answers("", &objects, &[]), [expected]);
    }
}

#[test]
fn a_selector_that_matches_another_workload_is_not_mended_by_a_port() {
    let other = with(ready("ads"), "/spec/containers/0/ports/0/containerPort", json!(7000));
    let objects = [ready("api"), other, with(service("api"), "/spec/selector", json!({"app": "ads"}))];
    assert_eq!(answers("svc/api", &objects, &[]), ["service.no-endpoints selector Service/api"]);
}

#[test]
fn services_are_not_counted_as_workloads() {
    let objects = [ready("api"), service("api"), ready("db"), service("db")];
    nbv("diagnose svc -f -").run_with_input(pasted(&objects, &[])).exits(0).says("among 2 services");
}
