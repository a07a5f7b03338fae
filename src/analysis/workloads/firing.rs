//! Why a CronJob does not start its runs.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::attribute;
use crate::analysis::Assessment;
use crate::k8s::{Kind, Named, Object, Subject};
use crate::rules::causes::cron::{BLOCKED, INVALID_SCHEDULE, MISSED};
use crate::rules::{Culprit, Evidence, Finding, Retry, RuleContext, Suggestion};
use crate::text::format_duration;
use crate::workloads::{Phase, Schedule, Unreadable, phase};

/// A controller that is at work starts a run, or says why not, well within this.
const PROMPTLY: SignedDuration = SignedDuration::from_secs(10);
/// One that is busy or restarting may take this long.
const EVENTUALLY: SignedDuration = SignedDuration::from_mins(5);
/// Kubernetes documents that a shorter starting deadline may never be met.
const SHORTEST_DEADLINE: i64 = 10;
const AMPLE_DEADLINE: i64 = 300;
const FIELDS: &str = "correct it; its five fields are minute, hour, day of the month, month and day of the week";

struct Firing<'a> {
    cx: &'a RuleContext<'a>,
    cron_job: &'a Object,
    /// When its last run was due.
    last: Option<Timestamp>,
    /// When the first run after that was due, if that has passed.
    unmet: Option<Timestamp>,
}

/// `whole` holds what is known of its Jobs.
pub fn check(cx: &RuleContext, cron_job: &Object, whole: &mut Assessment) {
    let text = cron_job.text("/spec/schedule");
    let schedule = Schedule::parse(text, cron_job.text("/spec/timeZone"));
    let last: Option<Timestamp> = cron_job.read("/status/lastScheduleTime");
    let mut firing = Firing { cx, cron_job, last, unmet: None };
    if let Some(invalid) = firing.invalid(text, &schedule) {
        return whole.findings.push(invalid);
    }
    let since = schedule.ok().zip(last.or(cron_job.metadata.creation_timestamp));
    let due = since.and_then(|(schedule, since)| schedule.due_after(since, last.is_some()));
    firing.unmet = due.filter(|due| cx.snapshot.now.duration_since(*due) > PROMPTLY);
    let active: Vec<Named> = cron_job.read("/status/active").unwrap_or_default();
    match active.first().filter(|_| cron_job.text("/spec/concurrencyPolicy") == "Forbid") {
        Some(job) => firing.check_blocked(&Subject::new(Kind::JOB, &cx.subject.namespace, &job.name), whole),
        None => firing.check_missed(whole),
    }
}

impl Firing<'_> {
    fn invalid(&self, text: &str, schedule: &Result<Schedule, Unreadable>) -> Option<Finding> {
        let zone = self.cron_job.text("/spec/timeZone");
        // An event outlives the mistake that it is about.
        let complaint = |reasons, about: &str| {
            let mut events = self.cx.events_with(reasons).filter(|event| event.last_seen() > self.last);
            events.find(|event| event.message.contains(about)).map(Evidence::event)
        };
        let of_schedule = complaint(&["InvalidSchedule", "UnparseableSchedule", "UnParseableCronJobSchedule"], text);
        let is_described = self.cron_job.metadata.uid.is_empty();
        let of_zone = complaint(&["UnknownTimeZone"], zone).filter(|_| is_described || !zone.is_empty());
        let (summary, field, advice) = match schedule {
            _ if text.is_empty() => return None,
            Ok(schedule) if schedule.never_fires() => {
                (format!("the schedule `{text}` names a date that never comes"), "spec.schedule", FIELDS)
            }
            Err(why) if *why == Unreadable::Malformed || of_schedule.is_some() => {
                (format!("the schedule `{text}` cannot be read"), "spec.schedule", FIELDS)
            }
            _ if of_zone.is_some() => (
                "the cluster does not know its time zone".to_owned(),
                "spec.timeZone",
                "name a zone of the tz database that the control plane has, such as Etc/UTC",
            ),
            _ => return None,
        };
        let evidence = of_schedule.or(of_zone).unwrap_or_else(|| Evidence::field(field, text));
        Some(self.blaming(field, Finding::new(INVALID_SCHEDULE, summary)).quoting(evidence).advise(advice))
    }

    fn check_blocked(&self, blocker: &Subject, whole: &mut Assessment) {
        let (cx, job) = (self.cx, self.cx.snapshot.object(blocker));
        let started = job.and_then(|job| job.metadata.creation_timestamp).or(self.last);
        let refusal = cx.events_with(&["JobAlreadyActive"]).find(|event| event.last_seen() > started);
        // An event from the moment at which the Job began is about the one before it.
        let refusal =
            refusal.filter(|it| started.zip(it.last_seen()).is_none_or(|(a, b)| b.duration_since(a) > PROMPTLY));
        if self.unmet.is_none() && refusal.is_none() || job.is_some_and(|job| phase(job).has_ended()) {
            return;
        }
        let is_of_blocker = |subject: &Subject| {
            let owner = cx.snapshot.meta(subject).and_then(|meta| meta.owner());
            subject == blocker || owner.is_some_and(|owner| owner.subject(&subject.namespace) == *blocker)
        };
        let root = whole.findings.iter().find(|finding| finding.subjects.iter().any(is_of_blocker)).cloned();
        let running = cx.snapshot.age(started).unwrap_or_default();
        if root.is_none() && self.longest_success().is_some_and(|usual| running <= usual.saturating_mul(2)) {
            return whole.notes.push(format!(
                "{} skips runs while {} takes its usual time",
                cx.subject,
                blocker.local()
            ));
        }
        let evidence = refusal.map_or(Evidence::field("spec.concurrencyPolicy", "Forbid"), Evidence::event);
        let summary = format!("its runs are skipped until {} ends", blocker.local());
        let mut finding = self.blaming("spec.concurrencyPolicy", Finding::new(BLOCKED, summary)).quoting(evidence);
        finding.notes.push(format!("that Job began {} ago", format_duration(running.as_secs())));
        let end = Suggestion::new("end that Job, and the run that is due starts.")
            .with_command(cx.kubectl().command("delete", &[&blocker.kubectl_name()]))
            .costing("Its unfinished work and its logs are lost.");
        if root.as_ref().is_none_or(Finding::is_transient) {
            finding = finding.retry(Retry::Wait("the schedule goes on once that Job ends"));
        }
        whole.findings.push(match root {
            Some(root) => Finding { actions: vec![end], ..finding.following(root) },
            // Nothing shows that it hangs, and it may be a backup that is nearly done.
            None => {
                let logs = cx.kubectl().command("logs", &[&blocker.kubectl_name(), "--tail=20", "--timestamps"]);
                let replace = Suggestion::new("let each run stop the one before it.")
                    .with_command(self.patch(json!({"concurrencyPolicy": "Replace"})))
                    .costing("This Job is stopped too, and a run that outlasts the interval never finishes.");
                finding = finding
                    .suggest("see whether that Job is still making progress:", logs)
                    .advise("if it is, let it finish, and schedule the runs further apart")
                    .or_advise("if runs can hang, limit them with activeDeadlineSeconds in the job template");
                finding.actions.extend([end, replace].map(Suggestion::into_alternative));
                finding
            }
        });
    }

    fn longest_success(&self) -> Option<SignedDuration> {
        let successes = self.cx.snapshot.child_objects(self.cron_job).filter(|run| phase(run) == Phase::Succeeded);
        let time = |run: &Object, field| run.read::<Timestamp>(field);
        successes
            .filter_map(|run| {
                Some(time(run, "/status/completionTime")?.duration_since(time(run, "/status/startTime")?))
            })
            .max()
    }

    fn check_missed(&self, whole: &mut Assessment) {
        let cx = self.cx;
        let deadline = self.cron_job.number("/spec/startingDeadlineSeconds");
        let late = cx.snapshot.age(self.unmet).unwrap_or_default();
        // Only the controller before Kubernetes 1.21 gives up over too many missed runs, with `FailedNeedsStart`.
        let complaint = cx.events_with(&["MissSchedule", "FailedNeedsStart"]).find(|it| it.last_seen() > self.last);
        let is_tight = deadline.is_some_and(|deadline| deadline < SHORTEST_DEADLINE);
        let is_late = self.unmet.is_some() && (is_tight || late > EVENTUALLY);
        if deadline != Some(0) && complaint.is_none() && !is_late {
            return;
        }
        let mut finding = match deadline {
            Some(0) => Finding::new(MISSED, "no run can start within a startingDeadlineSeconds of 0"),
            Some(seconds) => Finding::new(MISSED, format!("a run did not start within its deadline of {seconds}s")),
            None => Finding::new(MISSED, "a run was due, and has not started"),
        };
        if let Some(due) = self.unmet {
            finding = finding.note(format!("a run was due by {due}, {} ago", format_duration(late.as_secs())));
        }
        let stated = match deadline {
            Some(seconds) => Evidence::field("spec.startingDeadlineSeconds", seconds.to_string()),
            None => {
                Evidence::field("status.lastScheduleTime", self.last.map_or("none".to_owned(), |it| it.to_string()))
            }
        };
        finding = finding.quoting(complaint.map_or(stated, Evidence::event));
        if deadline.is_some() || complaint.is_some() {
            let seconds = deadline.unwrap_or(0).saturating_mul(2).max(AMPLE_DEADLINE);
            finding = self.blaming("spec.startingDeadlineSeconds", finding).suggest(
                format!("let a run start up to {} late, here and in its manifest:", format_duration(seconds)),
                self.patch(json!({"startingDeadlineSeconds": seconds})),
            );
        } else {
            finding = finding.likely().retry(Retry::Wait("a controller that comes back starts the run that is due"));
            finding =
                finding.advise("check that the cluster's kube-controller-manager runs, and that its clock is right");
        }
        // A schedule that was changed or resumed looks the same. Files may also have been saved at different times.
        let is_doubtful =
            !is_tight && complaint.is_none() && (deadline.is_some() || !cx.snapshot.coverage.from_cluster);
        if is_doubtful {
            attribute(cx.snapshot, self.cron_job, &mut finding);
            finding.culprit.get_or_insert(Culprit::new(cx.subject.clone()));
            whole.warnings.push(finding.likely());
        } else {
            whole.findings.push(finding);
        }
    }

    fn blaming(&self, field: &str, finding: Finding) -> Finding {
        finding.blaming(Culprit::in_field(self.cx.subject.clone(), field))
    }

    fn patch(&self, spec: Value) -> String {
        self.cx.kubectl().command("patch", &[&self.cx.subject.kubectl_name(), "-p", &json!({"spec": spec}).to_string()])
    }
}
