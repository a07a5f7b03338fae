//! The end of a log, and which part of it can explain the exit.
//!
//! Programs print errors that they survive. So a phrase counts only if it lies close enough to the end,
//! is not a warning, and no unrelated traceback comes after it.

mod failure;
mod line;
mod parsed;
mod peers;

use std::borrow::Cow;
use std::rc::Rc;

pub use line::Line;
pub use parsed::forget_parsed;

use self::failure::Failure;
use super::Evidence;
use super::causes::distributed::PEER_PHRASES;
use crate::snapshot::{LogTail, is_unnamed};
use crate::text::{Phrases, Trigrams, pattern};

/// In lines that are not stack frames. Launchers and scripts print summaries after the real error.
const ENDING_LINES: usize = 60;
/// How many lines before the final error still count as part of it.
const LEAD_IN_LINES: usize = 3;
const MAX_CONSECUTIVE_ERRORS: usize = 10;
/// A program that logs this many ordinary records after a traceback has survived it.
const RECORDS_AFTER_HANDLED_ERROR: usize = 8;
/// Outer frames belong to whatever launched the code that failed.
const INNERMOST_FRAMES: usize = 2;
/// Longer lines are data, not messages.
const MAX_LINE_BYTES: usize = 4000;

/// A program that says one of these has got past the errors before it.
const RECOVERY_PHRASES: Phrases = &["succeeded", "successfully", "done", "falling back", "continuing"];

/// What Python prints between two exceptions of one chain.
const CHAIN_LINKS: Phrases = &["during handling of the above exception", "was the direct cause of"];

/// Where in a log a phrase counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Window {
    /// For wordings that a program prints only as it fails.
    Anywhere,
    /// The part that can explain the exit. For distinctive wordings.
    Ending,
    /// In or around the final error. For wordings that are often harmless.
    FinalError,
    /// In the error that ended the program, or one that it was chained from. For what programs often survive.
    Failure,
    /// For what is printed in place of a program that never ran.
    LastLine,
}

#[derive(Clone)]
pub struct Log {
    /// It is known to come from an image build, although no pod shows that.
    pub is_of_build: bool,
    source: String,
    lines: Rc<[Line]>,
    /// Of all the lines, in lower case.
    trigrams: Rc<Trigrams<1024>>,
    /// Where the part that can explain the exit begins.
    ending: usize,
    /// Where the final error and its immediate lead-in begin.
    final_error_start: usize,
    final_error: Option<usize>,
    failure: Failure,
}

impl Log {
    /// A whole text, such as a termination message. `source` names it in evidence.
    pub fn new(source: impl Into<String>, text: &str) -> Self {
        Self::numbered(source.into(), text.lines().zip((1..).map(Some)))
    }

    /// A container's log, with the line numbers of the whole of it. Empty without a `tail`.
    pub fn of_tail<'a>(container: &str, tail: impl Into<Option<&'a LogTail>>) -> Self {
        match tail.into() {
            Some(tail) => parsed::or_else(container, tail, || Self::parse_tail(container, Some(tail))),
            None => Self::parse_tail(container, None),
        }
    }

    fn parse_tail(container: &str, tail: Option<&LogTail>) -> Self {
        let part =
            if tail.is_some_and(|tail| tail.truncated && tail.lines_before.is_none()) { "end of the " } else { "" };
        Self::numbered(
            if is_unnamed(container) { "pasted log".to_owned() } else { format!("{part}log of container {container}") },
            tail.into_iter().flat_map(LogTail::numbered_lines),
        )
    }

    fn numbered<'a>(source: String, lines: impl Iterator<Item = (&'a str, Option<usize>)>) -> Self {
        let numbered = lines.flat_map(|(line, number)| unfold(line).into_iter().map(move |text| (text, number)));
        let lines = numbered.zip(0..).map(|((text, number), index)| Line::new(index, text, number));
        let lines: Rc<[Line]> = lines.collect();
        let mut log = Self {
            trigrams: Trigrams::of(&lines.iter().map(|line| line.lower.as_str()).collect::<String>()).into(),
            is_of_build: false,
            source,
            lines,
            ending: 0,
            final_error_start: 0,
            final_error: None,
            failure: Failure::default(),
        };
        log.ending = log.step_back(log.lines.len(), ENDING_LINES);
        let traceback = log.final_traceback();
        if let Some((start, exception)) = traceback {
            (log.ending, log.final_error_start, log.final_error) = (start, start, Some(exception));
        } else {
            log.final_error =
                log.lines[log.ending..].iter().rev().find(|line| line.looks_fatal()).map(|line| line.index);
            let end = log.final_error.unwrap_or(log.lines.len());
            let before_error = &log.lines[log.ending..log.final_error.unwrap_or(log.ending)];
            let recovered = before_error
                .iter()
                .rev()
                .find(|line| line.says(RECOVERY_PHRASES) && !line.looks_fatal() && !line.is_frame());
            log.ending = recovered.map_or(log.ending, |line| line.index);
            // One error can set off a run of others.
            let run = log.lines[..end]
                .iter()
                .rev()
                .take(MAX_CONSECUTIVE_ERRORS)
                .take_while(|line| line.looks_fatal())
                .count();
            log.final_error_start = log.step_back(end, LEAD_IN_LINES).min(end - run);
        }
        log.failure = Failure::of(&log, traceback.is_some());
        log
    }

    /// The part of a build's log that its status quotes.
    pub fn of_build(source: impl Into<String>, text: &str) -> Self {
        Self::new(source, text).in_build()
    }

    pub fn in_build(self) -> Self {
        Self { is_of_build: true, ..self }
    }

    /// The index that lies `count` lines before `from`, not counting stack frames.
    fn step_back(&self, from: usize, count: usize) -> usize {
        self.lines[..from].iter().rev().filter(|line| !line.is_frame()).nth(count - 1).map_or(0, |line| line.index)
    }

    /// Where the last Python traceback's chain starts, and its exception. One about a lost peer is chosen only if there
    /// is no other.
    fn final_traceback(&self) -> Option<(usize, usize)> {
        let is_header = |line: &&Line| line.starts_traceback();
        let header_of = |line: &Line| self.lines[..line.index].iter().rev().find(is_header).map(|header| header.index);
        let mut raised =
            self.lines[self.ending..].iter().rev().filter(|line| line.exception().is_some() && !line.is_wrapper());
        let exception = raised.clone().find(|line| !line.says(PEER_PHRASES)).or_else(|| raised.next())?;
        let after = &self.lines[exception.index + 1..];
        if after.iter().filter(|line| line.is_ordinary()).count() >= RECORDS_AFTER_HANDLED_ERROR
            && !after.iter().any(|line| line.is_wrapper())
        {
            return None;
        }
        let mut start = header_of(exception)?;
        while let Some(link) = start.checked_sub(1).map(|before| &self.lines[before])
            && link.says(CHAIN_LINKS)
        {
            start = header_of(link).unwrap_or(0);
        }
        // A library often prints the details of an error just before Python raises it.
        let is_in_other_traceback = |line: &Line| line.exception().is_some() || line.is_frame();
        let lead_in = self.lines[..start].iter().rev().take(LEAD_IN_LINES);
        start -= lead_in.take_while(|line| line.looks_fatal() && !is_in_other_traceback(line)).count();
        Some((start, exception.index))
    }

    pub fn lines(&self) -> &[Line] {
        &self.lines
    }

    /// The last line in the window that has one of the phrases.
    pub fn find(&self, window: Window, phrases: Phrases) -> Option<&Line> {
        match window {
            Window::Anywhere => self.last_from(0, phrases),
            Window::Ending => self.last_from(self.ending, phrases),
            Window::FinalError => self.last_from(self.final_error_start, phrases),
            Window::Failure => {
                let phrases = self.possible(phrases)?;
                self.failure_lines().rev().find(|line| line.says(&phrases))
            }
            Window::LastLine => self.lines.last().filter(|line| line.says(phrases)),
        }
    }

    pub fn anywhere(&self, phrases: Phrases) -> Option<&Line> {
        self.find(Window::Anywhere, phrases)
    }

    pub fn in_ending(&self, phrases: Phrases) -> Option<&Line> {
        self.find(Window::Ending, phrases)
    }

    /// The phrases that some line could hold, if there are any.
    pub fn possible(&self, phrases: Phrases) -> Option<Vec<&'static str>> {
        let possible: Vec<&str> = phrases.iter().copied().filter(|phrase| self.trigrams.may_hold(phrase)).collect();
        (!possible.is_empty()).then_some(possible)
    }

    fn last_from(&self, start: usize, phrases: Phrases) -> Option<&Line> {
        let phrases = self.possible(phrases)?;
        self.lines[start..].iter().rev().find(|line| line.says(&phrases) && !line.is_warning() && !line.is_frame())
    }

    /// Whether the final traceback passes through code whose path has one of the phrases.
    pub fn was_raised_in(&self, paths: Phrases) -> bool {
        let frames = self.lines[..self.final_error.unwrap_or(0)]
            .iter()
            .skip(self.final_error_start)
            .filter(|line| line.says(&["file \""]));
        frames.rev().take(INNERMOST_FRAMES).any(|frame| frame.says(paths))
    }

    /// Whether a traceback after `line` has the final error, and does not come from handling an earlier one.
    pub fn raised_anew_after(&self, line: &Line) -> bool {
        let chain = self.lines.get(self.final_error_start..self.final_error.unwrap_or(0)).unwrap_or_default();
        let first_header = chain.iter().find(|line| line.starts_traceback());
        first_header.is_some_and(|header| header.index > line.index && header.text.starts_with("Traceback"))
    }

    /// The line that best stands for the failure when no rule knows it.
    pub fn final_error(&self) -> Option<&Line> {
        self.lines.get(self.final_error?)
    }

    /// Whether no other error comes after `line`.
    pub fn ends_with(&self, line: &Line) -> bool {
        self.final_error.is_none_or(|index| index <= line.index)
    }

    pub fn evidence(&self, line: &Line) -> Evidence {
        Evidence { line: line.number, ..Evidence::field(&self.source, &line.text) }
    }
}

/// What a terminal would show as separate lines: progress bars redraw after a carriage return, and
/// structured loggers such as git-sync's escape the output of the programs that they run.
fn unfold(line: &str) -> Vec<String> {
    let line = &line[..line.floor_char_boundary(MAX_LINE_BYTES)];
    // `kubectl logs --timestamps` always writes nine digits, and would hide how each line starts.
    let stamp = || pattern!(r"^[0-9-]{10}T[0-9:]{8}\.[0-9]{9}(?:Z|[+-][0-9:]{5})(?: |$)").find(line);
    let stamp = (line.as_bytes().get(19) == Some(&b'.')).then(stamp).flatten();
    let line = &line[stamp.map_or(0, |stamp| stamp.end())..];
    let is_structured = line.contains('\\')
        && line.contains("\\n")
        && (line.starts_with('{') || line.contains("\"=\"") || line.contains("=\""));
    let unescaped: Cow<str> = match is_structured {
        true => line.replace("\\\\", "\\").replace("\\n", "\r").replace("\\r", "").into(),
        false => line.into(),
    };
    unescaped.split('\r').map(str::trim_end).filter(|part| !part.is_empty()).map(str::to_owned).collect()
}
