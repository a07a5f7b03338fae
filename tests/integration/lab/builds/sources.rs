//! What a build clones, and where it puts it.

use serde_json::json;

use super::servers::{PASSWORD, PrivateServer};
use super::*;

fn commit_data(git: &GitServer, data: &str) {
    std::fs::write(format!("{}/data.txt", git.git("rev-parse --show-toplevel")), data).unwrap();
    git.git("commit -am next");
}

#[test]
#[ignore = "needs a cluster"]
fn builds_a_short_commit_into_a_volume_that_another_container_reads() {
    let bench = Bench::serving(&[NOTEBOOK, DATA]);
    let commit = bench.git.git("rev-parse --short HEAD");
    commit_data(&bench.git, "second");
    let mut pod = bench.forbidden_pod(images::plain());
    let reader = json!({"name": "reader", "image": images::plain(), "command": ["cat", "/elsewhere/repo/data.txt"],
        "volumeMounts": [{"name": "workspace", "mountPath": "/elsewhere"}]});
    pod["spec"]["containers"].as_array_mut().unwrap().push(reader);
    bench.fails(&pod, "security.run-as-non-root");

    bench.retry(&format!("--git-ref {commit}")).run().exits(0).says("it ran on a different commit");

    assert_eq!([bench.log(), bench.namespace.kubectl("logs churn -c reader")], ["first", "first"]);
}

#[test]
#[ignore = "needs a cluster"]
fn builds_a_tag_whose_name_a_shell_would_act_on_with_a_dockerfile() {
    const TAG: &str = r#"v1;exit&'"$(HOME)$$`false`"#;
    let dockerfile = format!("FROM {}\n", images::with_greet());
    let bench = Bench::serving(&[
        ("churn.ipynb", b"greet; cat /workspace/repo/data.txt"),
        DATA,
        ("ci/Containerfile", dockerfile.as_bytes()),
    ]);
    bench.git.git(&format!("tag -m release {}", shlex::try_quote(TAG).unwrap()));
    commit_data(&bench.git, "second");
    bench.fails(&bench.forbidden_pod(images::false_s2i_builder()), "security.run-as-non-root");

    let outcome = bench.retry("--dockerfile ci/Containerfile").arg(format!("--git-ref={TAG}")).run();

    assert_attempts(&outcome.exits(0).says("S2I is skipped"), &["tekton build after security.run-as-non-root"]);
    assert_eq!(bench.log(), "hello\nfirst");
}

#[test]
#[ignore = "needs a cluster"]
fn clones_a_private_repository_by_the_pods_secret_without_copying_it() {
    let bench = Bench::serving(&[NOTEBOOK, DATA]);
    let server = PrivateServer::git(&bench.git, "bot");
    bench.namespace.kubectl(&format!("create secret generic forge --from-literal pat={PASSWORD}"));
    let mut pod = bench.forbidden_pod(images::plain());
    let login = format!("--docker-server {} --docker-username bot --docker-password {PASSWORD}", lab::image(""));
    bench.namespace.kubectl(&format!("create secret docker-registry pusher {login}"));
    pod["spec"]["imagePullSecrets"] = json!([{"name": "long-gone"}]);
    let clone = &mut pod["spec"]["initContainers"][0];
    clone["command"] = json!([
        "sh",
        "-c",
        format!("git clone {} /workspace/repo", server.location.replace("://", "://bot:$GIT_TOKEN@"))
    ]);
    clone["env"] = json!([{"name": "GIT_TOKEN", "valueFrom": {"secretKeyRef": {"name": "forge", "key": "pat"}}}]);
    bench.fails(&pod, "security.run-as-non-root");

    bench.retry("--push-secret pusher").run().exits(0);

    assert_eq!(bench.log(), "first");
    let made = json!(bench.controllers.seen("PipelineRun")).to_string();
    assert!(!bench.pod().to_string().contains(PASSWORD));
    assert!(
        ["forge", "pusher", "long-gone"].iter().all(|name| made.contains(name)) && !made.contains(PASSWORD),
        "{made}"
    );
}

/// A pod on an S2I builder that clones from `url` with the Secret `forge`, which has one key.
fn pod_with_secret(bench: &Bench, url: &str, key: &str, value: &str) -> Value {
    bench.namespace.kubectl(&format!("create secret generic forge --from-literal {key}={value}"));
    let mut pod = bench.forbidden_pod(images::s2i_builder());
    pod["spec"]["containers"][0]["securityContext"] = json!({"runAsUser": 1001});
    pod["spec"]["initContainers"][0]["command"] = json!(["sh", "-c", format!("git clone {url} /workspace/repo")]);
    pod
}

#[test]
#[ignore = "needs a cluster"]
fn s2i_logs_in_with_the_user_name_that_the_pod_gives() {
    const USER: &str = "gitlab+deploy-token-7";
    let bench = Bench::serving(&[NOTEBOOK, DATA]);
    let server = PrivateServer::git(&bench.git, USER);
    let url = server.location.replace("://", &format!("://{USER}:$GIT_TOKEN@"));
    let mut pod = pod_with_secret(&bench, &url, "password", PASSWORD);
    let reference = json!({"secretKeyRef": {"name": "forge", "key": "password"}});
    pod["spec"]["initContainers"][0]["env"] = json!([{"name": "GIT_TOKEN", "valueFrom": reference}]);
    bench.fails(&pod, "security.run-as-non-root");

    let outcome = bench.retry("pod/churn").run().exits(0);

    assert_attempts(&outcome, &["s2i build after security.run-as-non-root"]);
    assert_eq!(bench.log(), "first");
}

#[test]
#[ignore = "needs a cluster"]
fn a_credential_store_goes_to_tekton_which_can_read_it() {
    let bench = Bench::serving(&[NOTEBOOK, DATA]);
    let server = PrivateServer::git(&bench.git, "bot");
    let stored = server.location.replace("://", &format!("://bot:{PASSWORD}@")).replace("/.git", "");
    let mut pod = pod_with_secret(&bench, &server.location, ".git-credentials", &stored);
    let mount = json!({"name": "forge", "mountPath": "/tmp/.git-credentials", "subPath": ".git-credentials"});
    pod["spec"]["initContainers"][0]["volumeMounts"].as_array_mut().unwrap().push(mount);
    pod["spec"]["volumes"].as_array_mut().unwrap().push(json!({"name": "forge", "secret": {"secretName": "forge"}}));
    bench.fails(&pod, "security.run-as-non-root");

    let outcome = bench.retry("pod/churn").run().exits(0);

    assert_attempts(&outcome, &["tekton build after security.run-as-non-root"]);
    assert_eq!(bench.log(), "first");
}
