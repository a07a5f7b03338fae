//! What a release promised still holds. `tests/released/README.md` says how its facts are recorded.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use crate::support::nbv::{Outcome, nbv};
use crate::support::repository;
use crate::support::saved::cases;

const COMMANDS: [&str; 6] = ["diagnose", "retry", "podgroup explain", "snapshot", "causes", "completions"];

fn releases() -> Vec<PathBuf> {
    let entries = fs::read_dir(repository("tests/released")).unwrap().map(|entry| entry.unwrap().path());
    entries.filter(|path| path.is_dir()).collect()
}

/// Every line of each release's `file` must be among `facts`. More facts are no break.
fn assert_kept(file: &str, facts: impl IntoIterator<Item = String>) {
    let facts: BTreeSet<String> = facts.into_iter().collect();
    if let Ok(commit) = std::env::var("NBV_RECORD_RELEASE") {
        let text: String = facts.iter().map(|fact| format!("{fact}\n")).collect();
        fs::write(repository("tests/released").join(commit).join(file), text).unwrap();
    }
    assert!(!releases().is_empty());
    for path in releases().iter().map(|release| release.join(file)) {
        let released = fs::read_to_string(&path).unwrap();
        let lost: Vec<&str> = released.lines().filter(|fact| !facts.contains(*fact)).collect();
        assert!(!released.is_empty() && lost.is_empty(), "{} no longer holds: {lost:#?}", path.display());
    }
}

/// The exit code, and each finding's or gang's cause and subjects.
fn result(outcome: &Outcome) -> String {
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap_or_default();
    let list = |field: &str| report[field].as_array().cloned().unwrap_or_default();
    let findings = list("findings").into_iter().map(|it| format!(" {}@{}", it["cause"], it["subjects"][0]["name"]));
    let groups = list("groups").into_iter().map(|it| format!(" {}@{}{}", it["state"], it["name"], it["causes"]));
    format!("exit {}{}", outcome.code, findings.chain(groups).collect::<String>().replace('"', ""))
}

#[test]
fn every_flag_keeps_its_spellings_variable_default_and_values() {
    let mut facts = Vec::new();
    let entries = regex::Regex::new(r"(?m)^  (?:(-\w), |    )(--[\w-]+)( <)?((?:.*)(?:\n {8}.*)*)").unwrap();
    let notes = regex::Regex::new(r"\[(env|default|possible values): ([^\]]*)\]").unwrap();
    for command in COMMANDS {
        let help = nbv(&format!("{command} -h")).env("COLUMNS", "1000").run().exits(0).stdout;
        for entry in entries.captures_iter(&help) {
            let flag = format!("{command} {}", &entry[2]);
            facts.push(format!("{flag} takes {}", if entry.get(3).is_some() { "a value" } else { "no value" }));
            facts.extend(entry.get(1).map(|short| format!("{flag} is also {}", short.as_str())));
            let text = entry[4].split_whitespace().collect::<Vec<_>>().join(" ");
            for (_, [label, values]) in notes.captures_iter(&text).map(|note| note.extract()) {
                // A default in words describes a rule, and may be worded otherwise.
                let values = values.split(", ").filter(|_| label != "default" || !values.contains(' '));
                facts.extend(values.map(|value| format!("{flag} {label}: {value}")));
            }
        }
    }
    assert_kept("flags.txt", facts);
}

#[test]
fn every_spelling_of_a_kind_means_the_same_kind() {
    let spellings = "pod pods po job jobs jobs.batch cronjob cj deployment deploy deployments.apps replicaset rs statefulset \
        sts daemonset ds notebookvalidationjob nvj nvjob build builds buildconfig bc pipelinerun pr prs taskrun tr trs \
        vcjob vcjobs vj jobs.batch.volcano.sh";
    let fact = |spelling: &str| {
        let outcome = nbv(&format!("diagnose {spelling}/absent -f tests/cases/files/shop.json")).run();
        let noun = outcome.stderr.split(" absent").next().unwrap().rsplit(' ').next().unwrap().to_owned();
        format!("{spelling}: exit {} for a missing {noun}", outcome.code)
    };
    assert_kept("kinds.txt", spellings.split_whitespace().map(fact));
}

#[test]
fn every_cause_keeps_its_id_and_its_fields() {
    let catalogue = nbv("causes -o json").run().exits(0).json();
    let fact = |cause: &Value| {
        let fields: Vec<_> = ["meaning", "retryAdvice", "remedy"].map(|field| cause[field].is_string()).into();
        assert!(fields == [true; 3] && cause["usuallyTransient"].is_boolean(), "{cause}");
        cause["id"].as_str().unwrap().to_owned()
    };
    assert_eq!(catalogue["schemaVersion"], 1);
    assert_kept("causes.txt", catalogue["causes"].as_array().unwrap().iter().map(fact));
}

/// One line for each path's type, for each field that is always there, and for each value of an enumeration.
fn describe(root: &Value, schema: &Value, path: &str, facts: &mut Vec<String>) {
    let list = |field: &str| schema[field].as_array().into_iter().flatten();
    if let Some(reference) = schema["$ref"].as_str() {
        describe(root, root.pointer(&reference[1..]).unwrap(), path, facts);
    }
    facts.extend(schema.get("type").map(|r#type| format!("{path} is {type}")));
    facts.extend(list("enum").chain(schema.get("const")).map(|value| format!("{path} can be {value}")));
    facts.extend(list("required").map(|field| format!("{path} always has {field}")));
    list("oneOf").chain(list("anyOf")).for_each(|choice| describe(root, choice, path, facts));
    schema.get("items").inspect(|items| describe(root, items, &format!("{path}[]"), facts));
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        describe(root, field, &format!("{path}.{name}"), facts);
    }
}

#[test]
fn every_json_field_keeps_its_name_and_type() {
    let mut facts = Vec::new();
    for report in ["diagnose", "podgroup"] {
        let schema = fs::read(repository(&format!("docs/schema/{report}.schema.json"))).unwrap();
        let schema: Value = serde_json::from_slice(&schema).unwrap();
        describe(&schema, &schema, report, &mut facts);
    }
    assert_kept("fields.txt", facts.into_iter().map(|fact| fact.replace('"', "")));
}

#[test]
fn every_recorded_case_and_every_mistake_keeps_its_result() {
    let mut facts = Vec::new();
    for (command, folder) in
        [("diagnose", "pods"), ("diagnose", "tekton"), ("diagnose", "gangs"), ("podgroup explain", "gangs")]
    {
        for flags in cases(folder) {
            let outcome = flags.iter().fold(nbv(&format!("{command} -o json")), |run, flag| run.arg(flag)).run();
            let file = flags.last().unwrap().rsplit('/').next().unwrap();
            facts.push(format!("{command} {folder}/{file}: {}", result(&outcome)));
        }
    }
    for words in [
        "diagnose -f tests/cases/files/shop.json --fail-on never",
        "diagnose -f tests/cases/files/shop.json --fail-on permanent",
        "diagnose -f tests/cases/files/shop.json --fix",
        "diagnose -f tests/cases/files/shop.json --wait",
        "diagnose -f tests/cases/files/shop.json --dry-run",
        "diagnose -f tests/cases/files/shop.describe.txt -o json",
        "diagnose -f tests/cases/files/probed.yaml -o json",
        "diagnose -f absent.json",
        "diagnose --no-such-flag",
        "diagnose",
        "retry",
        "causes no.such-cause",
        "completions bash",
        "--version",
    ] {
        facts.push(format!("{words}: {}", result(&nbv(words).run())));
    }
    assert_kept("results.txt", facts);
}

#[test]
fn every_released_snapshot_replays_to_the_same_result_and_loses_no_item() {
    let mut facts = Vec::new();
    for file in releases().iter().flat_map(|release| fs::read_dir(release.join("snapshots")).unwrap()) {
        let path = file.unwrap().path();
        let name = path.strip_prefix(repository("tests/released")).unwrap().display();
        for command in ["diagnose", "podgroup explain"] {
            facts.push(format!("{command} {name}: {}", result(&nbv(&format!("{command} -o json")).file(&path).run())));
        }
        let items = |snapshot: &Value| snapshot["items"].as_array().unwrap().len();
        let stored: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        assert_eq!(items(&nbv("snapshot").file(&path).run().exits(0).json()), items(&stored), "{name}");
    }
    assert_kept("replays.txt", facts);
}
