//! A job or a pod that names a queue, and of which Kueue has made no Workload.

use serde_json::json;

use super::state::cluster_wide;
use super::{PREBUILT, PRIORITY_CLASS, QUEUE_LABEL, pod_group};
use crate::failure::closest;
use crate::gang::obstacle::Obstacle;
use crate::gang::remedy::{Advice, RemedyRank};
use crate::k8s::{Kind, Meta, Object, Subject};
use crate::kubectl::{Kubectl, quote};
use crate::rules::causes::config;
use crate::rules::{Culprit, Evidence, Finding, Suggestion};
use crate::snapshot::{Gap, Lookup, Need, Query, Snapshot};
use crate::text::format_duration;
use crate::workloads;

const PRIORITY_LABEL: &str = "kueue.x-k8s.io/priority-class";
/// Kueue makes a Workload within moments.
const GRACE_SECONDS: i64 = 60;

/// A file that holds queues is taken to hold the rest of Kueue's objects too.
fn is_whole_file(snapshot: &Snapshot) -> bool {
    !snapshot.coverage.from_cluster && super::has_queues(snapshot)
}

fn knows_workloads(snapshot: &Snapshot, namespace: &str) -> bool {
    snapshot.ask(Query::list(Kind::KUEUE_WORKLOAD, Some(namespace)), None) == Lookup::Found(())
        || is_whole_file(snapshot)
}

pub fn jobs_without_workload(snapshot: &Snapshot) -> impl Iterator<Item = &Object> {
    snapshot.objects.iter().filter(|job| {
        let meta = &job.metadata;
        meta.label(QUEUE_LABEL).is_some()
            && (job.is(Kind::JOB) || workloads::is_operated(job.kind()))
            && meta.owner().is_none_or(|owner| owner.kind() == Kind::CRON_JOB)
            && workloads::is_suspended(job)
            && !workloads::phase(job).has_ended()
            && super::named(meta, PREBUILT).is_none()
            && knows_workloads(snapshot, &meta.namespace)
            && snapshot.child_objects(job).all(|child| !child.is(Kind::KUEUE_WORKLOAD))
    })
}

/// For one of `jobs_without_workload`.
pub fn obstacle(snapshot: &Snapshot, job: &Subject) -> Option<Obstacle> {
    let finding = why_no_workload(snapshot, job, snapshot.meta(job)?)?;
    let advice = finding
        .actions
        .iter()
        .map(|it| Advice::unchecked(RemedyRank::Queue, sentence(it)).with_command(it.command.clone()));
    Some(Obstacle::new(finding.clone(), advice))
}

pub fn sentence(suggestion: &Suggestion) -> String {
    let mut text = suggestion.text().trim_end_matches([':', '.']).to_owned() + ".";
    text.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
    text
}

/// Why Kueue has made no Workload of a job or a pod that names a queue.
pub fn why_no_workload(snapshot: &Snapshot, subject: &Subject, meta: &Meta) -> Option<Finding> {
    let refused = || {
        let finding = Finding::new(config::INVALID, "Kueue cannot make a Workload of it, so it is in no queue");
        let said = pod_group::complaint(snapshot, subject, &meta.uid)?;
        Some(finding.quoting(said).advise("correct what Kueue names, and submit it again"))
    };
    knows_workloads(snapshot, &meta.namespace)
        .then(|| missing_priority_class(snapshot, subject, meta).or_else(refused))?
}

pub fn missing_priority_class(snapshot: &Snapshot, subject: &Subject, meta: &Meta) -> Option<Finding> {
    let name = meta.label(PRIORITY_LABEL)?;
    let classes = snapshot.ask(Query::list(PRIORITY_CLASS, None), Need::new("whether its priority class exists"));
    let is_certain = classes == Lookup::Found(());
    let class = cluster_wide(PRIORITY_CLASS, name);
    if snapshot.object(&class).is_some() || !is_certain && !is_whole_file(snapshot) {
        return None;
    }
    let summary = format!("WorkloadPriorityClass {name} does not exist, so Kueue puts it in no queue");
    let finding =
        Finding::new(config::INVALID, summary).quoting(Evidence::field(format!("label {PRIORITY_LABEL}"), name));
    let finding = if is_certain { finding } else { finding.likely() };
    let known = || snapshot.objects_of(PRIORITY_CLASS);
    Some(match closest(name, known().map(|it| it.metadata.name.as_str())) {
        Some(meant) => {
            let words = [&subject.kind.resource(), &subject.name, &format!("{PRIORITY_LABEL}={meant}"), "--overwrite"];
            finding
                .blaming(Culprit::in_field(subject.clone(), format!("metadata.labels[{PRIORITY_LABEL}]")))
                .suggest(format!("use {meant}:"), Kubectl::new(snapshot, &subject.namespace).command("label", &words))
        }
        None => {
            let version = super::api_version(snapshot);
            let manifest =
                json!({"apiVersion": version, "kind": class.kind.name, "metadata": {"name": name}, "value": 0});
            let create = Kubectl::new(snapshot, "").command("create", &["-f", "-"]);
            let command = format!("echo {} | {create}", quote(&manifest.to_string()));
            finding.blaming(Culprit::new(class)).suggest("create it, with the priority that it should have:", command)
        }
    })
}

/// For one that has gone without a Workload for too long, and for no reason that shows.
pub fn unqueued(snapshot: &Snapshot, subject: &Subject, meta: &Meta) -> Option<Gap> {
    let age = snapshot.age(meta.creation_timestamp)?.as_secs();
    let what = format!("{subject} names a queue, and after {} Kueue has made no Workload of it", format_duration(age));
    let hides = "whether Kueue runs, and manages this namespace and this kind";
    (age > GRACE_SECONDS && is_installed(snapshot, subject)).then(|| Gap::new(what, hides).affecting_verdict())
}

pub fn is_installed(snapshot: &Snapshot, subject: &Subject) -> bool {
    snapshot.ask(Query::list(Kind::KUEUE_WORKLOAD, Some(&subject.namespace)), None) != Lookup::Absent
}
