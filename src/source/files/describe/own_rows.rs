//! Tells the events of a description from another object's, which were pasted below them.

use super::events::{self, Row};
use crate::text::{capture, pattern};

pub struct OwnRows<'a> {
    name: &'a str,
    /// Its events decide nothing, so a failure that is taken for one of them is lost.
    is_ready_pod: bool,
    says_none: bool,
    /// Some web pages put an empty line after every line.
    is_double_spaced: bool,
    has_row: bool,
    /// The pod that the rows so far have named.
    named: Option<String>,
}

impl<'a> OwnRows<'a> {
    pub fn of(text: &'a str) -> Self {
        let (body, table) = events::split_off(text);
        let mut lines = table.unwrap_or_default().lines();
        Self {
            name: capture(pattern!(r"^Name:[ \t]+([^ \t\n]+)"), body).unwrap_or_default(),
            is_ready_pod: pattern!(r"(?m)^[ \t]*Ready[ \t]+True[ \t]*$").is_match(body),
            says_none: lines.next().is_some_and(|heading| heading.contains("<none>")),
            is_double_spaced: lines.next().is_some_and(|line| line.trim().is_empty()),
            has_row: false,
            named: None,
        }
    }

    /// Takes each row in turn, with the text above it.
    pub fn rules_out(&mut self, row: &Row, above: &str) -> bool {
        let may_be_lost = std::mem::replace(&mut self.has_row, true) && self.is_ready_pod;
        let is_apart = !self.is_double_spaced && above.lines().next_back().is_some_and(|line| line.trim().is_empty());
        let naming = pattern!(
            r"^(?:Successfully assigned (?:[^ /]+/)?|Back-off restarting failed container [^ ]+ in pod )([a-z0-9.-]+)[ _]"
        );
        let names_other = capture(naming, &row.event.message).is_some_and(|pod| {
            // People change the name at the top and miss it in the events, so the rows above count for more.
            self.named.replace(pod.to_owned()).map_or(may_be_lost, |earlier| earlier != pod) && pod != self.name
        });
        self.says_none || names_other || is_apart && may_be_lost
    }
}
