//! A change to a container's probes, as a command where the workload can be patched.

use serde_json::{Map, Value, json};

use super::check::Check;
use crate::k8s::Kind;
use crate::rules::{Culprit, RuleContext, Suggestion};

pub struct Fix {
    advice: String,
    /// Fields of the container, as a strategic merge patch has them.
    change: Option<Value>,
}

impl Fix {
    pub fn new(advice: impl Into<String>, change: Value) -> Self {
        Self { advice: advice.into(), change: Some(change) }
    }

    pub fn advice(advice: impl Into<String>) -> Self {
        Self { advice: advice.into(), change: None }
    }

    pub fn patch(advice: impl Into<String>, check: Check, change: Value) -> Self {
        Self::new(advice, json!({check.role.field(): change}))
    }

    /// Changes each of the container's probes that `change` answers for.
    pub fn patch_all(advice: impl Into<String>, check: Check, change: impl Fn(Check) -> Option<Value>) -> Self {
        let probes = std::iter::once(check).chain(check.others());
        let changes: Map<String, Value> = probes.filter_map(|it| Some((it.role.field(), change(it)?))).collect();
        Self::new(advice, changes.into())
    }

    pub fn suggestions(self, cx: &RuleContext) -> Vec<Suggestion> {
        let Some(change) = self.change else { return vec![self.advice.into()] };
        let Some(command) = patch_command(cx, change.clone()) else {
            return vec![format!("{} ({})", self.advice, settings("", &change).join(", ")).into()];
        };
        let patch = Suggestion::new(format!("{}:", self.advice)).with_command(command);
        let owner = cx.pod.and_then(|pod| pod.metadata.owner());
        let replace = owner.filter(|owner| owner.kind() == Kind::STATEFUL_SET).map(|_| {
            Suggestion::new("then delete the pod, which a StatefulSet does not replace while it is not ready:")
                .with_command(cx.kubectl().command("delete pod", &[&cx.subject.name]))
        });
        std::iter::once(patch).chain(replace).collect()
    }
}

/// `livenessProbe.timeoutSeconds: 10`, for a manifest that only its author can change.
fn settings(path: &str, value: &Value) -> Vec<String> {
    match value {
        Value::Object(fields) => {
            let below = |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
            fields.iter().flat_map(|(key, value)| settings(&below(key), value)).collect()
        }
        Value::Null => vec![format!("no {path}")],
        value => vec![format!("{path}: {value}")],
    }
}

fn patch_command(cx: &RuleContext, mut container: Value) -> Option<String> {
    let (owner, pod, name) = (cx.editable_owner()?, cx.pod?, cx.container?);
    container.as_object_mut()?.insert("name".to_owned(), name.into());
    let is_init = pod.spec.init_containers.iter().any(|init| init.name == name);
    let list = Culprit::in_pod_spec(cx.snapshot, pod, if is_init { "initContainers" } else { "containers" }).field?;
    let patch = list.rsplit('.').fold(json!([container]), |inner, key| json!({key: inner}));
    Some(cx.kubectl().command("patch", &[&owner, "-p", &patch.to_string()]))
}
