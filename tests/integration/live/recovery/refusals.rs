//! What nbv will not do. None of it may cause a write.

use serde_json::{Value, json};

use super::{evicted, failing_replicas, is_refused, name, owned_by, recovery};
use crate::support::namespace::{job, pod, replicated};
use crate::support::proxy::{Fault, Proxy};
use crate::support::stage::{Stage, scripted};
use crate::support::{api, unique};

#[test]
#[ignore = "needs a cluster"]
fn a_lasting_failure_is_retried_only_on_request() {
    let stage = Stage::new();
    stage.fail(&pod("bug", scripted("bug", "crashed succeeded")));
    stage.fail(&job("buggy", scripted("buggy", "crashed")));

    is_refused(&stage, "pod/bug", "not expected to cure runtime.app-error");
    is_refused(&stage, "job/buggy", "not expected to cure runtime.app-error");
    stage.retry("pod/bug --fail-on never").run().exits(0).says("pod/bug --strategy same");
    assert!(!stage.folder.path().join("nbv").exists());

    stage.retry("pod/bug --strategy same").run().exits(0);
}

#[test]
#[ignore = "needs a cluster"]
fn nothing_is_written_without_fix_in_a_dry_run_or_to_a_healthy_pod() {
    let (stage, proxy) = (Stage::new(), Proxy::passing());
    stage.fail(&evicted("one"));
    stage.fail(&evicted("two"));
    stage.fail(&pod("fine", scripted("fine", "ready")));

    stage.nbv("diagnose").env("KUBECONFIG", proxy.kubeconfig()).run().exits(1);
    stage.retry_through(&proxy, "").run().exits(2).says("pod/one, pod/two").says("--all");
    stage.retry_through(&proxy, "pod/fine --strategy same").run().exits(0).says("needs no recovery");
    stage.retry_through(&proxy, "pod/on").run().exits(3).says("did you mean");
    let planned = recovery(&stage.retry_through(&proxy, "pod/one --dry-run -o json").run().exits(0));

    assert_eq!([&planned["outcome"], &planned["attempts"][0]["action"]], ["planned", "recreate"]);
    assert!(proxy.writes().is_empty() && !stage.folder.path().join("nbv").exists());
}

#[test]
#[ignore = "needs a cluster"]
fn a_pod_that_cannot_safely_be_deleted_is_refused() {
    let stage = Stage::new();
    let config_map = |name: &str, owners: Value| {
        stage.create(
            &json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "ownerReferences": owners}}),
        )
    };
    let with = |name: &str, field: &str, value: Value| {
        let mut pod = evicted(name);
        pod["metadata"][field] = value;
        stage.fail(&pod);
    };
    config_map("driver-conf", owned_by(&stage.fail(&evicted("driver"))));
    with("step", "ownerReferences", owned_by(&config_map("workflow", json!([]))));
    with("guarded", "finalizers", json!(["example.com/guard"]));

    is_refused(&stage, "pod/driver", "owns configmap driver-conf");
    is_refused(&stage, "pod/step", "belongs to configmap workflow");
    assert_eq!(stage.nbv("diagnose pod/step -o json").run().json()["findings"][0]["shouldRetry"], false);
    is_refused(&stage, "pod/guarded", "finalizers (example.com/guard)");
    stage.kubectl(r#"patch pod guarded --type merge -p '{"metadata": {"finalizers": null}}'"#);
}

#[test]
#[ignore = "needs a cluster"]
fn a_pod_on_a_lost_node_is_refused() {
    let (stage, node) = (Stage::new(), unique("nbv-test-lost"));
    api::create(
        "",
        &json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": node},
        "spec": {"taints": [{"key": node, "effect": "NoSchedule"}]},
        "status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}),
    );
    let mut stranded = pod("stranded", scripted("stranded", "throttled"));
    stranded["spec"]["nodeName"] = json!(node);
    stage.fail(&stranded);

    let refusal = std::panic::catch_unwind(|| is_refused(&stage, "pod/stranded", "needs a forced delete"));

    stage.kubectl("delete pod stranded --force");
    api::request("DELETE", &format!("/api/v1/nodes/{node}"), None);
    refusal.unwrap();
}

#[test]
#[ignore = "needs a cluster"]
fn a_replacement_that_admission_would_reject_is_found_out_first() {
    let stage = Stage::new();
    stage.fail(&evicted("churn"));
    api::kubectl(&format!("label namespace {} pod-security.kubernetes.io/enforce=restricted", stage.name));
    is_refused(&stage, "pod/churn", "violates PodSecurity");
}

#[test]
#[ignore = "needs a cluster"]
fn a_full_quota_passes_only_if_the_old_pod_frees_enough() {
    let stage = Stage::new();
    stage.fail(&evicted("finished"));
    stage.fail(&pod("pending", scripted("pending", "throttled succeeded")));
    stage.kubectl("create quota tight --hard pods=1");
    stage.wait_for("v1", "ResourceQuota", "tight", |quota| quota["status"]["used"]["pods"] == "1");

    is_refused(&stage, "pod/finished", "exceeded quota");
    stage.retry("pod/pending").run().exits(0);
}

#[test]
#[ignore = "needs a cluster"]
fn every_permission_is_checked_first_and_the_edit_role_has_them_all() {
    let stage = Stage::new();
    stage.fail(&evicted("churn"));
    stage.fail(&job("train", scripted("train", "evicted succeeded")));
    stage.kubectl("create role deleter --verb delete,patch --resource pods");
    stage.kubectl("create rolebinding deleter --role deleter --user deleter");
    stage.kubectl("create rolebinding viewer --clusterrole view --user deleter");
    stage.kubectl("create rolebinding editor --clusterrole edit --user editor");

    is_refused(&stage, "pod/churn --as deleter", "may not create pods");
    is_refused(&stage, "job/train --as deleter", "may not patch jobs.batch, create jobs.batch");
    stage.retry("--all --as editor").run().exits(0);
}

#[test]
#[ignore = "needs a cluster"]
fn a_second_quota_is_checked_though_the_server_names_only_the_first() {
    let stage = Stage::new();
    let mut pending = pod("pending", scripted("pending", "throttled succeeded"));
    pending["spec"]["containers"][0]["resources"] = json!({"requests": {"cpu": "2"}});
    stage.fail(&pending);
    // The old pod's share covers the first. The second is over its limit with or without it.
    stage.kubectl("create quota a-count --hard pods=1");
    stage.kubectl("create quota b-cpu --hard requests.cpu=1");
    stage.wait_for("v1", "ResourceQuota", "b-cpu", |quota| quota["status"]["used"]["requests.cpu"] == "2");
    let proxy = Proxy::start(|request| match request.method == "POST" && request.path.contains("/pods?") {
        true => {
            Fault::status(403, "Forbidden", "exceeded quota: a-count, requested: pods=1, used: pods=1, limited: pods=1")
        }
        false => Fault::Pass,
    });

    stage.retry_through(&proxy, "pod/pending").run().exits(1).says("exceeded quota: b-cpu, even without the old pod");

    assert!(proxy.writes().is_empty());
}

#[test]
#[ignore = "needs a cluster"]
fn a_permission_is_checked_for_each_pod_by_its_name() {
    let stage = Stage::new();
    stage.fail(&replicated("Deployment", "web", 2, scripted("web", "throttled")));
    let pods = failing_replicas(&stage, "web", 2);
    let first = name(&pods[0]);
    stage.kubectl(&format!("create role one --verb delete --resource pods --resource-name {first}"));
    stage.kubectl("create role owner --verb patch --resource deployments");
    for role in ["--role one", "--role owner", "--clusterrole view"] {
        stage.kubectl(&format!("create rolebinding {} {role} --user narrow", unique("narrow")));
    }

    is_refused(&stage, "deployment/web --as narrow", &format!("may not delete pods ({})", name(&pods[1])));
}

#[test]
#[ignore = "needs a cluster"]
fn a_volcano_member_is_not_deleted_if_that_uses_the_jobs_last_retry() {
    const VOLCANO_JOB: &str = "batch.volcano.sh/v1alpha1";
    api::define_kind(VOLCANO_JOB, "Job", "Namespaced", false);
    let stage = Stage::new();
    let job = stage.create(&json!({"apiVersion": VOLCANO_JOB, "kind": "Job", "metadata": {"name": "train"},
        "spec": {"maxRetry": 3, "policies": [{"event": "PodEvicted", "action": "RestartPod"}], "tasks": [{"name": "worker"}]},
        "status": {"retryCount": 2, "state": {"phase": "Running"}}}));
    let mut member = pod("train-worker-0", scripted("worker", "throttled"));
    member["metadata"]["ownerReferences"] = owned_by(&job);
    member["metadata"]["labels"] = json!({"volcano.sh/job-name": "train"});
    stage.fail(&member);

    is_refused(&stage, "pod/train-worker-0 --dry-run", "would fail the whole job");

    api::expect("PATCH", &stage.path(VOLCANO_JOB, "Job", "train"), Some(&json!({"status": {"retryCount": 1}})));
    stage.retry("pod/train-worker-0 --dry-run").run().exits(0).says("delete pod train-worker-0");
}
