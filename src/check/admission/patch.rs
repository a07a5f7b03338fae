//! The patch that `kubectl apply` sends for an object that exists.

use serde_json::{Value, json};

use crate::k8s::{LAST_APPLIED, items};

/// The lists that a strategic merge patch merges item by item, and the keys that may identify an item.
/// Only workloads and Services get such a patch here, since other kinds replace their `ports` whole.
const MERGE_KEYS: [(&[&str], &[&str]); 6] = [
    (&["containers", "initContainers", "env", "volumes", "imagePullSecrets", "resourceClaims"], &["name"]),
    (&["ports"], &["containerPort", "port"]),
    (&["volumeMounts"], &["mountPath"]),
    (&["volumeDevices"], &["devicePath"]),
    (&["hostAliases"], &["ip"]),
    (&["topologySpreadConstraints"], &["topologyKey"]),
];

pub fn last_applied(live: &Value) -> Option<Value> {
    serde_json::from_str(live["metadata"]["annotations"][LAST_APPLIED].as_str()?).ok()
}

/// Whether Helm or a server-side apply has its own record of what to remove.
pub fn is_managed_otherwise(live: &Value) -> bool {
    let meta = &live["metadata"];
    !meta["annotations"]["meta.helm.sh/release-name"].is_null()
        || items(&meta["managedFields"]).any(|it| it["operation"] == "Apply" && it["subresource"].is_null())
}

/// `new`, and the removal of whatever `last` has and `new` lacks. Only a strategic patch merges lists.
pub fn between(last: &Value, new: &Value, is_strategic: bool) -> Value {
    let mut patch = with_removals("", last, new, is_strategic);
    // kubectl's own record has an empty map of annotations, and the server's fields if the manifest had them.
    if let Some(metadata) = patch.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.retain(|key, value| !value.is_null() || key == "labels");
    }
    patch
}

fn with_removals(name: &str, last: &Value, new: &Value, is_strategic: bool) -> Value {
    match new {
        Value::Object(fields) => {
            let removed = last.as_object().into_iter().flatten().map(|(key, _)| (key.clone(), Value::Null));
            let kept = fields.iter().map(|(key, it)| (key.clone(), with_removals(key, &last[key], it, is_strategic)));
            let mut patch: serde_json::Map<String, Value> = removed.chain(kept).collect();
            // Each of these has one of several fields, so one that the server filled in goes too.
            if is_strategic && (name == "volumes" || name == "strategy" && new["type"] == "Recreate") {
                patch.insert("$retainKeys".to_owned(), fields.keys().map(String::as_str).collect());
            }
            Value::Object(patch)
        }
        Value::Array(list) if is_strategic => {
            let keys = MERGE_KEYS.iter().find(|(lists, _)| lists.contains(&name)).map_or(&[][..], |(_, keys)| keys);
            let identifies = |key: &&&str| list.iter().chain(items(last)).all(|item| !item[**key].is_null());
            let Some(&key) = keys.iter().find(identifies) else { return new.clone() };
            let before = |item: &Value| items(last).find(|it| it[key] == item[key]).unwrap_or(&Value::Null);
            let gone = items(last).filter(|old| list.iter().all(|it| it[key] != old[key]));
            let kept = list.iter().map(|item| with_removals(name, before(item), item, true));
            kept.chain(gone.map(|old| json!({key: old[key], "$patch": "delete"}))).collect()
        }
        _ => new.clone(),
    }
}
