//! Pods rebuilt from public bug reports, and healthy lookalikes. See `tests/cases/README.md`.

use serde_json::Value;

use crate::support::nbv::nbv;
use crate::support::repository;

/// What nbv gets wrong about one case, if anything.
fn check(folder: &str, label: &Value) -> Result<(), String> {
    let mut command = nbv("diagnose -o json").file(format!("{folder}/{}.json", label["case"].as_str().unwrap()));
    for (container, file) in label["logs"].as_object().unwrap() {
        command = command.arg("--log").arg(format!("{container}={folder}/{}", file.as_str().unwrap()));
    }
    let outcome = command.run();
    let is_right = match (outcome.code, &label["cause"]) {
        (0, Value::Null) => outcome.causes().is_empty(),
        (1, cause @ Value::String(_)) => {
            let first = &outcome.json()["findings"][0];
            let agrees = |field: &str, labelled: &str| label[labelled].is_null() || first[field] == label[labelled];
            (first["cause"] == *cause || label["also_ok"].as_array().unwrap().contains(&first["cause"]))
                && agrees("isTransient", "retry_helps")
                && agrees("failedContainer", "container")
                && first["evidence"][0]["text"].as_str().is_some_and(|text| !text.is_empty())
                && first["actions"][0]["summary"].is_string()
        }
        _ => false,
    };
    is_right.then_some(()).ok_or_else(|| format!("{label}\n{outcome}"))
}

#[test]
fn every_case_gets_its_cause_and_retry_verdict() {
    let folder = "tests/cases/pods";
    let labels = std::fs::read_to_string(repository(folder).join("expected.jsonl")).unwrap();
    let labels: Vec<Value> = labels.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(labels.len() >= 162);
    let wrong: Vec<String> = labels.iter().filter_map(|label| check(folder, label).err()).collect();
    assert!(wrong.is_empty(), "{} of {} are wrong:\n{}", wrong.len(), labels.len(), wrong.join("\n"));
}
