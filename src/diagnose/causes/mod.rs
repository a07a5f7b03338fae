//! The catalogue of causes. Each family's file holds its ids, explanations, detection and advice.

pub mod build;
pub mod config;
pub mod distributed;
pub mod gang;
pub mod git;
pub mod image;
pub mod network;
pub mod node;
pub mod notebook;
pub mod probe;
pub mod queue;
pub mod quota;
pub mod runtime;
pub mod schedule;
pub mod security;
pub mod start;
pub mod volume;

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::log::Log;
use super::{Evidence, Finding, RuleContext};

#[derive(Clone, Copy, Debug)]
pub struct Cause {
    pub id: &'static str,
    /// The coarse class that a finding has unless the pod's status gives a better one.
    pub reason: &'static str,
    pub meaning: &'static str,
    /// The usual verdict. A rule may know better in a given case.
    pub retry: Retry,
    /// What usually fixes it.
    pub remedy: &'static str,
}

/// Whether running the workload again unchanged has a fair chance, and why.
#[derive(Clone, Copy, Debug)]
pub enum Retry {
    Helps(&'static str),
    Futile(&'static str),
    /// Treated as lasting: nbv does not spend retries on a guess.
    Unclear(&'static str),
}

pub const UNKNOWN: Cause = Cause {
    id: "unknown",
    reason: "Unknown",
    meaning: "The workload is unhealthy, and no rule explains it.",
    retry: Retry::Unclear("nbv does not know the cause"),
    remedy: "Read the quoted evidence, then the pod's events and logs.",
};

const FAMILIES: &[&[Cause]] = &[
    image::ALL,
    config::ALL,
    security::ALL,
    start::ALL,
    runtime::ALL,
    probe::ALL,
    distributed::ALL,
    notebook::ALL,
    git::ALL,
    volume::ALL,
    network::ALL,
    node::ALL,
    schedule::ALL,
    quota::ALL,
    gang::ALL,
    queue::ALL,
    build::ALL,
    &[UNKNOWN],
];

/// Asks each family to read a failed container's log. Those whose errors set off others' come first.
pub fn explain_log(cx: &RuleContext, log: &Log, exit_code: i64) -> Option<Finding> {
    notebook::explain_log(cx, log)
        .or_else(|| distributed::explain_exhaustion(cx, log))
        .or_else(|| git::explain_log(cx, log))
        .or_else(|| build::explain_log(cx, log))
        .or_else(|| runtime::explain_missing_dependency(cx, log))
        .or_else(|| image::explain_log(cx, log))
        .or_else(|| start::explain_log(cx, log, exit_code))
        .or_else(|| distributed::explain_lost_peer(cx, log))
        .or_else(|| distributed::explain_killed_worker(cx, log))
        .or_else(|| security::explain_log(cx, log))
        .or_else(|| build::explain_other_failure(cx, log))
}

/// Why the API server refused to create a pod. Quotas and missing accounts are worded like policies.
pub fn explain_refused_creation(cx: &RuleContext, evidence: &Evidence) -> Option<Finding> {
    config::explain_reference(cx, evidence)
        .or_else(|| quota::explain(cx, evidence))
        .or_else(|| config::explain_invalid(evidence))
        .or_else(|| security::explain_admission(cx, evidence))
}

impl Cause {
    pub fn all() -> impl Iterator<Item = Self> {
        FAMILIES.iter().copied().flatten().copied()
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

impl fmt::Display for Retry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Helps(why) => write!(f, "may help; {why}"),
            Self::Futile(why) => write!(f, "will not help; {why}"),
            Self::Unclear(why) => write!(f, "cannot tell; {why}"),
        }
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
