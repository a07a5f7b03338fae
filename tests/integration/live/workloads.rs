//! Workloads resolve to their pods, and superseded failures are history.

use serde_json::{Value, json};

use crate::support::namespace::{Namespace, job, pod, pod_spec, replicated};
use crate::support::{api, eventually};

fn wait_for_job(namespace: &Namespace, name: &str, condition: &str) {
    let has_it = |job: &Value| {
        job["status"]["conditions"].as_array().is_some_and(|all| all.iter().any(|it| it["type"] == condition))
    };
    namespace.wait_for("batch/v1", "Job", name, has_it);
}

#[test]
#[ignore = "needs a cluster"]
fn replicas_that_fail_alike_are_one_finding() {
    let namespace = Namespace::new();
    let mut spec = pod_spec("sleep 600");
    spec["containers"][0]["envFrom"] = json!([{"secretRef": {"name": "absent"}}]);
    namespace.create(&replicated("Deployment", "web", 3, spec.clone()));
    namespace.create(&replicated("StatefulSet", "db", 1, spec.clone()));
    let mut daemons = replicated("DaemonSet", "agent", 0, spec);
    daemons["spec"].as_object_mut().unwrap().remove("replicas");
    namespace.create(&daemons);

    let finding = eventually("all three replicas", || {
        let finding = namespace.wait_for_cause("deploy/web", "config.missing-secret");
        if finding["subjects"].as_array().unwrap().len() == 3 { Ok(finding) } else { Err(finding.to_string()) }
    });
    assert_eq!(
        finding["workload"],
        json!({"kind": "Deployment", "group": "apps", "namespace": namespace.name, "name": "web"})
    );
    assert_eq!(namespace.wait_for_cause("sts db", "config.missing-secret")["subjects"][0]["name"], "db-0");
    assert_eq!(namespace.wait_for_cause("daemonsets", "config.missing-secret")["workload"]["name"], "agent");
    assert_eq!(namespace.wait_for_cause("-l app=web", "config.missing-secret")["workload"]["name"], "web");
    assert_eq!(namespace.nbv("diagnose -o json").run().exits(1).causes().len(), 3);
    namespace.nbv("diagnose").run().says("/absent hurts: deployment web (3 pods)");
    namespace.nbv("diagnose deploy/web").run().says("deployment/web 3 config.missing-secret").says("###");
}

#[test]
#[ignore = "needs a cluster"]
fn a_deployment_without_pods_is_diagnosed_once() {
    let namespace = Namespace::new();
    let mut spec = pod_spec("sleep 600");
    spec["serviceAccountName"] = json!("absent");
    namespace.create(&replicated("Deployment", "web", 2, spec));
    namespace.wait_for_cause("deployment web", "config.missing-service-account");
    assert_eq!(namespace.nbv("diagnose -o json").run().exits(1).causes(), ["config.missing-service-account"]);
}

#[test]
#[ignore = "needs a cluster"]
fn a_later_success_makes_a_failure_history() {
    let namespace = Namespace::new();
    namespace.kubectl("create configmap switch --from-literal CODE=1");
    let mut spec = pod_spec("exit $CODE");
    spec["containers"][0]["envFrom"] = json!([{"configMapRef": {"name": "switch"}}]);
    let template = json!({"spec": job("unused", spec)["spec"]});
    namespace.create(&json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "nightly"},
        "spec": {"schedule": "0 0 29 2 *", "jobTemplate": template}}));
    namespace.kubectl("create job first --from cronjob/nightly");
    wait_for_job(&namespace, "first", "Failed");
    assert_eq!(namespace.wait_for_cause("cronjob nightly", "runtime.app-error")["workload"]["kind"], "CronJob");

    api::expect("PATCH", &namespace.path("v1", "ConfigMap", "switch"), Some(&json!({"data": {"CODE": "0"}})));
    namespace.kubectl("create job second --from cronjob/nightly");
    wait_for_job(&namespace, "second", "Complete");
    for target in ["", "cronjob/nightly", "jobs", "pods"] {
        namespace.nbv(&format!("diagnose {target}")).run().exits(0).says("superseded");
    }
    namespace.nbv("diagnose job first").run().exits(1).says("this is history");
}

#[test]
#[ignore = "needs a cluster"]
fn the_rank_that_failed_first_leads() {
    let namespace = Namespace::new();
    let script = "if [ $JOB_COMPLETION_INDEX = 2 ]; then echo 'torch.OutOfMemoryError: CUDA out of memory.'; \
                  else echo 'RuntimeError: [gloo/transport/tcp/pair.cc:534] Connection closed by peer'; fi; exit 1";
    let mut ranks = job("train", pod_spec(script));
    ranks["spec"] = json!({"completionMode": "Indexed", "completions": 3, "parallelism": 3, "backoffLimitPerIndex": 0,
        "template": ranks["spec"]["template"]});
    namespace.create(&ranks);
    wait_for_job(&namespace, "train", "Failed");
    let outcome = namespace.nbv("diagnose job train -o json").run().exits(1);
    assert_eq!(outcome.causes(), ["runtime.gpu-out-of-memory", "runtime.peer-lost"]);
    let peers = &outcome.json()["findings"][1];
    assert_eq!((peers["subjects"].as_array().unwrap().len(), &peers["isTransient"]), (2, &json!(false)));
}

#[test]
#[ignore = "needs a cluster"]
fn a_job_that_deleted_its_pod_at_the_deadline_is_explained() {
    let namespace = Namespace::new();
    let mut slow = job("slow", pod_spec("sleep 600"));
    slow["spec"]["activeDeadlineSeconds"] = json!(2);
    namespace.create(&slow);
    wait_for_job(&namespace, "slow", "Failed");
    assert_eq!(namespace.nbv("diagnose job slow -o json").run().exits(1).causes(), ["runtime.deadline-exceeded"]);
}

#[test]
#[ignore = "needs a cluster"]
fn the_view_role_is_enough() {
    let namespace = Namespace::new();
    let mut too_big = pod_spec("true");
    too_big["containers"][0]["resources"] = json!({"requests": {"cpu": "4000"}});
    namespace.create(&pod("pending", too_big));
    namespace.create(&job("crash", pod_spec("echo \"ModuleNotFoundError: No module named 'torch'\"; exit 1")));
    let viewer = namespace.kubeconfig_with_role("view");
    namespace.wait_for_cause("job crash", "runtime.missing-dependency");
    namespace.wait_for_cause("pod pending", "schedule.insufficient-resources");

    let outcome = namespace.nbv("diagnose -o json").env("KUBECONFIG", &viewer).run().exits(1).says("nodes");
    assert_eq!(outcome.causes(), ["runtime.missing-dependency", "schedule.insufficient-resources"]);
    namespace.nbv("diagnose -A").env("KUBECONFIG", &viewer).run().exits(3).says("not allowed");
}

#[test]
#[ignore = "needs a cluster"]
fn mistakes_get_a_next_step() {
    let namespace = Namespace::new();
    namespace.create(&pod("trainer", pod_spec("true")));
    namespace.nbv("diagnose pod trianer").run().exits(3).says("did you mean trainer?");
    namespace.nbv("diagnose pod ..").run().exits(3).says("there is no pod ..");
    namespace.nbv("diagnose -l app=none").run().exits(3).says("matches app=none");
    namespace.nbv("diagnose pod trainer --context absent").run().exits(3).says("no context absent");
    let expired = namespace.kubeconfig_with_token("expired");
    namespace.nbv("diagnose").env("KUBECONFIG", expired).run().exits(3).says("log in again");
    let mistyped = crate::support::nbv::nbv(&format!("diagnose -n {}x", namespace.name));
    mistyped.env("KUBECONFIG", api::kubeconfig()).run().exits(3).says(&format!("did you mean -n {}?", namespace.name));
}
