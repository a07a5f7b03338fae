//! CronJobs that do not fire, and Jobs that are suspended.

use serde_json::{Value, json};

use super::{await_no_finding, described, follow, replayed};
use crate::support::api;
use crate::support::namespace::{Namespace, job, pod_spec};

fn every_minute(script: &str, settings: Value) -> Namespace {
    let mut spec = json!({"schedule": "* * * * *", "jobTemplate": {"spec": job("it", pod_spec(script))["spec"]}});
    spec.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
    let namespace = Namespace::new();
    namespace.create(&json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "it"}, "spec": spec}));
    namespace
}

#[track_caller]
fn expect(namespace: &Namespace, cause: &str, field: &str) -> Value {
    let finding = namespace.wait_for_cause("cronjob/it", cause);
    assert_eq!(finding["culprit"]["field"], field);
    for other in [replayed(namespace, "cronjob/it"), described(namespace, "cronjobs,jobs,pods")] {
        assert_eq!((&other["cause"], &other["culprit"]), (&finding["cause"], &finding["culprit"]));
    }
    finding
}

#[track_caller]
fn await_run_after(namespace: &Namespace, last: &Value) {
    namespace.wait_for("batch/v1", "CronJob", "it", |it| it["status"]["lastScheduleTime"] != *last);
    await_no_finding(namespace, "cronjob/it");
}

#[test]
#[ignore = "needs a cluster"]
fn a_date_that_never_comes_is_an_invalid_schedule() {
    let namespace = every_minute("true", json!({"schedule": "0 0 31 2 *"}));
    expect(&namespace, "cron.invalid-schedule", "spec.schedule");
    namespace.kubectl(r#"patch cronjob/it -p '{"spec":{"schedule":"0 0 28 2 *"}}'"#);
    namespace.nbv("diagnose cronjob/it").run().exits(0);
}

#[test]
#[ignore = "needs a cluster"]
fn a_longer_starting_deadline_lets_runs_start() {
    let namespace = every_minute("true", json!({"startingDeadlineSeconds": 0}));
    follow(&expect(&namespace, "cron.missed", "spec.startingDeadlineSeconds"), "patch");
    await_run_after(&namespace, &Value::Null);
}

#[test]
#[ignore = "needs a cluster"]
fn ending_the_job_that_blocks_a_schedule_lets_it_go_on() {
    let namespace = every_minute("sleep 3600", json!({"concurrencyPolicy": "Forbid"}));
    let finding = expect(&namespace, "cron.blocked", "spec.concurrencyPolicy");
    let last = namespace.get("batch/v1", "CronJob", "it").unwrap()["status"]["lastScheduleTime"].clone();
    follow(&finding, "delete");
    await_run_after(&namespace, &last);
}

#[test]
#[ignore = "needs a cluster"]
fn what_is_suspended_is_a_note_that_says_how_to_resume_it() {
    let namespace = every_minute("true", json!({"suspend": true}));
    let mut held = job("held", pod_spec("true"));
    held["spec"]["suspend"] = json!(true);
    namespace.create(&held);
    held["metadata"] = json!({"name": "queued", "labels": {"kueue.x-k8s.io/queue-name": "team-a"}});
    namespace.create(&held);
    let report = namespace.nbv("diagnose -o json").run().exits(0).says("suspended until queue team-a admits it").json();
    let notes = report["notes"].as_array().unwrap().iter().filter_map(Value::as_str);
    notes.filter_map(|note| note.split_once(": kubectl ")).for_each(|(_, command)| _ = api::kubectl(command));
    namespace.wait_for("batch/v1", "Job", "held", |job| job["status"]["succeeded"] == 1);
    await_run_after(&namespace, &Value::Null);
}
