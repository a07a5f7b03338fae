//! How a revision that fails differs from one that worked.

use std::collections::BTreeSet;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::k8s::Consulted;
use crate::kubectl::quote;
use crate::redact::VARIANT;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    /// The revision that worked. Null where the input does not number it.
    pub from: Option<i64>,
    /// The revision that fails, or null likewise.
    pub to: Option<i64>,
    /// Those that bear on the failure come first.
    pub fields: Vec<ChangedField>,
}

/// Both values are redacted. One is null where that revision lacks the field.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ChangedField {
    pub path: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

/// They differ between revisions by themselves, or repeat another field.
const IGNORED: [&str; 4] = ["$patch", "creationTimestamp", "pod-template-hash", "serviceAccount"];
/// The server fills these in as empty objects.
const EMPTY_BY_DEFAULT: [&str; 6] = ["metadata", "labels", "annotations", "resources", "securityContext", "affinity"];
const LONGEST_VALUE: usize = 160;

impl ChangedField {
    /// How two pod templates differ. A saved snapshot keeps the settings that this finds changed.
    pub fn between(old: &Value, new: &Value) -> Vec<Self> {
        let mut fields = Vec::new();
        compare("spec.template", "", old, new, &mut fields);
        fields
    }

    /// The path without the part that every field of a pod's spec has.
    pub fn short_path(&self) -> &str {
        let path = self.path.trim_start_matches("spec.template.");
        path.strip_prefix("spec.").unwrap_or(path)
    }

    fn new(path: &str, old: &Value, new: &Value) -> Self {
        let (old, new) = (shown(old), shown(new));
        let pairs = old.iter().flat_map(|old| old.chars()).zip(new.iter().flat_map(|new| new.chars()));
        let shared = pairs.take_while(|(old, new)| old == new).count();
        let clip = |text: String| clipped(text, shared);
        Self { path: path.to_owned(), old: old.map(clip), new: new.map(clip) }
    }
}

impl fmt::Display for ChangedField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.short_path(), &self.old, &self.new) {
            (path, Some(old), Some(new)) if old == new => write!(f, "{path} has another secret value"),
            (path, Some(old), Some(new)) => write!(f, "{path} from {old} to {new}"),
            (path, None, new) => write!(f, "{path} is added as {}", new.as_deref().unwrap_or_default()),
            (path, Some(_), None) => write!(f, "{path} is removed"),
        }
    }
}

/// `name` is that of the field. An absent value is `Null`.
fn compare(path: &str, name: &str, old: &Value, new: &Value, found: &mut Vec<ChangedField>) {
    let has_items = |value: &Value| value.as_array().is_some_and(|items| items.iter().any(Value::is_object));
    let has_fields = |value: &Value| value.as_object().is_some_and(|fields| !fields.is_empty());
    let is_nothing = |value: &Value| match value {
        Value::Array(items) => items.is_empty(),
        Value::Object(_) => EMPTY_BY_DEFAULT.contains(&name),
        other => other.is_null(),
    };
    if old == new {
        return;
    }
    if has_items(old) || has_items(new) {
        compare_items(path, name, old, new, found);
    } else if has_fields(old) || has_fields(new) {
        compare_fields(path, name, old, new, found);
    } else if !(is_nothing(old) && is_nothing(new)) {
        found.push(ChangedField::new(path, old, new));
    }
}

fn compare_fields(path: &str, name: &str, old: &Value, new: &Value, found: &mut Vec<ChangedField>) {
    let is_item = path.ends_with(']');
    let fields = [old, new].into_iter().filter_map(Value::as_object).flat_map(|fields| fields.keys());
    let is_compared = |field: &&String| {
        let is_key = is_item && *field == key_field(name);
        !(is_key || IGNORED.contains(&field.as_str()) || field.starts_with(VARIANT))
    };
    let fields: BTreeSet<&String> = fields.filter(is_compared).collect();
    for field in fields {
        let (before, after, known) = (&old[field], &new[field], found.len());
        let is_value = is_item && field == "value" && key_of(name, old).or(key_of(name, new)).is_some();
        let below = match field.contains('.') {
            _ if is_value => path.to_owned(),
            true => format!("{path}[{field}]"),
            false => format!("{path}.{field}"),
        };
        let variants = [old, new].map(|value| value[format!("{VARIANT}{field}")].as_u64());
        match variants {
            [Some(one), Some(other)] if one != other => found.push(ChangedField::new(&below, before, after)),
            _ => compare(&below, field, before, after, found),
        }
        for value in [before, after].into_iter().filter(|_| found.len() > known) {
            match value {
                Value::String(text) if name == "annotations" => Consulted::note_entry(field, text),
                Value::Array(_) if field == "command" || field == "args" => {
                    Consulted::note_entry(field, &value.to_string());
                }
                _ => {}
            }
        }
    }
}

/// Items are paired by name, so that one which is put in front does not make all the others differ.
fn compare_items(path: &str, name: &str, old: &Value, new: &Value, found: &mut Vec<ChangedField>) {
    let (old, new) = (keyed(name, old), keyed(name, new));
    let keys: BTreeSet<&String> = old.iter().chain(&new).map(|(key, _)| key).collect();
    for key in keys {
        // Of two variables with one name, the last counts.
        let [before, after] =
            [&old, &new].map(|items| items.iter().rfind(|(its, _)| its == key).map_or(&Value::Null, |(_, item)| *item));
        let (below, known, is_paired) = (format!("{path}[{key}]"), found.len(), !before.is_null() && !after.is_null());
        if !is_paired && name.ends_with("ontainers") {
            found.push(ChangedField::new(&format!("{below}.image"), &before["image"], &after["image"]));
            continue;
        }
        compare(&below, name, before, after, found);
        if !is_paired && found.len() == known {
            let [before, after] = [before, after].map(|item| if item.is_null() { Value::Null } else { "".into() });
            found.push(ChangedField::new(&below, &before, &after));
        }
        if matches!(name, "env" | "httpHeaders") && found.len() > known {
            let items = [before, after].into_iter().filter(|item| !item.is_null());
            items.for_each(|item| Consulted::note_entry(key, item["value"].as_str().unwrap_or_default()));
        }
    }
}

fn keyed<'a>(list: &str, items: &'a Value) -> Vec<(String, &'a Value)> {
    let items = items.as_array().into_iter().flatten().enumerate();
    items.map(|(index, item)| (key_of(list, item).map_or(index.to_string(), str::to_owned), item)).collect()
}

fn key_of<'a>(list: &str, item: &'a Value) -> Option<&'a str> {
    item[key_field(list)].as_str()
}

fn key_field(list: &str) -> &'static str {
    if list == "volumeMounts" { "mountPath" } else { "name" }
}

fn shown(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        Value::Array(words) => {
            Some(words.iter().filter_map(shown).map(|word| quote(&word).into_owned()).collect::<Vec<_>>().join(" "))
        }
        other => Some(other.to_string()),
    }
}

/// Of a long value such as a script, the part from a little before its first difference, on one line.
fn clipped(text: String, shared: usize) -> String {
    let skipped = if shared > LONGEST_VALUE / 2 { shared - LONGEST_VALUE / 4 } else { 0 };
    let part: String = text.chars().skip(skipped).take(LONGEST_VALUE).collect();
    let dots = |is_cut: bool| if is_cut { "..." } else { "" };
    let is_longer = text.chars().count() > skipped + LONGEST_VALUE;
    format!("{}{}{}", dots(skipped > 0), part.replace('\n', " "), dots(is_longer))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn changes(old: Value, new: Value) -> Vec<String> {
        let [old, new] = [old, new].map(|containers| json!({"spec": {"containers": containers}}));
        ChangedField::between(&old, &new).iter().map(ChangedField::to_string).collect()
    }

    #[test]
    fn items_are_paired_by_name() {
        let old = json!([{"name": "app", "env": [{"name": "A", "value": "1"}, {"name": "B"}], "resources": {},
            "ports": [{"containerPort": 80}]}]);
        let new = json!([{"name": "proxy", "image": "envoy", "args": ["-v"]}, {"name": "app", "args": ["a b"],
            "env": [{"name": "C", "value": "3"}, {"name": "A", "value": "1"}], "ports": [{"containerPort": 81}]}]);
        assert_eq!(
            changes(old, new),
            [
                "containers[app].args is added as 'a b'",
                "containers[app].env[B] is removed",
                "containers[app].env[C] is added as 3",
                "containers[app].ports[0].containerPort from 80 to 81",
                "containers[proxy].image is added as envoy",
            ]
        );
    }

    #[test]
    fn a_long_script_is_shown_where_it_differs() {
        let with = |word: &str| json!([{"name": "app", "args": [format!("{0}{word}{0}", "é".repeat(500))]}]);
        let [change] = changes(with("old"), with("new")).try_into().unwrap();
        assert!(change.contains("éoldé") && change.contains("énewé") && change.chars().count() < 400, "{change}");
    }
}
