//! How programs say that a network, a server or a certificate failed them.

use crate::text::{Phrases, says};

/// How Go, curl, ssh, Python and Node say that the other end could not be reached.
pub const NETWORK_FAULT: Phrases = &[
    "i/o timeout",
    "no such host",
    "server misbehaving",
    "name resolution",
    "name or service not known",
    "name does not resolve",
    "could not resolve host*",
    "could not resolve proxy",
    "unable to look up",
    "lookup *: try again",
    "no route to host",
    "network is unreachable",
    "connection refused",
    "connection reset",
    "connection timed out",
    "operation timed out",
    "failed to connect to",
    "couldn't connect to server",
    "failed to establish a new connection",
    "handshake timeout",
    "client.timeout exceeded",
    "read timed out",
    "proxyconnect",
    "dial tcp*",
    "econnrefused",
    "econnreset",
    "etimedout",
    "eai_again",
    "max retries exceeded with url",
    "connect timeout=",
    "\": eof",
];

/// A server that answered, but is failing or overloaded.
pub const SERVER_FAULT: Phrases = &[
    "internal server error",
    "bad gateway",
    "service unavailable",
    "gateway timeout",
    "gateway time-out",
    "too many requests",
    "returned error: 5*",
    "returned error: 429",
    "http status: 5*",
    "unexpected status: 5*",
    "status: 500,",
    "status: 502",
    "status: 503",
    "status: 504",
    "status code 500",
    "status code 502",
    "status code 503",
    "status code 504",
    "status code: 500",
    "status code: 502",
    "status code: 503",
    "status code: 504",
];

pub const CERTIFICATE_FAULT: Phrases = &[
    "x509:",
    "failed to verify certificate",
    "certificate signed by unknown",
    "certificate verify failed",
    "certificate verification failed",
    "ssl certificate problem",
    "server gave http response to https client",
    "does not look like a tls handshake",
    "remote error: tls:",
];

pub fn is_outage(text: &str) -> bool {
    (says(text, NETWORK_FAULT) || says(text, SERVER_FAULT)) && !says(text, CERTIFICATE_FAULT)
}
