//! Splits the leftover text at its fences and prompts, and each block into pieces.

mod rows;
mod status;
mod text;

use std::ops::RangeInclusive;

use super::command::Command;
use super::leftover::{Leftover, Line};
use super::{ANY_KIND, About, Content, Piece, messages, prose};
use crate::source::files::describe::events::Row;
use crate::source::files::noise;
use crate::text::{pattern, some_of};

#[derive(Default)]
pub struct Read {
    pub pieces: Vec<Piece>,
    /// The lines that are no output that nbv knows, or a log without a sign of failure.
    pub skipped: Vec<RangeInclusive<usize>>,
    /// The first line in which kubectl says that it could not ask.
    pub kubectl_error: Option<usize>,
    /// The first of the skipped lines that has a failure in a form that nbv cannot read.
    pub garbled_failure: Option<usize>,
    /// The last line of the start that was too much to keep.
    pub dropped_through: Option<usize>,
}

impl Read {
    /// Such as `lines 1 to 4 and 9`.
    pub fn skipped_lines(&self) -> Option<String> {
        let shown = |lines: &RangeInclusive<usize>| match lines.start() == lines.end() {
            true => lines.start().to_string(),
            false => format!("{} to {}", lines.start(), lines.end()),
        };
        let first = self.skipped.first()?;
        let noun = if self.skipped.len() == 1 && first.start() == first.end() { "line" } else { "lines" };
        let lines = some_of(self.skipped.iter().map(shown), 4);
        Some(format!("{noun} {lines}"))
    }
}

pub fn read(leftover: Leftover) -> Read {
    let mut reader = Reader::default();
    let mut block: Vec<Line> = Vec::new();
    let mut is_fenced = false;
    for Line { number, text } in leftover.lines {
        let is_fence = noise::is_bare_fence(&text);
        let text = prose::without_markup(&text);
        let command = (!is_fence).then(|| command_in(&text, is_fenced)).flatten();
        if !is_fence && command.is_none() {
            block.push(Line { number, text });
            continue;
        }
        reader.block(&std::mem::take(&mut block));
        is_fenced ^= is_fence;
        reader.command = command.unwrap_or(reader.command);
    }
    reader.block(&block);
    Read { dropped_through: leftover.dropped_through, ..reader.read }
}

/// A prompt, or a sentence that says which command the next block is from. An error may quote a command too.
fn command_in(line: &str, is_fenced: bool) -> Option<Command> {
    let line = line.trim();
    let is_bare = pattern!(r"^[$#%>❯➜]? ?(?:sudo |microk8s[ .])?(?:kubectl(?:\.exe)?|oc|k|helm) |^\$$").is_match(line);
    let is_named = || !is_fenced && line.contains('`') && line.ends_with([':', '`']) && messages::read(line).is_none();
    match Command::in_line(line) {
        Some(command) => (is_bare || noise::is_prompt(line) || is_named()).then_some(command),
        None => (is_bare || line.starts_with("$ ")).then(Command::default),
    }
}

#[derive(Default)]
struct Reader {
    read: Read,
    command: Command,
}

impl Reader {
    fn add(&mut self, line: &Line, about: About, content: Content) {
        self.read.pieces.push(Piece { line: line.number, about, content });
    }

    fn block(&mut self, lines: &[Line]) {
        let found = self.read.pieces.len();
        let rest = self.rows(lines);
        let rest = if self.command.prints_log { rest } else { self.status(rest) };
        let has_text = self.text(&rest);
        if has_text || self.read.pieces.len() > found {
            self.command = Command::default();
        }
    }

    fn message(&mut self, line: &Line, about: About, row: Row) {
        // A program's log speaks of other objects than its own pod.
        let asked = if self.command.prints_log { About::default() } else { self.command.about.clone() };
        let about = if about.name.is_empty() { asked.narrowed_to(about.kind.unwrap_or(ANY_KIND)) } else { about };
        self.add(line, about, Content::Message(row.into()));
    }
}
