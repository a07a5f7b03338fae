//! One failure: what it is, the evidence, and what to do.

use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Cause, Change, Culprit, Location, Retry, Suggestion, Termination};
use crate::k8s::{ContainerStatus, Event, Subject};
use crate::rules::Recommendation;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// The root cause; `nbv causes` lists the ids.
    pub cause: Cause,
    /// Which variety of the cause: one of its `details`.
    pub detail: Option<String>,
    /// A rule that leaves it out gets the cause's `at_fault`.
    pub culprit: Option<Culprit>,
    /// The failure of another object that this one follows from. A report lists that first, and sets `caused_by`.
    #[serde(skip)]
    pub root: Option<Arc<Finding>>,
    /// Its root is another rank of the same job.
    #[serde(skip)]
    pub follows_peer: bool,
    /// The index of the root in the report's findings.
    pub caused_by: Option<usize>,
    pub change: Option<Change>,
    /// From `nbv check`.
    pub location: Option<Location>,
    /// The answer in one line.
    pub summary: String,
    /// What fails. Replicas that fail alike are one finding.
    pub subjects: Vec<Subject>,
    /// The top owner.
    pub workload: Option<Subject>,
    /// The coarse class, such as `ImagePullBackOff` or `OOMKilled`.
    pub reason: String,
    pub failed_container: Option<String>,
    pub error_message: Option<String>,
    /// How the failed container last ended.
    pub exit: Option<Exit>,
    pub retry: Retry<String>,
    /// Starts as whether a retry may help. `recovery::review` then sets it to whether nbv has a recovery.
    pub should_retry: bool,
    /// The strategy that a recovery would change to, once an unchanged retry is ruled out or spent.
    pub recommendation: Option<Recommendation>,
    pub confidence: Confidence,
    pub evidence: Vec<Evidence>,
    pub actions: Vec<Suggestion>,
    /// What nbv worked out or knows besides, as opposed to what it quotes.
    pub notes: Vec<String>,
    /// The log that holds the program's own error could not be read, so it may hide any cause.
    #[serde(skip)]
    pub lacks_log: bool,
    /// The index in `causes::rules()` of the rule that made it. Only the test of the examples reads it.
    #[serde(skip)]
    pub rule_index: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Confidence {
    Certain,
    Likely,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Exit {
    pub code: i64,
    pub ran_seconds: Option<i64>,
    pub restarts: i64,
    #[schemars(with = "Option<String>")]
    pub finished_at: Option<Timestamp>,
}

/// Text quoted from the cluster.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Proof")]
pub struct Evidence {
    /// A field, an event or a log.
    pub source: String,
    pub text: String,
    /// Its number in the whole log, as `kubectl logs` prints it. Absent where that is not known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
}

impl Finding {
    /// A certain finding with its cause's usual reason and retry verdict, and no subject yet.
    pub fn new(cause: Cause, summary: impl Into<String>) -> Self {
        Self {
            cause,
            detail: None,
            culprit: None,
            root: None,
            follows_peer: false,
            caused_by: None,
            change: None,
            location: None,
            summary: summary.into(),
            subjects: Vec::new(),
            workload: None,
            reason: cause.reason.to_owned(),
            failed_container: None,
            error_message: None,
            exit: None,
            retry: cause.retry.owned(),
            should_retry: matches!(cause.retry, Retry::Helps(_)),
            recommendation: None,
            confidence: Confidence::Certain,
            evidence: Vec::new(),
            actions: Vec::new(),
            notes: Vec::new(),
            lacks_log: false,
            rule_index: None,
        }
    }

    pub fn retry(self, retry: Retry) -> Self {
        Self { retry: retry.owned(), should_retry: matches!(retry, Retry::Helps(_)), ..self }
    }

    pub fn detail(self, detail: impl Into<String>) -> Self {
        Self { detail: Some(detail.into()), ..self }
    }

    pub fn blaming(self, culprit: Culprit) -> Self {
        Self { culprit: Some(culprit), ..self }
    }

    pub fn about(self, subject: Subject) -> Self {
        Self { subjects: vec![subject], ..self }
    }

    /// Makes this a victim of `root`, which must have its subjects and its culprit.
    pub fn following(self, root: impl Into<Arc<Finding>>) -> Self {
        let root = root.into();
        Self { culprit: root.culprit.clone(), root: Some(root), ..self }
    }

    /// Itself, then its root, and so on to the top.
    pub fn and_roots(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |finding| finding.root.as_deref())
    }

    pub fn is_transient(&self) -> bool {
        self.retry.is_transient()
    }

    /// Whether it would take a log that was not read to tell if a retry can help.
    pub fn hinges_on_unread_log(&self) -> bool {
        self.retry == Retry::LOG_UNREAD.owned()
    }

    /// For a failure that no rule explains: only a log that was read can show that nothing in it is passing.
    pub fn with_unread_log(self) -> Self {
        if matches!(self.retry, Retry::Futile(_)) { self.retry(Retry::LOG_UNREAD) } else { self }
    }

    pub fn is_certain(&self) -> bool {
        self.confidence == Confidence::Certain
    }

    pub fn likely(self) -> Self {
        Self { confidence: Confidence::Likely, ..self }
    }

    pub fn without_log(self) -> Self {
        Self { lacks_log: true, ..self }
    }

    /// Adds evidence. The latest quote is the deciding one, so it becomes the error message.
    pub fn quoting(mut self, evidence: Evidence) -> Self {
        self.error_message = Some(evidence.text.clone());
        self.supported_by(evidence)
    }

    /// Adds evidence that does not decide the cause.
    pub fn supported_by(mut self, evidence: Evidence) -> Self {
        if !self.evidence.contains(&evidence) {
            self.evidence.push(evidence);
        }
        self
    }

    pub fn advise(mut self, summary: impl Into<String>) -> Self {
        self.actions.push(Suggestion::new(summary));
        self
    }

    pub fn suggest(mut self, summary: impl Into<String>, command: String) -> Self {
        self.actions.push(Suggestion::new(summary).with_command(command));
        self
    }

    pub fn or_advise(mut self, summary: impl Into<String>) -> Self {
        self.actions.push(Suggestion::new(summary).into_alternative());
        self
    }

    pub fn or_suggest(mut self, summary: impl Into<String>, command: String) -> Self {
        self.actions.push(Suggestion::new(summary).with_command(command).into_alternative());
        self
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }
}

impl Exit {
    pub fn of(run: Termination, status: &ContainerStatus) -> Self {
        Self {
            code: run.ended.exit_code,
            ran_seconds: run.run_time().map(|time| time.as_secs()),
            restarts: status.restart_count,
            finished_at: run.ended.finished_at,
        }
    }
}

impl Evidence {
    pub fn field(path: impl Into<String>, text: impl Into<String>) -> Self {
        Self { source: path.into(), text: text.into().trim().to_owned(), line: None }
    }

    pub fn event(event: &Event) -> Self {
        let source = match event.times() {
            1 => format!("event {}", event.reason),
            times => format!("event {} (x{times})", event.reason),
        };
        Self::field(source, &event.message)
    }
}
