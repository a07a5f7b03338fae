//! Says what blocks the selected gangs, now or once a wait has ended.

use tokio::time::Instant;

use super::{FailOn, Verdict};
use crate::failure::Failure;
use crate::gang::report::GangReport;
use crate::snapshot::{Selection, Snapshot};
use crate::source::Purpose;
use crate::source::{Progress, Source};
use crate::wait::{self, WaitEnd};
use crate::{analysis, gang};

pub struct Request<'a> {
    pub source: &'a Source,
    pub selection: &'a Selection,
    /// The deadline, if it is to wait for an outcome.
    pub wait_until: Option<Instant>,
    pub fail_on: FailOn,
}

pub async fn explain(request: Request<'_>, progress: &dyn Progress) -> Result<(GangReport, Verdict), Failure> {
    let Request { source, selection, wait_until, fail_on } = request;
    let read = async || source.read(selection, Purpose::Gangs, progress).await;
    let (end, snapshot) = match wait_until {
        Some(deadline) => {
            let judge = |snapshot: &Snapshot| Ok(wait::gangs::outlook(snapshot, &report_on(snapshot)?));
            let (end, snapshot) =
                wait::wait(source.cluster_for("--wait")?, selection, deadline, progress, read, judge).await?;
            (Some(end), snapshot)
        }
        None => (None, read().await?),
    };
    let report = GangReport { interruption: end.as_ref().and_then(WaitEnd::interruption), ..report_on(&snapshot)? };
    let findings = report.groups.iter().flat_map(|group| group.obstacles.iter().chain(&group.failures));
    let verdict = Verdict::of(findings, &report.gaps, end.as_ref(), fail_on);
    Ok((report, verdict))
}

fn report_on(snapshot: &Snapshot) -> Result<GangReport, Failure> {
    gang::check_selection(snapshot)?;
    Ok(analysis::gangs::explain(snapshot))
}
