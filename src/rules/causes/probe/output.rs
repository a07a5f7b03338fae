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
/// What a server says of its own callers, the probe among them, of its own start, and of what it can do without.
const HARMLESS: Phrases = &[
    "falling back",
    "fall back to",
    "continuing without",
    "proceeding without",
    "connection reset",
    "broken pipe",
    "waiting for connections",
    "waiting for requests",
    "waiting for application",
    "kube-probe",
];
const RECOVERED: Phrases = &[
    "connected to",
    "connection established",
    "connection *succe*",
    "successfully connected",
    "is up",
    "are up",
    "is ready",
    "is available",
    "is reachable",
    "is now up",
    "is now ready",
    "is now available",
    "accepting connections",
];
/// What leaves a program running, and unable to answer.
const BROKEN: Phrases = &[
    "outofmemory*",
    "out of memory",
    "memoryerror",
    "cannot allocate memory",
    "stackoverflow*",
    "exception in thread",
    "fatal",
    "panic:",
    "panicked at",
    "segmentation fault",
    "java-level deadlock",
    "worker timeout",
    "too many open files",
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

    /// Spring names its port first of all, and opens it last.
    pub fn is_only_planned(&self) -> bool {
        self.line.says(&["initialized with port*"])
    }
}

pub fn listeners(log: &Log) -> Vec<Listener<'_>> {
    let address = pattern!(concat!(
        r#"(?:(?<host>[0-9]{1,3}(?:\.[0-9]{1,3}){3}|localhost|\[[0-9a-f:]+\]|::|[*+])|[ =]["']?|:"):(?<after_host>[0-9]{2,5})"#,
        r#"|(?:^|[^A-Za-z])(?:[Pp]ort|PORT)(?:\(s\)|s)?["=: ]+(?<named>[0-9]{2,5})"#,
        r"|(?:isten|erv)ing (?:on|at) (?<bare>[0-9]{2,5})(?:$|[^0-9.:-]|\.\.|\.$)",
    ));
    let lines = log.lines().iter().filter(|line| line.says(LISTENS) && !line.says(FAILS) && !holds_up(line));
    // That is `pg_isready`, speaking of another program.
    let lines = lines.filter(|line| !line.text.ends_with(" - accepting connections"));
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
    log.lines().iter().rev().filter(|line| !line.says(STOPPING) && !is_request(line)).take(RECENT_LINES)
}

fn is_request(line: &Line) -> bool {
    line.says(&["kube-probe", "get /*http/1*"])
}

pub fn holds_up(line: &Line) -> bool {
    (line.says(HELD_UP) || line.says(NETWORK_FAULT)) && !line.says(HARMLESS)
}

/// The recent lines that follow the last one to say that a wait is over.
pub fn since_recovery(log: &Log) -> impl Iterator<Item = &Line> {
    let is_in_doubt = |line: &Line| line.says(&["not", "if", "whether", "until", "wait"]) || line.says(FAILS);
    recent(log).take_while(move |line| !line.says(RECOVERED) || is_in_doubt(line) || holds_up(line))
}

/// A late error that more time would not mend. Its stack trace may be long.
pub fn breakdown(log: &Log) -> Option<&Line> {
    // PostgreSQL calls the end of one client's session fatal.
    let is_survived =
        |line: &Line| line.text.contains("FATAL:  ") || line.says(&["non-fatal", "not fatal"]) || line.says(HARMLESS);
    let mut late = log.lines().iter().rev().filter(|line| !line.is_frame() && !is_request(line)).take(RECENT_LINES);
    late.find(|line| line.says(BROKEN) && !line.is_warning() && !is_survived(line))
        .filter(|line| !log.went_on_after(line))
}

/// A late line which shows that the program is waiting for something.
pub fn hold_up(log: &Log) -> Option<&Line> {
    let found = since_recovery(log).find(|line| holds_up(line));
    found.or(recent(log).next().filter(|last| last.says(&["connecting to"])))
}

/// The same, or an error that it has neither exited on nor got past.
pub fn trouble(log: &Log) -> Option<&Line> {
    const LINES_AFTER: usize = 3;
    let is_last = |error: &&Line| recent(log).take(LINES_AFTER).last().is_some_and(|line| line.index <= error.index);
    hold_up(log)
        .or_else(|| breakdown(log))
        .or(log.final_error().filter(is_last).filter(|error| !error.says(HARMLESS) && !error.says(STOPPING)))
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
