//! The container image.

use std::process::Command;
use std::sync::LazyLock;

use serde_json::json;
use tempfile::TempDir;

use super::{dist, with_failed_pod};
use crate::support::namespace::{pod, pod_spec};
use crate::support::{lab, repository, unique};

/// From `deploy/Containerfile`, on the lab's busybox, since the lab cannot pull Alpine.
pub fn built() -> &'static str {
    static IMAGE: LazyLock<String> = LazyLock::new(|| {
        let (image, storage) = (lab::image(&unique("nbv")), TempDir::new().unwrap());
        let buildah = |verb: &str| {
            let mut buildah = Command::new("buildah");
            buildah.arg("--root").arg(storage.path().join("root")).arg("--runroot").arg(storage.path().join("run"));
            buildah.args(["--storage-driver", "vfs", verb, "--tls-verify=false"]);
            buildah
        };
        let mut build = buildah("build");
        build.args(["--build-arg", &format!("BASE={}", lab::image("busybox")), "-t", &image, "-f"]);
        lab::run(build.arg(repository("deploy/Containerfile")).arg(dist("bin")));
        lab::run(buildah("push").arg(&image));
        image
    });
    &IMAGE
}

#[test]
#[ignore = "needs the lab"]
fn the_image_diagnoses_as_its_service_account_and_not_as_root() {
    let namespace = with_failed_pod();
    namespace
        .kubectl(&format!("create rolebinding view --clusterrole view --serviceaccount {}:default", namespace.name));
    let mut spec = pod_spec("");
    spec["securityContext"] = json!({"runAsNonRoot": true});
    spec["containers"] = json!([
        {"name": "entrypoint", "image": built(), "args": ["diagnose", "train"]},
        {"name": "shell", "image": built(), "command": ["sh", "-c", "kubectl-nbv diagnose train"]},
    ]);
    namespace.create(&pod("step", spec));

    namespace.wait_for_phase("step", "Failed");
    for container in ["entrypoint", "shell"] {
        let log = namespace.kubectl(&format!("logs step -c {container}"));
        assert!(log.contains("cannot import xgboost"), "{log}");
    }
}
