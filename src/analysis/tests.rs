//! Puts each rule's example where the rule says that it reads, and diagnoses the result.

use serde_json::{Value, json};

use crate::rules::causes::rules;
use crate::rules::{Cause, Input, Matcher, Rule, RuleScope};
use crate::snapshot::Snapshot;

fn data_with_example(rule: &Rule, input: Input) -> Value {
    let text = rule.example;
    let command: &[&str] = match rule.scope {
        RuleScope::Build => &["buildah", "bud"],
        RuleScope::Git => &["git", "fetch"],
        RuleScope::Notebook => &["papermill"],
        RuleScope::Any | RuleScope::ExitedWith(_) => &[],
    };
    let pod = |phase: &str, state: Value| {
        json!([{"metadata": {"name": "it", "namespace": "ml"},
            "spec": {"nodeName": "node", "containers": [{"name": "main", "image": "reg.example/app:1", "command": command}]},
            "status": {"phase": phase, "containerStatuses": [{"name": "main", "state": state}]}}])
    };
    let exited = |code: i64| {
        json!({"pods": pod("Failed", json!({"terminated": {"reason": "Error", "exitCode": code}})),
            "logs": [{"namespace": "ml", "pod": "it", "container": "main", "previous": false, "text": text, "truncated": false}]})
    };
    let waiting =
        |reason: &str| json!({"pods": pod("Pending", json!({"waiting": {"reason": reason, "message": text}}))});
    let event = |reason: &str| {
        json!({"pods": pod("Pending", json!({"waiting": {"reason": "ContainerCreating"}})),
            "events": [{"metadata": {"namespace": "ml"}, "type": "Warning", "reason": reason, "message": text,
                "involvedObject": {"kind": "Pod", "namespace": "ml", "name": "it"}}]})
    };
    match (input, rule.scope) {
        (Input::Log(_), RuleScope::ExitedWith(code)) | (Input::ExitCode(code), _) => exited(code),
        (Input::Log(_), _) => exited(1),
        (Input::Pull, _) => waiting("ErrImagePull"),
        (Input::Config, _) => waiting("CreateContainerConfigError"),
        (Input::Start, _) => waiting("CreateContainerError"),
        (Input::Sandbox, _) => event("FailedCreatePodSandBox"),
        (Input::Mount, _) => event("FailedMount"),
        (Input::Admission, _) => json!({"objects": [{"apiVersion": "apps/v1", "kind": "ReplicaSet",
            "metadata": {"name": "it", "namespace": "ml"}, "spec": {"replicas": 1},
            "status": {"replicas": 0, "conditions": [{"type": "ReplicaFailure", "status": "True", "message": text}]}}]}),
    }
}

#[test]
fn every_rule_answers_its_own_example() {
    let mut wrong = Vec::new();
    for (place, rule) in rules().enumerate() {
        assert!(!rule.inputs.is_empty(), "a rule for {} reads nothing", rule.cause);
        for &input in rule.inputs {
            let snapshot = Snapshot::new(serde_json::from_value(data_with_example(rule, input)).unwrap());
            let findings = super::diagnose(&snapshot).findings;
            let answer = findings
                .first()
                .map(|it| (it.rule_index, it.cause.id, !it.actions.is_empty(), !it.evidence.is_empty()));
            if answer != Some((Some(place), rule.cause.id, true, true)) {
                wrong.push(format!("rule {place} ({}) on {input:?} {:?}: got {answer:?}", rule.cause, rule.example));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Text is matched in lower case, so a capital would keep a phrase from ever matching.
#[test]
fn every_phrase_is_in_lower_case() {
    let phrases = rules().flat_map(|rule| match rule.matcher {
        Matcher::Phrases(phrases) => phrases.to_vec(),
        Matcher::Groups(groups) => groups.concat(),
        Matcher::Line(_) | Matcher::None => Vec::new(),
    });
    assert_eq!(phrases.filter(|phrase| phrase.contains(char::is_uppercase)).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn an_id_stands_for_one_cause() {
    for rule in rules() {
        assert_eq!(format!("{:?}", Cause::from_id(rule.cause.id).unwrap()), format!("{:?}", rule.cause));
    }
}
