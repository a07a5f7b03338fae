//! Why one claim has no volume, to be told of the claim or of the pods that need it.

use super::UNBOUND_CLAIM;
use crate::k8s::Subject;
use crate::rules::{Culprit, Finding, Retry};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Prospect {
    /// It takes a change.
    Stuck,
    UnderWay,
    /// It is bound, as it should be, only once its first pod gets a node.
    AwaitsPod,
}

#[derive(Clone, Debug)]
pub struct Unbound {
    pub claim: Subject,
    pub prospect: Prospect,
    /// Its summary completes "the claim ...".
    pub finding: Finding,
}

impl Unbound {
    /// `state` completes "the claim ...".
    pub fn stuck(claim: &Subject, state: impl Into<String>) -> Self {
        let finding = Finding::new(UNBOUND_CLAIM, state).blaming(Culprit::new(claim.clone()));
        Self { claim: claim.clone(), prospect: Prospect::Stuck, finding }
    }

    pub fn under_way(claim: &Subject, state: impl Into<String>) -> Self {
        let waiting = |finding: Finding| finding.retry(Retry::Wait("the volume is still being provisioned"));
        Self { prospect: Prospect::UnderWay, ..Self::stuck(claim, state).with(waiting) }
    }

    pub fn awaiting_pod(claim: &Subject) -> Self {
        Self { prospect: Prospect::AwaitsPod, ..Self::stuck(claim, "waits for its first pod to get a node") }
    }

    /// Sets the detail, and with it the field of the claim that must change.
    pub fn because(self, detail: &'static str) -> Self {
        let field = match detail {
            "storage-class" | "provisioner" => Some("spec.storageClassName"),
            "capacity" => Some("spec.resources.requests.storage"),
            "access-mode" => Some("spec.accessModes"),
            "selector" => Some("spec.selector"),
            _ => None,
        };
        field.into_iter().fold(self.with(|finding| finding.detail(detail)), Self::in_field)
    }

    pub fn in_field(self, field: &str) -> Self {
        let culprit = Culprit::in_field(self.claim.clone(), field);
        self.with(|finding| finding.blaming(culprit))
    }

    pub fn with(self, change: impl FnOnce(Finding) -> Finding) -> Self {
        Self { finding: change(self.finding), ..self }
    }

    pub fn likely_unless(self, is_proven: bool) -> Self {
        if is_proven { self } else { self.with(Finding::likely) }
    }

    pub fn of_claim(self) -> Finding {
        let mut finding = Finding { summary: format!("the claim {}", self.finding.summary), ..self.finding };
        if !finding.is_transient() {
            finding = finding.retry(Retry::Futile("Kubernetes keeps trying to bind it"));
        }
        Finding { reason: "Pending".to_owned(), should_retry: false, ..finding.about(self.claim) }
    }

    /// `needs` is the start of the sentence, such as "the pod needs".
    pub fn of_pods(self, needs: &str) -> Finding {
        Finding {
            summary: format!("{needs} claim {}, which {}", self.claim.name, self.finding.summary),
            ..self.finding
        }
    }
}
