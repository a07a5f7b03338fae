//! What a command comes to, which decides its exit code.

use crate::rules::Finding;
use crate::snapshot::Gap;
use crate::wait::WaitEnd;

/// What a command that ran to its end found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Fine,
    Failing,
    /// Too little evidence to call it fine.
    Unchecked,
    TimedOut,
}

impl Verdict {
    pub(super) fn of<'a>(
        findings: impl IntoIterator<Item = &'a Finding>,
        gaps: &[Gap],
        ending: Option<&WaitEnd>,
        fail_on: FailOn,
    ) -> Self {
        match ending {
            Some(WaitEnd::TimedOut(_)) => Self::TimedOut,
            Some(WaitEnd::Deleted(_)) if fail_on.counts(false) => Self::Failing,
            _ if findings.into_iter().any(|finding| fail_on.counts(finding.is_transient())) => Self::Failing,
            _ if gaps.iter().any(|gap| gap.affects_verdict) => Self::Unchecked,
            _ => Self::Fine,
        }
    }
}

/// Which failures count against a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailOn {
    Any,
    Permanent,
    Never,
}

impl FailOn {
    /// Whether a failure makes the exit code 1.
    pub fn counts(self, is_transient: bool) -> bool {
        match self {
            Self::Any => true,
            Self::Permanent => !is_transient,
            Self::Never => false,
        }
    }
}
