//! Turns a snapshot into findings, without a client or a clock.

mod assessment;
mod container;
pub mod gangs;
mod order;
mod pod;
mod supersede;
mod sweep;
#[cfg(test)]
mod tests;
mod workloads;

pub use assessment::{Assessment, Health};
pub use supersede::has_outlived_failures;
pub use sweep::{Diagnosis, diagnose};
pub use workloads::{has_exiting_build, has_new_build, latest_build};

use self::supersede::Successors;
use crate::gang::Scheduling;
use crate::k8s::{Kind, Meta, Object, Pod, Subject};
use crate::snapshot::Snapshot;

/// Judges the pods and workloads of one snapshot, and shares the work that they have in common.
pub struct Analyzer<'a> {
    pub snapshot: &'a Snapshot,
    scheduling: Scheduling<'a>,
    successors: Successors<'a>,
}

impl<'a> Analyzer<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self { snapshot, scheduling: Scheduling::new(snapshot), successors: Successors::new(snapshot) }
    }

    pub fn pod(&self, pod: &Pod) -> Assessment {
        let mut assessment = pod::assess(self, pod);
        if !assessment.findings.is_empty() {
            assessment.superseded_by = self.successors.of_pod(pod);
        } else if assessment.gaps.iter().all(|gap| !gap.affects_verdict) {
            assessment.passed.push(pod.subject());
        }
        self.conclude(assessment, pod.subject(), &pod.metadata)
    }

    pub fn object(&self, object: &Object) -> Assessment {
        let mut assessment = workloads::assess(self, object);
        if !assessment.findings.is_empty() && assessment.superseded_by.is_none() {
            assessment.superseded_by = self.successors.of_object(object);
        }
        self.conclude(assessment, object.subject(), &object.metadata)
    }

    /// A finding that names no subject yet is about this pod or object itself.
    fn conclude(&self, mut assessment: Assessment, subject: Subject, meta: &Meta) -> Assessment {
        for finding in assessment.findings.iter_mut().filter(|finding| finding.subjects.is_empty()) {
            finding.subjects.push(subject.clone());
            let itself = (subject.kind != Kind::POD).then(|| subject.clone());
            finding.workload = self.snapshot.top_owner(meta).or(itself);
        }
        order::sort(self, &mut assessment.findings);
        assessment.covers.push(subject);
        assessment
    }
}
