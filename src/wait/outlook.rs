//! Whether there is any point in waiting longer. Nothing here touches a client or a clock.

use jiff::SignedDuration;
use serde_json::Value;

use crate::analysis::{Diagnosis, Health, has_exiting_build, has_new_build, unproven_restart};
use crate::gang::schedulers::{any_group_kind, group_kinds};
use crate::k8s::{Kind, Meta, Object, Pod, Subject};
use crate::rules::causes::config::{MISSING_CONFIG_MAP, MISSING_KEY, MISSING_SECRET, MISSING_SERVICE_ACCOUNT};
use crate::rules::causes::connection::{DNS, UNREACHABLE};
use crate::rules::causes::probe::NOT_READY;
use crate::rules::causes::service::NO_ENDPOINTS;
use crate::rules::{Finding, Retry, Stage, WaitPolicy};
use crate::snapshot::Snapshot;
use crate::text::some_of;
use crate::workloads::{Phase, is_run, is_suspended, phase};

/// A cluster autoscaler looks every 10 s, and only then says that it is adding a node.
const AUTOSCALER_GRACE: SignedDuration = SignedDuration::from_secs(15);
const PROVISIONER_GRACE: SignedDuration = SignedDuration::from_secs(60);
/// Without a readiness probe, a container that crashes at once is Ready for a moment first.
const MIN_UPTIME: SignedDuration = SignedDuration::from_secs(4);

#[derive(Debug, PartialEq, Eq)]
pub enum Outlook {
    Reached,
    Failed,
    /// What is going on.
    Undecided(String),
    /// The same, where only a few more seconds are needed to be sure.
    Confirming(String),
    /// The same, where it fails only for lack of something that may turn up.
    Lacking(String, Vec<Lack>),
    /// It will not go on by itself, although nothing is wrong with it.
    Held(String),
}

/// Something that a pod needs, and that whoever deploys it may be creating.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Lack {
    cause: &'static str,
    culprit: Option<Subject>,
    /// The object that is lacking, or whose key is.
    pub object: Option<Subject>,
    pub is_key: bool,
}

impl Lack {
    pub fn of(finding: &Finding) -> Option<Self> {
        let (cause, culprit) = (finding.cause, finding.culprit.as_ref().map(|it| it.object.clone()));
        let is_object = [MISSING_SECRET, MISSING_CONFIG_MAP, MISSING_SERVICE_ACCOUNT, MISSING_KEY].contains(&cause);
        // A dependency that is itself failing of something else is not about to start.
        let may_start = match finding.root.as_deref() {
            Some(root) => root.is_transient() || Self::of(root).is_some(),
            None => !matches!(finding.detail.as_deref(), Some("wrong-port" | "network-policy" | "loopback")),
        };
        let is_lack = is_object || [UNREACHABLE, DNS, NO_ENDPOINTS].contains(&cause) && may_start;
        is_lack.then(|| Self {
            cause: cause.id,
            object: culprit.clone().filter(|_| is_object),
            is_key: cause == MISSING_KEY,
            culprit,
        })
    }
}

pub fn of_diagnosis(snapshot: &Snapshot, diagnosis: &Diagnosis, until_final: bool) -> Outlook {
    match of_findings(snapshot, diagnosis, until_final) {
        Outlook::Failed if has_exiting_build(snapshot) => {
            Outlook::Confirming("waiting for the failed build's last error".to_owned())
        }
        Outlook::Undecided(state) if has_new_build(snapshot) => Outlook::Confirming(state),
        outlook => outlook,
    }
}

fn of_findings(snapshot: &Snapshot, diagnosis: &Diagnosis, until_final: bool) -> Outlook {
    let is_passing =
        |finding: &Finding| may_clear(snapshot, finding) || until_final && has_retries_left(snapshot, finding);
    let lasting: Vec<&Finding> = diagnosis.findings.iter().filter(|finding| !is_passing(finding)).collect();
    let has_failed = diagnosis.roots.iter().any(|(_, health)| *health == Health::Failed);
    let overdue = lasting.iter().filter(|finding| !is_in_grace(snapshot, finding));
    let Some(lacks) = overdue.map(|finding| Lack::of(finding)).collect::<Option<Vec<Lack>>>().filter(|_| !has_failed)
    else {
        return Outlook::Failed;
    };
    if let Some(finding) = lasting.first().copied().or(diagnosis.findings.first()) {
        let state = format!("{}: {} [{}]", some_of(&finding.subjects, 1), finding.summary, finding.cause);
        return match (lacks.is_empty(), lasting.is_empty()) {
            (false, _) => Outlook::Lacking(state, lacks),
            (true, false) => Outlook::Confirming(state),
            (true, true) => Outlook::Undecided(state),
        };
    }
    let (held, others): (Vec<_>, Vec<_>) =
        diagnosis.roots.iter().partition(|(root, _)| is_suspended_by_hand(snapshot, root));
    // In a sweep, the others get to end first.
    let is_alone = others.iter().all(|(_, health)| matches!(health, Health::Succeeded | Health::Ready));
    if let Some((root, _)) = held.iter().find(|(root, _)| is_alone || snapshot.selection.names(root)) {
        return Outlook::Held(format!("{root} is suspended, and no queue is going to resume it"));
    }
    let unfinished = diagnosis.roots.iter().filter_map(|(root, health)| match health {
        Health::InProgress(doing) => Some(format!("{root} is {doing}")),
        Health::Failing => Some(format!("{root} is retrying")),
        _ => None,
    });
    let unseen = diagnosis.gaps.iter().filter(|gap| gap.affects_verdict).map(|gap| gap.what.clone());
    let open: Vec<String> = unfinished.chain(unseen).collect();
    if !open.is_empty() {
        return Outlook::Undecided(some_of(open, 2));
    }
    let selected =
        |subject: &Subject| snapshot.pod(&subject.namespace, &subject.name).filter(|_| subject.kind == Kind::POD);
    let doubt = |pod: &Pod| {
        let is_new = || has_just_started(snapshot, pod).then(|| format!("{} has just started", pod.subject()));
        unproven_restart(snapshot, pod).or_else(is_new)
    };
    diagnosis.passed.iter().filter_map(selected).find_map(doubt).map_or(Outlook::Reached, Outlook::Confirming)
}

pub fn may_clear(snapshot: &Snapshot, finding: &Finding) -> bool {
    let is_retried = |subject: &Subject| {
        let pod = snapshot.pod(&subject.namespace, &subject.name).filter(|_| subject.kind == Kind::POD);
        let job = pod.map_or_else(|| snapshot.object(subject), |pod| snapshot.owner(&pod.metadata));
        // One unexplained exit proves little while the kubelet is about to start the container again.
        let is_first_crash = finding.cause.wait == WaitPolicy::ForRestart
            && finding.exit.as_ref().is_some_and(|exit| exit.restarts == 0);
        let will_restart = pod.is_some_and(|pod| !pod.is_finished() && restart_policy(pod, finding) != "Never");
        // A workflow may retry a step, or go on without it, and only its own phase tells.
        let is_step = |owner: &Object| owner.is(Kind::WORKFLOW) && !snapshot.selection.names(subject);
        (is_first_crash && will_restart)
            || job.is_some_and(is_step) && (finding.exit.is_some() || pod.is_some_and(Pod::is_finished))
            || snapshot.object(subject).is_some_and(|it| it.is(Kind::WORKFLOW)) && finding.cause.stage > Stage::Start
            || job.is_some_and(|job| ignores_exit(job, finding) || has_later_run(snapshot, job))
    };
    // A probe that cannot pass will not pass later either.
    let is_hopeless = finding.cause == NOT_READY && matches!(finding.retry, Retry::Futile(_));
    finding.is_transient()
        || (finding.cause.wait == WaitPolicy::UntilDeadline && !is_hopeless)
        || (!finding.subjects.is_empty() && finding.subjects.iter().all(is_retried))
}

/// Whether the failure used up one try, and the pod's owner or its kubelet has another.
fn has_retries_left(snapshot: &Snapshot, finding: &Finding) -> bool {
    let is_retried = |subject: &Subject| {
        let pod = snapshot.pod(&subject.namespace, &subject.name).filter(|_| subject.kind == Kind::POD);
        let Some(meta) = snapshot.meta(subject) else { return false };
        let owners: Vec<&Object> = snapshot.object(subject).into_iter().chain(snapshot.owners(meta)).collect();
        let has_run = finding.exit.is_some() || pod.is_some_and(Pod::is_finished);
        match owners.iter().rfind(|owner| is_run(owner.kind())) {
            Some(run) => {
                has_run
                    && !phase(run).has_ended()
                    && !(pod.is_some_and(Pod::is_finished) && snapshot.selection.names(subject))
            }
            // The kubelet restarts a server for ever, so only a cause that may pass is waited out, and only until the
            // rollout's own deadline.
            None => {
                let is_overdue = |owner: &&Object| owner.condition("Progressing").is_some_and(|it| it.is_false());
                let will_restart = pod.is_some_and(|pod| !pod.is_finished() && restart_policy(pod, finding) != "Never");
                has_run
                    && will_restart
                    && finding.cause.wait == WaitPolicy::ForRestart
                    && !owners.iter().any(is_overdue)
            }
        }
    };
    !finding.subjects.is_empty() && finding.subjects.iter().all(is_retried)
}

/// A queue that has suspended a run labels it, or keeps a Workload for it.
fn is_suspended_by_hand(snapshot: &Snapshot, root: &Subject) -> bool {
    snapshot.object(root).is_some_and(|run| {
        is_run(run.kind())
            && is_suspended(run)
            && !phase(run).has_ended()
            && run.metadata.owner().is_none_or(|owner| owner.kind() == Kind::CRON_JOB)
            && run.metadata.labels.keys().all(|key| !key.contains("queue"))
            && snapshot.child_objects(run).all(|child| !child.is(Kind::KUEUE_WORKLOAD))
            && snapshot.gaps.iter().all(|gap| !gap.what.contains(Kind::KUEUE_WORKLOAD.group))
    })
}

/// A container's own policy overrides its pod's.
fn restart_policy<'p>(pod: &'p Pod, finding: &Finding) -> &'p str {
    let container = finding.failed_container.as_ref().and_then(|name| pod.spec.container(name));
    container.map(|it| &it.restart_policy).filter(|own| !own.is_empty()).unwrap_or(&pod.spec.restart_policy)
}

/// The Job's author has declared this exit code to be worth another try.
fn ignores_exit(job: &Object, finding: &Finding) -> bool {
    let Some(code) = finding.exit.as_ref().map(|exit| exit.code) else { return false };
    let rules = job.at("/spec/podFailurePolicy/rules").and_then(Value::as_array).into_iter().flatten();
    let mut applying = rules.filter(|rule| {
        let codes = &rule["onExitCodes"];
        codes["values"].as_array().is_some_and(|values| values.contains(&code.into()) == (codes["operator"] == "In"))
    });
    applying.next().is_some_and(|rule| rule["action"] == "Ignore")
}

/// A wait for a CronJob is a wait for its latest run.
fn has_later_run(snapshot: &Snapshot, job: &Object) -> bool {
    let schedule = snapshot
        .owner(&job.metadata)
        .filter(|owner| owner.is(Kind::CRON_JOB) && !snapshot.selection.names(&job.subject()));
    schedule
        .into_iter()
        .flat_map(|schedule| snapshot.child_objects(schedule))
        .any(|run| run.metadata.creation_timestamp > job.metadata.creation_timestamp)
}

/// Whether something outside the pod may be about to make room for it.
pub fn is_in_grace(snapshot: &Snapshot, finding: &Finding) -> bool {
    let grace = match finding.cause.wait {
        WaitPolicy::ForAutoscaler => AUTOSCALER_GRACE,
        WaitPolicy::ForProvisioner => PROVISIONER_GRACE,
        WaitPolicy::IfTransient | WaitPolicy::ForRestart | WaitPolicy::UntilDeadline => return false,
    };
    let created = |subject: &Subject| match snapshot.object(subject) {
        Some(object) => object.metadata.creation_timestamp,
        None => snapshot.pod(&subject.namespace, &subject.name)?.metadata.creation_timestamp,
    };
    finding.subjects.iter().any(|subject| snapshot.age(created(subject)).is_some_and(|age| age < grace))
}

fn has_just_started(snapshot: &Snapshot, pod: &Pod) -> bool {
    let is_unprobed = |name: &str| pod.spec.container(name).is_some_and(|spec| spec.readiness_probe.is_none());
    let unprobed = pod.status.container_statuses.iter().filter(|status| is_unprobed(&status.name));
    unprobed.filter_map(|status| snapshot.age(status.state.running.as_ref()?.started_at)).any(|up| up < MIN_UPTIME)
}

fn named(snapshot: &Snapshot) -> impl Iterator<Item = (Subject, &Meta)> {
    let selection = &snapshot.selection;
    let pods = snapshot.pods.iter().map(|pod| (Kind::POD, &pod.metadata));
    let objects = snapshot.objects.iter().map(|object| (object.kind(), &object.metadata));
    let is_selected = |(kind, meta): &(Kind, &Meta)| {
        selection.selects(*kind, meta)
            || selection.selects(any_group_kind(), meta) && group_kinds().any(|it| it == *kind)
    };
    let named = pods.chain(objects).filter(|_| selection.names_objects()).filter(is_selected);
    named.map(|(kind, meta)| (Subject::new(kind, &meta.namespace, &meta.name), meta))
}

/// A named object that is on its way out. A pod that is stopped can exit with 0, which is no success.
pub fn being_deleted(snapshot: &Snapshot) -> Option<Subject> {
    let is_done = |subject: &Subject| snapshot.object(subject).is_some_and(|run| phase(run) == Phase::Succeeded);
    named(snapshot)
        .find(|(subject, meta)| meta.deletion_timestamp.is_some() && !is_done(subject))
        .map(|(subject, _)| subject)
}

/// A named object that was deleted and created again between two looks.
pub fn replaced(before: &Snapshot, after: &Snapshot) -> Option<Subject> {
    let is_new = |(subject, meta): &(Subject, &Meta)| {
        named(before).any(|(earlier, old)| earlier == *subject && old.uid != meta.uid)
    };
    named(after).find(is_new).map(|(subject, _)| subject)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::snapshot::{ClusterData, Selection};

    #[test]
    fn any_schedulers_group_is_seen_to_be_replaced() {
        let with_uid = |uid: &str| {
            let group = json!({"apiVersion": "scheduling.x-k8s.io/v1alpha1", "kind": "PodGroup",
                "metadata": {"namespace": "ml", "name": "train", "uid": uid}});
            let objects = vec![serde_json::from_value(group).unwrap()];
            let selection = Selection::of(&Subject::new(any_group_kind(), "ml", "train"));
            Snapshot::new(ClusterData { objects, selection, ..ClusterData::default() })
        };
        assert!(replaced(&with_uid("old"), &with_uid("new")).is_some());
        assert!(replaced(&with_uid("old"), &with_uid("old")).is_none());
    }
}
