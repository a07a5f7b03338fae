//! What a recreated pod keeps of the old one's spec, and what a flag changes.

use serde_json::{Value, json};

use super::{annotation, evicted};
use crate::support::api;
use crate::support::namespace::pod;
use crate::support::proxy::Proxy;
use crate::support::stage::{Stage, scripted};

#[test]
#[ignore = "needs a cluster"]
fn a_recreated_pod_has_its_authors_edits_and_no_controllers() {
    let stage = Stage::new();
    let mut submitted = evicted("churn");
    submitted["metadata"]["labels"] = json!({"team": "ml", "role": "unassigned"});
    let file = stage.folder.path().join("pod.json");
    std::fs::write(&file, submitted.to_string()).unwrap();
    stage.kubectl(&format!("apply -f {}", file.display()));
    stage.wait_for_phase("churn", "Failed");
    stage.kubectl("label pod churn ticket=42");
    let added = json!({"metadata": {"labels": {"role": "leader", "shard": "3"}, "annotations": {"example.com/slot": "7"}},
        "spec": {"activeDeadlineSeconds": 1}});
    stage.kubectl(&format!("patch pod churn --field-manager some-operator -p '{added}'"));

    stage.retry("pod/churn").run().exits(0).says("drop label shard, annotation example.com/slot, last set by");

    let new = stage.get("v1", "Pod", "churn").unwrap();
    assert_eq!(new["metadata"]["labels"], json!({"team": "ml", "role": "unassigned", "ticket": "42"}));
    assert_eq!((annotation(&new, "example.com/slot"), &new["spec"]["activeDeadlineSeconds"]), (None, &Value::Null));
}

#[test]
#[ignore = "needs a cluster"]
fn the_scc_is_named_in_the_plan_and_another_can_be_asked_for() {
    let (stage, proxy) = (Stage::new(), Proxy::passing());
    let mut churn = pod("churn", scripted("churn", "crashed succeeded"));
    churn["metadata"]["annotations"] = json!({"openshift.io/scc": "restricted-v2"});
    churn["spec"]["containers"][0]["securityContext"] =
        json!({"readOnlyRootFilesystem": true, "runAsUser": 1000680000});
    let mut fields = stage.fail(&churn)["metadata"]["managedFields"].clone();
    // No client owns what admission has set.
    let context = &mut fields[0]["fieldsV1"]["f:spec"]["f:containers"][r#"k:{"name":"main"}"#]["f:securityContext"];
    context.as_object_mut().unwrap().remove("f:runAsUser").unwrap();
    api::expect("PATCH", &stage.path("v1", "Pod", "churn"), Some(&json!({"metadata": {"managedFields": fields}})));

    stage
        .retry("pod/churn --strategy same --dry-run")
        .run()
        .exits(0)
        .says("under SCC restricted-v2 (--scc names another)");
    stage.retry_through(&proxy, "pod/churn --scc anyuid").run().exits(0).says("it may work under SCC anyuid");

    let new = proxy.last_sent("Pod");
    assert_eq!(annotation(&new, "openshift.io/required-scc"), Some("anyuid"));
    assert_eq!(new["spec"]["containers"][0]["securityContext"], json!({"readOnlyRootFilesystem": true}));
}

#[test]
#[ignore = "needs a cluster"]
fn max_memory_raises_the_limit_of_the_pod_where_the_container_has_none_or_would_exceed_it() {
    let stage = Stage::new();
    for (name, own) in [("shared", json!({})), ("both", json!({"limits": {"memory": "1Gi"}}))] {
        let mut hungry = pod(name, scripted(name, "out-of-memory succeeded"));
        hungry["spec"]["resources"] = json!({"limits": {"memory": "1Gi"}, "requests": {"memory": "1Gi"}});
        hungry["spec"]["containers"][0]["resources"] = own.clone();
        stage.fail(&hungry);

        stage.retry(&format!("pod/{name} --max-memory 2Gi")).run().exits(0);

        let spec = &stage.get("v1", "Pod", name).unwrap()["spec"];
        assert_eq!([&spec["resources"]["limits"]["memory"], &spec["resources"]["requests"]["memory"]], ["2Gi"; 2]);
        assert_eq!(spec["containers"][0]["resources"]["limits"]["memory"].as_str(), own.get("limits").map(|_| "2Gi"));
    }
}

#[test]
#[ignore = "needs a cluster"]
fn max_memory_doubles_the_limit_in_force_and_not_a_resize_that_was_never_granted() {
    let stage = Stage::new();
    let mut hungry = pod("hungry", scripted("hungry", "out-of-memory succeeded"));
    hungry["spec"]["containers"][0]["resources"] = json!({"limits": {"memory": "64Gi"}});
    let mut statuses = stage.fail(&hungry)["status"]["containerStatuses"].clone();
    statuses[0]["resources"] = json!({"limits": {"memory": "1Gi"}, "requests": {"memory": "1Gi"}});
    api::expect(
        "PATCH",
        &stage.path("v1", "Pod", "hungry/status"),
        Some(&json!({"status": {"containerStatuses": statuses}})),
    );

    stage.retry("pod/hungry --max-memory 4Gi").run().exits(0).says("from 1Gi to 2Gi");

    let resources = &stage.get("v1", "Pod", "hungry").unwrap()["spec"]["containers"][0]["resources"];
    assert_eq!(*resources, json!({"limits": {"memory": "2Gi"}, "requests": {"memory": "2Gi"}}));
}

#[test]
#[ignore = "needs a cluster"]
fn a_deadline_that_a_controller_may_only_have_lowered_is_kept_and_named() {
    let stage = Stage::new();
    let mut churn = evicted("churn");
    churn["spec"]["activeDeadlineSeconds"] = json!(3600);
    stage.fail(&churn);
    stage.kubectl(r#"patch pod churn --field-manager some-operator -p '{"spec": {"activeDeadlineSeconds": 600}}'"#);

    stage.retry("pod/churn").run().exits(0).says("keep spec.activeDeadlineSeconds");

    assert_eq!(stage.get("v1", "Pod", "churn").unwrap()["spec"]["activeDeadlineSeconds"], 600);
}
