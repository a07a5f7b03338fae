//! Claims, volumes, storage classes and quotas.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::outline::Block;
use super::{Description, fields, meta_of};
use crate::k8s::{Kind, Map, Meta, NodeSelector, NodeSelectorTerm, Object, Quantity, Requirement};
use crate::source::files::item::Item;

const ACCESS_MODES: [(&str, &str); 4] =
    [("RWO", "ReadWriteOnce"), ("ROX", "ReadOnlyMany"), ("RWX", "ReadWriteMany"), ("RWOP", "ReadWriteOncePod")];
const OPERATORS: [&str; 6] = ["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"];

/// `None` for any other kind.
pub fn read(page: Block, _text: &str) -> Option<Description> {
    let has = |key: &str| page.get(key).is_some();
    let (kind, (spec, status)) = match () {
        () if !has("Name") => return None,
        () if has("Reclaim Policy") && has("Claim") => (Kind::VOLUME, volume(page)),
        () if has("Volume") && has("Status") && (has("StorageClass") || has("Access Modes")) => {
            (Kind::PVC, claim(page))
        }
        () if has("IsDefaultClass") => (Kind::STORAGE_CLASS, class(page)),
        () if has("Namespace") && page.children().any(is_quota_header) => (Kind::QUOTA, quota(page)),
        () => return None,
    };
    let finalizers = page.text("Finalizers").trim_matches(['[', ']']).split_whitespace().map(str::to_owned).collect();
    let metadata = Meta { finalizers, deletion_timestamp: deletion(page), ..meta_of(page) };
    let object = Object { api_version: kind.api_version(), kind: kind.name.to_owned(), metadata, spec, status };
    Some(Description::of(Item::Object(object.into()), None))
}

/// `Terminating (lasts 5m)`, counted back from zero like every age.
fn deletion(page: Block) -> Option<Timestamp> {
    let lasts = page.text("Status").strip_prefix("Terminating")?;
    let age = fields::age(lasts.trim_start_matches(" (lasts ").trim_end_matches(')')).unwrap_or_default();
    Timestamp::UNIX_EPOCH.checked_sub(age).ok()
}

/// Its capacity and access modes are those of its volume. What it asked for is not shown.
fn claim(page: Block) -> (Value, Value) {
    let spec = json!({
        "storageClassName": page.text("StorageClass"),
        "volumeName": page.text("Volume"),
        "volumeMode": page.text("VolumeMode"),
    });
    let phase = match page.text("Status") {
        _ if deletion(page).is_some() => {
            if access_modes(page).is_empty() {
                "Pending"
            } else {
                "Bound"
            }
        }
        phase => phase,
    };
    (spec, json!({"phase": phase, "capacity": storage(page)}))
}

fn volume(page: Block) -> (Value, Value) {
    let holder = page.text("Claim").split_once('/');
    let spec = json!({
        "storageClassName": page.text("StorageClass"),
        "volumeMode": page.text("VolumeMode"),
        "accessModes": access_modes(page),
        "capacity": storage(page),
        "claimRef": holder.map(|(namespace, name)| json!({"namespace": namespace, "name": name})),
        "nodeAffinity": {"required": node_affinity(page)},
    });
    (spec, json!({"phase": page.text("Status")}))
}

fn class(page: Block) -> (Value, Value) {
    (json!({"provisioner": page.text("Provisioner"), "volumeBindingMode": page.text("VolumeBindingMode")}), Value::Null)
}

fn is_quota_header(row: Block) -> bool {
    row.line.split_whitespace().eq(["Resource", "Used", "Hard"])
}

fn quota(page: Block) -> (Value, Value) {
    let column = |position: usize| -> Map<Quantity> {
        let rows = page.lines().skip_while(|row| !is_quota_header(*row));
        let amount = |row: Block| {
            let cells: Vec<&str> = row.line.split_whitespace().collect();
            Some(((*cells.first()?).to_owned(), cells.get(position).filter(|_| cells.len() == 3)?.parse().ok()?))
        };
        rows.filter_map(amount).collect()
    };
    (json!({"hard": column(2)}), json!({"used": column(1), "hard": column(2)}))
}

/// A StatefulSet's `volumeClaimTemplates`, which are printed one after the other under one key.
pub fn claim_templates(page: Block) -> Vec<Value> {
    let mut templates: Vec<Value> = Vec::new();
    for field in page.under("Volume Claims") {
        match (field.key(), templates.last_mut()) {
            ("Name", _) => templates.push(json!({"metadata": {"name": field.value()}, "spec": {}})),
            ("StorageClass", Some(last)) => last["spec"]["storageClassName"] = field.value().into(),
            ("Capacity", Some(last)) if field.value().parse::<Quantity>().is_ok() => {
                last["spec"]["resources"] = json!({"requests": {"storage": field.value()}});
            }
            ("Access Modes", Some(last)) => {
                last["spec"]["accessModes"] = field.value().trim_matches(['[', ']']).split_whitespace().collect();
            }
            _ => {}
        }
    }
    templates
}

fn storage(page: Block) -> Value {
    page.text("Capacity").parse::<Quantity>().map_or(Value::Null, |size| json!({"storage": size}))
}

fn access_modes(page: Block) -> Vec<&'static str> {
    let in_full = |short: &str| ACCESS_MODES.iter().find(|(known, _)| *known == short.trim()).map(|(_, mode)| *mode);
    page.text("Access Modes").split(',').filter_map(in_full).collect()
}

/// `Term 0:  zone in [a, b]`, with the term's other rules on the lines below.
fn node_affinity(page: Block) -> Option<NodeSelector> {
    let rule = |text: &str| {
        let (key, rest) = text.split_once(' ')?;
        let (word, values) = rest.split_once(' ').unwrap_or((rest, ""));
        let operator = (*OPERATORS.iter().find(|operator| operator.eq_ignore_ascii_case(word))?).to_owned();
        let values = values.trim_matches(['[', ']']).split([',', ' ']).filter(|it| !it.is_empty()).map(str::to_owned);
        Some(Requirement { key: key.to_owned(), operator, values: values.collect() })
    };
    let term = |term: Block| NodeSelectorTerm {
        match_expressions: term.items().filter_map(rule).collect(),
        match_fields: Vec::new(),
    };
    let terms: Vec<NodeSelectorTerm> = page.get("Node Affinity")?.under("Required Terms").map(term).collect();
    (!terms.is_empty()).then_some(NodeSelector { node_selector_terms: terms })
}
