//! Phrases to match, and numbers, lists and durations in words.

mod phrases;
mod trigrams;

pub(crate) use phrases::pattern;
pub use phrases::{Phrases, capture, headline, lower_line_says, says};
pub use trigrams::Trigrams;

/// `1 pod`, `3 pods`.
pub fn count(number: usize, noun: &str) -> String {
    if number == 1 { format!("1 {noun}") } else { format!("{number} {noun}s") }
}

/// `a, b, c and 4 more`.
pub fn some_of<T: ToString>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        others => format!("{} and {others} more", shown.join(", ")),
    }
}

/// `45s`, `4m16s`, `2h5m`, `9d`.
pub fn format_duration(seconds: i64) -> String {
    let (large, small) = match seconds.max(0) {
        seconds @ ..60 => return format!("{seconds}s"),
        seconds @ ..3600 => ((seconds / 60, 'm'), (seconds % 60, 's')),
        seconds @ ..172_800 => ((seconds / 3600, 'h'), (seconds % 3600 / 60, 'm')),
        seconds => return format!("{}d", seconds / 86_400),
    };
    match small {
        (0, _) => format!("{}{}", large.0, large.1),
        _ => format!("{}{}{}{}", large.0, large.1, small.0, small.1),
    }
}
