//! Each kind of owner has its own way to run again.

use serde_json::{Value, json};

use super::{annotation, attempts_on, failing_replicas, name, recovery};
use crate::support::namespace::{job, pod, replicated};
use crate::support::nbv::{Outcome, await_stderr};
use crate::support::proxy::{Fault, Proxy};
use crate::support::stage::{QUICKLY, Stage, has_condition, scripted, status};
use crate::support::{api, eventually};

#[test]
#[ignore = "needs a cluster"]
fn a_bare_pod_is_created_again_as_it_was_submitted() {
    let stage = Stage::new();
    let mut submitted = pod("churn", scripted("churn", "evicted succeeded"));
    submitted["metadata"]["labels"] = json!({"team": "ml"});
    submitted["metadata"]["annotations"] =
        json!({"openshift.io/scc": "restricted-v2", "k8s.ovn.org/pod-networks": "{}"});
    submitted["spec"]["volumes"] = json!([{"name": "scratch", "emptyDir": {}}]);
    submitted["spec"]["containers"][0]["volumeMounts"] = json!([{"name": "scratch", "mountPath": "/a&b"}]);
    submitted["spec"]["tolerations"] = json!([{"key": "gpu", "operator": "Exists"}]);
    stage.kubectl(r#"patch serviceaccount default -p '{"imagePullSecrets": [{"name": "added"}]}'"#);
    stage.create(&json!({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "defaults"},
        "spec": {"limits": [{"type": "Container", "default": {"cpu": "1"}}]}}));
    let old = stage.fail(&submitted);
    let proxy = Proxy::passing();

    let outcome = stage.nbv(&format!("diagnose --fix -o json {QUICKLY}")).env("KUBECONFIG", proxy.kubeconfig()).run();

    let attempt = recovery(&outcome.exits(0))["attempts"][0].clone();
    assert_eq!([&attempt["strategy"], &attempt["cause"], &attempt["action"]], ["same", "node.evicted", "recreate"]);
    let body = |method: &str| {
        let mut writes = proxy.writes().into_iter().filter(|write| write.path.contains("/pods"));
        serde_json::from_str::<Value>(&writes.find(|write| write.method == method).unwrap().body).unwrap()
    };
    assert_eq!(body("DELETE")["preconditions"]["uid"], old["metadata"]["uid"]);
    let new = body("POST");
    for kept in ["/metadata/labels", "/spec/volumes", "/spec/tolerations", "/spec/containers/0/volumeMounts"] {
        assert_eq!(new.pointer(kept), submitted.pointer(kept), "{kept}");
    }
    for added in [
        "/status",
        "/metadata/uid",
        "/spec/priority",
        "/spec/imagePullSecrets",
        "/spec/containers/0/resources/limits/cpu",
    ] {
        assert_eq!(new.pointer(added), None, "{added}");
    }
    assert_eq!(annotation(&new, "openshift.io/required-scc"), Some("restricted-v2"));
    assert_eq!(annotation(&new, "k8s.ovn.org/pod-networks"), None);
}

#[test]
#[ignore = "needs a cluster"]
fn a_named_replica_is_deleted_alone_and_its_deployment_takes_all_at_once() {
    let stage = Stage::new();
    stage.fail(&replicated("Deployment", "web", 3, scripted("web", "throttled throttled throttled ready")));
    let pods = eventually("three failing pods", || {
        Some(stage.cast("web")).filter(|_| stage.lives("web") == 3).ok_or_else(String::new)
    });

    stage.retry(&format!("pod/{}", name(&pods[0]))).run().exits(0).says("checking that it stays so");
    assert_eq!(stage.lives("web"), 4);
    assert!(pods[1..].iter().all(|pod| stage.get("v1", "Pod", name(pod)).is_some()));

    assert_eq!(recovery(&stage.retry("-o json").run().exits(0))["retriesUsed"], 1);
    assert_eq!((stage.lives("web"), attempts_on(&stage.get("apps/v1", "Deployment", "web").unwrap())), (6, 0));
}

#[test]
#[ignore = "needs a cluster"]
fn a_running_pod_must_be_named_and_its_disruption_budget_holds() {
    let stage = Stage::new();
    let script = "throttled-beside-a-running-container succeeded";
    let mut busy = pod("busy", scripted("busy", script));
    busy["metadata"]["labels"] = json!({"app": "busy"});
    stage.fail(&busy);
    stage.kubectl("create poddisruptionbudget busy --selector app=busy --min-available 1");
    stage.wait_for("policy/v1", "PodDisruptionBudget", "busy", |budget| budget["status"]["observedGeneration"] == 1);
    let proxy = Proxy::passing();

    stage.retry_through(&proxy, "--all").run().exits(1).says("container second of pod busy is running");
    stage.retry_through(&proxy, "pod/busy").run().exits(1).says("would violate its disruption budget");
    assert!(proxy.writes().is_empty());

    stage.kubectl("delete poddisruptionbudget busy");
    stage.retry_through(&proxy, "pod/busy").run().exits(0);
    assert!(proxy.writes().iter().any(|write| write.path.ends_with("/eviction")));
    assert!(proxy.writes().iter().all(|write| write.method != "DELETE"));
}

#[test]
#[ignore = "needs a cluster"]
fn a_pod_that_comes_through_just_before_its_delete_is_spared() {
    let stage = Stage::new();
    let old = stage.fail(&pod("churn", scripted("churn", "throttled")));
    let its_status = stage.path("v1", "Pod", "churn/status");
    let proxy = Proxy::start(move |request| {
        if request.method == "DELETE" {
            api::expect("PATCH", &its_status, Some(&json!({"status": status("succeeded")})));
        }
        Fault::Pass
    });

    let outcome = stage.retry_through(&proxy, "pod/churn -o json").run().exits(0);

    assert_eq!(recovery(&outcome)["attempts"], json!([]));
    assert_eq!(stage.get("v1", "Pod", "churn").unwrap()["metadata"]["uid"], old["metadata"]["uid"]);
}

#[test]
#[ignore = "needs a cluster"]
fn a_job_that_has_retries_left_is_only_followed() {
    let stage = Stage::new();
    let mut train = job("train", scripted("train", "crashed succeeded"));
    train["spec"]["backoffLimit"] = json!(2);
    stage.create(&train);
    stage.wait_for("batch/v1", "Job", "train", |job| job["status"]["failed"] == 1);
    let proxy = Proxy::passing();

    stage.retry_through(&proxy, "job/train").run().exits(0);

    assert!(proxy.writes().is_empty());
    assert!(has_condition(&stage.get("batch/v1", "Job", "train").unwrap(), "Complete"));
}

#[test]
#[ignore = "needs a cluster"]
fn fix_can_run_every_minute_without_duplicating_a_successor() {
    let stage = Stage::new();
    let mut train = job("train", scripted("train", "evicted ready"));
    train["metadata"]["labels"] = json!({"team": "ml", "kustomize.toolkit.fluxcd.io/name": "apps"});
    stage.fail(&train);
    let fix = |timeout: &str| {
        let machine = tempfile::TempDir::new().unwrap();
        let words = format!("diagnose --fix --initial-backoff 0 --backoff-jitter 0 --timeout {timeout}");
        stage.nbv(&words).env("XDG_STATE_HOME", machine.path()).run()
    };

    // A busy machine may need longer than the first deadline to get that far.
    let is_rerun_within = |timeout| fix(timeout).code == 4 && stage.list("batch/v1", "Job").len() > 1;
    assert!(["4s", "15s", "1m"].into_iter().any(is_rerun_within));
    fix("4s").exits(4);
    let jobs = stage.list("batch/v1", "Job");
    assert_eq!(jobs.len(), 2);
    assert_eq!(jobs[1]["metadata"]["labels"]["team"], "ml");
    assert_eq!(jobs[1]["metadata"]["labels"].get("kustomize.toolkit.fluxcd.io/name"), None);

    let running = eventually("the successor's pod", || {
        stage.cast("train").into_iter().find(|pod| pod["status"]["phase"] == "Running").ok_or_else(String::new)
    });
    api::expect(
        "PATCH",
        &stage.path("v1", "Pod", &format!("{}/status", name(&running))),
        Some(&json!({"status": status("succeeded")})),
    );
    fix("2m").exits(0);
    stage.kubectl(&format!("delete job {} --cascade=foreground", name(&jobs[1])));
    fix("2m").exits(0);
    stage.nbv("diagnose").run().exits(0).says("since rerun with success");
    assert_eq!(stage.lives("train"), 2);
}

#[test]
#[ignore = "needs a cluster"]
fn a_cron_jobs_latest_failed_run_is_rerun() {
    let stage = Stage::new();
    let template = json!({"spec": job("", scripted("nightly", "evicted succeeded"))["spec"]});
    stage.create(&json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "nightly"},
        "spec": {"schedule": "@yearly", "suspend": true, "jobTemplate": template}}));
    stage.kubectl("create job nightly-1 --from cronjob/nightly");
    stage.wait_for("batch/v1", "Job", "nightly-1", |job| has_condition(job, "Failed"));

    let outcome = stage.retry("cronjob/nightly -o junit").run().exits(0);

    assert!(!outcome.stdout.contains("<failure"), "{outcome}");
    stage.nbv("diagnose cronjob/nightly").run().exits(0);
}

#[test]
#[ignore = "needs a cluster"]
fn fix_follows_a_wait_that_ends_in_a_failure() {
    let stage = Stage::new();
    stage.create(&job("train", scripted("train", "evicted succeeded")));
    stage.nbv(&format!("diagnose job/train --wait --fix {QUICKLY}")).run().exits(0).says("recovered");
}

#[test]
#[ignore = "needs a cluster"]
fn deleting_the_successor_ends_the_recovery() {
    let stage = Stage::new();
    stage.fail(&job("train", scripted("train", "evicted ready")));
    let run = stage.retry("job/train").spawn();
    eventually("a successor", || Some(()).filter(|()| stage.lives("train") == 2).ok_or_else(String::new));

    stage.kubectl("delete jobs -l recovery.nbv/origin-uid");

    Outcome::of(run).exits(1).says("someone else deleted it");
    assert_eq!(stage.list("batch/v1", "Job").len(), 1);
}

#[test]
#[ignore = "needs a cluster"]
fn a_service_that_is_scaled_to_zero_has_not_recovered() {
    let stage = Stage::new();
    stage.fail(&replicated("Deployment", "web", 1, scripted("web", "throttled")));
    let path = stage.path("apps/v1", "Deployment", "web");
    let proxy = Proxy::acting_after(1, move || {
        api::expect("PATCH", &path, Some(&json!({"spec": {"replicas": 0}})));
        eventually("no replicas", || {
            let status = api::expect("GET", &path, None)["status"].clone();
            status["replicas"].is_null().then_some(()).ok_or_else(|| status.to_string())
        });
    });

    stage.retry_through(&proxy, "deployment/web").run().exits(1).says("was scaled to zero");
}

#[test]
#[ignore = "needs a cluster"]
fn a_named_replica_that_is_scaled_away_is_not_waited_for() {
    let stage = Stage::new();
    stage.fail(&replicated("Deployment", "web", 1, scripted("web", "throttled")));
    let mut run =
        stage.nbv(&format!("retry pod/{} --initial-backoff 10s --timeout 1m", name(&stage.cast("web")[0]))).spawn();
    await_stderr(&mut run, "retry 1 of 3");

    stage.kubectl("scale deployment web --replicas 0");

    Outcome::of(run).exits(1).says("was scaled down");
}

#[test]
#[ignore = "needs a cluster"]
fn a_replica_that_changes_before_its_delete_is_spared_and_named() {
    let stage = Stage::new();
    stage.fail(&replicated("Deployment", "web", 2, scripted("web", "throttled")));
    let changed = name(&failing_replicas(&stage, "web", 2)[1]).to_owned();
    let path = stage.path("v1", "Pod", &changed);
    let edit = json!({"metadata": {"labels": {"debugging": "yes"}}});
    let proxy = Proxy::acting_after(2, move || _ = api::expect("PATCH", &path, Some(&edit)));

    stage.retry_through(&proxy, "deployment/web --max-retries 1").run().says(&format!("left {changed} for now"));

    assert!(stage.get("v1", "Pod", &changed).is_some());
}
