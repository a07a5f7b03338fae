//! Reads `kubectl describe` and `oc describe` text back into objects.
//!
//! The text has no UIDs, gives events' ages instead of their times, and leaves fields out. What a
//! reader can work out from the rest, it fills in. What it cannot is a gap.

mod clock;
mod events;
mod fields;
mod generic;
mod network_policy;
mod node;
mod outline;
mod pod;
mod pod_events;
mod service;
mod spec;
mod storage;
mod workload;

use jiff::Timestamp;

pub use clock::resolve_ages;
use outline::{Block, Outline};

use super::item::Item;
use crate::k8s::{Event, EventTarget, Meta};
use crate::snapshot::Gap;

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

/// `None` for a kind that nbv has no use for. `line` is where the text starts in its file.
pub fn read(text: &str, line: usize) -> Option<Description> {
    let (body, table) = events::split_off(text);
    let outline = Outline::of(body);
    let page = outline.root();
    let rows = table.and_then(events::parse);
    let has = |key: &str| page.get(key).is_some();
    let is_headless = !has("Name");
    let other = service::read(page, body).or_else(|| storage::read(page, body));
    let mut description = match workload::kind_of(page) {
        _ if has("API Version") && has("Kind") => generic::read(page)?,
        _ if other.is_some() => other?,
        Some(kind) => workload::read(kind, page, rows.as_deref().unwrap_or_default()),
        None if has("Taints") || has("Allocatable") => node::read(page),
        None if has("Node") || has("Containers") || has("Init Containers") || is_headless => {
            pod::read(page, rows.as_deref(), line)?
        }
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
        Self { item, events: Vec::new(), printed, events_expired: None, mentioned: Vec::new(), gaps: Vec::new() }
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
