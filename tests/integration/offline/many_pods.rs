//! Above 250 pods a sweep goes by the server's table, which must not change its verdict.

use serde_json::{Value, json};

use crate::support::nbv::{Outcome, nbv};
use crate::support::proxy::Fault;
use crate::support::saved::{failed_pod, list, verdicts};
use crate::support::scripted;

fn running(name: &str) -> Value {
    let mut pod = failed_pod(name, "");
    pod["spec"]["restartPolicy"] = json!("Always");
    pod["status"] = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}],
        "containerStatuses": [{"name": "main", "ready": true, "state": {"running": {}}}]});
    pod
}

fn completed(name: &str) -> Value {
    let mut pod = failed_pod(name, "");
    let state = json!({"terminated": {"exitCode": 0, "reason": "Completed"}});
    pod["status"] = json!({"phase": "Succeeded", "containerStatuses": [{"name": "main", "state": state}]});
    pod
}

fn sweep(others: usize, odd: &Value, events: &[Value]) -> Outcome {
    let other = |number| if number % 5 == 0 { completed } else { running }(&format!("fine{number}"));
    let pods = (0..others).map(other).chain([odd.clone()]).collect();
    let server = scripted::serve(pods, events.to_vec(), Fault::status(403, "Forbidden", "no logs"));
    let outcome = nbv("diagnose pods -n ml -o json").env("KUBECONFIG", server.kubeconfig()).run();
    assert_eq!(outcome.stdout.contains("were not read in full"), others > 250, "{outcome}");
    outcome
}

#[track_caller]
fn assert_found_among_any_number(odd: &Value, events: &[Value], cause: &str) {
    for others in [10, 300] {
        let outcome = sweep(others, odd, events).exits(1);
        assert_eq!(verdicts(&outcome), [format!("odd {cause}")]);
        assert_eq!(outcome.json()["healthy"], others);
    }
}

#[test]
fn a_pod_that_exited_with_0_when_it_was_stopped_is_found() {
    let mut preempted = completed("odd");
    preempted["status"]["conditions"] =
        json!([{"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}]);
    assert_found_among_any_number(&preempted, &[], "node.preempted");
    let mut evicted = completed("odd");
    evicted["status"]["reason"] = json!("Evicted");
    assert_found_among_any_number(&evicted, &[], "node.evicted");
    assert_eq!(sweep(300, &completed("odd"), &[]).exits(0).json()["healthy"], 301);
}

#[test]
fn a_pod_on_a_silent_node_is_found() {
    let mut frozen = running("odd");
    frozen["status"]["conditions"][0]["status"] = json!("False");
    let event = json!({"metadata": {"name": "e", "namespace": "ml"}, "type": "Warning", "reason": "NodeNotReady",
        "message": "Node is not ready", "involvedObject": {"kind": "Pod", "namespace": "ml", "name": "odd"}});
    assert_found_among_any_number(&frozen, &[event], "node.lost");
}

#[test]
fn a_large_dump_gives_the_same_report_whether_or_not_its_healthy_pods_are_read_again() {
    let owned = |mut pod: Value, created: &str| {
        pod["metadata"]["ownerReferences"] = json!([{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web"}]);
        pod["metadata"]["creationTimestamp"] = json!(created);
        pod
    };
    let mut with_secret = running("with-secret");
    with_secret["spec"]["containers"][0]["env"] = json!([{"name": "DB_PASSWORD", "value": "Tr0ub4dor-x9"}]);
    let mut newest = running("newest");
    newest["metadata"]["creationTimestamp"] = json!("2031-01-01T00:00:00Z");
    let mut killed = running("killed-long-ago");
    killed["status"]["containerStatuses"][0]["lastState"] =
        json!({"terminated": {"reason": "OOMKilled", "exitCode": 137, "finishedAt": "2030-01-01T00:00:00Z"}});
    let mut mended = running("mended");
    mended["metadata"]["resourceVersion"] = json!("2");
    let late = [
        owned(failed_pod("replaced", ""), "2020-01-01T00:00:00Z"),
        owned(running("replacement"), "2029-01-01T00:00:00Z"),
        failed_pod("leaks", "cannot log in with Tr0ub4dor-x9"),
        failed_pod("mended", ""),
        mended,
        running("broken"),
        failed_pod("broken", ""),
        running("fine2050"),
        with_secret,
        newest,
        killed,
    ];
    let pods: Vec<Value> = (0..2100).map(|number| running(&format!("fine{number}"))).chain(late).collect();
    let report =
        |words: &str| nbv(&format!("diagnose {words} -o json -f -")).run_with_input(list(&pods).to_string()).exits(1);
    let (sparing, whole) = (report(""), report("pods"));
    assert_eq!(verdicts(&sparing), ["broken runtime.app-error", "leaks runtime.app-error"]);
    assert!(!sparing.stdout.contains("Tr0ub4dor"));
    assert_eq!(sparing.json(), whole.json());
    assert_eq!(sparing.json()["healthy"], 2105);
}

#[test]
fn a_pod_that_cannot_be_decoded_is_a_gap_wherever_it_is_in_a_large_sweep() {
    let mut unready = running("odd");
    unready["status"]["containerStatuses"][0]["ready"] = json!(false);
    for (mut odd, position) in [(running("odd"), 0), (unready, 299), (failed_pod("odd", ""), 299)] {
        odd["spec"]["containers"] = json!("none");
        let mut pods: Vec<Value> = (0..300).map(|number| running(&format!("fine{number}"))).collect();
        pods.insert(position, odd);
        pods.push(failed_pod("broken", ""));
        let server = scripted::serve(pods, Vec::new(), Fault::status(403, "Forbidden", "no logs"));
        let outcome = nbv("diagnose pods -n ml -o json").env("KUBECONFIG", server.kubeconfig()).run();
        assert_eq!(verdicts(&outcome.exits(1).says("could not decode 1 pod")), ["broken runtime.app-error"]);
    }
}
