//! Answers queries for logs.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use futures::{StreamExt, stream};

use super::{Fetched, Queries, Reader};
use crate::cluster::{ApiError, Cluster};
use crate::snapshot::{Answer, FOR_LOGS, Gap, LogSource, LogTail, Query, Snapshot};
use crate::text::count;

const MOST_LOGS: usize = 200;
const CONCURRENT_READS: usize = 8;
/// After this many stalls, the rest would only multiply the wait.
const MOST_STALLS: usize = 3;

impl Reader<'_> {
    pub(super) async fn logs(&self, snapshot: &Snapshot, queries: &Queries) -> Fetched {
        let wanted =
            queries.keys().filter_map(|query| if let Query::Log(source) = query { Some(source) } else { None });
        let mut wanted = by_priority(snapshot, wanted.collect());
        if wanted.is_empty() {
            return Fetched::default();
        }
        let asked_before = snapshot.coverage.answers.keys().filter(|query| matches!(query, Query::Log(_))).count();
        let left_out = wanted.split_off(wanted.len().min(MOST_LOGS.saturating_sub(asked_before)));
        self.progress.counted_stage("reading logs", wanted.len());
        let reader = LogReader { cluster: self.cluster, snapshot, failed_nodes: RefCell::default() };
        let reads = stream::iter(wanted).map(async |source| (source, reader.read(source).await));
        let outcomes: Vec<_> =
            reads.buffer_unordered(CONCURRENT_READS).inspect(|_| self.progress.step()).collect().await;

        let mut fetched = Fetched::default();
        let mut failures: BTreeMap<Option<u16>, (Vec<&LogSource>, ApiError)> = BTreeMap::new();
        for (source, outcome) in outcomes {
            let answer = if outcome.is_ok() { Answer::Read } else { Answer::Unreadable };
            fetched.answers.push((Query::Log(source.clone()), answer));
            match outcome {
                Ok(log) => fetched.logs.push(log),
                Err(error) => failures.entry(error.code()).or_insert((Vec::new(), error)).0.push(source),
            }
        }
        fetched.gaps.extend(failures.into_values().map(|(sources, error)| unread(&sources, &error)));
        fetched.gaps.extend((!left_out.is_empty()).then(|| sampled(left_out.len())));
        fetched.answers.extend(left_out.into_iter().map(|source| (Query::Log(source.clone()), Answer::Unreadable)));
        fetched
    }
}

fn unread(sources: &[&LogSource], error: &ApiError) -> Gap {
    let which = match sources {
        [source] => format!("the log of container {} in pod {}", source.container, source.pod),
        many => count(many.len(), "log"),
    };
    FOR_LOGS.gap(format!("cannot read {which}: {}", error.brief()))
}

fn sampled(left_out: usize) -> Gap {
    FOR_LOGS.gap(format!(
        "logs were sampled: {left_out} beyond the first {MOST_LOGS} were not read (name a pod to read its own)"
    ))
}

/// Every workload gets a log before any gets a second, and its earliest failure goes first.
fn by_priority<'q>(snapshot: &Snapshot, mut wanted: Vec<&'q LogSource>) -> Vec<&'q LogSource> {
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

struct LogReader<'a> {
    cluster: &'a Cluster,
    snapshot: &'a Snapshot,
    /// Nodes whose kubelet cannot serve logs, and how each failed.
    failed_nodes: RefCell<Vec<(&'a str, ApiError)>>,
}

impl LogReader<'_> {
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
