//! Installs through cargo. They are not optimised, which would take many times as long and prove no more.

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use super::{run, target, with_failed_pod};
use crate::support::{api, lab, repository};

/// `source` are the arguments that say where nbv comes from.
fn installs_and_diagnoses(source: &[&str], cargo_target: &Path) {
    let root = TempDir::new().unwrap();
    let mut install = Command::new(env!("CARGO"));
    install.args(["install", "--locked", "--debug"]).args(source).arg("--root").arg(root.path());
    lab::run(install.arg("--target-dir").arg(cargo_target).current_dir(root.path()));

    let namespace = with_failed_pod();
    let mut nbv = Command::new(root.path().join("bin/nbv"));
    nbv.env_clear().env("KUBECONFIG", api::kubeconfig()).args(["diagnose", "train", "-n", &namespace.name]);
    run(&mut nbv).exits(1).says("cannot import xgboost");
}

/// One test, since the two share their dependencies' builds.
#[test]
#[ignore = "needs the lab"]
fn nbv_installs_from_its_package_and_from_a_git_url() {
    let (cargo_target, sources) = (target().join("installs"), TempDir::new().unwrap());
    let mut package = Command::new(env!("CARGO"));
    package.args(["package", "--locked", "--no-verify", "--allow-dirty", "--target-dir"]).arg(&cargo_target);
    lab::run(package.current_dir(repository("")));
    let name = concat!("nbv-", env!("CARGO_PKG_VERSION"));
    let packed = cargo_target.join(format!("package/{name}.crate"));
    lab::run(Command::new("tar").arg("-xzf").arg(packed).current_dir(sources.path()));

    installs_and_diagnoses(&["--path", sources.path().join(name).to_str().unwrap()], &cargo_target);
    let url = format!("file://{}", env!("CARGO_MANIFEST_DIR"));
    installs_and_diagnoses(&["--git", &url, "nbv"], &cargo_target);
}
