//! Splits a file into JSON, YAML, descriptions and logs, and skips the prompts and prose around them.

use std::io::Read;

use super::collection::Collection;
use super::error::ReadError;
use super::input::{Input, decoded};
use super::noise::{self, is_fence, is_prompt, is_warning};
use super::{describe, json, limits, logs, yaml};

/// Enough of the text ahead to tell what starts there.
const LOOKAHEAD: usize = 512;

pub fn read(reader: impl Read, collection: &mut Collection) -> Result<(), ReadError> {
    let mut input = Input::new(decoded(reader)?);
    refuse_binary(input.peek(LOOKAHEAD)?)?;
    let mut open: Option<Section> = None;
    loop {
        let ahead = input.peek(LOOKAHEAD)?;
        if ahead.is_empty() {
            return close(&mut open, collection);
        }
        if starts_json(ahead) && open.as_ref().is_none_or(|section| section.ends_before_json(ahead)) {
            close(&mut open, collection)?;
            json::read(&mut input, collection)?;
            continue;
        }
        let number = input.line;
        let bytes = input.take_line(limits::LINE.bytes as usize + 1)?;
        limits::LINE.check(bytes.len() as u64)?;
        let line = noise::undecorated(&String::from_utf8_lossy(bytes));
        if let Some(source) = logs::dumped_source(&line) {
            close(&mut open, collection)?;
            collection.add_log(logs::read_dumped(source, &mut input)?);
            continue;
        }
        if open.as_ref().is_some_and(|section| section.ends_before(&line)) {
            close(&mut open, collection)?;
        }
        open = open.or_else(|| Section::starting_at(&line, number));
        if let Some(section) = &mut open {
            section.push(&line)?;
        }
    }
}

fn refuse_binary(start: &[u8]) -> Result<(), ReadError> {
    let magic: [&[u8]; 5] = [b"\x1f\x8b", b"PK\x03\x04", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"BZh9"];
    if magic.iter().any(|magic| start.starts_with(magic)) || start.get(257..262) == Some(b"ustar") {
        return Err(ReadError::Packed);
    }
    if start.contains(&0) { Err(ReadError::Binary) } else { Ok(()) }
}

fn starts_json(ahead: &[u8]) -> bool {
    let first = ahead.iter().find(|byte| !matches!(byte, b' ' | b'\t'));
    let second = ahead.iter().filter(|byte| !byte.is_ascii_whitespace()).nth(1);
    matches!((first, second), (Some(b'{'), Some(b'"') | None) | (Some(b'['), Some(b'{')))
}

fn close(open: &mut Option<Section>, collection: &mut Collection) -> Result<(), ReadError> {
    let Some(Section { syntax, text, line, .. }) = open.take() else { return Ok(()) };
    match syntax {
        Syntax::Describe { .. } => describe::read(&text).into_iter().for_each(|it| collection.add_description(it)),
        // Prose can look like the start of YAML.
        Syntax::Yaml { .. } if text.contains("kind") || text.contains("apiVersion") => {
            yaml::read(text, line, collection)?
        }
        Syntax::Yaml { .. } => {}
    }
    Ok(())
}

/// A YAML document or one object's description, as far as it has been read.
struct Section {
    syntax: Syntax,
    line: usize,
    indent: usize,
    text: String,
}

#[derive(Clone, Copy)]
enum Syntax {
    Yaml { has_api_version: bool },
    Describe { within: Within },
}

/// A description quotes termination messages and ConfigMaps as they are, whatever they look like.
#[derive(Clone, Copy, PartialEq)]
enum Within {
    Fields,
    Ending,
    Data,
}

impl Section {
    fn starting_at(line: &str, number: usize) -> Option<Self> {
        let field =
            line.trim_start().trim_start_matches(['-', '{', ' ']).split_once(':').map_or("", |(field, _)| field);
        let field = field.trim_matches(['"', '\'']);
        let is_field = field.starts_with(|c: char| c.is_ascii_lowercase()) && field.chars().all(char::is_alphanumeric);
        let syntax = if describe::starts_at(line) {
            Syntax::Describe { within: Within::Fields }
        } else if is_field && !is_warning(line) && !ends_yaml(line.trim_start()) && !line.contains("://") {
            Syntax::Yaml { has_api_version: false }
        } else {
            return None;
        };
        Some(Self { syntax, line: number, indent: indent_of(line), text: String::new() })
    }

    fn ends_before(&self, line: &str) -> bool {
        let (is_outermost, line) = (indent_of(line) <= self.indent, line.trim_start());
        // Documents that were appended to each other have nothing between them.
        let starts_yaml = line.starts_with("apiVersion:");
        is_outermost
            && match self.syntax {
                Syntax::Yaml { has_api_version } => {
                    (has_api_version && starts_yaml) || ends_yaml(line) || describe::starts_at(line)
                }
                Syntax::Describe { within: Within::Fields } => {
                    let starts_next = line.starts_with("Name:") && describe::starts_at(line) && !self.is_at_volume();
                    starts_next || starts_yaml || is_fence(line) || (is_prompt(line) && noise::runs_kubectl(line))
                }
                Syntax::Describe { .. } => is_fence(line),
            }
    }

    /// A ConfigMap volume has a `Name:` too, at the margin if the text lost its indentation.
    fn is_at_volume(&self) -> bool {
        self.text.lines().next_back().is_some_and(|line| line.starts_with("Type:"))
    }

    /// Any other brace is part of some field's value.
    fn ends_before_json(&self, ahead: &[u8]) -> bool {
        let is_object =
            || [b"\"apiVersion\"".as_slice(), b"\"kind\""].iter().any(|key| memchr::memmem::find(ahead, key).is_some());
        !ahead.first().is_some_and(u8::is_ascii_whitespace)
            && match self.syntax {
                Syntax::Yaml { .. } => true,
                Syntax::Describe { within } => within == Within::Fields && is_object(),
            }
    }

    fn push(&mut self, line: &str) -> Result<(), ReadError> {
        let (margin, content) = (indent_of(line).min(self.indent), line.trim());
        let is_outermost = indent_of(line) <= self.indent;
        let line = if is_outermost && is_warning(line) && self.is_between_fields() { "" } else { line };
        let limit = match &mut self.syntax {
            Syntax::Yaml { has_api_version } => {
                *has_api_version |= is_outermost && content.starts_with("apiVersion:");
                self.text += line;
                limits::YAML_DOCUMENT
            }
            Syntax::Describe { within } => {
                *within = within.after(content);
                self.text += &line.get(margin..).unwrap_or_default().replace('\u{a0}', " ");
                limits::OBJECT
            }
        };
        self.text.push('\n');
        limit.check(self.text.len() as u64)
    }

    fn is_between_fields(&self) -> bool {
        !matches!(self.syntax, Syntax::Describe { within: Within::Ending })
    }
}

impl Within {
    fn after(self, line: &str) -> Self {
        match self {
            Self::Fields if line.contains("State:") && line.ends_with("Terminated") => Self::Ending,
            Self::Fields if line == "====" => Self::Data,
            Self::Ending if line.starts_with("Exit Code:") || line.starts_with("Events:") => Self::Fields,
            Self::Data if line.starts_with("Events:") || line.ends_with(" bytes") => Self::Fields,
            _ => self,
        }
    }
}

fn indent_of(line: &str) -> usize {
    line.bytes().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
}

fn ends_yaml(line: &str) -> bool {
    let is_yaml = line.starts_with(['-', '#']) || line.split(' ').next().is_some_and(|word| word.ends_with(':'));
    line.starts_with("---") || line.starts_with("...") || is_fence(line) || (!is_yaml && is_prompt(line))
}
