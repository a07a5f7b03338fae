//! What deploy/ ships: nbv runs as each Role, and inside a pod.

use std::path::PathBuf;

use serde_json::json;

use crate::support::namespace::{Namespace, job, pod, pod_spec, replicated};
use crate::support::stage::{Stage, scripted};
use crate::support::{api, eventually, lab, repository, unique};

const NO_MODULE: &str = "echo \"ModuleNotFoundError: No module named 'xgboost'\"; exit 1";

/// Gives the service account `ci` these Roles and no others, and returns its kubeconfig.
fn grant(namespace: &Namespace, roles: &[&str]) -> PathBuf {
    if namespace.get("v1", "ServiceAccount", "ci").is_none() {
        namespace.kubectl("create serviceaccount ci");
    }
    for role in roles {
        namespace.kubectl(&format!("apply -f {}", repository(&format!("deploy/{role}-role.yaml")).display()));
        namespace
            .kubectl(&format!("create rolebinding {role} --role nbv-{role} --serviceaccount {}:ci", namespace.name));
    }
    namespace.kubeconfig_with_token(namespace.kubectl("create token ci").trim())
}

#[test]
#[ignore = "needs a cluster"]
fn the_diagnosing_role_leaves_no_gap() {
    let namespace = Namespace::new();
    let kubeconfig = grant(&namespace, &["diagnose"]);
    namespace.create(&job("train", pod_spec(NO_MODULE)));
    for words in ["diagnose job/train --wait --timeout 3m", "diagnose"] {
        let outcome = namespace.nbv(&format!("{words} -o json")).env("KUBECONFIG", &kubeconfig).run().exits(1);
        assert_eq!(
            (outcome.causes(), &outcome.json()["gaps"]),
            (vec!["runtime.missing-dependency".to_owned()], &json!([]))
        );
    }
    namespace.nbv("snapshot job/train").env("KUBECONFIG", &kubeconfig).run().exits(0).says("xgboost");
}

#[test]
#[ignore = "needs a cluster"]
fn the_node_role_adds_the_fit() {
    let namespace = Namespace::new();
    let kubeconfig = grant(&namespace, &["diagnose"]);
    let mut huge = pod_spec("true");
    huge["containers"][0]["resources"] = json!({"requests": {"cpu": "6400"}});
    namespace.create(&pod("huge", huge));
    namespace.wait_for_cause("pod/huge", "schedule.insufficient-resources");
    let diagnose = || namespace.nbv("diagnose pod/huge -o json").env("KUBECONFIG", &kubeconfig).run().exits(1);
    diagnose().says("cannot list nodes");

    let name = unique("nbv-nodes");
    let role = std::fs::read_to_string(repository("deploy/nodes-clusterrole.yaml")).unwrap();
    let mut role: serde_json::Value = serde_saphyr::from_str(&role).unwrap();
    // Owned by the namespace, both go when it does.
    let uid = &api::expect("GET", &format!("/api/v1/namespaces/{}", namespace.name), None)["metadata"]["uid"];
    role["metadata"] = json!({"name": name, "ownerReferences": [{"apiVersion": "v1", "kind": "Namespace", "name": namespace.name, "uid": uid}]});
    api::create("", &role);
    api::create(
        "",
        &json!({"apiVersion": role["apiVersion"], "kind": "ClusterRoleBinding", "metadata": role["metadata"],
        "roleRef": {"kind": "ClusterRole", "name": name},
        "subjects": [{"kind": "ServiceAccount", "namespace": namespace.name, "name": "ci"}]}),
    );
    eventually("a report without gaps", || {
        let outcome = diagnose();
        if outcome.json()["gaps"] == json!([]) { Ok(()) } else { Err(outcome.to_string()) }
    });
}

#[test]
#[ignore = "needs a cluster"]
fn the_fixing_role_recovers_what_the_diagnosing_role_may_not() {
    let stage = Stage::new();
    stage.fail(&pod("churn", scripted("churn", "evicted succeeded")));
    stage.fail(&job("train", scripted("train", "evicted succeeded")));
    stage.fail(&replicated("Deployment", "web", 1, scripted("web", "throttled ready")));

    let refused = stage.retry("pod/churn").env("KUBECONFIG", grant(&stage, &["diagnose"])).run();
    assert!(refused.code != 0 && stage.lives("churn") == 1, "{refused}");

    let kubeconfig = grant(&stage, &["fix"]);
    let report = stage.retry("--all -o json").env("KUBECONFIG", kubeconfig).run().exits(0).json();
    let outcomes: Vec<_> = report["recoveries"].as_array().unwrap().iter().map(|it| &it["outcome"]).collect();
    assert_eq!(outcomes, ["recovered"; 3]);
}

#[test]
#[ignore = "needs a cluster"]
fn a_namespaces_admin_can_grant_the_roles_without_their_optional_rules() {
    let stage = Stage::new();
    stage.fail(&pod("churn", scripted("churn", "evicted succeeded")));
    stage.kubectl("create rolebinding admin --clusterrole admin --user lead");
    let as_admin = |script: &str| {
        let mut shell = std::process::Command::new("sh");
        shell.args(["-ec", &script.replace("-n NAMESPACE", &format!("-n {} --as lead", stage.name))]);
        shell.current_dir(repository("")).env("KUBECONFIG", api::kubeconfig()).output().unwrap()
    };
    let whole = as_admin("kubectl apply -n NAMESPACE -f deploy/diagnose-role.yaml");
    assert!(String::from_utf8_lossy(&whole.stderr).contains("attempting to grant RBAC permissions not currently held"));

    let manual = std::fs::read_to_string(repository("docs/ci.md")).unwrap();
    let applied = as_admin(manual.lines().find(|line| line.starts_with("for role in")).unwrap());

    assert!(applied.status.success(), "{applied:?}");
    for role in ["nbv-diagnose", "nbv-fix"] {
        stage.kubectl(&format!("create rolebinding {role} --role {role} --user ci --as lead"));
    }
    stage.retry("pod/churn --as ci").run().exits(0).says("recovered");
}

#[test]
#[ignore = "needs a cluster"]
fn nbv_runs_inside_a_pod_on_its_service_account() {
    let namespace = Namespace::new();
    grant(&namespace, &["diagnose"]);
    namespace.create(&pod("train", pod_spec(NO_MODULE)));
    let program = env!("CARGO_BIN_EXE_nbv");
    let mut step = pod_spec("");
    step["serviceAccountName"] = json!("ci");
    // The lab has no service proxy, so the pod needs the API server's own address.
    let server = api::kubectl("config view --minify -o jsonpath={.clusters[0].cluster.server}");
    step["containers"] = json!([{"name": "main", "image": lab::push(&unique("nbv"), &format!("--program {program} --user 65532")),
        "command": [program, "diagnose", "pod/train", "--wait", "--timeout", "3m"],
        "env": [{"name": "KUBERNETES_SERVICE_HOST", "value": lab::NODE_IP},
            {"name": "KUBERNETES_SERVICE_PORT", "value": server.rsplit(':').next()}]}]);
    namespace.create(&pod("step", step));

    let ended = namespace.wait_for_phase("step", "Failed");
    let log = namespace.kubectl("logs step");
    assert_eq!(ended["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"], 1, "{log}");
    assert!(log.contains("error[runtime.missing-dependency]") && log.contains(&namespace.name), "{log}");
}
