//! The kubelet, the garbage collector and the controllers, which take a turn before every request.

use serde_json::{Value, json};

use super::api::{Api, child_of, name, uid};
use super::workloads::IMAGE;

const DIGEST: &str = "sha256:9be1c07a9be1c07a9be1c07a9be1c07a9be1c07a9be1c07a9be1c07a9be1c07a";
const RESOURCES: [&str; 6] = ["pods", "jobs", "replicasets", "builds", "pipelineruns", "taskruns"];

/// How the next pod and the next build end. The last entry of each repeats.
pub struct Controllers {
    /// `evicted`, `throttled`, `throttled-beside-a-running-container`, `ready` or `succeeded`.
    pub pods: Vec<&'static str>,
    /// Whether it succeeds.
    pub builds: Vec<bool>,
    replicas_made: usize,
}

impl Controllers {
    pub fn new(pods: Vec<&'static str>, builds: Vec<bool>) -> Self {
        Self { pods, builds, replicas_made: 0 }
    }

    /// Returns what the garbage collector deleted, each with the UID of its owner.
    pub fn take_turn(&mut self, api: &mut Api) -> Vec<(String, Value)> {
        let collected = finish_deletions(api);
        api.list("replicasets").iter().for_each(|set| self.replicate(api, set));
        api.list("jobs").iter().for_each(|job| run_job(api, job));
        for build in [api.list("builds"), api.list("pipelineruns")].concat() {
            if build["status"].is_null() && api.age(&build["metadata"]["creationTimestamp"]) >= 4 {
                finish_build(api, &build, next(&mut self.builds));
            }
        }
        for pod in api.list("pods").iter().filter(|pod| pod["status"].is_null()) {
            if api.age(&pod["metadata"]["creationTimestamp"]) >= 1 {
                let needs_a_build =
                    pod["spec"]["initContainers"].is_array() && pod["spec"]["containers"][0]["image"] == IMAGE;
                let ending = if needs_a_build { "lacks-a-module" } else { next(&mut self.pods) };
                api.patch(pod, &json!({"spec": {"nodeName": "node"}, "status": status(ending)}));
            }
        }
        collected
    }

    fn replicate(&mut self, api: &mut Api, set: &Value) {
        let pods = api.owned_by(set);
        let live = pods.iter().filter(|pod| pod["kind"] == "Pod" && pod["metadata"]["deletionTimestamp"].is_null());
        let (live, wanted) = (live.count(), set["spec"]["replicas"].as_u64().unwrap() as usize);
        let before = set["status"]["replicas"].as_u64().unwrap_or(0) as usize;
        for place in live..wanted {
            let mut pod = pod_of(set, &format!("{}-{}", name(set), self.replicas_made));
            pod["metadata"]["annotations"] = json!({"added": (place >= before).to_string()});
            api.create(pod);
            self.replicas_made += 1;
        }
        let ready = pods.iter().filter(|pod| pod["status"]["conditions"][0]["status"] == "True").count();
        api.patch(set, &json!({"status": {"replicas": wanted, "readyReplicas": ready, "availableReplicas": ready}}));
    }
}

fn next<T: Copy>(script: &mut Vec<T>) -> T {
    if script.len() > 1 { script.remove(0) } else { script[0] }
}

/// A pod that has not finished takes two seconds to stop.
fn finish_deletions(api: &mut Api) -> Vec<(String, Value)> {
    let mut collected = Vec::new();
    for object in RESOURCES.map(|resource| api.list(resource)).concat() {
        let deleted = &object["metadata"]["deletionTimestamp"];
        let is_stopping =
            matches!(object["status"]["phase"].as_str(), Some("Pending" | "Running")) && api.age(deleted) < 2;
        if deleted.is_null() || is_stopping {
            continue;
        }
        if object["metadata"]["finalizers"][0] == "orphan" {
            for dependent in api.owned_by(&object) {
                api.patch(&dependent, &json!({"metadata": {"ownerReferences": null}}));
            }
        }
        collected.extend(delete_now(api, &object).into_iter().map(|lost| (uid(&object).to_owned(), lost)));
    }
    collected
}

/// Returns what went with it.
pub fn delete_now(api: &mut Api, object: &Value) -> Vec<Value> {
    api.remove(object);
    let dependents = api.owned_by(object);
    let theirs: Vec<Value> = dependents.iter().flat_map(|dependent| delete_now(api, dependent)).collect();
    [dependents, theirs].concat()
}

fn pod_of(owner: &Value, name: &str) -> Value {
    let template = &owner["spec"]["template"];
    let metadata = child_of(owner, name, &template["metadata"]["labels"]);
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]})
}

/// No Job here retries by itself.
fn run_job(api: &mut Api, job: &Value) {
    if job["status"]["conditions"].is_array() {
        return;
    }
    let pod_name = format!("{}-{:.8}", name(job), uid(job));
    let pod = api.get("pods", &pod_name).unwrap_or_else(|| api.create(pod_of(job, &pod_name)));
    let ended = |r#type| json!({"active": null, "conditions": [{"type": r#type, "status": "True"}]});
    let status = match pod["status"]["phase"].as_str() {
        Some("Succeeded") => ended("Complete"),
        Some("Failed") => ended("Failed"),
        _ => json!({"active": 1}),
    };
    api.patch(job, &json!({"status": status}));
}

fn finish_build(api: &mut Api, build: &Value, succeeds: bool) {
    let is_s2i = build["kind"] == "Build";
    let verdict = json!([{"type": "Succeeded", "status": if succeeds { "True" } else { "False" }, "reason": "Failed"}]);
    let status = match (is_s2i, succeeds) {
        (true, true) => json!({"phase": "Complete", "output": {"to": {"imageDigest": DIGEST}}}),
        (true, false) => json!({"phase": "Failed", "reason": "AssembleFailed"}),
        (false, _) => json!({"conditions": verdict}),
    };
    api.patch(build, &json!({"status": status}));
    let labels = json!({"openshift.io/build.name": name(build), "tekton.dev/pipelineRun": name(build)});
    let owner = match is_s2i {
        true => build.clone(),
        false => api.create(json!({"apiVersion": "tekton.dev/v1", "kind": "TaskRun", "status": status,
            "metadata": child_of(build, &format!("{}-task", name(build)), &labels)})),
    };
    let container = if is_s2i { "sti-build" } else { "step-build" };
    let state = json!({"terminated": {"exitCode": u8::from(!succeeds)}});
    api.create(json!({"apiVersion": "v1", "kind": "Pod", "metadata": child_of(&owner, &format!("{}-pod", name(build)), &labels),
        "spec": {"nodeName": "node", "restartPolicy": "Never", "containers": [{"name": container}]},
        "status": {"phase": if succeeds { "Succeeded" } else { "Failed" }, "containerStatuses": [{"name": container, "state": state}]}}));
}

pub fn status(ending: &str) -> Value {
    let container = |name, state: Value| json!({"name": name, "ready": state["running"].is_object(), "state": state});
    let exited = |code: u8| [container("main", json!({"terminated": {"exitCode": code}}))];
    let waiting = |reason, message| json!({"waiting": {"reason": reason, "message": message}});
    let throttled = container("main", waiting("ErrImagePull", "toomanyrequests: 429 Too Many Requests"));
    let running = |name| container(name, json!({"running": {}}));
    match ending {
        "evicted" => json!({"phase": "Failed", "reason": "Evicted", "containerStatuses": exited(137),
            "message": "The node was low on resource: memory."}),
        "succeeded" => json!({"phase": "Succeeded", "reason": null, "message": null,
            "containerStatuses": exited(0)}),
        "lacks-a-module" => json!({"phase": "Failed", "containerStatuses": exited(1)}),
        "throttled" => json!({"phase": "Pending", "containerStatuses": [throttled]}),
        "throttled-beside-a-running-container" => {
            json!({"phase": "Running", "containerStatuses": [throttled, running("second")]})
        }
        "ready" => json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}],
            "containerStatuses": [running("main")]}),
        other => panic!("no pod ends as {other}"),
    }
}
