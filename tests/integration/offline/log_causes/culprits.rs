use serde_json::{Value, json};

use super::finding;
use crate::support::saved::{diagnose, failed_pod, list};

/// `CAUSE KIND NAME FIELD`.
fn blame(finding: &Value) -> String {
    let culprit = &finding["culprit"];
    let parts = [&finding["cause"], &culprit["kind"], &culprit["name"], &culprit["field"]];
    parts.iter().flat_map(|part| part.as_str()).collect::<Vec<_>>().join(" ")
}

fn blame_for_waiting(reason: &str, message: &str) -> String {
    let mut pod = failed_pod("it", "");
    let state = json!({"waiting": {"reason": reason, "message": message}});
    pod["spec"]["volumes"] = json!([{"name": "conf", "configMap": {"name": "settings"}}]);
    pod["status"] = json!({"phase": "Pending", "containerStatuses": [{"name": "main", "state": state}]});
    blame(&diagnose(pod.to_string()).json()["findings"][0])
}

#[test]
fn a_missing_object_or_key_is_the_culprit() {
    for (message, expected) in [
        (r#"secret "api" not found"#, "config.missing-secret Secret api"),
        (r#"configmap "flags" not found"#, "config.missing-configmap ConfigMap flags"),
        (r#"serviceaccount "runner" not found"#, "config.missing-service-account ServiceAccount runner"),
        ("couldn't find key url in Secret ml/api", "config.missing-key Secret api data.url"),
        (
            r#"MountVolume.SetUp failed for volume "conf" : configmap references non-existent config key: app.ini"#,
            "config.missing-key ConfigMap settings data.app.ini",
        ),
    ] {
        assert_eq!(blame_for_waiting("CreateContainerConfigError", message), expected);
    }
}

#[test]
fn a_gpu_that_fails_at_the_start_is_the_nodes_fault() {
    for (message, cause) in [
        ("nvidia-container-cli: requirement error: unsatisfied condition: cuda>=12.4", "gpu.driver"),
        ("nvidia-container-cli: initialization error: nvml error: driver not loaded: unknown", "gpu.driver"),
        ("nvidia-container-cli: device error: GPU-1f: unknown device: unknown", "gpu.allocation-failed"),
    ] {
        assert_eq!(blame_for_waiting("RunContainerError", message), format!("{cause} Node node1"));
    }
}

#[test]
fn a_pod_that_the_kubelet_rejects_for_its_devices_is_the_nodes_fault() {
    for (message, cause) in [
        ("no healthy devices present; cannot allocate unhealthy devices nvidia.com/gpu", "gpu.allocation-failed"),
        ("device plugin GetPreferredAllocation rpc failed with err: nvml: GPU is lost", "gpu.hardware"),
    ] {
        let mut pod = failed_pod("it", "");
        let message = format!("Pod was rejected: Allocate failed due to {message}, which is unexpected");
        pod["status"] = json!({"phase": "Failed", "reason": "UnexpectedAdmissionError", "message": message});
        assert_eq!(blame(&diagnose(pod.to_string()).json()["findings"][0]), format!("{cause} Node node1"));
    }
}

#[test]
fn a_missing_driver_is_the_nodes_fault_only_if_the_pod_asks_for_a_gpu() {
    const LOG: &str = "RuntimeError: No CUDA GPUs are available";
    let mut pod = failed_pod("it", "");
    assert_eq!(blame(&finding(&pod, LOG)), "gpu.driver Pod it spec.containers[main].resources.limits");
    pod["spec"]["containers"][0]["resources"] = json!({"limits": {"nvidia.com/gpu": "1"}});
    assert_eq!(blame(&finding(&pod, LOG)), "gpu.driver Node node1");
}

#[test]
fn a_log_gets_a_grant_only_for_its_own_pods_account() {
    let mut pod = failed_pod("it", "");
    pod["spec"]["serviceAccountName"] = json!("runner");
    let denied = |account: &str| {
        let denial = r#"cannot patch resource "deployments/scale" in API group "apps" in the namespace "web""#;
        finding(&pod, &format!(r#"Error from server (Forbidden): User "system:serviceaccount:ml:{account}" {denial}"#))
    };
    let own = denied("runner");
    assert_eq!(blame(&own), "security.rbac-denied ServiceAccount runner");
    let name = "ml-runner-patch-deployments.apps-scale";
    assert_eq!(
        [&own["actions"][0]["command"], &own["actions"][1]["command"]],
        [
            &format!("kubectl create role -n web {name} --verb=patch --resource=deployments.apps/scale"),
            &format!("kubectl create rolebinding -n web {name} --role={name} --serviceaccount=ml:runner"),
        ]
    );
    assert!(!denied("other")["actions"].to_string().contains("create"));
}

#[test]
fn a_link_is_traced_to_its_service_unless_the_spec_gives_that_value() {
    const LOG: &str = "ValueError: invalid literal for int() with base 10: 'tcp://10.96.0.7:6379'";
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "my-redis", "namespace": "ml"},
        "spec": {"clusterIP": "10.96.0.7"}});
    let mut pod = failed_pod("it", "");
    let linked = finding(&list([&pod, &service]), LOG);
    assert_eq!(blame(&linked), "config.service-link Pod it spec.enableServiceLinks");
    assert!(linked["summary"].as_str().unwrap().starts_with("Service my-redis sets MY_REDIS_PORT"), "{linked}");
    pod["spec"]["containers"][0]["env"] = json!([{"name": "PORT", "value": "tcp://10.96.0.7:6379"}]);
    assert_eq!(finding(&pod, LOG)["cause"], "runtime.app-error");
}

#[test]
fn a_missing_variable_is_checked_against_the_spec() {
    let mut pod = failed_pod("it", "");
    pod["spec"]["containers"][0]["env"] = json!([{"name": "DATABSE_URL", "value": "db"}]);
    assert!(finding(&pod, "fatal: DATABASE_URL is required")["notes"].to_string().contains("DATABSE_URL"));
    assert_eq!(finding(&pod, "fatal: DATABSE_URL is required")["cause"], "runtime.app-error");
}

#[test]
fn a_webhook_that_cannot_be_called_is_its_services_fault() {
    let message = r#"Internal error occurred: failed calling webhook "policy.example": failed to call webhook: Post "https://gate.policy.svc:443/admit?timeout=3s": no endpoints available for service "gate""#;
    let set = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": {"name": "it", "namespace": "ml"},
        "spec": {"replicas": 1},
        "status": {"replicas": 0, "conditions": [{"type": "ReplicaFailure", "status": "True", "message": message}]}});
    let found = &diagnose(set.to_string()).json()["findings"][0];
    assert_eq!(blame(found), "security.webhook-unavailable Service gate");
    assert_eq!(found["culprit"]["namespace"], "policy");
}
