//! nbv acts only on the object that it judged, as it judged it.

use serde_json::{Value, json};

use super::{evicted, failing_replicas, name, owned_by, uid};
use crate::support::namespace::{job, pod, replicated};
use crate::support::proxy::{Fault, Proxy};
use crate::support::stage::{Stage, scripted};
use crate::support::{api, eventually};

/// After nbv's first write, the claim, comes its backoff. After the second, which counts the attempt, its delete.
const IN_THE_BACKOFF: usize = 1;
const BEFORE_THE_DELETE: usize = 2;

/// A failing pod of an owner that nbv does not support.
fn owned_pod(stage: &Stage, name: &str) -> Value {
    let mut pod = pod(name, scripted("namesake", "evicted"));
    let owner = stage.create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "workflow"}}));
    pod["metadata"]["ownerReferences"] = owned_by(&owner);
    pod
}

/// Puts `new` in the place of the object at `path`, and waits until `is_ready`.
fn replace(namespace: &str, path: &str, new: &Value, is_ready: fn(&Value) -> bool) {
    api::expect("DELETE", path, None);
    eventually("the name to come free", || {
        (api::request("GET", path, None).0 == 404).then_some(()).ok_or_else(String::new)
    });
    api::create(namespace, new);
    eventually("the namesake", || is_ready(&api::expect("GET", path, None)).then_some(()).ok_or_else(String::new));
}

fn has_failed(pod: &Value) -> bool {
    pod["status"]["phase"] == "Failed"
}

fn deletions(proxy: &Proxy) -> usize {
    proxy.writes().iter().filter(|write| write.method == "DELETE" || write.path.contains("/eviction")).count()
}

#[test]
#[ignore = "needs a cluster"]
fn a_namesake_that_appears_in_the_backoff_is_not_deleted() {
    for is_owned in [true, false] {
        let stage = Stage::new();
        stage.fail(&evicted("w"));
        let namesake = if is_owned { owned_pod(&stage, "w") } else { pod("w", scripted("namesake", "evicted")) };
        let (namespace, path) = (stage.name.clone(), stage.path("v1", "Pod", "w"));
        let proxy = Proxy::acting_after(IN_THE_BACKOFF, move || replace(&namespace, &path, &namesake, has_failed));

        let outcome = stage.retry_through(&proxy, "pod/w").run();

        assert_eq!((deletions(&proxy), stage.lives("namesake")), (0, 1), "{outcome}");
        outcome.exits(1).says("another pod has its name now");
    }
}

#[test]
#[ignore = "needs a cluster"]
fn an_old_journal_does_not_make_an_owned_namesake_a_bare_pod() {
    let (stage, proxy) = (Stage::new(), Proxy::passing());
    stage.fail(&evicted("w"));
    stage.nbv("retry pod/w --initial-backoff 1m --timeout 5s").env("KUBECONFIG", proxy.kubeconfig()).run().exits(4);
    replace(&stage.name, &stage.path("v1", "Pod", "w"), &owned_pod(&stage, "w"), has_failed);

    let outcome = stage.retry_through(&proxy, "pod/w").run();

    assert_eq!(deletions(&proxy), 0, "{outcome}");
    outcome.exits(1).says("belongs to configmap workflow");
}

#[test]
#[ignore = "needs a cluster"]
fn an_annotation_cannot_point_nbv_at_another_pod() {
    let (stage, proxy) = (Stage::new(), Proxy::passing());
    let other = stage.fail(&owned_pod(&stage, "w"));
    let mut pointer = job("pointer", scripted("pointer", "crashed"));
    pointer["metadata"]["annotations"] = json!({"recovery.nbv/pod": "w"});
    pointer["metadata"]["labels"] = json!({"recovery.nbv/build-for": uid(&other)});
    stage.fail(&pointer);

    let outcome = stage.retry_through(&proxy, "job/pointer").run();

    assert!(proxy.writes().is_empty(), "{outcome}");
}

#[test]
#[ignore = "needs a cluster"]
fn replicas_that_are_added_in_the_backoff_are_not_evicted_with_the_named_one() {
    let stage = Stage::new();
    let beside = "throttled-beside-a-running-container";
    stage.fail(&replicated(
        "Deployment",
        "web",
        1,
        scripted("web", &format!("{beside} {beside} {beside} {beside} ready")),
    ));
    let named = failing_replicas(&stage, "web", 1).remove(0);
    let (path, pods) = (stage.path("apps/v1", "Deployment", "web"), api::collection("v1", "Pod", &stage.name));
    let proxy = Proxy::acting_after(IN_THE_BACKOFF, move || {
        api::expect("PATCH", &path, Some(&json!({"spec": {"replicas": 4}})));
        eventually("four failing pods", || {
            let running = api::expect("GET", &format!("{pods}?fieldSelector=status.phase=Running"), None);
            (running["items"].as_array().unwrap().len() == 4).then_some(()).ok_or_else(String::new)
        });
    });

    let outcome = stage.retry_through(&proxy, &format!("pod/{}", name(&named))).run();

    assert_eq!((deletions(&proxy), stage.lives("web")), (1, 5), "{outcome}");
    outcome.exits(0);
}

#[test]
#[ignore = "needs a cluster"]
fn a_pod_that_the_user_has_just_deleted_stays_deleted() {
    let stage = Stage::new();
    stage.fail(&evicted("w"));
    let path = stage.path("v1", "Pod", "w");
    let proxy = Proxy::acting_after(BEFORE_THE_DELETE, move || _ = api::expect("DELETE", &path, None));

    let outcome = stage.retry_through(&proxy, "pod/w").run();

    assert_eq!(stage.get("v1", "Pod", "w"), None, "{outcome}");
    assert!(!outcome.exits(1).says("someone else deleted it").stderr.contains("saved and deleted"));
}

#[test]
#[ignore = "needs a cluster"]
fn an_edit_just_before_the_delete_is_kept_and_gets_a_new_plan() {
    let stage = Stage::new();
    stage.fail(&evicted("w"));
    let namespace = stage.name.clone();
    let edit = move || _ = api::kubectl(&format!("-n {namespace} set image pod/w main=corrected:2"));
    let proxy = Proxy::acting_after(BEFORE_THE_DELETE, edit);

    let outcome = stage.retry_through(&proxy, "pod/w").run().exits(0);

    assert_eq!(stage.get("v1", "Pod", "w").unwrap()["spec"]["containers"][0]["image"], "corrected:2");
    assert_eq!(outcome.stderr.matches("Plan for").count(), 2, "{outcome}");
}

#[test]
#[ignore = "needs a cluster"]
fn a_pod_that_is_adopted_as_its_delete_is_sent_stays() {
    let stage = Stage::new();
    let old = stage.fail(&evicted("w"));
    let owners = owned_pod(&stage, "w")["metadata"]["ownerReferences"].clone();
    let proxy = Proxy::start(move |request| {
        if request.method == "DELETE" {
            api::expect("PATCH", &request.path, Some(&json!({"metadata": {"ownerReferences": owners}})));
        }
        Fault::Pass
    });

    let outcome = stage.retry_through(&proxy, "pod/w").run();

    assert_eq!(uid(&stage.get("v1", "Pod", "w").unwrap()), uid(&old), "{outcome}");
    outcome.exits(1).says("belongs to configmap workflow");
}

#[test]
#[ignore = "needs a cluster"]
fn a_new_limit_goes_neither_to_a_namesake_nor_past_another_runs_claim() {
    for is_namesake in [true, false] {
        let stage = Stage::new();
        let mut spec = scripted("web", "out-of-memory");
        spec["containers"][0]["resources"] = json!({"limits": {"memory": "64Mi"}});
        let web = replicated("Deployment", "web", 1, spec);
        stage.fail(&web);
        let (namespace, path) = (stage.name.clone(), stage.path("apps/v1", "Deployment", "web"));
        let proxy = Proxy::acting_after(BEFORE_THE_DELETE, move || {
            let claim = json!({"run": "other", "renewed": jiff::Timestamp::now()}).to_string();
            match is_namesake {
                true => replace(&namespace, &path, &web, |_| true),
                false => {
                    _ = api::expect("PATCH", &path, Some(&json!({"metadata": {"annotations": {super::CLAIM: claim}}})))
                }
            }
        });
        let words = "retry deployment/web --max-memory 128Mi --initial-backoff 0 --timeout 15s";

        let outcome = stage.nbv(words).env("KUBECONFIG", proxy.kubeconfig()).run();

        let web = stage.get("apps/v1", "Deployment", "web").unwrap();
        assert_eq!(
            web["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"]["memory"], "64Mi",
            "{outcome}"
        );
        outcome.says(if is_namesake { "another deployment has its name now" } else { "another run of nbv" });
    }
}
