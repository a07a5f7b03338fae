//! Why nbv will not do something, and what the user can do next.

use crate::rules::Suggestion;

/// It says nothing of how a recovery ends: the same one may rule out a strategy, an attempt or any more attempts.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    pub why: String,
    pub suggestions: Vec<Suggestion>,
}

impl Refusal {
    pub fn new(why: impl Into<String>) -> Self {
        Self { why: why.into(), suggestions: Vec::new() }
    }

    pub fn suggest(mut self, suggestion: impl Into<Suggestion>) -> Self {
        self.suggestions.push(suggestion.into());
        self
    }

    /// The same with `lead` before its reason.
    pub fn prefixed(self, lead: &str) -> Self {
        Self { why: format!("{lead} {}", self.why), ..self }
    }

    /// Both reasons, and each suggestion once.
    pub fn and(mut self, mut other: Self) -> Self {
        other.suggestions.retain(|suggestion| !self.suggestions.contains(suggestion));
        self.suggestions.extend(other.suggestions);
        Self { why: format!("{}; {}", self.why, other.why), ..self }
    }

    pub(super) fn inline_credentials(holder: &str) -> Self {
        Self::new(format!("{holder} holds git credentials in clear text, and nbv copies none"))
            .suggest("put them in a Secret, and pass --git-secret")
    }

    /// Something that nbv could not find, and that `flag` supplies.
    pub(super) fn missing(why: impl Into<String>, flag: &str) -> Self {
        Self::new(why).suggest(format!("pass {flag}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_refusals_give_both_reasons_and_a_shared_suggestion_once() {
        let both = Refusal::missing("no URL", "--git-url").and(Refusal::missing("no ref", "--git-url").suggest("push"));
        assert_eq!(both, Refusal::new("no URL; no ref").suggest("pass --git-url").suggest("push"));
    }
}
