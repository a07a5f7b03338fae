//! What the operations on one workload work with: the cluster, the target and its journal.

use std::cell::RefCell;

use super::annotations::AnnotationWriter;
use super::journal::{Journal, Pending};
use super::permissions::Permissions;
use super::session::Session;
use crate::cluster::{ApiError, Cluster};
use crate::k8s::{Manifest, Subject};
use crate::recovery::Strategy;
use crate::recovery::decision::{Action, RecoveryTarget, Vacancies};
use crate::strategy::Refusal;

pub struct Context<'a> {
    pub session: &'a Session<'a>,
    pub cluster: &'a Cluster,
    pub annotations: &'a AnnotationWriter<'a>,
    pub permissions: Permissions<'a>,
    pub target: RecoveryTarget,
    /// Held from the first write on.
    pub journal: Option<Journal>,
    /// The UIDs of the pods and successors that this run has created, or has had an owner create.
    pub created: Vec<String>,
    /// The places of the replicas that the last attempt deleted.
    pub vacancies: Option<Vacancies>,
    /// The strategy that the workload runs under, which heads each step.
    pub strategy: Strategy,
    /// The last thing that [`Self::say_once`] said.
    pub status: RefCell<String>,
}

impl<'a> Context<'a> {
    pub fn new(session: &'a Session<'a>, annotations: &'a AnnotationWriter<'a>, target: RecoveryTarget) -> Self {
        Self {
            session,
            cluster: session.cluster,
            annotations,
            permissions: Permissions::new(session.cluster, &target.workload.namespace),
            target,
            journal: None,
            created: Vec::new(),
            vacancies: None,
            strategy: Strategy::default(),
            status: RefCell::default(),
        }
    }

    pub async fn read(&self, subject: &Subject) -> Result<Option<Manifest>, ApiError> {
        self.cluster.get(subject.kind, &subject.namespace, &subject.name).await
    }

    pub fn say(&self, text: &str) {
        let strategy = self.pending().map_or(self.strategy, |pending| pending.history.strategy());
        self.session.environment.observer.step(&self.target.subject, strategy, text);
    }

    pub fn say_once(&self, text: &str) {
        if self.status.replace(text.to_owned()) != text {
            self.say(text);
        }
    }

    pub fn pending(&self) -> Option<&Pending> {
        self.journal.as_ref()?.record.pending.as_ref()
    }

    /// A pod or a build as the journal has it.
    pub fn saved(&self, uid: &str) -> Option<&Manifest> {
        self.journal.as_ref()?.record.saved.iter().map(|saved| &saved.manifest).find(|saved| saved.meta.uid == uid)
    }

    /// Whether a pod may have been deleted and not yet created again.
    pub fn may_have_deleted_pod(&self) -> bool {
        self.pending().is_some_and(|pending| matches!(pending.action, Action::Replace { .. }) && pending.delete_sent)
    }

    /// Returns once it is on the disk.
    pub fn set_pending(&mut self, pending: Option<Pending>) -> Result<(), Refusal> {
        let journal = self.journal.as_mut().ok_or_else(|| Refusal::new("nbv does not hold the journal"))?;
        (journal.record.target, journal.record.pending) = (self.target.clone(), pending);
        journal.save()
    }

    pub fn set_delete_sent(&mut self, delete_sent: bool) -> Result<(), Refusal> {
        match self.pending().filter(|pending| pending.delete_sent != delete_sent) {
            Some(pending) => self.set_pending(Some(Pending { delete_sent, ..pending.clone() })),
            None => Ok(()),
        }
    }
}
