//! Splits a file into JSON, YAML and logs, and skips the prompts, warnings and prose around them.

use std::io::Read;
use std::sync::LazyLock;

use regex::Regex;

use super::collection::Collection;
use super::error::ReadError;
use super::input::{Input, decoded};
use super::{json, limits, logs, yaml};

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
        if starts_json(ahead, open.is_some()) {
            close(&mut open, collection)?;
            json::read(&mut input, collection)?;
            continue;
        }
        let number = input.line;
        let line = next_line(&mut input)?;
        if let Some(source) = logs::dumped_source(&line) {
            close(&mut open, collection)?;
            collection.add_log(logs::read_dumped(source, &mut input)?);
            continue;
        }
        if open.as_ref().is_some_and(|section| section.ends_before(&line)) {
            close(&mut open, collection)?;
        }
        match &mut open {
            Some(section) => section.push(&line)?,
            None => open = Section::starting_with(&line, number),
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

/// Inside YAML, only an unindented brace starts JSON: the rest is some field's value.
fn starts_json(ahead: &[u8], is_in_section: bool) -> bool {
    let indent = ahead.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    let mut visible = ahead.iter().filter(|byte| !byte.is_ascii_whitespace());
    let opens =
        matches!((ahead.get(indent), visible.nth(1)), (Some(b'{'), Some(b'"') | None) | (Some(b'['), Some(b'{')));
    opens && (indent == 0 || !is_in_section)
}

fn next_line(input: &mut Input) -> Result<String, ReadError> {
    let bytes = input.take_line(limits::LINE.bytes as usize + 1)?;
    limits::LINE.check(bytes.len() as u64)?;
    Ok(String::from_utf8_lossy(bytes).trim_end_matches(['\r', '\n']).trim_start_matches('\u{feff}').to_owned())
}

fn close(open: &mut Option<Section>, collection: &mut Collection) -> Result<(), ReadError> {
    match open.take() {
        // Prose can look like the start of YAML.
        Some(section) if section.text.contains("kind") || section.text.contains("apiVersion") => {
            yaml::read(section.text, section.line, collection)
        }
        _ => Ok(()),
    }
}

/// A YAML document, as far as it has been read.
struct Section {
    line: usize,
    indent: usize,
    text: String,
    has_api_version: bool,
}

impl Section {
    fn starting_with(line: &str, number: usize) -> Option<Self> {
        let field = line.trim_start().trim_start_matches(['-', '{', ' ']).split_once(':')?.0.trim_matches(['"', '\'']);
        let is_field = field.starts_with(|c: char| c.is_ascii_lowercase()) && field.chars().all(char::is_alphanumeric);
        let (indent, has_api_version) = (indent_of(line), line.trim_start().starts_with("apiVersion:"));
        (is_field && !is_warning(line) && !is_boundary(line.trim_start())).then(|| Self {
            line: number,
            indent,
            text: format!("{line}\n"),
            has_api_version,
        })
    }

    fn ends_before(&self, line: &str) -> bool {
        // Documents that were appended to each other have no `---` between them.
        let starts_again = self.has_api_version && line.trim_start().starts_with("apiVersion:");
        indent_of(line) <= self.indent && (starts_again || is_boundary(line.trim_start()))
    }

    fn push(&mut self, line: &str) -> Result<(), ReadError> {
        let is_outermost = indent_of(line) <= self.indent;
        self.has_api_version |= is_outermost && line.trim_start().starts_with("apiVersion:");
        self.text.extend([if is_outermost && is_warning(line) { "" } else { line }, "\n"]);
        limits::YAML_DOCUMENT.check(self.text.len() as u64)
    }
}

fn indent_of(line: &str) -> usize {
    line.bytes().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
}

/// A document marker, a Markdown fence or a shell prompt.
fn is_boundary(line: &str) -> bool {
    static PROMPT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:[$%>+❯➜] |PS [^ ]*>|(?:\([^ ]+\) )?(?:\[[^\]]+\]|[^ ]*[^ :]) ?[$#%>](?: |$)|(?:kubectl|oc) )")
            .unwrap()
    });
    let is_yaml = line.starts_with("- ") || line.split(' ').next().is_some_and(|word| word.ends_with(':'));
    ["---", "...", "```", "~~~"].iter().any(|marker| line.starts_with(marker))
        || (!is_yaml && !line.is_empty() && !line.starts_with('#') && PROMPT.is_match(line))
}

/// What kubectl writes to standard error, which `2>&1` mixes in.
fn is_warning(line: &str) -> bool {
    const STARTS: [&str; 7] = [
        "Warning:",
        "warning:",
        "WARNING:",
        "error:",
        "Error from server",
        "No resources found",
        "Defaulted container",
    ];
    let is_klog = matches!(line.as_bytes(), [b'I' | b'W' | b'E', b'0' | b'1', b'0'..=b'9', b'0'..=b'3', _, b' ', ..]);
    is_klog || STARTS.iter().any(|start| line.trim_start().starts_with(start))
}
