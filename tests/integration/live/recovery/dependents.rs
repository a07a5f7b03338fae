//! What a pod owns is still there afterwards.

use serde_json::{Value, json};

use super::{annotation, evicted, failing_replicas, is_refused, name, owned_by, uid};
use crate::support::namespace::{job, pod, replicated};
use crate::support::proxy::Proxy;
use crate::support::stage::{Stage, scripted};
use crate::support::{api, eventually};

const VOLCANO: &str = "scheduling.volcano.sh/v1beta1";
const GROUP_NAME: &str = "scheduling.k8s.io/group-name";

fn object(api_version: &str, kind: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}})
}

fn give(owner: &Value, mut object: Value) -> Value {
    object["metadata"]["ownerReferences"] = owned_by(owner);
    object
}

#[test]
#[ignore = "needs a cluster"]
fn a_pod_that_owns_a_secret_a_pod_a_job_or_a_group_is_refused() {
    api::define_kind(VOLCANO, "PodGroup", "Namespaced", false);
    let stage = Stage::new();
    for (dependent, told) in [
        (object("v1", "Secret", "keys"), "secret keys"),
        (pod("executor", scripted("executor", "ready")), "pod executor"),
        (job("upload", scripted("upload", "ready")), "job upload"),
        (object(VOLCANO, "PodGroup", "gang"), "podgroup gang"),
    ] {
        let driver = format!("driver-of-{}", name(&dependent));
        stage.create(&give(&stage.fail(&evicted(&driver)), dependent));

        is_refused(&stage, &format!("pod/{driver}"), &format!("it owns {told}, which"));
    }
}

#[test]
#[ignore = "needs a cluster"]
fn a_replica_that_owns_a_secret_is_refused() {
    let stage = Stage::new();
    stage.fail(&replicated("Deployment", "web", 1, scripted("web", "throttled ready")));
    let replica = stage.get("v1", "Pod", name(&failing_replicas(&stage, "web", 1)[0])).unwrap();
    stage.create(&give(&replica, object("v1", "Secret", "keys")));

    is_refused(&stage, "deployment/web", "owns secret keys");
}

#[test]
#[ignore = "needs a cluster"]
fn no_reply_to_nbv_holds_a_secrets_value() {
    const VALUE: &str = "bGFudGVybi00Mng=";
    let (stage, proxy) = (Stage::new(), Proxy::passing());
    let driver = stage.fail(&evicted("driver"));
    for mut secret in [give(&driver, object("v1", "Secret", "owned")), object("v1", "Secret", "other")] {
        secret["data"] = json!({"password": VALUE});
        secret["metadata"]["annotations"] =
            json!({"kubectl.kubernetes.io/last-applied-configuration": secret.to_string()});
        stage.create(&secret);
    }

    stage.retry_through(&proxy, "pod/driver").run().exits(1).says("it owns secret owned, which");

    let asked: Vec<_> = proxy.requests().into_iter().filter(|request| request.path.contains("/secrets")).collect();
    assert_eq!(asked.len(), 3);
    assert!(asked.iter().all(|request| !request.is_write() && !request.replay().contains(VALUE)));
}

#[test]
#[ignore = "needs a cluster"]
fn what_nbv_may_not_or_does_not_list_outlives_the_pod() {
    let stage = Stage::new();
    let driver = stage.fail(&evicted("driver"));
    let unseen = [object("v1", "Secret", "keys"), object("v1", "ServiceAccount", "executors")];
    unseen.iter().for_each(|object| _ = stage.create(&give(&driver, object.clone())));
    stage.kubectl("create role writer --verb create,delete,patch --resource pods");
    stage.kubectl("create rolebinding writer --role writer --user narrow");
    stage.kubectl("create rolebinding viewer --clusterrole view --user narrow");

    let outcome = stage.retry("pod/driver --as narrow").run().exits(0);

    for object in unseen {
        let kept = stage.get("v1", object["kind"].as_str().unwrap(), name(&object)).unwrap();
        assert_eq!(kept["metadata"]["ownerReferences"], Value::Null);
    }
    outcome.says("secrets the pod owns; any that it owns are kept");
}

#[test]
#[ignore = "needs a cluster"]
fn a_pod_under_volcano_comes_back_without_the_group_that_volcano_made_for_it() {
    api::define_kind(VOLCANO, "PodGroup", "Namespaced", false);
    let stage = Stage::new();
    let old = stage.fail(&evicted("solo"));
    let group = format!("podgroup-{}", uid(&old));
    stage.create(&give(&old, object(VOLCANO, "PodGroup", &group)));
    stage.kubectl(&format!("annotate pod solo {GROUP_NAME}={group} --field-manager vc-controller-manager"));
    stage.create(&give(&old, object("v1", "ServiceAccount", "workers")));

    stage.retry("pod/solo").run().exits(0);

    assert!(stage.get("v1", "ServiceAccount", "workers").is_some());
    assert_eq!(annotation(&stage.get("v1", "Pod", "solo").unwrap(), GROUP_NAME), None);
    // Left behind, it would hold a share of its queue.
    eventually("the old group to go", || {
        stage.get(VOLCANO, "PodGroup", &group).map_or(Ok(()), |it| Err(it.to_string()))
    });
}

#[test]
#[ignore = "needs a cluster"]
fn a_group_that_nbv_may_not_delete_does_not_bar_the_recovery_and_is_named() {
    api::define_kind(VOLCANO, "PodGroup", "Namespaced", false);
    let stage = Stage::new();
    let old = stage.fail(&evicted("solo"));
    let group = format!("podgroup-{}", uid(&old));
    stage.create(&give(&old, object(VOLCANO, "PodGroup", &group)));
    stage.kubectl(&format!("annotate pod solo {GROUP_NAME}={group}"));
    stage.kubectl("create rolebinding editor --clusterrole edit --user editor");

    stage.retry("pod/solo --as editor").run().exits(0).says("yourself: permission denied");

    assert_eq!(annotation(&stage.get("v1", "Pod", "solo").unwrap(), GROUP_NAME), None);
}
