//! What a workload's revisions add to its failures: what changed, how to go back, and a rollout that cannot go on.

mod bearing;
mod history;
pub(super) mod paused;
mod regression;
mod stale_pod;
mod track_record;

use std::collections::{HashMap, HashSet};

use self::history::History;
use crate::k8s::{Kind, Subject};
use crate::rules::Finding;
use crate::rules::causes::rollout::STALE_POD;
use crate::snapshot::Snapshot;

pub const REVISION: &str = "deployment.kubernetes.io/revision";

/// Adds to each finding what its workload's revisions tell. A second call changes nothing.
pub fn review(snapshot: &Snapshot, findings: &mut [Finding]) {
    let failing: HashSet<Subject> = findings.iter().flat_map(|finding| finding.subjects.clone()).collect();
    let mut histories: HashMap<Subject, Option<History>> = HashMap::new();
    for finding in findings.iter_mut().filter(|finding| finding.change.is_none() && finding.cause != STALE_POD) {
        let Some(subject) = finding.subjects.first().cloned() else { continue };
        let Some(workload) = revised_workload(snapshot, &subject) else { continue };
        if !bearing::may_lie_in_template(finding, &workload) {
            continue;
        }
        let history =
            histories.entry(workload).or_insert_with_key(|workload| History::of(snapshot, workload, &failing));
        let Some(history) = history else { continue };
        match history.revision_of(&subject) {
            Some(revision) if history.is_current(revision) => regression::explain(history, finding),
            Some(revision) => stale_pod::explain(history, revision, finding),
            None => {}
        }
    }
}

/// The Deployment, StatefulSet or DaemonSet that `subject` is or belongs to.
fn revised_workload(snapshot: &Snapshot, subject: &Subject) -> Option<Subject> {
    let owner = |child: &Subject| Some(snapshot.meta(child)?.owner()?.subject(&child.namespace));
    let mut chain = std::iter::successors(Some(subject.clone()), owner).take(3);
    let top = chain.find(|link| !matches!(link.kind, Kind::POD | Kind::REPLICA_SET))?;
    matches!(top.kind, Kind::DEPLOYMENT | Kind::STATEFUL_SET | Kind::DAEMON_SET).then_some(top)
}
