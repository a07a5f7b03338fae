//! Builds at the moments, and on the clusters, where their status alone misleads.

use serde_json::{Value, json};

use super::builds::{assert_sole, build, diagnose, object, owned_by, with_log};
use crate::support::nbv::{Outcome, nbv};
use crate::support::saved::failed_pod;

const PIP: &str = "ERROR: No matching distribution found for nosuchpkg\n";
const BUILD_ERROR: &str = "error: build error: building at STEP \"RUN assemble\": exit status 1\n";
const CONTAINERS: [&str; 3] = ["git-clone", "manage-dockerfile", "sti-build"];

/// A Build that is `Failed`, and its pod, in which `container` is the first that has not exited.
fn failed_before_exit(reason: &str, container: &str) -> [Value; 2] {
    let build = build("app-1", json!({"phase": "Failed", "reason": reason}));
    let reached = CONTAINERS.iter().position(|name| *name == container).unwrap();
    let statuses = [0, 1, 2].map(|position: usize| {
        let state = match position.cmp(&reached) {
            std::cmp::Ordering::Less => json!({"terminated": {"exitCode": 0}}),
            std::cmp::Ordering::Equal => json!({"running": {}}),
            std::cmp::Ordering::Greater => json!({"waiting": {"reason": "PodInitializing"}}),
        };
        json!({"name": CONTAINERS[position], "state": state})
    });
    let specs = CONTAINERS.map(|name| json!({"name": name}));
    let spec =
        json!({"nodeName": "n", "restartPolicy": "Never", "initContainers": specs[..2], "containers": specs[2..]});
    let status = json!({"phase": if reached == 2 { "Running" } else { "Pending" },
        "initContainerStatuses": statuses[..2], "containerStatuses": statuses[2..]});
    [owned_by(&build, object("v1", "Pod", "app-1-build", spec, status)), build]
}

#[test]
fn a_build_that_failed_before_its_container_exited_is_explained_by_the_log() {
    let refused = "error: failed to fetch requested repository \"https://h/r\" with provided credentials";
    for (reason, container, log, cause, confidence) in [
        ("GenericBuildFailed", "sti-build", format!("{PIP}{BUILD_ERROR}"), "build.dependency-install", "certain"),
        ("GenericBuildFailed", "sti-build", PIP.to_owned(), "build.dependency-install", "likely"),
        ("GenericBuildFailed", "sti-build", "STEP 3/4: RUN assemble".to_owned(), "build.failed", "likely"),
        ("FetchSourceFailed", "git-clone", refused.to_owned(), "git.auth", "certain"),
    ] {
        let outcome = with_log("build app-1", &failed_before_exit(reason, container), container, &log);
        let report = outcome.json();
        assert_eq!(json!([report["gaps"], report["notes"], report["healthy"]]), json!([[], [], 0]), "{outcome}");
        let finding = assert_sole(outcome, cause, false);
        assert_eq!(json!([finding["confidence"], finding["failedContainer"]]), json!([confidence, container]));
    }
}

#[test]
fn the_gap_of_such_a_build_is_its_log_and_not_its_pod() {
    let outcome = diagnose("build app-1", &failed_before_exit("GenericBuildFailed", "sti-build")).exits(1);
    let gaps = outcome.json()["gaps"].to_string();
    assert!(gaps.contains("--log sti-build=FILE") && !gaps.contains("was not found"), "{gaps}");
}

fn of_failed_step(log: &str) -> Outcome {
    with_log("", &[failed_pod("build", "")], "main", log)
}

#[test]
fn a_push_to_a_registry_that_does_not_exist_is_not_retried() {
    const INTERNAL: &str = "image-registry.openshift-image-registry.svc";
    let push = |host: &str, error: &str| {
        format!("error: build error: Failed to push image: pinging container registry {host}:5000: dial tcp{error}")
    };
    let lookup = |host: &str, answer: &str| push(host, &format!(": lookup {host} on 172.30.0.10:53: {answer}"));
    for (log, is_transient, words) in [
        (lookup(INTERNAL, "no such host"), false, "no internal registry"),
        (lookup("registry.ci.svc.cluster.local", "no such host"), false, "no Service with the registry's name"),
        (lookup(INTERNAL, "server misbehaving"), true, "may come back"),
        (push(INTERNAL, " 172.30.1.1:5000: connect: connection refused"), true, "may come back"),
        (lookup("quay.svc.example.com", "no such host"), true, "may come back"),
    ] {
        assert_sole(of_failed_step(&log).says(words), "build.push-failed", is_transient);
    }
    // The controller cuts the middle out of a long line.
    let line = lookup(INTERNAL, "no such host");
    let snippet = format!("{}...{}", &line[..58], &line[line.len() - 59..]);
    let pruned = build("b", json!({"phase": "Failed", "reason": "PushImageToRegistryFailed", "logSnippet": snippet}));
    assert_sole(diagnose("build b", &[pruned]).says("no internal registry"), "build.push-failed", false);
}

#[test]
fn buildah_under_apparmor_or_seccomp_is_told_from_a_file_permission() {
    let unshare = "Error during unshare(CLONE_NEWUSER): Operation not permitted\n\
        level=error msg=\"parsing PID: invalid syntax\"\nlevel=error msg=\"(Unable to determine exit status)\"";
    let layer = "Error: creating build container: writing blob: adding layer: ApplyLayer stdout:  stderr: \
        remount /, flags: 0x44000: permission denied exit status 1";
    let storage = "Error: mount /nbv/storage/overlay:/nbv/storage/overlay, flags: 0x1000: permission denied";
    for (log, profile) in [(unshare, "seccomp"), (layer, "AppArmor"), (storage, "AppArmor")] {
        let finding = assert_sole(of_failed_step(log).says("--unconfined-build"), "build.confined", false);
        assert!(finding["summary"].as_str().unwrap().contains(profile), "{finding}");
        assert_eq!(finding["errorMessage"], log.lines().next().unwrap());
    }
    let file = "Error: mkdir /mount/storage: permission denied";
    assert_sole(of_failed_step(file), "security.filesystem-permission", false);
    let survived = format!("level=warning msg=\"mount /a:/a, flags: 0x1000: permission denied\"\n{PIP}");
    assert_sole(of_failed_step(&survived), "build.dependency-install", false);
}

#[test]
fn a_step_that_was_allowed_to_fail_is_not_blamed() {
    let verdict = json!({"type": "Succeeded", "status": "False", "reason": "StepFailed"});
    let test = json!({"name": "test", "container": "step-test", "terminated": {"exitCode": 2, "reason": "Error"}});
    for termination_reason in [json!("Continued"), Value::Null] {
        let lint = json!({"name": "lint", "container": "step-lint", "terminationReason": termination_reason,
            "terminated": {"exitCode": 1, "reason": "Completed"}});
        let run =
            object("tekton.dev/v1", "TaskRun", "t", json!({}), json!({"conditions": [verdict], "steps": [lint, test]}));
        let finding =
            assert_sole(diagnose("taskrun t", &[run]).says("step test exited with code 2"), "build.failed", false);
        assert_eq!(finding["failedContainer"], "step-test");
    }
}

/// A Build that cannot resolve a reference, as read from a cluster some seconds after it was created.
fn waiting(reason: &str, seconds: u32, others: &[Value]) -> Outcome {
    let mut waiting = build("app-1", json!({"phase": "New", "reason": reason}));
    waiting["metadata"]["creationTimestamp"] = json!("2026-01-01T00:00:00Z");
    waiting["spec"]["strategy"] = json!({"sourceStrategy": {"from": {"kind": "ImageStreamTag", "name": "base:1"}}});
    let snapshot = json!({"apiVersion": "nbv/v1", "kind": "Snapshot", "takenAt": format!("2026-01-01T00:00:{seconds:02}Z"),
        "coverage": {"fromCluster": true}, "items": ([&[waiting], others].concat())});
    nbv("diagnose build app-1 -o json -f -").run_with_input(snapshot.to_string())
}

#[test]
fn a_build_waits_for_an_image_stream_that_may_be_on_its_way() {
    for (reason, cause) in
        [("InvalidOutputReference", "build.push-failed"), ("InvalidImageReference", "image.not-found")]
    {
        assert_sole(waiting(reason, 1, &[]), cause, true);
        assert_sole(waiting(reason, 45, &[]), cause, false);
    }
    for (phase, output, is_transient) in
        [("Running", "base:1", true), ("Running", "base:2", false), ("Failed", "base:1", false)]
    {
        let mut maker = build("base-1", json!({"phase": phase}));
        maker["spec"]["output"] = json!({"to": {"kind": "ImageStreamTag", "name": output}});
        assert_sole(waiting("InvalidImageReference", 45, &[maker]), "image.not-found", is_transient);
    }
    let event = json!({"apiVersion": "v1", "kind": "Event", "metadata": {"name": "e", "namespace": "ml"},
        "involvedObject": {"apiVersion": "build.openshift.io/v1", "kind": "Build", "namespace": "ml", "name": "app-1"},
        "type": "Warning", "reason": "InvalidOutput", "message": "the integrated container image registry is not configured"});
    assert_sole(
        waiting("InvalidOutputReference", 1, &[event]).says("no internal registry"),
        "build.push-failed",
        false,
    );
}

#[test]
fn a_pod_whose_clone_took_a_commit_for_a_branch_can_be_built() {
    for (git_ref, expected) in [("4f2c9e1", json!("tekton")), ("release", Value::Null)] {
        let mut pod = failed_pod("train", &format!("fatal: Remote branch {git_ref} not found in upstream origin"));
        let mounts = json!([{"name": "work", "mountPath": "/work"}]);
        let command = ["git", "clone", "--branch", git_ref, "https://h/r", "/work/repo"];
        pod["spec"]["initContainers"] = json!([{"name": "clone", "command": command, "volumeMounts": mounts}]);
        pod["status"]["initContainerStatuses"] = pod["status"]["containerStatuses"].take();
        pod["status"]["initContainerStatuses"][0]["name"] = json!("clone");
        let finding = assert_sole(diagnose("", &[pod]), "git.ref-not-found", false);
        assert_eq!(finding["recommendation"]["strategy"], expected, "{finding}");
    }
}
