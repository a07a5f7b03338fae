//! Init containers that run on and on. A log has no times, so its last lines must tell waiting from work.

use jiff::SignedDuration;

use super::check::{command_of, taken_from};
use super::fault::explain_running;
use super::{INIT_STUCK, output};
use crate::k8s::{Container, Kind, Subject};
use crate::rules::log::{Line, Log};
use crate::rules::{Evidence, Finding, RuleContext};
use crate::text::{Phrases, format_duration, pattern};

const QUOTED_LINES: usize = 3;
const WORK: Phrases = &[
    "download*",
    "fetch*",
    "pulling",
    "copying",
    "cloning",
    "receiving",
    "extracting",
    "unpacking",
    "install*",
    "sync*",
    "restor*",
    "migrat*",
    "applying",
    "importing",
    "loading",
    "building",
    "compiling",
    "saving to",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Activity {
    /// Its log keeps saying that it waits.
    Retrying,
    /// Its log said so once, its command is a loop that waits, or its last lines are all the same.
    Waiting,
    Serving,
    Sleeping,
    Quiet,
    /// Nobody has read its log.
    Unseen,
    /// It has begun something that takes long.
    Working,
    /// Its log counts up.
    Advancing,
}

impl Activity {
    fn patience(self) -> SignedDuration {
        SignedDuration::from_secs(match self {
            Self::Retrying => 30,
            Self::Waiting | Self::Serving | Self::Sleeping => 60,
            Self::Quiet => 5 * 60,
            Self::Unseen => 10 * 60,
            Self::Working => 3600,
            Self::Advancing => 24 * 3600,
        })
    }
}

/// How long an init container that is meant to end has been running.
fn running_for(cx: &RuleContext) -> Option<SignedDuration> {
    let pod = cx.pod.filter(|pod| !pod.is_finished() && pod.metadata.deletion_timestamp.is_none())?;
    pod.spec.init_containers.iter().find(|init| Some(init.name.as_str()) == cx.container && !init.is_sidecar())?;
    cx.snapshot.age(cx.status()?.state.running.as_ref()?.started_at)
}

/// Whether it has run for long enough that its log is worth reading.
pub fn is_init_overdue(cx: &RuleContext) -> bool {
    running_for(cx).is_some_and(|time| time >= Activity::Retrying.patience())
}

pub fn explain_init(cx: &RuleContext, log: Option<&Log>) -> Option<Finding> {
    let (time, activity) = (running_for(cx)?, activity(cx.spec()?, log));
    if awaits_peer(cx) {
        return None;
    }
    let how_long = format!("it has been running for {}", format_duration(time.as_secs()));
    let may_be_held_up = !matches!(activity, Activity::Advancing | Activity::Working);
    let is_due = time >= activity.patience().min(Activity::Waiting.patience());
    if let Some(explained) = log.filter(|_| may_be_held_up && is_due).and_then(|log| explain_running(cx, log)) {
        return Some(explained.note(format!("this init container does not end: {how_long}")));
    }
    if time < activity.patience() {
        return None;
    }
    let (state, advice) = match activity {
        Activity::Retrying | Activity::Waiting => {
            ("keeps waiting", "provide what it waits for, or correct its command")
        }
        Activity::Serving => ("runs a server, and so never ends", "make it a sidecar, with restartPolicy: Always"),
        Activity::Sleeping => ("sleeps, and does not end", "make its command end"),
        _ => ("does not end", "find out what it is doing"),
    };
    let finding = Finding::new(INIT_STUCK, format!("init {} {state}", cx.who())).note(how_long);
    let mut last_lines: Vec<Evidence> =
        log.iter().flat_map(|log| log.lines().iter().rev().take(QUOTED_LINES).map(|line| log.evidence(line))).collect();
    last_lines.dedup_by(|one, other| one.text == other.text);
    if last_lines.is_empty() {
        last_lines.push(Evidence::field("state", "running"));
    }
    let finding = last_lines.into_iter().rev().fold(finding, Finding::quoting);
    let logs = cx.kubectl().command("logs", &[&cx.subject.name, "-c", cx.container?]);
    let finding = finding.suggest(format!("{advice}; for its log:"), logs);
    Some(if activity.patience() > Activity::Waiting.patience() { finding.likely() } else { finding })
}

/// A job's workers wait in an init container for their master, which may be pulling a large image, or failing.
fn awaits_peer(cx: &RuleContext) -> bool {
    let owner = cx.pod.and_then(|pod| pod.metadata.owner()).map(|owner| owner.subject(&cx.subject.namespace));
    let has_roles = |owner: &Subject| !matches!(owner.kind, Kind::REPLICA_SET | Kind::DAEMON_SET);
    owner.filter(has_roles).is_some_and(|owner| {
        let mut pending = cx.snapshot.pods_naming(&owner).filter(|peer| peer.status.phase == "Pending");
        pending.any(|peer| peer.status.all_containers().all(|status| status.state.running.is_none()))
    })
}

fn activity(spec: &Container, log: Option<&Log>) -> Activity {
    let last: Vec<&Line> = log.iter().flat_map(|log| output::recent(log)).collect();
    let present: Vec<&Line> = log.iter().flat_map(|log| output::since_recovery(log)).collect();
    let held_up = present.iter().filter(|line| output::holds_up(line)).count();
    let ends_held_up = present.iter().take(QUOTED_LINES).any(|line| output::holds_up(line));
    let runs = |pattern| !taken_from(command_of(spec), pattern).is_empty();
    let is_working = last.first().is_some_and(|line| line.says(WORK) && !output::holds_up(line));
    match () {
        () if is_advancing(&last) || is_advancing(&present) => Activity::Advancing,
        () if is_working => Activity::Working,
        () if ends_held_up && held_up >= QUOTED_LINES => Activity::Retrying,
        () if last.first().is_some_and(|line| output::holds_up(line)) => Activity::Waiting,
        () if log.is_some_and(|log| {
            output::listeners(log).iter().any(|it| it.line.index + QUOTED_LINES >= log.lines().len())
        }) =>
        {
            Activity::Serving
        }
        () if runs(pattern!(r"sleep (?:inf|[0-9]{4})|tail -f /dev/null")) => Activity::Sleeping,
        () if last.len() > QUOTED_LINES && last.iter().all(|line| line.text == last[0].text) => Activity::Waiting,
        () if runs(pattern!(r"s3 (?:cp|sync)|gsutil|rsync|rclone|git clone|pip install|download|restore|migrate")) => {
            Activity::Working
        }
        () if last.is_empty() && runs(pattern!(r"until |while !|wait-for")) => Activity::Waiting,
        () if log.is_none() => Activity::Unseen,
        () if runs(pattern!(r"wget |curl ")) => Activity::Working,
        () => Activity::Quiet,
    }
}

/// The last line measures work done, or the last lines differ in a number and none of them is a retry.
fn is_advancing(last: &[&Line]) -> bool {
    let [newest, before, ..] = last else { return false };
    let measures = pattern!(r"[0-9] ?(?:%|[kKMGT]i?B|it/s)").is_match(&newest.text);
    let without_times =
        |line: &Line| pattern!(r"[0-9]+[-/:][0-9]+[-/:][0-9.,]+").replace_all(&line.text, "").into_owned();
    let counts = without_times(newest) != without_times(before)
        && [newest, before].iter().all(|line| without_times(line).contains(|c: char| c.is_ascii_digit()));
    let is_retry =
        |line: &&Line| output::holds_up(line) || line.says(&["attempt", "*error*", "fail*", "denied", "can't"]);
    !output::holds_up(newest) && (measures || counts && !last.iter().take(QUOTED_LINES * 2).any(is_retry))
}
