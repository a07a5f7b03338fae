//! An API server on loopback that serves a fixed set of pods and events, and needs no cluster.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::proxy::{Fault, Proxy, Seen};

/// Every log is answered with `log`. Any other list is empty.
pub fn serve(pods: Vec<Value>, events: Vec<Value>, log: Fault) -> Proxy {
    serve_logs(pods, events, move |_| log.clone())
}

/// The same with a log for each pod's name.
pub fn serve_logs(
    pods: Vec<Value>,
    events: Vec<Value>,
    log_of: impl Fn(&str) -> Fault + Send + Sync + 'static,
) -> Proxy {
    Proxy::start(move |seen| {
        let (path, query) = seen.path.split_once('?').unwrap_or((&seen.path, ""));
        let parts: Vec<&str> = path.split('/').collect();
        match parts[..] {
            [.., "pods", name, "log"] => log_of(name),
            [.., "pods", name] if let Some(pod) = pods.iter().find(|pod| pod["metadata"]["name"] == name) => reply(pod),
            [.., "pods"] => list(seen, query, &pods),
            [.., "events"] => list(seen, query, &events),
            ["", "api" | "apis"] => reply(&json!({"groups": [], "versions": ["v1"]})),
            [.., "namespaces", _, _] | ["", "api", "v1", _] => list(seen, query, &[]),
            _ => Fault::status(404, "NotFound", "not found"),
        }
    })
}

fn reply(body: &Value) -> Fault {
    Fault::Answer { status: 200, headers: vec![("content-type", "application/json".into())], body: body.to_string() }
}

fn list(seen: &Seen, query: &str, items: &[Value]) -> Fault {
    let query: HashMap<_, _> = form_urlencoded::parse(query.as_bytes()).collect();
    let number = |name: &str| query.get(name).map(|it| it.parse::<usize>().unwrap());
    let terms = || query.get("fieldSelector").into_iter().flat_map(|it| it.split(','));
    let items: Vec<&Value> = items.iter().filter(|item| terms().all(|term| holds(term, item))).collect();
    let start = number("continue").unwrap_or(0);
    let end = number("limit").map_or(items.len(), |limit| items.len().min(start + limit));
    let metadata = json!({"continue": if end < items.len() { end.to_string() } else { String::new() }});
    if !seen.headers.iter().any(|(_, value)| value.contains("as=Table")) {
        return reply(&json!({"metadata": metadata, "items": items[start..end]}));
    }
    let columns = ["Name", "Ready", "Status", "Restarts", "Readiness Gates"].map(|name| json!({"name": name}));
    let rows: Vec<Value> = items[start..end].iter().map(|pod| row(pod)).collect();
    reply(&json!({"metadata": metadata, "columnDefinitions": columns, "rows": rows}))
}

fn holds(term: &str, item: &Value) -> bool {
    let (field, wanted) = term.split_once('=').unwrap();
    let value = item.pointer(&format!("/{}", field.trim_end_matches('!').replace('.', "/")));
    (value.and_then(Value::as_str).unwrap_or_default() == wanted) != field.ends_with('!')
}

/// As the real server prints a pod with one container.
fn row(pod: &Value) -> Value {
    let (phase, container) = (&pod["status"]["phase"], &pod["status"]["containerStatuses"][0]);
    let status = container.pointer("/state/terminated/reason").unwrap_or(phase);
    let ready = if container["ready"] == true { "1/1" } else { "0/1" };
    let conditions = Vec::from_iter((phase == "Succeeded").then(|| json!({"type": "Completed", "reason": phase})));
    json!({"cells": [pod["metadata"]["name"], ready, status, "0", "<none>"], "conditions": conditions})
}
