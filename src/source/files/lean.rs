//! Drops the parts of a pod that no rule will read.

use crate::gang::schedulers::membership;
use crate::k8s::{EnvVar, Pod, is_plainly_healthy, names_a_host};
use crate::redact::contains_tracked_secret;
use crate::rules::causes::distributed::RANK_VARIABLES;

const STEPS_TO_READY: [&str; 4] = ["PodScheduled", "PodReadyToStartContainers", "Initialized", "ContainersReady"];

/// A healthy pod only matters for the room that it takes, its ports, the addresses that it is given, and secrets that
/// other pods' logs may repeat.
pub fn pod(mut pod: Pod) -> Pod {
    // Most of a large dump is pods that are ready, and how they got there explains nothing.
    if pod.is_ready() && membership(&pod).is_none() {
        pod.status.conditions.retain(|condition| !STEPS_TO_READY.contains(&condition.r#type.as_str()));
        pod.spec.tolerations.clear();
    }
    pod.spec.volumes.retain(|volume| volume.persistent_volume_claim.is_some() || volume.config_map.is_some());
    if is_plainly_healthy(&pod) {
        for container in pod.spec.init_containers.iter_mut().chain(&mut pod.spec.containers) {
            container.env.retain(|it| {
                may_hold_address(it)
                    || RANK_VARIABLES.contains(&it.name.as_str())
                    || contains_tracked_secret(&it.name, &it.value)
            });
            for probe in [&mut container.liveness_probe, &mut container.readiness_probe, &mut container.startup_probe] {
                probe.take_if(|probe| probe.target().is_none());
            }
        }
        for status in pod.status.init_container_statuses.iter_mut().chain(&mut pod.status.container_statuses) {
            status.resources = None;
        }
    }
    // Parsing leaves spare capacity in every list, and a clone has none.
    pod.clone()
}

fn may_hold_address(variable: &EnvVar) -> bool {
    let is_from_config_map = variable.value_from.as_ref().is_some_and(|from| from.config_map_key_ref.is_some());
    let value = &variable.value;
    is_from_config_map || value.contains(':') || value.parse::<u16>().is_ok() || names_a_host(&variable.name)
}
