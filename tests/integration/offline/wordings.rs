//! The wordings of runtimes and programs that the lab cannot run, and their lookalikes.

use serde_json::{Value, json};

use crate::support::nbv::nbv;
use crate::support::repository;
use crate::support::saved::{diagnose, failed_pod};

fn cases(file: &str) -> String {
    std::fs::read_to_string(repository("tests/cases/wordings").join(file)).unwrap()
}

/// What is wrong with the verdict on a pod in this state, if anything. `label` is `CAUSE [transient]`.
fn mistake(label: &[&str], phase: &str, state: Value, log: &str) -> Option<String> {
    let pod = json!({"kind": "Pod", "apiVersion": "v1", "metadata": {"name": "it", "namespace": "ml"},
        "spec": {"nodeName": "node", "containers": [{"name": "main", "image": "reg.example/denied/tls-429:1"}]},
        "status": {"phase": phase, "containerStatuses": [{"name": "main", "state": state}]}});
    let log_file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&log_file, log).unwrap();
    let command = nbv("diagnose -f - -o json --log").arg(format!("main={}", log_file.path().display()));
    let finding = command.run_with_input(pod.to_string()).exits(1).json()["findings"][0].clone();
    let is_right = finding["cause"] == label[0] && finding["isTransient"] == label.contains(&"transient");
    (!is_right)
        .then(|| format!("expected {label:?} for {state}\n{log}\ngot {} {}", finding["cause"], finding["retryAdvice"]))
}

fn assert_none(mistakes: Vec<Option<String>>) {
    assert!(mistakes.len() >= 10);
    let mistakes: Vec<String> = mistakes.into_iter().flatten().collect();
    assert!(mistakes.is_empty(), "{}", mistakes.join("\n\n"));
}

fn check_waiting(file: &str, reason: &str) {
    let check = |line: &str| {
        let (label, message) = line.split_once('\t').unwrap();
        mistake(
            &label.split(' ').collect::<Vec<_>>(),
            "Pending",
            json!({"waiting": {"reason": reason, "message": message}}),
            "",
        )
    };
    assert_none(cases(file).lines().skip(1).map(check).collect());
}

#[test]
fn pull_errors() {
    check_waiting("pulls.txt", "ErrImagePull");
}

#[test]
fn start_errors() {
    check_waiting("starts.txt", "CreateContainerError");
}

#[test]
fn logs() {
    let check = |case: &str| {
        let (label, log) = case.split_once('\n').unwrap();
        let label: Vec<&str> = label.split(' ').collect();
        mistake(
            &label,
            "Failed",
            json!({"terminated": {"reason": "Error", "exitCode": label[1].parse::<i32>().unwrap()}}),
            log,
        )
    };
    assert_none(cases("logs.txt").split("\n== ").skip(1).map(check).collect());
}

#[test]
fn a_short_image_name_does_not_mask_the_words_of_the_error() {
    for image in ["auth", "un", "nginx"] {
        let waiting = json!({"reason": "ErrImagePull", "message": "failed to authorize: 401 Unauthorized"});
        let mut pod = failed_pod("it", "");
        pod["spec"]["containers"][0]["image"] = json!(image);
        pod["status"] =
            json!({"phase": "Pending", "containerStatuses": [{"name": "main", "state": {"waiting": waiting}}]});
        assert_eq!(diagnose(pod.to_string()).causes(), ["image.auth"], "{image}");
    }
}

#[test]
fn a_base_image_that_a_builder_cannot_pull_gets_no_advice_about_the_kubelet() {
    for (error, cause) in [("toomanyrequests", "image.rate-limited"), ("unauthorized", "image.auth")] {
        let log = format!("Error: creating build container: initializing source docker://python:3: {error}");
        let outcome = diagnose(failed_pod("it", &log).to_string()).says("base image");
        assert_eq!(outcome.causes(), [cause]);
        assert!(!outcome.stdout.contains("kubelet keeps") && !outcome.stdout.contains("imagePullSecrets"), "{outcome}");
    }
}

#[test]
fn a_missing_ref_is_called_what_it_is() {
    let commit = "0123456789abcdef0123456789abcdef01234567";
    for (log, summary) in [
        ("fatal: ambiguous argument 'v9': unknown revision or path not in the working tree.", "no branch or tag v9"),
        (&format!("fatal: remote error: upload-pack: not our ref {commit}"), &format!("no commit {commit}")),
    ] {
        let mut pod = failed_pod("it", log);
        pod["spec"]["containers"][0]["image"] = json!("alpine/git");
        diagnose(pod.to_string()).says(summary);
    }
}
