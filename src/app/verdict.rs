//! What a command comes to, which decides its exit code.

use crate::execute::Ending;
use crate::recovery::Outcome;
use crate::rules::Finding;
use crate::snapshot::Gap;
use crate::wait::WaitEnd;

/// What a command that ran to its end found. Of several, the greatest counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Fine,
    /// Too little evidence to call it fine.
    Unchecked,
    Failing,
    TimedOut,
}

impl Verdict {
    pub(super) fn of<'a>(
        findings: impl IntoIterator<Item = &'a Finding>,
        gaps: &[Gap],
        ending: Option<&WaitEnd>,
        fail_on: FailOn,
    ) -> Self {
        let of_wait = match ending {
            Some(WaitEnd::TimedOut(_)) => Self::TimedOut,
            Some(WaitEnd::Stopped(_)) => Self::of_failure(false, fail_on),
            _ => Self::Fine,
        };
        let of_findings = findings.into_iter().map(|finding| Self::of_failure(finding.is_transient(), fail_on));
        of_findings.chain([of_wait]).fold(Self::of_gaps(gaps), Self::max)
    }

    /// The findings are from before the recoveries, and so do not count.
    pub(super) fn of_recoveries(endings: &[Ending], gaps: &[Gap], fail_on: FailOn) -> Self {
        let of_ending = |ending: &Ending| match ending {
            Ending::Recovery { gap: Some(_), .. } => Self::Unchecked,
            Ending::Recovery { recovery, .. } => match recovery.outcome {
                Outcome::Recovered | Outcome::Planned => Self::Fine,
                Outcome::Refused | Outcome::GaveUp => Self::of_failure(recovery.is_transient, fail_on),
                Outcome::TimedOut => Self::TimedOut,
            },
            Ending::Untouched(_) | Ending::Vanished(_) => Self::Fine,
        };
        endings.iter().map(of_ending).fold(Self::of_gaps(gaps), Self::max)
    }

    pub(super) fn with_warnings(self, warnings: &[Finding], fail_on: FailOn) -> Self {
        if fail_on == FailOn::Warning && !warnings.is_empty() { self.max(Self::Failing) } else { self }
    }

    fn of_failure(is_transient: bool, fail_on: FailOn) -> Self {
        if fail_on.counts(is_transient) { Self::Failing } else { Self::Fine }
    }

    fn of_gaps(gaps: &[Gap]) -> Self {
        if gaps.iter().any(|gap| gap.affects_verdict) { Self::Unchecked } else { Self::Fine }
    }
}

/// Which failures count against a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailOn {
    /// Any failure, and warnings too.
    Warning,
    Any,
    Permanent,
    Never,
}

impl FailOn {
    /// Whether a failure makes the exit code 1.
    pub fn counts(self, is_transient: bool) -> bool {
        match self {
            Self::Warning | Self::Any => true,
            Self::Permanent => !is_transient,
            Self::Never => false,
        }
    }
}
