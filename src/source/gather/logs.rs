//! Reads the logs that the analyzer asks for, and no others.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use futures::{StreamExt, stream};

use crate::cluster::{ApiError, Cluster};
use crate::snapshot::{ClusterData, Gap, LogSource, LogTail, Snapshot};
use crate::source::Progress;
use crate::text::count;

const MOST_LOGS: usize = 200;
const CONCURRENT_READS: usize = 8;
/// After this many stalls, the rest would only multiply the wait.
const MOST_STALLS: usize = 3;
const HIDES: &str = "the program's own error";

pub async fn add_logs(
    cluster: &Cluster,
    snapshot: Snapshot,
    wanted_logs: fn(&Snapshot) -> Vec<LogSource>,
    progress: &dyn Progress,
) -> ClusterData {
    let mut wanted = by_priority(&snapshot, wanted_logs(&snapshot));
    let left_out = wanted.split_off(wanted.len().min(MOST_LOGS));
    progress.counted_stage("reading logs", wanted.len());
    let reader = Reader { cluster, snapshot: &snapshot, failed_nodes: RefCell::default() };
    let reads = stream::iter(&wanted).map(|source| async { (&*source, reader.read(source).await) });
    let outcomes: Vec<_> = reads.buffer_unordered(CONCURRENT_READS).inspect(|_| progress.step()).collect().await;

    let mut data = snapshot.into_data();
    let mut failures: BTreeMap<Option<u16>, (Vec<&LogSource>, ApiError)> = BTreeMap::new();
    for (source, outcome) in outcomes {
        match outcome {
            Ok(log) => data.logs.push(log),
            Err(error) => failures.entry(error.code()).or_insert((Vec::new(), error)).0.push(source),
        }
    }
    data.gaps.extend(failures.into_values().map(|(sources, error)| {
        let which = match sources.as_slice() {
            [source] => format!("the log of container {} in pod {}", source.container, source.pod),
            many => count(many.len(), "log"),
        };
        Gap::new(format!("cannot read {which}: {}", error.brief()), HIDES)
    }));
    if !left_out.is_empty() {
        let what = format!(
            "logs were sampled: {} beyond the first {MOST_LOGS} were not read (name a pod to read its own)",
            left_out.len()
        );
        data.gaps.push(Gap::new(what, HIDES));
    }
    data
}

/// Every workload gets a log before any gets a second, and its earliest failure goes first.
fn by_priority(snapshot: &Snapshot, mut wanted: Vec<LogSource>) -> Vec<LogSource> {
    let pod_of = |source: &LogSource| snapshot.pod(&source.namespace, &source.pod);
    wanted.sort_by_cached_key(|source| {
        let status = pod_of(source)?.status.all_containers().find(|status| status.name == source.container)?;
        status.state.terminated.as_ref()?.finished_at
    });
    let mut turns = HashMap::new();
    wanted.sort_by_cached_key(|source| match pod_of(source).and_then(|pod| snapshot.top_owner(&pod.metadata)) {
        Some(workload) => *turns.entry(workload).and_modify(|turn| *turn += 1).or_insert(0_usize),
        None => 0,
    });
    wanted
}

struct Reader<'a> {
    cluster: &'a Cluster,
    snapshot: &'a Snapshot,
    /// Nodes whose kubelet cannot serve logs, and how each failed.
    failed_nodes: RefCell<Vec<(&'a str, ApiError)>>,
}

impl Reader<'_> {
    async fn read(&self, source: &LogSource) -> Result<LogTail, ApiError> {
        let pod = self.snapshot.pod(&source.namespace, &source.pod);
        let node = pod.map_or("", |pod| pod.spec.node_name.as_str());
        if let Some(error) = self.known_failure(node) {
            return Err(error);
        }
        let outcome = self.cluster.log_tail(source).await;
        // The container may have restarted, or ended again, since its status was read.
        let may_have_moved = pod.is_some_and(|pod| pod.spec.restart_policy != "Never")
            && outcome.as_ref().map_or_else(
                |error| matches!(error.code(), Some(400 | 404)),
                |log| log.text.is_empty() && !source.previous,
            );
        if may_have_moved
            && let Ok(other) = self.cluster.log_tail(&LogSource { previous: !source.previous, ..source.clone() }).await
        {
            return Ok(LogTail { source: source.clone(), ..other });
        }
        if let Err(
            error @ (ApiError::Stalled(_)
            | ApiError::Unreachable(_)
            | ApiError::Lost(_)
            | ApiError::Refused { code: 500.., .. }),
        ) = &outcome
        {
            self.failed_nodes.borrow_mut().push((node, error.clone()));
        }
        outcome
    }

    fn known_failure(&self, node: &str) -> Option<ApiError> {
        let failed_nodes = self.failed_nodes.borrow();
        let mut stalls = failed_nodes.iter().filter(|(_, error)| matches!(error, ApiError::Stalled(_)));
        let on_node = failed_nodes.iter().find(|(failed, _)| *failed == node);
        on_node.or_else(|| stalls.nth(MOST_STALLS - 1)).map(|(_, error)| error.clone())
    }
}
