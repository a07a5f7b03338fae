//! Pipelines that apply a manifest and wait for it. The exit code must agree with how the workload ends.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::lab;
use crate::support::namespace::{Namespace, job, pod, pod_spec, replicated};
use crate::support::nbv::{Outcome, await_stderr};
use crate::support::proxy::{Fault, Proxy};
use crate::support::saved::list;
use crate::support::stage::{QUICKLY, Stage, scripted};

const NO_MODULE: &str = "echo \"ModuleNotFoundError: No module named 'torch'\"; exit 1";
/// Fails until it has been started `$1` times, which it counts in a folder of the node.
const FLAKY: &str = "echo >> /count/runs; test $(wc -l < /count/runs) -ge";

fn runs() -> usize {
    std::env::var("NBV_TEST_RUNS").map_or(1, |runs| runs.parse().unwrap())
}

fn with(mut object: Value, key: &str, value: Value) -> Value {
    object["spec"][key] = value;
    object
}

fn tidy(name: &str, script: &str) -> Value {
    with(job(name, pod_spec(script)), "ttlSecondsAfterFinished", json!(0))
}

/// Runs these Jobs, by name and script, until they have been removed.
fn vanish(namespace: &Namespace, jobs: &[(&str, &str)]) {
    jobs.iter().for_each(|(name, script)| _ = namespace.create(&tidy(name, script)));
    let is_gone = || jobs.iter().all(|(name, _)| namespace.get("batch/v1", "Job", name).is_none());
    crate::support::eventually("their removal", || is_gone().then_some(()).ok_or_else(String::new));
}

fn counting(namespace: &Namespace, script: &str) -> Value {
    let mut spec = pod_spec(script);
    spec["volumes"] = json!([{"name": "count", "hostPath": {"path": namespace.folder.path()}}]);
    spec["containers"][0]["volumeMounts"] = json!([{"name": "count", "mountPath": "/count"}]);
    spec
}

fn using(source: &str, script: &str) -> Value {
    let mut spec = pod_spec(script);
    spec["containers"][0]["envFrom"] = json!([{source: {"name": "late"}}]);
    spec
}

fn write(namespace: &Namespace, objects: &[Value]) -> String {
    let path = namespace.folder.path().join("manifest.json");
    std::fs::write(&path, list(objects).to_string()).unwrap();
    path.display().to_string()
}

fn wait(namespace: &Namespace, what: &str) -> std::process::Child {
    namespace.nbv(&format!("diagnose {what} --wait --until-final --timeout 5m")).spawn()
}

/// Applies the objects, and starts to wait for them.
fn start(namespace: &Namespace, objects: &[Value], flags: &str) -> std::process::Child {
    let path = write(namespace, objects);
    namespace.kubectl(&format!("apply -f {path}"));
    wait(namespace, &format!("-f {path} --live {flags}"))
}

fn run(namespace: &Namespace, objects: &[Value]) -> Outcome {
    Outcome::of(start(namespace, objects, ""))
}

/// The Job's own verdict, which it must have by now.
#[track_caller]
fn has_ended(namespace: &Namespace, condition: &str) {
    let conditions = namespace.get("batch/v1", "Job", "it").unwrap()["status"]["conditions"].clone();
    assert!(conditions.as_array().unwrap().iter().any(|it| it["type"] == condition), "{conditions}");
}

/// `mend` runs once nbv has said what is lacking.
fn turning_up(namespace: &Namespace, object: Value, cause: &str, mend: &str) {
    let mut waiting = start(namespace, &[object], "--grace 2m");
    await_stderr(&mut waiting, cause);
    namespace.kubectl(mend);
    Outcome::of(waiting).exits(0);
}

/// The clock starts once the cluster shows the failure, so that a busy lab is not held against nbv.
fn lasting(namespace: &Namespace, object: Value, flags: &str, cause: &str) {
    let waiting = start(namespace, &[object], flags);
    namespace.wait_for_cause("", cause);
    let known = Instant::now();
    Outcome::of(waiting).exits(1).says(cause);
    assert!(known.elapsed() < Duration::from_secs(20));
}

macro_rules! pipelines {
    ($($name:ident: $body:expr;)*) => {$(
        #[test]
        #[ignore = "needs the lab"]
        fn $name() {
            let body: fn(&Namespace) = $body;
            (0..runs()).for_each(|_| body(&Namespace::new()));
        }
    )*};
}

pipelines! {
    a_job_that_succeeds: |ns| {
        run(ns, &[job("it", pod_spec("true"))]).exits(0);
        has_ended(ns, "Complete");
    };
    a_job_that_succeeds_on_its_retry: |ns| {
        run(ns, &[with(job("it", counting(ns, &format!("{FLAKY} 2 || {{ {NO_MODULE}; }}"))), "backoffLimit", json!(1))]).exits(0);
        has_ended(ns, "Complete");
    };
    a_job_whose_container_succeeds_on_its_third_start: |ns| {
        let mut spec = counting(ns, &format!("{FLAKY} 3"));
        spec["restartPolicy"] = json!("OnFailure");
        run(ns, &[with(job("it", spec), "backoffLimit", json!(4))]).exits(0);
        has_ended(ns, "Complete");
    };
    a_job_that_spends_its_retries: |ns| {
        run(ns, &[with(job("it", pod_spec(NO_MODULE)), "backoffLimit", json!(1))]).exits(1).says("cannot import torch");
        has_ended(ns, "FailureTarget");
    };
    a_job_that_passes_its_deadline: |ns| {
        run(ns, &[with(job("it", pod_spec("sleep 600")), "activeDeadlineSeconds", json!(5))]).exits(1).says("deadline");
        has_ended(ns, "FailureTarget");
    };
    a_job_that_succeeds_and_vanishes: |ns| _ = run(ns, &[tidy("it", "sleep 3")]).exits(0);
    a_job_that_fails_and_vanishes: |ns| _ = run(ns, &[tidy("it", "sleep 3; exit 1")]).exits(1);
    one_of_several_jobs_vanishes_early: |ns| {
        let outcome = run(ns, &[tidy("first", "sleep 4"), job("it", pod_spec("sleep 20"))]).exits(0);
        outcome.says("first succeeded, and has since been removed");
        has_ended(ns, "Complete");
    };
    one_of_several_jobs_vanishes_and_the_other_fails: |ns| {
        run(ns, &[tidy("first", "sleep 4"), job("it", pod_spec(&format!("sleep 20; {NO_MODULE}")))]).exits(1).says("torch");
    };
    a_job_of_a_sweep_fails_and_vanishes_unseen: |ns| {
        ns.create(&with(tidy("it", "sleep 600"), "activeDeadlineSeconds", json!(15)));
        // Without a watch, nbv looks too seldom to be sure of seeing the failed Job.
        let proxy = Proxy::start(|seen| if seen.is_watch() { Fault::status(404, "NotFound", "no") } else { Fault::Pass });
        ns.nbv("diagnose --wait --until-final --timeout 5m").env("KUBECONFIG", proxy.kubeconfig()).run().exits(1).says("DeadlineExceeded");
    };
    jobs_of_a_selector_succeed_and_vanish: |ns| {
        let mut labelled = tidy("it", "sleep 6");
        labelled["metadata"]["labels"] = json!({"step": "test"});
        ns.create(&labelled);
        Outcome::of(wait(ns, "job -l step=test")).exits(0);
    };
    jobs_that_vanished_before_the_wait: |ns| {
        vanish(ns, &[("good", "true"), ("bad", "false")]);
        Outcome::of(wait(ns, "job/good --grace 2s")).exits(0);
        Outcome::of(wait(ns, "job/good job/bad --grace 2s")).exits(1).says("BackoffLimitExceeded");
        Outcome::of(wait(ns, "job/never --grace 2s")).exits(3).says("there is no job never");
    };
    a_bare_name_of_a_job_that_vanished_beside_its_service: |ns| {
        ns.kubectl("create service clusterip bad --clusterip None");
        vanish(ns, &[("good", "true"), ("bad", "false")]);
        Outcome::of(wait(ns, "good --grace 2s")).exits(0).says("succeeded, and has since been removed");
        Outcome::of(wait(ns, "bad --grace 2s")).exits(1).says("BackoffLimitExceeded");
    };
    a_namesake_in_another_namespace_does_not_pass_for_a_job_that_vanished: |ns| {
        let (other, name) = (Namespace::new(), crate::support::unique("it"));
        other.create(&job(&name, pod_spec("true")));
        vanish(ns, &[(&name, "false")]);
        Outcome::of(wait(ns, &format!("job/{name} -A"))).exits(2).says(&format!("job/{name} -n {}", ns.name));
    };
    a_selector_tells_of_a_failed_job_whose_labels_are_gone: |ns| {
        ns.create(&job("kept", pod_spec("false")));
        vanish(ns, &[("bad", "false")]);
        let mut labelled = job("it", pod_spec("true"));
        labelled["metadata"]["labels"] = json!({"step": "test"});
        ns.create(&labelled);
        Outcome::of(wait(ns, "job -l step=test")).exits(0).says("bad failed and was removed before the wait");
    };
    a_job_of_a_sweep_that_failed_just_before_the_wait: |ns| {
        vanish(ns, &[("bad", "false")]);
        Outcome::of(wait(ns, "")).exits(1).says("BackoffLimitExceeded");
    };
    a_job_of_a_sweep_that_is_deleted: |ns| {
        ns.create(&job("it", pod_spec("sleep 600")));
        ns.create(&with(job("parked", pod_spec("true")), "suspend", json!(true)));
        let mut waiting = wait(ns, "");
        await_stderr(&mut waiting, "is running");
        ns.kubectl("delete job it");
        Outcome::of(waiting).exits(1).says("it was deleted, and nothing says that it had ended");
    };
    a_key_that_turns_up_at_the_end_of_the_grace: |ns| {
        ns.kubectl("create configmap late");
        let mut spec = pod_spec("true");
        spec["containers"][0]["env"] = json!([{"name": "A", "valueFrom": {"configMapKeyRef": {"name": "late", "key": "a"}}}]);
        let mut waiting = start(ns, &[job("it", spec)], "--grace 15s");
        await_stderr(&mut waiting, "config.missing-key");
        std::thread::sleep(Duration::from_secs(7));
        ns.kubectl(r#"patch configmap late -p '{"data": {"a": "1"}}'"#);
        Outcome::of(waiting).exits(0);
    };
    a_job_that_is_applied_after_the_wait_began: |ns| {
        let mut waiting = wait(ns, "job/it --grace 2m");
        await_stderr(&mut waiting, "there is no job it");
        ns.create(&job("it", pod_spec("true")));
        Outcome::of(waiting).exits(0);
    };
    a_secret_that_turns_up: |ns| {
        turning_up(ns, job("it", using("secretRef", "true")), "config.missing-secret", "create secret generic late");
    };
    a_config_map_that_turns_up: |ns| {
        let web = replicated("Deployment", "web", 1, using("configMapRef", "sleep 600"));
        turning_up(ns, web, "config.missing-configmap", "create configmap late");
    };
    an_account_that_turns_up: |ns| {
        let mut spec = pod_spec("true");
        spec["serviceAccountName"] = json!("late");
        turning_up(ns, job("it", spec), "config.missing-service-account", "create serviceaccount late");
    };
    a_secret_that_the_kubelet_notices_after_the_grace: |ns| {
        let mut waiting = start(ns, &[job("it", using("secretRef", "true"))], "--grace 4s");
        await_stderr(&mut waiting, "config.missing-secret");
        ns.kubectl("create secret generic late");
        Outcome::of(waiting).exits(0);
    };
    a_service_that_turns_up: |ns| {
        let client = replicated("Deployment", "web", 1, pod_spec("nslookup db.$(cat /var/run/secrets/*/*/namespace).svc.cluster.local > /dev/null || { echo \"wget: bad address 'db:80'\"; exit 1; }; sleep 600"));
        turning_up(ns, client, "dependency.dns", "create service clusterip db --tcp 80");
    };
    a_secret_that_never_turns_up: |ns| lasting(ns, job("it", using("secretRef", "true")), "--grace 3s", "config.missing-secret");
    a_mistyped_tag: |ns| {
        let mut spec = pod_spec("true");
        spec["containers"][0]["image"] = json!(lab::image("busybox:lates"));
        lasting(ns, with(job("it", spec), "backoffLimit", json!(6)), "", "image.not-found");
    };
    a_server_that_lacks_a_module: |ns| {
        lasting(ns, replicated("Deployment", "web", 1, pod_spec(NO_MODULE)), "", "runtime.missing-dependency");
    };
    a_server_that_is_up_at_its_third_start: |ns| {
        run(ns, &[replicated("Deployment", "web", 1, counting(ns, &format!("{FLAKY} 3 && sleep 600")))]).exits(0);
        assert_eq!(ns.get("apps/v1", "Deployment", "web").unwrap()["status"]["readyReplicas"], 1);
    };
    a_paused_rollout: |ns| {
        lasting(ns, with(replicated("Deployment", "web", 1, pod_spec("sleep 600")), "paused", json!(true)), "", "rollout.paused");
    };
    a_suspended_job: |ns| {
        run(ns, &[with(job("it", pod_spec("true")), "suspend", json!(true))]).exits(1).says("is suspended").says("to resume it");
    };
    a_bare_pod_that_fails: |ns| _ = run(ns, &[pod("it", pod_spec(NO_MODULE))]).exits(1);
}

#[test]
#[ignore = "needs the lab"]
fn a_recovered_job_is_followed_to_its_successor() {
    let stage = Stage::new();
    stage.fail(&job("train", scripted("train", "evicted succeeded")));
    stage.nbv("diagnose job/train --wait").run().exits(1);
    stage.retry("job/train").run().exits(0);
    stage.nbv("diagnose job/train --wait").run().exits(0).says("so the wait followed job train-retry1");
}

#[test]
#[ignore = "needs the lab"]
fn the_deadline_holds_when_the_server_stalls() {
    let namespace = Namespace::new();
    namespace.create(&pod("slow", pod_spec("sleep 600")));
    namespace.wait_for_phase("slow", "Running");
    for (target, answered, said) in
        [("pod/slow", 0, "has not answered"), ("slow", 0, "has not answered"), ("pod/slow", 7, "is running")]
    {
        let started = Instant::now();
        let proxy =
            Proxy::start(move |_| if started.elapsed().as_secs() < answered { Fault::Pass } else { Fault::Stall });
        let waiting = namespace
            .nbv(&format!("diagnose {target} --wait --timeout 12s --request-timeout 0"))
            .env("KUBECONFIG", proxy.kubeconfig());
        assert!(waiting.run().exits(4).stdout.split_whitespace().collect::<Vec<_>>().join(" ").contains(said));
        assert!(started.elapsed() < Duration::from_secs(17));
    }
}

#[test]
#[ignore = "needs the lab"]
fn a_wait_goes_on_for_the_others_after_a_recovery() {
    let stage = Stage::new();
    stage.fail(&job("train", scripted("train", "evicted succeeded")));
    stage.create(&job("slow", scripted("slow", "ready")));
    let mut waiting = stage.nbv(&format!("diagnose job/train job/slow --wait --fix -o json {QUICKLY}")).spawn();
    await_stderr(&mut waiting, "waiting");
    stage.kubectl("delete job slow");
    let report = Outcome::of(waiting).exits(1).json();
    assert_eq!(report["recoveries"][0]["outcome"], "recovered");
    assert!(report["interruption"].as_str().unwrap().contains("deleted"), "{report}");
}

#[test]
#[ignore = "needs the lab"]
fn a_folder_that_was_not_read_whole_is_no_pass() {
    let namespace = Namespace::new();
    let path = write(&namespace, &[job("it", pod_spec("true"))]);
    namespace.kubectl(&format!("apply -f {path}"));
    std::os::unix::fs::symlink("/", namespace.folder.path().join("more")).unwrap();
    namespace.nbv("diagnose --live").file(namespace.folder.path()).run().exits(3).says("more is a link");
}
