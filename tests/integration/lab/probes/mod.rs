//! Probes, hooks and init containers under the real kubelet. Each fault must get the same answer live, from a snapshot
//! and from `kubectl describe` with logs, and the remedy that nbv prints must end it.

mod images;
mod starts;
mod wrong_probes;

use std::process::Command;

use serde_json::{Value, json};

use crate::support::namespace::{Namespace, pod_spec, replicated};
use crate::support::nbv::{Outcome, nbv};
use crate::support::{api, eventually};

/// Serves `/healthz` on port 8080, and exits with 0 when it is told to stop.
const SERVE: &str = "mkdir -p /tmp/www/cgi-bin; cd /tmp/www; echo ok >healthz; \
    printf '#!/bin/sh\\nsleep 3; echo; echo ok' >cgi-bin/slow; chmod +x cgi-bin/slow; \
    trap 'exit 0' TERM; httpd -f -p 8080 & echo listening on :8080; wait";

fn spec(script: &str, on_container: Value) -> Value {
    let mut spec = pod_spec(script);
    spec["containers"][0]["ports"] = json!([{"name": "http", "containerPort": 8080}]);
    spec["containers"][0].as_object_mut().unwrap().extend(on_container.as_object().unwrap().clone());
    spec
}

fn deployed(spec: Value) -> Namespace {
    let namespace = Namespace::new();
    namespace.create(&replicated("Deployment", "it", 1, spec));
    namespace
}

/// What a user would paste: the descriptions, and each log after the command that printed it.
fn pasted(namespace: &Namespace) -> String {
    let mut text = namespace.kubectl("describe deployments,replicasets,statefulsets,services,pods");
    for pod in namespace.list("v1", "Pod") {
        let name = pod["metadata"]["name"].as_str().unwrap();
        let statuses = ["initContainerStatuses", "containerStatuses"].map(|list| pod["status"][list].as_array());
        for status in statuses.into_iter().flatten().flatten() {
            let previous = if status["lastState"]["terminated"].is_object() { " --previous" } else { "" };
            let words = format!("logs -n {} {name} -c {}{previous}", namespace.name, status["name"].as_str().unwrap());
            let log = Command::new("kubectl").env("KUBECONFIG", api::kubeconfig()).args(words.split(' ')).output();
            text += &format!("\n$ kubectl {words}\n{}", String::from_utf8_lossy(&log.unwrap().stdout));
        }
    }
    text
}

/// `answer` is `CAUSE DETAIL KIND/NAME FIELD`, with `-` for null and the field's path from the container on.
#[track_caller]
fn expect(namespace: &Namespace, answer: &str) -> Value {
    let agrees = |outcome: Outcome| {
        let findings = if outcome.code == 1 { outcome.json()["findings"].clone() } else { Value::Null };
        let text = |pointer: &str| findings[0].pointer(pointer).and_then(Value::as_str).unwrap_or("-");
        let (kind, name, field) = (text("/culprit/kind"), text("/culprit/name"), text("/culprit/field"));
        let field = field.split_once("].").map_or(field, |(_, field)| field);
        let given = format!("{} {} {kind}/{name} {field}", text("/cause"), text("/detail"));
        (given == answer).then(|| findings[0].clone()).ok_or(format!("{given}\n{outcome}"))
    };
    let replay = |input: String| agrees(nbv("diagnose -f - -o json").run_with_input(input));
    let finding = eventually(answer, || agrees(namespace.nbv("diagnose -o json").run()));
    eventually("the snapshot's replay", || replay(namespace.nbv("snapshot").run().exits(0).stdout));
    eventually("the same from kubectl describe", || replay(pasted(namespace)));
    finding
}

/// Runs the commands that the finding prints, and waits for the workload to be Ready.
#[track_caller]
fn follow(namespace: &Namespace, finding: &Value) {
    let commands = finding["actions"].as_array().unwrap().iter().filter_map(|action| action["command"].as_str());
    let commands: Vec<&str> = commands.collect();
    assert!(!commands.is_empty(), "{finding:#}");
    commands.iter().for_each(|command| _ = api::kubectl(command.strip_prefix("kubectl ").unwrap()));
    becomes_ready(namespace);
}

#[track_caller]
fn becomes_ready(namespace: &Namespace) {
    eventually("one pod that is Ready without a restart", || {
        let pods = namespace.list("v1", "Pod");
        let status = pods.first().map(|pod| pod["status"]["containerStatuses"][0].clone()).unwrap_or_default();
        (pods.len() == 1 && status["ready"] == true && status["restartCount"] == 0)
            .then_some(())
            .ok_or(status.to_string())
    });
    // Long enough for a liveness probe of these tests to kill it.
    std::thread::sleep(std::time::Duration::from_secs(10));
    namespace.nbv("diagnose").run().exits(0);
}
