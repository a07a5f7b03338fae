//! The failed workloads that the tests recover.

use serde_json::{Value, json};

use super::api::NAMESPACE;
use crate::k8s::Kind;
use crate::snapshot::{KindOrName, Selection};

pub const NAME: &str = "work";
/// One of OpenShift AI's, so that S2I is tried first and no registry is asked.
pub const IMAGE: &str = "image-registry.openshift-image-registry.svc:5000/redhat-ods-applications/notebook:1";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Workload {
    BarePod,
    /// A bare pod whose image lacks a module, so that it takes a build from the repository that it clones.
    CloningPod,
    Job,
    /// The first of a ReplicaSet's two pods, by name.
    Replica,
    ReplicaSet,
}

impl Workload {
    pub const ALL: [Self; 5] = [Self::BarePod, Self::CloningPod, Self::Job, Self::Replica, Self::ReplicaSet];

    pub fn is_bare(self) -> bool {
        matches!(self, Self::BarePod | Self::CloningPod)
    }

    /// Where its manifest is created.
    pub fn resource(self) -> &'static str {
        match self {
            Self::BarePod | Self::CloningPod => "pods",
            Self::Job => "jobs",
            Self::Replica | Self::ReplicaSet => "replicasets",
        }
    }

    pub fn manifest(self) -> Value {
        let (metadata, labels) = (json!({"name": NAME}), json!({"app": NAME}));
        let mut spec =
            json!({"restartPolicy": "Never", "containers": [{"name": "main", "image": IMAGE, "command": ["run"]}]});
        if self == Self::CloningPod {
            let mounts = json!([{"name": "sources", "mountPath": "/workspace"}]);
            spec["containers"][0]["volumeMounts"] = mounts.clone();
            spec["volumes"] = json!([{"name": "sources", "emptyDir": {}}]);
            spec["initContainers"] = json!([{"name": "git-clone", "image": "registry.example.com/git:1", "volumeMounts": mounts,
                "command": ["git", "clone", "https://git.example.com/ml/churn.git", "/workspace/repo"]}]);
        }
        let mut owner =
            json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": spec}});
        match self {
            Self::BarePod | Self::CloningPod => {
                json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
            }
            Self::Job => {
                owner["selector"] = json!({});
                json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": owner})
            }
            Self::Replica | Self::ReplicaSet => {
                (owner["replicas"], owner["template"]["spec"]["restartPolicy"]) = (2.into(), "Always".into());
                json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": metadata, "spec": owner})
            }
        }
    }

    pub fn selection(self) -> Selection {
        let (kind, name) = match self {
            Self::BarePod | Self::CloningPod => (Kind::POD, NAME.to_owned()),
            Self::Job => (Kind::JOB, NAME.to_owned()),
            Self::Replica => (Kind::POD, format!("{NAME}-0")),
            Self::ReplicaSet => (Kind::REPLICA_SET, NAME.to_owned()),
        };
        Selection {
            namespace: Some(NAMESPACE.to_owned()),
            targets: vec![KindOrName::new(kind, Some(&name))],
            labels: None,
        }
    }
}
