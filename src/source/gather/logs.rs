//! Answers queries for logs.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use futures::{StreamExt, stream};

use super::{Fetched, Queries, Reader};
use crate::cluster::{ApiError, Cluster, cache};
use crate::rules::log::Log;
use crate::snapshot::{Answer, FOR_LOGS, Gap, LogSource, LogTail, Query, Snapshot};
use crate::text::count;

const MOST_LOGS: usize = 200;
/// Of those, the logs of batch pods that look well, which are read only in case they hang.
const MOST_LOGS_AT_WORK: usize = 64;
/// How many long logs are read a second time, for their line numbers.
const MOST_NUMBERED: usize = 20;
const CONCURRENT_READS: usize = 16;
/// How long a wait keeps a log that is growing, or the error from one: this, or longer where there are many.
const GROWING_LOG_LASTS: Duration = Duration::from_secs(5);
const ENDED_LOG_LASTS: Duration = Duration::from_secs(3600);
/// After this many stalls, the rest would only multiply the wait.
const MOST_STALLS: usize = 3;

impl Reader<'_> {
    pub(super) async fn logs(&self, snapshot: &Snapshot, queries: &Queries) -> Fetched {
        let mut wanted = by_priority(snapshot, queries.keys().filter_map(log_source).collect());
        if wanted.is_empty() {
            return Fetched::default();
        }
        let asked = snapshot.coverage.answers.keys().filter_map(log_source);
        let (asked_before, at_work_before) =
            (asked.clone().count(), asked.filter(|it| is_at_work(snapshot, it)).count());
        let others = wanted.iter().filter(|source| !is_at_work(snapshot, source)).count();
        let room =
            MOST_LOGS.saturating_sub(asked_before).min(others + MOST_LOGS_AT_WORK.saturating_sub(at_work_before));
        let left_out = wanted.split_off(wanted.len().min(room));
        let read = asked_before + wanted.len();
        self.progress.counted_stage("reading logs", wanted.len());
        let reader =
            LogReader { cluster: self.cluster, snapshot, failed_nodes: RefCell::default(), numbered: Cell::new(0) };
        let growing_lasts = GROWING_LOG_LASTS.max(Duration::from_millis(500) * wanted.len() as u32);
        let reads = stream::iter(wanted).map(async |source| (source, reader.read_once(source, growing_lasts).await));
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
        fetched.gaps.extend((!left_out.is_empty()).then(|| sampled(left_out.len(), read)));
        fetched.answers.extend(left_out.into_iter().map(|source| (Query::Log(source.clone()), Answer::Unreadable)));
        fetched
    }
}

fn log_source(query: &Query) -> Option<&LogSource> {
    if let Query::Log(source) = query { Some(source) } else { None }
}

fn is_at_work(snapshot: &Snapshot, source: &LogSource) -> bool {
    let pod = snapshot.pod(&source.namespace, &source.pod).filter(|_| !source.previous);
    pod.is_some_and(|pod| pod.is_ready() && matches!(pod.spec.restart_policy.as_str(), "Never" | "OnFailure"))
}

fn unread(sources: &[&LogSource], error: &ApiError) -> Gap {
    let which = match sources {
        [source] => format!("the log of container {} in pod {}", source.container, source.pod),
        many => count(many.len(), "log"),
    };
    FOR_LOGS.gap(format!("cannot read {which}: {}", error.brief()))
}

fn sampled(left_out: usize, read: usize) -> Gap {
    FOR_LOGS.gap(format!(
        "logs were sampled: {left_out} beyond the first {read} were not read (name a pod to read its own)"
    ))
}

/// Every workload gets a log before any gets a second, and its earliest failure goes first. Pods at work come last.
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
    wanted.sort_by_cached_key(|source| is_at_work(snapshot, source));
    wanted
}

struct LogReader<'a> {
    cluster: &'a Cluster,
    snapshot: &'a Snapshot,
    /// Nodes whose kubelet cannot serve logs, and how each failed.
    failed_nodes: RefCell<Vec<(&'a str, ApiError)>>,
    numbered: Cell<usize>,
}

impl LogReader<'_> {
    /// A cache keeps the log for as long as its container stays as it is.
    async fn read_once(&self, source: &LogSource, growing_lasts: Duration) -> Result<LogTail, ApiError> {
        let pod = self.snapshot.pod(&source.namespace, &source.pod);
        let status = pod.and_then(|pod| pod.status.all_containers().find(|status| status.name == source.container));
        let has_ended = source.previous || status.is_some_and(|status| status.state.terminated.is_some());
        let key = || {
            let run =
                status.map(|it| (it.restart_count, it.state.waiting.is_some(), it.last_state.terminated.as_ref()));
            format!("{source:?} {:?} {run:?} {has_ended}", pod.map(|pod| &pod.metadata.uid))
        };
        let lasts = |outcome: &Result<_, _>| if has_ended && outcome.is_ok() { ENDED_LOG_LASTS } else { growing_lasts };
        cache::kept_while(key, lasts, Box::pin(self.read(source))).await
    }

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
            return Ok(LogTail { source: source.clone(), ..self.with_numbers(other).await });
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
        Ok(self.with_numbers(outcome?).await)
    }

    /// A pod that is Ready and logs no error will not be quoted.
    async fn with_numbers(&self, tail: LogTail) -> LogTail {
        let is_ready = self.snapshot.pod(&tail.source.namespace, &tail.source.pod).is_some_and(|pod| pod.is_ready());
        let is_quiet =
            || is_ready && Log::of_tail("", &tail).final_error().is_none() && !tail.text.contains("Traceback");
        if !tail.truncated || self.numbered.get() >= MOST_NUMBERED || is_quiet() {
            return tail;
        }
        self.numbered.update(|numbered| numbered + 1);
        self.cluster.numbered_log_tail(&tail).await.unwrap_or(tail)
    }

    fn known_failure(&self, node: &str) -> Option<ApiError> {
        let failed_nodes = self.failed_nodes.borrow();
        let mut stalls = failed_nodes.iter().filter(|(_, error)| matches!(error, ApiError::Stalled(_)));
        let on_node = failed_nodes.iter().find(|(failed, _)| *failed == node);
        on_node.or_else(|| stalls.nth(MOST_STALLS - 1)).map(|(_, error)| error.clone())
    }
}
