//! Why a request failed, in the terms that callers branch on.

use std::error::Error;
use std::io;
use std::time::Duration;

use http::HeaderMap;
use kube::client::AuthError;
use serde_json::Value;

use super::Cluster;
use crate::failure::Failure;

#[derive(Clone, Debug, thiserror::Error)]
pub enum ApiError {
    /// The server answered with an error.
    #[error("{message}")]
    Refused { code: u16, reason: String, message: String, retry_after: Option<Duration> },
    /// The name does not resolve, nothing listens there, or the certificate is not trusted.
    #[error("{0}")]
    Unreachable(String),
    /// The connection failed or broke, so a write may or may not have landed.
    #[error("{0}")]
    Lost(String),
    #[error("no answer within {}s", .0.as_secs_f32())]
    Stalled(Duration),
    #[error("the server's reply is not what the Kubernetes API sends ({0})")]
    Garbled(String),
    #[error("cannot get credentials: {0}")]
    Credentials(String),
}

impl ApiError {
    /// Why a request got no answer.
    pub(super) fn from_client(error: &kube::Error) -> Self {
        use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, TimedOut, UnexpectedEof};
        // A failed lookup has no kind that can be named, so this lists what a server at the right address can do.
        let is_cut = |kind| matches!(kind, BrokenPipe | ConnectionAborted | ConnectionReset | TimedOut | UnexpectedEof);
        let kind = causes(error).filter_map(|cause| cause.downcast_ref::<io::Error>()).last().map(io::Error::kind);
        match error {
            _ if causes(error).any(<dyn Error>::is::<AuthError>) => Self::Credentials(root_cause(error)),
            _ if is_while_connecting(error) && !kind.is_none_or(is_cut) => Self::Unreachable(root_cause(error)),
            _ => Self::Lost(root_cause(error)),
        }
    }

    /// Throttling filters answer in plain text with a header, handlers with a JSON `Status`.
    pub(super) fn from_response(status: http::StatusCode, headers: &HeaderMap, body: &[u8]) -> Self {
        const MAX_PLAIN_TEXT: usize = 200;
        let details: Value = serde_json::from_slice(body).unwrap_or_default();
        let in_header =
            headers.get(http::header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.trim().parse().ok());
        let seconds = in_header.or(details["details"]["retryAfterSeconds"].as_u64()).filter(|&seconds| seconds > 0);
        let text = String::from_utf8_lossy(body);
        let message = match (details["message"].as_str(), text.trim()) {
            (Some(message), _) => message.to_owned(),
            (None, text) if text.is_empty() || text.starts_with('<') || text.len() > MAX_PLAIN_TEXT => {
                status.to_string()
            }
            (None, text) => format!("{status}: {text}"),
        };
        let reason = details["reason"].as_str().unwrap_or_default().to_owned();
        Self::Refused { code: status.as_u16(), reason, message, retry_after: seconds.map(Duration::from_secs) }
    }

    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Refused { code, .. } => Some(*code),
            _ => None,
        }
    }

    pub fn is_not_found(&self) -> bool {
        self.code() == Some(404)
    }

    pub fn is_forbidden(&self) -> bool {
        self.code() == Some(403)
    }

    pub fn is_retryable(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::Lost(_) | Self::Refused { code: 408 | 429 | 500..=599, .. })
    }

    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::Refused { retry_after, .. } => *retry_after,
            _ => None,
        }
    }

    /// Short enough for a gap: an RBAC refusal only repeats what was asked.
    pub fn brief(&self) -> String {
        if self.is_forbidden() { "permission denied".to_owned() } else { self.to_string() }
    }
}

impl Cluster {
    /// The failure of a command that cannot go on without `what`, such as "pod ml/train".
    pub fn cannot_read(&self, what: &str, error: &ApiError) -> Failure {
        let server = &self.server;
        let route = self.proxy.as_ref().map_or(server.clone(), |proxy| format!("{server} through {proxy}"));
        let (message, next_step) = match error {
            ApiError::Refused { code: 401, .. } => (
                format!("{server} rejected the credentials, which may have expired"),
                "log in again (`oc login`, or your provider's command), then rerun",
            ),
            ApiError::Credentials(_) => (error.to_string(), "log in again, and check that `kubectl get pods` works"),
            ApiError::Refused { code: 403, .. } => (
                format!("not allowed to read {what}: {error}"),
                "check -n and --context, or ask for the `view` role in this namespace",
            ),
            ApiError::Refused { .. } => (
                format!("cannot read {what}: {error}"),
                "check the API server with `kubectl get --raw /readyz`, then rerun",
            ),
            ApiError::Unreachable(why) if why.contains("invalid peer certificate") => (
                format!("cannot reach {route}: {error}"),
                "check the server's address, --certificate-authority and --tls-server-name",
            ),
            ApiError::Unreachable(_) | ApiError::Lost(_) if self.proxy.is_some() => (
                format!("cannot reach {route}: {error}"),
                "check the proxy and its login; NO_PROXY exempts a server from the proxy variables",
            ),
            ApiError::Unreachable(_) | ApiError::Lost(_) => (
                format!("cannot reach {server}: {error}"),
                "check --context, your network or VPN, and that the cluster is up",
            ),
            ApiError::Stalled(_) => (
                format!("cannot read {what} from {route}: {error}"),
                "check your network or VPN, or raise --request-timeout",
            ),
            ApiError::Garbled(_) => (
                format!("cannot read {what} from {route}: {error}"),
                "check the kubeconfig's server address, and any proxy or login page in between",
            ),
        };
        Failure::cannot_check(message, next_step)
    }
}

/// The innermost message; the outer ones only name layers of the HTTP stack.
pub(super) fn root_cause(error: &(dyn Error + 'static)) -> String {
    // kube would quote what a plugin printed, which is the credential.
    match causes(error).find_map(|cause| cause.downcast_ref()) {
        Some(AuthError::AuthExecRun { cmd, out }) => {
            let complaint = String::from_utf8_lossy(&out.stderr);
            let last_line = complaint.trim().lines().last().map(|line| format!(": {line}")).unwrap_or_default();
            format!("the plugin {cmd} failed ({}){last_line}", out.status)
        }
        Some(AuthError::AuthExecParse(_)) => "the plugin did not print an ExecCredential".to_owned(),
        _ => causes(error).last().unwrap_or(error).to_string(),
    }
}

/// Whether it came before any request was sent: from the lookup, the connection or the TLS handshake.
pub(super) fn is_while_connecting(error: &(dyn Error + 'static)) -> bool {
    causes(error).filter_map(|cause| cause.downcast_ref()).any(hyper_util::client::legacy::Error::is_connect)
}

/// The error and all that lie under it, outermost first.
fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    // The `source` of an I/O error skips the error that it wraps.
    std::iter::successors(Some(error), |&error| match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|wrapped| wrapped as _),
        None => error.source(),
    })
}
