//! Recoveries from failures that the lab's real kubelet, registry and git produce.

use serde_json::{Value, json};

use crate::support::lab::{GitServer, faulty_image, git_image, image};
use crate::support::namespace::{Namespace, job, pod, pod_spec, replicated};
use crate::support::proxy::Proxy;
use crate::support::stage::has_condition;
use crate::support::{api, unique};

/// It takes its time, because a busy containerd misses the OOM kill of a container that ends at once.
const NEEDS_80_MIB: &str = "sleep 3; dd if=/dev/zero of=/dev/null bs=80M count=1 || { sleep 3; exit 137; }";

fn with_image(script: &str, image: &str) -> Value {
    let mut spec = pod_spec(script);
    spec["containers"][0]["image"] = json!(image);
    spec
}

fn limited_to(memory: &str, script: &str) -> Value {
    let mut spec = pod_spec(script);
    spec["containers"][0]["resources"] = json!({"limits": {"memory": memory}});
    spec
}

/// Runs a recovery with the default backoff, and returns its attempts.
#[track_caller]
fn recovers(namespace: &Namespace, words: &str, cause: &str) -> Vec<Value> {
    let outcome = namespace.nbv(&format!("{words} -o json --timeout 3m")).run().exits(0);
    let recovery = &outcome.json()["recoveries"][0];
    assert_eq!([&recovery["outcome"], &recovery["attempts"][0]["cause"]], ["recovered", cause], "{outcome}");
    recovery["attempts"].as_array().unwrap().clone()
}

#[test]
#[ignore = "needs a cluster"]
fn a_rate_limited_pull_recovers() {
    let namespace = Namespace::new();
    namespace.create(&pod("pull", with_image("true", &faulty_image(&unique("limited-30s"), "busybox"))));
    namespace.wait_for_cause("pod/pull", "image.rate-limited");

    recovers(&namespace, "diagnose pod pull --fix", "image.rate-limited");

    assert_eq!(namespace.get("v1", "Pod", "pull").unwrap()["status"]["phase"], "Succeeded");
}

#[test]
#[ignore = "needs a cluster"]
fn a_flaky_clone_recovers_in_a_pod_and_in_a_job() {
    let (namespace, mut server) = (Namespace::new(), GitServer::stopped(&[("train.py", b"")]));
    let mounts = json!([{"name": "sources", "mountPath": "/src"}]);
    let mut spec = pod_spec("test -f /src/train.py");
    spec["volumes"] = json!([{"name": "sources", "emptyDir": {}}]);
    spec["containers"][0]["volumeMounts"] = mounts.clone();
    spec["initContainers"] = json!([{"name": "git-clone", "image": git_image(), "volumeMounts": mounts,
        "command": ["git", "clone", server.url, "/src"]}]);
    namespace.create(&pod("clone", spec.clone()));
    namespace.create(&job("train", spec));
    namespace.wait_for_phase("clone", "Failed");
    namespace.wait_for("batch/v1", "Job", "train", |job| has_condition(job, "Failed"));
    server.start();

    recovers(&namespace, "retry pod/clone", "git.network");
    let attempts = recovers(&namespace, "retry", "git.network");

    let successor = namespace.get("batch/v1", "Job", attempts[0]["object"]["name"].as_str().unwrap()).unwrap();
    assert!(has_condition(&successor, "Complete"));
    namespace.nbv("diagnose").run().exits(0);
}

#[test]
#[ignore = "needs a cluster"]
fn an_evicted_pod_recovers() {
    let namespace = Namespace::new();
    namespace.kubectl("create configmap work --from-literal SECONDS_OF_WORK=600");
    let mut spec = pod_spec("sleep $SECONDS_OF_WORK; true");
    spec["terminationGracePeriodSeconds"] = json!(20);
    spec["containers"][0]["envFrom"] = json!([{"configMapRef": {"name": "work"}}]);
    namespace.create(&pod("drained", spec));
    namespace.wait_for_phase("drained", "Running");
    namespace.kubectl(r#"patch configmap work -p '{"data": {"SECONDS_OF_WORK": "0"}}'"#);
    let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "drained"}});
    api::expect("POST", &namespace.path("v1", "Pod", "drained/eviction"), Some(&eviction));

    recovers(&namespace, "retry", "node.evicted");

    assert_eq!(namespace.get("v1", "Pod", "drained").unwrap()["status"]["phase"], "Succeeded");
}

#[test]
#[ignore = "needs a cluster"]
fn a_deployments_pod_recovers() {
    let namespace = Namespace::new();
    let spec = with_image("sleep 600", &faulty_image(&unique("limited-30s"), "busybox"));
    namespace.create(&replicated("Deployment", "web", 1, spec));
    let failing = namespace.wait_for_cause("deployment/web", "image.rate-limited")["subjects"][0]["name"].clone();

    recovers(&namespace, &format!("retry pod/{}", failing.as_str().unwrap()), "image.rate-limited");

    assert_eq!(namespace.get("apps/v1", "Deployment", "web").unwrap()["status"]["readyReplicas"], 1);
}

#[test]
#[ignore = "needs a cluster"]
fn an_oom_kill_recovers_under_max_memory() {
    let namespace = Namespace::new();
    namespace.create(&pod("hungry", limited_to("32Mi", NEEDS_80_MIB)));
    namespace.wait_for_cause("pod/hungry", "runtime.oom-killed");
    let limit = || {
        namespace.get("v1", "Pod", "hungry").unwrap()["spec"]["containers"][0]["resources"]["limits"]["memory"].clone()
    };

    namespace.nbv("retry").run().exits(1).says("--max-memory 64Mi");
    namespace.nbv("retry --max-memory 56Mi").run().exits(1).says("--max-memory allows no more");
    assert_eq!(limit(), "56Mi");
    recovers(&namespace, "retry --max-memory 1Gi", "runtime.oom-killed");
    assert_eq!(limit(), "112Mi");
}

#[test]
#[ignore = "needs a cluster"]
fn a_services_limit_is_raised_in_its_template_unless_gitops_would_revert_it() {
    let namespace = Namespace::new();
    let spec = limited_to("64Mi", &format!("{NEEDS_80_MIB}; sleep 600"));
    namespace.create(&replicated("Deployment", "web", 1, spec.clone()));
    namespace.create(&replicated("StatefulSet", "db", 1, spec));
    namespace.kubectl("annotate deployment web argocd.argoproj.io/tracking-id=web");
    namespace.wait_for_cause("pod/db-0", "runtime.oom-killed");
    namespace.wait_for_cause("deployment/web", "runtime.oom-killed");

    let refusal = namespace.nbv("retry deployment/web --max-memory 1Gi").run().exits(1);
    refusal.says("Argo CD manages it").says("from 64Mi to 128Mi");

    namespace.kubectl("annotate deployment web argocd.argoproj.io/tracking-id-");
    let outcome = namespace.nbv("retry deployment/web pod/db-0 --max-memory 1Gi --timeout 3m").run();
    let outcome = outcome.exits(0).says("limit of 128Mi");
    for (kind, name) in [("Deployment", "web"), ("StatefulSet", "db")] {
        let template = &namespace.get("apps/v1", kind, name).unwrap()["spec"]["template"];
        assert_eq!(template["spec"]["containers"][0]["resources"]["limits"]["memory"], "128Mi", "{outcome}");
    }
}

#[test]
#[ignore = "needs a cluster"]
fn lasting_failures_cause_no_write() {
    let (namespace, proxy) = (Namespace::new(), Proxy::passing());
    let mut needs_secret = pod_spec("true");
    needs_secret["containers"][0]["envFrom"] = json!([{"secretRef": {"name": "absent"}}]);
    let failures = [
        (pod("typo", with_image("true", &image("busybox:absent"))), "pod/typo", "image.not-found"),
        (pod("denied", with_image("true", &faulty_image("denied", "busybox"))), "pod/denied", "image.auth"),
        (pod("bug", pod_spec("exit 3")), "pod/bug", "runtime.app-error"),
        (pod("hungry", limited_to("32Mi", NEEDS_80_MIB)), "pod/hungry", "runtime.oom-killed"),
        (job("stuck", needs_secret), "job/stuck", "config.missing-secret"),
        (replicated("Deployment", "web", 1, with_image("true", "Not A Name")), "deployment/web", "image.invalid-name"),
    ];
    failures.iter().for_each(|(object, ..)| _ = namespace.create(object));
    failures.iter().for_each(|(_, target, cause)| _ = namespace.wait_for_cause(target, cause));

    let outcome =
        namespace.nbv("diagnose --fix --all -o json --timeout 2m").env("KUBECONFIG", proxy.kubeconfig()).run();

    let report = outcome.exits(1).json();
    let outcomes: Vec<_> =
        report["recoveries"].as_array().unwrap().iter().map(|recovery| &recovery["outcome"]).collect();
    assert_eq!(outcomes, ["refused"; 6]);
    assert!(proxy.requests().iter().all(|request| request.method == "GET"));
}
