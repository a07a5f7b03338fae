//! Says what blocks the selected gangs, now or once a wait has ended.

use super::{FailOn, Verdict};
use crate::failure::Failure;
use crate::gang::report::GangReport;
use crate::snapshot::{Selection, Snapshot};
use crate::source::Purpose;
use crate::source::{Progress, Source};
use crate::wait::{self, Patience, WaitEnd};
use crate::{analysis, gang};

pub struct Request<'a> {
    pub source: &'a Source,
    pub selection: &'a Selection,
    pub wait: Option<Patience>,
    pub fail_on: FailOn,
}

pub async fn explain(request: Request<'_>, progress: &dyn Progress) -> Result<(GangReport, Verdict), Failure> {
    let Request { source, selection, wait, fail_on } = request;
    let read = async |selection: &Selection| source.read(selection, Purpose::Gangs, progress).await;
    let (end, snapshot) = match wait {
        Some(patience) => {
            let judge = |snapshot: &Snapshot| Ok(wait::gangs::outlook(snapshot, &report_on(snapshot)?));
            let waited = wait::wait(source.cluster_for("--wait")?, selection, patience, progress, read, judge).await?;
            (Some(waited.end), waited.snapshot)
        }
        None => (None, read(selection).await?),
    };
    // A wait has held each look against the selection, and may have timed out before the first.
    let report = if end.is_some() { analysis::gangs::explain(&snapshot) } else { report_on(&snapshot)? };
    let report = GangReport { interruption: end.as_ref().and_then(WaitEnd::interruption), ..report };
    let findings = report.groups.iter().flat_map(|group| group.obstacles.iter().chain(&group.failures));
    let verdict = Verdict::of(findings, &report.gaps, end.as_ref(), fail_on);
    Ok((report, verdict))
}

fn report_on(snapshot: &Snapshot) -> Result<GangReport, Failure> {
    gang::check_selection(snapshot)?;
    Ok(analysis::gangs::explain(snapshot))
}
