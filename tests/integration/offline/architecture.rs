//! The one-way flow that `docs/architecture.md` promises.

use std::path::{Path, PathBuf};

use crate::support::repository;

const PURE: [&str; 7] = ["model", "snapshot", "diagnose", "gang", "strategy", "recovery", "wait/outlook.rs"];
const IMPURE: [&str; 9] = [
    "crate::cluster",
    "crate::gather",
    "crate::files",
    "crate::cli",
    "tokio::",
    "kube::",
    "std::fs",
    "std::env",
    "::now()",
];

fn sources(path: &Path) -> Vec<PathBuf> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

#[test]
fn analysis_touches_no_client_file_or_clock() {
    for file in PURE.iter().flat_map(|part| sources(&repository("src").join(part))) {
        let source = std::fs::read_to_string(&file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        let is_test = file
            .strip_prefix(repository("src"))
            .unwrap()
            .components()
            .any(|part| part.as_os_str().to_string_lossy().contains("tests"));
        let is_test = is_test || file.ends_with("benchmark.rs");
        let code = source.split("#[cfg(test)]\nmod tests {").next().filter(|_| !is_test).unwrap_or_default();
        for name in IMPURE {
            assert!(!code.contains(name), "{} uses {name}", file.display());
        }
    }
}

#[test]
fn a_recovery_gets_its_terminal_signals_and_environment_from_the_front_end() {
    let files = ["src/execute", "src/app/recover.rs"].into_iter().flat_map(|part| sources(&repository(part)));
    for file in files {
        let source = std::fs::read_to_string(&file).unwrap();
        for name in ["std::env", "stdin", "stdout", "stderr", "print", "tokio::signal", "clap", "crate::cli"] {
            let is_used = source
                .split(|c: char| !c.is_alphanumeric() && c != ':')
                .any(|word| word.contains(name) && word != "printed");
            assert!(!is_used, "{} uses {name}", file.display());
        }
    }
}
