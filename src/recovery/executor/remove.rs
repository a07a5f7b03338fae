//! Saves a pod, and deletes it.

use futures::future::join_all;

use super::engine::Engine;
use super::halt::Halt;
use super::journal::Saved;
use super::preflight::eviction_halt;
use crate::cluster::{Cluster, Permission, Request, Written};
use crate::diagnose::Finding;
use crate::model::{Kind, Manifest, Pod, Subject};
use crate::recovery::decision::{Observation, PodToDelete};
use crate::redact;
use crate::snapshot::{Gap, LogSource, LogTail};

pub fn permission(victim: &PodToDelete) -> Permission {
    match victim.running.is_empty() {
        true => Permission::to("delete", Kind::POD),
        false => Permission { subresource: "eviction", ..Permission::to("create", Kind::POD) },
    }
}

impl Engine<'_> {
    /// Adds the pods to the journal's record. They reach the disk with the pending attempt.
    pub(super) async fn save_victims(
        &mut self,
        observation: &Observation,
        pods_to_delete: &[PodToDelete],
    ) -> Result<(), Halt> {
        for victim in pods_to_delete {
            let manifest = self.read_victim(victim).await?;
            let (logs, gaps) = read_logs(self.cluster, &manifest.view()).await;
            let findings = observation.findings.iter().filter(|finding| finding.subjects.contains(&victim.subject));
            if let Some(journal) = &mut self.journal {
                journal.record.saved.retain(|saved| saved.manifest.meta.uid != victim.uid);
                journal.record.saved.push(Saved { manifest, findings: findings.cloned().collect(), logs, gaps });
            }
        }
        Ok(())
    }

    /// The same for a build that is about to be deleted, with the logs of its pods.
    pub(super) async fn save_build(&mut self, build: &Subject, pods: &[Pod], findings: &[Finding]) -> Result<(), Halt> {
        let Some(manifest) = self.read(build).await? else { return Ok(()) };
        let (logs, gaps): (Vec<_>, Vec<_>) =
            join_all(pods.iter().map(|pod| read_logs(self.cluster, pod))).await.into_iter().unzip();
        if let Some(journal) = &mut self.journal {
            journal.record.saved.retain(|saved| saved.manifest.meta.uid != manifest.meta.uid);
            journal.record.saved.push(Saved {
                manifest,
                findings: findings.to_vec(),
                logs: logs.concat(),
                gaps: gaps.concat(),
            });
        }
        Ok(())
    }

    pub(super) async fn read_victim(&self, victim: &PodToDelete) -> Result<Manifest, Halt> {
        self.read(&victim.subject).await?.filter(|pod| pod.meta.uid == victim.uid).ok_or(Halt::Overtaken)
    }

    /// Starts the pod's deletion. It is overtaken if the pod has revived meanwhile.
    pub(super) async fn remove(&self, victim: &PodToDelete) -> Result<(), Halt> {
        let is_evicted = !victim.running.is_empty();
        let deletion = |found: Option<&Manifest>| {
            let pod = found.filter(|pod| victim.is_intact(pod) && !victim.has_revived(&pod.view()))?;
            Some(if is_evicted { Request::evict(pod) } else { Request::delete(pod) })
        };
        let (namespace, name) = (&victim.subject.namespace, &victim.subject.name);
        match self.cluster.write(Kind::POD, namespace, name, deletion).await {
            Ok(Written::Needless(Some(pod))) if victim.is_intact(&pod) => Err(Halt::Overtaken),
            Ok(_) => {
                let done = if is_evicted { "evicted" } else { "deleted" };
                self.say(&format!("saved and {done} pod {name}"));
                Ok(())
            }
            Err(error) => Err(eviction_halt(victim, error)),
        }
    }
}

/// The log of every container that has run, and of its attempt before. One that cannot be read is a gap at once.
async fn read_logs(cluster: &Cluster, pod: &Pod) -> (Vec<LogTail>, Vec<Gap>) {
    let sources = pod.status.all_containers().flat_map(|status| {
        let has_run = status.state.running.is_some() || status.state.terminated.is_some();
        let attempts = [(false, has_run), (true, status.last_state.terminated.is_some())];
        attempts
            .into_iter()
            .filter(|(_, exists)| *exists)
            .map(|(previous, _)| LogSource::of(pod, &status.name, previous))
    });
    let read = async |source: LogSource| (cluster.long_log_tail(&source).await, source);
    let (mut logs, mut gaps) = (Vec::new(), Vec::new());
    for (outcome, source) in join_all(sources.map(read)).await {
        match outcome {
            Ok(log) => logs.push(LogTail { text: redact::text(&log.text).into_owned(), ..log }),
            Err(error) => {
                let what = format!("the log of container {}: {}", source.container, redact::text(&error.brief()));
                gaps.push(Gap::new(what, "what it printed"));
            }
        }
    }
    (logs, gaps)
}
