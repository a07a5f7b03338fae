use serde_json::{Value, json};

use super::finding;
use crate::support::saved::{diagnose, failed_pod};

fn number(finding: &Value) -> &Value {
    &finding["evidence"][0]["line"]
}

#[test]
fn lines_are_counted_from_the_start_of_a_file_of_which_only_the_end_is_kept() {
    let log = "a line of some length, so that there is much\n".repeat(50_000) + "KeyError: 1\n";
    assert_eq!(number(&finding(&failed_pod("it", ""), &log)), 50_001);
}

#[test]
fn the_redraws_of_a_progress_bar_are_one_line() {
    let log = "start\r\n\r 1%\r 50%\r\x1b[K\r100%\n\n 1%\r 2%\nKeyError: 1\n";
    assert_eq!(number(&finding(&failed_pod("it", ""), log)), 5);
}

#[test]
fn a_pasted_part_of_a_log_has_no_numbers() {
    for (flags, expected) in [
        ("", json!(2)),
        ("--tail=50", json!(2)),
        ("--tail 2", json!(null)),
        ("--since=5m", json!(null)),
        ("| tail -2", json!(null)),
    ] {
        let paste = format!("{}\n$ kubectl logs it {flags}\nloading\nKeyError: 1\n", failed_pod("it", ""));
        let found = &diagnose(paste).json()["findings"][0];
        assert_eq!((number(found), &found["errorMessage"]), (&expected, &json!("KeyError: 1")), "{flags}");
    }
}

#[test]
fn a_pasted_log_may_be_that_of_a_workload_and_have_timestamps() {
    let (one, other) = (failed_pod("train-x7k2p", ""), failed_pod("train-b9q4z", ""));
    let log = "2026-01-05T10:00:00.000000000Z KeyError: 1";
    for paste in [
        format!("{one}\n$ kubectl logs job/train --timestamps\n{log}\n"),
        format!("{one}\n{other}\n$ kubectl logs job/train\nFound 2 pods, using pod/train-x7k2p\n{log}\n"),
    ] {
        let report = diagnose(paste).json();
        let found =
            report["findings"].as_array().unwrap().iter().find(|it| it["errorMessage"] == "KeyError: 1").unwrap();
        assert_eq!((&found["subjects"][0]["name"], number(found)), (&json!("train-x7k2p"), &json!(1)));
    }
}
