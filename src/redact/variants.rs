//! Numbers the secrets of pod templates, so that a changed one shows as changed without either value.
//!
//! A number only tells that two settings of one name were equal. Unlike a hash, it cannot be searched for the value.

use std::collections::HashMap;

use serde_json::Value;

use crate::k8s::Object;
use crate::workloads::revised_template;

/// Put before the name of a field that was redacted, it names the field that holds its number.
pub const VARIANT: &str = "redacted:";

#[derive(Default)]
pub struct Variants(HashMap<String, HashMap<String, usize>>);

impl Variants {
    pub fn number_after(&mut self, object: &mut Object, redact: impl FnOnce(&mut Object)) {
        let pointer = revised_template(object.kind());
        let before = pointer.and_then(|pointer| object.spec.pointer(pointer)).cloned();
        redact(object);
        if let Some((before, after)) = before.zip(pointer.and_then(|pointer| object.spec.pointer_mut(pointer))) {
            self.number(&before, after);
        }
    }

    fn number(&mut self, before: &Value, after: &mut Value) {
        match (before, after) {
            (Value::Array(before), Value::Array(after)) => {
                before.iter().zip(after).for_each(|(before, after)| self.number(before, after));
            }
            (Value::Object(fields), Value::Object(after)) => {
                for (field, value) in fields {
                    let Some(redacted) = after.get_mut(field).filter(|redacted| *redacted != value) else { continue };
                    if !matches!(field.as_str(), "value" | "command" | "args") {
                        self.number(value, redacted);
                        continue;
                    }
                    let seen = self.0.entry(format!("{} {field}", before["name"])).or_default();
                    let next = seen.len();
                    let number = *seen.entry(value.to_string()).or_insert(next);
                    after.entry(format!("{VARIANT}{field}")).or_insert(number.into());
                }
            }
            _ => {}
        }
    }
}
