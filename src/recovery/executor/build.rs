//! Runs a build for a bare pod, which stays as it is until the build has pushed its image.

use std::time::Duration;

use super::engine::Engine;
use super::halt::Halt;
use super::journal::Pending;
use super::preflight::{Needed, rejected};
use crate::cluster::{Changes, Permission, Request, Written};
use crate::diagnose::causes::build;
use crate::diagnose::{Analyzer, Case, Finding, Proof, Standing};
use crate::failure::FailureKind;
use crate::gather::{self, gather};
use crate::model::{Kind, Manifest, Object};
use crate::recovery::decision::fallback::BuildCapabilities;
use crate::recovery::decision::switching::{BUILD_ACCOUNTS, BUILD_FOR};
use crate::recovery::decision::{Action, Build, Observation, Stop};
use crate::recovery::history::{HISTORY, History};
use crate::recovery::switch::BuildFailure;
use crate::snapshot::{Selection, Snapshot};
use crate::strategy::{image, pod, run};
use crate::words::span;

const SERVICE_ACCOUNT: Kind = Kind::new("v1", "ServiceAccount", "serviceaccounts", "serviceaccount");
/// The build's deadline comes with time alone.
const LONGEST_WAIT: Duration = Duration::from_secs(3);

/// One look at a build.
struct Look {
    snapshot: Snapshot,
    object: Object,
    standing: Standing,
    findings: Vec<Finding>,
}

impl Engine<'_> {
    /// Finds out what the cluster can build with. The answer holds for the rest of the run.
    pub(super) async fn discover_builders(&mut self, base_image: Option<String>) -> Result<(), Halt> {
        let (namespace, is_insecure) =
            (&self.case.workload.namespace, self.session.settings.options.build.insecure_registry);
        let builders = gather::builders(
            self.cluster,
            base_image.map(|image| (namespace.clone(), image)).into_iter().collect(),
            is_insecure,
        )
        .await?;
        let mut accounts = Vec::new();
        for (_, account) in BUILD_ACCOUNTS.into_iter().filter(|_| builders.s2i) {
            match self.cluster.get::<Object>(SERVICE_ACCOUNT, namespace, account).await {
                Ok(None) => {}
                Err(error) if !error.is_forbidden() => return Err(error.into()),
                _ => accounts.push(account),
            }
        }
        self.capabilities = Some(BuildCapabilities { builders, accounts });
        Ok(())
    }

    pub(super) async fn check_build(
        &mut self,
        observation: &Observation,
        mut needed: Needed<'_>,
        plan: &Build,
    ) -> Result<(), Halt> {
        needed.extend(["create", "get", "patch", "delete"].map(|verb| (Permission::to(verb, plan.build.kind), "")));
        self.check_replace(observation, needed, &plan.old, &plan.manifest).await?;
        match self.objection(&plan.build, None).await? {
            Some(objection) => Err(rejected(&plan.build.subject().local(), &objection)),
            None => Ok(()),
        }
    }

    /// Starts the build or takes it over, and sees it through: to a new pod, or to a failure in the history.
    pub(super) async fn build(&mut self, plan: &Build, history: &History) -> Result<(), Halt> {
        self.start(plan).await?;
        let name = plan.build.subject().local();
        let mut changes = Changes::of(self.cluster, &plan.build.meta.namespace, &[plan.build.kind, Kind::POD]).await;
        loop {
            let Some(look) = self.look_at(plan).await? else {
                let deleted = Finding::new(build::CANCELLED, format!("someone deleted {name}"));
                return self.fail(plan, history, None, BuildFailure::of(&deleted)).await;
            };
            match self.verdict(plan, &look) {
                Some(Ok(image)) => return self.roll_out(plan, history, &look.object, image).await,
                Some(Err(finding)) => return self.fail(plan, history, Some(&look), BuildFailure::of(&finding)).await,
                None => {}
            }
            if let Some(finding) = look.findings.first().filter(|finding| finding.exit.is_none()) {
                self.say_once(&format!("{name} is held up by {}: {}", finding.cause, finding.summary));
            }
            let _ = tokio::time::timeout(LONGEST_WAIT, changes.next()).await;
        }
    }

    /// Says whether the attempt counts. A run that resumes goes on with the build; one that is ending cancels it.
    pub(super) async fn settle_build(&mut self, plan: &Build, history: &History) -> Result<bool, Halt> {
        if history.attempts.last().is_some_and(|last| last.failure.is_some()) {
            return self.discard(plan, history).await.map(|()| true);
        }
        if self.is_winding_up {
            // A finished build is left for the next run to take over.
            let Some(look) = self.look_at(plan).await?.filter(|look| look.standing != Standing::Succeeded) else {
                return Ok(false);
            };
            let failure = look.findings.first().filter(|_| look.standing == Standing::Failed).map(BuildFailure::of);
            return self
                .fail(plan, history, Some(&look), failure.unwrap_or_else(BuildFailure::cut_off))
                .await
                .map(|()| true);
        }
        let resumed = match self.ledger.claim(&plan.old.subject, &plan.old.uid).await {
            Ok(()) => self.build(plan, history).await,
            Err(halt) => Err(halt),
        };
        match resumed {
            Err(Halt::Overtaken) => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    async fn start(&self, plan: &Build) -> Result<(), Halt> {
        let name = plan.build.subject().local();
        match self.cluster.create(&plan.build).await? {
            Written::Sent => self.say(&format!("started {name}")),
            Written::Needless(Some(other)) if !is_for(plan, &other) => {
                return Err(Stop::refused(format!("{name} exists, and nbv did not make it for this pod")).into());
            }
            Written::Needless(_) => self.say(&format!("following {name}, which has already started")),
        }
        Ok(())
    }

    /// `None` if the build is gone.
    async fn look_at(&self, plan: &Build) -> Result<Option<Look>, Halt> {
        let subject = plan.build.subject();
        let Some(selection) = Selection::of(&subject) else { return Ok(None) };
        let snapshot = match gather(self.cluster, &selection).await {
            Ok(snapshot) => snapshot,
            Err(failure) if failure.kind == FailureKind::NoMatch => return Ok(None),
            Err(failure) => return Err(Halt::Unreadable(failure)),
        };
        let object =
            snapshot.object(&subject).filter(|object| object.metadata.label(BUILD_FOR) == Some(&plan.old.uid)).cloned();
        let Some(object) = object else { return Ok(None) };
        let assessment = Analyzer::new(&snapshot).object(&object);
        Ok(Some(Look { snapshot, object, standing: assessment.standing, findings: assessment.findings }))
    }

    /// The image that it pushed or the failure that ends it, or `None` while it may still get through.
    fn verdict(&self, plan: &Build, look: &Look) -> Option<Result<String, Finding>> {
        let timeout = self.session.settings.options.build.timeout;
        let is_overdue = look
            .snapshot
            .age(look.object.metadata.creation_timestamp)
            .is_some_and(|age| age.unsigned_abs() > timeout && age.is_positive());
        if crate::diagnose::has_exiting_build(&look.snapshot) && !is_overdue {
            return None;
        }
        let tagged = &plan.switch.now.image;
        match (&look.standing, look.findings.first()) {
            // The tag is new and nbv's own, so it will do where OpenShift reports no digest.
            (Standing::Succeeded, _) => Some(Ok(run::digest(&look.object)
                .and_then(|digest| image::pinned(tagged, digest))
                .unwrap_or(tagged.clone()))),
            (Standing::Failed, Some(finding)) => Some(Err(finding.clone())),
            // A step that has exited is about to fail the build. One that cannot start never will.
            (_, Some(finding)) if !finding.is_transient && finding.exit.is_none() || is_overdue => {
                Some(Err(finding.clone()))
            }
            _ if is_overdue => {
                let (subject, limit) = (look.object.subject(), span(timeout.as_secs().try_into().unwrap_or(i64::MAX)));
                let proof = Proof::field("status", format!("not finished after {limit}"));
                Some(Err(build::timed_out(
                    &Case::without_pod(&look.snapshot, &subject),
                    Some(&limit),
                    "--build-timeout",
                    proof,
                )))
            }
            _ => None,
        }
    }

    /// From here on the attempt is an ordinary replacement, checked afresh because the build took a while.
    async fn roll_out(&mut self, plan: &Build, history: &History, build: &Object, image: String) -> Result<(), Halt> {
        let digest = image.split_once('@').map(|(_, digest)| format!(" ({digest:.19})")).unwrap_or_default();
        self.say(&format!("pushed {}{digest}", plan.switch.now.image));
        let (mut manifest, mut switch, mut history) = (plan.manifest.clone(), plan.switch.clone(), history.clone());
        pod::pin(&mut manifest.json, &switch.now.image, &image);
        switch.now.image = image;
        switch.now.commit = run::commit(build).filter(|_| switch.now.source.is_some()).map(str::to_owned);
        if let Some(last) = history.attempts.last_mut() {
            last.switch = Some(switch);
        }
        let observation = self.observe().await?.filter(|observation| plan.old.is_intact(&observation.current));
        let observation = observation
            .filter(|observation| !observation.findings.is_empty() && observation.current.meta.finalizers.is_empty())
            .ok_or(Halt::Overtaken)?;
        self.check_replace(&observation, Vec::new(), &plan.old, &manifest).await?;
        self.save_victims(&observation, std::slice::from_ref(&plan.old)).await?;
        let action = Action::Replace { old: plan.old.clone(), manifest: manifest.clone() };
        self.set_pending(Some(Pending { action, history: history.clone() }))?;
        self.replace(&plan.old, &manifest, &history).await
    }

    /// The logs and the failure reach the disk before anything is deleted.
    async fn fail(
        &mut self,
        plan: &Build,
        history: &History,
        look: Option<&Look>,
        failure: BuildFailure,
    ) -> Result<(), Halt> {
        self.say(&format!("failed[{}]: {}", failure.cause, failure.summary));
        failure.error_message.iter().for_each(|message| self.say(&format!("| {message}")));
        if let Some(Look { snapshot, findings, .. }) = look {
            self.save_build(&plan.build.subject(), &snapshot.pods, findings).await?;
        }
        let mut history = history.clone();
        if let Some(last) = history.attempts.last_mut() {
            last.failure = Some(failure);
        }
        self.set_pending(Some(Pending { action: Action::Build(plan.clone().into()), history: history.clone() }))?;
        self.discard(plan, &history).await
    }

    /// Records the failure on the pod, then cancels the build if it still runs, and deletes it.
    async fn discard(&self, plan: &Build, history: &History) -> Result<(), Halt> {
        if let Some(pod) = self.read(&plan.old.subject).await?.filter(|pod| pod.meta.uid == plan.old.uid) {
            self.ledger.amend(&pod, &serde_json::json!({HISTORY: history.text()})).await?;
        }
        let (kind, meta) = (plan.build.kind, &plan.build.meta);
        let is_ours = |build: &&Manifest| is_for(plan, build) && build.meta.deletion_timestamp.is_none();
        let cancel =
            |found: Option<&Manifest>| Some(Request::patch(found.filter(is_ours)?, run::cancellation(&found?.view())?));
        let was_running = matches!(self.cluster.write(kind, &meta.namespace, &meta.name, cancel).await?, Written::Sent);
        let delete = |found: Option<&Manifest>| found.filter(is_ours).map(Request::delete);
        if let Written::Sent = self.cluster.write(kind, &meta.namespace, &meta.name, delete).await? {
            let done = if was_running { "cancelled and deleted" } else { "deleted" };
            self.say(&format!("saved its logs, then {done} {}", plan.build.subject().local()));
        }
        Ok(())
    }
}

fn is_for(plan: &Build, build: &Manifest) -> bool {
    build.meta.label(BUILD_FOR) == Some(&plan.old.uid)
}
