//! Reads the end of a container's log, in bounded time and memory.

use super::transport::next_chunk;
use super::{ApiError, Cluster, Request};
use crate::k8s::Kind;
use crate::snapshot::{LogSource, LogTail, is_discarded_log, is_json_line};

/// The server counts its byte limit from the start of the tail, so a tail of huge lines is cut short there.
const READ_BYTES: usize = 16 << 20;

/// The server does not say where a tail starts. A log up to this size is read through to count its lines.
const COUNTED_BYTES: usize = 4 << 20;

impl Cluster {
    /// Enough to diagnose.
    pub async fn log_tail(&self, source: &LogSource) -> Result<LogTail, ApiError> {
        const LINES: usize = 400;
        let tail = self.log_end(source, LINES, 256 << 10).await?;
        // A program that ends with a long summary in indented JSON pushes its error out of the tail.
        let is_buried = tail.truncated && tail.text.lines().filter(|line| is_json_line(line)).count() > LINES / 2;
        Ok(if is_buried { self.log_end(source, 6000, 512 << 10).await.unwrap_or(tail) } else { tail })
    }

    /// The same end of the log, with the lines before it counted. `None` if the log is too long for that.
    pub async fn numbered_log_tail(&self, tail: &LogTail) -> Option<LogTail> {
        let request = log_request(&tail.source).param("limitBytes", COUNTED_BYTES);
        let (bytes, total) = self.bounded(self.read_tail(&request, COUNTED_BYTES)).await.ok()?;
        let text = (total < COUNTED_BYTES).then(|| String::from_utf8_lossy(&bytes))?;
        let whole = LogTail::new(tail.source.clone(), &text, Some(0));
        // The log may have grown since, or be that of another run by now.
        let start = memchr::memmem::rfind(whole.text.as_bytes(), tail.text.as_bytes())?;
        let (_, first) = whole.numbered_lines().nth(whole.text[..start].matches('\n').count())?;
        Some(LogTail { lines_before: Some(first? - 1), ..tail.clone() })
    }

    /// What is worth keeping of a log that is about to be deleted.
    pub async fn long_log_tail(&self, source: &LogSource) -> Result<LogTail, ApiError> {
        self.log_end(source, 10_000, 4 << 20).await
    }

    /// A server error comes from the node's kubelet, which is unlikely to recover in time, so it is not retried.
    async fn log_end(&self, source: &LogSource, lines: usize, kept_bytes: usize) -> Result<LogTail, ApiError> {
        let request = log_request(source).param("tailLines", lines).param("limitBytes", READ_BYTES);
        let is_worth_retrying = |error: &ApiError| error.is_retryable() && error.code().is_none_or(|code| code < 500);
        let (bytes, total) =
            self.retrying(is_worth_retrying, || self.bounded(self.read_tail(&request, kept_bytes))).await?;
        if total >= READ_BYTES {
            return Err(ApiError::Garbled(format!("the log's last {lines} lines are over {} MiB", READ_BYTES >> 20)));
        }
        let text = String::from_utf8_lossy(&bytes).into_owned();
        if text.lines().count() == 1 && is_discarded_log(&text) {
            let message = "the node has discarded it".to_owned();
            return Err(ApiError::Refused { code: 404, reason: "NotFound".to_owned(), message, retry_after: None });
        }
        let truncated = total > bytes.len() || text.lines().count() >= lines;
        Ok(LogTail::new(source.clone(), &text, (!truncated).then_some(0)))
    }

    /// The last bytes of the reply, and how many there were in all.
    async fn read_tail(&self, request: &Request, kept_bytes: usize) -> Result<(Vec<u8>, usize), ApiError> {
        let mut body = self.open(request, self.resource_of(request).await?).await?;
        let (mut kept, mut total) = (Vec::new(), 0);
        while total < READ_BYTES
            && let Some(chunk) = next_chunk(&mut body).await?
        {
            total += chunk.len();
            kept.extend_from_slice(&chunk);
            kept.drain(..kept.len().saturating_sub(kept_bytes));
        }
        // Half a line could be half a token, which redaction would not recognise.
        if total > kept.len() {
            kept.drain(..memchr::memchr2(b'\n', b'\r', &kept).map_or(kept.len(), |end| end + 1));
        }
        Ok((kept, total))
    }
}

fn log_request(source: &LogSource) -> Request {
    Request::get(Kind::POD, &source.namespace, &source.pod)
        .child("log")
        .accept("*/*")
        .param("container", &source.container)
        .param("previous", source.previous)
}
