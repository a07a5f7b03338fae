//! One object of the input as it is written, with the line of each field.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use serde_saphyr::Spanned;

use super::field;

pub struct Document {
    /// `None` for standard input.
    pub file: Option<String>,
    /// The chart's file that Helm says it came from.
    pub template: Option<String>,
    pub json: Value,
    pub lines: Lines,
}

/// A value's line, and those of its fields or items.
#[derive(Default)]
pub struct Lines {
    pub line: usize,
    parts: Vec<(String, Lines)>,
}

impl Document {
    /// The line of the field, or else of the nearest one around it that is written.
    pub fn line_of(&self, path: &str) -> usize {
        let mut lines = &self.lines;
        for key in field::keys(&self.json, path) {
            match lines.parts.iter().rfind(|(own, _)| *own == key) {
                Some((_, part)) => lines = part,
                None => break,
            }
        }
        lines.line
    }
}

impl Lines {
    /// Every document of a YAML stream. The error is the library's.
    pub fn parse(text: &str, options: serde_saphyr::Options) -> Result<Vec<(Value, Self)>, serde_saphyr::Error> {
        let documents: Vec<Spanned<Node>> = serde_saphyr::from_str_multiple_with_options(text, options)?;
        Ok(documents
            .into_iter()
            .map(|it| (it.value.0, Self { line: line(&it.referenced), parts: it.value.1 }))
            .collect())
    }

    /// The lines of each item of a `List`.
    pub fn into_items(self) -> impl Iterator<Item = Self> {
        let items = self.parts.into_iter().rfind(|(key, _)| key == "items");
        items.into_iter().flat_map(|(_, items)| items.parts).map(|(_, item)| item)
    }
}

fn line(location: &serde_saphyr::Location) -> usize {
    usize::try_from(location.line()).unwrap_or_default()
}

struct Node(Value, Vec<(String, Lines)>);

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

macro_rules! scalars {
    ($($method:ident: $type:ty),*) => {$(
        fn $method<E>(self, value: $type) -> Result<Node, E> {
            Ok(Node(value.into(), Vec::new()))
        }
    )*};
}

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_str: &str);

    /// kubectl writes `2.0` as `2`, which a field for an integer accepts.
    fn visit_f64<E>(self, value: f64) -> Result<Node, E> {
        let whole = value as i64;
        Ok(Node(if whole as f64 == value { whole.into() } else { value.into() }, Vec::new()))
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node(Value::Null, Vec::new()))
    }

    fn visit_none<E>(self) -> Result<Node, E> {
        Ok(Node(Value::Null, Vec::new()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Node, A::Error> {
        let (mut items, mut lines) = (Vec::new(), Vec::new());
        while let Some(Spanned { value: Node(item, parts), referenced, .. }) = list.next_element()? {
            lines.push((items.len().to_string(), Lines { line: line(&referenced), parts }));
            items.push(item);
        }
        Ok(Node(Value::Array(items), lines))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        let (mut fields, mut lines) = (Map::new(), Vec::new());
        while let Some((key, Node(value, parts))) = map.next_entry::<Spanned<Node>, Node>()? {
            // For kubectl too, the key `on` is `true`.
            let name = match key.value.0 {
                Value::String(name) => name,
                Value::Array(_) | Value::Object(_) => return Err(A::Error::custom("a key must be plain text")),
                other => other.to_string(),
            };
            lines.push((name.clone(), Lines { line: line(&key.referenced), parts }));
            fields.insert(name, value);
        }
        Ok(Node(Value::Object(fields), lines))
    }
}
