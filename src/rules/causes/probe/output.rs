//! What the log of a program that has not exited says of its state: listening, starting or held up.

use crate::rules::log::{Line, Log};
use crate::rules::outage::NETWORK_FAULT;
use crate::text::{Phrases, pattern};

/// How far from the end a line still tells of the present.
const RECENT_LINES: usize = 10;

const LISTENS: Phrases = &[
    "listen*",
    "serving",
    "running on",
    "running at",
    "running mode",
    "start* on",
    "start* at",
    "start* server",
    "server start*",
    "started *connector*",
    "initialized with port*",
    "bound to",
    "ready on",
    "available at",
    "available on",
    "accept* connections",
];
const FAILS: Phrases = &["*error*", "fail*", "fatal", "cannot", "can't", "could not", "unable to", "not listening"];
const HELD_UP: Phrases = &[
    "waiting for",
    "waiting on",
    "waiting to",
    "waiting until",
    "still waiting",
    "retry*",
    "trying again",
    "not ready",
    "not yet",
    "not available",
    "unavailable",
    "unreachable",
    "not reachable",
    "is down",
    "no response",
    "bad address",
    "nxdomain",
    "timed out",
    "cannot reach",
    "cannot connect",
    "can't connect",
    "can't resolve",
    "could not connect",
    "unable to connect",
    "connection *failed",
];
/// What a server says of its own callers, the probe among them, and of its own start.
const HARMLESS: Phrases = &[
    "connection reset",
    "broken pipe",
    "waiting for connections",
    "waiting for requests",
    "waiting for application",
    "kube-probe",
];
const LOADING: Phrases = &[
    "loading",
    "warm*",
    "initiali*ing",
    "migrating",
    "*ing migration*",
    "deploying",
    "downloading",
    "compiling",
    "indexing",
    "rebuilding",
    "replaying",
    "recovering",
    "restoring",
    "preparing",
];
const STARTING: Phrases = &["starting", "booting", "launching", "bootstrapping", "startup"];
const STOPPING: Phrases = &["sigterm", "signal", "shut*down", "shutting", "stopping", "terminat*", "exiting"];

pub struct Listener<'a> {
    pub host: &'a str,
    pub port: u16,
    pub line: &'a Line,
}

impl Listener<'_> {
    /// A port that a program opens besides its own, often long before.
    pub fn is_auxiliary(&self) -> bool {
        self.line.says(&["metrics", "prometheus", "debug*r", "dt_socket", "pprof", "jmx", "profil*", "admin"])
    }
}

pub fn listeners(log: &Log) -> Vec<Listener<'_>> {
    let address = pattern!(concat!(
        r#"(?:(?<host>[0-9]{1,3}(?:\.[0-9]{1,3}){3}|localhost|\[[0-9a-f:]+\]|::|[*+])|[ =]["']?|:"):(?<after_host>[0-9]{2,5})"#,
        r#"|(?:^|[^A-Za-z])(?:[Pp]ort|PORT)(?:\(s\)|s)?["=: ]+(?<named>[0-9]{2,5})"#,
        r"|(?:isten|erv)ing (?:on|at) (?<bare>[0-9]{2,5})(?:$|[^0-9.:-]|\.\.|\.$)",
    ));
    let lines = log.lines().iter().filter(|line| line.says(LISTENS) && !line.says(FAILS) && !holds_up(line));
    let found = lines.flat_map(|line| address.captures_iter(&line.text).map(move |parts| (line, parts)));
    found
        .filter_map(|(line, parts)| {
            let port = ["after_host", "named", "bare"].into_iter().find_map(|group| parts.name(group))?;
            let host = parts.name("host").map_or("", |host| host.as_str());
            Some(Listener { host, port: port.as_str().parse().ok()?, line })
        })
        .collect()
}

/// Newest first, without what the program said as it was stopped and its record of the probes themselves.
pub fn recent(log: &Log) -> impl Iterator<Item = &Line> {
    let is_request = |line: &Line| line.says(&["kube-probe", "get /*http/1*"]);
    log.lines().iter().rev().filter(move |line| !line.says(STOPPING) && !is_request(line)).take(RECENT_LINES)
}

pub fn holds_up(line: &Line) -> bool {
    (line.says(HELD_UP) || line.says(NETWORK_FAULT)) && !line.says(HARMLESS)
}

/// A late line which shows that the program is waiting for something.
pub fn hold_up(log: &Log) -> Option<&Line> {
    let is_past = |line: &Line| line.says(&["connected to", "connection established", "is up"]) && !holds_up(line);
    let found = recent(log).take_while(|line| !is_past(line)).find(|line| holds_up(line));
    found.or(recent(log).next().filter(|last| last.says(&["connecting to"])))
}

/// The same, or an error that it has neither exited on nor got past.
pub fn trouble(log: &Log) -> Option<&Line> {
    const LINES_AFTER: usize = 3;
    let is_last = |error: &&Line| recent(log).take(LINES_AFTER).last().is_some_and(|line| line.index <= error.index);
    hold_up(log).or(log.final_error().filter(is_last).filter(|error| !error.says(HARMLESS) && !error.says(STOPPING)))
}

/// The last line, if it tells of long work before the program can serve.
pub fn loading(log: &Log) -> Option<&Line> {
    recent(log).next().filter(|line| line.says(LOADING) && !line.says(&["done", "complete*", "finished"]))
}

/// A late line about starting. Many programs say no more than this once they are up.
pub fn starting(log: &Log) -> Option<&Line> {
    recent(log).find(|line| line.says(LOADING) || line.says(STARTING))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ports(text: &str) -> Vec<u16> {
        listeners(&Log::new("log", text)).iter().map(|listener| listener.port).collect()
    }

    #[test]
    fn servers_announce_their_ports() {
        for line in [
            "2026/01/02 10:11:12 listening on :8080",
            "INFO:     Uvicorn running on http://0.0.0.0:8080 (Press CTRL+C to quit)",
            "[2026-01-02 10:11:12 +0000] [1] [INFO] Listening at: http://[::]:8080 (1)",
            "o.s.b.w.embedded.tomcat.TomcatWebServer : Tomcat started on port(s): 8080 (http)",
            "      Now listening on: http://+:8080",
            "Serving HTTP on 0.0.0.0 port 8080 (http://0.0.0.0/) ...",
            r#"{"pid":1234,"msg":"server listening","port":8080}"#,
            r#"{"ts":"10:11:12","msg":"starting server","addr":":8080"}"#,
            "Server listening on 8080",
            "App listening on :::8080",
        ] {
            assert_eq!(ports(line), [8080], "{line}");
        }
    }

    #[test]
    fn times_and_failures_are_no_ports() {
        for line in [
            "job started at 10:11:12",
            "serving at 2026-01-02",
            "listen tcp :8080: bind: address already in use: error",
            "waiting for db to start listening on port 5432",
            "starting on report 2024",
        ] {
            assert_eq!(ports(line), [0; 0], "{line}");
        }
    }
}
