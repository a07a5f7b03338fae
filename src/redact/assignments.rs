//! Secrets that their name gives away: `TOKEN=x`, `--password x`, `"apiKey": "x"`.
//!
//! Error messages use the same words (`failed to fetch anonymous token: ...`), so the looser the
//! syntax, the more the value itself must look like a secret.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::names::{HINTS, Sensitivity, holds_secret, looks_random, sensitivity};

/// Longer than any real name, and what keeps the search linear.
const LONGEST_NAME: usize = 128;

#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    /// `NAME=x`, `--name x` and `"name": x`.
    Setting,
    /// `name = x`, which may be a line of source code in a traceback.
    Code,
    /// `name: x`, which may be a link in a chain of errors.
    Label,
    /// `name x`.
    Prose,
}

pub fn find(text: &str) -> Vec<Range<usize>> {
    static HINTED: LazyLock<AhoCorasick> =
        LazyLock::new(|| AhoCorasick::builder().ascii_case_insensitive(true).build(HINTS).unwrap());
    let (mut secrets, mut done) = (Vec::new(), 0);
    for hint in HINTED.find_iter(text) {
        if hint.start() < done {
            continue;
        }
        let is_of_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
        let start = hint.start() - text[..hint.start()].bytes().rev().take(LONGEST_NAME).take_while(is_of_name).count();
        done = hint.end() + text[hint.end()..].bytes().take_while(is_of_name).count();
        if let Some(secret) = secret_after(text, start..done) {
            done = secret.end;
            secrets.push(secret);
        }
    }
    secrets
}

fn secret_after(text: &str, name: Range<usize>) -> Option<Range<usize>> {
    let (before, after, name) = (&text[..name.start], &text[name.end..], &text[name]);
    let (syntax, rest) = separator(name, after)?;
    let sensitivity = sensitivity(name);
    if sensitivity == Sensitivity::None {
        return None;
    }
    let (within, is_quoted) = extent(rest);
    let value = &rest[within.clone()];
    let is_sure = sensitivity == Sensitivity::Secret;
    // In Kubernetes' own messages, the bare word is followed by a Secret's name.
    let names_object = name.trim_end_matches('s').eq_ignore_ascii_case("secret") && is_object_name(value);
    let fills_line = || {
        let starts_line = before.trim_end_matches([' ', '\t']).chars().next_back().is_none_or(|c| c == '\n');
        starts_line && rest[within.end..].trim_start_matches(['"', '\'']).chars().next().is_none_or(|c| c == '\n')
    };
    let is_secret = match syntax {
        Syntax::Setting => !names_object || !value.contains('-'),
        Syntax::Code => is_quoted || (looks_random(value) && !value.contains(['(', '[', '.'])),
        Syntax::Label => is_sure && !names_object && (looks_random(value) || fills_line()),
        Syntax::Prose => is_sure && !name.contains(['-', '.']) && looks_random(value) && !is_object_name(value),
    };
    let offset = text.len() - rest.len();
    (is_secret && holds_secret(name, value)).then(|| offset + within.start..offset + within.end)
}

/// How the text after a name leads to a value, and the text from that value on.
fn separator<'a>(name: &str, after: &'a str) -> Option<(Syntax, &'a str)> {
    let blank = [' ', '\t'];
    let unquoted = after.trim_start_matches('\\').strip_prefix(['"', '\'']);
    if let Some(rest) = unquoted {
        // An element of a list of arguments is followed by a comma, or in Go by a space.
        let ends_name = if name.starts_with("--") { [',', ' '] } else { [':', '='] };
        let rest = rest.trim_start_matches(']');
        let rest = rest.strip_prefix(ends_name).or_else(|| rest.trim_start_matches(blank).strip_prefix(ends_name))?;
        let rest = rest.trim_start_matches(blank);
        return Some((if opening_quote(rest).is_some() { Syntax::Setting } else { Syntax::Label }, rest));
    }
    let spaced = after.trim_start_matches(blank);
    let (syntax, rest) = match (after.as_bytes(), spaced.as_bytes()) {
        (_, [b'=', b'=', ..]) => return None,
        ([b'=', ..], _) => return Some((Syntax::Setting, &after[1..])),
        (_, [b'=', ..]) => (Syntax::Code, &spaced[1..]),
        (_, [b':', ..]) => (Syntax::Label, &spaced[1..]),
        _ if spaced.len() == after.len() || spaced.starts_with('-') => return None,
        _ if name.starts_with("--") && !continues_sentence(spaced) => (Syntax::Setting, spaced),
        _ => (Syntax::Prose, spaced.strip_prefix("is ").unwrap_or(spaced)),
    };
    Some((syntax, rest.trim_start_matches(blank)))
}

/// As in `--token is required` and `using --password via the CLI is insecure`.
fn continues_sentence(rest: &str) -> bool {
    const WORDS: [&str; 12] =
        ["is", "was", "or", "and", "to", "via", "with", "must", "flag", "option", "argument", "string"];
    rest.split([' ', '\n', '.', ',']).next().is_some_and(|word| WORDS.contains(&word))
}

fn opening_quote(rest: &str) -> Option<&'static str> {
    ["\"", "'", "\\\""].into_iter().find(|quote| rest.starts_with(quote))
}

/// Where the value at the start of `rest` lies, inside any quotes, and whether it has them.
fn extent(rest: &str) -> (Range<usize>, bool) {
    let Some(quote) = opening_quote(rest) else { return (0..bare_length(rest), false) };
    let inside = &rest[quote.len()..];
    let mut is_escaped = false;
    for (index, character) in inside.char_indices() {
        if !is_escaped && inside[index..].starts_with(quote) {
            return (quote.len()..quote.len() + index, true);
        }
        if character == '\n' {
            break;
        }
        is_escaped = !is_escaped && character == '\\' && quote == "\"";
    }
    (quote.len()..quote.len() + bare_length(inside), false)
}

fn bare_length(rest: &str) -> usize {
    /// Beyond this, a value's end is not worth a search that every `a=b` in a long line would repeat.
    const LONGEST_VALUE: usize = 16 * 1024;
    let starts_setting = |next: &str| {
        next.bytes().take(LONGEST_NAME).find(|byte| !byte.is_ascii_alphanumeric() && !b"_-.".contains(byte))
            == Some(b'=')
    };
    let ends_value = |&(index, character): &(usize, char)| match character {
        '"' | '\'' | '`' | '\\' => true,
        '&' | ';' | ',' => starts_setting(&rest[index + 1..]),
        _ => character.is_whitespace() || index > LONGEST_VALUE,
    };
    let end = rest.char_indices().find(ends_value).map_or(rest.len(), |(index, _)| index);
    rest[..end].trim_end_matches([',', ';', ':', '.', ')', ']', '}', '&', '|']).len()
}

fn is_object_name(value: &str) -> bool {
    value.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-./".contains(&byte))
}
