//! Saved input for `-f`: recordings from the lab, and pods made up for one test.

use std::path::PathBuf;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::nbv::{Nbv, Outcome, nbv};
use super::repository;

pub fn recording(name: &str) -> String {
    std::fs::read_to_string(repository("tests/cases/files").join(name)).unwrap()
}

/// The objects and events of a namespace with eleven failures, each of another kind.
pub fn shop() -> Vec<Value> {
    serde_json::from_str::<Value>(&recording("shop.json")).unwrap()["items"].as_array().unwrap().clone()
}

/// As kubectl writes it, with `items` before `kind`.
pub fn list<'a>(items: impl IntoIterator<Item = &'a Value>) -> Value {
    json!({"apiVersion": "v1", "items": items.into_iter().collect::<Vec<_>>(), "kind": "List"})
}

/// A pod in namespace `ml` whose container `main` exited with 1 and left this termination message.
pub fn failed_pod(name: &str, message: &str) -> Value {
    let ended = json!({"terminated": {"exitCode": 1, "reason": "Error", "message": message}});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "ml"},
        "spec": {"nodeName": "node1", "restartPolicy": "Never", "containers": [{"name": "main", "image": "train:1"}]},
        "status": {"phase": "Failed", "containerStatuses": [{"name": "main", "state": ended}]}})
}

/// `nbv diagnose -o json` on this input.
pub fn diagnose(input: impl AsRef<[u8]>) -> Outcome {
    nbv("diagnose -f - -o json").run_with_input(input)
}

/// `NAME CAUSE` for each finding, sorted.
#[track_caller]
pub fn verdicts(outcome: &Outcome) -> Vec<String> {
    let line = |finding: &Value| format!("{} {}", finding["subjects"][0]["name"], finding["cause"]).replace('"', "");
    let mut lines: Vec<String> = outcome.json()["findings"].as_array().unwrap().iter().map(line).collect();
    lines.sort();
    lines
}

/// A scratch folder.
pub struct Folder(pub TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// nbv, started in this folder.
    pub fn nbv(&self, words: &str) -> Nbv {
        let mut command = nbv(words);
        command.0.current_dir(self.0.path());
        command
    }
}

/// Every recorded JSON input in a folder of cases, with a `--log` for each `NAME.CONTAINER.log` beside it.
pub fn cases(folder: &str) -> Vec<Vec<String>> {
    let files = std::fs::read_dir(repository("tests/cases").join(folder)).unwrap();
    let paths: Vec<std::path::PathBuf> = files.map(|file| file.unwrap().path()).collect();
    let paths: Vec<&str> = paths.iter().map(|path| path.to_str().unwrap()).collect();
    let flags = |stem: &str| {
        let log = |path: &&str| {
            Some(format!("--log={}={path}", path.strip_prefix(stem)?.strip_prefix('.')?.strip_suffix(".log")?))
        };
        paths.iter().filter_map(log).chain([format!("--filename={stem}.json")]).collect()
    };
    paths.iter().filter_map(|path| path.strip_suffix(".json")).map(flags).collect()
}
