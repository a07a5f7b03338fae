//! Past the first few of a dump, healthy pods are set aside as short JSON. Unless the input turns out to have something that
//! could lead to them, most are then only counted, as in a large sweep of a cluster.

use std::collections::HashSet;

use jiff::Timestamp;

use crate::gang::schedulers::membership;
use crate::k8s::{ContainerStatus, Event, Pod, Subject, is_plainly_healthy};
use crate::redact;
use crate::snapshot::ClusterData;

const ALWAYS_KEPT: usize = 1000;

#[derive(Default)]
pub struct SparePods {
    /// One after the other.
    json: Vec<u8>,
    /// The latest time in a file stands for now, so the pod that has it is kept.
    newest: Option<Timestamp>,
}

impl SparePods {
    pub fn add(&mut self, mut pod: Pod, data: &mut ClusterData) {
        let is_spare = data.pods.len() >= ALWAYS_KEPT
            && has_only_pods(data)
            && pod.is_ready()
            && pod.spec.is_service()
            && is_plainly_healthy(&pod)
            && membership(&pod).is_none()
            && !redact::sets_secret(&mut pod);
        if is_spare {
            self.newest = self.newest.max(pod.newest_timestamp());
            serde_json::to_writer(&mut self.json, &pod).expect("a pod is plain data");
        } else {
            data.pods.push(pod);
        }
    }

    /// `are_all_wanted` if something besides `data` may lead to them.
    pub fn finish(mut self, data: &mut ClusterData, are_all_wanted: bool) {
        if self.json.is_empty() {
            return;
        }
        let are_all_wanted = are_all_wanted || !has_only_pods(data) || !data.selection.is_unfiltered();
        let owner = |pod: &Pod| pod.metadata.owner().map(|owner| owner.subject(&pod.metadata.namespace));
        let failing = || data.pods.iter().filter(|pod| !is_plainly_healthy(pod));
        let with_failures: HashSet<Subject> = failing().filter_map(owner).collect();
        let warned = data.events.iter().filter(|event| event.is_warning()).map(Event::subject);
        // Of two copies of a pod, the newer counts.
        let wanted: HashSet<Subject> = warned.chain(data.pods.iter().map(Pod::subject)).collect();
        let said: String = failing().flat_map(|pod| pod.status.all_containers()).flat_map(last_words).collect();
        let addresses: HashSet<&str> = said.split(|it: char| !it.is_ascii_digit() && it != '.').collect();
        let kept = data.pods.len();
        for pod in serde_json::Deserializer::from_slice(&self.json).into_iter::<Pod>() {
            let pod = pod.expect("a pod reads back as it was written");
            let is_wanted = are_all_wanted
                || wanted.contains(&pod.subject())
                || owner(&pod).is_some_and(|owner| with_failures.contains(&owner))
                || !pod.status.pod_ip.is_empty() && addresses.contains(pod.status.pod_ip.as_str())
                || self.newest.take_if(|newest| pod.newest_timestamp() == Some(*newest)).is_some();
            if is_wanted {
                data.pods.push(pod.clone());
            } else if data.selection.covers_namespace(&pod.metadata.namespace) {
                data.coverage.healthy_unread.push(pod.subject());
            }
        }
        // Of two copies that are equally new the later counts, and that must not be a healthy one for having been set aside.
        data.pods.rotate_left(kept);
        data.coverage.healthy_unread.sort_unstable();
        data.coverage.healthy_unread.dedup();
    }
}

fn has_only_pods(data: &ClusterData) -> bool {
    data.nodes.is_empty() && data.objects.is_empty() && data.logs.is_empty()
}

fn last_words(status: &ContainerStatus) -> impl Iterator<Item = &str> {
    [&status.state, &status.last_state]
        .into_iter()
        .flat_map(|state| &state.terminated)
        .flat_map(|it| [&*it.message, " "])
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde_json::{Value, json};

    use super::*;

    /// The pointer of each value in `json`.
    fn pointers(json: &Value, at: String) -> Vec<String> {
        let children: Vec<(String, &Value)> = match json {
            Value::Object(fields) => fields.iter().map(|(key, value)| (key.replace('/', "~1"), value)).collect(),
            Value::Array(items) => items.iter().take(1).map(|item| ("0".to_owned(), item)).collect(),
            _ => Vec::new(),
        };
        children
            .into_iter()
            .flat_map(|(key, child)| pointers(child, format!("{at}/{key}")))
            .chain([at.clone()])
            .collect()
    }

    #[test]
    fn any_pod_that_can_be_read_reads_back() {
        let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/examples")).unwrap();
        let lists = files.filter_map(|it| serde_json::from_slice::<Value>(&std::fs::read(it.ok()?.path()).ok()?).ok());
        let items: Vec<Value> = lists.flat_map(|list| list["items"].as_array().cloned().unwrap_or_default()).collect();
        let pods = items.iter().filter(|item| item["kind"] == "Pod");
        let fields: BTreeMap<String, &Value> =
            pods.flat_map(|pod| pointers(pod, String::new()).into_iter().map(move |it| (it, pod))).collect();
        assert!(fields.len() > 100);
        let odd =
            json!([null, "", -1, i64::MAX, 1e300, "9e30", "0.0001m", "-9999-01-02T01:59:59Z", [null], {"": null}]);
        for (pointer, pod) in fields {
            for value in odd.as_array().unwrap() {
                let mut pod = pod.clone();
                pod.pointer_mut(&pointer).unwrap().clone_from(value);
                let Ok(pod) = serde_json::from_value::<Pod>(pod) else { continue };
                let written = serde_json::to_string(&pod).unwrap();
                assert!(serde_json::from_str::<Pod>(&written).is_ok(), "{pointer}: {value}");
            }
        }
    }
}
