//! The log of one run of a container, as far as the snapshot has it.

use crate::k8s::Pod;
use crate::rules::log::Log;
use crate::snapshot::{LogSource, Snapshot};

pub struct ContainerLog {
    pub log: Option<Log>,
    /// What to ask for, if the snapshot lacks it.
    pub wanted: Option<LogSource>,
}

impl ContainerLog {
    pub fn of(snapshot: &Snapshot, pod: &Pod, container: &str, is_previous: bool) -> Self {
        let source = LogSource::of(pod, container, is_previous);
        // A log from a file does not say which run it is from.
        let tail = snapshot.log(&source).or_else(|| snapshot.log(&LogSource::of(pod, container, !is_previous)));
        let log = tail.map(|tail| Log::of_tail(container, tail));
        let is_wanted = log.is_none() || snapshot.coverage.from_cluster && snapshot.log(&source).is_none();
        Self { wanted: is_wanted.then_some(source), log }
    }
}
