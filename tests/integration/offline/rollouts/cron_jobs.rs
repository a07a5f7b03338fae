//! Why a CronJob does not fire, and when nothing is wrong with one that is quiet.

use serde_json::{Value, json};

use super::{causes, object, owned, pod, report};

fn cron_job(spec: Value, last: &str) -> Value {
    object("CronJob", "report", spec, json!({"lastScheduleTime": last, "lastSuccessfulTime": last}))
}

#[test]
fn a_run_is_missed_only_once_it_is_due_in_the_schedules_own_zone() {
    let (yesterday, none): (_, &[&str]) = ("2027-01-03T14:00:00Z", &[]);
    for (spec, last, findings, warnings) in [
        (json!({"schedule": "* * * * *"}), "2027-01-04T11:59:00Z", none, none),
        (json!({"schedule": "0 9 * * *", "timeZone": "America/New_York"}), yesterday, none, none),
        (json!({"schedule": "0 9 * * *"}), yesterday, none, none),
        (json!({"schedule": "0 * * * *", "suspend": true}), yesterday, none, none),
        (json!({"schedule": "0 9 * * *", "timeZone": "Etc/UTC"}), yesterday, &["cron.missed"], none),
        (json!({"schedule": "0 * * * *", "startingDeadlineSeconds": 1}), yesterday, &["cron.missed"], none),
        (json!({"schedule": "0 * * * *", "startingDeadlineSeconds": 60}), yesterday, none, &["cron.missed"]),
        (json!({"schedule": "0 0 30 2 *"}), yesterday, &["cron.invalid-schedule"], none),
    ] {
        let report = report(&[cron_job(spec.clone(), last)]);
        assert_eq!(causes(&report["findings"]), findings, "{spec}");
        assert_eq!(causes(&report["warnings"]), warnings, "{spec}");
    }
}

/// Its Job began ten minutes ago.
fn blocked(waiting: Option<&str>) -> Vec<Value> {
    let began = "2027-01-04T11:50:00Z";
    let mut schedule = cron_job(json!({"schedule": "* * * * *", "concurrencyPolicy": "Forbid"}), began);
    schedule["status"] = json!({"lastScheduleTime": began, "active": [{"name": "report-2"}]});
    let mut job = owned(object("Job", "report-2", json!({}), json!({"active": 1})), &schedule);
    job["metadata"]["creationTimestamp"] = json!(began);
    vec![schedule, owned(pod("report-2-a", waiting), &job), job]
}

#[test]
fn the_failure_of_a_blocking_job_is_the_root() {
    let findings = &report(&blocked(Some("ErrImagePull")))["findings"];
    assert_eq!(causes(findings), ["image.not-found", "cron.blocked"]);
    assert_eq!(findings[1]["causedBy"], 0);
}

#[test]
fn a_job_that_takes_its_usual_time_blocks_nothing() {
    for (ended, expected) in [("2027-01-04T11:00:05Z", vec!["cron.blocked"]), ("2027-01-04T11:09:00Z", vec![])] {
        let mut items = blocked(None);
        let status = json!({"startTime": "2027-01-04T11:00:00Z", "completionTime": ended,
            "conditions": [{"type": "Complete", "status": "True"}]});
        items.push(owned(object("Job", "report-1", json!({}), status), &items[0]));
        assert_eq!(causes(&report(&items)["findings"]), expected);
    }
}

#[test]
fn a_job_that_may_be_at_work_is_looked_at_before_it_is_stopped() {
    let report = report(&blocked(None));
    let actions = report["findings"][0]["actions"].as_array().unwrap();
    assert!(actions[0]["command"].as_str().unwrap().starts_with("kubectl logs -n ml job/report-2"));
    let [.., delete, replace] = actions.as_slice() else { panic!("{report}") };
    assert!(delete.to_string().contains("kubectl delete") && delete.to_string().contains("are lost"), "{delete}");
    assert!(replace.to_string().contains("Replace") && replace.to_string().contains("never finishes"), "{replace}");
}
