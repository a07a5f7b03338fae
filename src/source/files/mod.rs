//! Turns what users saved or pasted into `ClusterData`. Nothing here judges it.

mod api_groups;
mod archive;
mod arguments;
mod clean;
mod collection;
mod contents;
mod cut;
mod describe;
mod duplicates;
mod entry;
mod error;
mod folder;
mod fragments;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod input;
mod item;
mod json;
mod lean;
mod limits;
mod log_flag;
pub mod manifests;
mod noise;
mod python;
mod scan;
mod section;
mod snapshot_file;
mod spare_pods;
mod tail;
mod transcript;
mod yaml;

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use collection::Collection;
use contents::Contents;
use error::ReadError;
use input::{TextReader, decoded};
use log_flag::LogFlag;
pub use snapshot_file::write as write_snapshot;

use crate::failure::Failure;
use crate::gang::schedulers;
use crate::k8s::Object;
use crate::snapshot::{ClusterData, Selection};
use crate::source::{naming, spelling};
use crate::{text, workloads};

const STDIN: &str = "-";

/// Reads files, folders, archives and `-`, with the logs given as `[POD/]CONTAINER=FILE`. Nothing is redacted yet.
pub fn load(paths: &[PathBuf], logs: &[String], selection: Selection) -> Result<ClusterData, Failure> {
    let logs = logs.iter().map(|flag| LogFlag::parse(flag)).collect::<Result<Vec<_>, _>>()?;
    let all_paths = paths.iter().map(PathBuf::as_path).chain(logs.iter().map(|log| log.path));
    if all_paths.filter(|path| *path == Path::new(STDIN)).count() > 1 {
        return Err(Failure::usage("standard input can only be read once", "pass - to one -f or --log only"));
    }
    let mut collection = Collection::default();
    for path in paths {
        let mut contents = Contents::new(path, &mut collection);
        let outcome = read(path, &mut contents);
        contents.finish(outcome).map_err(|error| error.in_file(&name_of(path)))?;
    }
    collection.has_more_logs = !logs.is_empty();
    let mut data = collection.finish(selection);
    let word = spelling::lone_word(&data.selection);
    if let Err(failure) = spelling::resolve_in_objects(&mut data.selection, &data.objects) {
        let word = word.filter(|_| data.selection.targets.is_empty()).ok_or(failure)?;
        let found = naming::in_data(&data, word).map_err(|failure| spelling::neither_kind_nor_name(word, failure))?;
        data.selection.targets = vec![found.target()];
    }
    if holds_nothing(&data) && !data.coverage.skipped.is_empty() {
        return Err(Failure::cannot_check(
            format!(
                "found no sign of failure, and no whole object: {}",
                Vec::from_iter(data.coverage.skipped.iter().take(3).map(|it| it.what.as_str())).join("; ")
            ),
            "to show that it is healthy, save it with `kubectl get pods,events -o json` or `kubectl describe pod`",
        ));
    }
    if holds_nothing(&data) {
        let names = text::some_of(paths.iter().map(|path| name_of(path)), 3);
        return Err(Failure::cannot_check(
            format!("there is no pod, workload or event in {names}"),
            "check the namespace that it was saved from: `kubectl get pods,events -n NAMESPACE -o json`",
        ));
    }
    for log in logs {
        log.attach(&mut data)?;
    }
    Ok(data)
}

fn read(path: &Path, contents: &mut Contents) -> Result<(), ReadError> {
    if path == Path::new(STDIN) {
        return archive::read_stream(path, &mut standard_input(), contents);
    }
    if path.is_dir() {
        return folder::read(path, contents);
    }
    let file = File::open(path)?;
    limits::FILE.check(file.metadata()?.len())?;
    archive::read_file(path, file, contents)
}

fn standard_input() -> io::StdinLock<'static> {
    if io::stdin().is_terminal() {
        eprintln!("Reading standard input; end it with Ctrl-D.");
    }
    io::stdin().lock()
}

/// Reads one file that is not packed.
fn read_text(name: String, content: &mut dyn Read, collection: &mut Collection) -> Result<(), ReadError> {
    collection.start_file(name);
    scan::read(TextReader::new(decoded(content)), collection)?;
    collection.finish_file()
}

fn holds_nothing(data: &ClusterData) -> bool {
    let is_judged = |object: &Object| workloads::is_judged(object, !data.selection.targets.is_empty());
    let is_of_gang = |object: &Object| schedulers::reads(object.kind());
    let has_object = data
        .objects
        .iter()
        .any(|object| is_judged(object) || is_of_gang(object) || workloads::is_used_by_pods(object.kind()));
    let has_events = !data.events.is_empty() && data.coverage.skipped.is_empty();
    let has_other = has_events || !(data.pods.is_empty() && data.nodes.is_empty());
    !has_object
        && !has_other
        && data.coverage.fragments.is_empty()
        && data.gaps.is_empty()
        && !data.coverage.from_cluster
}

fn name_of(path: &Path) -> String {
    if path == Path::new(STDIN) { "standard input".to_owned() } else { path.display().to_string() }
}
