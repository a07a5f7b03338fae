//! Each limit in docs/limits.md, with nbv's memory capped.

use std::fs::File;
use std::io::{BufWriter, Seek, SeekFrom, Write};
use std::process::{Command, Stdio};

use serde_json::json;

use crate::support::nbv::Outcome;
use crate::support::saved::{Folder, failed_pod, list, shop};

const MIB: usize = 1024 * 1024;
const ERROR: &str = "ModuleNotFoundError: No module named 'xgboost'\n";

/// An allocation that takes nbv's heap past `mebibytes` aborts it.
fn capped(mebibytes: usize, folder: &Folder, words: &str) -> Outcome {
    let mut shell = Command::new("/bin/sh");
    shell.arg("-c").arg(format!("ulimit -d {} && exec \"$0\" diagnose {words}", mebibytes * 1024));
    shell.arg(env!("CARGO_BIN_EXE_nbv")).env_clear().current_dir(folder.0.path());
    Outcome::of(shell.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
}

fn on_input(mebibytes: usize, input: impl AsRef<[u8]>) -> Outcome {
    let folder = Folder::new();
    folder.write("input", input);
    capped(mebibytes, &folder, "-f input")
}

/// The log starts with `zeros` bytes that take no room on disk.
fn on_log(zeros: u64, end: impl AsRef<[u8]>) -> Outcome {
    let folder = Folder::new();
    folder.write("pod.json", failed_pod("a", "").to_string());
    let mut log = File::create(folder.path("log")).unwrap();
    log.seek(SeekFrom::Start(zeros)).unwrap();
    log.write_all(end.as_ref()).unwrap();
    capped(64, &folder, "-f pod.json --log main=log")
}

#[test]
fn a_dump_is_read_in_less_memory_than_its_size() {
    const SIZE: usize = 40;
    let pod = shop().into_iter().find(|item| item["metadata"]["name"] == "fine").unwrap();
    let pod = format!("{pod:#}");
    let pods = (0..SIZE * MIB / pod.len()).map(|number| pod.replace("\"fine\"", &format!("\"fine-{number}\"")));
    let pods: Vec<String> = pods.chain([failed_pod("last", ERROR).to_string()]).collect();
    on_input(SIZE, format!(r#"{{"items":[{}],"kind":"List"}}"#, pods.join(","))).exits(1).says("pod ml/last");
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let folder = Folder::new();
    File::create(folder.path("input")).unwrap().set_len(5 << 30).unwrap();
    capped(64, &folder, "-f input").exits(3).says("input is past the limit of 4096 MiB for a file");
}

#[test]
fn an_object_or_a_line_past_the_limit_is_refused() {
    let pod = |size| {
        list([&failed_pod("a", ERROR), &json!({"kind": "ConfigMap", "data": {"a": "x".repeat(size)}})]).to_string()
    };
    on_input(128, pod(15 * MIB)).exits(1);
    on_input(128, pod(17 * MIB)).exits(3).says("past the limit of 16 MiB for one object");
    on_input(64, "x".repeat(80 * MIB)).exits(3).says("past the limit of 4 MiB for one line");
}

#[test]
fn a_yaml_document_past_the_limit_is_refused() {
    let folder = Folder::new();
    let mut file = BufWriter::new(File::create(folder.path("input")).unwrap());
    let line = format!("- {}\n", "x".repeat(MIB));
    std::iter::once("items:\n").chain([line.as_str(); 257]).for_each(|text| file.write_all(text.as_bytes()).unwrap());
    drop(file);
    capped(600, &folder, "-f input").exits(3).says("past the limit of 256 MiB for one YAML document");
}

#[test]
fn deep_nesting_is_refused_without_a_crash() {
    let nested = format!("{}{}", "[".repeat(200_000), "]".repeat(200_000));
    on_input(64, format!(r#"{{"apiVersion":"batch/v1","kind":"Job","spec":{nested}}}"#))
        .exits(3)
        .says("recursion limit");
    on_input(64, format!("kind: Job\nspec: {nested}\n")).exits(3).says("it may nest 64 deep");
    let stairs: String = (1..100).map(|depth| format!("{:depth$}a:\n", "")).collect();
    on_input(64, format!("kind: Job\nspec:\n{stairs}")).exits(3).says("it may nest 64 deep");
}

#[test]
fn yaml_aliases_work_but_cannot_explode() {
    let pod = format!("kind: List\nmetadata: {{first: &pod {}}}\nitems: [*pod]\n", failed_pod("a", ERROR));
    on_input(64, pod).exits(1);
    let doubling: String = (1..40).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1)).collect();
    on_input(256, format!("kind: Job\na0: &a0 [x]\n{doubling}")).exits(3).says("past a limit for YAML");
    let repeating = format!("kind: Job\na: &a {}\nb: [{}]\n", "x".repeat(MIB), ["*a"; 2000].join(","));
    on_input(256, repeating).exits(3).says("past a limit for YAML");
}

#[test]
fn a_file_of_broken_documents_is_refused() {
    let with_broken = |count| format!("{}\n{}", failed_pod("a", ERROR), "{\"kind\" 1}\n".repeat(count));
    on_input(64, with_broken(20)).exits(1);
    on_input(64, with_broken(21)).exits(3).says("is not valid JSON at line 2");
}

#[test]
fn a_folder_that_is_too_deep_or_circular_ends() {
    let folder = Folder::new();
    folder.write("dump/pod.json", failed_pod("a", ERROR).to_string());
    folder.write(&format!("dump/{}pod.json", "d/".repeat(20)), "");
    #[cfg(unix)]
    std::os::unix::fs::symlink(folder.path("dump"), folder.path("dump/circle")).unwrap();
    capped(64, &folder, "-f dump").exits(1).says("nested too deeply");
}

#[test]
fn only_the_end_of_a_gigabyte_log_is_read() {
    on_log(1 << 30, format!("\n{ERROR}")).exits(1).says("cannot import xgboost");
}

#[test]
fn a_binary_log_is_quoted_without_its_control_bytes() {
    let mut random = fastrand::Rng::with_seed(1);
    let outcome = on_log(0, std::iter::repeat_with(|| random.u8(..)).take(3 * MIB).collect::<Vec<u8>>()).exits(1);
    assert!(
        outcome.stdout.len() < 8192 && !outcome.stdout.contains(|c: char| c.is_control() && c != '\n'),
        "{outcome}"
    );
}

#[test]
fn a_long_line_of_a_log_loses_its_middle() {
    let folder = Folder::new();
    folder.write("pod.json", failed_pod("a", "").to_string());
    folder.write("log", format!("ValueError: first {}last\n", "word ".repeat(20_000)));
    let saved = folder
        .nbv("snapshot -f pod.json --log main=log")
        .run()
        .says("ValueError: first")
        .says("bytes cut]")
        .says("word last");
    assert!(saved.stdout.len() < 20_000);
}
