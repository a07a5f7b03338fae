//! Tells a failure that still matters from one that a replacement or a later run has made history.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use jiff::Timestamp;

use super::deletion::is_overdue;
use super::workloads::{
    FOR_DESCENDANTS, ask_for_later_builds, controllers, has_all_replicas, is_old_revision, made_history, run_order,
};
use crate::k8s::{Kind, Meta, Object, Pod, Subject};
use crate::snapshot::{Query, Snapshot};
use crate::workloads::{Phase, is_operated, phase};

/// Pods of one lineage stand in for each other: their owner, and the index or node that they serve.
type Lineage = (Subject, String);

#[derive(Default)]
struct Newest<'a> {
    created: Option<Timestamp>,
    /// The newest pod that is Ready or has succeeded.
    sound: Option<&'a Pod>,
}

pub struct Replacements<'a> {
    snapshot: &'a Snapshot,
    newest: OnceCell<HashMap<Lineage, Newest<'a>>>,
    /// Of each CronJob or BuildConfig, the runs that succeeded and are later than all listed before them.
    successes: RefCell<HashMap<Subject, Vec<&'a Object>>>,
}

impl<'a> Replacements<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self { snapshot, newest: OnceCell::new(), successes: RefCell::default() }
    }

    pub fn of_pod(&self, pod: &Pod) -> Option<String> {
        if is_overdue(self.snapshot, &pod.metadata) && self.snapshot.owners(&pod.metadata).any(waits_for_old_pods) {
            return None;
        }
        if let Some(why) = made_history(self.snapshot, &pod.metadata, Some(pod)) {
            return Some(why);
        }
        let is_over = pod.is_finished() || pod.metadata.deletion_timestamp.is_some();
        let by_owner = self.snapshot.owners(&pod.metadata).find_map(|owner| match owner.kind() {
            Kind::JOB if has_succeeded(owner) => Some(format!("{} has since completed", owner.subject())),
            Kind::REPLICA_SET if is_old_revision(self.snapshot, owner) => {
                Some("a newer revision is replacing it".to_owned())
            }
            _ if is_over && has_all_replicas(owner) => Some(format!("{} has all its replicas", owner.subject())),
            _ if pod.is_finished() && self.has_succeeded_over(owner, &pod.metadata) => {
                Some(format!("{} has since succeeded", owner.subject()))
            }
            _ => self.of_object(owner),
        });
        by_owner.or_else(|| {
            // Without an index, a Job's later pod may have done other work, and a failed Job shows that it did.
            let has_failed =
                |job: &Object| phase(job) == Phase::Failed && job.text("/spec/completionMode") != "Indexed";
            let is_replaceable = is_over && !self.snapshot.owner(&pod.metadata).is_some_and(has_failed);
            if is_replaceable {
                self.ask_for_replacements(pod);
            }
            let replacement = self.newest_in_lineage(pod).filter(|_| is_replaceable)?.sound?;
            follows(replacement.metadata.creation_timestamp, pod)
                .then(|| format!("{} has replaced it", replacement.subject()))
        })
    }

    /// A large sweep skips the healthy pods, but one of them may have replaced this one.
    fn ask_for_replacements(&self, pod: &Pod) {
        const COUNTS: [&str; 4] =
            ["/status/active", "/status/succeeded", "/status/readyReplicas", "/status/numberReady"];
        let owner = self.snapshot.owner(&pod.metadata).filter(|_| !self.snapshot.coverage.healthy_unread.is_empty());
        if let Some(owner) = owner.filter(|owner| COUNTS.iter().any(|count| owner.number(count) > Some(0))) {
            self.snapshot.ask(Query::Descendants { owner: owner.subject(), kind: Kind::POD }, FOR_DESCENDANTS);
        }
    }

    /// A CronJob's run, or a BuildConfig's, is history once a later one has succeeded.
    pub fn of_object(&self, object: &Object) -> Option<String> {
        ask_for_later_builds(self.snapshot, object);
        if let Some(later) = self.later_success(object, Kind::BUILD_CONFIG) {
            return Some(format!("the later {} succeeded", later.subject()));
        }
        if let Some(why) = made_history(self.snapshot, &object.metadata, None) {
            return Some(why);
        }
        let owner = self.snapshot.owner(&object.metadata)?;
        if phase(object) == Phase::Failed && self.has_succeeded_over(owner, &object.metadata) {
            return Some(format!("{} has since succeeded", owner.subject()));
        }
        let schedule = Some(owner).filter(|owner| owner.is(Kind::CRON_JOB))?;
        let later = self.later_success(object, Kind::CRON_JOB);
        // Successful runs are pruned, but the CronJob remembers when the last one ended.
        let failed_at =
            object.condition("Failed").filter(|it| it.is_true()).and_then(|failed| failed.last_transition_time);
        let is_outlived = failed_at.is_some() && schedule.read::<Timestamp>("/status/lastSuccessfulTime") > failed_at;
        later
            .map(|run| format!("the later {} succeeded", run.subject()))
            .or_else(|| is_outlived.then(|| "a later run succeeded".to_owned()))
    }

    fn later_success(&self, run: &Object, owner_kind: Kind) -> Option<&'a Object> {
        let owner = self.snapshot.owner(&run.metadata).filter(|owner| owner.is(owner_kind))?;
        let mut known = self.successes.borrow_mut();
        let successes = known.entry(owner.subject()).or_insert_with(|| {
            let mut successes: Vec<&Object> =
                self.snapshot.child_objects(owner).filter(|it| has_succeeded(it)).collect();
            successes.dedup_by(|next, kept| run_order(next) <= run_order(kept));
            successes
        });
        successes.get(successes.partition_point(|it| run_order(it) <= run_order(run))).copied()
    }

    /// `made_history` decides what the success of an operator's kind excuses.
    fn has_succeeded_over(&self, owner: &Object, below: &Meta) -> bool {
        has_succeeded(owner)
            && !is_operated(owner.kind())
            && controllers(self.snapshot, below).any(|it| std::ptr::eq(it, owner))
    }

    /// Whether its owner has already tried again, with whatever result.
    pub fn has_later_attempt(&self, pod: &Pod) -> bool {
        pod.is_finished() && self.newest_in_lineage(pod).is_some_and(|newest| follows(newest.created, pod))
    }

    fn newest_in_lineage(&self, pod: &Pod) -> Option<&Newest<'a>> {
        let lineage = lineage_of(pod)?;
        let newest = self.newest.get_or_init(|| {
            let mut newest: HashMap<Lineage, Newest> = HashMap::new();
            for (lineage, pod) in self.snapshot.pods.iter().filter_map(|pod| Some((lineage_of(pod)?, pod))) {
                let (entry, created) = (newest.entry(lineage).or_default(), pod.metadata.creation_timestamp);
                entry.created = entry.created.max(created);
                let is_sound =
                    (pod.is_ready() && pod.metadata.deletion_timestamp.is_none()) || pod.status.phase == "Succeeded";
                if is_sound && entry.sound.is_none_or(|sound| sound.metadata.creation_timestamp < created) {
                    entry.sound = Some(pod);
                }
            }
            newest
        });
        newest.get(&lineage)
    }
}

/// The pods of other owners, such as a workflow's steps, are not replacements for each other.
fn lineage_of(pod: &Pod) -> Option<Lineage> {
    let owner = pod.metadata.owner()?.subject(&pod.metadata.namespace);
    let place = match owner.kind {
        Kind::JOB => pod.metadata.annotation("batch.kubernetes.io/job-completion-index").unwrap_or_default(),
        Kind::REPLICA_SET => "",
        Kind::DAEMON_SET => &pod.spec.node_name,
        _ => return None,
    };
    Some((owner, place.to_owned()))
}

/// Whether a pod created at `created` came after `failed` ended, instead of running beside it.
fn follows(created: Option<Timestamp>, failed: &Pod) -> bool {
    let exits = failed.status.all_containers().filter_map(|status| status.state.terminated.as_ref()?.finished_at);
    let marked = failed.status.condition("DisruptionTarget").and_then(|mark| mark.last_transition_time);
    created > failed.metadata.creation_timestamp && created >= marked.into_iter().chain(exits.max()).min()
}

/// Whether a pod that does not go holds `owner` up.
fn waits_for_old_pods(owner: &Object) -> bool {
    owner.metadata.deletion_timestamp.is_some()
        || owner.text("/spec/strategy/type") == "Recreate"
            && owner.number("/status/replicas").unwrap_or(0) == 0
            && !has_all_replicas(owner)
}

fn has_succeeded(run: &Object) -> bool {
    phase(run) == Phase::Succeeded
}

/// Whether the owner's own status makes history of every pod of it that has ended.
pub fn is_succeeded_or_fully_ready(owner: &Object) -> bool {
    has_succeeded(owner) || has_all_replicas(owner)
}
