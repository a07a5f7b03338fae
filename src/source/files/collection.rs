//! Gathers what the readers find in every file into one `ClusterData`.

use serde::Deserialize;

use super::describe::{self, Description};
use super::error::{ReadError, without_position};
use super::fragments::{self, Leftover, Piece};
use super::item::{Header, Item, name_in};
use super::snapshot_file::{self, SnapshotHeader};
use super::spare_pods::SparePods;
use super::transcript::PastedLog;
use super::{api_groups, duplicates};
use crate::snapshot::{ClusterData, Gap, LogTail, Selection};
use crate::workloads;

#[derive(Default)]
pub struct Collection {
    data: ClusterData,
    spare_pods: SparePods,
    descriptions: Vec<Description>,
    /// Each with the line of its command.
    pasted_logs: Vec<(PastedLog, usize)>,
    /// What the current file has besides whole objects.
    pub leftover: Leftover,
    pieces: Vec<Piece>,
    snapshots: Vec<SnapshotHeader>,
    files_with_objects: usize,
    file: String,
    /// Objects and lists seen in any file, and before the current file.
    seen: usize,
    seen_before_file: usize,
    /// Those of the current file that show nothing.
    skipped_lines: Option<String>,
    /// The current file is one of many in a folder or an archive, where prose and logs are no one's question.
    pub is_member: bool,
    /// From `--log`, to be added afterwards.
    pub has_more_logs: bool,
}

impl Collection {
    pub fn start_file(&mut self, name: String) {
        (self.file, self.seen_before_file) = (name, self.seen);
    }

    pub fn finish_file(&mut self) -> Result<(), ReadError> {
        if self.seen == self.seen_before_file {
            return Err(self.skipped_lines.take().map_or(ReadError::NoObjects, ReadError::NoSign));
        }
        self.files_with_objects += 1;
        Ok(())
    }

    /// Says whether the rest of the current file has any fragment.
    pub fn read_leftover(&mut self) -> bool {
        self.data.pasted_settings.extend(self.leftover.settings());
        let mut read = fragments::read(std::mem::take(&mut self.leftover));
        read.pieces.retain(|piece| !(self.is_member && piece.is_loose()));
        self.skipped_lines = read.skipped_lines().filter(|_| !self.is_member);
        if let Some(lines) = &self.skipped_lines {
            let what = format!("nbv skipped {lines} of {}, where it found no object, event, table or error", self.file);
            self.data.coverage.skipped.push(Gap::new(what, "whatever else that says"));
        }
        if let Some(line) = read.garbled_failure {
            let what = format!("line {line} of {} shows a failure, behind a prefix or broken over lines", self.file);
            self.data.coverage.skipped.push(Gap::new(what, "what is failing").affecting_verdict());
        }
        if let Some(line) = read.dropped_through {
            let what = format!(
                "{} has too much text that is no whole object, so nbv skipped that up to line {line}",
                self.file
            );
            self.add_gap(Gap::new(what, "any failure that it records").affecting_verdict());
        }
        if let Some(line) = read.kubectl_error.filter(|_| !self.is_member) {
            let what =
                format!("line {line} of {} is an error of kubectl itself, which says nothing of a workload", self.file);
            self.data.coverage.skipped.push(Gap::new(what, "what that command would have shown").affecting_verdict());
            self.seen += 1;
        }
        self.seen += read.pieces.len();
        let has_pieces = !read.pieces.is_empty();
        self.pieces.extend(read.pieces);
        has_pieces
    }

    pub fn seen(&self) -> usize {
        self.seen
    }

    /// One object that cannot be decoded is a gap, and the others still count.
    pub fn add_json(&mut self, header: Header, json: &str, line: usize) {
        if header.kind.is_empty() || header.kind == "Status" {
            return self.add_kindless(json, line);
        }
        if snapshot_file::is_log(&header) {
            return self.data.logs.extend(serde_json::from_str(json).ok());
        }
        if !header.is_known() && header.api_version == "v1" && json.contains("\"qosClass\"") {
            let what = format!("a pod in {} has the kind `{}`, not `Pod`", self.place(line), header.kind);
            self.add_gap(Gap::new(what, "whether it is failing").affecting_verdict());
        }
        match Item::decode(&header, json) {
            Ok(item) => self.add(item),
            Err(error) if header.is_known() => {
                let kind = header.kind();
                self.seen += 1;
                let name = name_in(json).map_or_else(String::new, |name| format!(" {name}"));
                let place = self.place(line);
                let what = format!("{}{name} in {place} cannot be decoded: {}", kind.noun(), without_position(&error));
                self.add_gap(if workloads::has_row(kind) {
                    Gap::new(what, "whether it is failing").affecting_verdict()
                } else {
                    Gap::new(what, "whatever it would explain")
                });
            }
            Err(_) => self.seen += 1,
        }
    }

    /// A watch wraps each object. Anything else without a kind only matters if it looks like an object.
    fn add_kindless(&mut self, json: &str, line: usize) {
        #[derive(Deserialize)]
        struct Change<'a> {
            #[serde(borrow)]
            object: &'a serde_json::value::RawValue,
        }
        let wrapped = serde_json::from_str::<Change>(json).map(|change| change.object.get());
        match (wrapped.map(|object| (Header::of(object), object)), name_in(json)) {
            (Ok((header, object)), _) if header.is_known() => self.add_json(header, object, line),
            (_, Some(name)) => {
                let what = format!("{name} in {} does not say what kind it is", self.place(line));
                self.add_gap(Gap::new(what, "whether it is failing").affecting_verdict());
            }
            _ => self.leftover.push(line, json),
        }
    }

    fn place(&self, line: usize) -> String {
        // Line 1 is also what compact JSON and converted YAML report for everything.
        if line > 1 { format!("{} at line {line}", self.file) } else { self.file.clone() }
    }

    /// Notes a list whose items were already added. An empty one is a fair answer from kubectl.
    pub fn add_list(&mut self, header: &Header, envelope: &str) -> Result<(), ReadError> {
        let snapshot = SnapshotHeader::of(header, envelope)?;
        self.seen += usize::from(snapshot.is_some() || header.kind.ends_with("List"));
        self.snapshots.extend(snapshot);
        Ok(())
    }

    fn add(&mut self, item: Item) {
        self.seen += 1;
        match item {
            Item::Pod(pod) => self.spare_pods.add(super::lean::pod(*pod), &mut self.data),
            Item::Node(node) => self.data.nodes.push(*node),
            Item::Event(event) => self.data.events.push(*event),
            Item::Object(object) => self.data.objects.push(*object),
        }
    }

    pub fn add_log(&mut self, log: LogTail) {
        self.data.logs.push(log);
    }

    pub fn add_pasted_log(&mut self, log: PastedLog, line: usize) {
        self.seen += 1;
        // Its output may follow in a fence.
        if log.is_empty() {
            return self.leftover.push(line, &log.into_text());
        }
        if log.has_kubectl_output {
            let what = format!("nbv took kubectl's output for a part of the log in {}", self.place(line));
            let gap = Gap::new(what, "any failure that it records; give it a file of its own");
            self.data.coverage.skipped.push(gap.affecting_verdict());
        }
        self.leftover.end_output();
        self.pasted_logs.push((log, line));
    }

    /// The current file, or a document in it, could not be read.
    pub fn add_unreadable(&mut self, error: &ReadError) {
        self.add_gap(Gap::new(format!("{} {error}", self.file), "any failure that it records").affecting_verdict());
    }

    pub fn add_gap(&mut self, gap: Gap) {
        self.data.gaps.push(gap);
    }

    /// A part of an object rules out a pass. Where it has shown a failure, that says all.
    pub fn add_partial(&mut self, error: &ReadError) {
        let gap = Gap::new(format!("{} {error}", self.file), "any failure that it records");
        self.data.coverage.skipped.push(gap.affecting_verdict());
    }

    pub fn add_description(&mut self, description: Description) {
        self.seen += 1;
        self.descriptions.push(description);
    }

    pub fn finish(mut self, selection: Selection) -> ClusterData {
        self.data.selection = selection;
        let is_one_snapshot = self.snapshots.len() == 1 && self.files_with_objects == 1;
        let has_more = self.has_more_logs
            || !self.snapshots.is_empty()
            || !self.descriptions.is_empty()
            || !self.pasted_logs.is_empty()
            || !self.pieces.is_empty();
        std::mem::take(&mut self.spare_pods).finish(&mut self.data, has_more);
        for snapshot in std::mem::take(&mut self.snapshots) {
            snapshot.restore(&mut self.data, is_one_snapshot);
        }
        self.add_descriptions();
        std::mem::take(&mut self.spare_pods).finish(&mut self.data, true);
        for (log, line) in std::mem::take(&mut self.pasted_logs) {
            match log.source_among(&self.data.pods) {
                Some(source) => self.data.logs.push(log.into_log_tail(source)),
                None => self.leftover.push(line, &log.into_text()),
            }
        }
        self.is_member = false;
        self.read_leftover();
        api_groups::fill_in(&mut self.data);
        duplicates::deduplicate(&mut self.data);
        self.pieces.extend(fragments::of_lone_events(&mut self.data));
        fragments::add_to(&mut self.data, self.pieces);
        self.data
    }

    /// Their ages can only be dated once all the input is known.
    fn add_descriptions(&mut self) {
        let mut descriptions = std::mem::take(&mut self.descriptions);
        if descriptions.is_empty() {
            return;
        }
        let newest = self.data.taken_at.or_else(|| self.data.newest_timestamp());
        self.data.taken_at = describe::resolve_ages(&mut descriptions, newest);
        // Of equally good copies the last is kept, so what was only mentioned goes first.
        let mentioned: Vec<Item> = descriptions.iter_mut().flat_map(|it| std::mem::take(&mut it.mentioned)).collect();
        mentioned.into_iter().for_each(|item| self.add(item));
        for description in descriptions {
            self.data.coverage.described.extend(description.item.subject());
            self.add(description.item);
            self.data.events.extend(description.events);
            self.data.gaps.extend(description.gaps);
            self.data.coverage.fragments.extend(description.fragment);
        }
    }
}
