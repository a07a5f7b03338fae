//! Runs a build for a bare pod, which stays as it is until the build has pushed its image.

use std::time::Duration;

use async_trait::async_trait;

use super::build_result::BuildStatus;
use super::replace_pod::ReplacePod;
use super::{Judged, Operation, SettleMode};
use crate::analysis::Health;
use crate::cluster::{Changes, Permission, Propagation, Request, WriteOutcome};
use crate::execute::context::Context;
use crate::execute::error::StepError;
use crate::execute::journal::Pending;
use crate::execute::observe::{self, Look};
use crate::execute::{preflight, save};
use crate::k8s::{Kind, Manifest, Object};
use crate::recovery::PlanLine;
use crate::recovery::decision::fallback::BuildCapabilities;
use crate::recovery::decision::switching::{BUILD_ACCOUNTS, BUILD_FOR};
use crate::recovery::decision::{Action, Build, Observation, as_submitted};
use crate::recovery::history::{HISTORY, History};
use crate::recovery::switch::BuildFailure;
use crate::rules::Finding;
use crate::rules::causes::build;
use crate::source::gather;
use crate::strategy::{Refusal, pod, run};

/// The build's deadline comes with time alone.
const LONGEST_WAIT: Duration = Duration::from_secs(3);

pub struct BuildImage<'a> {
    pub plan: &'a Build,
}

/// Finds out what the cluster can build with.
pub async fn discover_builders(cx: &Context<'_>, base_image: Option<String>) -> Result<BuildCapabilities, StepError> {
    let (namespace, options) = (&cx.target.workload.namespace, &cx.session.settings.options.build);
    let images = base_image.map(|image| (namespace.clone(), image)).into_iter().collect();
    let builders = gather::builders(cx.cluster, images, options.insecure_registry).await?;
    let mut accounts = Vec::new();
    for (_, account) in BUILD_ACCOUNTS.into_iter().filter(|_| builders.s2i) {
        match cx.cluster.get::<Object>(Kind::SERVICE_ACCOUNT, namespace, account).await {
            Ok(None) => {}
            Err(error) if !error.is_forbidden() => return Err(error.into()),
            _ => accounts.push(account),
        }
    }
    Ok(BuildCapabilities { builders, accounts })
}

#[async_trait(?Send)]
impl Operation for BuildImage<'_> {
    fn permissions(&self) -> Vec<Permission> {
        let on_build = ["create", "get", "patch", "delete"].map(|verb| Permission::to(verb, self.plan.build.kind));
        on_build.into_iter().chain(self.replacement(&self.plan.manifest).permissions()).collect()
    }

    async fn preflight(&self, cx: &Context<'_>, observation: &Observation) -> Result<Vec<PlanLine>, StepError> {
        let caveats = self.replacement(&self.plan.manifest).preflight(cx, observation).await?;
        preflight::refuse_on(preflight::dry_run_error(cx.cluster, &self.plan.build, None).await?, &self.name())?;
        Ok(caveats)
    }

    async fn apply(&self, cx: &mut Context<'_>, _: &Judged<'_>, history: &History) -> Result<(), StepError> {
        self.run(cx, history).await
    }

    /// A run that goes on takes the build over, and one that is stopping cancels it.
    async fn settle(&self, cx: &mut Context<'_>, pending: &Pending, settling: SettleMode) -> Result<bool, StepError> {
        let history = &pending.history;
        if history.attempts.last().is_some_and(|last| last.failure.is_some()) {
            return self.discard(cx, history).await.map(|()| true);
        }
        if settling == SettleMode::Stopping {
            // A finished build is left for the next run to take over.
            let status = BuildStatus::read(cx.cluster, self.plan).await?;
            let Some(status) = status.filter(|status| status.health != Health::Succeeded) else { return Ok(false) };
            let failure = status.findings.first().filter(|_| status.health == Health::Failed).map(BuildFailure::of);
            let failure = failure.unwrap_or_else(BuildFailure::cut_off);
            return self.fail(cx, history, Some(&status), failure).await.map(|()| true);
        }
        let resumed = async {
            cx.annotations.resume(&self.plan.old.subject, &self.plan.old.uid, history).await?;
            self.run(cx, history).await
        };
        match resumed.await {
            Err(StepError::Conflict) => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }
}

impl BuildImage<'_> {
    fn name(&self) -> String {
        self.plan.build.subject().local()
    }

    fn replacement<'a>(&'a self, manifest: &'a Manifest) -> ReplacePod<'a> {
        ReplacePod { old: &self.plan.old, manifest }
    }

    fn is_ours(&self, build: &Manifest) -> bool {
        build.meta.label(BUILD_FOR) == Some(&self.plan.old.uid)
    }

    /// Starts the build or takes it over, and sees it through: to a new pod, or to a failure in the history.
    async fn run(&self, cx: &mut Context<'_>, history: &History) -> Result<(), StepError> {
        let (plan, name) = (self.plan, self.name());
        match cx.cluster.create(&plan.build).await? {
            WriteOutcome::Sent { .. } => cx.say(&format!("started {name}")),
            WriteOutcome::Skipped { found: Some(other), .. } if !self.is_ours(&other) => {
                return Err(Refusal::new(format!("{name} exists, and nbv did not make it for this pod")).into());
            }
            WriteOutcome::Skipped { .. } => cx.say(&format!("following {name}, which has already started")),
        }
        let mut changes = Changes::of(cx.cluster, &plan.build.meta.namespace, &[plan.build.kind, Kind::POD]).await;
        loop {
            let Some(status) = BuildStatus::read(cx.cluster, plan).await? else {
                let deleted = Finding::new(build::CANCELLED, format!("someone deleted {name}"));
                return self.fail(cx, history, None, BuildFailure::of(&deleted)).await;
            };
            match status.result(&plan.switch.now.image, cx.session.settings.options.build.timeout) {
                Some(Ok(image)) => return self.replace_pod(cx, history, &status.object, image).await,
                Some(Err(finding)) => return self.fail(cx, history, Some(&status), BuildFailure::of(&finding)).await,
                None => {}
            }
            if let Some(finding) = status.findings.first().filter(|finding| finding.exit.is_none()) {
                cx.say_once(&format!("{name} is held up by {}: {}", finding.cause, finding.summary));
            }
            let _ = tokio::time::timeout(LONGEST_WAIT, changes.next()).await;
        }
    }

    /// From here on the attempt is an ordinary replacement, judged and checked afresh because the build took a while.
    async fn replace_pod(
        &self,
        cx: &mut Context<'_>,
        history: &History,
        build: &Object,
        image: String,
    ) -> Result<(), StepError> {
        let plan = self.plan;
        let digest = image.split_once('@').map(|(_, digest)| format!(" ({digest:.19})")).unwrap_or_default();
        cx.say(&format!("pushed {}{digest}", plan.switch.now.image));
        let (mut manifest, mut switch, mut history) = (plan.manifest.clone(), plan.switch.clone(), history.clone());
        pod::pin(&mut manifest.json, &switch.now.image, &image);
        switch.now.image = image;
        switch.now.commit = run::commit(build).filter(|_| switch.now.source.is_some()).map(str::to_owned);
        if let Some(last) = history.attempts.last_mut() {
            last.switch = Some(switch);
        }
        let observation = match observe::look(cx, false).await? {
            Look::Found(observation) if self.still_applies(cx, &observation) => observation,
            _ => return Err(StepError::Conflict),
        };
        let replacement = self.replacement(&manifest);
        replacement.preflight(cx, &observation).await?;
        let pods = save::pods(cx, &observation, std::slice::from_ref(&plan.old)).await?;
        let action = Action::Replace { old: plan.old.clone(), manifest: manifest.clone() };
        cx.set_pending(Some(Pending::new(action, history.clone(), &pods)))?;
        replacement.apply(cx, &Judged { observation: &observation, pods }, &history).await
    }

    /// Whether the pod still fails, and is the one that the plan's new pod was made from.
    fn still_applies(&self, cx: &Context<'_>, observation: &Observation) -> bool {
        let (old, pod) = (&self.plan.old, &observation.current);
        old.is_intact(pod)
            && !old.has_revived(&pod.view())
            && !observation.findings.is_empty()
            && pod.meta.finalizers.is_empty()
            && cx.saved(&old.uid).is_some_and(|then| as_submitted::pod(then) == as_submitted::pod(pod))
    }

    /// The logs and the failure reach the disk before anything is deleted.
    async fn fail(
        &self,
        cx: &mut Context<'_>,
        history: &History,
        status: Option<&BuildStatus>,
        failure: BuildFailure,
    ) -> Result<(), StepError> {
        cx.say(&format!("failed[{}]: {}", failure.cause, failure.summary));
        failure.error_message.iter().for_each(|message| cx.say(&format!("| {message}")));
        if let Some(status) = status {
            save::build(cx, &self.plan.build.subject(), &status.pods(), &status.findings).await?;
        }
        let mut history = history.clone();
        if let Some(last) = history.attempts.last_mut() {
            last.failure = Some(failure);
        }
        cx.set_pending(Some(Pending::new(Action::Build(self.plan.clone().into()), history.clone(), &[])))?;
        self.discard(cx, &history).await
    }

    /// Records the failure on the pod, then cancels the build if it still runs, and deletes it.
    async fn discard(&self, cx: &Context<'_>, history: &History) -> Result<(), StepError> {
        let old = &self.plan.old;
        if let Some(pod) = cx.read(&old.subject).await?.filter(|pod| pod.meta.uid == old.uid) {
            cx.annotations.amend(&pod, &serde_json::json!({HISTORY: history.text()})).await?;
        }
        let (kind, meta) = (self.plan.build.kind, &self.plan.build.meta);
        let is_ours = |build: &&Manifest| self.is_ours(build) && !build.is_terminating();
        let cancel =
            |found: Option<&Manifest>| Some(Request::patch(found.filter(is_ours)?, run::cancellation(&found?.view())?));
        let cancelled = cx.cluster.write(kind, &meta.namespace, &meta.name, cancel).await?;
        let delete = |found: Option<&Manifest>| Some(Request::delete(found.filter(is_ours)?, Propagation::Background));
        if let WriteOutcome::Sent { .. } = cx.cluster.write(kind, &meta.namespace, &meta.name, delete).await? {
            let done = if matches!(cancelled, WriteOutcome::Sent { .. }) { "cancelled and deleted" } else { "deleted" };
            cx.say(&format!("saved its logs, then {done} {}", self.name()));
        }
        Ok(())
    }
}
