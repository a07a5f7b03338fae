//! Reads the files that one `-f` leads to, and accounts for those that it does not read.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;

use super::archive::{self, UntilDamage, Visitor};
use super::collection::Collection;
use super::entry::{self, Role};
use super::error::ReadError;
use super::input::decoded;
use super::limits::{self, Limit};
use super::{clean, tail};
use crate::snapshot::{Gap, LogSource, LogTail};
use crate::text::count;

/// How many unreadable files get a gap of their own.
const MOST_GAPS: usize = 20;
const NAMES_SHOWN: usize = 3;

pub struct Contents<'a> {
    /// What the user named.
    root: &'a Path,
    collection: &'a mut Collection,
    seen_before: usize,
    /// Files that could hide a failure, each with why it was not read.
    unreadable: FirstFew<MOST_GAPS>,
    /// Files that show no sign of one.
    skipped: FirstFew<NAMES_SHOWN>,
    log_bytes: u64,
    log_limit: Limit,
}

/// Keeps the first in sorted order, so that the order of an archive's entries does not show.
#[derive(Default)]
struct FirstFew<const N: usize> {
    first: BTreeSet<String>,
    others: usize,
}

impl<const N: usize> FirstFew<N> {
    fn add(&mut self, text: String) {
        self.first.insert(text);
        if self.first.len() > N {
            self.first.pop_last();
            self.others += 1;
        }
    }
}

impl<'a> Contents<'a> {
    pub fn new(root: &'a Path, collection: &'a mut Collection) -> Self {
        let (unreadable, skipped) = Default::default();
        Self {
            root,
            seen_before: collection.seen(),
            collection,
            unreadable,
            skipped,
            log_bytes: 0,
            log_limit: limits::GATHERED_LOGS,
        }
    }

    pub fn skip(&mut self, path: &Path) {
        self.skipped.add(path.strip_prefix(self.root).unwrap_or(path).display().to_string());
    }

    pub fn add_log(&mut self, source: LogSource, log: LogTail) {
        self.log_bytes += log.text.len() as u64;
        self.collection.add_log(LogTail { source, ..log });
    }

    /// `outcome` is how the reading of `root` itself ended. What an archive held before its damage still counts.
    pub fn finish(mut self, outcome: Result<(), ReadError>) -> Result<(), ReadError> {
        let has_objects = self.collection.seen() > self.seen_before;
        match outcome {
            Err(error @ ReadError::Damaged) if has_objects => self.problem(self.root, error),
            Err(error) => return Err(error),
            Ok(()) if !has_objects && self.unreadable.first.is_empty() => {
                return Err(ReadError::NoObjects);
            }
            Ok(()) => {}
        }
        let root = super::name_of(self.root);
        let FirstFew { first, others } = self.unreadable;
        let rest = (others > 0).then(|| format!("{} in {root} cannot be read", count(others, "more file")));
        for what in first.into_iter().chain(rest) {
            self.collection.add_gap(Gap::new(what, "any failure that it records").affecting_verdict());
        }
        let FirstFew { first, others } = self.skipped;
        if !first.is_empty() {
            let (files, names) = (count(first.len() + others, "file"), Vec::from_iter(first).join(", "));
            let more = if others > 0 { format!(" and {others} more") } else { String::new() };
            let what = format!("skipped {files} in {root} with no sign of a Kubernetes object: {names}{more}");
            self.collection.add_gap(Gap::new(what, "whatever else is there; a log goes to --log CONTAINER=FILE"));
        }
        Ok(())
    }

    fn name_of(&self, path: &Path) -> String {
        match path.strip_prefix(super::STDIN) {
            Ok(within) if path != self.root => format!("{} in standard input", within.display()),
            _ => super::name_of(path),
        }
    }

    fn add_unreadable(&mut self, path: &Path, error: &ReadError) {
        self.unreadable.add(format!("{} {error}", self.name_of(path)));
    }

    fn read_text(&mut self, path: &Path, content: &mut dyn Read) -> Result<(), ReadError> {
        self.collection.is_member = path != self.root;
        let mut content = UntilDamage::new(content);
        let outcome = super::read_text(self.name_of(path), &mut content, self.collection);
        content.check().and(outcome)
    }

    fn member(&mut self, path: &Path, role: Role, content: &mut dyn Read) -> Result<(), ReadError> {
        let mut content = UntilDamage::new(content);
        let start = archive::start_of(&mut content, entry::START_LENGTH)?;
        let text = archive::start_of(&mut decoded(start.as_slice()), entry::START_LENGTH)?;
        // UTF-16 without a byte-order mark is not read, but should be known for what it is.
        let mut text = String::from_utf8_lossy(&text).replace('\0', "");
        if !role.is_worth_reading(&text) {
            text = clean::text(&text)?;
        }
        if !role.is_worth_reading(&text) {
            return content.check().map(|()| self.skip(path));
        }
        let is_short = start.len() < entry::START_LENGTH;
        let is_data = matches!(role, Role::Data) || text.trim_start().starts_with(['{', '[']);
        let outcome = self.read_text(path, &mut start.as_slice().chain(&mut content));
        match content.check().and(outcome) {
            // `kubectl cluster-info dump` gives each pod's logs a file.
            Err(ReadError::NoObjects) if text.lines().next().and_then(tail::dumped_source).is_some() => {}
            Err(ReadError::NoObjects) if !role.could_hide_failure(&text) => self.skip(path),
            Err(ReadError::Malformed { .. }) if is_short && !is_data && !role.could_hide_failure(&text) => {
                self.skip(path)
            }
            // It is more than a log, whatever it is called.
            Err(error) => self.add_unreadable(path, &error),
            Ok(()) => {}
        }
        Ok(())
    }
}

impl Visitor for Contents<'_> {
    fn wants(&mut self, path: &Path) -> bool {
        match Role::of(path) {
            Role::GatheredExtra => return false,
            Role::Bundle => self.skip(path),
            Role::Log(_) if let Err(error) = self.log_limit.check(self.log_bytes) => self.problem(path, error),
            _ => return true,
        }
        false
    }

    fn file(&mut self, path: &Path, content: &mut dyn Read) -> Result<(), ReadError> {
        match Role::of(path) {
            _ if path == self.root => self.read_text(path, content),
            Role::Log(source) => tail::read(content).map(|log| self.add_log(source, log)),
            role => self.member(path, role, content),
        }
    }

    fn problem(&mut self, path: &Path, error: ReadError) {
        match error {
            ReadError::Link { leads_out: false } => {}
            // A status decides whether anything fails, and a log only explains it.
            _ if path != self.root && entry::is_named_as_log(path) => self.skip(path),
            _ => self.add_unreadable(path, &error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::snapshot::Selection;

    #[test]
    fn each_log_past_the_limit_is_a_gap() {
        let (folder, mut collection) = (tempfile::tempdir().unwrap(), Collection::default());
        for pod in ["a", "b", "c", "d"] {
            let logs = folder.path().join(format!("namespaces/ml/pods/{pod}/main/main/logs"));
            std::fs::create_dir_all(&logs).unwrap();
            std::fs::write(logs.join("current.log"), "working\n").unwrap();
        }
        let log_limit = Limit { bytes: 10, ..limits::GATHERED_LOGS };
        let mut contents = Contents { log_limit, ..Contents::new(folder.path(), &mut collection) };
        let outcome = super::super::folder::read(folder.path(), &mut contents);
        contents.finish(outcome).unwrap();
        let data = collection.finish(Selection::default());
        assert_eq!(Vec::from_iter(data.logs.iter().map(|log| log.source.pod.as_str())), ["a", "b"]);
        assert_eq!(data.gaps.len(), 2);
        assert!(data.gaps.iter().all(|gap| gap.what.ends_with(log_limit.of)));
    }
}
