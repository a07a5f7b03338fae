//! What a saved snapshot keeps of a clone. Its script may hold a secret that no pattern recognises, and a diagnosis
//! only reads that it clones, and whether it does more.

use serde_json::Value;

use super::checkout::Checkout;
use crate::k8s::Pod;
use crate::redact::MARK;

/// The container of a pod that clones, and a command that reads alike.
pub fn clone_stand_in(pod: &Pod) -> Option<(String, Vec<String>)> {
    let checkout = Checkout::find(&serde_json::to_value(pod).ok()?)?;
    Some((checkout.container.clone(), command_like(&checkout)))
}

/// The same for a whole container.
pub(super) fn container_stand_in(clone: &Value) -> Value {
    let checkout = Checkout::find(&serde_json::json!({"spec": {"initContainers": [clone]}}));
    serde_json::json!({"name": clone["name"], "image": clone["image"], "command": checkout.as_ref().map(command_like)})
}

fn command_like(checkout: &Checkout) -> Vec<String> {
    let more = if checkout.also_runs.is_empty() { String::new() } else { format!("; {MARK}") };
    vec!["sh".to_owned(), "-c".to_owned(), format!("git clone {MARK}{more}")]
}
