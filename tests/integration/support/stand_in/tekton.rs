//! Runs a PipelineRun that has one inline task. The steps become init containers, which also run in order.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{Scope, TEKTON, child_of, entries, failed_container, last_words, name, now, statuses, text};
use crate::support::lab;

/// A task gets this without a timeout of its own, however long the pipeline's is.
const DEFAULT_TIMEOUT: &str = "1h0m0s";
const REPORT_RESULTS: &str =
    r#"cd /tekton/results; for f in *; do [ ! -f "$f" ] || echo "$f=$(cat "$f")"; done >/dev/termination-log"#;

pub fn reconcile(scope: &Scope, run: &Value) {
    if !run["status"]["completionTime"].is_null() {
        return;
    }
    let task = &run["spec"]["pipelineSpec"]["tasks"][0];
    let metadata = child_of(run, text(&task["name"]), json!({"tekton.dev/pipelineRun": name(run)}));
    let template = &run["spec"]["taskRunTemplate"];
    let spec = json!({"taskSpec": task["taskSpec"], "serviceAccountName": template["serviceAccountName"],
        "podTemplate": template["podTemplate"], "timeout": task["timeout"].as_str().unwrap_or(DEFAULT_TIMEOUT)});
    let Ok(task_run) =
        scope.ensure(&json!({"apiVersion": TEKTON, "kind": "TaskRun", "metadata": metadata, "spec": spec}))
    else {
        return;
    };
    let is_cancelled = run["spec"]["status"] == "Cancelled";
    let task_status = run_task(scope, &task_run, is_cancelled);
    scope.set_status(&task_run, task_status.clone());

    let mut status = match text(&task_status["conditions"][0]["status"]) {
        "True" => verdict("True", "Succeeded", "Tasks Completed: 1 (Failed: 0, Cancelled 0), Skipped: 0"),
        "False" if is_cancelled => verdict("False", "Cancelled", &format!("PipelineRun {:?} was cancelled", name(run))),
        "False" => verdict("False", "Failed", "Tasks Completed: 1 (Failed: 1, Cancelled 0), Skipped: 0"),
        _ => verdict("Unknown", "Running", "Tasks Completed: 0 (Failed: 0, Cancelled 0), Incomplete: 1, Skipped: 0"),
    };
    status["childReferences"] =
        json!([{"apiVersion": TEKTON, "kind": "TaskRun", "name": name(&task_run), "pipelineTaskName": task["name"]}]);
    let declared = entries(&run["spec"]["pipelineSpec"]["results"]).filter_map(|result| {
        let is_meant = |given: &&Value| {
            result["value"] == format!("$(tasks.{}.results.{})", text(&task["name"]), text(&given["name"]))
        };
        Some(json!({"name": result["name"], "value": entries(&task_status["results"]).find(is_meant)?["value"]}))
    });
    status["results"] = declared.collect();
    scope.set_status(run, status);
}

fn run_task(scope: &Scope, task_run: &Value, is_cancelled: bool) -> Value {
    let manifest = pod(scope, task_run);
    if is_cancelled {
        scope.delete_pod(name(&manifest));
        return verdict("False", "TaskRunCancelled", &format!("TaskRun {:?} was cancelled.", name(task_run)));
    }
    let timeout = text(&task_run["spec"]["timeout"]);
    let created: Timestamp = text(&task_run["metadata"]["creationTimestamp"]).parse().unwrap();
    if Timestamp::now().duration_since(created) > timeout.parse::<SignedDuration>().unwrap() {
        scope.delete_pod(name(&manifest));
        let message = format!("TaskRun {:?} failed to finish within {timeout:?}", name(task_run));
        return verdict("False", "TaskRunTimeout", &message);
    }
    let pod = match scope.ensure(&manifest) {
        Ok(pod) => pod,
        Err(refusal) => {
            return verdict(
                "False",
                "PodAdmissionFailed",
                &format!("failed to create task run pod {:?}: {refusal}", name(task_run)),
            );
        }
    };
    let mut status = match (text(&pod["status"]["phase"]), failed_container(&pod)) {
        ("Succeeded", _) => verdict("True", "Succeeded", "All Steps have completed executing"),
        (_, Some((step, code))) => verdict("False", "StepFailed", &format!("{step:?} exited with code {code}: Error")),
        _ => verdict("Unknown", "Running", "Not all Steps in the Task have finished executing"),
    };
    let step = |status: &Value| {
        let mut step = status["state"].clone();
        (step["name"], step["container"]) =
            (text(&status["name"]).strip_prefix("step-")?.into(), status["name"].clone());
        Some(step)
    };
    let results = last_words(&pod).lines().filter_map(|line| line.split_once('='));
    status["results"] = results.map(|(name, value)| json!({"name": name, "value": value})).collect();
    (status["podName"], status["steps"]) = (name(&pod).into(), statuses(&pod).filter_map(step).collect());
    status
}

fn verdict(status: &str, reason: &str, message: &str) -> Value {
    let condition = json!({"type": "Succeeded", "status": status, "reason": reason, "message": message});
    json!({"conditions": [condition], "completionTime": (status != "Unknown").then(now)})
}

fn pod(scope: &Scope, task_run: &Value) -> Value {
    let declared = &task_run["spec"]["taskSpec"];
    let substituted =
        entries(&declared["results"]).map(|result| text(&result["name"])).fold(declared.to_string(), |task, result| {
            task.replace(&format!("$(results.{result}.path)"), &format!("/tekton/results/{result}"))
        });
    let task: Value = serde_json::from_str(&substituted).unwrap();
    let mounts = ["home", "results"]
        .map(|folder| json!({"name": format!("tekton-{folder}"), "mountPath": format!("/tekton/{folder}")}));
    let container = |step: &Value| {
        let merged =
            |list: &str| entries(&task["stepTemplate"][list]).chain(entries(&step[list])).cloned().collect::<Vec<_>>();
        let mut container = step.clone();
        container["name"] = format!("step-{}", text(&step["name"])).into();
        (container["env"], container["volumeMounts"]) =
            (merged("env").into(), [merged("volumeMounts"), mounts.to_vec()].concat().into());
        container
    };
    let mut labels = task_run["metadata"]["labels"].clone();
    labels["tekton.dev/taskRun"] = name(task_run).into();
    let own_volumes = mounts.iter().map(|mount| json!({"name": mount["name"], "emptyDir": {}}));
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": child_of(task_run, "pod", labels), "spec": {
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 1,
        "serviceAccountName": task_run["spec"]["serviceAccountName"],
        "nodeSelector": task_run["spec"]["podTemplate"]["nodeSelector"],
        "securityContext": scope.has_seccomp_default.then(|| json!({"seccompProfile": {"type": "RuntimeDefault"}})),
        "initContainers": entries(&task["steps"]).map(container).collect::<Value>(),
        "containers": [{"name": "results", "image": lab::image("busybox"), "command": ["sh", "-c", REPORT_RESULTS], "volumeMounts": mounts}],
        "volumes": entries(&task["volumes"]).cloned().chain(own_volumes).collect::<Value>(),
    }})
}
