//! Undoes what terminals, CI logs, mail and web pages do to kubectl's output, before anything reads it.
//!
//! The text passes through in blocks of whole lines. It keeps its number of lines, so that messages can name them.

mod characters;
mod marks;
mod prefix;
mod signs;
#[cfg(test)]
mod tests;
mod wrap;

use std::io::{self, Cursor, Read};

pub use self::signs::is_sure_output;
use super::error::ReadError;
use super::input::TextReader;
use super::limits;

/// How much text is looked at together.
const BLOCK: usize = 256 * 1024;
/// Prefixes stack, as when a CI log is quoted in a mail.
const MOST_PREFIXES: usize = 4;

pub fn cleaned(input: TextReader) -> TextReader {
    input.through(|raw| Cleaner {
        raw,
        ready: Cursor::default(),
        is_in_long_line: false,
        marks: marks::Marks::default(),
        prefixes: Default::default(),
        wraps: wrap::Wraps::default(),
        owed_lines: 0,
    })
}

/// The same for a text that is at hand.
pub fn text(raw: &str) -> Result<String, ReadError> {
    Ok(String::from_utf8_lossy(cleaned(TextReader::new(raw.as_bytes())).peek(usize::MAX)?).into_owned())
}

struct Cleaner<'a> {
    raw: TextReader<'a>,
    ready: Cursor<Vec<u8>>,
    is_in_long_line: bool,
    marks: marks::Marks,
    /// Those that the last block ended with, outermost first.
    prefixes: [Option<prefix::Prefix>; MOST_PREFIXES],
    wraps: wrap::Wraps,
    /// How many lines were removed, and are still to be made up for with empty ones.
    owed_lines: usize,
}

struct Line {
    text: String,
    /// How many characters of prefixes it has lost.
    lost: usize,
    /// It was joined to the line above, or is the old side of a diff.
    is_removed: bool,
}

impl Line {
    fn is_blank(&self) -> bool {
        self.text.trim_ascii().is_empty()
    }

    fn remove(&mut self, bytes: std::ops::Range<usize>) {
        self.lost += self.text.drain(bytes).count();
    }
}

impl Read for Cleaner<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.position() == self.ready.get_ref().len() as u64 {
            if !self.next_block().map_err(io::Error::other)? {
                break;
            }
        }
        self.ready.read(buffer)
    }
}

impl Cleaner<'_> {
    /// False at the end of the file.
    fn next_block(&mut self) -> Result<bool, ReadError> {
        let (length, is_whole_lines) = self.measure_block()?;
        let mut text = std::mem::take(&mut self.ready).into_inner();
        text.clear();
        let block = self.raw.take(length);
        if !is_whole_lines || is_plain_json(block) {
            text.extend_from_slice(block);
        } else {
            let block = String::from_utf8_lossy(block).into_owned();
            self.clean(&block, &mut text);
        }
        self.ready = Cursor::new(text);
        Ok(length > 0)
    }

    /// A line past the limit for text can only be compact JSON, and passes through in pieces as it is.
    fn measure_block(&mut self) -> Result<(usize, bool), ReadError> {
        if self.is_in_long_line {
            let ahead = self.raw.peek(BLOCK)?;
            let end = memchr::memchr(b'\n', ahead);
            self.is_in_long_line = end.is_none();
            return Ok((end.map_or(ahead.len(), |end| end + 1), false));
        }
        let mut wanted = BLOCK;
        loop {
            let ahead = self.raw.peek(wanted)?;
            match memchr::memrchr(b'\n', ahead) {
                _ if ahead.len() < wanted => return Ok((ahead.len(), true)),
                Some(end) => return Ok((end + 1, true)),
                None if wanted as u64 >= limits::LINE.bytes => {
                    self.is_in_long_line = true;
                    return Ok((BLOCK, false));
                }
                None => wanted *= 2,
            }
        }
    }

    fn clean(&mut self, block: &str, clean: &mut Vec<u8>) {
        let line = |text: &str| Line { text: text.trim_end_matches('\r').to_owned(), lost: 0, is_removed: false };
        let mut lines: Vec<Line> = block.split_terminator('\n').map(line).collect();
        characters::restore(&mut lines);
        self.marks.remove_diff(&mut lines);
        for open in &mut self.prefixes {
            let had_marks = marks::remove_plain(&mut lines);
            if !prefix::remove(&mut lines, open) && !had_marks {
                break;
            }
        }
        self.wraps.join(&mut lines);
        for line in &lines {
            if line.is_removed {
                self.owed_lines += 1;
                continue;
            }
            if self.owed_lines > 0 && signs::may_follow_empty_line(&line.text) {
                clean.resize(clean.len() + std::mem::take(&mut self.owed_lines), b'\n');
            }
            clean.extend_from_slice(line.text.as_bytes());
            clean.push(b'\n');
        }
        if !block.ends_with('\n') {
            clean.pop();
        }
    }
}

/// Whether every line starts as those of JSON do. Large files are such, and need no more than this look.
fn is_plain_json(block: &[u8]) -> bool {
    const INDENT: &[u8] = b"    ";
    let mut start = 0;
    let mut ends = memchr::memchr_iter(b'\n', block).chain([block.len()]);
    memchr::memchr(0x1b, block).is_none()
        && ends.all(|end| {
            let whole = &block[std::mem::replace(&mut start, end + 1)..end];
            let mut line = whole;
            while let Some(rest) = line.strip_prefix(INDENT) {
                line = rest;
            }
            match line.trim_ascii() {
                [] | [b'{' | b'[' | b'}' | b']'] | [b'}' | b']', b','] | b"]}" | b"{}" | b"{}," => true,
                [b'{', b'"', .., b'}' | b',' | b'['] => true,
                [b'"', .., last] => whole[0].is_ascii_whitespace() && *last != b'm' && !whole.starts_with(b" \""),
                number => whole.starts_with(b"  ") && number.iter().all(|byte| matches!(byte, b'0'..=b'9' | b',')),
            }
        })
}
