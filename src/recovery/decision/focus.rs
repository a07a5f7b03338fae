//! Which of an owner's pods a recovery is about, when the user picked only some.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use crate::k8s::{Kind, Pod};

/// The picked pods, and whichever take their places.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Focus {
    /// One UID for each place.
    picked: Vec<String>,
    /// The names of the pods that the user picked.
    #[serde(default)]
    names: Vec<String>,
    /// The UIDs of the owner's other pods, once they have been listed.
    bystanders: Option<Vec<String>>,
}

impl Focus {
    pub fn on(pod: &Pod) -> Self {
        Self { picked: vec![pod.metadata.uid.clone()], names: vec![pod.metadata.name.clone()], bystanders: None }
    }

    pub fn join(self, other: Self) -> Self {
        Self {
            picked: [self.picked, other.picked].concat(),
            names: [self.names, other.names].concat(),
            bystanders: None,
        }
    }

    pub fn has(&self, pod: &Pod) -> bool {
        self.picked.contains(&pod.metadata.uid)
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.names.iter().any(|picked| picked == name)
    }

    /// Gives each place whose pod is gone to a pod that is new since the last look. Other new pods are bystanders.
    pub fn update(&mut self, owner: Kind, pods: &[&Pod]) {
        let keeps_names = matches!(owner, Kind::STATEFUL_SET | Kind::VOLCANO_JOB) && !self.names.is_empty();
        let is_new = |pod: &&&Pod| self.bystanders.as_ref().is_some_and(|known| !known.contains(&pod.metadata.uid));
        let mut candidates: Vec<&&Pod> = pods.iter().filter(is_new).filter(|pod| !self.has(pod)).collect();
        candidates.retain(|pod| !keeps_names || self.has_name(&pod.metadata.name));
        candidates.sort_by_key(|pod| Reverse(pod.metadata.creation_timestamp));
        let is_vacant = |uid: &&mut String| !pods.iter().any(|pod| pod.metadata.uid == **uid && is_staying(owner, pod));
        for (place, pod) in self.picked.iter_mut().filter(is_vacant).zip(candidates) {
            place.clone_from(&pod.metadata.uid);
        }
        self.bystanders = Some(pods.iter().filter(|pod| !self.has(pod)).map(|pod| pod.metadata.uid.clone()).collect());
    }
}

/// Whether `owner` still counts the pod as one of its replicas. Only Volcano keeps a finished one.
pub fn is_staying(owner: Kind, pod: &Pod) -> bool {
    pod.metadata.deletion_timestamp.is_none() && (!pod.is_finished() || owner == Kind::VOLCANO_JOB)
}
