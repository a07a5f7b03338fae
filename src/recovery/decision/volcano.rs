//! What Volcano does about a pod, and about its deletion.

use serde_json::Value;

use crate::k8s::{Meta, Object, Pod, items};
use crate::strategy::Refusal;

pub const GROUP_NAME: &str = "scheduling.k8s.io/group-name";
const DEFAULT_MAX_RETRY: i64 = 3;

/// The name of the PodGroup that Volcano makes for a bare pod that names none.
pub fn automatic_group(pod: &Meta) -> String {
    format!("podgroup-{}", pod.uid)
}

/// Refuses deletions that would restart other pods of the job, or use up its last retry.
pub fn check_deletions(job: &Object, pods: &[&Pod]) -> Result<(), Refusal> {
    let phase = job.text("/status/state/phase");
    let mut restarts = 0;
    for pod in pods {
        if !matches!(phase, "" | "Pending" | "Running") {
            return Err(Refusal::new(format!("its Volcano job is {phase}, and would not replace the pod")));
        }
        match action_on_deletion(job, pod) {
            None => {}
            Some("RestartPod") => restarts += 1,
            Some(action) => {
                return Err(Refusal::new(format!(
                    "deleting pod {} would trigger its Volcano job's {action} policy, which affects the other pods",
                    pod.metadata.name
                )));
            }
        }
    }
    let used = job.number("/status/retryCount").unwrap_or(0);
    let most = job.number("/spec/maxRetry").filter(|most| *most != 0).unwrap_or(DEFAULT_MAX_RETRY);
    if restarts > 0 && used.saturating_add(restarts) >= most {
        let why = format!(
            "its Volcano job has used {used} of its maxRetry of {most}, and its RestartPod policy counts each \
             deleted pod, so this would fail the whole job"
        );
        return Err(Refusal::new(why).suggest("remove the cause and let the pod retry, or submit the job again"));
    }
    Ok(())
}

/// Volcano raises `PodEvicted` for any deletion, and takes the first policy that matches: the task's, then the job's.
fn action_on_deletion<'a>(job: &'a Object, pod: &Pod) -> Option<&'a str> {
    let task_name = pod.metadata.annotation("volcano.sh/task-spec");
    let tasks = items(&job.spec["tasks"]).filter(|task| task_name.is_none_or(|name| task["name"] == name));
    let mut policies = tasks.flat_map(|task| items(&task["policies"])).chain(items(&job.spec["policies"]));
    let is_triggered = |policy: &&'a Value| {
        items(&policy["events"]).chain([&policy["event"]]).any(|event| event == "PodEvicted" || event == "*")
    };
    policies.find(is_triggered)?["action"].as_str()
}
