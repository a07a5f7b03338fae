//! A sweep reads the logs of a few replicas that crash alike.

use serde_json::{Value, json};

use crate::support::nbv::{Outcome, nbv};
use crate::support::proxy::Fault;
use crate::support::saved::failed_pod;
use crate::support::scripted;

const NO_MODULE: &str = "ModuleNotFoundError: No module named 'torch'";

fn replica(set: usize, number: usize, exit_code: i64) -> Value {
    let mut pod = failed_pod(&format!("web{set}-{number:02}"), "");
    let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": format!("web{set}"), "controller": true});
    pod["metadata"]["ownerReferences"] = json!([owner]);
    (pod["spec"]["restartPolicy"], pod["spec"]["nodeName"]) = (json!("Always"), json!(format!("node-{number}")));
    pod["status"] = json!({"phase": "Running", "containerStatuses": [{"name": "main", "restartCount": 5,
        "state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": {"terminated": {"exitCode": exit_code}}}]});
    pod
}

fn replicas(sets: usize, each: usize) -> Vec<Value> {
    (0..sets).flat_map(|set| (0..each).map(move |number| replica(set, number, 1))).collect()
}

fn log(text: &str) -> Fault {
    Fault::Answer { status: 200, headers: Vec::new(), body: text.to_owned() }
}

/// Also gives the number of logs that were asked for.
fn run(words: &str, pods: Vec<Value>, log_of: fn(&str) -> Fault) -> (Outcome, usize) {
    let server = scripted::serve_logs(pods, Vec::new(), log_of);
    let outcome = nbv(&format!("{words} -n ml")).env("KUBECONFIG", server.kubeconfig()).run();
    (outcome, server.requests().iter().filter(|seen| seen.path.contains("/log?")).count())
}

fn histogram(outcome: &Outcome) -> Vec<String> {
    let entry = |it: &Value| format!("{} {}", it["count"], it["cause"].as_str().unwrap());
    outcome.json()["histogram"].as_array().unwrap().iter().map(entry).collect()
}

#[test]
fn three_logs_speak_for_the_rest_and_a_snapshot_replays_that() {
    let (outcome, logs) = run("diagnose -o json", replicas(1, 20), |_| log(NO_MODULE));
    assert_eq!((histogram(&outcome), logs), (vec!["20 runtime.missing-dependency".to_owned()], 3));
    assert_eq!((outcome.causes().len(), &outcome.json()["gaps"]), (1, &json!([])));
    let findings = outcome.says("nbv read the log of 3 replicas; 17 others exited").json()["findings"].clone();
    let (saved, _) = run("snapshot", replicas(1, 20), |_| log(NO_MODULE));
    assert_eq!(nbv("diagnose -o json -f -").run_with_input(saved.stdout).json()["findings"], findings);
}

#[test]
fn among_many_sets_each_has_one_log_read() {
    let (outcome, logs) = run("diagnose -o json", replicas(60, 3), |_| log(NO_MODULE));
    assert_eq!((histogram(&outcome), logs), (vec!["180 runtime.missing-dependency".to_owned()], 60));
}

#[test]
fn logs_that_disagree_have_all_read() {
    let log_of = |pod: &str| log(if pod.ends_with('1') { "bind: address already in use" } else { NO_MODULE });
    let (outcome, logs) = run("diagnose -o json", replicas(1, 20), log_of);
    assert_eq!(histogram(&outcome), ["18 runtime.missing-dependency", "2 runtime.port-in-use"]);
    assert_eq!(logs, 20);
}

#[test]
fn another_exit_code_or_a_name_has_its_own_log_read() {
    let pods = [replicas(1, 10), vec![replica(0, 99, 2)]].concat();
    let log_of = |pod: &str| log(if pod.ends_with("99") { "bind: address already in use" } else { NO_MODULE });
    let (outcome, logs) = run("diagnose -o json", pods.clone(), log_of);
    assert_eq!(histogram(&outcome), ["10 runtime.missing-dependency", "1 runtime.port-in-use"]);
    assert_eq!(logs, 4);
    assert_eq!(run("diagnose pod web0-00 web0-01 web0-02 web0-03 web0-04", pods, log_of).1, 5);
}

#[test]
fn a_log_that_cannot_be_read_is_made_up_for_on_another_node() {
    let log_of = |pod: &str| if pod.ends_with("00") { Fault::status(500, "", "no route") } else { log(NO_MODULE) };
    let (outcome, logs) = run("diagnose -o json", replicas(60, 3), log_of);
    assert_eq!(histogram(&outcome), ["120 runtime.missing-dependency", "60 runtime.app-error"]);
    assert!(logs <= 120, "{logs}");
}
