//! A CronJob that the server accepts, and that would never run.

use super::plan::quote;
use super::{Plan, Results, field};
use crate::k8s::Kind;
use crate::rules::Finding;
use crate::rules::causes::config::INVALID;
use crate::rules::causes::cron::INVALID_SCHEDULE;
use crate::workloads::{Schedule, Unreadable};

pub fn check(plan: &Plan, results: &mut Results) {
    const PATH: &str = "spec.schedule";
    for job in plan.of_kind(Kind::CRON_JOB) {
        let Some(text) = field::text(&job.json, PATH) else { continue };
        let is_told = results
            .about(&job.subject, INVALID)
            .any(|it| it.location.iter().any(|it| it.field.as_deref() == Some(PATH)));
        let problem = match Schedule::parse(text, "") {
            Ok(schedule) if schedule.never_fires() => "names a date that never comes",
            Err(Unreadable::Malformed) if !is_told => "cannot be read",
            _ => continue,
        };
        let finding = Finding::new(INVALID_SCHEDULE, format!("the schedule `{text}` {problem}"))
            .quoting(quote("schedule", field::get(&job.json, PATH)))
            .advise("correct it; its five fields are minute, hour, day of the month, month and day of the week");
        // People give such a date on purpose, to a CronJob that they only start by hand.
        let is_on_hold = job.json["spec"]["suspend"] == true;
        if is_on_hold { results.warn(job.at(PATH, finding)) } else { results.add(job.at(PATH, finding)) }
    }
}
