//! What is not up is no pass in files that lack what would say why.

use serde_json::{Value, json};

use crate::support::nbv::{Outcome, nbv};
use crate::support::saved::{diagnose, failed_pod, list};

fn judge(items: &[Value]) -> Outcome {
    diagnose(list(items).to_string())
}

fn pod(name: &str, status: Value) -> Value {
    let mut pod = failed_pod(name, "");
    (pod["spec"]["restartPolicy"], pod["status"]) = (json!("Always"), status);
    pod
}

fn running(name: &str, is_ready: bool) -> Value {
    let ready = json!({"type": "Ready", "status": if is_ready { "True" } else { "False" }});
    let container = json!({"name": "main", "ready": is_ready, "state": {"running": {}}});
    pod(name, json!({"phase": "Running", "conditions": [ready], "containerStatuses": [container]}))
}

fn event(about: &Value, reason: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Event", "metadata": {"name": reason}, "type": "Normal", "reason": reason,
        "involvedObject": {"apiVersion": about["apiVersion"], "kind": about["kind"], "namespace": "ml", "name": about["metadata"]["name"]}})
}

fn object(api_version: &str, kind: &str, spec: Value, status: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "w", "namespace": "ml"}, "spec": spec, "status": status})
}

fn of(owner: &Value, mut pod: Value) -> Value {
    pod["metadata"]["ownerReferences"] =
        json!([{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": "w", "controller": true}]);
    pod
}

#[test]
fn a_pod_that_is_not_up_needs_its_events() {
    nbv("diagnose -f tests/cases/incomplete/stuck-without-events.json").run().exits(3).says("has no events");
    let creating = json!([{"name": "main", "state": {"waiting": {"reason": "ContainerCreating"}}}]);
    for pod in [pod("a", json!({"phase": "Pending", "containerStatuses": creating})), running("a", false)] {
        assert_eq!(judge(&[pod.clone(), running("fine", true)]).exits(3).json()["healthy"], 1);
        judge(&[event(&pod, "Pulling"), pod]).exits(0);
    }
}

#[test]
fn a_pod_that_its_kubelet_has_not_seen_lacks_no_events_if_others_were_saved() {
    let (bound, fine) = (pod("a", json!({"phase": "Pending"})), running("fine", true));
    judge(&[bound.clone(), fine.clone()]).exits(3);
    judge(&[bound, event(&fine, "Started"), fine.clone()]).exits(0);
    judge(&[running("a", false), event(&fine, "Started"), fine]).exits(3);
}

#[test]
fn a_pod_that_was_not_scheduled_needs_the_schedulers_words() {
    let mut refused =
        pod("a", json!({"phase": "Pending", "conditions": [{"type": "PodScheduled", "status": "False"}]}));
    refused["spec"]["nodeName"].take();
    judge(&[refused.clone()]).exits(3).says("why a pod is not scheduled");
    judge(&[refused.clone(), event(&refused, "Other")]).exits(3);
    let text = "Name: a\nNamespace: ml\nNode: <none>\nStatus: Pending\nContainers:\n  main:\n    Image: x\n\
                Conditions:\n  Type           Status\n  PodScheduled   False\n";
    for ending in ["", "Events:  <none>\n"] {
        diagnose(format!("{text}{ending}")).exits(3).says("why a pod is not scheduled");
    }
    refused["spec"]["schedulingGates"] = json!([{"name": "example.com/wait"}]);
    judge(&[refused]).exits(0);
}

#[test]
fn a_healthy_pod_does_not_speak_for_those_that_are_missing() {
    let set = |existing| {
        let status = json!({"replicas": existing, "updatedReplicas": existing, "readyReplicas": 1});
        object("apps/v1", "StatefulSet", json!({"replicas": 2}), status)
    };
    let daemons = |existing| {
        let status = json!({"desiredNumberScheduled": 2, "currentNumberScheduled": existing, "numberReady": 1});
        object("apps/v1", "DaemonSet", json!({}), status)
    };
    for (whole, short) in [(set(2), set(1)), (daemons(2), daemons(1))] {
        let pod = of(&whole, running("w-0", true));
        judge(&[whole, pod.clone()]).exits(3).says("has only 1 of its pods");
        judge(&[short.clone(), pod.clone()]).exits(3).says("is short of pods");
        judge(&[event(&short, "SuccessfulCreate"), short, pod]).exits(0);
    }
    let job = |active| object("batch/v1", "Job", json!({"parallelism": 2}), json!({"active": active}));
    judge(&[job(2), of(&job(2), running("w-0", true))]).exits(3).says("has only 1 of its pods");
    judge(&[job(1), of(&job(1), running("w-0", true))]).exits(0);
}

#[test]
fn a_run_that_is_under_way_needs_its_pods() {
    let pending = json!({"conditions": [{"type": "Succeeded", "status": "Unknown", "reason": "Pending"}]});
    let rollout = json!({"replicas": 3, "updatedReplicas": 1, "readyReplicas": 2});
    for run in [
        object("tekton.dev/v1", "TaskRun", json!({}), pending.clone()),
        object("build.openshift.io/v1", "Build", json!({}), json!({"phase": "Pending"})),
        object("apps/v1", "Deployment", json!({"replicas": 2}), rollout),
    ] {
        judge(&[run, running("fine", true)]).exits(3).says("has no pod of it");
    }
    let held = object("tekton.dev/v1", "PipelineRun", json!({"status": "PipelineRunPending"}), pending);
    judge(&[held, running("fine", true)]).exits(0);
}

#[test]
fn a_claim_that_is_not_bound_needs_its_events() {
    let mut claim =
        object("v1", "PersistentVolumeClaim", json!({"storageClassName": "fast"}), json!({"phase": "Pending"}));
    claim["metadata"]["creationTimestamp"] = json!("2026-01-01T00:00:00Z");
    let class = |mode| json!({"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "fast"}, "provisioner": "csi.example.com", "volumeBindingMode": mode});
    let run = |mode| nbv("diagnose pvc/w -f -").run_with_input(list([&claim, &class(mode)]).to_string());
    run("Immediate").exits(3).says("has no events of it");
    run("WaitForFirstConsumer").exits(0);
}

#[test]
fn a_snapshot_of_a_file_replays_with_the_files_verdict() {
    let starting = "Name: a\nNamespace: ml\nNode: n1/10.0.0.1\nStatus: Pending\nContainers:\n  main:\n    Image: x\n    \
                    State: Waiting\n      Reason: ContainerCreating\n    Ready: False\nEvents:\n  \
                    Type    Reason   Age  From     Message\n  ----    ------   ---  ----     -------\n  \
                    Normal  Pulling  2s   kubelet  Pulling image \"x\"\n";
    let without_events = list([&running("a", false), &running("fine", true)]).to_string();
    for (input, gap) in [(starting, "may lack the last events"), (&without_events, "has no events")] {
        diagnose(input).exits(3).says(gap);
        diagnose(nbv("snapshot -f -").run_with_input(input).exits(0).stdout).exits(3).says(gap);
    }
}
