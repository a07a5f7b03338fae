//! Any object other than a pod, node or event: owners, claims and custom resources.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Condition, Consulted, Kind, Meta, Subject, is_default};

/// Where a kind has no `spec`, the fields that nbv reads of it are kept there, as in `/spec/provisioner`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", from = "Stated")]
pub struct Object {
    #[serde(skip_serializing_if = "is_default")]
    pub api_version: String,
    #[serde(skip_serializing_if = "is_default")]
    pub kind: String,
    #[serde(skip_serializing_if = "is_default")]
    pub metadata: Meta,
    #[serde(skip_serializing_if = "is_default")]
    pub spec: Value,
    #[serde(skip_serializing_if = "is_default")]
    pub status: Value,
}

api_structs! {
    /// An object as JSON states it. The items of a list do not state their kind.
    pub struct Stated {
        pub api_version: String,
        pub kind: String,
        pub metadata: Meta,
        pub spec: Value,
        pub status: Value,
        pub subsets: Value,
        pub endpoints: Value,
        pub ports: Value,
        pub provisioner: Value,
        pub volume_binding_mode: Value,
        pub revision: Value,
        pub data: Value,
    }
}

impl Stated {
    pub fn of_kind(self, api_version: &str, kind: &str) -> Object {
        Self { api_version: api_version.to_owned(), kind: kind.to_owned(), ..self }.into()
    }
}

impl From<Stated> for Object {
    fn from(mut it: Stated) -> Self {
        let kind = Kind::of(&it.api_version, &it.kind);
        // These kinds' annotations can repeat their data.
        if matches!(kind, Kind::SECRET | Kind::CONFIG_MAP) {
            it.metadata.annotations.clear();
        }
        if kind == Kind::WORKFLOW {
            super::workflow::unpack_nodes(&mut it.status);
        }
        let outside = match kind {
            Kind::ENDPOINTS => json!({"subsets": it.subsets}),
            Kind::ENDPOINT_SLICE => json!({"endpoints": it.endpoints, "ports": it.ports}),
            Kind::STORAGE_CLASS => json!({"provisioner": it.provisioner, "volumeBindingMode": it.volume_binding_mode}),
            Kind::CONTROLLER_REVISION => json!({"revision": it.revision, "data": it.data}),
            Kind::CONFIG_MAP => json!({"data": super::address::addresses_among(&it.data)}),
            _ => Value::Null,
        };
        let spec = if it.spec.is_null() { outside } else { it.spec };
        Self { api_version: it.api_version, kind: it.kind, metadata: it.metadata, spec, status: it.status }
    }
}

impl Object {
    pub fn kind(&self) -> Kind {
        Kind::of(&self.api_version, &self.kind)
    }

    pub fn is(&self, kind: Kind) -> bool {
        self.kind == kind.name && self.kind() == kind
    }

    pub fn subject(&self) -> Subject {
        Subject::new(self.kind(), &self.metadata.namespace, &self.metadata.name)
    }

    /// The value at a JSON pointer that starts with `/spec` or `/status`. Of a kind that nbv does not know, a saved
    /// snapshot keeps only the fields that were read through this.
    pub fn at(&self, pointer: &str) -> Option<&Value> {
        Consulted::note_field(|| self.kind(), pointer);
        self.field(pointer)
    }

    /// Whether there is a value at `pointer`. A saved snapshot keeps none of its content for this.
    pub fn has(&self, pointer: &str) -> bool {
        Consulted::note_presence(|| self.kind(), pointer);
        self.field(pointer).is_some()
    }

    fn field(&self, pointer: &str) -> Option<&Value> {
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
