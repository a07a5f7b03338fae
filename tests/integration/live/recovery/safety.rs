//! Whatever stops nbv between a delete and a create, the pod is not lost.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use super::{Trap, attempts_on, recovery, signal};
use crate::support::namespace::{Namespace, pod, pod_spec};
use crate::support::nbv::{Outcome, await_stderr, program};
use crate::support::proxy::{Fault, Proxy};
use crate::support::stage::{QUICKLY, Stage, scripted};
use crate::support::{api, repository};

#[test]
#[ignore = "needs a cluster"]
fn a_signal_completes_the_create_first() {
    let stage = Stage::new();
    for name in ["int", "term", "hup"] {
        stage.fail(&pod(name, scripted(name, "evicted succeeded")));
        let trap = Trap::after_the_delete();
        let mut run = stage.retry_through(&trap.proxy, &format!("pod/{name} --request-timeout 0")).spawn();
        assert!(trap.catches(&mut run));

        signal(&run, &name.to_uppercase());

        Outcome::of(run).exits(4).says("interrupted");
        assert_eq!(attempts_on(&stage.get("v1", "Pod", name).unwrap()), 1);
        stage.retry_through(&trap.proxy, &format!("pod/{name}")).run().exits(0).says("recovered");
    }
}

#[test]
#[ignore = "needs a cluster"]
fn the_deadline_completes_the_create_first() {
    let (stage, trap) = (Stage::new(), Trap::after_the_delete());
    stage.fail(&pod("churn", scripted("churn", "evicted succeeded")));
    let words = "retry pod/churn --initial-backoff 0 --request-timeout 0 --timeout 10s";

    stage.nbv(words).env("KUBECONFIG", trap.proxy.kubeconfig()).run().exits(4).says("finishing the attempt first");

    assert_eq!(attempts_on(&stage.get("v1", "Pod", "churn").unwrap()), 1);
}

#[test]
#[ignore = "needs a cluster"]
fn every_form_of_the_command_resumes_though_the_pod_is_gone() {
    let stage = Stage::new();
    let commands = ["retry", "retry -l case=1", "diagnose pod case-2 --fix", "diagnose pod/case-3 --wait --fix"];
    for (index, words) in commands.into_iter().enumerate() {
        let (name, trap) = (format!("case-{index}"), Trap::after_the_delete());
        let mut failing = pod(&name, scripted(&name, "evicted succeeded"));
        failing["metadata"]["labels"] = json!({"case": index.to_string()});
        stage.fail(&failing);
        let command = || stage.nbv(&format!("{words} {QUICKLY}")).env("KUBECONFIG", trap.proxy.kubeconfig());
        assert!(trap.kills(command().spawn()));

        command().arg("--dry-run").run().exits(0).says("an earlier run was cut off");
        assert_eq!(stage.get("v1", "Pod", &name), None);
        command().run().exits(0).says("recovered");
        assert_eq!(stage.lives(&name), 2);
    }
}

#[test]
#[ignore = "needs a cluster"]
fn a_dead_runs_delete_cannot_land_after_the_rerun_has_taken_over() {
    let (stage, trap) = (Stage::new(), Trap::at(0, false, |request| request.method == "DELETE"));
    stage.fail(&pod("churn", scripted("churn", "evicted")));
    assert!(trap.kills(stage.retry_through(&trap.proxy, "pod/churn").spawn()));
    let late = trap.proxy.writes().pop().unwrap();

    stage.retry_through(&trap.proxy, "pod/churn --max-retries 0").run().exits(1);

    assert_eq!(api::request("DELETE", &late.path, Some(&serde_json::from_str(&late.body).unwrap())).0, 409);
    assert_eq!(attempts_on(&stage.get("v1", "Pod", "churn").unwrap()), 0);
}

#[test]
#[ignore = "needs a cluster"]
fn a_create_that_is_refused_after_the_delete_stays_in_the_journal() {
    let (stage, is_denying) = (Stage::new(), Arc::new(AtomicBool::new(true)));
    stage.fail(&pod("churn", scripted("churn", "evicted succeeded")));
    let denying = is_denying.clone();
    let proxy = Proxy::start(move |request| {
        match request.is_write() && request.path.ends_with("/pods") && denying.load(Ordering::SeqCst) {
            true => Fault::status(
                403,
                "Forbidden",
                "a webhook denied it, with token=ghp_0123456789abcdefghijklmnopqrstuvwxyz",
            ),
            false => Fault::Pass,
        }
    });

    let stranded =
        stage.retry_through(&proxy, "pod/churn").run().exits(1).says("gave-up").says("The journal holds its manifest");
    assert!(!stranded.to_string().contains("ghp_0123"));

    is_denying.store(false, Ordering::SeqCst);
    stage.retry_through(&proxy, "pod/churn").run().exits(0);
}

#[test]
#[ignore = "needs a cluster"]
fn nothing_is_deleted_unless_the_journal_can_be_written() {
    let (stage, proxy) = (Stage::new(), Proxy::passing());
    stage.fail(&pod("churn", scripted("churn", "evicted")));
    let run = stage.retry_through(&proxy, "pod/churn").env("XDG_STATE_HOME", repository("Cargo.toml"));

    run.run().exits(1).says("cannot write the journal");

    assert!(proxy.writes().is_empty());
}

#[test]
#[ignore = "needs a cluster"]
fn the_journal_keeps_the_manifest_diagnosis_and_log_for_its_owner_alone() {
    const TOKEN: &str = "ghp_0123456789abcdefghijklmnopqrstuvwxyz";
    let namespace = Namespace::new();
    let mut spec = pod_spec("seq 1000; echo last words $TOKEN; exit 3");
    spec["containers"][0]["env"] = json!([{"name": "TOKEN", "value": TOKEN}]);
    namespace.create(&pod("churn", spec));
    let old = namespace.wait_for_phase("churn", "Failed");

    let outcome = namespace.nbv(&format!("retry --strategy same --max-retries 1 -o json {QUICKLY}")).run().exits(1);

    assert!(!outcome.to_string().contains(TOKEN));
    let path = recovery(&outcome)["journal"].as_str().unwrap().to_owned();
    assert_eq!(std::fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    let saved = serde_json::from_slice::<Value>(&std::fs::read(path).unwrap()).unwrap()["saved"][0].clone();
    assert_eq!(
        (&saved["manifest"]["spec"], &saved["findings"][0]["cause"]),
        (&old["spec"], &json!("runtime.app-error"))
    );
    let log = saved["logs"][0]["text"].as_str().unwrap();
    assert!(log.starts_with("1\n") && log.ends_with("last words REDACTED\n"), "{log}");
    assert_eq!(namespace.get("v1", "Pod", "churn").unwrap()["spec"]["containers"][0]["env"][0]["value"], TOKEN);
}

#[test]
#[ignore = "needs a cluster"]
fn only_a_second_interrupt_leaves_the_create_to_a_rerun() {
    let stage = Stage::new();
    for (name, signals, pause, is_created) in [
        ("hangups", ["HUP", "TERM", "HUP"], 1000, true),
        ("process-and-group", ["TERM", "TERM", "CONT"], 50, true),
        ("impatient", ["HUP", "INT", "INT"], 2000, false),
    ] {
        stage.fail(&pod(name, scripted(name, "evicted succeeded")));
        let (release, held) = std::sync::mpsc::channel::<()>();
        let (held, is_deleted) = (std::sync::Mutex::new(held), AtomicBool::new(false));
        let proxy = Proxy::start(move |request| {
            if is_deleted.fetch_or(request.method == "DELETE", Ordering::SeqCst) {
                let _ = held.lock().unwrap().recv();
            }
            Fault::Pass
        });
        let mut run = stage.retry_through(&proxy, &format!("pod/{name} --request-timeout 0")).spawn();
        await_stderr(&mut run, "saved and deleted");

        for name in signals {
            signal(&run, name);
            std::thread::sleep(std::time::Duration::from_millis(pause));
        }
        drop(release);

        Outcome::of(run).exits(4);
        assert_eq!(stage.get("v1", "Pod", name).is_some(), is_created, "{name}");
    }
}

#[test]
#[ignore = "needs a cluster"]
fn under_nohup_a_hangup_stops_nothing() {
    let stage = Stage::new();
    stage.fail(&pod("churn", scripted("churn", "evicted succeeded")));
    let mut nohup = std::process::Command::new("nohup");
    nohup.args([&program(), "retry", "-n", &stage.name, "--initial-backoff", "3s"]).env_clear();
    nohup.env("KUBECONFIG", api::kubeconfig()).env("XDG_STATE_HOME", stage.folder.path());
    let mut run = nohup.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    await_stderr(&mut run, "retry 1 of 3");

    signal(&run, "HUP");

    Outcome::of(run).exits(0).says("recovered");
}

#[test]
#[ignore = "needs a cluster"]
fn saved_logs_hide_the_values_of_the_pods_own_variables() {
    const PASSWORD: &str = "Zq7-lantern-42x";
    let namespace = Namespace::new();
    let mut spec = pod_spec("echo \"logging in with $DB_PASSWORD\"; exit 3");
    spec["containers"][0]["env"] = json!([{"name": "DB_PASSWORD", "value": PASSWORD}]);
    spec["containers"][0]["terminationMessagePolicy"] = json!("FallbackToLogsOnError");
    namespace.create(&pod("churn", spec));
    namespace.wait_for_phase("churn", "Failed");

    let outcome = namespace.nbv(&format!("retry --strategy same --max-retries 1 -o json {QUICKLY}")).run().exits(1);

    let journal = std::fs::read(recovery(&outcome)["journal"].as_str().unwrap()).unwrap();
    let saved = &serde_json::from_slice::<Value>(&journal).unwrap()["saved"][0];
    let message = &saved["manifest"]["status"]["containerStatuses"][0]["state"]["terminated"]["message"];
    assert_eq!([&saved["logs"][0]["text"], message], ["logging in with REDACTED\n"; 2]);
}
