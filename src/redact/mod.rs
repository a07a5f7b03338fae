//! The one place that removes secrets and terminal controls from what a cluster or a file said.
//!
//! [`cluster_data`] runs before analysis, so nothing can quote or clip a secret. [`report`] runs before
//! rendering, and catches what came from elsewhere, such as an API error.

mod assignments;
mod ci_commands;
mod commands;
mod controls;
#[cfg(test)]
#[path = "../../tests/cases/redaction/corpus.rs"]
pub mod corpus;
mod data;
mod encodings;
mod generated;
mod literals;
mod names;
mod pairs;
mod providers;
#[cfg(test)]
mod tests;
mod token_formats;
mod values;
mod variants;

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use controls::strip as without_controls;
pub use data::{KnownSecrets, cluster_data, contains_tracked_secret, sets_secret};
pub use names::mentions_a_password;
pub use variants::VARIANT;

/// A plain word, so that it means the same in a shell, a URL, Markdown and XML.
pub const MARK: &str = "REDACTED";

/// `text` without secrets, control characters or commands to a CI runner. Lines keep their numbers.
pub fn text(text: &str) -> Cow<'_, str> {
    let mut text = controls::strip(text);
    // One change can move where a neighbouring secret seems to start or end.
    for pass in 0..MOST_PASSES {
        text = ci_commands::neutralize(text);
        let mut secrets = secrets_in(&text);
        // A secret full of escapes gives up one piece a pass, so the rest of its line goes at once.
        for secret in secrets.iter_mut().filter(|_| pass >= MOST_PASSES / 2) {
            secret.end += text[secret.end..].find('\n').unwrap_or(text.len() - secret.end);
        }
        match mask(&text, secrets) {
            Some(masked) => text = masked.into(),
            None => break,
        }
    }
    text
}

const MOST_PASSES: usize = 12;

/// A copy of a report with every string redacted. Fields that serde skips come back empty.
pub fn report<T: Serialize + DeserializeOwned>(report: &T) -> T {
    let mut value = serde_json::to_value(report).expect("reports are plain data");
    strings_within(&mut value, &mut HashSet::new());
    serde_json::from_value(value).expect("a report reads back as it was written")
}

/// A large report repeats most of its strings, so those found `clean` are not searched again.
fn strings_within<'a>(value: &'a mut Value, clean: &mut HashSet<&'a str>) {
    match value {
        Value::String(string) if clean.contains(string.as_str()) => {}
        Value::String(string) => match text(string) {
            Cow::Owned(redacted) => *string = redacted,
            Cow::Borrowed(_) => _ = clean.insert(string),
        },
        Value::Array(items) => items.iter_mut().for_each(|item| strings_within(item, clean)),
        Value::Object(fields) => fields.values_mut().for_each(|field| strings_within(field, clean)),
        _ => {}
    }
}

fn in_place(string: &mut String) {
    if let Cow::Owned(redacted) = text(string) {
        *string = redacted;
    }
}

fn secrets_in(text: &str) -> Vec<Range<usize>> {
    let finders = [token_formats::find, providers::find, assignments::find, commands::find];
    let mut secrets = encodings::search(text, &|text| finders.iter().flat_map(|find| find(text)).collect());
    secrets.retain(|secret| !matches!(text[secret.clone()].trim(), "" | MARK));
    secrets
}

/// Replaces each range, which may overlap others, with the mark. `None` if there is nothing to replace.
fn mask(text: &str, mut secrets: Vec<Range<usize>>) -> Option<String> {
    if secrets.is_empty() {
        return None;
    }
    secrets.sort_by_key(|secret| secret.start);
    let (mut masked, mut done) = (String::with_capacity(text.len()), 0);
    for secret in secrets {
        if secret.start >= done {
            masked += &text[done..secret.start];
            masked += MARK;
        }
        let unseen = &text[secret.start.max(done)..secret.end.max(done)];
        masked.extend(unseen.matches('\n'));
        done = done.max(secret.end);
    }
    Some(masked + &text[done..])
}
