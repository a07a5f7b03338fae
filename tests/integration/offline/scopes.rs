//! A rule about one program applies only where that program runs.

use serde_json::{Value, json};

use crate::support::nbv::nbv;

/// The cause, for a pod whose one container exited with `code`. A snapshot of it must replay to the same report.
fn cause(mut metadata: Value, mut container: Value, code: i32, log: &str) -> String {
    (metadata["name"], metadata["namespace"]) = (json!("it"), json!("ml"));
    let name = container["name"].as_str().unwrap_or("validator").to_owned();
    container["name"] = json!(name);
    let state = json!({"terminated": {"reason": "Error", "exitCode": code}});
    let pod = json!({"kind": "Pod", "apiVersion": "v1", "metadata": metadata, "spec": {"containers": [container]},
        "status": {"phase": "Failed", "containerStatuses": [{"name": name, "state": state}]}});
    let log_file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&log_file, log).unwrap();
    let run = |words| nbv(words).arg(format!("{name}={}", log_file.path().display())).run_with_input(pod.to_string());
    let direct = run("diagnose -f - -o json --log").exits(1);
    let replayed = nbv("diagnose -f - -o json").run_with_input(run("snapshot -f - --log").exits(0).stdout);
    assert_eq!(direct.stdout, replayed.stdout);
    direct.causes().remove(0)
}

fn running(image: &str, script: &str) -> Value {
    json!({"image": image, "command": ["sh", "-c", script]})
}

fn plain() -> Value {
    running("git.buildah.example/shop/app:git-4f2c9e1", "./serve")
}

#[test]
fn a_failed_push_is_a_builds_only_where_an_image_is_built() {
    const LOG: &str = "failed to push reg.example/app:1: 400 Bad Request";
    let of_build = json!({"labels": {"openshift.io/build.name": "app-1"}});
    assert_eq!(cause(json!({}), plain(), 1, LOG), "runtime.app-error");
    assert_eq!(cause(of_build, plain(), 1, LOG), "build.push-failed");
    assert_eq!(cause(json!({}), running("moby/buildkit:v0.20", "./ci"), 1, LOG), "build.push-failed");
    assert_eq!(cause(json!({}), running("ci:1", "make && docker push $IMAGE"), 1, LOG), "build.push-failed");
    let of_task = json!({"labels": {"tekton.dev/taskRun": "run"}});
    assert_eq!(cause(of_task.clone(), json!({"name": "step-build"}), 1, LOG), "build.push-failed");
    assert_eq!(cause(of_task, json!({"name": "step-test"}), 1, LOG), "runtime.app-error");
    let pasted = format!("#1 [internal] load build definition from Dockerfile\n{LOG}");
    assert_eq!(cause(json!({}), plain(), 1, &pasted), "build.push-failed");
}

#[test]
fn a_failed_clone_is_gits_only_where_git_runs() {
    const LOG: &str = "failed to clone: connection refused";
    assert_eq!(cause(json!({}), plain(), 1, LOG), "dependency.unreachable");
    assert_eq!(cause(json!({}), running("registry.k8s.io/git-sync/git-sync:v4", "./sync"), 1, LOG), "git.network");
    assert_eq!(cause(json!({}), running("ci:1", "cd /src && git pull"), 1, LOG), "git.network");
}

#[test]
fn a_program_that_follows_a_clone_keeps_its_own_errors() {
    for log in [
        "db pool: failed to checkout connection: connection refused",
        "FATAL: unable to connect to database: connection refused",
    ] {
        assert_eq!(
            cause(json!({}), running("app:1", "git pull && ./serve"), 1, log),
            "dependency.unreachable",
            "{log}"
        );
    }
    let refused = "FATAL: authentication failed for user app";
    assert_eq!(cause(json!({}), running("app:1", "git pull && ./serve"), 1, refused), "dependency.auth");
}

#[test]
fn exit_138_is_a_dead_kernel_only_where_a_notebook_runs() {
    let owner = json!({"apiVersion": "mlops.mlops.dev/v1alpha1", "kind": "NotebookValidationJob", "name": "churn"});
    assert_eq!(cause(json!({}), plain(), 138, "bye"), "runtime.app-error");
    assert_eq!(cause(json!({"ownerReferences": [owner]}), plain(), 138, "bye"), "notebook.kernel-died");
    assert_eq!(cause(json!({}), running("nb:1", "papermill $IN $OUT"), 138, "bye"), "notebook.kernel-died");
}

#[test]
fn only_a_tekton_pod_has_skipped_steps() {
    let causes = |metadata: Value| {
        let ended =
            |name, reason, code| json!({"name": name, "state": {"terminated": {"reason": reason, "exitCode": code}}});
        let pod = json!({"kind": "Pod", "apiVersion": "v1", "metadata": metadata,
            "spec": {"containers": [{"name": "step-a"}, {"name": "step-b"}]},
            "status": {"phase": "Failed",
                "containerStatuses": [ended("step-a", "Error", 1), ended("step-b", "OOMKilled", 137)]}});
        nbv("diagnose -f - -o json").run_with_input(pod.to_string()).exits(1).causes()
    };
    assert_eq!(causes(json!({"name": "it"})), ["runtime.oom-killed", "runtime.app-error"]);
    assert_eq!(causes(json!({"name": "it", "labels": {"tekton.dev/taskRun": "run"}})), ["runtime.app-error"]);
}
