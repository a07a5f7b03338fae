use serde_json::json;

use crate::support::namespace::{Namespace, pod, pod_spec};
use crate::support::nbv::Outcome;
use crate::support::{api, eventually, lab};

#[test]
#[ignore = "needs a cluster"]
fn a_wait_survives_a_restart_of_the_api_server() {
    let namespace = Namespace::new();
    let mut spec = pod_spec("true");
    spec["schedulingGates"] = json!([{"name": "nbv.test/hold"}]);
    namespace.create(&pod("held", spec));
    let mut waiting = namespace.nbv("diagnose pod held --wait --timeout 5m").spawn();
    crate::support::nbv::await_stderr(&mut waiting, "scheduling gate");

    lab::cluster("restart-api");
    assert!(waiting.try_wait().unwrap().is_none());
    eventually("the gate to open", || {
        let patch = json!({"spec": {"schedulingGates": null}});
        let (code, reply) = api::request("PATCH", &namespace.path("v1", "Pod", "held"), Some(&patch));
        (code == 200).then_some(()).ok_or(reply.to_string())
    });
    Outcome::of(waiting).exits(0);
}
