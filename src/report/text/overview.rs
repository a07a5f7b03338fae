//! Several failures at a glance: a table of faults, and a histogram of their causes.

use std::collections::HashSet;

use crate::k8s::Kind;
use crate::k8s::Subject;
use crate::report::DiagnosisReport;
use crate::report::layout::{Page, Tone, bar};
use crate::report::roots::Fault;
use crate::text::count;
use crate::workloads::is_used_by_pods;

const MOST_ROWS: usize = 20;

fn failing(report: &DiagnosisReport) -> HashSet<&Subject> {
    report.findings.iter().flat_map(|finding| &finding.subjects).collect()
}

pub fn failing_count(report: &DiagnosisReport) -> usize {
    failing(report).len()
}

pub fn noun_for<'a>(subjects: impl Iterator<Item = &'a Subject>) -> &'static str {
    let kinds: Vec<Kind> = subjects.map(|subject| subject.kind).collect::<HashSet<_>>().into_iter().collect();
    match kinds[..] {
        [] | [Kind::POD] => "pod",
        [Kind::SERVICE] => "service",
        [Kind::PVC] => "claim",
        [Kind::NODE] => "node",
        _ if kinds.iter().any(|kind| is_used_by_pods(*kind)) => "object",
        _ => "workload",
    }
}

pub fn write(page: &mut Page, report: &DiagnosisReport, faults: &[Fault]) {
    let failing = failing(report);
    let spans_namespaces = failing.iter().map(|subject| &subject.namespace).collect::<HashSet<_>>().len() > 1;
    page.space();
    let tally =
        format!("{}, and {} healthy", count(failing.len(), noun_for(failing.iter().copied())), report.passed.len());
    page.headline(Tone::Bad, "failing", &tally);

    let header = ["WHAT", "COUNT", "CAUSE", "RETRY"].map(str::to_owned).to_vec();
    let most = if page.screen.all_findings { usize::MAX } else { MOST_ROWS };
    let rows = faults.iter().take(most).map(|fault| row(fault, spans_namespaces));
    page.table(std::iter::once(header).chain(rows));
    if faults.len() > most {
        page.line(&format!("  and {} more", faults.len() - most));
    }
    page.space();
    let largest = report.histogram.iter().map(|entry| entry.count).max().unwrap_or(0);
    page.table(
        report
            .histogram
            .iter()
            .map(|entry| vec![entry.cause.to_string(), bar(entry.count, largest), entry.count.to_string()]),
    );
    page.space();
}

fn row(fault: &Fault, with_namespace: bool) -> Vec<String> {
    let finding = fault.root;
    let whole = finding.workload.as_ref().filter(|_| finding.subjects.len() > 1).or(finding.subjects.first());
    let culprit = finding.culprit.as_ref().map(|culprit| &culprit.object);
    let whole = culprit.filter(|_| !fault.victims.is_empty()).or(whole);
    let what = whole.map(|subject| if with_namespace { subject.to_string() } else { subject.kubectl_name() });
    let retry = finding.retry.verdict();
    vec![what.unwrap_or_default(), fault.subjects().to_string(), finding.cause.to_string(), retry.to_owned()]
}
