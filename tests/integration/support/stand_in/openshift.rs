//! Runs a Source-strategy Build: the sources go to /tmp/src, and the builder image's `assemble` does the rest.

use serde_json::{Value, json};

use super::{Scope, child_of, failed_container, last_words, name, now, text};
use crate::support::images;

const CLONE: &str = r#"git clone -q -- "$URI" /build/src && git -C /build/src checkout -q "${REF:-HEAD}""#;
const BUILD: &str = r#"
b() { buildah --storage-driver=vfs --root=/build/store "$@"; }
fail() { echo "error: build error: $1"; echo "$2" >/dev/termination-log; exit 1; }
c=$(b from --tls-verify=false "$FROM") || fail "failed to pull image $FROM" GenericBuildFailed
scripts=$(b inspect --format '{{index .OCIv1.Config.Labels "io.openshift.s2i.scripts-url"}}' "$c")
scripts=${scripts:-/usr/libexec/s2i}
b copy -q "$c" /build/src /tmp/src
b run --isolation=chroot "$c" sh -c "${scripts#image://}/assemble" ||
    fail "building at STEP \"RUN ${scripts#image://}/assemble\": exit status $?" GenericBuildFailed
b commit -q "$c" out
b push --tls-verify=false --digestfile /dev/termination-log out "docker://$TO" ||
    fail "Failed to push image" PushImageToRegistryFailed
"#;

pub fn reconcile(scope: &Scope, build: &Value) {
    if !build["status"]["completionTimestamp"].is_null() {
        return;
    }
    let manifest = pod(build);
    let mut status = if build["status"]["cancelled"] == true {
        scope.delete_pod(name(&manifest));
        json!({"phase": "Cancelled", "reason": "CancelledBuild", "completionTimestamp": now()})
    } else {
        match scope.ensure(&manifest) {
            Ok(pod) => progress(&pod),
            Err(refusal) => {
                json!({"phase": "New", "reason": "CannotCreateBuildPod", "message": format!("Failed creating build pod: {refusal}")})
            }
        }
    };
    status["outputDockerImageReference"] = build["spec"]["output"]["to"]["name"].clone();
    let annotations = json!({"openshift.io/build.pod-name": name(&manifest)});
    scope.patch(build, "", &json!({"metadata": {"annotations": annotations}, "status": status}));
}

fn progress(pod: &Value) -> Value {
    let failed = |reason: &str| json!({"phase": "Failed", "reason": reason, "message": "See the logs.", "completionTimestamp": now()});
    match (text(&pod["status"]["phase"]), failed_container(pod)) {
        ("Succeeded", _) => {
            json!({"phase": "Complete", "output": {"to": {"imageDigest": last_words(pod)}}, "completionTimestamp": now()})
        }
        (_, Some(("git-clone", _))) => failed("FetchSourceFailed"),
        (_, Some(_)) => failed(last_words(pod).trim()),
        _ => json!({"phase": "Running"}),
    }
}

fn pod(build: &Value) -> Value {
    let spec = &build["spec"];
    let env = [
        ("URI", &spec["source"]["git"]["uri"]),
        ("REF", &spec["source"]["git"]["ref"]),
        ("FROM", &spec["strategy"]["sourceStrategy"]["from"]["name"]),
        ("TO", &spec["output"]["to"]["name"]),
        ("TMPDIR", &json!("/tmp")),
    ]
    .map(|(name, value)| json!({"name": name, "value": value}));
    let container = |name: &str, script: &str| {
        json!({"name": name, "image": images::tools(), "command": ["sh", "-c", script], "env": env,
            "volumeMounts": [{"name": "build", "mountPath": "/build"}], "securityContext": {"capabilities": {"add": ["SETFCAP"]}}})
    };
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": child_of(build, "build", json!({"openshift.io/build.name": name(build)})), "spec": {
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 1,
        "serviceAccountName": spec["serviceAccount"],
        "initContainers": [container("git-clone", CLONE)],
        "containers": [container("sti-build", BUILD)],
        "volumes": [{"name": "build", "emptyDir": {}}],
    }})
}
