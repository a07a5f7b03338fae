//! The static binary, its archive and the krew manifest.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{dist, path_from, run, with_failed_pod};
use crate::support::namespace::job;
use crate::support::stage::{QUICKLY, Stage, scripted};
use crate::support::{api, lab, repository};

fn archive() -> PathBuf {
    let mut files = fs::read_dir(dist("")).unwrap().map(|entry| entry.unwrap().path());
    files.find(|file| file.extension().is_some_and(|it| it == "gz")).unwrap()
}

fn unpacked() -> TempDir {
    let folder = TempDir::new().unwrap();
    lab::run(Command::new("tar").arg("-xzf").arg(archive()).current_dir(folder.path()));
    folder
}

/// A root folder with nothing but nbv and a kubeconfig.
fn empty_root(edit: impl Fn(&mut Value)) -> TempDir {
    let root = TempDir::new().unwrap();
    fs::copy(unpacked().path().join("nbv"), root.path().join("nbv")).unwrap();
    let mut config = serde_json::from_str(&api::kubectl("config view --minify --flatten -o json")).unwrap();
    edit(&mut config);
    fs::write(root.path().join("kubeconfig"), config.to_string()).unwrap();
    root
}

fn diagnoses_from(root: &TempDir) {
    let namespace = with_failed_pod();
    let mut chroot = Command::new("/usr/sbin/chroot");
    chroot.env_clear().arg(root.path()).args(["/nbv", "--kubeconfig", "/kubeconfig", "diagnose", "train", "-n"]);
    run(chroot.arg(&namespace.name)).exits(1).says("cannot import xgboost");
}

#[test]
#[ignore = "needs the lab"]
fn the_binary_diagnoses_a_pod_from_an_otherwise_empty_root() {
    diagnoses_from(&empty_root(|_| ()));
}

#[test]
#[ignore = "needs the lab"]
fn a_servers_name_resolves_without_the_machines_own_modules() {
    let name = "kubernetes.default.svc";
    let root = empty_root(|config| config["clusters"][0]["cluster"]["server"] = json!(format!("https://{name}:6443")));
    fs::create_dir(root.path().join("etc")).unwrap();
    fs::write(root.path().join("etc/hosts"), format!("{} {name}\n", lab::NODE_IP)).unwrap();
    fs::write(root.path().join("etc/nsswitch.conf"), "hosts: myhostname resolve\n").unwrap();
    diagnoses_from(&root);
}

#[test]
#[ignore = "needs the lab"]
fn the_binary_has_no_symbols_and_no_path_of_the_machine_that_built_it() {
    let sections = lab::run(Command::new("readelf").arg("--sections").arg(dist("bin/nbv")));
    assert!(sections.contains(".text") && !sections.contains(".symtab") && !sections.contains(".interp"), "{sections}");
    let bytes = fs::read(dist("bin/nbv")).unwrap();
    for path in [env!("CARGO_MANIFEST_DIR"), "/.cargo/"] {
        assert_eq!(memchr::memmem::find(&bytes, path.as_bytes()), None, "{path}");
    }
}

/// Takes krew's steps: it picks a platform, checks the sum, unpacks files and folders, and links `bin`.
#[test]
#[ignore = "needs the lab"]
fn the_krew_manifest_installs_the_archive_as_kubectl_nbv() {
    let mut krew = Command::new(repository("release/krew"));
    krew.args(["https://example.com/nbv", "https://example.com/nbv/download/"]).arg(archive());
    let manifest: Value = serde_saphyr::from_str(&lab::run(&mut krew)).unwrap();
    let platform = &manifest["spec"]["platforms"][0];
    let sum = lab::run(Command::new("sha256sum").arg(archive()));
    assert_eq!(manifest["spec"]["version"], concat!("v", env!("CARGO_PKG_VERSION")));
    assert_eq!(platform["selector"]["matchLabels"]["os"], "linux");
    assert_eq!(platform["sha256"], sum[..64]);
    assert_eq!(
        platform["uri"],
        format!("https://example.com/nbv/download/{}", archive().file_name().unwrap().display())
    );
    let entries = lab::run(Command::new("tar").arg("-tvzf").arg(archive()));
    assert!(entries.lines().all(|entry| entry.starts_with(['-', 'd'])) && entries.contains(" LICENSE"), "{entries}");

    let (files, bin, namespace) = (unpacked(), TempDir::new().unwrap(), with_failed_pod());
    let program = files.path().join(platform["bin"].as_str().unwrap());
    std::os::unix::fs::symlink(program, bin.path().join("kubectl-nbv")).unwrap();
    let kubectl = |words: &[&str]| {
        let mut kubectl = Command::new("kubectl");
        run(kubectl.env_clear().env("PATH", path_from(bin.path())).env("KUBECONFIG", api::kubeconfig()).args(words))
    };
    kubectl(&["nbv", "diagnose", "pod", "train", "-n", &namespace.name]).exits(1).says("cannot import xgboost");
    kubectl(&["nbv", "--help"]).exits(0).says("Usage: kubectl nbv");
}

#[test]
fn a_krew_manifest_is_of_one_version_and_names_each_systems_program() {
    let folder = TempDir::new().unwrap();
    let krew = |names: &[&str]| {
        let files = names.iter().map(|name| folder.path().join(name));
        let files = files.inspect(|file| fs::write(file, "").unwrap());
        run(Command::new(repository("release/krew")).args(["https://example.com", "https://example.com"]).args(files))
    };
    let outcome = krew(&["nbv-1.0.0-rc.1-darwin-arm64.tar.gz", "nbv-1.0.0-rc.1-windows-amd64.tar.gz"]).exits(0);
    let spec = &serde_saphyr::from_str::<Value>(&outcome.stdout).unwrap()["spec"];
    assert_eq!(spec["version"], "v1.0.0-rc.1");
    assert_eq!(spec["platforms"][0]["selector"]["matchLabels"], json!({"os": "darwin", "arch": "arm64"}));
    assert_eq!([&spec["platforms"][0]["bin"], &spec["platforms"][1]["bin"]], ["nbv", "nbv.exe"]);
    krew(&["nbv-1.0.0-linux-amd64.tar.gz", "nbv-1.0.1-linux-arm64.tar.gz"]).exits(1).says("is not of version 1.0.0");
    krew(&["nbv.zip"]).exits(1).says("is not named as");
}

#[test]
#[ignore = "needs the lab"]
fn a_wait_and_a_recovery_fit_in_the_stack_that_windows_gives_a_program() {
    let stage = Stage::new();
    stage.fail(&job("train", scripted("train", "evicted succeeded")));
    let line = format!("ulimit -s 1024; exec \"$0\" diagnose job/train --wait --fix -n {} {QUICKLY}", stage.name);
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &line]).arg(dist("bin/nbv")).env_clear().env("KUBECONFIG", api::kubeconfig());
    run(shell.env("XDG_STATE_HOME", stage.folder.path())).exits(0).says("recovered");
}
