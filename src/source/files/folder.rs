//! Walks a folder, such as one that `oc adm must-gather` or `kubectl cluster-info dump` wrote.

use std::fs;
use std::path::{Path, PathBuf};

use super::collection::Collection;
use super::error::ReadError;
use super::{limits, tail};
use crate::snapshot::{LogSource, LogTail};

const DATA_EXTENSIONS: [&str; 5] = ["json", "jsonl", "ndjson", "yaml", "yml"];
const TEXT_EXTENSIONS: [&str; 3] = ["txt", "md", "describe"];

pub fn read(folder: &Path, collection: &mut Collection) -> Result<(), ReadError> {
    let seen_before = collection.seen();
    let has_gap = walk(folder, 0, collection)?;
    if collection.seen() == seen_before && !has_gap { Err(ReadError::NoObjects) } else { Ok(()) }
}

/// A file that cannot be read is a gap. Returns whether there was one.
fn walk(folder: &Path, depth: usize, collection: &mut Collection) -> Result<bool, ReadError> {
    let mut paths =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<PathBuf>, ReadError>>()?;
    paths.sort();
    let mut has_gap = false;
    for path in paths.iter().filter(|path| !name(path, 0).starts_with('.')) {
        let outcome = match path.is_dir() {
            // A link could lead in a circle.
            true if path.is_symlink() => continue,
            true if depth == limits::FOLDER_DEPTH => Err(std::io::Error::other("it is nested too deeply").into()),
            true => walk(path, depth + 1, collection).map(|below| has_gap |= below),
            false => read_entry(path, collection),
        };
        if let Err(error) = outcome {
            has_gap = true;
            collection.start_file(path.display().to_string());
            collection.add_unreadable(&error);
        }
    }
    Ok(has_gap)
}

fn read_entry(path: &Path, collection: &mut Collection) -> Result<(), ReadError> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_data = DATA_EXTENSIONS.contains(&extension.as_str());
    // A pipe would wait for ever.
    if path.exists() && !path.is_file() {
        return Ok(());
    }
    if let Some(source) = gathered_source(path) {
        let log = LogTail { source, ..tail::read_file(path)? };
        collection.add_log(log);
    } else if is_data || TEXT_EXTENSIONS.contains(&extension.as_str()) {
        match super::read(path, collection) {
            Err(ReadError::NoObjects) => {}
            Err(error) if is_data || matches!(error, ReadError::Io(_) | ReadError::Binary) => return Err(error),
            _ => {}
        }
    }
    Ok(())
}

/// must-gather writes `namespaces/NAMESPACE/pods/POD/CONTAINER/CONTAINER/logs/{current,previous}.log`.
fn gathered_source(path: &Path) -> Option<LogSource> {
    let previous = match name(path, 0) {
        "current.log" => false,
        "previous.log" => true,
        _ => return None,
    };
    let path = std::path::absolute(path).ok()?;
    let part = |up: usize| name(&path, up).to_owned();
    (part(1) == "logs" && part(5) == "pods").then(|| LogSource {
        namespace: part(6),
        pod: part(4),
        container: part(2),
        previous,
    })
}

/// The name of the file, or of the folder that many levels above it.
fn name(path: &Path, up: usize) -> &str {
    path.iter().nth_back(up).and_then(|name| name.to_str()).unwrap_or_default()
}
