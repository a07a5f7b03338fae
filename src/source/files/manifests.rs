//! Reads manifests as kubectl does, and keeps the line of each field.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::error::ReadError;
use super::input::decoded;
use super::{STDIN, entry, limits, name_of, standard_input, yaml};
use crate::check::{Document, Lines};
use crate::failure::Failure;
use crate::kubectl::quote;
use crate::snapshot::Gap;
use crate::text::some_of;

/// A file whose folder must be rendered first, and the command that does it.
const SOURCES: [(&str, &str); 4] = [
    ("kustomization.yaml", "kustomize build"),
    ("kustomization.yml", "kustomize build"),
    ("Kustomization", "kustomize build"),
    ("Chart.yaml", "helm template"),
];

#[derive(Default)]
pub struct Manifests {
    pub documents: Vec<Document>,
    /// For what is no object.
    pub gaps: Vec<Gap>,
}

pub fn load(paths: &[PathBuf]) -> Result<Manifests, Failure> {
    if paths.iter().filter(|path| *path == Path::new(STDIN)).count() > 1 {
        return Err(Failure::usage("standard input can only be read once", "pass - to one -f only"));
    }
    let mut manifests = Manifests::default();
    paths.iter().try_for_each(|path| manifests.add(path, 0))?;
    if manifests.documents.is_empty() {
        return Err(Failure::cannot_check(
            format!("there is no Kubernetes object in {}", some_of(paths.iter().map(|path| name_of(path)), 3)),
            "pass what you would give to `kubectl apply -f`; if a command prints it, check that the command succeeded",
        ));
    }
    Ok(manifests)
}

impl Manifests {
    fn add(&mut self, path: &Path, depth: usize) -> Result<(), Failure> {
        let name = name_of(path);
        if !path.is_dir() || path == Path::new(STDIN) {
            let text = read(path).map_err(|error| failure(error, &name, ""))?;
            return self.add_text(path, &text);
        }
        if let Some((_, command)) = SOURCES.iter().find(|(file, _)| path.join(file).exists()) {
            let next_step = format!("render it first: {command} {} | nbv check -f -", quote(&name));
            return Err(Failure::usage(format!("{name} holds the sources of manifests, not the manifests"), next_step));
        }
        let entries = fs::read_dir(path).and_then(|entries| entries.map(|it| Ok(it?.path())).collect());
        let mut entries: Vec<PathBuf> = entries.map_err(|error| ReadError::Io(error).in_file(&name))?;
        entries.retain(|entry| !entry.file_name().is_some_and(|name| entry::is_hidden(&name.to_string_lossy())));
        entries.sort();
        for entry in entries {
            let is_manifest = entry.extension().is_some_and(|it| ["yaml", "yml", "json"].iter().any(|end| it == *end));
            if entry.is_dir() && (entry.is_symlink() || depth == limits::FOLDER_DEPTH) {
                let what = format!("{} is a link or is nested too deeply, and was not read", entry.display());
                self.gaps.push(Gap::new(what, "the manifests in it").affecting_verdict());
            } else if entry.is_dir() || is_manifest && (entry.is_file() || !entry.exists()) {
                self.add(&entry, depth + 1)?;
            }
        }
        Ok(())
    }

    pub fn add_text(&mut self, path: &Path, text: &str) -> Result<(), Failure> {
        let name = name_of(path);
        let parsed = Lines::parse(text, yaml::options_of_kubectl(text));
        let mut due = parsed.map_err(|error| failure(yaml::error_at(1, &error), &name, text))?;
        let comments =
            text.lines().zip(1..).filter(|(line, _)| line.starts_with("# Source: ") || line.starts_with("---"));
        let templates: Vec<(usize, Option<&str>)> =
            comments.map(|(line, at)| (at, line.strip_prefix("# Source: "))).collect();
        due.reverse();
        while let Some((mut json, lines)) = due.pop() {
            let (line, has) = (lines.line, |key: &str| json[key].as_str().is_some_and(|it| !it.is_empty()));
            let lacking = ["apiVersion", "kind"].into_iter().find(|key| !has(key));
            let is_meant = ["apiVersion", "kind", "metadata", "spec"].iter().any(|key| !json[key].is_null());
            let is_list =
                json["kind"].as_str().is_some_and(|kind| kind.ends_with("List")) && json.get("items").is_some();
            if is_list {
                let items = if let Value::Array(items) = json["items"].take() { items } else { Vec::new() };
                due.extend(items.into_iter().zip(lines.into_items()).collect::<Vec<_>>().into_iter().rev());
            } else if let Some(key) = lacking.filter(|_| is_meant) {
                return Err(Failure::cannot_check(
                    format!("{name} has an object without {key} at line {line}"),
                    "add it, or correct its spelling or its indentation",
                ));
            } else if is_meant {
                let template = templates[..templates.partition_point(|(at, _)| *at <= line)].last().and_then(|it| it.1);
                let file = (path != Path::new(STDIN)).then(|| name.clone());
                self.documents.push(Document { file, template: template.map(str::to_owned), json, lines });
            } else if !json.is_null() {
                let what = format!("{name} has something other than a Kubernetes object at line {line}");
                self.gaps.push(Gap::new(what, "whether kubectl would stop at it"));
            }
            if self.documents.len() > limits::MANIFEST_OBJECTS {
                let message = format!("the input is past the limit of {} objects", limits::MANIFEST_OBJECTS);
                return Err(Failure::cannot_check(message, "check it in parts"));
            }
        }
        Ok(())
    }
}

fn read(path: &Path) -> Result<String, ReadError> {
    let source: Box<dyn Read> =
        if path == Path::new(STDIN) { Box::new(standard_input()) } else { Box::new(File::open(path)?) };
    let mut text = String::new();
    let length = decoded(source).take(limits::MANIFESTS.bytes + 1).read_to_string(&mut text);
    let length =
        length.map_err(|it| if it.kind() == io::ErrorKind::InvalidData { ReadError::Binary } else { it.into() })?;
    limits::MANIFESTS.check(length as u64)?;
    if text.contains('\0') { Err(ReadError::Binary) } else { Ok(text) }
}

/// The usual next steps are for saved objects.
fn failure(error: ReadError, name: &str, text: &str) -> Failure {
    let next_step = match &error {
        ReadError::Malformed { .. } if text.contains("{{") => {
            "if it is a template, render it first; or repair that line"
        }
        ReadError::Malformed { .. } if text.trim_start().starts_with("```") => "remove the Markdown fence around it",
        ReadError::Malformed { line, .. } if text.lines().take(*line).any(|it| it.contains('\u{a0}')) => {
            "replace its no-break spaces, as from a web page, with plain ones"
        }
        ReadError::Malformed { .. } => "repair that line",
        ReadError::Binary => "save it as UTF-8, and unpack it if it is an archive",
        ReadError::TooLarge(_) | ReadError::TooComplex { .. } => "check it in parts",
        _ => return error.in_file(name),
    };
    Failure::cannot_check(format!("{name} {error}"), next_step)
}
