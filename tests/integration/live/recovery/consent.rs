//! nbv at a real terminal.

use std::io::Write;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use super::{HISTORY, Trap, attempts_on, evicted, failing_replicas};
use crate::support::namespace::{pod, pod_spec, replicated};
use crate::support::nbv::{Outcome, program};
use crate::support::proxy::Proxy;
use crate::support::stage::{QUICKLY, Stage, scripted};
use crate::support::{api, eventually, repository};

/// Runs `nbv retry WORDS` in a shell whose terminal is the child's standard input and output.
fn at_a_terminal(stage: &Stage, proxy: &Proxy, words: &str) -> Child {
    let line = format!("{} retry -n {} {words}", shlex::try_quote(&program()).unwrap(), stage.name);
    let mut script = Command::new("script");
    script.args(["--quiet", "--return", "--command", &line, "/dev/null"]).env_clear().env("TERM", "xterm");
    script.env("KUBECONFIG", proxy.kubeconfig()).env("XDG_STATE_HOME", stage.folder.path()).env("NO_COLOR", "1");
    script.current_dir(stage.folder.path());
    script.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn typing(mut run: Child, typed: &str) -> Outcome {
    run.stdin.take().unwrap().write_all(typed.as_bytes()).unwrap();
    Outcome::of(run)
}

#[test]
#[ignore = "needs a cluster"]
fn the_plan_needs_a_yes() {
    let (stage, proxy) = (Stage::new(), Proxy::passing());
    let retry = |words, typed| typing(at_a_terminal(&stage, &proxy, words), typed);
    stage.fail(&pod("asked", scripted("asked", "evicted evicted succeeded")));
    stage.fail(&evicted("unasked"));

    retry("pod/asked", "\n").exits(1).says("Proceed? [y/N]").says("the plan was declined");
    assert!(proxy.writes().is_empty());
    retry("pod/asked", "y\n").exits(0).says("retrying in 1s").says("after 2 retries");
    assert!(!retry("pod/unasked --yes", "").exits(0).stdout.contains("Proceed?"));
}

#[test]
#[ignore = "needs a cluster"]
fn it_asks_at_the_terminal_wherever_the_output_goes() {
    let (stage, proxy) = (Stage::new(), Proxy::passing());
    stage.fail(&evicted("churn"));
    let log = || std::fs::read_to_string(stage.folder.path().join("log")).unwrap();
    for redirection in ["2>&1 | tee log", ">log 2>&1", "2>log </dev/tty"] {
        let screen = typing(at_a_terminal(&stage, &proxy, &format!("pod/churn {redirection}")), "n\n");

        assert!(proxy.writes().is_empty(), "{screen}");
        screen.says("delete pod churn").says("Proceed? [y/N]");
        assert!(log().contains("Plan for pod"), "{}", log());
    }
    typing(at_a_terminal(&stage, &proxy, "pod/churn 2>&1 | tee log"), "y\n").says("recovered");
}

#[test]
#[ignore = "needs a cluster"]
fn a_replica_that_is_added_after_the_yes_takes_another() {
    let stage = Stage::new();
    stage.fail(&replicated("Deployment", "web", 1, scripted("web", "throttled")));
    let (path, pods) = (stage.path("apps/v1", "Deployment", "web"), api::collection("v1", "Pod", &stage.name));
    let proxy = Proxy::acting_after(1, move || {
        api::expect("PATCH", &path, Some(&json!({"spec": {"replicas": 2}})));
        eventually("two failing pods", || {
            let failing = api::expect("GET", &pods, None).to_string().matches("toomanyrequests").count();
            (failing == 2).then_some(()).ok_or_else(String::new)
        });
    });

    let screen = typing(at_a_terminal(&stage, &proxy, &format!("deployment/web {QUICKLY}")), "y\nn\n");

    assert!(proxy.writes().iter().all(|write| write.method == "PATCH"), "{screen}");
    screen.exits(1).says("the plan was declined");
}

#[test]
#[ignore = "needs a cluster"]
fn reset_clears_nothing_without_a_yes() {
    let (stage, proxy) = (Stage::new(), Proxy::passing());
    let mut churn = evicted("churn");
    let history = std::fs::read_to_string(repository("tests/cases/recovery/history-v1.json")).unwrap();
    churn["metadata"]["annotations"] = json!({HISTORY: history});
    stage.fail(&churn);

    typing(at_a_terminal(&stage, &proxy, "pod/churn --reset"), "n\n").exits(1).says("clear its history");

    assert_eq!(attempts_on(&stage.get("v1", "Pod", "churn").unwrap()), 3);
}

#[test]
#[ignore = "needs a cluster"]
fn closing_the_terminal_after_the_delete_loses_neither_the_pod_nor_the_report() {
    let (stage, trap) = (Stage::new(), Trap::after_the_delete());
    stage.fail(&evicted("churn"));
    let words = format!("pod/churn --yes --request-timeout 0 --report json=report.json {QUICKLY}");

    assert!(trap.kills(at_a_terminal(&stage, &trap.proxy, &words)));

    let report: Value = eventually("the report", || {
        let text = std::fs::read(stage.folder.path().join("report.json")).map_err(|error| error.to_string())?;
        serde_json::from_slice(&text).map_err(|error| error.to_string())
    });
    assert_eq!(report["recoveries"][0]["outcome"], "timed-out");
    assert_eq!(attempts_on(&stage.get("v1", "Pod", "churn").unwrap()), 1);
}

#[test]
#[ignore = "needs a cluster"]
fn one_yes_covers_the_replacements_of_the_replicas_that_it_names() {
    let (stage, proxy) = (Stage::new(), Proxy::passing());
    stage.fail(&replicated("Deployment", "web", 2, scripted("web", "throttled")));
    failing_replicas(&stage, "web", 2);

    let screen = typing(at_a_terminal(&stage, &proxy, "deployment/web --initial-backoff 2s --max-backoff 2s"), "y\n");

    assert_eq!((screen.stdout.matches("Proceed?").count(), stage.lives("web")), (1, 8), "{screen}");
}

#[test]
#[ignore = "needs a cluster"]
fn a_pod_that_a_drain_removes_while_the_question_is_open_is_created_again() {
    let (stage, proxy) = (Stage::new(), Proxy::passing());
    stage.kubectl("create configmap work --from-literal SECONDS_OF_WORK=600");
    let mut spec = pod_spec("sleep $SECONDS_OF_WORK; true");
    spec["terminationGracePeriodSeconds"] = json!(600);
    spec["containers"][0]["envFrom"] = json!([{"configMapRef": {"name": "work"}}]);
    stage.create(&pod("drained", spec));
    stage.wait_for_phase("drained", "Running");
    stage.kubectl(r#"patch configmap work -p '{"data": {"SECONDS_OF_WORK": "0"}}'"#);
    let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "drained"}});
    api::expect("POST", &stage.path("v1", "Pod", "drained/eviction"), Some(&eviction));
    let run = at_a_terminal(&stage, &proxy, "pod/drained");
    eventually("the plan", || {
        proxy.requests().iter().find(|it| it.path.contains("pods?dryRun")).map(drop).ok_or_else(String::new)
    });

    stage.kubectl("delete pod drained --force");

    typing(run, "y\n").exits(0).says("since its deletion has begun").says("recovered");
}
