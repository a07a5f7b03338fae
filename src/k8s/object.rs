//! Any object other than a pod, node or event: owners, claims and custom resources.

use serde::Deserialize;
use serde_json::Value;

use super::{Condition, Consulted, Kind, Meta, Subject};

api_structs! {
    pub struct Object {
        pub api_version: String,
        pub kind: String,
        pub metadata: Meta,
        pub spec: Value,
        pub status: Value,
    }
}

impl Object {
    pub fn kind(&self) -> Kind {
        Kind::of(&self.api_version, &self.kind)
    }

    pub fn is(&self, kind: Kind) -> bool {
        self.kind() == kind
    }

    pub fn subject(&self) -> Subject {
        Subject::new(self.kind(), &self.metadata.namespace, &self.metadata.name)
    }

    /// The value at a JSON pointer that starts with `/spec` or `/status`. Of a kind that nbv does not know, a saved
    /// snapshot keeps only the fields that were read through this.
    pub fn at(&self, pointer: &str) -> Option<&Value> {
        Consulted::note_field(|| self.kind(), pointer);
        match pointer.strip_prefix("/spec") {
            Some(rest) => self.spec.pointer(rest),
            None => self.status.pointer(pointer.strip_prefix("/status")?),
        }
    }

    /// The string at `pointer`, or an empty one.
    pub fn text(&self, pointer: &str) -> &str {
        self.at(pointer).and_then(Value::as_str).unwrap_or_default()
    }

    pub fn number(&self, pointer: &str) -> Option<i64> {
        self.at(pointer)?.as_i64()
    }

    pub fn read<'a, T: Deserialize<'a>>(&'a self, pointer: &str) -> Option<T> {
        T::deserialize(self.at(pointer)?).ok()
    }

    pub fn is_true(&self, condition: &str) -> bool {
        self.condition(condition).is_some_and(|condition| condition.is_true())
    }

    pub fn condition(&self, wanted: &str) -> Option<Condition> {
        let conditions = self.at("/status/conditions")?.as_array()?;
        let found = conditions.iter().find(|condition| condition["type"] == wanted)?;
        Condition::deserialize(found).ok()
    }
}
