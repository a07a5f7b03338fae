//! A rule about one program applies only where that program runs.

use serde_json::{Value, json};

use crate::support::nbv::nbv;

#[test]
fn only_a_tekton_pod_has_skipped_steps() {
    let causes = |metadata: Value| {
        let ended =
            |name, reason, code| json!({"name": name, "state": {"terminated": {"reason": reason, "exitCode": code}}});
        let pod = json!({"kind": "Pod", "apiVersion": "v1", "metadata": metadata,
            "spec": {"containers": [{"name": "step-a"}, {"name": "step-b"}]},
            "status": {"phase": "Failed",
                "containerStatuses": [ended("step-a", "Error", 1), ended("step-b", "OOMKilled", 137)]}});
        nbv("diagnose -f - -o json").run_with_input(pod.to_string()).exits(1).causes()
    };
    assert_eq!(causes(json!({"name": "it"})), ["runtime.oom-killed", "runtime.app-error"]);
    assert_eq!(causes(json!({"name": "it", "labels": {"tekton.dev/taskRun": "run"}})), ["runtime.app-error"]);
}
