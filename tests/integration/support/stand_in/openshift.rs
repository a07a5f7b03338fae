//! OpenShift's build controller: the run policy, a Build's status, and the history limits.

use serde_json::{Value, json};

use super::openshift_pod::{self, FAILURE_MARK, REPORTED};
use super::{OPENSHIFT, Scope, failed_container, last_words, name, now, statuses, text};

const CONFIG: &str = "openshift.io/build-config.name";
const SNIPPET_LINES: usize = 5;

pub fn reconcile(scope: &Scope, build: &Value) {
    let manifest = openshift_pod::manifest(build);
    if !build["status"]["completionTimestamp"].is_null() {
        return add_snippet(scope, build, name(&manifest));
    }
    if build["status"]["cancelled"] == true {
        scope.delete_pod(name(&manifest));
        return finish(scope, build, json!({"phase": "Cancelled", "reason": "CancelledBuild"}));
    }
    let pod = match scope.get("v1", "Pod", name(&manifest)).map_or_else(|| start(scope, build, &manifest), Ok) {
        Ok(pod) => pod,
        Err(status) => return scope.set_status(build, status),
    };
    let commit =
        text(&pod["status"]["initContainerStatuses"][0]["state"]["terminated"]["message"]).strip_prefix("commit ");
    let has_started = statuses(&pod).any(|status| status["state"].get("waiting").is_none());
    let status = json!({"phase": if has_started { "Running" } else { "Pending" }, "reason": null, "message": null,
        "outputDockerImageReference": build["spec"]["output"]["to"]["name"]});
    let mut patch = json!({"metadata": {"annotations": {"openshift.io/build.pod-name": name(&pod)}}, "status": status});
    if let Some(commit) = commit {
        patch["spec"] = json!({"revision": {"type": "Git", "git": {"commit": commit.trim()}}});
    }
    // A Build that has ended since it was listed must not go back to an earlier phase.
    patch["metadata"]["resourceVersion"] = build["metadata"]["resourceVersion"].clone();
    scope.patch(build, "", &patch);

    let failed = |reason: &str| json!({"phase": "Failed", "reason": reason, "message": "See the logs."});
    if let Some(reason) = reported_failure(scope, &pod) {
        finish(scope, build, failed(&reason));
        scope.patch(&pod, "", &json!({"metadata": {"annotations": {REPORTED: "true"}}}));
    } else if pod["status"]["phase"] == "Succeeded" {
        finish(scope, build, json!({"phase": "Complete", "output": {"to": {"imageDigest": last_words(&pod)}}}));
    } else if pod["status"]["phase"] == "Failed" {
        finish(scope, build, failed("GenericBuildFailed"));
    }
}

/// The Build's pod, or the status in which the Build waits, for as long as it takes.
fn start(scope: &Scope, build: &Value, manifest: &Value) -> Result<Value, Value> {
    let waiting = |reason: &str, message: &str| json!({"phase": "New", "reason": reason, "message": message});
    if !is_next(scope, build) {
        return Err(json!({"phase": "New"}));
    }
    // The lab has no internal registry.
    if build["spec"]["output"]["to"]["kind"] != "DockerImage" {
        return Err(waiting("InvalidOutputReference", "The output cannot be resolved."));
    }
    if build["spec"]["serviceAccount"].as_str().is_some_and(|name| scope.get("v1", "ServiceAccount", name).is_none()) {
        return Err(waiting("CannotRetrieveServiceAccount", "The service account cannot be read."));
    }
    scope
        .ensure(manifest)
        .map_err(|refusal| waiting("CannotCreateBuildPod", &format!("Failed creating build pod: {refusal}")))
}

fn config_name(build: &Value) -> Option<&str> {
    build["metadata"]["annotations"][CONFIG].as_str().or(build["metadata"]["labels"][CONFIG].as_str())
}

fn builds_of(scope: &Scope, config: &str, phases: &[&str]) -> Vec<Value> {
    let mut builds = scope.list(OPENSHIFT, "Build");
    builds.retain(|build| {
        build["metadata"]["labels"][CONFIG] == config
            && phases.contains(&build["status"]["phase"].as_str().unwrap_or("New"))
    });
    builds
}

/// The `Serial` policy: one Build at a time, by number. A queued Build without a number stops them all.
fn is_next(scope: &Scope, build: &Value) -> bool {
    let Some(config) = config_name(build) else { return true };
    let number =
        |build: &Value| text(&build["metadata"]["annotations"]["openshift.io/build.number"]).parse::<u64>().ok();
    let queue = builds_of(scope, config, &["New"]);
    let first = queue.iter().min_by_key(|queued| number(queued)).filter(|first| number(first).is_some());
    builds_of(scope, config, &["Pending", "Running"]).is_empty()
        && first.is_some_and(|first| name(first) == name(build))
}

/// The real builder sets its Build's phase itself. This one cannot reach the API server, so it asks through its log.
fn reported_failure(scope: &Scope, pod: &Value) -> Option<String> {
    let running = statuses(pod).find(|status| status["state"].get("running").is_some())?;
    let log = scope.log(pod, text(&running["name"]));
    log.lines().find_map(|line| line.strip_prefix(FAILURE_MARK)).map(|reason| reason.trim().to_owned())
}

fn finish(scope: &Scope, build: &Value, mut status: Value) {
    status["completionTimestamp"] = now().into();
    scope.set_status(build, status);
    let Some(config) = config_name(build).and_then(|name| scope.get(OPENSHIFT, "BuildConfig", name)) else { return };
    let limits = [
        ("successfulBuildsHistoryLimit", &["Complete"][..]),
        ("failedBuildsHistoryLimit", &["Failed", "Error", "Cancelled"]),
    ];
    for (limit, phases) in limits {
        let mut builds = builds_of(scope, name(&config), phases);
        builds.sort_by_key(|build| std::cmp::Reverse(text(&build["metadata"]["creationTimestamp"]).to_owned()));
        let kept = config["spec"][limit].as_u64().map_or(usize::MAX, |kept| kept as usize);
        builds.iter().skip(kept).for_each(|build| scope.delete(build));
    }
}

/// The end of the log reaches the status only once the container has exited.
fn add_snippet(scope: &Scope, build: &Value, pod: &str) {
    let is_wanted = build["status"]["phase"] == "Failed" && build["status"]["logSnippet"].is_null();
    let Some(pod) = is_wanted.then(|| scope.get("v1", "Pod", pod)).flatten() else { return };
    let Some((container, _)) = failed_container(&pod) else { return };
    let log = scope.log(&pod, container);
    let lines: Vec<&str> = log.lines().collect();
    scope.set_status(build, json!({"logSnippet": lines[lines.len().saturating_sub(SNIPPET_LINES)..].join("\n")}));
}
