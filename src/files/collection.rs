//! Gathers what the readers find in every file into one body of evidence.

use std::collections::HashMap;
use std::hash::Hash;

use serde::Deserialize;

use super::error::{ReadError, without_position};
use super::item::{Header, Item, name_in};
use crate::model::{Kind, Meta};
use crate::snapshot::{Evidence, Gap, LogTail, Selection};

#[derive(Default)]
pub struct Collection {
    evidence: Evidence,
    file: String,
    /// Objects and lists seen in any file, and before the current file.
    seen: usize,
    seen_before_file: usize,
}

impl Collection {
    pub fn start_file(&mut self, name: String) {
        (self.file, self.seen_before_file) = (name, self.seen);
    }

    pub fn finish_file(&self) -> Result<(), ReadError> {
        if self.seen == self.seen_before_file { Err(ReadError::NoObjects) } else { Ok(()) }
    }

    pub fn seen(&self) -> usize {
        self.seen
    }

    /// One object that cannot be decoded is a gap, and the others still count.
    pub fn add_json(&mut self, header: Header, json: &str, line: usize) {
        if header.kind.is_empty() || header.kind == "Status" {
            return self.add_kindless(json, line);
        }
        match (Item::decode(&header, json), header.known_kind()) {
            (Ok(item), _) => self.add(item),
            (Err(error), Some(kind)) => {
                self.seen += 1;
                let name = name_in(json).map_or_else(String::new, |name| format!(" {name}"));
                let place = self.place(line);
                let what = format!("{}{name} in {place} cannot be decoded: {}", kind.noun, without_position(&error));
                self.add_gap(if Kind::WORKLOADS.contains(&kind) {
                    Gap::new(what, "whether it is failing").blinding()
                } else {
                    Gap::new(what, "whatever it would explain")
                });
            }
            (Err(_), None) => self.seen += 1,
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
            (Ok((header, object)), _) if header.known_kind().is_some() => self.add_json(header, object, line),
            (_, Some(name)) => {
                let what = format!("{name} in {} does not say what kind it is", self.place(line));
                self.add_gap(Gap::new(what, "whether it is failing").blinding());
            }
            _ => {}
        }
    }

    fn place(&self, line: usize) -> String {
        // Line 1 is also what compact JSON and converted YAML report for everything.
        if line > 1 { format!("{} at line {line}", self.file) } else { self.file.clone() }
    }

    /// Notes a list whose items were already added. An empty one is a fair answer from kubectl.
    pub fn add_list(&mut self, header: &Header, _envelope: &str) {
        self.seen += usize::from(header.kind.ends_with("List"));
    }

    pub fn add(&mut self, item: Item) {
        self.seen += 1;
        match item {
            Item::Pod(pod) => self.evidence.pods.push(*pod),
            Item::Node(node) => self.evidence.nodes.push(*node),
            Item::Event(event) => self.evidence.events.push(*event),
            Item::Object(object) => self.evidence.objects.push(*object),
        }
    }

    pub fn add_log(&mut self, log: LogTail) {
        self.evidence.logs.push(log);
    }

    pub fn add_gap(&mut self, gap: Gap) {
        self.evidence.gaps.push(gap);
    }

    pub fn finish(self, selection: Selection) -> Evidence {
        let mut evidence = Evidence { selection, ..self.evidence };
        let pods = evidence.pods.iter().map(|pod| copy_of("", &pod.metadata));
        retain(best_copies(pods), &mut evidence.pods);
        let nodes = evidence.nodes.iter().map(|node| copy_of("", &node.metadata));
        retain(best_copies(nodes), &mut evidence.nodes);
        let objects = evidence.objects.iter();
        let objects = objects.map(|it| copy_of(Kind::qualified_name(&it.api_version, &it.kind), &it.metadata));
        retain(best_copies(objects), &mut evidence.objects);
        let events = evidence.events.iter().map(|event| {
            let identity = (&event.metadata.name, event.subject(), &event.reason, &event.message);
            (identity, (event.last_seen(), event.times()))
        });
        retain(best_copies(events), &mut evidence.events);
        evidence
    }
}

/// An object's identity, and how good this copy of it is: whole rather than described, then new.
fn copy_of<'a>(kind: &'a str, meta: &'a Meta) -> (impl Hash + Eq + 'a, impl Ord) {
    let version = meta.resource_version.parse::<u64>().ok();
    ((kind, &meta.namespace, &meta.name), (!meta.uid.is_empty(), meta.creation_timestamp, version))
}

/// For each item, whether it is the best copy with its identity, or the last of equals.
fn best_copies<K: Hash + Eq, R: Ord>(copies: impl ExactSizeIterator<Item = (K, R)>) -> Vec<bool> {
    let mut is_best = vec![false; copies.len()];
    let mut best: HashMap<K, (R, usize)> = HashMap::with_capacity(copies.len());
    for (position, (identity, rank)) in copies.enumerate() {
        if best.get(&identity).is_none_or(|(other, _)| rank >= *other) {
            best.insert(identity, (rank, position));
        }
    }
    best.into_values().for_each(|(_, position)| is_best[position] = true);
    is_best
}

fn retain<T>(is_kept: Vec<bool>, items: &mut Vec<T>) {
    let mut is_kept = is_kept.into_iter();
    items.retain(|_| is_kept.next() == Some(true));
}
