//! Judges workloads, one file a kind: by their pods, and by what kept them from having any.

mod build;
mod build_exit;
mod build_stream;
mod creation;
mod cron_job;
mod job;
mod notebook_job;
mod replicas;
mod tekton;
mod volcano_job;

pub use build::{later_success, latest_build};
pub use build_exit::has_exiting_build;
pub use build_stream::has_new_build;
pub use job::is_complete;
pub use replicas::{has_all_replicas, is_old_revision};
pub use tekton::skipped_steps;

use super::{Analyzer, Assessment, Health};
use crate::k8s::{Kind, Object};

pub fn assess(analyzer: &Analyzer, object: &Object) -> Assessment {
    match object.known_kind() {
        Some(Kind::JOB) => job::assess(analyzer, object),
        Some(Kind::CRON_JOB) => cron_job::assess(analyzer, object),
        Some(Kind::DEPLOYMENT | Kind::REPLICA_SET | Kind::STATEFUL_SET | Kind::DAEMON_SET) => {
            replicas::assess(analyzer, object)
        }
        Some(Kind::NOTEBOOK_JOB) => notebook_job::assess(analyzer, object),
        Some(Kind::BUILD) => build::assess(analyzer, object),
        Some(Kind::BUILD_CONFIG) => build::assess_config(analyzer, object),
        Some(Kind::PIPELINE_RUN | Kind::TASK_RUN) => tekton::assess(analyzer, object),
        Some(Kind::VOLCANO_JOB) => volcano_job::assess(analyzer, object),
        _ => parts(analyzer, object),
    }
}

/// Everything that `owner` owns, taken together. The health only says whether any of it is failing.
fn parts(analyzer: &Analyzer, owner: &Object) -> Assessment {
    let snapshot = analyzer.snapshot;
    let mut whole = Assessment::new(Health::in_progress("running"));
    let is_workload = |child: &&Object| child.known_kind().is_some_and(|kind| Kind::WORKLOADS.contains(&kind));
    snapshot.child_objects(owner).filter(is_workload).for_each(|child| whole.absorb(analyzer.object(child)));
    snapshot.child_pods(owner).for_each(|pod| whole.absorb(analyzer.pod(pod)));
    if !whole.findings.is_empty() {
        whole.health = Health::Failing;
    }
    whole
}

/// A run that has succeeded, whatever its parts went through on the way.
fn settled(mut assessment: Assessment) -> Assessment {
    assessment.make_history();
    Assessment { health: Health::Succeeded, ..assessment }
}
