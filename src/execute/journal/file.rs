//! One journal on disk.
//!
//! A run holds a lock on its journal, which the system frees when the run dies. So a journal that can be
//! locked belongs to no one, and whoever locks it inherits its claim at once.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::identity::NamespaceIdentity;
use super::record::{Record, VERSION};
use crate::cluster::{ApiError, Cluster};
use crate::recovery::history::read_versioned;
use crate::strategy::Refusal;

pub struct Journal {
    pub record: Record,
    pub path: PathBuf,
    _lock: File,
}

impl Journal {
    /// Locks the journal at `path`, and gives `record` whatever it holds. `None` while a live run has the lock.
    pub fn lock(path: PathBuf, mut record: Record) -> Result<Option<Self>, Refusal> {
        let Some(lock) = try_lock(&path.with_extension("lock")).map_err(|error| unwritable(&path, &error))? else {
            return Ok(None);
        };
        if let Some(earlier) = read(&path)? {
            (record.runs, record.pending, record.saved) = (earlier.runs, earlier.pending, earlier.saved);
            if earlier.namespace.best_uid().is_some() {
                record.namespace = earlier.namespace;
            }
        }
        Ok(Some(Self { record, path, _lock: lock }))
    }

    /// Whether the namespace that it was written in has been deleted.
    pub async fn is_of_another_namespace(&self, cluster: &Cluster) -> Result<bool, ApiError> {
        let now = NamespaceIdentity::read(cluster, &self.record.target.workload.namespace).await?;
        Ok(self.record.namespace.is_same(&now) == Some(false))
    }

    /// Once this returns, the record survives a power cut. Until then, the earlier one does.
    pub fn save(&self) -> Result<(), Refusal> {
        let write = || {
            // Only the lock's holder writes a draft, so one that is there is a killed run's copy of the same pods.
            let name = self.path.with_extension("draft");
            let _ = fs::remove_file(&name);
            let (folder, name) = (name.with_file_name(""), name.file_name().unwrap_or_default());
            let mut draft = tempfile::Builder::new().prefix(name).rand_bytes(0).tempfile_in(folder)?;
            draft.write_all(&serde_json::to_vec_pretty(&self.record)?)?;
            draft.as_file().sync_all()?;
            draft.persist(&self.path)?;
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

pub fn read(path: &Path) -> Result<Option<Record>, Refusal> {
    let record = match fs::read(path) {
        Ok(bytes) => read_versioned(&bytes, VERSION).map(Some),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error.to_string()),
    };
    record.map_err(|why| {
        Refusal::new(format!("cannot read the journal {}: {why}", path.display()))
            .suggest("it may hold the only copy of a pod; use the nbv that wrote it, or move it elsewhere")
    })
}

fn unwritable(path: &Path, error: &io::Error) -> Refusal {
    Refusal::new(format!("cannot write the journal {}: {error}", path.display()))
        .suggest("set XDG_STATE_HOME to a folder that can be written, and that outlives this run")
}

fn try_lock(path: &Path) -> io::Result<Option<File>> {
    make_folder_of(path)?;
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.write(true).create(true).truncate(false).open(path)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// Private, because a manifest can hold credentials in clear text.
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

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn saving_leaves_one_private_file_beside_the_lock_and_failing_leaves_no_draft() {
        let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released/14e69a7/journals");
        let sample = fs::read_dir(samples).unwrap().next().unwrap().unwrap().path();
        let folder = tempfile::tempdir().unwrap();
        let record = read(&sample).unwrap().unwrap();
        let journal = Journal::lock(folder.path().join("a.json"), record).unwrap().unwrap();
        let files = || fs::read_dir(folder.path()).unwrap().count();

        journal.save().and_then(|()| journal.save()).unwrap();
        assert!(read(&journal.path).unwrap().is_some());
        assert_eq!((files(), fs::metadata(&journal.path).unwrap().permissions().mode() & 0o777), (2, 0o600));

        fs::remove_file(&journal.path).and_then(|()| fs::create_dir(&journal.path)).unwrap();
        assert!(journal.save().is_err());
        assert_eq!(files(), 2);
    }
}
