//! Where a snapshot comes from: a cluster, or files. Either way it is redacted before anything reads it.

pub mod check;
mod deployments;
pub mod files;
pub mod gather;
pub mod live;
pub mod naming;
pub mod spelling;

use std::path::PathBuf;

use crate::cluster::Cluster;
use crate::failure::Failure;
use crate::redact;
use crate::snapshot::{ClusterData, Selection, Snapshot};

pub enum Source {
    Cluster(Box<Cluster>),
    Files { paths: Vec<PathBuf>, logs: Vec<String> },
}

/// Which analysis a cluster is read for. Files give all that they hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Workloads,
    Gangs,
    /// The workloads, and the gangs that they may belong to, even those that run or have no pods.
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
        purpose: Purpose,
        progress: &dyn Progress,
    ) -> Result<Snapshot, Failure> {
        match self {
            Self::Cluster(cluster) => gather::gather_for(purpose, cluster, selection, progress).await,
            Self::Files { paths, logs } => Ok(finish(files::load(paths, logs, selection.clone())?)),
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

/// Redaction waits until all is read, because a variable of one pod can show what to hide in the log of another.
pub fn finish(mut data: ClusterData) -> Snapshot {
    deployments::link_pods(&mut data);
    redact::cluster_data(&mut data);
    Snapshot::new(data)
}
