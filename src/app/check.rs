//! Says what would fail if manifests were submitted.

use super::diagnose::Diagnosed;
use super::{FailOn, Verdict};
use crate::analysis::Diagnosis;
use crate::check::{self, Facts, Input};
use crate::cluster::Cluster;
use crate::cluster::registry::Registries;
use crate::failure::Failure;
use crate::report::DiagnosisReport;
use crate::rules::Finding;
use crate::snapshot::Gap;
use crate::source::Progress;
use crate::source::check::Reader;
use crate::source::files::manifests::Manifests;
use crate::source::gather::check_room;

pub struct Request<'a> {
    pub cluster: &'a Cluster,
    pub manifests: Manifests,
    /// For the objects that name none.
    pub namespace: String,
    /// `None` leaves the registries alone.
    pub registries: Option<Registries>,
    pub fail_on: FailOn,
}

pub async fn check(request: Request<'_>, progress: &dyn Progress) -> Result<Diagnosed, Failure> {
    let Request { cluster, manifests: Manifests { documents, mut gaps }, namespace, registries, fail_on } = request;
    let context = cluster.context.clone().filter(|_| cluster.context_is_named);
    let connection_flags = cluster.connection_flags.clone();
    let input = Input { documents, namespace, context, connection_flags, asks_registries: registries.is_some() };
    let (reader, mut facts) = (Reader { cluster, registries: registries.unwrap_or_default() }, Facts::default());
    progress.stage("checking");
    // Each round answers at least one question, and the input allows only so many.
    let (plan, mut results) = loop {
        if let Some(checked) = check::run(&input, &facts) {
            break checked;
        }
        let questions = facts.take_unanswered();
        facts.extend(reader.answer(questions).await?);
    };
    check_room(cluster, &plan, &mut results).await;
    gaps.splice(..0, results.all_gaps());
    if results.has_checked_nothing() && results.findings.is_empty() {
        gaps.insert(0, Gap::new("nothing in the input could be checked", "whether it would fail").affecting_verdict());
    }
    let closing_note = results.closing_note();
    let check::Results { mut findings, mut warnings, mut notes, .. } = results;
    let place = |finding: &Finding| finding.location.as_ref().map(|it| (it.file.clone(), it.line));
    findings.sort_by_key(place);
    warnings.sort_by_key(place);
    notes.push(closing_note);
    let passed = plan.objects.iter().map(|object| object.subject.clone()).collect();
    let diagnosis = Diagnosis { findings, warnings, passed, notes, gaps, ..Diagnosis::default() };
    let report = DiagnosisReport { is_forecast: true, ..diagnosis.into() };
    let verdict = Verdict::of(&report.findings, &report.gaps, None, fail_on).with_warnings(&report.warnings, fail_on);
    Ok(Diagnosed { report, verdict, failed_in_wait: None })
}
