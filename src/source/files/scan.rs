//! Finds the JSON, YAML, descriptions and logs in a file, and leaves the rest to the reader of fragments.

use super::collection::Collection;
use super::error::ReadError;
use super::input::TextReader;
use super::section::Section;
use super::{clean, cut, json, limits, noise, tail};

/// Enough of the text ahead to tell what starts there.
const LOOKAHEAD: usize = 512;
/// A file with more broken documents than this is something else altogether.
const MOST_MALFORMED: usize = 20;

/// A malformed document is a gap if the file has a sound one or a fragment too, and otherwise an error.
pub fn read(mut input: TextReader, collection: &mut Collection) -> Result<(), ReadError> {
    refuse_binary(input.peek(LOOKAHEAD)?)?;
    let (input, ends) = (clean::cleaned(input), cut::Ends::default());
    let mut scan = Scan { input, ends, collection, open: None, malformed: Vec::new(), has_sound_document: false };
    while scan.malformed.len() <= MOST_MALFORMED && scan.step()? {}
    scan.close()?;
    let has_fragments = scan.collection.read_leftover();
    scan.ends.finish(scan.collection, has_fragments);
    let is_readable = (scan.has_sound_document || has_fragments) && scan.malformed.len() <= MOST_MALFORMED;
    for error in scan.malformed {
        if !is_readable {
            return Err(error);
        }
        scan.collection.add_unreadable(&error);
    }
    Ok(())
}

struct Scan<'a, 'r> {
    input: TextReader<'r>,
    ends: cut::Ends,
    collection: &'a mut Collection,
    open: Option<Section>,
    malformed: Vec<ReadError>,
    has_sound_document: bool,
}

impl Scan<'_, '_> {
    /// Reads a line or a JSON document. False at the end of the file.
    fn step(&mut self) -> Result<bool, ReadError> {
        let ahead = self.input.peek(LOOKAHEAD)?;
        if ahead.is_empty() {
            return Ok(false);
        }
        if starts_json(ahead) && self.open.as_ref().is_none_or(|section| section.ends_before_json(ahead)) {
            self.close()?;
            self.ends.see_json();
            if !self.document(json::read)? {
                self.skip_rest_of_json()?;
            }
        } else {
            self.line()?;
        }
        Ok(true)
    }

    fn line(&mut self) -> Result<(), ReadError> {
        let number = self.input.line;
        let bytes = self.input.take_line(limits::LINE.bytes as usize + 1)?;
        limits::LINE.check(bytes.len() as u64)?;
        let line = noise::undecorated(&String::from_utf8_lossy(bytes));
        self.ends.see(&line, number);
        if let Some(source) = tail::dumped_source(&line) {
            self.close()?;
            self.collection.add_log(tail::read_dumped(source, &mut self.input)?);
            return Ok(());
        }
        if self.open.as_ref().is_some_and(|section| section.ends_before(&line)) {
            self.close()?;
        }
        self.open = match self.open.take() {
            Some(section) => Some(section.with_line(&line)?),
            None => Section::starting_at(&line, number)?,
        };
        if self.open.is_none() {
            self.collection.leftover.push(number, &line);
        }
        Ok(())
    }

    fn close(&mut self) -> Result<(), ReadError> {
        let Some(section) = self.open.take() else { return Ok(()) };
        self.document(|_, collection| section.read(collection)).map(drop)
    }

    /// Says whether the document was well formed.
    fn document(
        &mut self,
        read: impl FnOnce(&mut TextReader, &mut Collection) -> Result<(), ReadError>,
    ) -> Result<bool, ReadError> {
        let seen = self.collection.seen();
        match read(&mut self.input, self.collection) {
            Ok(()) => self.has_sound_document |= self.collection.seen() > seen,
            Err(error @ ReadError::Malformed { .. }) => {
                self.malformed.push(error);
                return Ok(false);
            }
            Err(error) => return Err(error),
        }
        Ok(true)
    }

    /// Up to the next line that starts at the margin and closes nothing.
    fn skip_rest_of_json(&mut self) -> Result<(), ReadError> {
        loop {
            let number = self.input.line;
            let line = self.input.take_line(limits::LOG_LINE)?;
            let has_ended_line = line.ends_with(b"\n");
            self.collection.leftover.push(number, &String::from_utf8_lossy(line));
            match self.input.peek(1)?.first() {
                Some(next) if !has_ended_line || b" \t\r\n}]\"".contains(next) => {}
                _ => return Ok(()),
            }
        }
    }
}

fn refuse_binary(start: &[u8]) -> Result<(), ReadError> {
    if start.contains(&0) { Err(ReadError::Binary) } else { Ok(()) }
}

fn starts_json(ahead: &[u8]) -> bool {
    let first = ahead.iter().find(|byte| !matches!(byte, b' ' | b'\t'));
    let second = ahead.iter().filter(|byte| !byte.is_ascii_whitespace()).nth(1);
    matches!((first, second), (Some(b'{'), Some(b'"') | None) | (Some(b'['), Some(b'{')))
}
