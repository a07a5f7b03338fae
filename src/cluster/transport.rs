//! Sends requests: a bounded number at a time, each under a deadline, retried by the backoff policy.

use std::sync::atomic::Ordering;

use bytes::Bytes;
use futures::future::LocalBoxFuture;
use http_body_util::{BodyExt, Limited};
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::{SignedDuration, Timestamp};
use kube::client::Body;
use serde::de::DeserializeOwned;

use super::error::root_cause;
use super::{ApiError, Cluster, Request};
use crate::k8s::Resource;
use crate::slots;

/// Far above a full page of the largest objects that clusters hold.
const MAX_REPLY_BYTES: usize = 256 << 20;
const MAX_ERROR_BYTES: usize = 1 << 20;

impl Cluster {
    /// Sends a request that is safe to repeat, and repeats it while that can help.
    pub async fn call<T: DeserializeOwned>(&self, request: &Request) -> Result<T, ApiError> {
        decode(&self.retrying(ApiError::is_retryable, || self.send_once(request)).await?)
    }

    pub async fn retrying<T, F: Future<Output = Result<T, ApiError>>>(
        &self,
        is_worth_retrying: impl Fn(&ApiError) -> bool,
        attempt: impl Fn() -> F,
    ) -> Result<T, ApiError> {
        let mut retries = 0;
        loop {
            match attempt().await {
                Err(error)
                    if retries < self.backoff.max_retries
                        && is_worth_retrying(&error)
                        && !self.is_wrong_address(&error) =>
                {
                    slots::pause(&self.backoff, self.backoff.delay(retries, error.retry_after())).await;
                    retries += 1;
                }
                outcome => return outcome,
            }
        }
    }

    /// The time by the server's clock, which is the one that stamps objects and events.
    pub fn now(&self) -> Timestamp {
        let skew = SignedDuration::from_secs(self.clock_skew.load(Ordering::Relaxed));
        self.local_time().saturating_add(skew).unwrap_or_else(|_| self.local_time())
    }

    fn local_time(&self) -> Timestamp {
        let (time_of_day, instant) = self.started;
        time_of_day.saturating_add(instant.elapsed()).unwrap_or(time_of_day)
    }

    fn note_server_time(&self, headers: &http::HeaderMap) {
        /// The header has whole seconds, and takes a moment to arrive.
        const NOISE_SECONDS: i64 = 2;
        let date = headers.get(http::header::DATE).and_then(|date| DateTimeParser::new().parse_timestamp(date).ok());
        if let Some(skew) = date.map(|date| date.duration_since(self.local_time()).as_secs()) {
            self.clock_skew.store(if skew.abs() > NOISE_SECONDS { skew } else { 0 }, Ordering::Relaxed);
        }
    }

    fn is_wrong_address(&self, error: &ApiError) -> bool {
        !self.has_answered.load(Ordering::Relaxed) && matches!(error, ApiError::Unreachable(_))
    }

    /// On the heap, so that the futures of its many callers stay small.
    pub fn send_once<'a>(&'a self, request: &'a Request) -> LocalBoxFuture<'a, Result<Bytes, ApiError>> {
        // Discovery takes a slot of its own, so it comes first.
        Box::pin(async move { self.send_to(request, self.resource_of(request).await?).await })
    }

    pub(super) async fn send_to(&self, request: &Request, resource: Option<Resource>) -> Result<Bytes, ApiError> {
        self.bounded(async { collect(self.open(request, resource).await?, MAX_REPLY_BYTES).await }).await
    }

    pub(super) async fn resource_of(&self, request: &Request) -> Result<Option<Resource>, ApiError> {
        match request.kind() {
            Some(kind) => self.resource(kind).await.map(Some),
            None => Ok(None),
        }
    }

    /// Runs one exchange in one of the slots for requests in flight, under the request timeout.
    pub(super) async fn bounded<T>(&self, exchange: impl Future<Output = Result<T, ApiError>>) -> Result<T, ApiError> {
        let _slot = self.in_flight.slot().await;
        let timed = tokio::time::timeout(self.request_timeout, exchange).await;
        timed.unwrap_or(Err(ApiError::Stalled(self.request_timeout)))
    }

    /// The body of a successful reply, still unread.
    pub(super) async fn open(&self, request: &Request, resource: Option<Resource>) -> Result<Body, ApiError> {
        let request = request.to_http(resource).map_err(|error| ApiError::Garbled(error.to_string()))?;
        let response = self.client.send(request).await.map_err(|error| ApiError::from_client(&error))?;
        self.has_answered.store(true, Ordering::Relaxed);
        let (head, body) = response.into_parts();
        self.note_server_time(&head.headers);
        if head.status.is_success() {
            return Ok(body);
        }
        let body = collect(body, MAX_ERROR_BYTES).await.unwrap_or_default();
        Err(ApiError::from_response(head.status, &head.headers, &body))
    }
}

async fn collect(body: Body, limit: usize) -> Result<Bytes, ApiError> {
    match Limited::new(body, limit).collect().await {
        Ok(collected) => Ok(collected.to_bytes()),
        Err(error) if error.is::<http_body_util::LengthLimitError>() => {
            Err(ApiError::Garbled(format!("it is over {} MiB", limit >> 20)))
        }
        Err(error) => Err(ApiError::Lost(root_cause(&*error))),
    }
}

/// The next piece of a streamed reply, or `None` at its end.
pub(super) async fn next_chunk(body: &mut Body) -> Result<Option<Bytes>, ApiError> {
    match body.frame().await {
        Some(Ok(frame)) => Ok(Some(frame.into_data().unwrap_or_default())),
        Some(Err(error)) => Err(ApiError::Lost(root_cause(&error))),
        None => Ok(None),
    }
}

pub(super) fn decode<'a, T: serde::Deserialize<'a>>(body: &'a [u8]) -> Result<T, ApiError> {
    serde_json::from_slice(body).map_err(|error| {
        let is_html = body.trim_ascii_start().starts_with(b"<");
        ApiError::Garbled(if is_html { "it is an HTML page".to_owned() } else { error.to_string() })
    })
}
