//! Pods whose spec asks for other resources than their containers have.

use serde_json::{Value, json};

use crate::support::saved::{diagnose, failed_pod};

/// The finding on a container that was killed, whose spec has a limit of 64Gi.
fn kill_with(resources_in_status: Value) -> Value {
    let mut pod = failed_pod("train", "");
    pod["spec"]["containers"][0]["resources"] = json!({"limits": {"memory": "64Gi"}});
    pod["status"]["conditions"] =
        json!([{"type": "PodResizePending", "status": "True", "reason": "Infeasible", "message": "not enough memory"}]);
    pod["status"]["containerStatuses"][0] = json!({"name": "main", "resources": resources_in_status,
        "state": {"terminated": {"exitCode": 137, "reason": "OOMKilled"}}});
    diagnose(pod.to_string()).exits(1).json()["findings"][0].clone()
}

#[test]
fn a_kill_after_a_refused_resize_is_at_the_limit_in_force() {
    let finding = kill_with(json!({"limits": {"memory": "1Gi"}}));
    assert_eq!(finding["summary"], "container main was killed at its memory limit of 1Gi");
    assert!(finding["actions"][0]["command"].as_str().unwrap().ends_with("--max-memory 2Gi"), "{finding}");
    assert!(finding["notes"].to_string().contains("asks for 64Gi"), "{finding}");
    assert_eq!(finding["evidence"][1]["text"], "Infeasible: not enough memory");

    let unlimited = kill_with(json!({"requests": {"cpu": "1"}}));
    assert!(unlimited["summary"].as_str().unwrap().ends_with("no limit of its own"), "{unlimited}");
}

#[test]
fn the_spec_stands_where_the_status_has_no_other_limit() {
    for resources in [Value::Null, json!({}), json!({"limits": {"memory": "65536Mi"}})] {
        let finding = kill_with(resources);
        assert_eq!(finding["summary"], "container main was killed at its memory limit of 64Gi");
        assert_eq!(finding["notes"], json!([]));
    }
}
