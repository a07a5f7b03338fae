//! Services, and the workloads that call them.

mod calls;
mod reports;
mod services;

use serde_json::{Value, json};

use crate::support::nbv::{Outcome, nbv};
use crate::support::saved::list;

const NOW: &str = "2026-03-01T10:00:00Z";

/// A Ready pod with the label `app`, which declares port 8080.
fn ready(app: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod",
        "metadata": {"name": app, "namespace": "shop", "uid": app, "labels": {"app": app}},
        "spec": {"nodeName": "node1", "restartPolicy": "Always",
            "containers": [{"name": "main", "image": "shop:1", "ports": [{"name": "http", "containerPort": 8080}]}]},
        "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": NOW}],
            "containerStatuses": [{"name": "main", "ready": true, "state": {"running": {"startedAt": NOW}}}]}})
}

fn crashing(app: &str) -> Value {
    let status = json!({"name": "main", "restartCount": 4, "state": {"waiting": {"reason": "CrashLoopBackOff"}},
        "lastState": {"terminated": {"exitCode": 1, "reason": "Error", "finishedAt": NOW}}});
    with(ready(app), "/status", json!({"phase": "Running", "containerStatuses": [status]}))
}

fn service(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name, "namespace": "shop"},
        "spec": {"selector": {"app": name}, "clusterIP": "10.96.0.9", "ports": [{"port": 80, "targetPort": 8080}]}})
}

fn with(mut object: Value, pointer: &str, value: Value) -> Value {
    let (parent, field) = pointer.rsplit_once('/').unwrap();
    object.pointer_mut(parent).unwrap()[field] = value;
    object
}

fn with_env(pod: Value, name: &str, value: &str) -> Value {
    with(pod, "/spec/containers/0/env", json!([{"name": name, "value": value}]))
}

/// The objects, and each pod's log after the command that printed it.
fn pasted(objects: &[Value], logs: &[(&str, &str)]) -> String {
    let logs = logs.iter().map(|(pod, text)| format!("\n$ kubectl logs {pod}\n{text}\n"));
    format!("{}{}", list(objects), logs.collect::<String>())
}

/// A line for each finding and warning: `CAUSE DETAIL CULPRIT`, after `<- ` for a victim and `? ` for a warning.
fn lines(outcome: &Outcome) -> Vec<String> {
    let report = outcome.json();
    let line = |mark: &str, it: &Value| {
        let text = |pointer: &str| it.pointer(pointer).and_then(Value::as_str).unwrap_or("-").to_owned();
        let mark = if it["causedBy"].is_null() { mark } else { "<- " };
        format!("{mark}{} {} {}/{}", text("/cause"), text("/detail"), text("/culprit/kind"), text("/culprit/name"))
    };
    let of = |field: &str, mark| report[field].as_array().unwrap().iter().map(|it| line(mark, it)).collect::<Vec<_>>();
    [of("findings", ""), of("warnings", "? ")].concat()
}

/// The same must come from the input and from a snapshot of it.
#[track_caller]
fn answers(target: &str, objects: &[Value], logs: &[(&str, &str)]) -> Vec<String> {
    let (input, command) = (pasted(objects, logs), format!("diagnose {target} -f - -o json").replace("  ", " "));
    let direct = lines(&nbv(&command).run_with_input(&input));
    let snapshot = nbv("snapshot -f -").run_with_input(&input).exits(0).stdout;
    assert_eq!(lines(&nbv(&command).run_with_input(snapshot)), direct, "the replay differs");
    direct
}
