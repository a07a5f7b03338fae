//! Judges workloads, by their pods and by what kept them from having any. A kind has a file here only if it needs
//! more than `generic` does.

mod build;
mod build_exit;
mod build_stream;
mod creation;
mod cron_job;
mod firing;
pub mod fragment;
mod generic;
mod job;
pub mod kueue_workload;
mod notebook_job;
mod operated;
mod refusal;
mod replicas;
mod rollout;
mod statement;
mod suspension;
mod tekton;
mod volcano_job;

pub use build::{ask_for_later_builds, latest_build, order as run_order};
pub use build_exit::has_exiting_build;
pub use build_stream::has_new_build;
pub use operated::{controllers, made_history};
pub use replicas::{has_all_replicas, is_old_revision};
pub use rollout::review as review_rollouts;

use super::{Analyzer, Assessment, Health};
use crate::k8s::{Kind, Object, Pod};
use crate::rules::Finding;
use crate::snapshot::{Need, Query, Snapshot};
use crate::workloads;

pub const FOR_DESCENDANTS: Need = Need::new("failures that only they show").affecting_verdict();

pub fn assess(analyzer: &Analyzer, object: &Object) -> Assessment {
    if workloads::is_suspended(object) {
        // Its queue knows it by its top owner.
        analyzer.snapshot.ask_for_owners(&object.metadata, true);
    }
    if !analyzer.snapshot.selection.is_unfiltered() {
        for &kind in workloads::row(object.kind()).children {
            analyzer.snapshot.ask(Query::Descendants { owner: object.subject(), kind }, FOR_DESCENDANTS);
        }
    }
    let mut assessment = match object.kind() {
        Kind::KUEUE_WORKLOAD => kueue_workload::assess(analyzer, object),
        Kind::JOB => job::assess(analyzer, object),
        Kind::CRON_JOB => cron_job::assess(analyzer, object),
        Kind::DEPLOYMENT | Kind::REPLICA_SET | Kind::STATEFUL_SET | Kind::DAEMON_SET => {
            replicas::assess(analyzer, object)
        }
        Kind::NOTEBOOK_JOB => notebook_job::assess(analyzer, object),
        Kind::BUILD => build::assess(analyzer, object),
        Kind::BUILD_CONFIG => build::assess_config(analyzer, object),
        Kind::PIPELINE_RUN | Kind::TASK_RUN => tekton::assess(analyzer, object),
        Kind::VOLCANO_JOB => volcano_job::assess(analyzer, object),
        kind if workloads::is_operated(kind) => operated::assess(analyzer, object),
        _ => generic::assess(analyzer, object),
    };
    suspension::add_queue_findings(analyzer, object, &mut assessment);
    assessment.gaps.extend(super::unseen::of_described_object(analyzer.snapshot, object, &assessment));
    assessment
}

/// Everything that `owner` owns, taken together. The health only says whether any of it is failing.
fn assess_children(analyzer: &Analyzer, owner: &Object) -> Assessment {
    let snapshot = analyzer.snapshot;
    let mut whole = Assessment::new(Health::in_progress("running"));
    // What a built-in workload owns besides, such as its revisions, is no part of how it stands.
    let is_generic = !workloads::has_row(owner.kind());
    let is_part = |child: &&Object| {
        let has_children =
            || snapshot.child_pods(child).next().is_some() || snapshot.child_objects(child).next().is_some();
        workloads::has_row(child.kind())
            || is_generic && workloads::is_judged(child, has_children())
            || owner.is(Kind::APP_WRAPPER) && workloads::is_workload(child.kind())
    };
    snapshot.child_objects(owner).filter(is_part).for_each(|child| whole.absorb(analyzer.object(child)));
    snapshot.child_pods(owner).for_each(|pod| whole.absorb(analyzer.pod(pod)));
    if !whole.findings.is_empty() {
        whole.health = Health::Failing;
    }
    whole
}

/// The containers whose exits only follow from another container's failure.
pub fn skipped_steps(pod: &Pod) -> Vec<&str> {
    [tekton::skipped_steps(pod), operated::stopped_with_step(pod)].concat()
}

/// A run that has succeeded, whatever its parts went through on the way.
fn as_succeeded(mut assessment: Assessment) -> Assessment {
    assessment.make_history();
    Assessment { health: Health::Succeeded, ..assessment }
}

/// Makes a finding that has no subject yet one about `object`.
pub fn attribute(snapshot: &Snapshot, object: &Object, finding: &mut Finding) {
    if finding.subjects.is_empty() {
        finding.subjects.push(object.subject());
        finding.workload = snapshot.top_owner(&object.metadata).or_else(|| Some(object.subject()));
    }
}
