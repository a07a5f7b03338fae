//! How a workload is run again, which depends on who owns its pods, and when that must be refused.

use serde_json::Value;

use super::memory::Raise;
use super::{Action, Class, DecisionInput, PodToDelete, Stop, as_submitted, build_rerun, gitops, successor};
use crate::diagnose::Finding;
use crate::diagnose::causes::node;
use crate::kubectl::Kubectl;
use crate::model::{Kind, Manifest, Object, Pod};
use crate::words::some_of;

/// The action that runs the workload again as it is, but for `raise`.
pub fn repeat(input: &DecisionInput, raise: Option<&Raise>) -> Result<Action, Stop> {
    let current = &input.observation.current;
    match &input.target.class {
        Class::BarePod => {
            let mut manifest = as_submitted::pod(current);
            if let Some(raise) = raise {
                refuse_if_reverted(current, raise)?;
                resize(&mut manifest.json, "/spec", raise)?;
            }
            replace(input, manifest)
        }
        Class::Replicas { .. } => recycle(input, raise),
        Class::Run { .. } if current.kind == Kind::BUILD => build_rerun::action(input),
        Class::Run { .. } => {
            let mut spec = successor::unchanged_spec(current);
            if input.options.strategy.is_none() && successor::depends_on_its_name(&spec) {
                let why = "its pods find each other by host names made from the Job's name, which a rerun changes";
                return Err(Stop::refused(why)
                    .advise("delete the Job and submit it again")
                    .suggest("if they do not use those names", input.retry_command(&["--strategy", "same"])));
            }
            if let Some(raise) = raise {
                resize(&mut spec, "/template/spec", raise)?;
            }
            Ok(Action::Rerun { manifest: successor::manifest(current, current.kind, spec) })
        }
        Class::Unsupported { why } => Err(Stop::refused(why)),
    }
}

/// Replaces the observation's bare pod with `manifest`.
pub fn replace(input: &DecisionInput, manifest: Manifest) -> Result<Action, Stop> {
    let pod: Pod = input.observation.current.view();
    if !pod.metadata.finalizers.is_empty() {
        let finalizers = some_of(&pod.metadata.finalizers, 3);
        return Err(Stop::refused(format!("it has finalizers ({finalizers}), so its name may never come free"))
            .advise("let the controller that set them handle it, or submit it again under another name"));
    }
    Ok(Action::Replace { old: pod_to_delete(input, &pod)?, manifest })
}

fn recycle(input: &DecisionInput, raise: Option<&Raise>) -> Result<Action, Stop> {
    let owner = &input.observation.current;
    let mut failing = input.observation.failing_pods();
    if let Some(raise) = raise {
        refuse_if_reverted(owner, raise)?;
        resize(&mut owner.json.clone(), "/spec/template/spec", raise)?;
        if owner.json["spec"]["paused"] == true {
            return Err(print_instead("its rollouts are paused", raise));
        }
        // A rollout replaces them. A pod deleted here would only come back with the old limit.
        if owner.kind == Kind::DEPLOYMENT {
            failing.clear();
        }
    } else if failing.is_empty() {
        return Err(Stop::refused("it has no failing pod to replace, and its controller keeps trying by itself"));
    }
    if owner.kind == Kind::VOLCANO_JOB {
        failing.iter().try_for_each(|pod| refuse_if_job_restarts(&owner.view(), pod))?;
    }
    let pods = failing.into_iter().map(|pod| pod_to_delete(input, pod)).collect::<Result<_, _>>()?;
    Ok(Action::Recycle { owner: owner.subject(), pods, raise: raise.cloned() })
}

fn pod_to_delete(input: &DecisionInput, pod: &Pod) -> Result<PodToDelete, Stop> {
    let is_failing_of = |family| input.observation.findings.iter().any(|finding| finding.cause.family() == family);
    let is_on_lost_node = |finding: &Finding| {
        finding.cause == node::LOST && finding.subjects.contains(&pod.subject()) && !pod.is_finished()
    };
    if input.observation.findings.iter().any(is_on_lost_node) {
        return Err(lost_node(input.kubectl(), pod));
    }
    if pod.metadata.deletion_timestamp.is_some() && !is_failing_of(node::EVICTED.family()) {
        return Err(Stop::refused("someone else is deleting it"));
    }
    let pod_to_delete = PodToDelete::of(pod);
    if pod_to_delete.running.is_empty() || input.target.is_pod_named {
        return Ok(pod_to_delete);
    }
    let why = format!("container {} of pod {} is running", some_of(&pod_to_delete.running, 3), pod.metadata.name);
    let command = input.kubectl().nbv("retry", &[&format!("pod/{}", pod.metadata.name)]);
    Err(Stop::refused(why).suggest("to evict it all the same, name the pod", command))
}

/// Only the kubelet can confirm that a pod has stopped, so deleting this one would hang.
pub fn lost_node(kubectl: Kubectl, pod: &Pod) -> Stop {
    let (name, node) = (&pod.metadata.name, &pod.spec.node_name);
    Stop::refused(format!("node {node} is not answering, so pod {name} may still run and needs a forced delete"))
        .suggest(
            "once you know that the node is off, save the pod's manifest and force it",
            kubectl.command("delete pod", &[name, "--force"]),
        )
}

/// Volcano raises `PodEvicted` for any deletion, and takes the first policy that matches: the task's, then the job's.
fn refuse_if_job_restarts(job: &Object, pod: &Pod) -> Result<(), Stop> {
    let phase = job.text("/status/state/phase");
    if !matches!(phase, "" | "Pending" | "Running") {
        return Err(Stop::refused(format!("its Volcano job is {phase}, and would not replace the pod")));
    }
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let task_name = pod.metadata.annotation("volcano.sh/task-spec");
    let tasks = list(&job.spec["tasks"]);
    let tasks = tasks.iter().filter(|task| task_name.is_none_or(|name| task["name"] == name));
    let mut policies = tasks.flat_map(|task| list(&task["policies"])).chain(list(&job.spec["policies"]));
    let is_triggered = |policy: &Value| {
        let mut events = list(&policy["events"]).into_iter().chain([policy["event"].clone()]);
        events.any(|event| event == "PodEvicted" || event == "*")
    };
    match policies.find(is_triggered).as_ref().and_then(|policy| policy["action"].as_str()) {
        None | Some("RestartPod") => Ok(()),
        Some(action) => Err(Stop::refused(format!(
            "deleting pod {} would trigger its Volcano job's {action} policy, which affects the other pods",
            pod.metadata.name
        ))),
    }
}

fn resize(json: &mut Value, pod_spec: &str, raise: &Raise) -> Result<(), Stop> {
    match json.pointer_mut(pod_spec).is_some_and(|spec| raise.apply(spec)) {
        true => Ok(()),
        false => Err(print_instead("that container is in no template that nbv can change", raise)),
    }
}

fn refuse_if_reverted(object: &Manifest, raise: &Raise) -> Result<(), Stop> {
    let operator = object.meta.owner().filter(|owner| owner.controller).map(|owner| owner.subject("").local());
    match gitops::manager(object).map(str::to_owned).or(operator) {
        Some(manager) => Err(print_instead(&format!("{manager} manages it and would revert the change"), raise)),
        None => Ok(()),
    }
}

fn print_instead(why: &str, raise: &Raise) -> Stop {
    Stop::refused(format!("it needs more memory, but {why}"))
        .advise(format!("in its source, raise {raise} (resources.limits.memory: {})", raise.limit()))
}
