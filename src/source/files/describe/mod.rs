//! Reads `kubectl describe` and `oc describe` text back into objects.
//!
//! The text has no UIDs, gives events' ages instead of their times, and leaves fields out. What a
//! reader can work out from the rest, it fills in. What it cannot is a gap.

mod clock;
pub mod events;
pub mod fields;
mod generic;
mod network_policy;
mod node;
mod outline;
mod own_rows;
mod pod;
pub mod pod_events;
mod service;
mod spec;
mod storage;
mod workload;

use jiff::Timestamp;

pub use clock::resolve_ages;
use outline::{Block, Outline};

use super::fragments;
use super::item::Item;
use crate::k8s::{Event, EventTarget, Meta, Subject};
use crate::snapshot::{Fragment, Gap};
use crate::text::pattern;

/// One object and its events. Until `resolve_ages` runs, the times that came from ages count back from zero.
pub struct Description {
    pub item: Item,
    pub events: Vec<Event>,
    /// The earliest moment at which the text can have been printed.
    printed: Option<Timestamp>,
    /// The same, going only by a pod's lack of events.
    events_expired: Option<Timestamp>,
    /// Objects that the text only mentions, such as a Deployment's ReplicaSets.
    pub mentioned: Vec<Item>,
    pub gaps: Vec<Gap>,
    /// Set if the text lacks its start, its state or its end.
    pub fragment: Option<Fragment>,
}

/// Whether a description can start at this line. A paste may have lost everything above its containers or events.
pub fn starts_at(line: &str) -> bool {
    let mut words = line.split_whitespace();
    match (words.next(), words.next(), words.next()) {
        (Some("Name:"), Some(_), None) | (Some("Containers:" | "Events:"), None, _) => true,
        (Some("Init"), Some("Containers:"), None) => true,
        _ => events::is_header(line),
    }
}

/// Where the description ends, and whatever was pasted after it starts: at the first empty line or table after the last
/// line that is plainly its own.
pub fn length_in(text: &str) -> usize {
    let (mut offset, mut end, mut has_events, mut is_closed) = (0, None, false, false);
    let mut own_rows = own_rows::OwnRows::of(text);
    for line in text.split_inclusive('\n') {
        let row = events::Row::parse(line);
        let is_event = line.starts_with("Events:") || row.is_some();
        // Only a warning's message has several lines, and those may be anything but a table's row or someone's words.
        let is_other = || fragments::starts_at(line.trim_end(), is_closed);
        let is_foreign = row.as_ref().is_some_and(|row| has_events && own_rows.rules_out(row, &text[..offset]));
        if is_foreign || has_events && row.is_none() && (is_event || is_other()) {
            return end.unwrap_or(offset);
        }
        has_events |= is_event;
        if is_event {
            is_closed = row.map_or(line.contains("<none>"), |row| !row.event.is_warning());
        }
        let is_field = || {
            pattern!(r"^(?:[A-Z][\w -]*:\s{2}|Data$|BinaryData$|====|[A-Z]\w+:\t)")
                .is_match(line.trim_end_matches('\n'))
        };
        if is_event || !has_events && (outline::is_section(line) || is_field()) {
            end = None;
        } else if is_closed || line.trim().is_empty() || line.starts_with("NAME") || line.starts_with("LAST SEEN") {
            end = end.or(Some(offset));
        } else if !has_events && line.starts_with(' ') && end.is_some_and(|end| text[end..offset].trim().is_empty()) {
            end = None;
        }
        offset += line.len();
    }
    // A ConfigMap's data has empty lines and any text.
    end.filter(|_| has_events || !text.contains("\n====")).unwrap_or(text.len())
}

/// Whether it is one of the gaps that the description of this pod left.
pub fn is_gap_about(gap: &Gap, pod: &Subject) -> bool {
    gap.what.starts_with(&format!("the description of {pod} "))
}

/// `None` for a kind that nbv has no use for, and for a part that does not show its kind. `line` is where the text starts in its file.
pub fn read(text: &str, line: usize) -> Option<Description> {
    let (body, table) = events::split_off(text);
    let outline = Outline::of(body);
    let page = outline.root();
    let rows = table.and_then(events::parse);
    let has = |key: &str| page.get(key).is_some();
    let other = service::read(page, body).or_else(|| storage::read(page, body));
    let mut description = match workload::kind_of(page) {
        _ if has("API Version") && has("Kind") => generic::read(page)?,
        _ if other.is_some() => other?,
        Some(kind) => workload::read(kind, page, rows.as_deref().unwrap_or_default()),
        None if has("Taints") || has("Allocatable") => node::read(page),
        None if has("Node") || has("Containers") || has("Init Containers") => pod::read(page, rows.as_deref(), line)?,
        None => return None,
    };
    let target = description.target();
    description.events.extend(rows.into_iter().flatten().map(|row| row.event));
    for event in &mut description.events {
        event.metadata.namespace.clone_from(&target.namespace);
        event.involved_object =
            EventTarget { field_path: std::mem::take(&mut event.involved_object.field_path), ..target.clone() };
    }
    if let Item::Pod(pod) = &description.item {
        pod_events::attribute(pod, &mut description.events);
    }
    Some(description)
}

impl Description {
    fn of(item: Item, printed: Option<Timestamp>) -> Self {
        Self {
            item,
            events: Vec::new(),
            printed,
            events_expired: None,
            mentioned: Vec::new(),
            gaps: Vec::new(),
            fragment: None,
        }
    }

    fn target(&mut self) -> EventTarget {
        let (api_version, kind) = (self.item.kind().api_version(), self.item.kind().name.to_owned());
        let Meta { name, namespace, .. } = self.item.meta_mut().cloned().unwrap_or_default();
        EventTarget { api_version, kind, namespace, name, ..EventTarget::default() }
    }
}

fn meta_of(page: Block) -> Meta {
    let mut meta = Meta {
        name: page.text("Name").to_owned(),
        namespace: page.text("Namespace").to_owned(),
        creation_timestamp: fields::time(page.text("CreationTimestamp")),
        labels: fields::labels(page.get("Labels")),
        annotations: fields::annotations(page.get("Annotations")),
        ..Meta::default()
    };
    let owner = page.get("Controlled By").or_else(|| page.get("Controllers"));
    meta.owner_references.extend(owner.and_then(|owner| fields::owner(owner.value(), &meta)));
    meta
}
