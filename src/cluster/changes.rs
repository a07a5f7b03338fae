//! Tells a recovery when something has changed. It then reads afresh, so a lost notification costs time, not truth.

use std::time::Duration;

use futures::stream::{self, LocalBoxStream, SelectAll};
use futures::{FutureExt, StreamExt};
use kube::client::Body;
use serde::Deserialize;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::read::ListMeta;
use super::transport::{decode, next_chunk};
use super::{ApiError, Cluster, Request};
use crate::k8s::Kind;

const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
/// Some verdicts come with time alone, and a watch can die without a word.
const LONGEST_SILENCE: Duration = Duration::from_secs(10);
/// A burst of changes is answered by one read.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(500);
/// How often a watch that broke, or is not allowed, is tried again.
const REWATCH_DELAY: Duration = Duration::from_secs(2);

pub struct Changes<'a> {
    watches: SelectAll<LocalBoxStream<'a, ()>>,
    last_wake: Instant,
}

impl<'a> Changes<'a> {
    /// Watches these kinds in a namespace. Call it before the first read, so that no change falls in between.
    pub async fn of(cluster: &'a Cluster, namespace: &str, kinds: &[Kind]) -> Self {
        let lists: Vec<Request> = kinds.iter().map(|kind| Request::list(*kind, Some(namespace))).collect();
        let opened = futures::future::join_all(lists.iter().map(|list| cluster.open_watch(list))).await;
        let is_served =
            |(_, opened): &(Request, Result<Body, ApiError>)| !opened.as_ref().is_err_and(ApiError::is_not_found);
        let watches = lists.into_iter().zip(opened).filter(is_served).map(|(list, opened)| {
            let step = move |(list, body)| async move {
                let body = cluster.await_change(&list, body).await;
                Some(((), (list, body)))
            };
            stream::unfold((list, opened.ok()), step).boxed_local()
        });
        Self { watches: watches.chain([stream::pending().boxed_local()]).collect(), last_wake: Instant::now() }
    }

    /// Returns when something may have changed.
    pub async fn next(&mut self) {
        let _ = timeout(LONGEST_SILENCE, self.watches.next()).await;
        sleep_until(self.last_wake + SHORTEST_INTERVAL).await;
        while self.watches.next().now_or_never().is_some() {}
        self.last_wake = Instant::now();
    }
}

impl Cluster {
    /// Starts from the current version, because a watch without one first replays every object.
    async fn open_watch(&self, list: &Request) -> Result<Body, ApiError> {
        #[derive(Deserialize)]
        struct Head {
            metadata: ListMeta,
        }
        let head: Head = decode(&self.send_once(&list.clone().metadata_only().param("limit", 1)).await?)?;
        let watch =
            list.clone().accept(METADATA).param("watch", true).param("resourceVersion", head.metadata.resource_version);
        self.bounded(self.open(&watch, self.resource_of(list).await?)).await
    }

    /// Waits for the next notification. A `410 Gone` is one too, and the server then ends the watch.
    async fn await_change(&self, list: &Request, body: Option<Body>) -> Option<Body> {
        if let Some(mut body) = body
            && let Ok(Some(_)) = next_chunk(&mut body).await
        {
            return Some(body);
        }
        sleep(REWATCH_DELAY).await;
        self.open_watch(list).await.ok()
    }
}
