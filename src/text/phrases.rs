//! Recognises what programs print. Plain phrases classify; regular expressions only extract names.

/// A regular expression that is compiled on first use, so that a run pays only for the rules it reaches.
macro_rules! pattern {
    ($pattern:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("a valid pattern"));
        &*PATTERN
    }};
}
pub(crate) use pattern;

/// Lower-case phrases, any of which counts. A `*` stands for any text within the line.
pub type Phrases = &'static [&'static str];

/// Whether `text` holds one of the phrases, in any case.
pub fn says(text: &str, phrases: Phrases) -> bool {
    let lower = text.to_ascii_lowercase();
    lower.lines().any(|line| lower_line_says(line, phrases))
}

pub fn lower_line_says(line: &str, phrases: Phrases) -> bool {
    let holds = |phrase: &&str| phrase.split('*').try_fold(line, |rest, part| Some(rest.split_once(part)?.1)).is_some();
    phrases.iter().any(holds)
}

/// The first group that took part in the match.
pub fn capture<'a>(pattern: &regex::Regex, text: &'a str) -> Option<&'a str> {
    Some(pattern.captures(text)?.iter().skip(1).flatten().next()?.as_str())
}

/// The first line of `text`, short enough for a headline.
pub fn gist(text: &str) -> String {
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
    fn a_wildcard_stays_within_its_line() {
        assert!(says("Remote branch v2 NOT found", &["remote branch * not found"]));
        assert!(!says("Remote branch v2\nfile not found", &["remote branch * not found"]));
        assert!(!says("not found: remote branch v2", &["remote branch * not found"]));
    }
}
