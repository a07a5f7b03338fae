//! A recovery in the formats that CI systems read.

use super::controllers::Controllers;
use super::machine::{Machine, Shared};
use super::workloads::Workload;
use crate::analysis;
use crate::app::FailOn;
use crate::backoff::tests::on_paused_clock;
use crate::report::checklist::Checked;
use crate::report::layout::Screen;
use crate::report::{DiagnosisReport, Format, Report, github};
use crate::snapshot::{ClusterData, Snapshot};

fn rendered(format: Format, pods: &[&'static str]) -> String {
    on_paused_clock(async {
        fastrand::seed(1);
        let world = Shared::new(Workload::BarePod, Controllers::new(pods.to_vec(), vec![true])).await;
        let machine = Machine::new(&world);
        let report = machine.retry().await.unwrap().redacted();
        let text = format.render(&report, Screen { width: 80, color: false, all_findings: false });
        let journal = report.recoveries.unwrap().remove(0).journal.unwrap();
        text.replace(&journal, "JOURNAL")
    })
}

#[test]
fn markdown_tells_what_failed_and_how_the_recovery_ended() {
    insta::assert_snapshot!("recovered.md", rendered(Format::Markdown, &["evicted", "succeeded"]));
    insta::assert_snapshot!("gave-up.md", rendered(Format::Markdown, &["evicted"]));
}

#[test]
fn junit_passes_a_recovered_pod_and_fails_one_that_was_given_up() {
    let (recovered, given_up) =
        (rendered(Format::Junit, &["evicted", "succeeded"]), rendered(Format::Junit, &["evicted"]));
    assert!(!recovered.contains("nbv retry"), "it advises what has been done");
    assert!(!recovered.contains("<failure") && given_up.contains("<failure"));
    insta::assert_snapshot!("recovered.xml", recovered);
    insta::assert_snapshot!("gave-up.xml", given_up);
}

#[test]
fn giving_up_on_a_transient_failure_is_no_error_where_only_permanent_ones_count() {
    let report = on_paused_clock(async {
        let world = Shared::new(Workload::BarePod, Controllers::new(vec!["evicted"], vec![true])).await;
        Machine::new(&world).retry().await.unwrap()
    });
    let annotations = github::annotations(&report.checklist(), |is_transient| FailOn::Permanent.counts(is_transient));
    assert!(
        annotations.contains("::warning title=recovery gave-up") && !annotations.contains("::error"),
        "{annotations}"
    );
}

#[test]
fn a_wait_without_an_outcome_is_a_failure_in_every_format() {
    let diagnosis = analysis::diagnose(&Snapshot::new(ClusterData::default()));
    let report = DiagnosisReport { interruption: Some("the wait timed out".to_owned()), ..diagnosis.into() };
    let render = |format: Format| format.render(&report, Screen { width: 80, color: false, all_findings: false });
    assert!(render(Format::Junit).contains("<failure"));
    assert!(render(Format::Markdown).contains("timed out") && !render(Format::Markdown).contains("nothing is failing"));
    assert!(github::annotations(&report.checklist(), |_| true).starts_with("::error"));
}
