//! Turns a snapshot into findings, without a client or a clock.

mod assessment;
mod claims;
mod container;
mod deletion;
mod fragments;
pub mod gangs;
mod links;
mod log_sample;
mod nodes;
mod order;
mod pod;
mod ranks;
mod supersede;
mod sweep;
#[cfg(test)]
mod tests;
mod unseen;
mod workloads;

pub use assessment::{Assessment, Health};
pub use container::{time_to_outlive, unproven_restart};
pub use fragments::{failing_part, names_cause};
pub use links::listening;
pub use sweep::{Diagnosis, diagnose};
pub use workloads::{FOR_DESCENDANTS, has_exiting_build, has_new_build, latest_build};

use self::links::Links;
use self::ranks::Ranks;
use self::supersede::{Replacements, is_succeeded_or_fully_ready};
use crate::gang::Scheduling;
use crate::k8s::{Event, Kind, Meta, Node, Object, Pod, Subject, is_plainly_healthy};
use crate::rules::Finding;
use crate::snapshot::{FOR_EVENTS, Snapshot};

/// Judges the pods and workloads of one snapshot, and shares the work that they have in common.
pub struct Analyzer<'a> {
    pub snapshot: &'a Snapshot,
    scheduling: Scheduling<'a>,
    replacements: Replacements<'a>,
    links: Links<'a>,
    ranks: Ranks<'a>,
}

impl<'a> Analyzer<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self {
            snapshot,
            scheduling: Scheduling::new(snapshot),
            replacements: Replacements::new(snapshot),
            links: Links::new(snapshot),
            ranks: Ranks::default(),
        }
    }

    pub fn pod(&self, pod: &Pod) -> Assessment {
        let mut assessment = self.pod_alone(pod);
        ranks::follow(self, pod, &mut assessment);
        assessment
    }

    /// Without a look at the other ranks of its job.
    fn pod_alone(&self, pod: &Pod) -> Assessment {
        if !is_plainly_healthy(pod) {
            self.snapshot.ask_for_owners(&pod.metadata, true);
        }
        let mut assessment = pod::assess(self, pod);
        ranks::hung::check(self, pod, &mut assessment);
        deletion::check_pod(self, pod, &mut assessment);
        nodes::check_pod(self, pod, &mut assessment);
        fragments::check_pod(self, pod, &mut assessment);
        if !assessment.findings.is_empty() {
            assessment.superseded_by = self.replacements.of_pod(pod);
        }
        // Today's objects say nothing of why a call failed long ago.
        if assessment.superseded_by.is_none() || self.snapshot.selection.names(&pod.subject()) {
            links::follow(self, pod, &mut assessment);
        }
        if assessment.findings.is_empty() && assessment.gaps.iter().all(|gap| !gap.affects_verdict) {
            assessment.passed.push(pod.subject());
        }
        self.conclude(assessment, pod.subject(), &pod.metadata)
    }

    pub fn object(&self, object: &Object) -> Assessment {
        let mut assessment = match object.kind() {
            _ if self.snapshot.fragment(&object.subject()).is_some() => workloads::fragment::assess(self, object),
            Kind::SERVICE => links::assess_service(self, object),
            Kind::PVC => claims::assess(self, object),
            _ => workloads::assess(self, object),
        };
        deletion::check_object(self, object, &mut assessment);
        assessment.gaps.extend(unseen::of_object(self.snapshot, object, &assessment));
        self.snapshot.ask_for_owners(&object.metadata, !assessment.findings.is_empty());
        if !assessment.findings.is_empty() && assessment.superseded_by.is_none() {
            assessment.superseded_by = self.replacements.of_object(object);
        }
        self.conclude(assessment, object.subject(), &object.metadata)
    }

    pub fn node(&self, node: &Node) -> Assessment {
        self.conclude(nodes::assess(self, node), node.subject(), &node.metadata)
    }

    /// Without its events, an owner that cannot create pods looks like one that is about to.
    fn owner_events(&self, owner: &Object) -> Vec<&'a Event> {
        let need = (!is_succeeded_or_fully_ready(owner)).then_some(FOR_EVENTS.affecting_verdict());
        self.snapshot.events_for(&owner.subject(), &owner.metadata.uid, need)
    }

    fn name_culprit(&self, finding: &mut Finding) {
        let Some(subject) = finding.subjects.first().filter(|_| finding.culprit.is_none() && finding.root.is_none())
        else {
            return;
        };
        let pod = self.snapshot.pod(&subject.namespace, &subject.name).filter(|_| subject.kind == Kind::POD);
        let (workload, container) = (finding.workload.as_ref().unwrap_or(subject), finding.failed_container.as_deref());
        finding.culprit = finding.cause.at_fault.resolve(self.snapshot, workload, pod, container);
    }

    /// A finding that names no subject yet is about this pod or object itself.
    fn conclude(&self, mut assessment: Assessment, subject: Subject, meta: &Meta) -> Assessment {
        for finding in assessment.findings.iter_mut().filter(|finding| finding.subjects.is_empty()) {
            finding.subjects.push(subject.clone());
            let itself = (subject.kind != Kind::POD).then(|| subject.clone());
            finding.workload = self.snapshot.top_owner(meta).or(itself);
        }
        assessment.findings.iter_mut().for_each(|finding| self.name_culprit(finding));
        order::sort(self, &mut assessment.findings);
        assessment.covers.push(subject);
        assessment
    }
}
