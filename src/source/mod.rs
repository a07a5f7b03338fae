//! Where a snapshot comes from: a cluster, or files. Either way it is redacted before anything reads it.

pub mod files;
pub mod gather;
pub mod spelling;

use std::path::PathBuf;

use crate::cluster::Cluster;
use crate::failure::Failure;
use crate::redact;
use crate::snapshot::{Selection, Snapshot};

pub enum Source {
    Cluster(Box<Cluster>),
    Files { paths: Vec<PathBuf>, logs: Vec<String> },
}

/// What a command needs read from a cluster. Files give all that they hold.
#[derive(Clone, Copy)]
pub enum Scope {
    Workloads,
    Gangs,
    /// Enough for both, even of gangs that run or have no pods.
    Both,
}

/// Told how a read or a wait is getting on. `()` ignores it all.
pub trait Progress {
    /// Work of unknown length begins.
    fn stage(&self, _doing: &'static str) {}
    /// Work begins that [`Self::step`] counts.
    fn counted_stage(&self, _doing: &'static str, _steps: usize) {}
    fn step(&self) {}
    /// A wait goes on, in this state. The text is not yet redacted.
    fn waiting(&self, _state: &str) {}
}

impl Progress for () {}

impl Source {
    pub async fn read(
        &self,
        selection: &Selection,
        scope: Scope,
        progress: &dyn Progress,
    ) -> Result<Snapshot, Failure> {
        match (self, scope) {
            (Self::Cluster(cluster), Scope::Workloads) => gather::gather_showing(cluster, selection, progress).await,
            (Self::Cluster(cluster), Scope::Gangs) => gather::gather_groups(cluster, selection, progress).await,
            (Self::Cluster(cluster), Scope::Both) => gather::gather_with_groups(cluster, selection, progress).await,
            (Self::Files { paths, logs }, _) => {
                let mut data = files::load(paths, logs, selection.clone())?;
                redact::cluster_data(&mut data);
                Ok(Snapshot::new(data))
            }
        }
    }

    pub fn cluster(&self) -> Option<&Cluster> {
        match self {
            Self::Cluster(cluster) => Some(cluster),
            Self::Files { .. } => None,
        }
    }

    /// The cluster, for something that files cannot serve, such as `--wait`.
    pub fn cluster_for(&self, purpose: &str) -> Result<&Cluster, Failure> {
        let message = || format!("{purpose} needs a cluster, and -f reads files");
        self.cluster().ok_or_else(|| Failure::usage(message(), "drop one of the two"))
    }
}
