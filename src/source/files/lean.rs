//! Keeps a large dump smaller in memory than on disk.

use crate::gang::schedulers::membership;
use crate::k8s::{Pod, is_plainly_healthy};
use crate::redact::contains_tracked_secret;

const STEPS_TO_READY: [&str; 4] = ["PodScheduled", "PodReadyToStartContainers", "Initialized", "ContainersReady"];

/// A healthy pod only matters for the room that it takes, and for secrets that other pods' logs may repeat.
pub fn pod(mut pod: Pod) -> Pod {
    // Most of a large dump is pods that are ready, and how they got there explains nothing.
    if pod.is_ready() && membership(&pod).is_none() {
        pod.status.conditions.retain(|condition| !STEPS_TO_READY.contains(&condition.r#type.as_str()));
        pod.spec.tolerations.clear();
    }
    pod.spec.volumes.retain(|volume| volume.persistent_volume_claim.is_some());
    if is_plainly_healthy(&pod) {
        for container in pod.spec.init_containers.iter_mut().chain(&mut pod.spec.containers) {
            container.env.retain(|variable| contains_tracked_secret(&variable.name, &variable.value));
            container.ports.retain(|port| port.host_port != 0 || pod.spec.host_network);
            (container.liveness_probe, container.readiness_probe, container.startup_probe) = (None, None, None);
        }
        for status in pod.status.init_container_statuses.iter_mut().chain(&mut pod.status.container_statuses) {
            status.resources = None;
        }
    }
    // Parsing leaves spare capacity in every list, and a clone has none.
    pod.clone()
}
