//! The detail and the culprit of a failed pull.

use serde_json::json;

use super::{Scene, table};

fn pulling(error: &str) -> Scene {
    let scene = Scene::running(0, json!({"image": "reg.example/app:1"}));
    scene.status("state", json!({"waiting": {"reason": "ErrImagePull", "message": error}}))
}

#[test]
fn each_outage_has_its_detail() {
    for case in table("pulls.txt") {
        assert_eq!(pulling(&case[1]).answer(), format!("image.registry-unreachable {}", case[0]), "{case:?}");
    }
}

#[test]
fn a_refused_pull_blames_what_must_change() {
    let culprit = |scene: Scene| {
        let culprit = &scene.diagnose().json()["findings"][0]["culprit"];
        format!("{}/{} {}", culprit["kind"], culprit["name"], culprit["field"]).replace('"', "")
    };
    let with_secret = |name: &str| {
        let mut scene = pulling("401 Unauthorized");
        scene.pod["spec"]["imagePullSecrets"] = json!([{"name": name}]);
        scene
    };
    assert_eq!(culprit(pulling("401 Unauthorized")), "Pod/it spec.imagePullSecrets");
    assert_eq!(culprit(with_secret("default-dockercfg-x7k2p")), "Pod/it spec.imagePullSecrets");
    assert_eq!(culprit(with_secret("login")), "Secret/login null");
    let ambiguous = "pull access denied, repository does not exist or may require authorization";
    assert_eq!(culprit(pulling(ambiguous)), "Pod/it spec.containers[main].image");
    let missing = "Unable to retrieve some image pull secrets (login); attempting to pull the image may not succeed.";
    assert_eq!(
        culprit(pulling(ambiguous).event("FailedToRetrieveImagePullSecret", missing, 1, 1)),
        "Secret/login null"
    );
}
