//! What people paste in place of a whole object.

use serde_json::Value;

use crate::support::nbv::{Outcome, nbv};
use crate::support::repository;
use crate::support::saved::Folder;

fn case(path: &str) -> String {
    std::fs::read_to_string(repository(&format!("tests/cases/{path}"))).unwrap()
}

fn diagnose(text: &str) -> Outcome {
    nbv("diagnose -o json -f -").run_with_input(text)
}

fn findings(outcome: &Outcome) -> Vec<Value> {
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap_or_default();
    report["findings"].as_array().cloned().unwrap_or_default()
}

/// The text below `=== TITLE |` in `shapes.txt`.
fn shape(title: &str) -> String {
    let all = case("pastes/shapes.txt");
    let (_, rest) = all.split_once(&format!("=== {title} |")).unwrap();
    rest.split_once('\n').unwrap().1.split("=== ").next().unwrap().to_owned()
}

fn healthy_pod() -> String {
    let text = case("files/table-then-healthy-pod.txt");
    text[text.find("Name:").unwrap()..].to_owned()
}

/// The cases of a folder whose first finding is not the labelled one.
fn misses(folder: &str) -> Vec<String> {
    let labels = case(&format!("{folder}/expected.jsonl"));
    let is_missed = |label: &Value| {
        let path = |file: &Value| format!("tests/cases/{folder}/{}", file.as_str().unwrap());
        let logs =
            label["logs"].as_object().unwrap().iter().map(|(name, file)| format!(" --log {name}={}", path(file)));
        let outcome = nbv(&format!("diagnose -o json -f {}{}", path(&label["file"]), logs.collect::<String>())).run();
        let first = findings(&outcome).first().map(|it| it["cause"].clone()).unwrap_or_default();
        assert!(label["cause"].is_null() || outcome.code != 0, "{} is called ok", label["case"]);
        first != label["cause"] && !label["also_ok"].as_array().unwrap().contains(&first)
    };
    let labels = labels.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    labels.filter(is_missed).map(|label| label["case"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn every_recorded_paste_gives_its_cause() {
    assert_eq!(misses("pastes"), [""; 0]);
}

#[test]
fn public_reports_give_their_cause() {
    // a34 has the labelled cause among others. The wordings of the rest have no rule.
    assert_eq!(misses("pastes/reports"), ["a27", "a29", "a34", "c35", "c38"]);
}

/// The manual's figure. No rule is ever changed for one of these, or it would no longer be about unseen reports.
#[test]
fn the_stated_accuracy_is_that_on_the_held_out_reports() {
    let all = case("pastes/held-out/expected.jsonl").lines().count();
    let figure = format!("{} of {all}", all - misses("pastes/held-out").len());
    for page in ["README.md", "docs/accuracy.md"] {
        assert!(std::fs::read_to_string(repository(page)).unwrap().contains(&figure), "{page} must say {figure}");
    }
}

#[test]
fn each_shape_gives_one_likely_finding_or_no_verdict() {
    let all = case("pastes/shapes.txt");
    for section in all.split("=== ").skip(1) {
        let (heading, text) = section.split_once('\n').unwrap();
        let wanted: Vec<&str> = heading.split(" | ").skip(1).collect();
        let outcome = diagnose(text).exits(if wanted[0] == "-" { 3 } else { 1 });
        let found = findings(&outcome);
        assert_eq!(found.len(), usize::from(wanted[0] != "-"), "{heading}: {outcome}");
        for finding in found {
            assert!(wanted[0].split(", ").any(|cause| finding["cause"] == cause), "{heading}: {outcome}");
            assert!(wanted.get(1).is_none_or(|name| finding["subjects"][0]["name"] == *name), "{heading}: {outcome}");
            assert_ne!(finding["confidence"], "certain", "{heading}");
            let commands: Vec<&str> =
                finding["actions"].as_array().unwrap().iter().filter_map(|it| it["command"].as_str()).collect();
            assert!(!commands.is_empty() && !commands.concat().contains("unnamed"), "{heading}: {commands:?}");
            assert!(!finding["summary"].as_str().unwrap().contains("unnamed"), "{heading}: {outcome}");
        }
    }
}

#[test]
fn a_finding_claims_only_what_the_text_shows() {
    let found = &findings(&diagnose(&shape("a wide table")))[0];
    assert_eq!(found["summary"], "the container was killed for lack of memory");
    assert_eq!((&found["exit"], &found["failedContainer"]), (&Value::Null, &Value::Null));
    assert_eq!(found["evidence"][0]["text"], "train-0 0/1 OOMKilled 3 (40s ago) 5m");
    assert_eq!(found["actions"].as_array().unwrap().last().unwrap()["command"], "kubectl describe -n ml pod train-0");
    let claim = &findings(&diagnose(&case("pastes/s024.txt")))[0];
    assert!(claim["summary"].as_str().unwrap().contains("ebs.csi.aws.com"), "{claim}");
    let stated = &findings(&diagnose(&shape("a State block")))[0];
    assert_eq!((&stated["exit"]["code"], &stated["exit"]["restarts"]), (&137.into(), &6.into()));
}

#[test]
fn a_table_and_the_events_or_log_below_it_are_about_one_pod() {
    let table = "NAME  READY  STATUS  RESTARTS  AGE\nweb-0  0/1  Pending  0  2m\napi-0  0/1  CrashLoopBackOff  4  2m\n";
    let text = format!(
        "```\n{table}```\n```\n{}```\n```\n{}```\n",
        shape("a row without its type"),
        shape("a shell's last line")
    );
    let found = findings(&diagnose(&text));
    let pairs: Vec<String> = found.iter().map(|it| format!("{} {}", it["subjects"][0]["name"], it["cause"])).collect();
    assert_eq!(pairs, [r#""web-0" "schedule.affinity""#, r#""api-0" "start.command-not-found""#]);
}

#[test]
fn a_log_given_by_flag_goes_to_the_pod_of_a_row() {
    let folder = Folder::new();
    folder.write("pods.txt", "api-0  0/1  Error  0  2m\n");
    folder.write("api.log", "ModuleNotFoundError: No module named 'torch'\n");
    let outcome = folder.nbv("diagnose -o json -f pods.txt --log api=api.log").run();
    assert_eq!(outcome.causes(), ["runtime.missing-dependency"]);
}

#[test]
fn a_healthy_object_excuses_no_fragment_and_hides_no_skipped_text() {
    let outcome = diagnose(&case("files/table-then-healthy-pod.txt")).exits(1);
    let names: Vec<Value> = findings(&outcome).iter().map(|it| it["subjects"][0]["name"].clone()).collect();
    assert_eq!(names, ["crash", "pull"]);
    outcome.says("pod big (0/1 Pending 0 21s)");
    diagnose(&format!("{}\n{}", shape("one message"), healthy_pod())).exits(1);
    diagnose(&format!("{}{}", shape("a pod that has only just been created"), healthy_pod())).exits(3);
    diagnose(&format!("ok  0/1  Error  0  2m\n{}", healthy_pod())).exits(3).says("which of the two is newer");
    diagnose(&format!("lorem ipsum\ndolor\n{}", healthy_pod())).exits(0).says("skipped lines 1 to 2 of standard input");
    let clean = diagnose(&format!("$ kubectl describe pod ok\n```\n{}```\n", healthy_pod())).exits(0);
    assert_eq!(clean.json()["gaps"], Value::Array(Vec::new()));
}

#[test]
fn text_without_a_sign_of_failure_says_what_was_skipped() {
    diagnose(&shape("a log without an error")).exits(3).says("no sign of failure in lines 1 to 3");
    diagnose(&shape("a healthy table")).exits(3).says("only a part of pod web-0");
    diagnose(&shape("a pod that is being deleted")).exits(3).says("kubectl describe pod web-0");
}

#[test]
fn events_alone_are_read_in_json_too() {
    let mut list: Value = serde_json::from_str(&case("files/shop.json")).unwrap();
    list["items"].as_array_mut().unwrap().retain(|item| item["kind"] == "Event");
    let found = findings(&diagnose(&list.to_string()).exits(1));
    assert!(found.iter().any(|it| it["cause"] == "image.not-found"), "{found:?}");
    assert!(found.iter().all(|it| it["confidence"] != "certain"));
}

#[test]
fn a_redirected_log_is_still_the_pods_own() {
    let found = &findings(&diagnose(&case("files/logs-redirected.txt")))[0];
    assert_eq!((&found["cause"], &found["confidence"]), (&"runtime.missing-dependency".into(), &"certain".into()));
}

#[test]
fn a_snapshot_of_fragments_replays_alike() {
    for title in
        ["a wide table", "a table of nodes", "a claim's events", "apply, and a policy", "a log between sentences"]
    {
        let saved = nbv("snapshot -f -").run_with_input(shape(title)).exits(0).stdout;
        assert_eq!(findings(&diagnose(&saved)), findings(&diagnose(&shape(title))), "{title}");
    }
}

#[test]
fn a_manual_in_a_folder_is_no_ones_failure() {
    let folder = Folder::new();
    folder.write("dump/pod.txt", healthy_pod());
    folder.write("dump/notes.md", "A typical log:\n\nModuleNotFoundError: No module named 'torch'\n");
    folder.nbv("diagnose -f dump").run().exits(0).says("notes.md");
}

#[test]
fn text_past_the_limits_is_a_gap_and_its_end_still_counts() {
    let many = format!("```\n{}```\n", shape("one message")).repeat(600);
    diagnose(&many).exits(1).says("and skipped 100");
    let long = format!("{}\n", "x ".repeat(4000)).repeat(1100) + &shape("one row of a table");
    diagnose(&long).exits(1).says("too much text that is no whole object");
}

#[test]
fn what_follows_a_healthy_description_is_no_part_of_it() {
    let below = |text: &str| diagnose(&format!("{}\n{text}", healthy_pod().trim_end()));
    for title in ["one row of a table", "the top of a description", "one message"] {
        assert_eq!(below(&shape(title)).exits(1).causes(), ["node.evicted"], "{title}");
    }
    let row = "  Warning  FailedScheduling  2m  default-scheduler  0/1 nodes are available: 1 Insufficient cpu.\n";
    below(&format!("\nAnd the other pod says:\n{row}")).exits(1);
    below("$ kubectl get events\n2s  Warning  Evicted  pod/ok  The node was low on resource: memory.\n").exits(3);
    below("$ kubectl get pod train-0 -o jsonpath=x\nCrashLoopBackOff\n").exits(3).says("not whose it is");
    below("$ kubectl get ds\nNAME  DESIRED  CURRENT  READY  AGE\nagent  3  3  0  5h\n").exits(3);
    below("\n2025/03/04 10:00:00 [error] 7#7: open() \"/favicon.ico\" failed\n").exits(3).says("lives with");
    below(&format!("\n{}", shape("the word error in a healthy log"))).exits(0).says("skipped lines");
    below(&shape("kubectl without a cluster")).exits(3).says("an error of kubectl itself");
}

#[test]
fn no_secret_of_a_fragment_is_shown_or_saved() {
    const SECRET: &str = "Zq8vLm3Xp9Tr";
    let crash = format!("```\nFATAL: cannot log in with {SECRET}\n```\n");
    for text in [
        format!("```\n    Environment:\n      DB_PASSWORD:  {SECRET}\n```\n{crash}"),
        format!("```\n- name: DB_PASSWORD\n  value: {SECRET}\n```\n{crash}"),
        format!("Failed to pull image \"bob:{SECRET}@reg.example.com/x:1\": manifest unknown\n"),
        format!("NAME  STATUS  REASON\nrepo  Failed  password: {SECRET}\n"),
        format!(
            "$ kubectl get secret db -o jsonpath=x | base64 -d\n{SECRET}\nerror: oh dear\n$ kubectl get pods\na  0/1  Error  0  1m\n"
        ),
        format!(
            "Error from server (Invalid): error when applying patch:\n{{\"data\":{{\"db\":\"{SECRET}\"}}}}\nfor: \"s.yaml\": Secret \"db\" is invalid: data: Forbidden\n"
        ),
    ] {
        let (report, saved) = (diagnose(&text).exits(1), nbv("snapshot -f -").run_with_input(&text).exits(0));
        assert!(!report.stdout.contains(SECRET) && !saved.stdout.contains(SECRET), "{text}");
    }
}

#[test]
fn no_name_or_quote_is_made_up() {
    let commands = |text: &str| findings(&diagnose(text))[0]["actions"].to_string();
    let of_job = commands(&format!("$ kubectl logs job/train -n ml\n{}", shape("a shell's last line")));
    assert!(of_job.contains("describe -n ml pod POD") && !of_job.contains("train"), "{of_job}");
    assert!(commands("Error: secret \"unnamed-creds\" not found\n").contains("generic unnamed-creds"));
    let node = &findings(&diagnose(&shape("a table of nodes")))[0];
    assert_eq!(
        (&node["summary"], &node["evidence"][0]["text"]),
        (&"node n2 is not ready".into(), &"n2 NotReady".into())
    );
}
