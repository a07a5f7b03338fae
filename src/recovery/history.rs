//! What has been tried on a workload. It is kept on the workload, so the budget holds across runs and machines.

use std::fmt;

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::switch::{BuildFailure, Switch};
use crate::backoff::Backoff;
use crate::k8s::{Meta, Subject};
use crate::rules::Cause;
pub use crate::strategy::Strategy;

pub const HISTORY: &str = "recovery.nbv/history";
const VERSION: u32 = 1;
/// After this long without an attempt, delays start again from the shortest.
const ESCALATION_MEMORY: SignedDuration = SignedDuration::from_mins(30);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct History {
    version: u32,
    /// Oldest first.
    pub attempts: Vec<Attempt>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    #[schemars(with = "String")]
    pub at: Timestamp,
    pub strategy: Strategy,
    /// The failure that it answers.
    pub cause: Cause,
    /// Why it could help, or why the strategy changed.
    pub why: String,
    /// The backoff before it.
    pub delay_ms: u64,
    /// What was done, such as `recreate`, `delete`, `evict`, `resize`, `rerun` or `build`.
    #[schemars(with = "String")]
    pub action: ActionKind,
    /// What that was done to, or what it created.
    pub object: Subject,
    /// How it made the workload differ from what was submitted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<String>,
    /// What ran before and after, if the strategy changed that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub switch: Option<Switch>,
    /// How its build failed, if it did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<BuildFailure>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ActionKind {
    Recreate,
    Delete,
    Evict,
    Resize,
    Rerun,
    /// nbv ran a build itself.
    Build,
    /// A later release's, kept as it was spelled.
    #[serde(untagged)]
    Other(String),
}

impl ActionKind {
    pub fn as_str(&self) -> &str {
        match self {
            Self::Recreate => "recreate",
            Self::Delete => "delete",
            Self::Evict => "evict",
            Self::Resize => "resize",
            Self::Rerun => "rerun",
            Self::Build => "build",
            Self::Other(spelling) => spelling,
        }
    }
}

impl fmt::Display for ActionKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Default for History {
    fn default() -> Self {
        Self { version: VERSION, attempts: Vec::new() }
    }
}

impl History {
    /// The error says why the annotation cannot be read.
    pub fn of(meta: &Meta) -> Result<Self, String> {
        meta.annotation(HISTORY).map_or_else(|| Ok(Self::default()), |text| read_versioned(text.as_bytes(), VERSION))
    }

    pub fn text(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.attempts.is_empty()
    }

    /// The strategy that the workload runs under now.
    pub fn strategy(&self) -> Strategy {
        self.attempts.last().map(|attempt| attempt.strategy).unwrap_or_default()
    }

    pub fn used(&self, strategy: Strategy) -> usize {
        self.attempts.iter().filter(|attempt| attempt.strategy == strategy).count()
    }

    /// Whether the budget allows another attempt with `strategy`.
    pub fn has_room(&self, strategy: Strategy, policy: &Backoff) -> bool {
        self.used(strategy) < policy.max_retries as usize && self.attempts.len() < policy.max_total_retries as usize
    }

    /// The backoff's exponent: the number of attempts since the last long pause.
    pub fn escalation(&self, now: Timestamp) -> u32 {
        let mut later = now;
        let is_recent = |attempt: &&Attempt| {
            std::mem::replace(&mut later, attempt.at).duration_since(attempt.at) < ESCALATION_MEMORY
        };
        self.attempts.iter().rev().take_while(is_recent).count().try_into().unwrap_or(u32::MAX)
    }

    /// Whichever has counted more. A copy can lag behind, but never runs ahead.
    pub fn longer(self, other: Self) -> Self {
        if other.attempts.len() > self.attempts.len() { other } else { self }
    }
}

/// Reads a stored format, and tells one from a later release apart from a damaged one.
pub fn read_versioned<T: serde::de::DeserializeOwned>(stored: &[u8], known_version: u32) -> Result<T, String> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let damaged = |error: serde_json::Error| format!("it is damaged ({error})");
    match serde_json::from_slice(stored).map_err(damaged)? {
        Versioned { version } if version > known_version => Err(format!("a later nbv wrote it (version {version})")),
        Versioned { .. } => serde_json::from_slice(stored).map_err(damaged),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<History, String> {
        let mut meta = Meta::default();
        meta.annotations.insert(HISTORY.to_owned(), text.to_owned());
        History::of(&meta)
    }

    fn sample() -> History {
        read(include_str!("../../tests/cases/recovery/history-v1.json")).unwrap()
    }

    #[test]
    fn reads_version_1() {
        let history = sample();
        assert_eq!((history.used(Strategy::Same), history.strategy()), (2, Strategy::Tekton));
        assert_eq!(history.attempts[0].cause.id, "git.network");
        assert_eq!(read(&history.text()), Ok(history));
    }

    #[test]
    fn an_action_is_stored_and_shown_as_released_and_a_later_one_is_kept() {
        use ActionKind::*;
        for (spelling, kind) in [
            ("recreate", Recreate),
            ("delete", Delete),
            ("evict", Evict),
            ("resize", Resize),
            ("rerun", Rerun),
            ("build", Build),
            ("liveMigrate", Other("liveMigrate".to_owned())),
        ] {
            let mut stored = serde_json::to_value(sample()).unwrap();
            stored["attempts"][0]["action"] = spelling.into();
            let history = read(&stored.to_string()).unwrap();
            assert_eq!((&history.attempts[0].action, kind.as_str()), (&kind, spelling));
            assert_eq!(serde_json::to_value(history).unwrap(), stored);
        }
    }

    #[test]
    fn does_not_take_an_unreadable_history_for_an_empty_one() {
        assert!(read(r#"{"version": 2, "tries": 9}"#).unwrap_err().contains("a later nbv"));
        assert!(read(r#"{"version": 1, "attempts": 9}"#).unwrap_err().contains("damaged"));
    }

    #[test]
    fn forgets_the_escalation_but_not_the_count_after_thirty_idle_minutes() {
        let mut history = sample();
        let last = history.attempts[2].at;
        assert_eq!(history.escalation(last + SignedDuration::from_mins(29)), 3);
        assert_eq!(history.escalation(last + SignedDuration::from_mins(30)), 0);

        let after_the_pause = last + SignedDuration::from_hours(1);
        history.attempts.push(Attempt { at: after_the_pause, ..history.attempts[2].clone() });
        assert_eq!((history.escalation(after_the_pause), history.used(Strategy::Tekton)), (1, 2));
    }
}
