//! `nbv snapshot`, and replaying what it wrote.

use serde_json::{Value, json};

use crate::support::nbv::nbv;
use crate::support::saved::{cases, diagnose, failed_pod, list, recording, verdicts};

fn assert_replays(command: &str, folder: &str) {
    let cases = cases(folder);
    assert!(!cases.is_empty());
    for flags in cases {
        let run = |words: &str| flags.iter().fold(nbv(words), |command, flag| command.arg(flag)).run();
        let direct = run(&format!("{command} -o json"));
        assert_ne!(direct.code, 2, "{flags:?}\n{direct}");
        let replayed = nbv(&format!("{command} -o json -f -")).run_with_input(run("snapshot").exits(0).stdout);
        assert!(direct.stdout == replayed.stdout && direct.code == replayed.code, "{flags:?}\n{direct}\n{replayed}");
    }
}

#[test]
fn every_recorded_pod_replays_to_the_same_report() {
    assert_replays("diagnose", "pods");
}

#[test]
fn every_recorded_pipeline_replays_to_the_same_report() {
    assert_replays("diagnose", "tekton");
}

#[test]
fn every_recorded_gang_replays_to_the_same_report() {
    assert_replays("podgroup explain", "gangs");
    assert_replays("diagnose", "gangs");
}

#[test]
fn workloads_and_descriptions_replay_to_the_same_report() {
    for name in ["shop.json", "shop.describe.txt"] {
        let saved = nbv("snapshot -f -").run_with_input(recording(name)).exits(0);
        assert_eq!(diagnose(saved.stdout).stdout, diagnose(recording(name)).stdout, "{name}");
    }
}

#[test]
fn version_1_replays_its_own_selection_unless_given_another() {
    let replay = |words: &str| nbv(&format!("diagnose {words} -f tests/cases/files/snapshot-v1.json -o json")).run();
    assert_eq!(verdicts(&replay("")), ["import runtime.missing-dependency", "migrate-7zzvq runtime.app-error"]);
    assert_eq!(verdicts(&replay("job/migrate").says("fatal: no such table")), ["migrate-7zzvq runtime.app-error"]);
}

#[test]
fn a_later_format_is_refused_with_advice() {
    diagnose(recording("snapshot-v1.json").replace("nbv/v1", "nbv/v2"))
        .exits(3)
        .says("its format is nbv/v2")
        .says("upgrade nbv");
}

#[test]
fn a_snapshot_opens_whatever_kinds_a_later_nbv_has_put_in_it() {
    let mut saved: Value = serde_json::from_str(&recording("snapshot-v1.json")).unwrap();
    let before = diagnose(saved.to_string()).exits(1);
    saved["coverage"]["complete"] = json!(["LaterKind", "Node"]);
    assert_eq!(diagnose(saved.to_string()).exits(1).stdout, before.stdout);

    saved["selection"] = json!({"targets": [{"kind": "LaterKind.example.com", "name": "a"}]});
    diagnose(saved.to_string()).exits(3).says("there is no laterkind a");
    let failed = json!({"apiVersion": "example.com/v1", "kind": "LaterKind", "metadata": {"name": "a"},
        "status": {"conditions": [{"type": "Failed", "status": "True"}]}});
    saved["items"].as_array_mut().unwrap().push(failed);
    diagnose(saved.to_string()).exits(1).says("LaterKind");
}

#[test]
fn a_name_that_matches_nothing_is_an_error() {
    let outcome = nbv("snapshot pod/imprt -f tests/cases/files/shop.json").run().exits(3).says("did you mean import?");
    assert_eq!(outcome.stdout, "");
}

#[test]
fn what_no_rule_would_recognise_is_not_saved_either() {
    let container =
        json!({"name": "main", "command": ["run", "unmarked"], "env": [{"name": "X", "value": "unmarked"}]});
    let annotations = json!({"note": "unmarked", "kubectl.kubernetes.io/last-applied-configuration": "unmarked"});
    let mut pod = failed_pod("a", "boom");
    (pod["spec"]["containers"], pod["metadata"]["annotations"]) = (json!([container]), annotations.clone());
    let template = json!({"metadata": {"annotations": annotations}, "spec": pod["spec"]});
    let object = |version: &str, kind: &str| -> Value {
        json!({"apiVersion": version, "kind": kind, "metadata": {"name": "b", "annotations": annotations}, "data": {"a": "unmarked"},
            "spec": {"template": template}})
    };
    let objects =
        [pod, object("batch/v1", "Job"), object("v1", "Secret"), object("v1", "ConfigMap"), object("x.io/v1", "Other")];
    let saved = nbv("snapshot -f -").run_with_input(list(&objects).to_string()).exits(0).says("boom");
    assert!(!saved.stdout.contains("unmarked"), "{saved}");
}
