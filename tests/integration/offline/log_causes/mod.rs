//! What logs explain.

mod culprits;
mod hung_ranks;
mod line_numbers;
mod wordings;

use serde_json::Value;

use crate::support::nbv::nbv;
use crate::support::saved::Folder;

/// The report on `input` with this log for container `main`. A snapshot of both must replay to the same findings.
#[track_caller]
fn report(input: &Value, log: &str) -> Value {
    let folder = Folder::new();
    folder.write("main.log", log);
    let run = |words: &str| folder.nbv(&format!("{words} -f - --log main=main.log")).run_with_input(input.to_string());
    let direct = run("diagnose -o json").json();
    let replayed = nbv("diagnose -f - -o json").run_with_input(run("snapshot").exits(0).stdout).json();
    assert_eq!(direct["findings"], replayed["findings"]);
    direct
}

#[track_caller]
fn finding(input: &Value, log: &str) -> Value {
    report(input, log)["findings"][0].clone()
}
