use serde_json::json;

use crate::support::repository;
use crate::support::saved::{Folder, failed_pod};

fn mistake(case: &str) -> Option<String> {
    let (label, log) = case.split_once('\n').unwrap();
    let mut parts = label.split(" | ");
    let (cause, code) = parts.next().unwrap().split_once(' ').unwrap();
    let mut pod = failed_pod("it", "");
    pod["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"] = json!(code.parse::<i32>().unwrap());
    let folder = Folder::new();
    folder.write("main.log", log);
    let outcome = folder.nbv("diagnose -f - -o json --log main=main.log").run_with_input(pod.to_string()).exits(1);
    let finding = &outcome.json()["findings"][0];
    let quotes: Vec<&str> = finding["evidence"].as_array().unwrap().iter().flat_map(|it| it["text"].as_str()).collect();
    let is_right = finding["cause"] == cause
        && parts.next().is_none_or(|words| finding["summary"].as_str().unwrap().contains(words))
        && parts.all(|words| quotes.iter().any(|quote| quote.contains(words)));
    (!is_right).then(|| format!("{case}\ngot {} {} {quotes:?}", finding["cause"], finding["summary"]))
}

fn check(file: &str) {
    let cases = std::fs::read_to_string(repository("tests/cases/logs").join(file)).unwrap();
    let mistakes: Vec<String> = cases.split("\n== ").skip(1).filter_map(mistake).collect();
    assert!(mistakes.is_empty(), "{}", mistakes.join("\n\n"));
}

#[test]
fn dependencies() {
    check("dependencies.txt");
}

#[test]
fn programs() {
    check("programs.txt");
}

#[test]
fn lookalikes() {
    check("lookalikes.txt");
}
