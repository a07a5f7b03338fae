//! One line of a log, and what sort of line it is.

use std::cell::OnceCell;

use crate::rules::outage::NETWORK_FAULT;
use crate::snapshot::is_json_line;
use crate::text::{Phrases, Trigrams, lower_line_says, pattern};

/// Errors that only report that something else failed.
const WRAPPERS: Phrases = &[
    "childfailederror",
    "calledprocesserror",
    "processexitedexception",
    "processraisedexception",
    "signalexception",
    "see *root cause",
    "non-zero (*) exit code",
    "while running runtime: exit status",
    "error_file:",
    "to enable traceback see",
    "failed (exitcode:",
    "exited unexpectedly",
    "exit status",
    "a complete log of this run",
    "*make: ",
    "haltserver",
];

const SUMMARIES: Phrases = &[
    "failed to start",
    "failed to boot",
    "could not start",
    "unable to start",
    "startup failed",
    "run failed",
    "job failed",
    "command failed",
    "initialization failed",
    "invalid configuration",
    "giving up",
    "exiting",
    "aborting",
    "shutting down",
    "exit code",
    "exited with",
    "still could not bind",
    "could not create any",
    "could not create the java virtual machine",
    "program will exit",
];

/// What runtimes and frameworks add after an error.
const EPILOGUES: Phrases = &[
    "emitted 'error' event",
    "npm err*",
    "exception raised from",
    "kernel errors might be asynchronously reported",
    "curl failed to verify the legitimacy",
    "ah00015: unable to open logs",
    "unable to determine dialect without jdbc metadata",
    "validation error count",
    "[error] retrying in",
    "[error] can't connect to (",
];

const WARNINGS: Phrases =
    &["*warning:", "[warn*", " warn ", " warning ", "=warn*", "\":\"warn*", ": w tensorflow", "[w "];

pub struct Line {
    /// Its position among the log's lines that are not blank.
    pub index: usize,
    pub text: String,
    pub(super) number: Option<usize>,
    pub(super) lower: String,
    trigrams: OnceCell<Box<Trigrams<16>>>,
}

impl Line {
    pub(super) fn new(index: usize, text: String, number: Option<usize>) -> Self {
        Self { index, lower: text.to_ascii_lowercase(), text, number, trigrams: OnceCell::new() }
    }

    pub fn says(&self, phrases: &[&str]) -> bool {
        lower_line_says(&self.lower, self.trigrams.get_or_init(|| Trigrams::of(&self.lower).into()), phrases)
    }

    /// Stack frames, the source code that tracebacks echo, and indented JSON such as a summary of results.
    pub fn is_frame(&self) -> bool {
        is_json_line(&self.text) ||
        pattern!(
            r#"^(\[rank[0-9]+\]: )?(\t|  +(File "|at |from |raise |print\(|[\^~]+$)|-*> *[0-9]+ | +[0-9]+ |frame #)"#
        )
        .is_match(&self.text)
    }

    /// It starts with a time or a level, as a logger's lines do.
    pub fn is_record(&self) -> bool {
        pattern!(r#"^(\[?([0-9]{2,4}[-/:][0-9]{2}|INFO|DEBUG|I [0-9])|I[0-9]{4} |\{"|time=|level=)"#)
            .is_match(&self.text)
    }

    /// It only reports that something else failed: a `WRAPPERS` phrase, a bare `x FAILED`
    /// or `aborting`, or an `error category:` line.
    pub fn is_wrapper(&self) -> bool {
        self.says(WRAPPERS)
            || pattern!(
                r"^ *[^ :]+ FAILED$|(?:^|\] )(?i-u:(?:aborting|exiting)[.!]*|error (?:category|class): [a-z_-]+)$"
            )
            .is_match(&self.text)
    }

    pub fn is_warning(&self) -> bool {
        let is_glog_warning = self.lower.strip_prefix('w').is_some_and(|rest| rest.starts_with(['0', '1']));
        (is_glog_warning || self.lower.starts_with("warn") || self.says(WARNINGS))
            && !self.says(&["fatal", "nccl warn"])
    }

    /// The type and message of a line such as `KeyError: 'id'`.
    pub fn exception(&self) -> Option<(&str, &str)> {
        let found = pattern!(concat!(
            r"^(?:\[rank[0-9]+\]: |\([A-Za-z0-9_ =]+\) )?",
            r"(?:(?:[a-z0-9_]+\.)+([A-Z][A-Za-z0-9_]+)|(?:[A-Za-z0-9_]+\.)*([A-Za-z0-9_]*(?:Error|Exception|Exit|Interrupt)))",
            r"(?:: *(.*))?$"
        ));
        let parts = found.captures(&self.text)?;
        let name = parts.get(1).or(parts.get(2))?.as_str();
        (name != "Error" || self.text.contains(".Error"))
            .then(|| (name, parts.get(3).map_or("", |message| message.as_str())))
    }

    pub fn looks_fatal(&self) -> bool {
        const SIGNS: Phrases = &[
            "*error*",
            "fatal*",
            "panic*",
            "*exception*",
            "*failed*",
            "cannot ",
            "can't ",
            "unable to",
            "invalid ",
            "[emerg]",
        ];
        (self.says(SIGNS) || self.says(NETWORK_FAULT)) && !self.is_wrapper() && !self.is_warning() && !self.is_frame()
    }

    /// The same for any language: also `Caused by: java.io.IOException: closed`, and .NET's forms.
    pub fn thrown(&self) -> Option<(&str, &str)> {
        let introduced = pattern!(concat!(
            r#"^(?:Caused by: |Exception in thread "[^"]*" |Unhandled [Ee]xception[.:] | *---> )"#,
            r"(?:[A-Za-z0-9_]+\.)+([A-Z][A-Za-z0-9_$]+)(?: \([0-9A-Fa-fx]+\))?(?:: *(.*))?$"
        ));
        self.exception().or_else(|| {
            let parts = introduced.captures(&self.text)?;
            Some((parts.get(1)?.as_str(), parts.get(2).map_or("", |message| message.as_str())))
        })
    }

    pub fn starts_traceback(&self) -> bool {
        self.says(&["traceback (most recent call last)"])
    }

    /// Logged below the level of a warning.
    pub fn is_informational(&self) -> bool {
        let level = pattern!(concat!(
            r#"^I[0-9]{4} |^(?:info|debug): |level"?[=:] ?"?(?:info|debug)|\[(?:info|debug|notice) *\]|"#,
            r"^[^A-Za-z]*(?:T[^A-Za-z]*Z?[^A-Za-z]*)?(?:INFO|DEBUG|TRACE)\b| - (?:INFO|DEBUG) - "
        ));
        level.is_match(&self.text)
    }

    /// A record of a program at its usual work.
    pub(super) fn is_ordinary(&self) -> bool {
        self.is_record() && !self.looks_fatal() && !self.is_warning()
    }

    /// It belongs to the error above it: an indented detail, or a function in one of Go's stacks.
    pub(super) fn is_detail(&self) -> bool {
        let is_call = pattern!(r"^(?:[A-Za-z0-9_@-]+[./])+[^ :]+(?:\(.*\))?$|^panic\(|^frame #").is_match(&self.text);
        (self.text.starts_with([' ', '\t']) || is_call) && self.thrown().is_none()
    }

    /// It ends by saying that the program gives up, and not why.
    pub(super) fn is_summary(&self) -> bool {
        let clauses = pattern!(r#": |="|":""#).split(&self.lower);
        let last = clauses.filter(|clause| clause.contains(char::is_alphabetic)).last();
        (last.is_some_and(|clause| lower_line_says(clause, &Trigrams::of(clause), SUMMARIES)) || self.says(EPILOGUES))
            && !self.says(NETWORK_FAULT)
    }
}
