//! Undoes a fault and its remedy, which replaces a few pods where a new shop starts fourteen.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use regex::Regex;
use serde_json::{Value, json};

use super::shop::{CLUSTER_WIDE, Shop, container_statuses, name, require, within};
use crate::support::api;

/// In the order in which they are put back. A change to any other kind goes unnoticed.
const NAMESPACED: [(&str, &str); 17] = [
    ("v1", "ResourceQuota"),
    ("v1", "LimitRange"),
    ("v1", "ServiceAccount"),
    ("v1", "Secret"),
    ("v1", "ConfigMap"),
    ("v1", "Service"),
    ("v1", "PersistentVolumeClaim"),
    ("networking.k8s.io/v1", "NetworkPolicy"),
    ("rbac.authorization.k8s.io/v1", "Role"),
    ("rbac.authorization.k8s.io/v1", "RoleBinding"),
    ("apps/v1", "Deployment"),
    ("apps/v1", "StatefulSet"),
    ("apps/v1", "DaemonSet"),
    ("batch/v1", "CronJob"),
    ("batch/v1", "Job"),
    ("v1", "Pod"),
    ("policy/v1", "PodDisruptionBudget"),
];

/// A copy of one of these would not be the same as the original.
const IRREPLACEABLE: [&str; 5] = ["Namespace", "PersistentVolume", "PersistentVolumeClaim", "StatefulSet", "Job"];

/// What a healthy shop consisted of.
pub struct Baseline {
    /// By their kind's place in the order, and their path.
    objects: BTreeMap<(usize, String), Value>,
    taken: Instant,
}

impl Baseline {
    pub fn of(shop: &Shop) -> Self {
        let namespace = &shop.namespace.name;
        let inside = NAMESPACED.map(|(version, kind)| (version, kind, namespace.as_str(), String::new()));
        let outside =
            CLUSTER_WIDE.map(|(version, kind)| (version, kind, "", format!("labelSelector=shop%3D{namespace}")));
        let itself = ("v1", "Namespace", "", format!("fieldSelector=metadata.name%3D{namespace}"));
        let mut objects = BTreeMap::new();
        for (place, (version, kind, scope, query)) in [itself].into_iter().chain(outside).chain(inside).enumerate() {
            let collection = api::collection(version, kind, scope).replace("policys", "policies");
            let mut list = api::expect("GET", &format!("{collection}?{query}"), None);
            for object in list["items"].as_array_mut().unwrap() {
                (object["apiVersion"], object["kind"]) = (json!(version), json!(kind));
                objects.insert((place, format!("{collection}/{}", name(object))), object.take());
            }
        }
        Self { objects, taken: Instant::now() }
    }

    /// Returns the new baseline, or why the shop cannot be made as good as new.
    pub fn restore(&self, shop: &Shop) -> Result<Self, String> {
        let now = Self::of(shop).objects;
        let is_same = |key| match (self.objects.get(key), now.get(key)) {
            (Some(was), Some(is)) => {
                manifest(was) == manifest(is) && was["metadata"]["generation"] == is["metadata"]["generation"]
            }
            _ => false,
        };
        let changed: Vec<_> = self.objects.iter().filter(|(key, was)| !is_same(*key) && was["kind"] != "Pod").collect();
        for (_, was) in &changed {
            require(IRREPLACEABLE.iter().all(|kind| was["kind"] != *kind), || format!("{} has changed", name(was)))?;
        }

        let is_spoilt =
            |key, object: &Value| !is_same(key) || (object["kind"] == "Pod" && self.has_suffered(shop, object));
        let (pods, others): (Vec<_>, Vec<_>) =
            now.iter().filter(|(key, object)| is_spoilt(*key, object)).partition(|(_, object)| object["kind"] == "Pod");
        for ((_, path), _) in others {
            delete(path);
        }
        for ((_, path), was) in changed {
            let (code, reply) = api::request("POST", path.rsplit_once('/').unwrap().0, Some(&manifest(was)));
            require(code < 300, || reply["message"].to_string())?;
        }
        // Last, so that their successors find everything in place.
        for ((_, path), _) in pods {
            delete(path);
        }

        within(Duration::from_secs(90), || {
            // A client that came up before its backend has crashed, and its restart would be a second fault.
            let pods = shop.namespace.list("v1", "Pod");
            for pod in pods.iter().filter(|pod| has_crashed(pod)) {
                delete(&shop.namespace.path("v1", "Pod", name(pod)));
            }
            shop.is_healthy()
        })?;
        delete(&api::collection("v1", "Event", &shop.namespace.name));
        let restored = Self::of(shop);
        require(restored.census() == self.census(), || "something of the fault stays".to_owned())?;
        Ok(restored)
    }

    /// The paths of its objects, but for pods, whose names change.
    fn census(&self) -> Vec<&str> {
        let lasting = self.objects.iter().filter(|(_, object)| object["kind"] != "Pod");
        lasting.map(|((_, path), _)| path.as_str()).collect()
    }

    /// Whether the pod's status or log would tell the next diagnosis of this fault.
    fn has_suffered(&self, shop: &Shop, pod: &Value) -> bool {
        let path = shop.namespace.path("v1", "Pod", name(pod));
        let (_, log) =
            api::request("GET", &format!("{path}/log?sinceSeconds={}", self.taken.elapsed().as_secs()), None);
        let complaint = Regex::new("ERROR|error|failed|Could not|curl:").unwrap();
        has_crashed(pod) || log.as_str().is_some_and(|log| complaint.is_match(log))
    }
}

fn has_crashed(pod: &Value) -> bool {
    pod["status"]["phase"] != "Succeeded" && container_statuses(pod).any(|status| status["restartCount"] != 0)
}

fn delete(path: &str) {
    api::request("DELETE", &format!("{path}?propagationPolicy=Background"), None);
}

/// The object without what the cluster adds. A Service keeps its address, which nginx looks up only once.
fn manifest(object: &Value) -> Value {
    let mut manifest = object.clone();
    let metadata = &object["metadata"];
    manifest["metadata"] = json!({"name": metadata["name"], "labels": metadata["labels"]});
    manifest.as_object_mut().unwrap().remove("status");
    manifest
}
