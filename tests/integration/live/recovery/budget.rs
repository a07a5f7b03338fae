//! The count of attempts, which is kept on the workload.

use serde_json::json;
use tempfile::TempDir;

use super::{HISTORY, attempts_on, recovery};
use crate::support::namespace::{job, pod};
use crate::support::proxy::Proxy;
use crate::support::stage::{Stage, scripted};

#[test]
#[ignore = "needs a cluster"]
fn the_count_goes_on_from_another_machine_until_it_is_reset() {
    let stage = Stage::new();
    stage.fail(&pod("churn", scripted("churn", "evicted evicted evicted evicted succeeded")));
    let elsewhere = TempDir::new().unwrap();

    stage.retry("pod/churn --max-retries 1").run().exits(1).says("gave-up");
    let words = "retry pod/churn -o json --initial-backoff 10ms --backoff-jitter 0";
    let second = recovery(&stage.nbv(words).env("XDG_STATE_HOME", elsewhere.path()).run().exits(1));
    assert_eq!((&second["outcome"], &second["retriesUsed"]), (&json!("gave-up"), &json!(3)));
    let delays: Vec<_> = second["attempts"].as_array().unwrap().iter().map(|attempt| &attempt["delayMs"]).collect();
    assert_eq!(delays, [20, 40]);

    stage.nbv("diagnose pod/churn").run().exits(1).says("strategy same: 3 attempts after node.evicted");
    assert_eq!(stage.nbv("diagnose pod/churn -o json").run().json()["findings"][0]["shouldRetry"], false);
    let proxy = Proxy::passing();
    stage.retry_through(&proxy, "pod/churn").run().exits(1).says("--reset");
    stage.retry_through(&proxy, "pod/churn --max-retries 5 --max-total-retries 3").run().exits(1).says("in all");
    stage.retry_through(&proxy, "pod/churn --reset --dry-run").run().exits(0).says("0 of 3 retries used");
    assert!(proxy.writes().is_empty());

    stage.retry("pod/churn --reset").run().exits(0).says("after 1 retry");
    assert_eq!(attempts_on(&stage.get("v1", "Pod", "churn").unwrap()), 0);
    assert!(stage.kubectl("get events --field-selector reason=RecoveryAttempted").contains("Retry 3, strategy same"));
}

#[test]
#[ignore = "needs a cluster"]
fn a_jobs_count_outlives_both_its_successors_and_itself() {
    let stage = Stage::new();
    stage.fail(&job("train", scripted("train", "evicted")));
    let rerun = |words: &str| {
        let attempts = recovery(&stage.retry(&format!("{words} -o json")).run().exits(1))["attempts"].clone();
        assert_eq!(attempts.as_array().unwrap().len(), 1);
        format!("job/{}", attempts[0]["object"]["name"].as_str().unwrap())
    };

    let first = rerun("job/train --max-retries 1");
    stage.kubectl(&format!("delete {first} --cascade=foreground"));
    let second = rerun("job/train --max-retries 2");
    stage.kubectl("delete job/train --cascade=foreground");
    let third = rerun(&second);
    stage.retry(&third).run().exits(1).says("the budget of 3 attempts");
    assert_eq!(stage.lives("train"), 4);
}

#[test]
#[ignore = "needs a cluster"]
fn a_history_from_a_later_release_is_not_taken_for_an_empty_one() {
    let stage = Stage::new();
    let mut churn = pod("churn", scripted("churn", "evicted succeeded"));
    churn["metadata"]["annotations"] = json!({HISTORY: r#"{"version":2}"#});
    stage.fail(&churn);

    stage.retry("pod/churn").run().exits(1).says("a later nbv wrote it");
    stage.retry("pod/churn --reset").run().exits(0);
}
