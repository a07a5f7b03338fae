//! Two runs on one workload.

use serde_json::json;
use tempfile::TempDir;

use super::{CLAIM, Trap, annotation, recovery};
use crate::support::namespace::{job, pod};
use crate::support::nbv::Outcome;
use crate::support::proxy::Proxy;
use crate::support::stage::{Stage, scripted};

#[test]
#[ignore = "needs a cluster"]
fn of_several_runs_at_once_only_one_acts() {
    let stage = Stage::new();
    for (name, share_a_machine) in
        [("pod/near", true), ("pod/far", false), ("job/near-job", true), ("job/far-job", false)]
    {
        let (kind, role) = name.split_once('/').unwrap();
        let spec = scripted(role, "evicted evicted succeeded");
        stage.fail(&if kind == "pod" { pod(role, spec) } else { job(role, spec) });
        let machines = [(); 3].map(|()| TempDir::new().unwrap());
        let runs = machines.each_ref().map(|machine| {
            let folder = if share_a_machine { &stage.folder } else { machine };
            // The first delay is long enough for every run to have found the pod before it is deleted.
            let words = format!("retry {name} -o json --initial-backoff 3s --backoff-multiplier 1 --timeout 2m");
            stage.nbv(&words).env("XDG_STATE_HOME", folder.path()).spawn()
        });

        let mut attempts = runs.map(|run| recovery(&Outcome::of(run).exits(0))["attempts"].as_array().unwrap().len());

        attempts.sort();
        assert_eq!((attempts, stage.lives(role)), ([0, 0, 2], 3), "{name}");
    }
}

#[test]
#[ignore = "needs a cluster"]
fn a_live_runs_journal_is_left_alone_even_while_its_pod_is_gone() {
    let (stage, trap) = (Stage::new(), Trap::after_the_delete());
    stage.fail(&pod("churn", scripted("churn", "evicted succeeded")));
    let mut first = stage.retry_through(&trap.proxy, "pod/churn --request-timeout 0").spawn();
    assert!(trap.catches(&mut first));
    let second = |timeout: &str| {
        stage.nbv(&format!("retry pod/churn --timeout {timeout}")).env("KUBECONFIG", trap.proxy.kubeconfig())
    };

    second("3s").run().exits(4).says("another run of nbv");
    assert_eq!(stage.get("v1", "Pod", "churn"), None);

    let waiting = second("2m").spawn();
    first.kill().unwrap();
    first.wait().unwrap();
    Outcome::of(waiting).exits(0);
    assert_eq!(stage.lives("churn"), 2);
}

#[test]
#[ignore = "needs a cluster"]
fn another_machines_claim_holds_until_it_expires() {
    let (stage, proxy) = (Stage::new(), Proxy::passing());
    stage.fail(&pod("churn", scripted("churn", "evicted succeeded")));
    let claim = |age: i64| {
        let renewed = jiff::Timestamp::now() - jiff::SignedDuration::from_secs(age);
        stage.kubectl(&format!(
            "annotate --overwrite pod churn '{CLAIM}={}'",
            json!({"run": "far", "renewed": renewed})
        ));
    };

    claim(0);
    stage.nbv("retry pod/churn --timeout 3s").env("KUBECONFIG", proxy.kubeconfig()).run().exits(4);
    assert!(proxy.writes().is_empty());

    claim(88);
    stage.retry("pod/churn").run().exits(0);
}

#[test]
#[ignore = "needs a cluster"]
fn a_parked_run_keeps_renewing_its_claim() {
    let stage = Stage::new();
    stage.fail(&pod("churn", scripted("churn", "evicted")));
    let mut parked = stage.nbv("retry pod/churn --initial-backoff 1h --max-backoff 1h --timeout 4m").spawn();

    let first = stage.wait_for("v1", "Pod", "churn", |pod| annotation(pod, CLAIM).is_some());
    let is_renewed = |pod: &_| annotation(pod, CLAIM).is_some_and(|claim| Some(claim) != annotation(&first, CLAIM));
    stage.wait_for("v1", "Pod", "churn", is_renewed);

    parked.kill().unwrap();
    Outcome::of(parked).says("parked");
}
