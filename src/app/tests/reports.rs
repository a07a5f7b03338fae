//! A recovery in the formats that CI systems read.

use super::controllers::Controllers;
use super::machine::{Machine, Shared};
use super::workloads::Workload;
use crate::backoff::tests::on_paused_clock;
use crate::report::layout::Screen;
use crate::report::{Format, Report};

fn rendered(format: Format, pods: &[&'static str]) -> String {
    on_paused_clock(async {
        fastrand::seed(1);
        let world = Shared::new(Workload::BarePod, Controllers::new(pods.to_vec(), vec![true])).await;
        let machine = Machine::new(&world);
        let report = machine.retry().await.unwrap().redacted();
        let text = format.render(&report, Screen { width: 80, color: false });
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
