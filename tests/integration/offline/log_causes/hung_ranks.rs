use serde_json::{Value, json};

use super::{finding, report};
use crate::support::saved::diagnose;

const UNCAUGHT: &str = "Traceback (most recent call last):\n  File \"t.py\", line 3, in <module>\nKeyError: 'label'\n";

fn running(labels: Value, restart_policy: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "it", "namespace": "ml", "labels": labels},
        "spec": {"nodeName": "node1", "restartPolicy": restart_policy, "containers": [{"name": "main"}]},
        "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}],
            "containerStatuses": [{"name": "main", "ready": true, "state": {"running": {}}}]}})
}

fn rank() -> Value {
    running(json!({"training.kubeflow.org/replica-type": "worker"}), "OnFailure")
}

#[test]
fn a_rank_whose_log_ends_with_a_traceback_is_failing() {
    let report =
        report(&rank(), &format!("epoch 1\n{UNCAUGHT}[W ProcessGroupNCCL.cpp:1] the group was not destroyed\n"));
    assert_eq!(report["findings"][0]["summary"], "container main raised KeyError: 'label', and hangs");
    assert_eq!(report["findings"][0]["shouldRetry"], false);
    let out_of_memory = UNCAUGHT.replace("KeyError: 'label'", "torch.OutOfMemoryError: CUDA out of memory.");
    assert_eq!(finding(&rank(), &out_of_memory)["cause"], "runtime.gpu-out-of-memory");
}

#[test]
fn a_rank_is_also_known_by_its_variables_or_its_launcher() {
    for (field, value) in [("env", json!([{"name": "RANK", "value": "1"}])), ("command", json!(["torchrun", "t.py"]))] {
        let mut pod = running(json!({}), "Never");
        pod["spec"]["containers"][0][field] = value;
        assert_eq!(finding(&pod, UNCAUGHT)["cause"], "runtime.app-error");
    }
}

#[test]
fn a_traceback_that_was_handled_is_no_failure() {
    for log in [
        format!("{UNCAUGHT}step 41 loss 0.3\n"),
        format!("{UNCAUGHT}2026-01-05 10:00:00 INFO loading shard 2\n"),
        format!("{UNCAUGHT}retrying in 60s\n"),
        format!("Exception ignored in: <function Loader.__del__>\n{UNCAUGHT}"),
        UNCAUGHT.replace("<module>", "upload"),
    ] {
        assert_eq!(report(&rank(), &log)["findings"], json!([]), "{log}");
    }
}

#[test]
fn a_service_or_a_lone_pod_is_not_judged_by_its_log() {
    for pod in [running(rank()["metadata"]["labels"].clone(), "Always"), running(json!({}), "Never")] {
        assert_eq!(report(&pod, UNCAUGHT)["findings"], json!([]));
    }
}

#[test]
fn a_rank_without_its_log_passes() {
    diagnose(rank().to_string()).exits(0);
}
