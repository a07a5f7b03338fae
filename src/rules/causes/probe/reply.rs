//! What a failed probe got back, from the kubelet's words or from the output of the command that it ran.

use crate::text::{Phrases, capture, pattern, says};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reply {
    /// The container has no port of that name, so nothing was sent.
    NoSuchPortName,
    NoSuchCommand,
    /// The server answered in another protocol.
    Speaks(Protocol),
    NoGrpcHealth,
    NoSuchGrpcService,
    Status(u16),
    Refused,
    /// gRPC words a closed port and a server that speaks something else alike.
    NoGrpcConnection,
    /// The server accepted the connection, and closed it without an answer.
    Dropped,
    /// The connection was never made, so more time would not help.
    Unreachable,
    Slow,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Http,
    Https,
    Grpc,
    /// A database's, a broker's or any other that only a TCP probe can check.
    Other,
}

/// The first that matches decides.
const WORDINGS: &[(Phrases, Reply)] = &[
    (&["probe errored*strconv.atoi", "probe errored*port * not found"], Reply::NoSuchPortName),
    (
        &["executable file *not found", "exec: *: no such file or directory", "sh: *: not found", "command not found"],
        Reply::NoSuchCommand,
    ),
    (
        &[
            "server gave http response to https client",
            "looked like an http/1.1 header",
            "does not look like a tls handshake",
            "oversized record received",
        ],
        Reply::Speaks(Protocol::Http),
    ),
    (
        &[r#"malformed http *"\x15\x03*"#, "http request to an https server", "request was sent to https port"],
        Reply::Speaks(Protocol::Https),
    ),
    (&[r#"malformed http *"\x00\x00*"#], Reply::Speaks(Protocol::Grpc)),
    (&["malformed http", "http2: frame too large"], Reply::Speaks(Protocol::Other)),
    (&["does not implement the grpc health protocol"], Reply::NoGrpcHealth),
    (&["health rpc*code = notfound", "service_unknown"], Reply::NoSuchGrpcService),
    (&["connection refused", "curl: (7)", "econnrefused"], Reply::Refused),
    (&["failed to connect service"], Reply::NoGrpcConnection),
    (&["connection reset by peer", ": eof", "unexpected eof", "empty reply from server"], Reply::Dropped),
    (&["dial tcp*i/o timeout", "while waiting for connection", "no route to host"], Reply::Unreachable),
    (
        &[
            "client.timeout",
            "deadline exceeded",
            "command *timed out",
            "timeout * exceeded",
            "handshake timeout",
            "did not complete within",
        ],
        Reply::Slow,
    ),
];

impl Reply {
    pub fn of(message: &str) -> Self {
        // The kubelet, curl and the two wgets. The body that may follow a status is the program's own text.
        let status = pattern!(r"statuscode: ([0-9]{3})|returned error: (?:HTTP/[0-9.]+ )?([0-9]{3})|ERROR ([0-9]{3}):");
        if let Some(status) = capture(status, message).and_then(|status| status.parse().ok()) {
            return Self::Status(status);
        }
        WORDINGS.iter().find(|(phrases, _)| says(message, phrases)).map_or(Self::Other, |(_, reply)| *reply)
    }

    /// Whether it shows a mistake in the probe, whatever else the probe got while the program started or stopped.
    pub fn is_telling(self) -> bool {
        use Reply::*;
        matches!(self, NoSuchPortName | NoSuchCommand | Speaks(_) | NoGrpcHealth | NoSuchGrpcService | Status(400..500))
    }

    pub fn found_no_server(self) -> bool {
        matches!(self, Self::Refused | Self::NoGrpcConnection)
    }
}

/// The port that the kubelet used. `kubectl describe` may not say which number a port's name stands for.
pub fn port_in(message: &str) -> Option<u16> {
    capture(pattern!(r#"(?:Get "?https?://|dial tcp |service ")[^ /"]*:([0-9]+)"#), message)?.parse().ok()
}
