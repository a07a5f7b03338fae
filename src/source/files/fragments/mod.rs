//! Reads the text that is no whole object: event rows, tables, parts of a status, messages and logs.
//!
//! Each becomes a `Piece`. The pieces about one object are joined, and rebuilt into the object that they imply, which
//! the ordinary rules then judge. Nothing here names a cause.

mod blocks;
mod command;
mod draft;
mod event_rows;
mod fields;
mod join;
mod leftover;
mod lone_events;
mod messages;
mod objects;
mod pods;
mod prose;
mod state;
mod status;
mod tables;

pub use blocks::read;
pub use join::add_to;
pub use leftover::Leftover;
pub use lone_events::of_lone_events;
pub use state::infer_from_events;

use super::describe::events::Row;
use crate::analysis::failing_part;
use crate::k8s::{Condition, Kind, Pod};
use crate::text::pattern;
use tables::PodRow;

/// For an object of which the text does not say what it is.
const ANY_KIND: Kind = Kind::new("", "Object");

pub struct Piece {
    line: usize,
    about: About,
    content: Content,
}

/// Whose piece it is, as far as its text or the command above it says. The rest is empty.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct About {
    kind: Option<Kind>,
    namespace: String,
    name: String,
    container: String,
}

enum Content {
    PodRow(PodRow),
    Events(Vec<Row>),
    /// What a component says in an event, without the rest of the row.
    Message(Box<Row>),
    Containers(Box<Pod>),
    /// How an object that is no pod stands.
    Standing(Standing),
    Log(Log),
}

struct Log {
    text: String,
    /// The length of the part that shows a failure. Finding it runs every rule.
    failing_length: Option<usize>,
}

impl Log {
    fn new(text: String) -> Self {
        Self { failing_length: failing_part(&text).map(str::len), text }
    }

    fn failing_part(&self) -> Option<&str> {
        self.failing_length.map(|length| &self.text[..length])
    }
}

#[derive(Default)]
struct Standing {
    phase: String,
    /// Only those that say that something is wrong.
    conditions: Vec<Condition>,
    /// The cells of the table row that showed it, if one did.
    row: String,
}

/// Whether a line below a description's events is no part of them. `is_closed` says that their last message is whole.
pub fn starts_at(line: &str, is_closed: bool) -> bool {
    let is_field = || pattern!(r"^[A-Z][A-Za-z ]+:(?: |$)").is_match(line);
    let introduces = || line.ends_with(':') && line.split(' ').count() > 3 && prose::is_prose(line, false);
    let is_listed_event = || event_rows::read(line).is_some_and(|(about, _)| about.is_some());
    PodRow::read(line).is_some()
        || is_listed_event()
        || is_closed && (is_field() || introduces() || messages::read(line).is_some())
}

impl Piece {
    /// Whether it is mere text, which a manual or a program's log may quote.
    pub fn is_loose(&self) -> bool {
        let is_text = matches!(self.content, Content::Message(_) | Content::Log(_) | Content::PodRow(_));
        is_text && self.about.name.is_empty()
    }
}

impl About {
    fn any(kind: Kind) -> Self {
        Self { kind: Some(kind), ..Self::default() }
    }

    /// The command's object if it can be of this kind, and otherwise an unnamed one in its namespace.
    fn narrowed_to(&self, kind: Kind) -> Self {
        match self.kind {
            Some(own) if own == kind || kind == ANY_KIND => self.clone(),
            _ => Self { namespace: self.namespace.clone(), ..Self::any(kind) },
        }
    }
}
