//! Whether there is any point in waiting longer for gangs to run.

use super::outlook::{Outlook, is_in_grace, may_clear};
use crate::gang::report::{GangReport, GroupState};
use crate::snapshot::Snapshot;

pub fn outlook(snapshot: &Snapshot, report: &GangReport) -> Outlook {
    let findings = || report.groups.iter().flat_map(|group| group.obstacles.iter().chain(&group.failures));
    let lasting = || findings().filter(|finding| !may_clear(snapshot, finding));
    let mut ended = report.groups.iter().filter(|it| matches!(it.state, GroupState::Completed | GroupState::Failed));
    let has_failed = ended.any(|group| group.is_failing());
    if has_failed || lasting().any(|finding| !is_in_grace(snapshot, finding)) {
        return Outlook::Failed;
    }
    if let Some(finding) = findings().next() {
        let state = format!("{} [{}]", finding.summary, finding.cause);
        return if lasting().next().is_some() { Outlook::Confirming(state) } else { Outlook::Undecided(state) };
    }
    match report.groups.iter().find(|group| group.state == GroupState::Waiting) {
        Some(group) => Outlook::Undecided(format!("podgroup {} is waiting for its scheduler", group.name)),
        None => Outlook::Reached,
    }
}
