//! Reads and edits raw manifests, which keep the fields that nbv's own model drops.

use serde_json::Value;

pub use crate::k8s::{field_at as field, items};

/// The string, or an empty one.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn named<'a>(list: &'a Value, name: &str) -> Option<&'a Value> {
    items(list).find(|item| item["name"] == name)
}

pub fn named_mut<'a>(list: &'a mut Value, name: &str) -> Option<&'a mut Value> {
    list.as_array_mut()?.iter_mut().find(|item| item["name"] == name)
}

pub fn set(object: &mut Value, path: &[&str], value: impl Into<Value>) {
    *field(object, path) = value.into();
}

pub fn remove(object: &mut Value, key: &str) -> Option<Value> {
    object.as_object_mut()?.remove(key)
}

/// Edits the list in a field, which exists afterwards only if it has entries.
pub fn edit_list<T>(object: &mut Value, key: &str, edit: impl FnOnce(&mut Vec<Value>) -> T) -> T {
    let mut list = remove(object, key).and_then(|list| serde_json::from_value(list).ok()).unwrap_or_default();
    let outcome = edit(&mut list);
    if !list.is_empty() {
        set(object, &[key], list);
    }
    outcome
}

/// Takes the entry called `name` out of the list in a field.
pub fn take_named(object: &mut Value, key: &str, name: &str) -> Option<Value> {
    edit_list(object, key, |list| {
        list.iter().position(|item| item["name"] == name).map(|position| list.remove(position))
    })
}

/// Drops the `null` fields that `json!` writes for `None`.
pub fn without_nulls(value: Value) -> Value {
    match value {
        Value::Object(fields) => {
            let present = fields.into_iter().filter(|(_, value)| !value.is_null());
            present.map(|(key, value)| (key, without_nulls(value))).collect()
        }
        Value::Array(list) => list.into_iter().map(without_nulls).collect(),
        other => other,
    }
}
