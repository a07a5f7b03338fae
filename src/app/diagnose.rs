//! Says why the selected workloads fail, now or once a wait has ended.

use super::pipeline::Pipeline;
use super::{FailOn, Verdict};
use crate::analysis::{Diagnosis, Health};
use crate::backoff::Backoff;
use crate::failure::Failure;
use crate::recovery::RecoveryOptions;
use crate::report::DiagnosisReport;
use crate::snapshot::{Selection, Snapshot};
use crate::source::Purpose;
use crate::source::{Progress, Source};
use crate::wait::{self, Patience, WaitEnd, Waited};

pub struct Request<'a> {
    pub source: &'a Source,
    pub selection: &'a Selection,
    /// What a recovery would be allowed, which decides `shouldRetry` and the recommendation.
    pub options: &'a RecoveryOptions,
    pub policy: &'a Backoff,
    pub wait: Option<Patience>,
    /// The wait goes on while the owner has retries left.
    pub until_final: bool,
    pub fail_on: FailOn,
}

pub struct Diagnosed {
    pub report: DiagnosisReport,
    pub verdict: Verdict,
    /// If a wait ended because a workload has failed for good.
    pub failed_in_wait: Option<FailedInWait>,
}

pub struct FailedInWait {
    /// As the wait left it.
    pub selection: Selection,
    /// Other workloads were still under way.
    pub has_unfinished: bool,
}

impl Diagnosed {
    /// A wait that ended before it had anything to report.
    pub fn stopped(why: String, verdict: Verdict) -> Self {
        let report = DiagnosisReport { interruption: Some(why), ..Diagnosis::default().into() };
        Self { report, verdict, failed_in_wait: None }
    }
}

pub async fn diagnose(request: Request<'_>, progress: &dyn Progress) -> Result<Diagnosed, Failure> {
    let Request { source, selection, options, policy, wait, until_final, fail_on } = request;
    let pipeline = Pipeline { cluster: source.cluster(), options, policy };
    let read = async |selection: &Selection| source.read(selection, Purpose::Workloads, progress).await;
    let mut failed_in_wait = None;
    let (end, diagnosis) = match wait {
        Some(patience) => {
            let judge = |snapshot: &Snapshot| {
                let diagnosis = pipeline.judge(snapshot);
                diagnosis.check_selection(snapshot)?;
                Ok(wait::outlook::of_diagnosis(snapshot, &diagnosis, until_final))
            };
            let Waited { end, snapshot, succeeded, notes } =
                wait::wait(source.cluster_for("--wait")?, selection, patience, progress, read, judge).await?;
            // A recommendation takes more requests, and is not worth missing the deadline for.
            let at_hand = pipeline.judge(&snapshot);
            failed_in_wait = matches!(end, WaitEnd::Failed).then(|| FailedInWait {
                selection: snapshot.selection.clone(),
                has_unfinished: at_hand.roots.iter().any(|(_, health)| matches!(health, Health::InProgress(_))),
            });
            let mut diagnosis = patience.within_deadline(pipeline.run(snapshot)).await.map_or(at_hand, |(_, it)| it);
            diagnosis.passed.extend(succeeded);
            diagnosis.notes.extend(notes);
            (Some(end), diagnosis)
        }
        None => {
            let (snapshot, diagnosis) = pipeline.run(read(selection).await?).await;
            diagnosis.check_selection(&snapshot)?;
            (None, diagnosis)
        }
    };
    let report = DiagnosisReport { interruption: end.as_ref().and_then(WaitEnd::interruption), ..diagnosis.into() };
    let verdict =
        Verdict::of(&report.findings, &report.gaps, end.as_ref(), fail_on).with_warnings(&report.warnings, fail_on);
    Ok(Diagnosed { report, verdict, failed_in_wait })
}
