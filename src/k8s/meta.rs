//! What every object has: metadata, an identity and conditions.

use std::fmt;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Consulted, Kind, Labels, intern};

/// Holds a copy of the whole manifest, secrets included.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

api_structs! {
    pub struct Meta {
        pub name: String,
        pub namespace: String,
        /// Empty in pasted `kubectl describe` text.
        pub uid: String,
        pub resource_version: String,
        pub generation: i64,
        pub creation_timestamp: Option<Timestamp>,
        pub deletion_timestamp: Option<Timestamp>,
        pub labels: Labels,
        pub annotations: Labels,
        pub owner_references: Vec<OwnerReference>,
        pub finalizers: Vec<String>,
    }

    pub struct OwnerReference {
        pub api_version: String,
        pub kind: String,
        pub name: String,
        pub uid: String,
        pub controller: bool,
    }

    pub struct Condition {
        pub r#type: String,
        pub status: String,
        pub reason: String,
        pub message: String,
        pub last_transition_time: Option<Timestamp>,
    }
}

/// The UID of an object that `nbv check` reasons about, and that the cluster does not have yet.
pub const UNSUBMITTED: &str = "unsubmitted";

impl Meta {
    pub fn is_unsubmitted(&self) -> bool {
        self.uid == UNSUBMITTED
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(String::as_str)
    }

    /// A saved snapshot keeps only the annotations that were read through this.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key).map(String::as_str).inspect(|value| Consulted::note_entry(key, value))
    }

    /// The controller, or failing that the first owner.
    pub fn owner(&self) -> Option<&OwnerReference> {
        let owners = &self.owner_references;
        owners.iter().find(|owner| owner.controller).or(owners.first())
    }
}

impl OwnerReference {
    pub fn kind(&self) -> Kind {
        Kind::of(&self.api_version, &self.kind)
    }

    /// A batch Job or a Volcano Job, but no other group's.
    pub fn is_job(&self) -> bool {
        matches!(self.kind(), Kind::JOB | Kind::VOLCANO_JOB)
    }

    pub fn subject(&self, namespace: &str) -> Subject {
        Subject::new(self.kind(), namespace, &self.name)
    }
}

impl Condition {
    pub fn is_true(&self) -> bool {
        self.status == "True"
    }

    pub fn is_false(&self) -> bool {
        self.status == "False"
    }
}

/// Whether two UIDs can belong to one object. An unknown UID contradicts nothing.
pub fn same_uid(one: &str, other: &str) -> bool {
    one.is_empty() || other.is_empty() || one == other
}

/// An object, by name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Subject {
    #[serde(flatten, serialize_with = "write_kind", deserialize_with = "read_kind")]
    #[schemars(with = "KindFields")]
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct KindFields {
    /// The Kubernetes kind. A Volcano Job is `VolcanoJob`, to tell it from a batch `Job`. Any other namesake of a
    /// kind that nbv knows has its API group, as in `StatefulSet.apps.kruise.io`.
    kind: String,
    /// The API group. Empty for the core group, and where the input does not say.
    #[serde(default)]
    group: String,
}

fn write_kind<S: Serializer>(kind: &Kind, serializer: S) -> Result<S::Ok, S::Error> {
    KindFields { kind: kind.report_name().into_owned(), group: kind.group.to_owned() }.serialize(serializer)
}

fn read_kind<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Kind, D::Error> {
    let KindFields { kind, group } = KindFields::deserialize(deserializer)?;
    let kind = Kind::from_stored(&kind);
    Ok(if group.is_empty() { kind } else { Kind::new(intern(&group), kind.name) })
}

impl Subject {
    pub fn new(kind: Kind, namespace: &str, name: &str) -> Self {
        Self { kind, namespace: namespace.to_owned(), name: name.to_owned() }
    }

    /// The kind as people type it to kubectl.
    pub fn noun(&self) -> String {
        self.kind.noun().into_owned()
    }

    /// `pod/train`, as kubectl and nbv take it.
    pub fn kubectl_name(&self) -> String {
        format!("{}/{}", self.noun(), self.name)
    }

    /// `pod train`, where the namespace goes without saying.
    pub fn local(&self) -> String {
        format!("{} {}", self.noun(), self.name)
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "{} {}", self.noun(), self.name),
            namespace => write!(f, "{} {namespace}/{}", self.noun(), self.name),
        }
    }
}
