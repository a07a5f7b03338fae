//! A root cause, and what it implies.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::causes::{CATALOGUE, UNKNOWN};
use super::{AtFault, Fallback, Retry, Stage, WaitPolicy};

/// In `details`, it stands for the Kubernetes name of the resource that is short.
pub const SHORT_RESOURCE: &str = "<resource>";

#[derive(Clone, Copy, Debug)]
pub struct Cause {
    pub id: &'static str,
    /// The coarse class that a finding has unless the pod's status gives a better one.
    pub reason: &'static str,
    pub meaning: &'static str,
    /// The usual verdict. A rule may know better in a given case.
    pub retry: Retry,
    pub stage: Stage,
    pub wait: WaitPolicy,
    pub fallback: Fallback,
    pub at_fault: AtFault,
    /// The varieties that a finding's `detail` can name.
    pub details: &'static [&'static str],
    /// What usually fixes it.
    pub remedy: &'static str,
}

impl Cause {
    pub fn all() -> impl Iterator<Item = Self> {
        CATALOGUE.iter().copied()
    }

    pub fn from_id(id: &str) -> Option<Self> {
        Self::all().find(|cause| cause.id == id)
    }

    /// `image` for `image.auth`.
    pub fn family(self) -> &'static str {
        self.id.split_once('.').map_or(self.id, |(family, _)| family)
    }
}

impl PartialEq for Cause {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Cause {}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.id)
    }
}

impl Serialize for Cause {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.id)
    }
}

impl<'de> Deserialize<'de> for Cause {
    /// An id that a later release stored reads as `unknown`.
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::from_id(&String::deserialize(deserializer)?).unwrap_or(UNKNOWN))
    }
}

impl JsonSchema for Cause {
    fn schema_name() -> Cow<'static, str> {
        "Cause".into()
    }

    /// Not an enum, because later releases add ids.
    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let ids: Vec<&str> = Self::all().map(|cause| cause.id).collect();
        schemars::json_schema!({"type": "string", "examples": ids})
    }
}
