//! Runs the Docker-strategy Build that the notebook operator asks for by default, whose Dockerfile is inline.

use serde_json::{Value, json};

use super::notebook_operator::LABEL;
use super::{Scope, child_of, name, now, text};
use crate::support::images;

const SCRIPT: &str = r#"git clone -q -- "$1" /w/src
git -C /w/src checkout -q "$2"
printf '%s\n' "$3" >/w/src/Dockerfile
b() { TMPDIR=/tmp buildah --storage-driver=vfs --root=/w/store "$@"; }
b bud --isolation=chroot --tls-verify=false -t out /w/src
b push --tls-verify=false out "docker://$4""#;

pub fn is_one(build: &Value) -> bool {
    build["metadata"]["labels"][LABEL] == "true" && build["spec"]["strategy"]["dockerStrategy"].is_object()
}

pub fn reconcile(scope: &Scope, build: &Value) {
    if !build["status"]["completionTimestamp"].is_null() {
        return;
    }
    let manifest = pod(build);
    let status = if build["status"]["cancelled"] == true {
        scope.delete_pod(name(&manifest));
        json!({"phase": "Cancelled", "reason": "CancelledBuild", "completionTimestamp": now()})
    } else {
        match text(&scope.ensure(&manifest).unwrap_or_default()["status"]["phase"]) {
            "Succeeded" => json!({"phase": "Complete", "completionTimestamp": now()}),
            "Failed" => json!({"phase": "Failed", "reason": "DockerBuildFailed", "completionTimestamp": now()}),
            _ => json!({"phase": "Running"}),
        }
    };
    scope.set_status(build, status);
}

fn pod(build: &Value) -> Value {
    let (source, output) = (&build["spec"]["source"], &build["spec"]["output"]["to"]["name"]);
    let command =
        json!(["sh", "-ec", SCRIPT, "sh", source["git"]["uri"], source["git"]["ref"], source["dockerfile"], output]);
    let metadata = child_of(build, "build", json!({"openshift.io/build.name": name(build)}));
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 1,
        "containers": [{"name": "docker-build", "image": images::tools(), "command": command,
            "volumeMounts": [{"name": "w", "mountPath": "/w"}], "securityContext": {"capabilities": {"add": ["SETFCAP"]}}}],
        "volumes": [{"name": "w", "emptyDir": {}}],
    }})
}
