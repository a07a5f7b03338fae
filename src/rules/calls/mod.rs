//! The calls that a log shows to have failed, and the address of each.

mod addresses;
#[cfg(test)]
mod tests;

use jiff::{SignedDuration, Timestamp};

use super::log::{Line, Log};
use crate::k8s::Address;
use crate::text::{Phrases, capture, pattern};

const RECENT: SignedDuration = SignedDuration::from_mins(15);

/// A client often prints the address on a line of its own, just before or after the error.
const NEIGHBOURS: usize = 2;
const LAST_LINES: usize = 5;

/// How a call failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symptom {
    /// The resolver answered that there is no such name.
    NoSuchName,
    /// The resolver gave no answer. Some give this for a name that does not exist, too.
    LookupFailed,
    Refused,
    TimedOut,
    Reset,
    /// The call failed, and the line does not say how.
    Failed,
    /// The program says that it is waiting for something.
    Waiting,
    /// The other end answered, with an error of its own.
    ServerError,
}

/// The first that a line has decides.
const WORDINGS: [(Symptom, Phrases); 8] = [
    (
        Symptom::LookupFailed,
        &[
            "temporary failure in name resolution",
            "eai_again",
            "server misbehaving",
            "lookup *i/o timeout",
            "lookup *connection refused",
            "lookup *try again",
            "[errno -3]",
            "no servers could be reached",
            "servfail",
            "resolving timed out",
            "could not contact dns servers",
        ],
    ),
    (
        Symptom::NoSuchName,
        &[
            "no such host",
            "name or service not known",
            "name does not resolve",
            "nodename nor servname",
            "no address associated with hostname",
            "unknownhostexception",
            "unresolvedaddressexception",
            "enotfound",
            "nxdomain",
            "could not resolve host*",
            "could not translate host name",
            "unable to resolve host",
            "unable to resolve address",
            "failed to resolve '",
            "failed to lookup address",
            "can't resolve '",
            "bad address '",
            "unknown host",
            "unknown *server host",
            "host not found",
            "could not be resolved (",
            "dns resolution failed",
            "name resolution failed",
            "produced zero addresses",
            "getaddrinfo *failed",
            "gaierror",
        ],
    ),
    (
        Symptom::Refused,
        &[
            "connection refused",
            "connectionrefused*",
            "econnrefused",
            "connection to *refused",
            "actively refused",
            "connect call failed",
            "couldn't connect to server",
            "could not connect to server",
            "delayed connect error: 111",
            "delayed_connect_error*",
            "server on '*' (111)",
        ],
    ),
    (
        Symptom::TimedOut,
        &[
            "i/o timeout",
            "connect* timed out",
            "connect* timeout was reached",
            "operation timed out",
            "download timed out",
            "upstream timed out",
            "urlopen error timed out",
            "etimedout",
            "connecttimeout*",
            "timeout connecting",
            "client.timeout exceeded",
            "no route to host",
            "ehostunreach",
            "host is unreachable",
            "network is unreachable",
            "timeouterror: timed out",
            "socket.timeout",
            "://*timed out",
        ],
    ),
    (Symptom::Reset, &["connection reset", "connectionreset*", "econnreset", "socket hang up"]),
    (
        Symptom::Failed,
        &[
            "failed to connect",
            "cannot connect",
            "can't connect",
            "could not connect",
            "couldn't connect",
            "unable to connect",
            "unabletoconnect",
            "not possible to connect",
            "error connecting",
            "error while dialing",
            "cannot reach",
            "can't reach",
            "could not reach",
            "unable to reach",
            "unreachable",
            "not reachable",
            "connection *failed",
            "connection error",
            "connection attempts failed",
            "could not be established",
            "failed to establish a new connection",
            "communications link failure",
            "nobrokersavailable",
            "serverselection*error",
            "upstream connect error",
            "no healthy upstream",
            "no live upstreams",
            "code = unavailable",
            "statuscode.unavailable",
            "14 unavailable",
            "code = deadlineexceeded",
            "statuscode.deadline_exceeded",
            "no reachable servers",
            "- no response",
            "503 uf",
            "503 uh",
        ],
    ),
    (
        Symptom::ServerError,
        &[
            "internal server error",
            "bad gateway",
            "service unavailable",
            "gateway time*",
            "http error 50*",
            "returned error: 50*",
            "status code 50*",
            "status 50*",
            "returned 50*",
            "answered 50*",
            "http 50*",
        ],
    ),
    (Symptom::Waiting, &["waiting for", "waiting on", "is unavailable", "not ready", "not available", "not up"]),
];

/// A program that says one of these after a failed call has got through, or does without.
const RECOVERY: Phrases = &[
    "connected",
    "reconnected",
    "connection established",
    "connection restored",
    "connection succe*",
    "recovered",
    "is up",
    "is available",
    "is reachable",
    "falling back",
    "continuing without",
    "running without",
];

pub struct FailedCall<'a> {
    pub symptom: Symptom,
    /// What may be its address, the likeliest first: often a name and the IP address that it resolved to.
    pub addresses: Vec<Address>,
    /// In a line without an address, what follows `waiting for` and the like. It may be no host at all.
    pub word: Option<Address>,
    /// The last line that reports it.
    pub line: &'a Line,
    pub times: usize,
    /// How many lines follow its last report, and its first. Stack frames do not count.
    lines_since: (usize, usize),
}

impl Symptom {
    pub fn of(line: &Line) -> Option<Self> {
        // A traceback echoes source code, such as `except ConnectionRefusedError:`.
        let is_code = || pattern!(r#"^(\t| {4,})(at |raise |except |File ")"#).is_match(&line.text);
        WORDINGS.iter().find(|(_, phrases)| line.says(phrases)).map(|(symptom, _)| *symptom).filter(|_| !is_code())
    }

    pub fn is_of_lookup(self) -> bool {
        matches!(self, Self::NoSuchName | Self::LookupFailed)
    }

    /// Whether the wording alone shows that a connection failed.
    pub fn is_definite(self) -> bool {
        !matches!(self, Self::Failed | Self::Waiting | Self::ServerError)
    }
}

impl FailedCall<'_> {
    /// Whether its line starts with a time in UTC or with an offset, and that is long past.
    pub fn is_old(&self, now: Timestamp) -> bool {
        let time = pattern!("^.{0,40}?([0-9]{4}-[0-9-]{5}T[0-9:.]{8,}(?:Z|[+-][0-9:]{5}))");
        let time = capture(time, &self.line.text).and_then(|time| time.parse::<Timestamp>().ok());
        time.is_some_and(|time| now.duration_since(time) > RECENT)
    }

    /// Whether it is among the last lines, or the log has not been free of it for much longer than between its reports.
    pub fn goes_on(&self) -> bool {
        let (last, first) = self.lines_since;
        last < LAST_LINES + 3 * (first - last) / self.times.saturating_sub(1).max(1)
    }

    /// Whether a later line says that the program got through, to this address or to one that it does not name.
    pub fn is_over(&self, log: &Log) -> bool {
        let is_recovery = |line: &&Line| line.says(RECOVERY) && !line.says(&["not"]) && Symptom::of(line).is_none();
        log.lines()[self.line.index + 1..].iter().filter(is_recovery).any(|line| {
            let named: Vec<Address> = Address::all_in(&line.text).map(|(address, _)| address).collect();
            named.is_empty() || named.iter().any(|named| self.addresses.iter().any(|own| own.host == named.host))
        })
    }
}

/// The failed calls among the last `window` lines, the latest first, each address once.
pub fn failed_calls(log: &Log, window: usize) -> Vec<FailedCall<'_>> {
    let lines = log.lines();
    let mut calls: Vec<FailedCall> = Vec::new();
    let possible: Vec<&str> = WORDINGS.iter().filter_map(|(_, phrases)| log.possible(phrases)).flatten().collect();
    let symptom_of = |line: &Line| line.says(&possible).then(|| Symptom::of(line)).flatten();
    for (line, later) in lines.iter().rev().filter(|line| !line.is_frame() || symptom_of(line).is_some()).zip(0..window)
    {
        let Some(symptom) = symptom_of(line) else { continue };
        let mut addresses = addresses::in_line(&line.text);
        if addresses.is_empty() && symptom != Symptom::Waiting {
            let around = (1..=NEIGHBOURS).flat_map(|step| [line.index.wrapping_sub(step), line.index + step]);
            let mut beside = around.filter_map(|index| lines.get(index)).map(|line| addresses::beside(&line.text));
            addresses = beside.find(|found| !found.is_empty()).unwrap_or_default();
        }
        let word = addresses.is_empty().then(|| addresses::awaited(&line.text)).flatten();
        let named = addresses.first().or(word.as_ref());
        match calls.iter_mut().find(|call| call.addresses.first().or(call.word.as_ref()) == named) {
            Some(call) => {
                (call.times, call.lines_since.1) = (call.times + 1, later);
                // A script's own "waiting for db" comes after the client's words, which say more.
                if symptom.is_definite() && !call.symptom.is_definite() && line.index + NEIGHBOURS >= call.line.index {
                    (call.symptom, call.line) = (symptom, line);
                }
            }
            None => calls.push(FailedCall { symptom, addresses, word, line, times: 1, lines_since: (later, later) }),
        }
    }
    calls
}
