//! Reads a YAML document by converting it to JSON, so that one reader serves both.

use serde::de::IgnoredAny;
use serde_saphyr::granit_parser::ErrorKind;
use serde_saphyr::localizer::ExternalMessageSource;
use serde_saphyr::{Error, MessageFormatter, Options, UserMessageFormatter};

use super::collection::Collection;
use super::error::ReadError;
use super::{cut, json, limits};

/// `line` is where the document starts in its file.
pub fn read(document: String, line: usize, collection: &mut Collection) -> Result<(), ReadError> {
    let (json, is_cut) = match to_json(&document).map_err(|error| explain(&document, line, error)) {
        Ok(json) => (json, false),
        Err(error @ ReadError::Malformed { line: bad_line, .. }) => {
            let start = cut::yaml_before_last_field(&document, bad_line + 1 - line);
            (start.and_then(|start| to_json(start).ok()).ok_or(error)?, true)
        }
        Err(error) => return Err(error),
    };
    drop(document);
    if !matches!(json.first(), Some(b'{' | b'[')) {
        return Ok(());
    }
    json::read_converted(&json, line, is_cut, collection)
}

fn to_json(document: &str) -> Result<Vec<u8>, Error> {
    let mut json = Vec::with_capacity(document.len());
    serde_saphyr::with_deserializer_from_str_with_options(document, options(document), |yaml| {
        serde_transcode::transcode(yaml, &mut serde_json::Serializer::new(&mut json)).map_err(serde::de::Error::custom)
    })?;
    Ok(json)
}

fn options(document: &str) -> Options {
    // Only aliases can make a document hold more than its own length.
    let most = document.len() + limits::YAML_EXPANSION;
    serde_saphyr::options! {
        strict_booleans: true,
        // A snippet would quote lines that were never redacted.
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_events: most,
            max_nodes: most,
            max_total_scalar_bytes: most,
            max_depth: limits::YAML_DEPTH,
            max_aliases: limits::YAML_ALIASES,
            enforce_alias_anchor_ratio: false,
        },
    }
}

/// kubectl reads YAML 1.1, in which `yes` is true and `0644` is octal, and keeps the last of two equal keys.
pub fn options_of_kubectl(text: &str) -> Options {
    let mut options = options(text);
    (options.strict_booleans, options.legacy_octal_numbers) = (false, true);
    options.duplicate_keys = serde_saphyr::DuplicateKeyPolicy::LastWins;
    options.budget.iter_mut().for_each(|budget| budget.max_documents = usize::MAX);
    options
}

/// Converting flattens an error to text, so this parses again to learn its type and its line.
fn explain(document: &str, first_line: usize, flattened: Error) -> ReadError {
    let error =
        serde_saphyr::from_str_with_options::<IgnoredAny>(document, options(document)).err().unwrap_or(flattened);
    error_at(first_line, &error)
}

pub fn error_at(first_line: usize, error: &Error) -> ReadError {
    let within = error.location().and_then(|location| usize::try_from(location.line()).ok());
    let line = first_line + within.unwrap_or(1).saturating_sub(1);
    let error = behind_aliases(error);
    if is_past_a_limit(error) {
        let problem = format!(
            "it may nest {} deep, and have {} aliases that add {} MiB",
            limits::YAML_DEPTH,
            limits::YAML_ALIASES,
            limits::YAML_EXPANSION >> 20
        );
        return ReadError::TooComplex { line, problem };
    }
    ReadError::Malformed { format: "YAML", line, problem: UserMessageFormatter.format_message(error).into_owned() }
}

fn behind_aliases(error: &Error) -> &Error {
    match error {
        Error::AliasError { error, .. } => behind_aliases(error),
        _ => error,
    }
}

fn is_past_a_limit(error: &Error) -> bool {
    match error {
        Error::Budget { .. }
        | Error::AliasReplayCounterOverflow { .. }
        | Error::AliasReplayLimitExceeded { .. }
        | Error::AliasExpansionLimitExceeded { .. }
        | Error::AliasReplayStackDepthExceeded { .. } => true,
        Error::ExternalMessage { source, .. } => {
            matches!(&**source, ExternalMessageSource::Parser(it) if *it.kind() == ErrorKind::RecursionLimitExceeded)
        }
        _ => false,
    }
}
