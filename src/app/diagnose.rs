//! Says why the selected workloads fail, now or once a wait has ended.

use tokio::time::Instant;

use super::pipeline::Pipeline;
use super::{FailOn, Verdict};
use crate::backoff::Backoff;
use crate::failure::Failure;
use crate::recovery::RecoveryOptions;
use crate::report::DiagnosisReport;
use crate::snapshot::{Selection, Snapshot};
use crate::source::Purpose;
use crate::source::{Progress, Source};
use crate::wait::{self, WaitEnd};

pub struct Request<'a> {
    pub source: &'a Source,
    pub selection: &'a Selection,
    /// What a recovery would be allowed, which decides `shouldRetry` and the recommendation.
    pub options: &'a RecoveryOptions,
    pub policy: &'a Backoff,
    /// The deadline, if it is to wait for an outcome.
    pub wait_until: Option<Instant>,
    pub fail_on: FailOn,
}

pub struct Diagnosed {
    pub report: DiagnosisReport,
    pub verdict: Verdict,
    /// A wait ended because the workload has failed for good.
    pub has_failed_in_wait: bool,
}

pub async fn diagnose(request: Request<'_>, progress: &dyn Progress) -> Result<Diagnosed, Failure> {
    let Request { source, selection, options, policy, wait_until, fail_on } = request;
    let pipeline = Pipeline { cluster: source.cluster(), options, policy };
    let read = async || source.read(selection, Purpose::Workloads, progress).await;
    let (end, snapshot) = match wait_until {
        Some(deadline) => {
            let judge = |snapshot: &Snapshot| {
                let diagnosis = pipeline.judge(snapshot);
                diagnosis.check_selection(snapshot)?;
                Ok(wait::outlook::of_diagnosis(snapshot, &diagnosis))
            };
            let (end, snapshot) =
                wait::wait(source.cluster_for("--wait")?, selection, deadline, progress, read, judge).await?;
            (Some(end), snapshot)
        }
        None => (None, read().await?),
    };
    let (snapshot, diagnosis) = pipeline.run(snapshot).await;
    diagnosis.check_selection(&snapshot)?;
    let report = DiagnosisReport { interruption: end.as_ref().and_then(WaitEnd::interruption), ..diagnosis.into() };
    let verdict =
        Verdict::of(&report.findings, &report.gaps, end.as_ref(), fail_on).with_warnings(&report.warnings, fail_on);
    Ok(Diagnosed { report, verdict, has_failed_in_wait: matches!(end, Some(WaitEnd::Failed)) })
}
