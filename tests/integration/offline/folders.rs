//! What a folder holds besides whole objects, beside a healthy pod.

use serde_json::json;

use crate::support::nbv::{Outcome, nbv};
use crate::support::repository;
use crate::support::saved::{Folder, failed_pod, verdicts};

pub fn healthy_pod() -> Vec<u8> {
    std::fs::read(repository("tests/cases/incomplete/folder-with-cut-file/ok.yaml")).unwrap()
}

fn beside_healthy(files: &[(&str, &[u8])]) -> Outcome {
    let folder = Folder::new();
    folder.write("dump/ok.yaml", healthy_pod());
    files.iter().for_each(|(name, content)| _ = folder.write(&format!("dump/{name}"), content));
    folder.nbv("diagnose -f dump -o json").run()
}

#[test]
fn a_file_that_could_hide_a_failure_rules_out_a_pass() {
    nbv("diagnose -f tests/cases/incomplete/folder-with-cut-file").run().exits(3).says("pull.txt is not valid JSON");
    let files: [(&str, &[u8]); 9] = [
        ("pods.json", b""),
        ("pods.yaml", b"apiVer"),
        ("pods.yaml", b"Error from server (Forbidden): pods is forbidden\n"),
        ("pod.txt", b"{\n  \"met"),
        ("pod.txt", b"Name:   a\nNamespace:   ml\n"),
        ("pod.out", b"{\n  \"apiVersion\": \"v1\",\n  \"kind\": \"Pod\",\n"),
        ("pods.json.xz", b"\xfd7zXZ\0"),
        ("pods.json.gz", b"\x1f\x8b\x08"),
        ("more.tar", b"pods.json\0\0\0"),
    ];
    for file in files {
        beside_healthy(&[file]).exits(3).says(&format!("dump/{}", file.0));
    }
}

#[test]
fn an_object_is_read_whatever_its_file_is_called() {
    let pod = format!("{:#}", failed_pod("a", ""));
    for name in ["pods", "pods.out", "session.log", "README.md"] {
        assert_eq!(verdicts(&beside_healthy(&[(name, pod.as_bytes())])), ["a runtime.app-error"], "{name}");
    }
}

#[test]
fn a_file_of_any_name_is_cleaned_before_it_is_passed_over() {
    let pod = format!("{:#}\n", failed_pod("a", ""));
    for prefix in ["17:09:01  ", "2026-12-25T17:09:01.1234567Z ", "> ", "\x1b[1m"] {
        let outcome = beside_healthy(&[("job.log", textwrap::indent(&pod, prefix).as_bytes())]);
        assert_eq!(verdicts(&outcome), ["a runtime.app-error"], "{prefix}");
    }
}

#[test]
fn neither_the_name_of_a_log_nor_a_quiet_start_excuses_a_file() {
    let cut = "{\n  \"apiVersion\": \"v1\",\n  \"kind\": \"Pod\",\n  \"metadata\": {oh";
    let late = "building\n".repeat(9000) + cut;
    let files: [(&str, &[u8]); 4] = [
        ("session.log", cut.as_bytes()),
        ("job.txt", late.as_bytes()),
        ("ci_logs.7z", b"7z\xbc\xaf\x27\x1c\0"),
        ("ci_logs.txz", b"\xfd7zXZ\0"),
    ];
    for file in files {
        beside_healthy(&[file]).exits(3).says(&format!("dump/{}", file.0));
    }
}

#[test]
fn unrelated_files_are_counted_and_leave_the_verdict_alone() {
    let outcome = beside_healthy(&[
        (
            "README.md",
            b"If you see CrashLoopBackOff, apply:\n```\napiVersion: v1\nkind: Pod\nmetadata: {name: x}\n```\n",
        ),
        ("notes.txt", b"Collected on Monday.\n"),
        ("package.json", b"{\"name\": \"x\"}"),
        ("screen.png", b"\x89PNG\r\n\x1a\n\0\0"),
        ("operator.log", b"I1225 saw {\"kind\":\"Pod\",\"apiVersion\":\"v1\"} in CrashLoopBackOff\n"),
        ("kubelet.log.xz", b"\xfd7zXZ\0"),
        ("report.docx", b"PK\x03\x04"),
    ]);
    let outcome =
        outcome.exits(0).says("skipped 7 files in dump").says("README.md, kubelet.log.xz, notes.txt and 4 more");
    assert_eq!(outcome.json()["gaps"].as_array().unwrap().len(), 1);
}

#[test]
fn what_a_dump_holds_besides_is_no_gap() {
    let outcome = beside_healthy(&[
        ("timestamp", b"2026-12-25\n"),
        ("audit_logs/kube-apiserver/a.log.gz", b"\x1f\x8b"),
        ("etcd_info/member_list.json", b""),
        ("monitoring/prometheus/status/config.json", b""),
        ("insights-data/insights.tar.gz", b"\x1f\x8b"),
        (".git/config.json", b"{"),
        ("ml/a/logs.txt", b"==== START logs for container c of pod ml/a ====\nBackOff\n==== END logs for container c of pod ml/a ====\n"),
    ]);
    assert_eq!(outcome.exits(0).json()["gaps"], json!([]));
}

#[test]
fn many_broken_files_are_counted() {
    let names: Vec<String> = (0..25).map(|number| format!("{number}.json")).collect();
    let files: Vec<(&str, &[u8])> = names.iter().map(|name| (name.as_str(), b"{".as_slice())).collect();
    let outcome = beside_healthy(&files).exits(3).says("5 more files in dump cannot be read");
    assert_eq!(outcome.json()["gaps"].as_array().unwrap().len(), 21);
}

#[cfg(unix)]
#[test]
fn a_link_to_a_folder_is_a_gap_if_it_leads_outside() {
    let folder = Folder::new();
    folder.write("dump/ml/ok.yaml", healthy_pod());
    folder.write("other/pod.json", failed_pod("a", "").to_string());
    std::os::unix::fs::symlink("ml", folder.path("dump/latest")).unwrap();
    folder.nbv("diagnose -f dump").run().exits(0);
    std::os::unix::fs::symlink("../other", folder.path("dump/more")).unwrap();
    folder.nbv("diagnose -f dump").run().exits(3).says("dump/more is a link");
}
