//! Recognises what programs print. Plain phrases classify; regular expressions only extract names.

use super::Trigrams;

/// A regular expression that is compiled on first use, so that a run pays only for the rules it reaches.
macro_rules! pattern {
    ($pattern:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("a valid pattern"));
        &*PATTERN
    }};
}
pub(crate) use pattern;

/// Lower-case phrases, any of which counts. A phrase starts and ends at a word boundary, and a word is letters and
/// digits. A `*` stands for any text within the line, so `creat*` is a stem and `*error` an ending.
pub type Phrases = &'static [&'static str];

/// Whether `text` holds one of the phrases, in any case.
pub fn says(text: &str, phrases: Phrases) -> bool {
    let lower = text.to_ascii_lowercase();
    lower.lines().any(|line| lower_line_says(line, &Trigrams::of(line), phrases))
}

/// `trigrams` are those of the line.
pub fn lower_line_says(line: &str, trigrams: &Trigrams<16>, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| trigrams.may_hold(phrase) && holds(line, phrase))
}

fn holds(line: &str, phrase: &str) -> bool {
    let starts = |part| line.match_indices(part).filter(|(at, part)| is_start(&line[..*at], part));
    let Some((first, others)) = phrase.split_once('*') else {
        return line.contains(phrase) && starts(phrase).any(|(at, _)| is_end(phrase, &line[at + phrase.len()..]));
    };
    let (middle, last) = others.rsplit_once('*').unwrap_or(("", others));
    let after_first = starts(first).next().map(|(at, _)| &line[at + first.len()..]);
    let rest = after_first.and_then(|rest| middle.split('*').try_fold(rest, |rest, it| Some(rest.split_once(it)?.1)));
    rest.is_some_and(|rest| rest.match_indices(last).any(|(at, _)| is_end(last, &rest[at + last.len()..])))
}

fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric()
}

fn is_start(before: &str, part: &str) -> bool {
    !(part.starts_with(is_in_word) && before.ends_with(is_in_word)) || ends_with_escape(before)
}

fn is_end(part: &str, after: &str) -> bool {
    !(part.ends_with(is_in_word) && after.starts_with(is_in_word))
}

/// The letter that ends a quoted `\n` or a colour code is no part of the next word.
fn ends_with_escape(text: &str) -> bool {
    let is_colour = |code: &str| code.trim_end_matches(|it: char| it.is_ascii_digit() || it == ';').ends_with('[');
    ["\\n", "\\r", "\\t"].iter().any(|escape| text.ends_with(escape)) || text.strip_suffix('m').is_some_and(is_colour)
}

/// The first group that took part in the match.
pub fn capture<'a>(pattern: &regex::Regex, text: &'a str) -> Option<&'a str> {
    Some(pattern.captures(text)?.iter().skip(1).flatten().next()?.as_str())
}

/// The first line of `text`, short enough for a headline.
pub fn headline(text: &str) -> String {
    const LONGEST: usize = 110;
    let line = text.trim().lines().next().unwrap_or_default();
    match line.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}...", line[..end].trim_end()),
        None => line.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_phrase_starts_and_ends_at_a_word_boundary() {
        assert!(says("E: Failed to fetch", &["e: failed to fetch"]));
        assert!(!says("cache: failed to fetch", &["e: failed to fetch"]));
        assert!(!says("status: 4041", &["status: 404"]));
        assert!(says("abandoned, then done.", &["done"]));
        assert!(!says("a subtag x is not founded", &["tag * not found", "subtag * not found"]));
        assert!(says("tag x not founded, not found", &["tag * not found"]));
    }

    #[test]
    fn a_wildcard_at_an_end_lifts_its_boundary() {
        assert!(says("KeyError: 1", &["*error"]) && !says("KeyErrors", &["*error"]));
        assert!(says("creating", &["creat*"]) && !says("recreating", &["creat*"]));
    }

    #[test]
    fn an_escape_ends_a_word() {
        assert!(says(r"stderr: Cloning\nfatal: early EOF", &["fatal: early eof"]));
        assert!(says(r"\u001b[0;31mNo module named x", &["no module named"]));
    }

    #[test]
    fn a_wildcard_stays_within_its_line() {
        assert!(says("Remote branch v2 NOT found", &["remote branch * not found"]));
        assert!(!says("Remote branch v2\nfile not found", &["remote branch * not found"]));
        assert!(!says("not found: remote branch v2", &["remote branch * not found"]));
    }
}
