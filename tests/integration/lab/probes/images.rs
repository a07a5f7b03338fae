//! Why a registry cannot be reached, and which object must change.

use serde_json::json;

use super::{SERVE, becomes_ready, deployed, expect, spec};
use crate::support::api;
use crate::support::lab::{self, NODE_IP};

#[test]
#[ignore = "needs a cluster"]
fn a_registry_on_a_closed_port() {
    let namespace = deployed(spec(SERVE, json!({"image": format!("{NODE_IP}:5999/busybox")})));
    let finding = expect(&namespace, "image.registry-unreachable refused Deployment/it image");
    let command = finding["actions"][1]["command"].as_str().unwrap().replace("IMAGE", &lab::image("busybox"));
    api::kubectl(command.strip_prefix("kubectl ").unwrap());
    becomes_ready(&namespace);
}

#[test]
#[ignore = "needs a cluster"]
fn a_missing_pull_secret() {
    let mut spec = spec(SERVE, json!({"image": lab::faulty_image("denied", "busybox")}));
    spec["imagePullSecrets"] = json!([{"name": "registry-login"}]);
    expect(&deployed(spec), "image.auth - Secret/registry-login -");
}
