//! The ways to install nbv, and the recipes of `docs/ci.md`, with what `release/build` made.

mod archive;
mod cargo;
mod image;
mod recipes;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::support::namespace::{Namespace, pod, pod_spec};
use crate::support::nbv::Outcome;

const NO_MODULE: &str = "echo \"ModuleNotFoundError: No module named 'xgboost'\"; exit 1";

fn target() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap()
}

fn dist(path: &str) -> PathBuf {
    assert!(target().join("dist/bin/nbv").exists(), "run release/build first");
    target().join("dist").join(path)
}

/// A namespace whose pod `train` has failed for lack of xgboost.
fn with_failed_pod() -> Namespace {
    let namespace = Namespace::new();
    namespace.create(&pod("train", pod_spec(NO_MODULE)));
    namespace.wait_for_phase("train", "Failed");
    namespace
}

fn run(command: &mut Command) -> Outcome {
    Outcome::of(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
}

/// The tests' own PATH, after `folder`.
fn path_from(folder: &Path) -> String {
    format!("{}:{}", folder.display(), std::env::var("PATH").unwrap())
}
