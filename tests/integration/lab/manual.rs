//! Follows the parts of the manual that need a cluster, as a reader would.

use std::fs::{self, File};

use regex::Regex;

use crate::offline::manual::{Block, agrees, held_by};
use crate::support::namespace::Namespace;
use crate::support::{lab, repository};

/// What differs from one run to the next.
const VARYING: [&str; 5] = [
    r"\b(\d+(\.\d+)?(ms|s|m))+\b",
    r"(?m)^ +\d+:\d\d ",
    r"\(uid\s+[0-9a-f]{8}\)",
    r"\(context\s+\S+,",
    r"\S+/nbv/journal/\S+",
];

/// Runs each block below `<!-- held by TEST -->`, in order, with `namespace` in place of the one that `-n` names.
///
/// An `sh` block has kubectl commands. A `console` block has both of nbv's streams, in the order of a terminal.
pub fn follow(test: &str, namespace: &Namespace) {
    copy_manifests(namespace);
    for block in held_by(test) {
        if block.language == "console" {
            compare(&block, namespace);
        } else {
            block.text.lines().for_each(|line| kubectl(line, namespace));
        }
    }
}

/// The lab cannot reach Docker Hub.
fn copy_manifests(namespace: &Namespace) {
    let copies = namespace.folder.path().join("examples");
    fs::create_dir_all(&copies).unwrap();
    for entry in fs::read_dir(repository("examples")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|it| it == "yaml") {
            let manifest = fs::read_to_string(&path).unwrap().replace("busybox:1.36", &lab::image("busybox"));
            fs::write(copies.join(path.file_name().unwrap()), manifest).unwrap();
        }
    }
}

/// The command without its `-n NAME`, and that name.
fn split_namespace(command: &str) -> (String, &str) {
    let (before, after) = command.split_once(" -n ").unwrap_or_else(|| panic!("`{command}` needs -n"));
    let (name, rest) = after.split_once(' ').unwrap_or((after, ""));
    (format!("{before} {rest}"), name)
}

fn kubectl(line: &str, namespace: &Namespace) {
    let words = line.strip_prefix("kubectl ").unwrap_or_else(|| panic!("`{line}` is no kubectl command"));
    if !words.starts_with("create namespace ") {
        let copies = format!("{}/examples/", namespace.folder.path().display());
        namespace.kubectl(&split_namespace(words).0.replace("examples/", &copies));
    }
}

fn compare(block: &Block, namespace: &Namespace) {
    let (words, shown) = block.example();
    let (mut words, shown_namespace) = split_namespace(words);
    if words.starts_with("check ") {
        // The lab's registry has no certificate.
        words.push_str(" --insecure-registry");
    }
    let path = namespace.folder.path().join("terminal.txt");
    let terminal = File::create(&path).unwrap();
    let mut command = namespace.nbv(&words);
    command.0.current_dir(namespace.folder.path()).stdout(terminal.try_clone().unwrap()).stderr(terminal);
    command.run();
    let printed = fs::read_to_string(&path).unwrap().replace(&namespace.name, shown_namespace);

    // By words, because the length of the namespace's name decides where lines wrap.
    let varying = Regex::new(&VARYING.join("|")).unwrap();
    let (wanted, found) = (varying.replace_all(shown, " _ "), varying.replace_all(&printed, " _ "));
    let wanted: Vec<&str> = wanted.split_whitespace().collect();
    let found: Vec<&str> = found.split_whitespace().collect();
    assert!(agrees(&wanted, &found), "{} prints something else:\n{printed}", block.place);
}

#[test]
#[ignore = "needs the lab"]
fn the_readme_checks_a_manifest() {
    follow("the_readme_checks_a_manifest", &Namespace::new());
}

#[test]
#[ignore = "needs the lab"]
fn the_readme_recovers_a_pod() {
    let namespace = Namespace::new();
    follow("the_readme_recovers_a_pod", &namespace);
    assert_eq!(namespace.get("v1", "Pod", "load-data").unwrap()["status"]["phase"], "Succeeded");
}

#[test]
#[ignore = "needs the lab"]
fn the_page_on_check_finds_a_wrong_port() {
    follow("the_page_on_check_finds_a_wrong_port", &Namespace::new());
}
