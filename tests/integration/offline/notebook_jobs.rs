//! What nbv says about a notebook job, given what its operator can and cannot do.

use serde_json::{Value, json};

use super::builds::{build, diagnose, notebook_job, object, owned_by, with_log};
use crate::support::nbv::{Outcome, nbv};
use crate::support::saved::failed_pod;

const NO_MODULE: &str = "ModuleNotFoundError: No module named 'torch'";
const COMMIT: &str = "4f2c9e1d4f2c9e1d4f2c9e1d4f2c9e1d4f2c9e1d";

fn job(build_config: Value, git: Value) -> Value {
    let build_status = (build_config["enabled"] == true).then(|| json!({"phase": "Failed"}));
    let mut job = notebook_job(build_config, json!({"buildStatus": build_status}));
    job["spec"]["notebook"]["git"] = git;
    job
}

fn public() -> Value {
    json!({"url": "https://h/r", "ref": "main"})
}

fn pod_failing_in(container: &str, name: &str, message: &str) -> Value {
    let mut pod = failed_pod(name, message);
    pod["spec"]["containers"][0]["name"] = container.into();
    pod["status"]["containerStatuses"][0]["name"] = container.into();
    pod
}

/// A job that ran its own image, and its validation pod.
fn failed_in(container: &str, message: &str, job: Value) -> Vec<Value> {
    vec![owned_by(&job, pod_failing_in(container, "churn-validation", message)), job]
}

/// A job whose Tekton build failed in `step-build`.
fn after_tekton(git: Value) -> Vec<Value> {
    let failed =
        |message: &str| json!([{"type": "Succeeded", "status": "False", "reason": "Failed", "message": message}]);
    let status = json!({"conditions": failed("Tasks Completed: 1 (Failed: 1)"), "childReferences": [{"name": "churn-build-task"}]});
    let run = object("tekton.dev/v1", "PipelineRun", "churn-build", json!({}), status);
    let status = json!({"conditions": failed("\"step-build\" exited with code 1"), "podName": "churn-build-pod"});
    let task = owned_by(&run, object("tekton.dev/v1", "TaskRun", "churn-build-task", json!({}), status));
    let pod = owned_by(&task, pod_failing_in("step-build", "churn-build-pod", ""));
    vec![job(json!({"enabled": true, "strategy": "tekton"}), git), run, task, pod]
}

/// `STRATEGY by RULE`, or `none`.
#[track_caller]
fn recommended(outcome: Outcome) -> String {
    let finding = outcome.exits(1).json()["findings"][0].clone();
    assert_eq!(finding["shouldRetry"], finding["recommendation"].is_object(), "{finding}");
    let choice = finding.get("recommendation");
    choice.map_or("none".to_owned(), |it| format!("{} by {}", it["strategy"], it["rule"]).replace('"', ""))
}

/// The diagnosis of a snapshot from a cluster with Tekton, where the base image has S2I labels.
fn on_cluster(is_openshift: bool, words: &str, objects: &[Value]) -> Outcome {
    let builders = json!({"s2i": is_openshift, "tekton": true, "baseImages": [{"image": "own", "hasS2iLabels": true}]});
    let snapshot = json!({"apiVersion": "nbv/v1", "kind": "Snapshot", "builders": builders, "items": objects});
    let run = |input: String| nbv(&format!("diagnose nvj churn {words} -o json -f -")).run_with_input(input);
    let outcome = run(snapshot.to_string());
    let saved = nbv("snapshot nvj churn -f -").run_with_input(snapshot.to_string()).exits(0);
    assert_eq!(run(saved.stdout).stdout, outcome.stdout, "the replay differs");
    outcome
}

#[test]
fn a_dockerfile_rules_out_s2i() {
    let failed = |config| failed_in("validator", NO_MODULE, job(config, public()));
    let own = failed(json!({"dockerfile": "ci/Dockerfile"}));
    assert_eq!(recommended(on_cluster(true, "", &own)), "tekton by user-choice");

    let mut built = after_tekton(public());
    built[0]["spec"]["podConfig"]["buildConfig"]["dockerfile"] = json!("ci/Dockerfile");
    let outcome =
        with_log("nvj churn", &built, "step-build", "error building image").says("would ignore the Dockerfile");
    assert_eq!(recommended(outcome), "prebuilt by earlier-failure");

    let flagged = on_cluster(true, "--dockerfile ci/Dockerfile", &failed(json!({})));
    assert_eq!(recommended(flagged.says("--dockerfile ci/Dockerfile")), "tekton by availability");
}

#[test]
fn tekton_is_not_recommended_for_credentials_that_the_operator_would_not_give_it() {
    for (url, expected) in [
        ("git@gitlab.example:a/r.git", "s2i by availability"),
        ("git@github.com:a/r.git", "s2i by availability"),
        ("https://github.com.example/a/r.git", "s2i by availability"),
        ("https://github.com/a/r.git", "tekton by user-choice"),
    ] {
        let job = job(json!({"strategy": "tekton"}), json!({"url": url, "ref": "main", "credentialsSecret": "git"}));
        assert_eq!(recommended(on_cluster(true, "", &failed_in("validator", NO_MODULE, job))), expected, "{url}");
    }
}

#[test]
fn a_clone_that_failed_over_the_operators_limits_does_not_end_the_chain() {
    let refused = "fatal: could not read Username for 'https://h': No such device or address";
    let next = |git, log| with_log("nvj churn", &after_tekton(git), "step-build", log);
    let private = |url: &str| json!({"url": url, "ref": "main", "credentialsSecret": "git"});

    let outcome = next(private("https://h/r"), refused).says("only for a password to https://github.com");
    assert_eq!(recommended(outcome), "s2i by earlier-failure");
    assert_eq!(recommended(next(private("https://github.com/a/r"), refused)), "none");
    assert_eq!(recommended(next(public(), refused)), "none");
    let short = json!({"url": "https://h/r", "ref": "4f2c9e1"});
    assert_eq!(recommended(next(short, "fatal: couldn't find remote ref 4f2c9e1")), "s2i by earlier-failure");
}

#[test]
fn the_operators_s2i_needs_no_labels_while_it_writes_the_dockerfile() {
    let first = |config| recommended(diagnose("nvj churn", &failed_in("validator", NO_MODULE, job(config, public()))));
    assert_eq!(first(Value::Null), "s2i by generated-dockerfile");
    assert_eq!(first(json!({"autoGenerateRequirements": false})), "tekton by s2i-labels");
    assert_eq!(first(json!({"preferDockerfile": true})), "tekton by s2i-labels");

    let outcome = with_log("nvj churn", &after_tekton(public()), "step-build", "error building image");
    assert_eq!(recommended(outcome), "s2i by earlier-failure");
}

#[test]
fn no_build_is_recommended_outside_openshift() {
    let outcome = on_cluster(false, "", &failed_in("validator", NO_MODULE, job(Value::Null, public())));
    assert_eq!(recommended(outcome.says("needs OpenShift's tasks and registry")), "none");
}

#[test]
fn a_cancelled_build_is_started_again_where_the_operator_looks() {
    let mut job = job(json!({"enabled": true}), public());
    job["status"] = json!({"phase": "Building", "buildStatus": {"phase": "Running", "buildName": "churn-build-1"}});
    let of_job = |name: &str, phase: &str| {
        let mut build = build(name, json!({"phase": phase}));
        build["metadata"]["labels"] = json!({"buildconfig": "churn-build"});
        build
    };
    let command = |outcome: Outcome| outcome.exits(1).json()["findings"][0]["actions"][0]["command"].clone();
    let mut cancelled = of_job("churn-build-1", "Cancelled");
    assert_eq!(command(diagnose("nvj churn", &[job.clone(), cancelled.clone()])), "oc start-build -n ml churn-build");
    diagnose("nvj churn", &[job, cancelled.clone(), of_job("churn-build-2", "Running")]).exits(0);

    cancelled["metadata"]["labels"]["mlops.redhat.com/notebook-validation"] = json!("true");
    assert_eq!(command(diagnose("build churn-build-1", &[cancelled])), "oc start-build -n ml churn-build");

    // A cancelled PipelineRun fails the job.
    let mut objects = after_tekton(public())[..2].to_vec();
    objects[1]["status"]["conditions"][0]["reason"] = json!("Cancelled");
    assert_eq!(command(diagnose("nvj churn", &objects)), "nbv retry -n ml nvj/churn --strategy same");
}

#[test]
fn a_pass_says_what_the_operator_did_not_check() {
    let gaps = |has_golden: bool, config: Value, mut status: Value| {
        let mut job = job(config, public());
        status["phase"] = json!("Succeeded");
        (job["status"], job["spec"]["goldenNotebook"]) = (status, json!(has_golden.then(public)));
        let [named, swept] =
            ["nvj churn", ""].map(|target| diagnose(target, &[job.clone()]).exits(0).json()["gaps"].clone());
        assert_eq!(named, swept);
        named.to_string()
    };
    let unparsed = json!({"message": "Validation completed but failed to parse results: invalid character"});
    let skipped = gaps(true, Value::Null, unparsed.clone());
    assert!(
        skipped.contains("without being compared with its golden notebook: the operator failed to parse"),
        "{skipped}"
    );
    assert!(gaps(true, json!({"enabled": true}), json!({})).contains("on a built image"));
    assert!(gaps(true, Value::Null, json!({"comparisonResult": {"result": "skipped"}})).contains("no comparison"));
    assert!(gaps(false, Value::Null, unparsed).contains("the result of each cell"));
    assert_eq!(gaps(true, Value::Null, json!({"comparisonResult": {"result": "matched"}})), "[]");
    assert_eq!(gaps(false, Value::Null, json!({"message": "Validation completed: 3/3 cells succeeded"})), "[]");
}

#[test]
fn a_commit_that_the_clone_took_for_a_branch_is_built() {
    let next = |git_ref: &str| {
        let job = job(Value::Null, json!({"url": "https://h/r", "ref": git_ref}));
        let error = format!("fatal: Remote branch {git_ref} not found in upstream origin");
        diagnose("nvj churn", &failed_in("git-clone", &error, job))
    };
    assert!(!next(COMMIT).stdout.contains("push that ref"));
    assert_eq!(recommended(next(COMMIT)), "s2i by generated-dockerfile");
    for missing in ["release", "20260101"] {
        assert_eq!(recommended(next(missing).says("push that ref")), "none");
    }

    let mut built = after_tekton(json!({"url": "https://h/r", "ref": COMMIT}));
    built[0]["spec"]["podConfig"]["buildConfig"]["preferDockerfile"] = json!(true);
    let outcome = with_log("nvj churn", &built, "step-build", "error building image");
    assert_eq!(recommended(outcome.says("the job names a commit")), "none");
}

#[test]
fn a_build_whose_log_is_unread_does_not_lead_to_the_pre_built_image() {
    let mut objects = after_tekton(public());
    objects[0]["spec"]["podConfig"]["buildConfig"]["autoGenerateRequirements"] = json!(false);
    let with = |log| recommended(with_log("nvj churn", &objects, "step-build", log));
    assert_eq!(with("error building image"), "prebuilt by earlier-failure");
    assert_eq!(with("\n"), "none");
    // Without the log, then also without the pod, the TaskRun and the PipelineRun.
    for left in (1..=objects.len()).rev() {
        assert_eq!(recommended(diagnose("nvj churn", &objects[..left]).says("log could not be read")), "none");
    }
    for reason in ["TaskRunTimeout", "StepOOM"] {
        objects[2]["status"]["conditions"][0]["reason"] = reason.into();
        assert_eq!(recommended(diagnose("nvj churn", &objects[..3]).says("log could not be read")), "none");
    }
}
