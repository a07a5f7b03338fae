//! The error that ended a program, as opposed to those that it went on after.

use super::{LEAD_IN_LINES, Line, Log, RECORDS_AFTER_HANDLED_ERROR, RECOVERY_PHRASES};
use crate::rules::Finding;
use crate::text::Phrases;

/// How many lines may lie between a summary such as "startup failed" and the error that it sums up.
const SUMMARY_REACH: usize = 6;

/// An error that says one of these was not the end.
const SHRUGS: Phrases = &[
    "ignoring",
    "ignored",
    "skipping",
    "falling back",
    "fall back to",
    "continuing",
    "non-fatal",
    "using default*",
    "using the default",
    "defaulting to",
    "will be disabled",
    "disabling",
];

/// What goes well on the way out is no recovery.
const WINDING_DOWN: Phrases = &["shut*", "stop*", "clos*", "clean*", "exit*", "flush*", "disconnect*", "terminat*"];

#[derive(Clone, Default)]
pub(super) struct Failure {
    /// Its first line. It runs to the end of the log.
    start: usize,
    /// The other end of a chain of exceptions: the first that Python raised, or the outermost of Java's.
    chained: Option<usize>,
    /// The line that says most.
    error: Option<usize>,
    /// Those of its lines that can name a cause. Many rules search them.
    telling: Vec<usize>,
}

impl Failure {
    pub(super) fn of(log: &Log, is_traceback: bool) -> Self {
        let failure = Self::find(log, is_traceback);
        let is_telling = |it: &&Line| !it.is_frame() && !it.is_warning() && !it.is_informational() && !it.says(SHRUGS);
        Self {
            telling: log.lines[failure.start..].iter().filter(is_telling).map(|line| line.index).collect(),
            ..failure
        }
    }

    fn find(log: &Log, is_traceback: bool) -> Self {
        let last_lines = log.step_back(log.lines.len(), LEAD_IN_LINES);
        let Some(last) = log.final_error() else { return Self { start: last_lines, ..Self::default() } };
        let later = is_traceback.then(|| error_after_going_on(log, last)).flatten();
        let error = later.unwrap_or(last);
        if log.went_on_after(error) {
            Self { start: last_lines.max(error.index + 1), ..Self::default() }
        } else if is_traceback && later.is_none() {
            Self::of_traceback(log, error)
        } else {
            Self::ending_in(log, error)
        }
    }

    fn of_traceback(log: &Log, exception: &Line) -> Self {
        let mut chain =
            log.lines[log.final_error_start..exception.index].iter().skip_while(|it| !it.starts_traceback());
        let start = chain.next().map_or(exception.index, |header| header.index);
        let chained = chain.find(|line| line.exception().is_some()).map(|line| line.index);
        Self { start, chained, error: Some(exception.index), ..Self::default() }
    }

    fn ending_in(log: &Log, last: &Line) -> Self {
        let says_little = |line: &Line| line.is_summary() || line.is_detail();
        let summed_up = |line: &&Line| {
            let before = log.lines.get(log.ending..line.index).filter(|_| says_little(line))?.iter().rev();
            before.filter(|line| !line.is_detail()).take(SUMMARY_REACH).find(|it| it.looks_fatal() && !it.says(SHRUGS))
        };
        let error = std::iter::successors(Some(last), summed_up).last().unwrap_or(last);
        let is_cause =
            |line: &Line| line.text.starts_with("Caused by: ") || line.text.trim_start().starts_with("---> ");
        let outermost = log.lines[..error.index].iter().rev().find(|line| line.thrown().is_some() && !is_cause(line));
        let chained = outermost.filter(|_| is_cause(error)).map(|line| line.index);
        let start = if says_little(error) { log.step_back(error.index, LEAD_IN_LINES) } else { error.index };
        Self { start: chained.unwrap_or(start), chained, error: Some(error.index), ..Self::default() }
    }
}

/// An error of its own that comes after a traceback, with signs of life in between.
fn error_after_going_on<'a>(log: &'a Log, exception: &Line) -> Option<&'a Line> {
    let after = log.lines[exception.index + 1..].iter();
    let resumed = after.skip_while(|line| !((line.is_ordinary() && !line.says(WINDING_DOWN)) || has_recovered(line)));
    resumed.filter(|line| line.looks_fatal() && !line.is_summary() && !line.is_detail()).last()
}

fn has_recovered(line: &Line) -> bool {
    line.says(RECOVERY_PHRASES) && !line.says(WINDING_DOWN) && !line.looks_fatal() && !line.is_detail()
}

impl Log {
    /// The lines of the error that ended the program, without frames, warnings and chatter.
    pub fn failure_lines(&self) -> impl DoubleEndedIterator<Item = &Line> + Clone {
        self.failure.telling.iter().map(|&index| &self.lines[index])
    }

    pub fn failure_in_full(&self) -> &[Line] {
        &self.lines[self.failure.start..]
    }

    /// The line that says why the program failed. Unlike `final_error`, it looks past "startup failed" to the error
    /// before it, and it is never one that the program went on after.
    pub fn explaining_error(&self) -> Option<&Line> {
        self.lines.get(self.failure.error?)
    }

    /// The first of Python's chained exceptions, or the outermost of Java's.
    pub fn chained_error(&self) -> Option<&Line> {
        self.lines.get(self.failure.chained?)
    }

    /// Whether what follows `line` shows that the program got past it.
    pub fn went_on_after(&self, line: &Line) -> bool {
        let after = &self.lines[line.index + 1..];
        let at_work = after.iter().filter(|line| line.is_ordinary() && !line.says(WINDING_DOWN));
        let is_given_up = after.iter().any(Line::is_wrapper);
        !is_given_up && (at_work.count() >= RECORDS_AFTER_HANDLED_ERROR || after.iter().any(has_recovered))
    }

    /// Whether the program logged anything ordinary between `line` and its last error.
    pub fn is_apart_from_final_error(&self, line: &Line) -> bool {
        let between = self.final_error.and_then(|last| self.lines.get(line.index + 1..last));
        between.unwrap_or_default().iter().any(|line| line.is_ordinary() && !line.says(WINDING_DOWN))
    }

    /// Quotes `deciding` as the error, among `others` in the order of the log.
    pub fn quote<'a>(
        &self,
        finding: Finding,
        deciding: &'a Line,
        others: impl IntoIterator<Item = &'a Line>,
    ) -> Finding {
        let mut lines: Vec<&Line> = others.into_iter().chain([deciding]).collect();
        lines.sort_by_key(|line| line.index);
        let finding = lines.into_iter().map(|line| self.evidence(line)).fold(finding, Finding::supported_by);
        finding.quoting(self.evidence(deciding))
    }

    /// Quotes `deciding` with both ends of the failure that it is part of.
    pub fn quote_failure(&self, finding: Finding, deciding: &Line) -> Finding {
        let last = self.final_error().filter(|line| line.index >= self.failure.start && !line.is_detail());
        let ends = [self.chained_error(), self.explaining_error(), last].into_iter().flatten();
        self.quote(finding, deciding, ends.filter(|line| line.text != deciding.text))
    }
}
