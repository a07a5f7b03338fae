//! Pods that no node will take.

use super::{Cause, Retry};
use crate::diagnose::Finding;
use crate::gang::check::Blame;
use crate::gang::message::Statement;
use crate::gang::verdict::Verdict;
use crate::model::Pod;
use crate::snapshot::Snapshot;

pub const ALL: &[Cause] = &[INSUFFICIENT_RESOURCES, FRAGMENTED, TAINT, AFFINITY, CORDONED, HOST_PORT];

pub const INSUFFICIENT_RESOURCES: Cause = Cause {
    id: "schedule.insufficient-resources",
    reason: "Unschedulable",
    meaning: "No eligible node has room for the pod's requests.",
    retry: Retry::Futile("the scheduler keeps trying by itself"),
    remedy: "Lower the request, free room, or add a node.",
};

pub const FRAGMENTED: Cause = Cause {
    id: "schedule.fragmented",
    reason: "Unschedulable",
    meaning: "The pod fits an empty eligible node and enough is free in total, but on no one node.",
    retry: Retry::Futile("the scheduler keeps trying by itself"),
    remedy: "Free room on one node, or add a node.",
};

pub const TAINT: Cause = Cause {
    id: "schedule.taint",
    reason: "Unschedulable",
    meaning: "The nodes that could take the pod have a taint that it does not tolerate.",
    retry: Retry::Futile("the taint still keeps it off"),
    remedy: "Tolerate the taint, if those nodes are meant for this work.",
};

pub const AFFINITY: Cause = Cause {
    id: "schedule.affinity",
    reason: "Unschedulable",
    meaning: "A node selector, an affinity rule or a spread constraint rules out every node.",
    retry: Retry::Futile("the same rule excludes the same nodes"),
    remedy: "Correct the rule, or label a node.",
};

pub const CORDONED: Cause = Cause {
    id: "schedule.cordoned",
    reason: "Unschedulable",
    meaning: "The nodes that could take the pod are cordoned.",
    retry: Retry::Futile("the pod is scheduled by itself once a node is uncordoned"),
    remedy: "Uncordon a node.",
};

pub const HOST_PORT: Cause = Cause {
    id: "schedule.host-port",
    reason: "Unschedulable",
    meaning: "Another pod has the pod's host port on every node that could take it.",
    retry: Retry::Futile("the port is still taken"),
    remedy: "Drop or change the hostPort, or stop the pod that has it.",
};

/// Explains pending pods.
pub struct Scheduling<'a> {
    snapshot: &'a Snapshot,
}

impl<'a> Scheduling<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self { snapshot }
    }

    /// Empty while the scheduler has no verdict, and for a gated pod.
    pub fn findings(&self, pod: &Pod) -> Vec<Finding> {
        let Some(Verdict { quote, message }) = Verdict::on(pod, self.snapshot) else { return Vec::new() };
        if !matches!(message.statement, Statement::NoNode | Statement::Unknown) {
            return Vec::new();
        }
        let blame = Blame::of(&message, &quote.text, &pod.spec);
        let cause = blame.cause();
        let mut finding = Finding::new(cause, format!("no node takes the pod: {}", blame.reasons.join(", ")));
        finding.reason = "Unschedulable".to_owned();
        if !blame.is_sole {
            finding = finding.likely();
        }
        let events = self.snapshot.events_of(&pod.subject(), &pod.metadata.uid);
        let is_scaling = events.iter().any(|event| matches!(event.reason.as_str(), "TriggeredScaleUp" | "Nominated"));
        if is_scaling || !pod.status.nominated_node_name.is_empty() {
            finding = Finding { should_retry: false, ..finding.retry(Retry::Helps("room is being made for it")) };
        }
        vec![finding.quoting(quote.clone()).advise(cause.remedy)]
    }
}
