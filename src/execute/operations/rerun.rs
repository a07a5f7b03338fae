//! Creates the successor of a finished run, and makes it known to its CronJob.

use async_trait::async_trait;
use jiff::SignedDuration;
use serde_json::{Value, json};

use super::{Judged, Operation, SettleMode};
use crate::cluster::{ApiError, Permission, Propagation, Request, WriteOutcome};
use crate::execute::context::Context;
use crate::execute::error::StepError;
use crate::execute::journal::Pending;
use crate::execute::{observe, preflight};
use crate::k8s::{Kind, Manifest};
use crate::kubectl::Kubectl;
use crate::recovery::PlanLine;
use crate::recovery::decision::successor::ORIGIN_UID;
use crate::recovery::decision::{Observation, job_rerun};
use crate::recovery::history::{HISTORY, History};
use crate::rules::Suggestion;
use crate::strategy::Refusal;
use crate::workloads;

/// A CronJob applies its concurrency policy only to the Jobs in its `status.active`.
const LIST_AS_ACTIVE: Permission = Permission { subresource: "status", ..Permission::to("patch", Kind::CRON_JOB) };

/// An older successor has done work that must not be thrown away.
const STILL_NEW: SignedDuration = SignedDuration::from_secs(30);

pub struct Rerun<'a> {
    pub manifest: &'a Manifest,
}

#[async_trait(?Send)]
impl Operation for Rerun<'_> {
    fn permissions(&self) -> Vec<Permission> {
        vec![Permission::to("create", self.manifest.kind)]
    }

    async fn preflight(&self, cx: &Context<'_>, observation: &Observation) -> Result<Vec<PlanLine>, StepError> {
        let name = self.manifest.subject().local();
        match cx.read(&self.manifest.subject()).await? {
            Some(other) if other.meta.label(ORIGIN_UID) == Some(cx.target.origin_uid()) => Err(StepError::Conflict),
            Some(_) => Err(Refusal::new(format!("{name} exists, and is not a rerun of this one")).into()),
            None => Ok(preflight::refuse_on(preflight::dry_run_error(cx.cluster, self.manifest, None).await?, &name)?),
        }?;
        let Some(cron_job) = self.exclusive_cron_job(cx).await? else { return Ok(Vec::new()) };
        let (name, policy) = (&cron_job.meta.name, concurrency_policy(&cron_job));
        if cx.permissions.has(LIST_AS_ACTIVE, name).await? {
            let text = format!("the new job as active in cronjob {name}, so that concurrencyPolicy: {policy} holds");
            return Ok(vec![PlanLine::new("list", text)]);
        }
        if job_rerun::is_suspended(&cron_job.view()) {
            return Ok(vec![PlanLine::new("warning", format!("keep cronjob {name} suspended until the new job ends"))]);
        }
        let kubectl = Kubectl::new(&observation.snapshot, &cron_job.meta.namespace);
        Err(Refusal::new(format!(
            "cronjob {name} has concurrencyPolicy: {policy}, and its next run could overlap a rerun, since these \
             credentials may not {LIST_AS_ACTIVE}"
        ))
        .suggest(
            Suggestion::new(
                "ask for that permission, or suspend the CronJob, name the job, and resume the CronJob afterwards",
            )
            .with_command(kubectl.command("patch cronjob", &[name, "-p", r#"{"spec":{"suspend":true}}"#])),
        )
        .into())
    }

    async fn apply(&self, cx: &mut Context<'_>, _: &Judged<'_>, history: &History) -> Result<(), StepError> {
        let mut successor = self.manifest.clone();
        successor.annotate(HISTORY, &history.text());
        let uid = match cx.cluster.create(&successor).await? {
            WriteOutcome::Sent { uid } => uid,
            WriteOutcome::Skipped { found: Some(ours), .. } if History::of(&ours.meta).as_ref() == Ok(history) => {
                ours.meta.uid
            }
            WriteOutcome::Skipped { .. } => return Err(StepError::Conflict),
        };
        cx.say(&format!("created {}", self.manifest.subject().local()));
        if self.complete(cx, uid).await? { Ok(()) } else { Err(StepError::Conflict) }
    }

    async fn settle(&self, cx: &mut Context<'_>, _: &Pending, _: SettleMode) -> Result<bool, StepError> {
        let found = cx.read(&self.manifest.subject()).await?;
        match found.filter(|run| run.meta.label(ORIGIN_UID) == self.manifest.meta.label(ORIGIN_UID)) {
            Some(successor) => self.complete(cx, successor.meta.uid).await,
            None => Ok(false),
        }
    }
}

impl Rerun<'_> {
    /// The successor's CronJob, if that lets only one Job run at a time.
    async fn exclusive_cron_job(&self, cx: &Context<'_>) -> Result<Option<Manifest>, ApiError> {
        let Some(owner) = job_rerun::cron_job_of(&self.manifest.meta) else { return Ok(None) };
        let cron_job = cx.read(&owner.subject(&self.manifest.meta.namespace)).await?;
        Ok(cron_job.filter(|cron_job| cron_job.meta.uid == owner.uid && concurrency_policy(cron_job) != "Allow"))
    }

    /// What follows the create. Says whether the successor, whose UID this is, stays.
    async fn complete(&self, cx: &mut Context<'_>, uid: String) -> Result<bool, StepError> {
        if let Some(cron_job) = self.exclusive_cron_job(cx).await? {
            if cx.permissions.has(LIST_AS_ACTIVE, &cron_job.meta.name).await? {
                self.list_as_active(cx, &cron_job, &uid).await?;
            }
            let active = observe::active_runs(cx.cluster, &cron_job.meta.namespace, &cron_job.meta.uid).await?;
            if let Some(other) = active.iter().find(|job| job.metadata.uid != uid)
                && self.withdraw(cx, &uid, &other.metadata.name).await?
            {
                return Ok(false);
            }
        }
        cx.created.push(uid);
        Ok(true)
    }

    async fn list_as_active(&self, cx: &Context<'_>, cron_job: &Manifest, uid: &str) -> Result<(), ApiError> {
        let (kind, meta) = (self.manifest.kind, &self.manifest.meta);
        let reference = json!({
            "apiVersion": kind.api_version(), "kind": kind.name,
            "namespace": meta.namespace, "name": meta.name, "uid": uid,
        });
        let patch = |found: Option<&Manifest>| {
            let found = found.filter(|found| found.meta.uid == cron_job.meta.uid)?;
            let mut active: Vec<Value> = found.json["status"]["active"].as_array().cloned().unwrap_or_default();
            let is_listed = active.iter().any(|run| run["uid"] == uid);
            active.push(reference.clone());
            (!is_listed).then(|| Request::patch_status(found, json!({"active": active})))
        };
        cx.cluster.write(Kind::CRON_JOB, &meta.namespace, &cron_job.meta.name, patch).await.map(drop)
    }

    /// Deletes the successor, because `other` started before the CronJob knew of it. Says whether it did.
    async fn withdraw(&self, cx: &Context<'_>, uid: &str, other: &str) -> Result<bool, ApiError> {
        let (kind, meta) = (self.manifest.kind, &self.manifest.meta);
        let has_ended = |run: &Manifest| workloads::phase(&run.view()).has_ended();
        let is_new = |run: &Manifest| {
            run.meta.creation_timestamp.is_some_and(|created| cx.cluster.now().duration_since(created) < STILL_NEW)
        };
        let deletion = |found: Option<&Manifest>| {
            let ours = found.filter(|run| run.meta.uid == uid && is_new(run) && !has_ended(run))?;
            Some(Request::delete(ours, Propagation::Background))
        };
        match cx.cluster.write(kind, &meta.namespace, &meta.name, deletion).await {
            Ok(WriteOutcome::Skipped { found: Some(_), .. }) => Ok(false),
            Ok(_) => {
                cx.say(&format!("deleted the new job {}, since job {other} started at the same moment", meta.name));
                Ok(true)
            }
            Err(error) if error.is_forbidden() => {
                cx.say(&format!("job {other} started at the same moment, and nbv may not delete job {}", meta.name));
                Ok(false)
            }
            Err(error) => Err(error),
        }
    }
}

fn concurrency_policy(cron_job: &Manifest) -> &str {
    cron_job.json["spec"]["concurrencyPolicy"].as_str().unwrap_or("Allow")
}
