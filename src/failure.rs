//! An error that ends a command, with the step that the user should take next.

use crate::k8s::Kind;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
    pub next_step: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    Usage,
    /// No cluster, no permission or unreadable input.
    CannotCheck,
    /// Nothing has the name or the labels that were asked for.
    NoMatch,
}

impl Failure {
    pub fn usage(message: impl Into<String>, next_step: impl Into<String>) -> Self {
        Self { kind: FailureKind::Usage, message: message.into(), next_step: next_step.into() }
    }

    pub fn cannot_check(message: impl Into<String>, next_step: impl Into<String>) -> Self {
        Self { kind: FailureKind::CannotCheck, ..Self::usage(message, next_step) }
    }

    pub fn no_match(message: impl Into<String>, next_step: impl Into<String>) -> Self {
        Self { kind: FailureKind::NoMatch, ..Self::usage(message, next_step) }
    }

    /// `place` completes "in ...".
    pub fn no_such(kind: Kind, name: &str, place: &str, close_name: Option<&str>) -> Self {
        let next_step = match close_name {
            Some(close) => format!("did you mean {close}?"),
            None => format!("check the name, -n and --context; `nbv diagnose {}` checks every one", kind.noun()),
        };
        Self::no_match(format!("there is no {} {name} in {place}", kind.noun()), next_step)
    }
}

/// The candidate that `mistyped` most plausibly stands for.
pub fn closest<'a>(mistyped: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let score = |candidate: &str| {
        let likeness = strsim::normalized_damerau_levenshtein(mistyped, candidate);
        // People often type a pod's name without its generated suffix.
        if candidate.starts_with(mistyped) { likeness.max(0.7) } else { likeness }
    };
    let scored = candidates.into_iter().map(|candidate| (score(candidate), candidate));
    scored.filter(|(score, _)| *score >= 0.6).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, candidate)| candidate)
}
