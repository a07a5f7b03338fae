//! The journals: what a run is about to do, and everything about the pods that it deletes.
//!
//! A journal belongs to a namespace by UID, whatever address its cluster has.

mod file;
mod identity;
mod record;

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use file::Journal;
use jiff::SignedDuration;
pub use record::{Pending, Record, Saved};
use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;

use self::identity::NamespaceIdentity;
use super::error::StepError;
use crate::cluster::{ApiError, Cluster};
use crate::failure::Failure;
use crate::k8s::{Kind, Object};
use crate::recovery::decision::RecoveryTarget;
use crate::snapshot::{Gap, Selection};
use crate::strategy::Refusal;

/// Creation times have whole seconds, and so does the server's clock as nbv knows it.
const CLOCK_NOISE: SignedDuration = SignedDuration::from_secs(3);

/// Why a journal must not be resumed.
#[derive(Clone, Copy, PartialEq)]
enum NotResumable {
    EarlierNamespace,
    OtherCluster,
    /// Nothing shows that this is the pod's namespace, and the command does not name the pod.
    PodNotNamed,
}

impl NotResumable {
    /// Completes "the journal holds a pod, ...".
    fn clause(self) -> &'static str {
        match self {
            Self::EarlierNamespace => "of an earlier namespace of that name, so nbv does not create it",
            Self::OtherCluster => "of another cluster",
            Self::PodNotNamed => "which may be deleted and not yet created again; to finish that here, name the pod",
        }
    }
}

/// The unfinished journals that a command covers.
pub(super) struct Scan {
    /// Those that it may resume.
    pub records: Vec<Record>,
    pub warnings: Vec<String>,
    /// One for each pod that is missing, and that the command may not create.
    pub gaps: Vec<Gap>,
}

/// The journals of one command.
pub struct JournalStore<'a> {
    cluster: &'a Cluster,
    selection: &'a Selection,
    folder: Option<PathBuf>,
    namespaces: RefCell<HashMap<String, Rc<OnceCell<NamespaceIdentity>>>>,
    /// Where the scan found journals that can be resumed. Other credentials may have named them differently.
    resumable: Vec<(RecoveryTarget, PathBuf)>,
    /// The journals that must be neither resumed nor overwritten, each with the reason.
    kept: HashMap<PathBuf, Refusal>,
    /// The journals that cannot be read.
    unreadable: Vec<PathBuf>,
}

impl<'a> JournalStore<'a> {
    pub fn new(cluster: &'a Cluster, selection: &'a Selection, state_folder: Option<&Path>) -> Self {
        Self {
            cluster,
            selection,
            folder: state_folder.map(|state| state.join("nbv/journal")),
            namespaces: RefCell::default(),
            resumable: Vec::new(),
            kept: HashMap::new(),
            unreadable: Vec::new(),
        }
    }

    pub(super) async fn scan(&mut self) -> Result<Scan, Failure> {
        let entries = self.folder.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
        let mut paths: Vec<PathBuf> =
            entries.filter(|path| path.extension().is_some_and(|end| end == "json")).collect();
        paths.sort();
        let (mut records, mut warnings, mut gaps) = (Vec::new(), Vec::new(), Vec::new());
        for path in paths {
            let record = match file::read(&path) {
                Ok(Some(record)) if self.selection.covers_namespace(&record.target.workload.namespace) => record,
                Ok(_) => continue,
                Err(refusal) => {
                    warnings.push(refusal.why);
                    self.unreadable.push(path);
                    continue;
                }
            };
            let name = &record.target.workload.namespace;
            let namespace = self.namespace(name).await;
            let namespace =
                namespace.map_err(|error| self.cluster.cannot_read(&format!("namespace {name}"), &error))?;
            match self.why_not_resume(&record, &namespace, &path) {
                None => {
                    // Should one workload have two, the one that may hold its only copy comes first.
                    let place = if record.may_create_pod() { 0 } else { self.resumable.len() };
                    self.resumable.insert(place, (record.target.clone(), path));
                    records.extend(Some(record).filter(|record| self.covers(record)));
                }
                Some(reason) => {
                    let is_missing = reason == NotResumable::PodNotNamed && self.is_missing(&record).await;
                    let why =
                        format!("the journal {} holds {}, {}", path.display(), record.target.workload, reason.clause());
                    if record.may_create_pod() && record.server == self.cluster.server && self.covers(&record) {
                        match is_missing {
                            true => gaps.push(Gap::new(&why, "whether that pod is lost").affecting_verdict()),
                            false => warnings.push(why.clone()),
                        }
                    }
                    self.kept.insert(path, Refusal::new(why).suggest("to abandon that recovery, delete the journal"));
                }
            }
        }
        Ok(Scan { records, warnings, gaps })
    }

    pub(super) async fn has(&self, target: &RecoveryTarget) -> Result<bool, ApiError> {
        if self.folder.as_ref().is_none_or(|folder| !folder.exists()) {
            return Ok(false);
        }
        let namespace = self.namespace(&target.workload.namespace).await?;
        Ok(self.path(target, &namespace).is_some_and(|path| path.exists() && !self.kept.contains_key(&path)))
    }

    /// Locks the target's journal, or a new one that is not yet saved. `None` while a live run holds it.
    pub(super) async fn lock(&self, target: &RecoveryTarget) -> Result<Option<Journal>, StepError> {
        let namespace = self.namespace(&target.workload.namespace).await?;
        let no_folder = || Refusal::new("there is no folder for the journal").suggest("set XDG_STATE_HOME");
        let path = self.path(target, &namespace).ok_or_else(no_folder)?;
        if let Some(refusal) = self.kept.get(&path) {
            return Err(refusal.clone().into());
        }
        let record = Record {
            version: record::VERSION,
            server: self.cluster.server.clone(),
            namespace,
            selection: self.selection.clone(),
            target: target.clone(),
            runs: Vec::new(),
            pending: None,
            saved: Vec::new(),
        };
        Ok(Journal::lock(path, record)?)
    }

    /// Without UIDs to compare, only the address is left, and that may be another cluster's by now.
    fn why_not_resume(&self, record: &Record, namespace: &NamespaceIdentity, path: &Path) -> Option<NotResumable> {
        match record.namespace.is_same(namespace) {
            Some(is_same) => (!is_same).then_some(NotResumable::EarlierNamespace),
            None if record.server != self.cluster.server => Some(NotResumable::OtherCluster),
            None if !record.may_create_pod() => None,
            None if self.is_older_than(path, namespace) => Some(NotResumable::EarlierNamespace),
            None if self.selection.names(&record.target.workload) => None,
            None => Some(NotResumable::PodNotNamed),
        }
    }

    async fn is_missing(&self, record: &Record) -> bool {
        let pod = &record.target.workload;
        !matches!(self.cluster.get::<Object>(Kind::POD, &pod.namespace, &pod.name).await, Ok(Some(_)))
    }

    fn is_older_than(&self, path: &Path, namespace: &NamespaceIdentity) -> bool {
        let age = fs::metadata(path).and_then(|file| file.modified()).ok().and_then(|written| written.elapsed().ok());
        let written = age.and_then(|age| self.cluster.now().checked_sub(age).ok());
        written.zip(namespace.created).is_some_and(|(written, created)| created.duration_since(written) > CLOCK_NOISE)
    }

    /// A deleted pod can still be selected by its name or, from its saved manifest, by its labels.
    fn covers(&self, record: &Record) -> bool {
        let (selection, mut saved) = (self.selection, record.saved.iter().map(|saved| &saved.manifest));
        record.selection == *selection
            || selection.names(&record.target.subject)
            || selection.names(&record.target.workload)
            || record.pending.is_some() && saved.any(|pod| selection.selects(pod.kind, &pod.meta))
    }

    async fn namespace(&self, name: &str) -> Result<NamespaceIdentity, ApiError> {
        let cell = self.namespaces.borrow_mut().entry(name.to_owned()).or_default().clone();
        cell.get_or_try_init(|| NamespaceIdentity::read(self.cluster, name)).await.cloned()
    }

    fn path(&self, target: &RecoveryTarget, namespace: &NamespaceIdentity) -> Option<PathBuf> {
        let path_under = |key| Some(self.folder.as_ref()?.join(file_name(key, target)));
        let found = self.resumable.iter().find(|(known, _)| known.is_same_workload(target)).map(|it| it.1.clone());
        let by_address = path_under(&self.cluster.server);
        (found.or_else(|| by_address.clone().filter(|path| self.unreadable.contains(path))))
            .or_else(|| namespace.best_uid().map_or(by_address, path_under))
    }
}

/// `key` is the namespace's UID, or the server's address where that is unknown.
fn file_name(key: &str, target: &RecoveryTarget) -> String {
    let digest = Sha256::digest(format!("{key} {} {}", target.workload, target.origin_uid()));
    let digest: String = digest.iter().take(8).map(|byte| format!("{byte:02x}")).collect();
    let is_plain = |c: &char| c.is_ascii_alphanumeric() || *c == '-';
    let name: String = target.workload.name.chars().filter(is_plain).take(63).collect();
    format!("{name}-{digest}.json")
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::k8s::Subject;

    /// Whether `now` has every value that `then` has.
    fn keeps(now: &Value, then: &Value) -> bool {
        match then {
            Value::Object(fields) => fields.iter().all(|(name, value)| keeps(&now[name], value)),
            Value::Array(items) => now.is_array() && items.iter().enumerate().all(|(at, item)| keeps(&now[at], item)),
            _ => now == then,
        }
    }

    #[test]
    fn every_released_journal_opens_whole_under_the_name_that_it_was_given() {
        let releases = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released")).unwrap();
        let journals = releases.flat_map(|release| fs::read_dir(release.unwrap().path().join("journals"))).flatten();
        let mut actions = Vec::new();
        for path in journals.map(|entry| entry.unwrap().path()) {
            let record = file::read(&path).unwrap().unwrap();
            let stored: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
            assert!(keeps(&serde_json::to_value(&record).unwrap(), &stored), "{}", path.display());
            assert!(path.ends_with(file_name(record.namespace.best_uid().unwrap_or(&record.server), &record.target)));
            actions.push(stored["pending"]["action"]["do"].clone());
        }
        assert!(["replace", "recycle", "rerun", "build"].iter().all(|action| actions.contains(&(*action).into())));
    }

    /// A journal's name is a hash of the second spelling, and journals and snapshots store the first.
    #[test]
    fn the_spellings_of_kinds_are_frozen() {
        for (stored, hashed) in [
            ("Pod", "pod"),
            ("Job", "job"),
            ("CronJob", "cronjob"),
            ("Deployment", "deployment"),
            ("ReplicaSet", "replicaset"),
            ("StatefulSet", "statefulset"),
            ("DaemonSet", "daemonset"),
            ("NotebookValidationJob", "nvj"),
            ("Build", "build"),
            ("BuildConfig", "buildconfig"),
            ("PipelineRun", "pipelinerun"),
            ("TaskRun", "taskrun"),
            ("VolcanoJob", "vcjob"),
            ("Event", "event"),
            ("Node", "node"),
            ("Namespace", "namespace"),
            ("PersistentVolumeClaim", "pvc"),
            ("PodGroup", "podgroup"),
            ("Queue", "queue"),
            ("CoschedulingPodGroup", "podgroup"),
        ] {
            let kind: Kind = serde_json::from_value(stored.into()).unwrap();
            assert_eq!(serde_json::to_value(kind).unwrap(), stored);
            assert_eq!(Subject::new(kind, "ml", "x").to_string(), format!("{hashed} ml/x"));
        }
    }
}
