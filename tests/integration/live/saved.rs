//! What is saved from a cluster: snapshots, dumps, and the secrets that must be in neither.

use serde_json::json;

use crate::support::api;
use crate::support::eventually;
use crate::support::namespace::{Namespace, job, pod, pod_spec};
use crate::support::nbv::nbv;
use crate::support::saved::{Folder, diagnose, verdicts};

const NO_MODULE: &str = "echo \"ModuleNotFoundError: No module named 'xgboost'\"; exit 1";

#[test]
#[ignore = "needs a cluster"]
fn a_snapshot_replays_after_its_namespace_is_gone() {
    let namespace = Namespace::new();
    namespace.create(&job("train", pod_spec(NO_MODULE)));
    namespace.create(&pod("done", pod_spec("true")));
    namespace.wait_for_phase("done", "Succeeded");
    namespace
        .wait_for("batch/v1", "Job", "train", |job| job["status"]["conditions"].to_string().contains("\"Failed\""));
    let save = |target: &str| {
        (
            namespace.nbv(&format!("diagnose {target} -o json")).run().exits(1),
            namespace.nbv(&format!("snapshot {target}")).run().exits(0),
        )
    };
    let saved = ["", "job/train"].map(save);
    let path = format!("/api/v1/namespaces/{}", namespace.name);
    drop(namespace);
    eventually("the namespace to go", || {
        (api::request("GET", &path, None).0 == 404).then_some(()).ok_or_else(String::new)
    });
    for (live, snapshot) in saved {
        assert_eq!(live.causes(), ["runtime.missing-dependency"]);
        assert_eq!(diagnose(snapshot.stdout).exits(1).stdout, live.stdout);
    }
}

#[test]
#[ignore = "needs a cluster"]
fn a_cluster_info_dump_has_the_logs_too() {
    let (namespace, folder) = (Namespace::new(), Folder::new());
    namespace.create(&pod("train", pod_spec(NO_MODULE)));
    namespace.wait_for_phase("train", "Failed");
    let dump = |flags: &str| api::kubectl(&format!("cluster-info dump --namespaces {} {flags}", namespace.name));
    for format in ["json", "yaml"] {
        dump(&format!("-o {format} --output-directory {}", folder.path(format).display()));
        for outcome in
            [nbv("diagnose -o json").file(folder.path(format)).run(), diagnose(dump(&format!("-o {format}")))]
        {
            assert_eq!(verdicts(&outcome), ["train runtime.missing-dependency"], "{format}");
        }
    }
}

#[test]
#[ignore = "needs a cluster"]
fn a_planted_token_is_in_no_report_and_no_snapshot() {
    // It has no vendor's shape, so in the log and the event only what the pod sets can give it away.
    const TOKEN: &str = "q7planted4Zk";
    let (namespace, folder) = (Namespace::new(), Folder::new());
    let env = json!([{"name": "API_TOKEN", "value": TOKEN}]);
    let mut in_log = pod_spec(&format!("echo ValueError: refused {TOKEN} at login; exit 1"));
    in_log["containers"][0]["env"] = env.clone();
    let mut in_event = pod_spec("sleep 600");
    in_event["restartPolicy"] = json!("Always");
    in_event["containers"][0]["env"] = env;
    in_event["containers"][0]["livenessProbe"] = json!({"exec": {"command": ["sh", "-c", "echo probe sent $API_TOKEN; false"]}, "periodSeconds": 2, "failureThreshold": 2});
    namespace.create(&job("in-log", in_log));
    namespace.create(&pod("in-event", in_event));
    namespace.wait_for_cause("job/in-log", "runtime.app-error");
    namespace.wait_for_cause("pod/in-event", "runtime.probe-killed");
    assert!(namespace.kubectl("get events").contains(TOKEN));

    let described = folder.write("described.txt", namespace.kubectl("describe pods,jobs"));
    let listed = folder.write("listed.yaml", namespace.kubectl("get pods,jobs,events -o yaml"));
    let commands = ["text", "json", "yaml", "markdown", "junit"].map(|format| format!("diagnose -o {format}"));
    for words in commands.iter().map(String::as_str).chain(["snapshot"]) {
        let command =
            || namespace.nbv(words).env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", folder.path("summary"));
        let live = command().run().says("refused REDACTED at login");
        for outcome in [live, command().file(&described).run(), command().file(&listed).run()] {
            let outcome = outcome.says("probe sent REDACTED");
            assert!(!outcome.to_string().contains(TOKEN), "{words}: {outcome}");
        }
    }
    assert!(!folder.read("summary").contains(TOKEN));
}

#[test]
#[ignore = "needs a cluster"]
#[cfg(unix)]
fn it_works_as_a_kubectl_plugin() {
    let (namespace, folder) = (Namespace::new(), Folder::new());
    namespace.create(&pod("train", pod_spec(NO_MODULE)));
    namespace.wait_for_phase("train", "Failed");
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_nbv"), folder.path("kubectl-nbv")).unwrap();
    let kubectl = |words: &str| {
        let path = format!("{}:{}", folder.0.path().display(), std::env::var("PATH").unwrap());
        let mut command = std::process::Command::new("kubectl");
        let output =
            command.args(words.split(' ')).env("PATH", path).env("KUBECONFIG", api::kubeconfig()).output().unwrap();
        (output.status.code(), String::from_utf8(output.stdout).unwrap())
    };
    let (code, report) = kubectl(&format!("nbv diagnose pod train -n {}", namespace.name));
    assert!(code == Some(1) && report.contains("cannot import xgboost"), "{report}");
    assert!(kubectl("nbv diagnose --help").1.contains("Usage: kubectl nbv diagnose"));
}
