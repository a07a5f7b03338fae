//! A rerun of a CronJob's Job keeps to what the CronJob says.

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{is_refused, name, owned_by, recovery};
use crate::support::namespace::job;
use crate::support::nbv::{Outcome, await_stderr};
use crate::support::proxy::{Fault, Proxy};
use crate::support::stage::{Stage, has_condition, scripted, status};
use crate::support::{api, eventually};

/// A CronJob that is not due, and one failed run of it, `first`, started by hand.
fn with_failed_run(stage: &Stage, script: &str, mut spec: Value) -> Value {
    (spec["schedule"], spec["jobTemplate"]) =
        (json!("0 0 29 2 *"), json!({"spec": job("", scripted("nightly", script))["spec"]}));
    let schedule = stage
        .create(&json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "nightly"}, "spec": spec}));
    stage.kubectl("create job first --from cronjob/nightly");
    stage.wait_for("batch/v1", "Job", "first", |job| has_condition(job, "Failed"));
    schedule
}

#[test]
#[ignore = "needs a cluster"]
fn forbid_holds_the_next_scheduled_run_back_until_the_rerun_has_ended() {
    let stage = Stage::new();
    with_failed_run(&stage, "evicted ready", json!({"concurrencyPolicy": "Forbid"}));
    let mut run = stage.retry("cronjob/nightly").spawn();
    await_stderr(&mut run, " is running");

    let path = stage.path("batch/v1", "CronJob", "nightly");
    let missed = jiff::Timestamp::now() - jiff::SignedDuration::from_mins(2);
    api::expect(
        "PATCH",
        &format!("{path}/status"),
        Some(&json!({"status": {"lastScheduleTime": format!("{missed:.0}")}})),
    );
    api::expect("PATCH", &path, Some(&json!({"spec": {"schedule": "* * * * *"}})));
    let events = eventually("the CronJob's turn", || {
        let events = stage.kubectl("get events --field-selector involvedObject.kind=CronJob");
        Some(events)
            .filter(|it| it.contains("JobAlreadyActive") || it.contains("SuccessfulCreate"))
            .ok_or_else(String::new)
    });

    assert_eq!(stage.list("batch/v1", "Job").len(), 2, "{events}");
    let running = stage.cast("nightly").into_iter().find(|pod| pod["status"]["phase"] == "Running").unwrap();
    let its_status = stage.path("v1", "Pod", &format!("{}/status", name(&running)));
    api::expect("PATCH", &its_status, Some(&json!({"status": status("succeeded")})));
    Outcome::of(run).exits(0);
    eventually("the scheduled run", || (stage.lives("nightly") > 2).then_some(()).ok_or_else(String::new));
}

#[test]
#[ignore = "needs a cluster"]
fn under_forbid_a_rerun_that_the_cron_job_could_not_know_of_is_refused() {
    let stage = Stage::new();
    with_failed_run(&stage, "evicted succeeded", json!({"concurrencyPolicy": "Forbid"}));
    stage.kubectl("create rolebinding editor --clusterrole edit --user editor");

    is_refused(&stage, "job/first --as editor", "may not patch cronjobs.batch/status");

    stage.kubectl(r#"patch cronjob nightly -p '{"spec":{"suspend":true}}'"#);
    stage.retry("job/first --as editor").run().exits(0).says("keep cronjob nightly suspended");
}

#[test]
#[ignore = "needs a cluster"]
fn under_forbid_a_rerun_gives_way_to_a_run_that_starts_at_the_same_moment() {
    let stage = Stage::new();
    with_failed_run(&stage, "evicted ready", json!({"concurrencyPolicy": "Forbid"}));
    let namespace = stage.name.clone();
    let proxy = Proxy::start(move |request| {
        if request.is_write() && request.path.ends_with("/jobs") {
            api::kubectl(&format!("-n {namespace} create job second --from cronjob/nightly"));
        }
        Fault::Pass
    });

    let outcome =
        stage.nbv("retry job/first --initial-backoff 0 --timeout 20s").env("KUBECONFIG", proxy.kubeconfig()).run();

    assert_eq!(stage.list("batch/v1", "Job").iter().map(name).collect::<Vec<_>>(), ["first", "second"], "{outcome}");
    outcome.exits(1).says("has since started job second");
}

#[test]
#[ignore = "needs a cluster"]
fn a_suspended_cron_jobs_run_is_rerun_only_by_name() {
    let stage = Stage::new();
    with_failed_run(&stage, "evicted succeeded", json!({"suspend": true}));

    is_refused(&stage, "--all", "cronjob nightly is suspended");
    assert_eq!(stage.nbv("diagnose -o json").run().json()["findings"][0]["shouldRetry"], false);

    stage.retry("job/first").run().exits(0);
}

#[test]
#[ignore = "needs a cluster"]
fn a_run_that_was_started_by_hand_counts_as_the_cron_jobs_own() {
    let stage = Stage::new();
    let schedule = with_failed_run(&stage, "evicted ready", json!({"suspend": true}));
    stage.kubectl("create job second --from cronjob/nightly");
    is_refused(&stage, "job/first --dry-run", "has since started job second");

    // As kubectl made it before it set the controller flag.
    stage.kubectl("delete job first second --cascade=foreground");
    let mut third = job("third", scripted("third", "evicted succeeded"));
    third["metadata"]["ownerReferences"] = owned_by(&schedule);
    third["metadata"]["ownerReferences"][0]["controller"] = Value::Null;
    stage.fail(&third);
    is_refused(&stage, "--all", "cronjob nightly is suspended");
}

#[test]
#[ignore = "needs a cluster"]
fn the_budget_holds_while_the_cron_job_prunes_its_failed_runs() {
    let stage = Stage::new();
    with_failed_run(&stage, "evicted", json!({"failedJobsHistoryLimit": 1}));
    let from_a_new_machine = |words: &str| {
        let machine = TempDir::new().unwrap();
        recovery(&stage.retry(&format!("{words} -o json")).env("XDG_STATE_HOME", machine.path()).run().exits(1))
    };

    from_a_new_machine("cronjob/nightly --max-retries 1");
    eventually("the pruning", || stage.get("batch/v1", "Job", "first").map_or(Ok(()), |_| Err(String::new())));
    for words in ["--all", "cronjob/nightly", "--all"] {
        let recovery = from_a_new_machine(words);
        assert_eq!((&recovery["outcome"], &recovery["retriesUsed"]), (&json!("gave-up"), &json!(3)), "{recovery}");
    }

    assert_eq!(stage.lives("nightly"), 4);
}

#[test]
#[ignore = "needs a cluster"]
fn a_success_counts_though_the_cron_job_keeps_no_successful_runs() {
    let stage = Stage::new();
    with_failed_run(&stage, "evicted succeeded", json!({"successfulJobsHistoryLimit": 0}));
    std::thread::sleep(std::time::Duration::from_secs(1));

    stage.retry("cronjob/nightly").run().exits(0).says("recovered");
}

#[test]
#[ignore = "needs a cluster"]
fn a_success_counts_though_the_first_run_is_gone_as_well() {
    let stage = Stage::new();
    with_failed_run(&stage, "evicted ready", json!({"successfulJobsHistoryLimit": 0}));
    let mut run = stage.retry("cronjob/nightly").spawn();
    await_stderr(&mut run, " is running");
    stage.kubectl("delete job first --cascade=foreground");

    let running = eventually("the rerun's pod", || {
        stage.cast("nightly").into_iter().find(|pod| pod["status"]["phase"] == "Running").ok_or_else(String::new)
    });
    let its_status = stage.path("v1", "Pod", &format!("{}/status", name(&running)));
    api::expect("PATCH", &its_status, Some(&json!({"status": status("succeeded")})));

    Outcome::of(run).exits(0).says("recovered");
}

#[test]
#[ignore = "needs a cluster"]
fn suspending_the_cron_job_stops_a_recovery_that_named_it() {
    let stage = Stage::new();
    with_failed_run(&stage, "evicted", json!({}));
    let path = stage.path("batch/v1", "CronJob", "nightly");
    let proxy =
        Proxy::acting_after(1, move || _ = api::expect("PATCH", &path, Some(&json!({"spec": {"suspend": true}}))));

    stage.retry_through(&proxy, "cronjob/nightly").run().exits(1).says("cronjob nightly is suspended");

    assert_eq!(stage.lives("nightly"), 1);
}

#[test]
#[ignore = "needs a cluster"]
fn a_failed_rerun_is_not_marked_as_the_one_that_succeeded() {
    let stage = Stage::new();
    with_failed_run(&stage, "evicted evicted succeeded", json!({"failedJobsHistoryLimit": 5}));
    stage.retry("job/first --max-retries 1").run().exits(1);
    std::thread::sleep(std::time::Duration::from_secs(1));
    stage.kubectl("create job later --from cronjob/nightly");
    stage.wait_for("batch/v1", "CronJob", "nightly", |schedule| schedule["status"]["lastSuccessfulTime"].is_string());

    stage.retry("job/first").run().exits(0);

    let first = stage.get("batch/v1", "Job", "first").unwrap();
    assert_eq!(super::annotation(&first, "recovery.nbv/superseded-by"), None);
}
