//! Recovers what a selection finds failing. The diagnosis comes first, so that a front end can show it before any plan.

use std::path::PathBuf;

use tokio::time::Instant;

use super::pipeline::Pipeline;
use super::{FailOn, Verdict};
use crate::cluster::Cluster;
use crate::execute::{Ending, Environment, JournalStore, Session, Settings, Unfinished};
use crate::failure::Failure;
use crate::k8s::{Kind, Subject};
use crate::recovery::decision::RecoveryTarget;
use crate::recovery::{self, Recovery};
use crate::report::DiagnosisReport;
use crate::snapshot::{KindOrName, Selection};

pub struct Request<'a> {
    pub cluster: &'a Cluster,
    pub selection: &'a Selection,
    pub settings: Settings,
    /// Several failed workloads need not be named.
    pub takes_all: bool,
    pub deadline: Instant,
    pub fail_on: FailOn,
    /// Where journals are kept. Without one, nbv refuses to write.
    pub state_folder: Option<PathBuf>,
}

/// A recovery that has its targets, and has written nothing.
pub struct Diagnosed<'a> {
    pub report: DiagnosisReport,
    pub targets: Vec<RecoveryTarget>,
    request: Request<'a>,
    journals: JournalStore<'a>,
    /// For each target, the subjects of the findings that it is about.
    covered: Vec<Vec<Subject>>,
    warnings: Vec<String>,
    /// What to report if the journals turn out to hold nothing to finish.
    missing: Option<Failure>,
}

pub struct Recovered {
    pub report: DiagnosisReport,
    /// How many of the report's notes, at its end, came after the diagnosis.
    pub new_notes: usize,
    pub verdict: Verdict,
}

impl<'a> Request<'a> {
    pub async fn has_unfinished(&self) -> Result<bool, Failure> {
        Ok(!Unfinished::find(&mut self.journals(), self.selection).await?.is_empty())
    }

    pub async fn diagnose(self) -> Result<Diagnosed<'a>, Failure> {
        let mut journals = self.journals();
        let unfinished = Unfinished::find(&mut journals, self.selection).await?;
        let (snapshot, missing) = unfinished.gather(self.cluster, self.selection).await?;
        let (options, policy) = (&self.settings.options, &self.cluster.backoff);
        let (snapshot, diagnosis) = Pipeline { cluster: Some(self.cluster), options, policy }.run(snapshot).await;
        if unfinished.is_empty() {
            diagnosis.check_selection(&snapshot)?;
        }
        let targets = recovery::pick(&snapshot, &diagnosis, &unfinished.own, &unfinished.adopted, self.takes_all)?;
        let covered = recovery::attribute(&snapshot, &diagnosis.findings, &targets);
        let (mut report, warnings) = (DiagnosisReport::from(diagnosis), unfinished.warnings);
        report.gaps.extend(unfinished.gaps);
        Ok(Diagnosed { report, targets, request: self, journals, covered, warnings, missing })
    }

    fn journals(&self) -> JournalStore<'a> {
        JournalStore::new(self.cluster, self.selection, self.state_folder.as_deref())
    }
}

impl Diagnosed<'_> {
    pub async fn recover(self, environment: &Environment<'_>) -> Result<Recovered, Failure> {
        let Self { mut report, targets, request, journals, covered, warnings: mut notes, missing } = self;
        let Request { cluster, deadline, ref settings, .. } = request;
        let endings = Session { cluster, settings, journals: &journals, environment, deadline }.recover(targets).await;
        if let Some(failure) = missing.filter(|_| endings.iter().all(|ending| matches!(ending, Ending::Vanished(_)))) {
            return Err(failure);
        }
        let verdict = Verdict::of_recoveries(&endings, &report.gaps, request.fail_on)
            .with_warnings(&report.warnings, request.fail_on);
        let recoveries = report.recoveries.insert(Vec::new());
        for (ending, covers) in endings.iter().zip(covered) {
            match ending {
                Ending::Recovery { recovery, gap, .. } => {
                    recoveries.push(Recovery { covers, ..*recovery.clone() });
                    report.gaps.extend(gap.clone());
                }
                Ending::Untouched(note) | Ending::Vanished(note) => notes.push(note.clone()),
            }
        }
        let new_notes = notes.len();
        report.notes.append(&mut notes);
        Ok(Recovered { report, new_notes, verdict })
    }
}

/// The pod of this name that an earlier run was recovering when it ended.
pub async fn unfinished_pod(
    cluster: &Cluster,
    name: &str,
    namespace: Option<&str>,
    state_folder: Option<PathBuf>,
) -> Result<Option<Subject>, Failure> {
    let targets = vec![KindOrName::new(Kind::POD, Some(name))];
    let selection = Selection { namespace: namespace.map(str::to_owned), targets, labels: None };
    let found =
        Unfinished::find(&mut JournalStore::new(cluster, &selection, state_folder.as_deref()), &selection).await?;
    let subjects: Vec<Subject> =
        found.own.into_iter().chain(found.adopted).map(|it| it.subject).filter(|it| selection.names(it)).collect();
    Ok(<[Subject; 1]>::try_from(subjects).ok().map(|[only]| only))
}
