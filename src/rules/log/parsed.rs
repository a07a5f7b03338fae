//! The logs that were parsed lately. Several rules read each, in each round of a sweep.

use std::cell::RefCell;
use std::collections::HashMap;

use super::Log;
use crate::snapshot::{LogSource, LogTail};

/// Of text. Parsed, it takes several times as much.
const MOST_BYTES: usize = 3 << 19;

#[derive(Default)]
struct Parsed {
    /// Each with all that it was made from, so that a log which has since been redacted is parsed anew.
    logs: HashMap<LogSource, (String, LogTail, Log)>,
    bytes: usize,
}

thread_local! {
    static PARSED: RefCell<Parsed> = RefCell::default();
}

/// Frees their memory, once no rule will read them again.
pub fn forget_parsed() {
    PARSED.take();
}

pub(super) fn or_else(container: &str, tail: &LogTail, parse: impl FnOnce() -> Log) -> Log {
    PARSED.with_borrow_mut(|parsed| {
        if let Some((.., log)) =
            parsed.logs.get(&tail.source).filter(|(name, known, _)| name == container && known == tail)
        {
            return log.clone();
        }
        // Even an empty log has its table of trigrams.
        let bytes = tail.text.len().max(2000);
        if parsed.bytes + bytes > MOST_BYTES {
            *parsed = Parsed::default();
        }
        let log = parse();
        parsed.bytes += bytes;
        parsed.logs.insert(tail.source.clone(), (container.to_owned(), tail.clone(), log.clone()));
        log
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_whose_text_has_changed_is_parsed_anew() {
        for text in ["password is hunter2", "password is REDACTED"] {
            assert_eq!(Log::of_tail("main", &LogTail::new(LogSource::default(), text, Some(0))).lines()[0].text, text);
        }
    }
}
