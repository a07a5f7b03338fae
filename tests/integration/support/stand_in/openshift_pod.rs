//! The pod of a Source-strategy Build: the sources go to /tmp/src, and the builder image's `assemble` does the rest.

use serde_json::{Value, json};

use super::{child_of, name};
use crate::support::images;

/// Starts the line of the log by which a container has its Build marked `Failed`, with the reason.
pub const FAILURE_MARK: &str = "stand-in: reporting";
/// The annotation that tells the container that this has happened.
pub const REPORTED: &str = "stand-in.test/reported";

/// The Build is `Failed` for some seconds before the container prints its last error and exits.
const FAIL: &str = r#"
fail() {
    echo "$FAILURE_MARK $1"
    for _ in $(seq 60); do grep -q "$REPORTED" /pod/annotations && break; sleep 0.5; done
    sleep 3
    echo "$2"
    exit 1
}
"#;
/// A Secret's user name wins over the URL's, and a revision over the ref. A binary Build waits for its upload.
const CLONE: &str = r#"
if [ -n "$BINARY" ]; then cat >/dev/null; fi
export GIT_TERMINAL_PROMPT=0 HOME=/build
if [ -d /source-secret ]; then
    ls -A /source-secret | grep -qxE 'username|password|token|ssh-privatekey|known_hosts|ca.crt|.gitconfig' ||
        fail FetchSourceFailed "error: the source secret has no key that the builder knows"
    case $URI in *://*@*) named=${URI#*://}; URI=${URI%%://*}://${named#*@}; named=${named%%@*} ;; esac
    user=$(cat /source-secret/username 2>/dev/null || echo "${named:-builder}")
    password=$(cat /source-secret/token 2>/dev/null || cat /source-secret/password 2>/dev/null)
    server=${URI#*://}
    echo "${URI%%://*}://$user:$password@${server%%/*}" >/build/.git-credentials
    git config --global credential.helper store
fi
said=$({ git clone -q -- "$URI" /build/src && git -C /build/src checkout -q "${COMMIT:-${REF:-HEAD}}"; } 2>&1) ||
    fail FetchSourceFailed "$said"
echo "commit $(git -C /build/src rev-parse HEAD)" >/dev/termination-log
"#;
const BUILD: &str = r#"
b() { buildah --storage-driver=vfs --root=/build/store "$@"; }
if [ -d /pull-secret ]; then login=--authfile=/pull-secret/.dockerconfigjson; fi
c=$(b from --tls-verify=false $login "$FROM") || fail GenericBuildFailed "error: build error: failed to pull image $FROM"
scripts=$(b inspect --format '{{index .OCIv1.Config.Labels "io.openshift.s2i.scripts-url"}}' "$c")
scripts=${scripts#image://}
scripts=${scripts:-/usr/libexec/s2i}
b copy -q "$c" /build/src /tmp/src
b run --isolation=chroot "$c" sh -c "$scripts/assemble" ||
    fail GenericBuildFailed "error: build error: building at STEP \"RUN $scripts/assemble\": exit status $?"
b config --cmd "$scripts/run" "$c"
b commit -q "$c" out
b push --tls-verify=false --digestfile /dev/termination-log out "docker://$TO" ||
    fail PushImageToRegistryFailed "error: build error: Failed to push image"
"#;

pub fn manifest(build: &Value) -> Value {
    let (spec, strategy) = (&build["spec"], &build["spec"]["strategy"]["sourceStrategy"]);
    let is_binary = !spec["source"]["binary"].is_null();
    let env = [
        ("URI", &spec["source"]["git"]["uri"]),
        ("REF", &spec["source"]["git"]["ref"]),
        ("COMMIT", &spec["revision"]["git"]["commit"]),
        ("BINARY", &json!(is_binary.then_some("true"))),
        ("FROM", &strategy["from"]["name"]),
        ("TO", &spec["output"]["to"]["name"]),
        ("FAILURE_MARK", &json!(FAILURE_MARK)),
        ("REPORTED", &json!(REPORTED)),
        ("TMPDIR", &json!("/tmp")),
    ]
    .map(|(name, value)| json!({"name": name, "value": value}));
    let annotations = json!({"items": [{"path": "annotations", "fieldRef": {"fieldPath": "metadata.annotations"}}]});
    let mut volumes =
        vec![json!({"name": "build", "emptyDir": {}}), json!({"name": "pod", "downwardAPI": annotations})];
    // The pod does not start while one of them is missing.
    let secrets = [("source-secret", &spec["source"]["sourceSecret"]), ("pull-secret", &strategy["pullSecret"])];
    for (volume, secret) in secrets.into_iter().filter(|(_, secret)| !secret.is_null()) {
        volumes.push(json!({"name": volume, "secret": {"secretName": secret["name"]}}));
    }
    let mount =
        |volume: &Value| json!({"name": volume["name"], "mountPath": format!("/{}", super::text(&volume["name"]))});
    let container = |name: &str, script: &str| {
        json!({"name": name, "image": images::tools(), "command": ["sh", "-c", format!("{FAIL}{script}")], "env": env,
            "stdin": is_binary, "volumeMounts": volumes.iter().map(mount).collect::<Value>(),
            "securityContext": {"capabilities": {"add": ["SETFCAP"]}}})
    };
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": child_of(build, "build", json!({"openshift.io/build.name": name(build)})), "spec": {
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 1,
        "activeDeadlineSeconds": spec["completionDeadlineSeconds"],
        "nodeSelector": spec["nodeSelector"],
        "serviceAccountName": spec["serviceAccount"],
        "initContainers": [container("git-clone", CLONE)],
        "containers": [container("sti-build", BUILD)],
        "volumes": volumes,
    }})
}
