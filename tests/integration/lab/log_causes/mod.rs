//! What logs explain, on a real cluster.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::api;
use crate::support::namespace::{Namespace, job, pod, pod_spec, replicated};
use crate::support::nbv::nbv;

#[track_caller]
fn assert_replays(namespace: &Namespace, target: &str, live: &Value) {
    let saved = namespace.nbv(&format!("snapshot {target}")).run().exits(0).stdout;
    let replayed = nbv("diagnose -f - -o json").run_with_input(saved).exits(1).json();
    for field in ["cause", "summary", "culprit", "evidence"] {
        assert_eq!(replayed["findings"][0][field], live[field]);
    }
}

/// Runs each command that the finding prints, as a shell would read it.
#[track_caller]
fn follow(finding: &Value) {
    for command in finding["actions"].as_array().unwrap().iter().flat_map(|action| action["command"].as_str()) {
        let output = Command::new("sh").args(["-c", command]).env("KUBECONFIG", api::kubeconfig()).output().unwrap();
        assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
    }
}

/// Until a pod of the Deployment `web` has got past its check.
fn await_serving(namespace: &Namespace) {
    namespace.wait_for("apps/v1", "Deployment", "web", |web| {
        let status = &web["status"];
        status["observedGeneration"] == 2 && status["replicas"] == 1 && status["readyReplicas"] == 1
    });
}

fn web(check: &str) -> Value {
    let mut spec = pod_spec(&format!("{check}; touch /up; sleep 3600"));
    spec["containers"][0]["readinessProbe"] = json!({"exec": {"command": ["cat", "/up"]}, "periodSeconds": 1});
    replicated("Deployment", "web", 1, spec)
}

#[test]
#[ignore = "needs a cluster"]
fn a_rank_that_hangs_after_a_traceback_fails_its_job() {
    let namespace = Namespace::new();
    let script = "if [ $JOB_COMPLETION_INDEX = 1 ]; then echo 'Traceback (most recent call last):'; \
        echo 'RuntimeError: DataLoader worker (pid 12) exited unexpectedly'; \
        else echo '[W] waiting for rank 1'; fi; sleep 3600";
    let mut hung = job("hung", pod_spec(script));
    hung["spec"]["completionMode"] = json!("Indexed");
    (hung["spec"]["completions"], hung["spec"]["parallelism"]) = (json!(2), json!(2));
    namespace.create(&hung);
    let finding = namespace.wait_for_cause("job/hung", "runtime.app-error");
    let [subject] = finding["subjects"].as_array().unwrap().as_slice() else { panic!("{finding}") };
    assert!(subject["name"].as_str().unwrap().starts_with("hung-1-"));
    assert_eq!(finding["culprit"]["name"], "hung");
    assert_replays(&namespace, "job/hung", &finding);
    namespace.nbv("diagnose").run().exits(1).says("DataLoader worker").says("hangs");
}

#[test]
#[ignore = "needs a cluster"]
fn failed_tests_are_quoted_with_the_numbers_of_the_whole_log() {
    let namespace = Namespace::new();
    let script = r#"seq 1000; printf '1%%\r50%%\r100%%\n'
        echo 'tests/test_features.py:12: AssertionError'
        echo '=========== short test summary info ==========='
        echo 'FAILED tests/test_features.py::test_auc - assert 0.61 > 0.8'
        echo "FAILED tests/test_features.py::test_schema - KeyError: 'tenure'"
        echo '========= 2 failed, 2 passed in 0.41s ========='; exit 1"#;
    namespace.create(&job("tests", pod_spec(script)));
    let finding = namespace.wait_for_cause("job/tests", "runtime.test-failed");
    let numbers: Vec<&Value> = finding["evidence"].as_array().unwrap().iter().map(|quote| &quote["line"]).collect();
    assert_eq!(numbers, [1004, 1005, 1006]);
    assert_replays(&namespace, "job/tests", &finding);
}

#[test]
#[ignore = "needs a cluster"]
fn a_log_too_long_to_count_has_no_numbers() {
    let namespace = Namespace::new();
    namespace.create(&pod("it", pod_spec("yes $(seq -s x 300) | head -n 4500; echo 'KeyError: 7'; exit 1")));
    let finding = namespace.wait_for_cause("pod/it", "runtime.app-error");
    assert_eq!(finding["evidence"], json!([{"source": "end of the log of container main", "text": "KeyError: 7"}]));
}

#[test]
#[ignore = "needs a cluster"]
fn the_printed_role_ends_a_denial() {
    let namespace = Namespace::new();
    let user = format!("system:serviceaccount:{}:default", namespace.name);
    let path = namespace.path("apps/v1", "Deployment", "") + "?limit=1";
    let token = namespace.kubectl("create token default");
    let kubeconfig = namespace.kubeconfig_with_token(token.trim());
    let list =
        || Command::new("kubectl").args(["get", "--raw", &path]).env("KUBECONFIG", &kubeconfig).output().unwrap();
    // The lab's image has no client for the API, so the pod repeats what the server told its account.
    let mut spec = pod_spec(r#"echo "$REPLY"; exit 1"#);
    let reply = String::from_utf8(list().stderr).unwrap();
    assert!(reply.contains(&user), "{reply}");
    spec["containers"][0]["env"] = json!([{"name": "REPLY", "value": reply}]);
    namespace.create(&pod("it", spec));
    follow(&namespace.wait_for_cause("pod/it", "security.rbac-denied"));
    crate::support::eventually("the grant", || list().status.success().then_some(()).ok_or(String::new()));
}

#[test]
#[ignore = "needs a cluster"]
fn setting_the_variable_ends_its_absence() {
    let namespace = Namespace::new();
    namespace.create(&web("set -u; echo $DB_PASSWORD"));
    follow(&namespace.wait_for_cause("deploy/web", "config.missing-env"));
    await_serving(&namespace);
}

#[test]
#[ignore = "needs a cluster"]
fn turning_links_off_ends_a_clash() {
    let namespace = Namespace::new();
    namespace.kubectl("create service clusterip cache --tcp 6379");
    namespace.create(&web(r#"printf '%d\n' "${CACHE_PORT:-6379}" >/dev/null || exit 1"#));
    let finding = namespace.wait_for_cause("deploy/web", "config.service-link");
    assert!(finding["summary"].as_str().unwrap().starts_with("Service cache sets CACHE_PORT"), "{finding}");
    assert_replays(&namespace, "deploy/web", &finding);
    follow(&finding);
    await_serving(&namespace);
}
