//! A rerun vanishes with its origin, and only the CronJob's status is left to say how it ended.

use serde_json::{Value, json};

use super::api::{Api, child_of, name};
use super::controllers::{Controllers, delete_now};
use super::machine::{Machine, Shared};
use super::workloads::{NAME, Workload};
use crate::backoff::tests::on_paused_clock;
use crate::recovery::{Outcome, Recovery};

/// How long the rerun runs before it is gone, in seconds.
const LIFE: i64 = 30;

fn recovery(kept_successes: u32, status: fn(&Api) -> Value) -> Recovery {
    recovery_of("ready", kept_successes, status)
}

/// `rerun` is how its pod ends. Both Jobs go after [`LIFE`], or during the next backoff, and the CronJob gets `status`.
fn recovery_of(rerun: &'static str, kept_successes: u32, status: fn(&Api) -> Value) -> Recovery {
    on_paused_clock(async {
        let world = Shared::new(Workload::Job, Controllers::new(vec!["evicted", rerun], vec![])).await;
        let cron_job = {
            let api = &mut world.lock().api;
            let cron_job = api
                .create(json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "nightly"},
                "spec": {"successfulJobsHistoryLimit": kept_successes}}));
            api.patch(&api.get("jobs", NAME).unwrap(), &json!({"metadata": child_of(&cron_job, NAME, &json!({}))}));
            cron_job
        };
        world.interfere(move |world, _| {
            let (jobs, api) = (world.api.list("jobs"), &mut world.api);
            let is_backing_off = world.transcript.iter().any(|line| line.contains("retry 2 of"));
            let is_due = |job: &Value| is_backing_off || api.age(&job["metadata"]["creationTimestamp"]) >= LIFE;
            if jobs.iter().any(|job| name(job) != NAME && is_due(job)) {
                jobs.iter().for_each(|job| _ = delete_now(api, job));
                api.patch(&cron_job, &json!({"status": status(api)}));
            }
            None
        });
        let recovery = Machine::new(&world).retry().await.unwrap().recoveries.unwrap().remove(0);
        world.lock().require(recovery.attempts.len() == 1, "the job was not rerun");
        recovery
    })
}

fn ago(api: &Api, seconds: i64) -> String {
    format!("{:.0}", api.now() - jiff::SignedDuration::from_secs(seconds))
}

#[track_caller]
fn assert_unproven(recovery: Recovery) {
    assert_eq!(recovery.outcome, Outcome::GaveUp, "{}", recovery.why);
    assert!(recovery.why.contains("may be another job's"), "{}", recovery.why);
}

#[test]
fn a_success_is_the_reruns_if_the_cron_job_keeps_none_and_started_no_other() {
    let recovery = recovery(0, |api| json!({"lastScheduleTime": ago(api, 3600), "lastSuccessfulTime": ago(api, 0)}));
    assert_eq!(recovery.outcome, Outcome::Recovered, "{}", recovery.why);
}

#[test]
fn a_success_may_be_that_of_a_job_that_was_scheduled_since() {
    assert_unproven(recovery(0, |api| json!({"lastScheduleTime": ago(api, 10), "lastSuccessfulTime": ago(api, 0)})));
}

#[test]
fn a_success_is_not_that_of_a_rerun_that_was_seen_running_afterwards() {
    assert_unproven(recovery(0, |api| json!({"lastSuccessfulTime": ago(api, LIFE / 2)})));
}

#[test]
fn a_success_is_not_that_of_a_rerun_that_was_seen_failed() {
    assert_unproven(recovery_of("evicted", 0, |api| json!({"lastSuccessfulTime": ago(api, 0)})));
}

#[test]
fn a_cron_job_that_keeps_successes_would_have_kept_the_reruns() {
    assert_unproven(recovery(3, |api| json!({"lastSuccessfulTime": ago(api, 0)})));
}
