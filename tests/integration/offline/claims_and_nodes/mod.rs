//! Claims, nodes, quotas and what keeps a pod off the nodes.

mod claims;
mod nodes;

use serde_json::{Value, json};

use crate::support::gangs::*;
use crate::support::nbv::nbv;
use crate::support::saved::list;

/// The report on these objects, of which those that have a namespace are in `ml`. A snapshot of them must agree.
#[track_caller]
fn report(target: &str, objects: &[Value]) -> Value {
    let place = |object: &Value| match object["kind"].as_str().unwrap() {
        "Node" | "PersistentVolume" | "StorageClass" => object.clone(),
        "Event" => object.clone().with(json!({"involvedObject": {"namespace": "ml"}})),
        _ => object.clone().with(json!({"metadata": {"namespace": "ml", "uid": object["metadata"]["name"]}})),
    };
    let input = list(&objects.iter().map(place).collect::<Vec<_>>()).to_string();
    let direct = nbv(&format!("diagnose {target} -f - -o json")).run_with_input(&input).json();
    let saved = nbv(&format!("snapshot {target} -f -")).run_with_input(&input).exits(0).stdout;
    assert_eq!(lines(&nbv("diagnose -f - -o json").run_with_input(saved).json()), lines(&direct));
    direct
}

/// `SUBJECT CAUSE/DETAIL CULPRIT` for each finding and then each warning, with `^` before a victim.
fn lines(report: &Value) -> Vec<String> {
    let all = ["findings", "warnings"].into_iter().flat_map(|key| report[key].as_array().into_iter().flatten());
    let line = |finding: &Value| {
        let [subject, cause, detail, culprit] = ["/subjects/0/name", "/cause", "/detail", "/culprit/name"]
            .map(|it| finding.pointer(it).and_then(Value::as_str).unwrap_or("-"));
        format!("{}{subject} {cause}/{detail} {culprit}", if finding["causedBy"].is_null() { "" } else { "^" })
    };
    all.map(line).collect()
}

fn pending(name: &str, reasons: &str) -> Value {
    pod(name, json!({"cpu": "1"})).with(refused(&format!("0/2 nodes are available: {reasons}.")))
}
