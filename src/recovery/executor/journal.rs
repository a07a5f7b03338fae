//! The journal on disk: what a run is about to do, and everything about the pods that it deletes.
//!
//! A run holds a lock on its journal, which the system frees when the run dies. So a journal that can be
//! locked belongs to no one, and whoever locks it inherits its claim at once.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::diagnose::Finding;
use crate::model::Manifest;
use crate::recovery::decision::{Action, RecoveryTarget, Stop};
use crate::recovery::history::{History, read_versioned};
use crate::snapshot::{Gap, LogTail, Selection};

const VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    version: u32,
    pub server: String,
    /// What the command asked for, by which the same command finds this again.
    pub selection: Selection,
    pub case: RecoveryTarget,
    /// The runs that have held this journal. A claim by any of them passes to its holder.
    pub runs: Vec<String>,
    pub pending: Option<Pending>,
    pub saved: Vec<Saved>,
}

/// An attempt that may have begun and has not been seen through.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pending {
    pub action: Action,
    /// With this attempt as its last.
    pub history: History,
}

/// A pod as it was just before it was deleted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Saved {
    pub manifest: Manifest,
    pub findings: Vec<Finding>,
    pub logs: Vec<LogTail>,
    pub gaps: Vec<Gap>,
}

/// The journals of one cluster.
pub struct Store {
    /// `None` if there is neither `XDG_STATE_HOME` nor a home folder.
    folder: Option<PathBuf>,
    server: String,
}

pub struct Journal {
    pub record: Record,
    pub path: PathBuf,
    _lock: File,
}

impl Store {
    pub fn new(server: &str) -> Self {
        let state = std::env::var_os("XDG_STATE_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
        let state = state.or_else(|| Some(std::env::home_dir()?.join(".local/state")));
        Self { folder: state.map(|state| state.join("nbv/journal")), server: server.to_owned() }
    }

    /// Every unfinished journal, or why it cannot be read.
    pub fn unfinished(&self) -> Vec<Result<Record, Stop>> {
        let entries = self.folder.iter().flat_map(fs::read_dir).flatten().flatten();
        let paths = entries.map(|entry| entry.path()).filter(|path| path.extension().is_some_and(|end| end == "json"));
        let records = paths.filter_map(|path| read(&path).transpose());
        records.filter(|record| record.as_ref().ok().is_none_or(|record| record.server == self.server)).collect()
    }

    pub fn has(&self, case: &RecoveryTarget) -> bool {
        self.path(case).is_some_and(|path| path.exists())
    }

    /// Locks the case's journal, or a new one that is not yet saved. `None` while a live run holds it.
    pub fn lock(&self, case: &RecoveryTarget, selection: &Selection) -> Result<Option<Journal>, Stop> {
        let no_folder = || Stop::refused("there is no folder for the journal").advise("set XDG_STATE_HOME");
        let path = self.path(case).ok_or_else(no_folder)?;
        let Some(lock) = try_lock(&path.with_extension("lock")).map_err(|error| unwritable(&path, &error))? else {
            return Ok(None);
        };
        let (runs, pending, saved) =
            read(&path)?.map(|earlier| (earlier.runs, earlier.pending, earlier.saved)).unwrap_or_default();
        let (server, selection, case) = (self.server.clone(), selection.clone(), case.clone());
        let record = Record { version: VERSION, server, selection, case, runs, pending, saved };
        Ok(Some(Journal { record, path, _lock: lock }))
    }

    fn path(&self, case: &RecoveryTarget) -> Option<PathBuf> {
        let digest = Sha256::digest(format!("{} {} {}", self.server, case.workload, case.origin_uid()));
        let key: String = digest.iter().take(8).map(|byte| format!("{byte:02x}")).collect();
        let is_plain = |c: &char| c.is_ascii_alphanumeric() || *c == '-';
        let name: String = case.workload.name.chars().filter(is_plain).take(63).collect();
        Some(self.folder.as_ref()?.join(format!("{name}-{key}.json")))
    }
}

impl Journal {
    /// Once this returns, the record survives a power cut. Until then, the earlier one does.
    pub fn save(&self) -> Result<(), Stop> {
        let draft = self.path.with_extension("draft");
        let write = || {
            let mut file = private_file().truncate(true).open(&draft)?;
            file.write_all(&serde_json::to_vec_pretty(&self.record)?)?;
            file.sync_all()?;
            fs::rename(&draft, &self.path)?;
            sync_folder_of(&self.path)
        };
        write().map_err(|error| unwritable(&self.path, &error))
    }

    /// Ends the recovery. A journal that holds deleted pods moves to `finished/`, and its new path is returned.
    pub fn close(self, run: &str) -> Option<PathBuf> {
        if self.record.saved.is_empty() {
            let _ = fs::remove_file(&self.path);
            return None;
        }
        let name = format!("{}-{run}.json", self.path.file_stem().unwrap_or_default().display());
        let kept = self.path.with_file_name("finished").join(name);
        let is_moved = make_folder_of(&kept).and_then(|()| fs::rename(&self.path, &kept)).is_ok();
        Some(if is_moved { kept } else { self.path })
    }
}

fn read(path: &Path) -> Result<Option<Record>, Stop> {
    let record = match fs::read(path) {
        Ok(bytes) => read_versioned(&bytes, VERSION).map(Some),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error.to_string()),
    };
    record.map_err(|why| {
        Stop::refused(format!("cannot read the journal {}: {why}", path.display()))
            .advise("it may hold the only copy of a pod; use the nbv that wrote it, or move it elsewhere")
    })
}

fn unwritable(path: &Path, error: &io::Error) -> Stop {
    Stop::refused(format!("cannot write the journal {}: {error}", path.display()))
        .advise("set XDG_STATE_HOME to a folder that can be written, and that outlives this run")
}

fn try_lock(path: &Path) -> io::Result<Option<File>> {
    make_folder_of(path)?;
    let file = private_file().truncate(false).open(path)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// A manifest can hold credentials in clear text.
fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).create(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

fn make_folder_of(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    path.parent().map_or(Ok(()), |folder| builder.recursive(true).create(folder))
}

/// A rename is durable only once its folder is.
fn sync_folder_of(path: &Path) -> io::Result<()> {
    path.parent().filter(|_| cfg!(unix)).map_or(Ok(()), |folder| File::open(folder)?.sync_all())
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = include_str!("../../../tests/cases/recovery/journal-v1.json");

    fn store_holding(text: &str) -> (Store, Record, tempfile::TempDir) {
        let (folder, record) =
            (tempfile::TempDir::new().unwrap(), read_versioned::<Record>(SAMPLE.as_bytes(), 1).unwrap());
        // The name is part of the format: a later release must look for the journal where this one put it.
        fs::write(folder.path().join("churn-5b595d5c7c12eec5.json"), text).unwrap();
        (Store { folder: Some(folder.path().into()), server: record.server.clone() }, record, folder)
    }

    #[test]
    fn resumes_from_version_1_in_one_run_at_a_time() {
        let (store, sample, _folder) = store_holding(SAMPLE);

        let journal = store.lock(&sample.case, &sample.selection).unwrap().unwrap();

        let Pending { action, history } = journal.record.pending.as_ref().unwrap();
        assert!(matches!(action, Action::Replace { manifest, .. } if manifest.meta.name == "churn"));
        assert_eq!((history.attempts.len(), journal.record.saved[0].logs.len()), (1, 1));
        assert!(store.lock(&sample.case, &sample.selection).unwrap().is_none());
    }

    #[test]
    fn never_resumes_on_another_cluster() {
        let (store, sample, _folder) = store_holding(SAMPLE);
        assert_eq!(store.unfinished().len(), 1);
        let other = Store { server: "https://other.example.com".to_owned(), ..store };
        assert!(other.unfinished().is_empty() && !other.has(&sample.case));
    }

    #[test]
    fn never_overwrites_a_journal_that_it_cannot_read() {
        for (text, why) in [(&SAMPLE[..200], "damaged"), (r#"{"version": 2}"#, "a later nbv")] {
            let (store, sample, _folder) = store_holding(text);
            assert!(store.lock(&sample.case, &sample.selection).err().unwrap().why.contains(why));
        }
    }
}
