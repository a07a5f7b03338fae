//! A workload's pod template, with what a pod's lean spec leaves out and two revisions may differ in.

use serde_json::{Value, json};

use super::super::outline::Block;
use super::super::{fields, spec};

pub fn read(block: Block) -> Value {
    let mut spec = json!(spec::read(block));
    for (key, list) in [("Init Containers", "initContainers"), ("Containers", "containers")] {
        for (described, container) in block.under(key).zip(items(&mut spec, list)) {
            let mounts = described.get("Mounts").into_iter().flat_map(Block::items);
            container["volumeMounts"] = mounts.filter_map(mount).collect();
        }
    }
    for (described, volume) in block.under("Volumes").zip(items(&mut spec, "volumes")) {
        match described.text("Type").split(' ').next() {
            Some("Secret") => volume["secret"] = json!({"secretName": described.text("SecretName")}),
            Some("HostPath") => volume["hostPath"] = json!({"path": described.text("Path")}),
            _ => {}
        }
    }
    if let Some(class) = block.get("Priority Class Name") {
        spec["priorityClassName"] = class.value().into();
    }
    let (labels, annotations) = (fields::labels(block.get("Labels")), fields::annotations(block.get("Annotations")));
    json!({"metadata": {"labels": labels, "annotations": annotations}, "spec": spec})
}

fn items<'a>(spec: &'a mut Value, list: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    spec.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten()
}

/// `/data from store (ro,path="a")`.
fn mount(text: &str) -> Option<Value> {
    let (path, rest) = text.split_once(" from ")?;
    let (name, options) = rest.split_once(" (")?;
    let (is_read_only, sub_path) = (options.starts_with("ro"), options.split('"').nth(1));
    Some(json!({"mountPath": path, "name": name, "readOnly": is_read_only.then_some(true), "subPath": sub_path}))
}
