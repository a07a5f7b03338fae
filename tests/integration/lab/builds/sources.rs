//! What a Tekton build clones, and where it puts it.

use std::process::{Child, Command};

use serde_json::json;

use super::*;
use crate::support::{eventually, repository};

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

/// Serves a git server's repository over HTTP, to the user `bot` alone.
struct PrivateServer {
    url: String,
    process: Child,
}

impl PrivateServer {
    fn of(git: &GitServer, password: &str) -> Self {
        let port = fastrand::u16(10_000..12_000);
        let mut command = Command::new("nsenter");
        command.args(["--net=/run/netns/nbv-lab", "/usr/bin/python3"]).arg(repository("tests/lab/private_git.py"));
        command.args([
            lab::NODE_IP,
            &port.to_string(),
            &git.git("rev-parse --show-toplevel"),
            &format!("bot:{password}"),
        ]);
        let server = Self { url: format!("http://{}:{port}/.git", lab::NODE_IP), process: command.spawn().unwrap() };
        eventually("the server", || {
            std::net::TcpStream::connect((lab::NODE_IP, port)).map_err(|error| error.to_string())
        });
        server
    }
}

impl Drop for PrivateServer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[test]
#[ignore = "needs a cluster"]
fn clones_a_private_repository_by_the_pods_secret_without_copying_it() {
    const PASSWORD: &str = "opensesame42";
    let bench = Bench::serving(&[NOTEBOOK, DATA]);
    let server = PrivateServer::of(&bench.git, PASSWORD);
    bench.namespace.kubectl(&format!("create secret generic forge --from-literal pat={PASSWORD}"));
    let mut pod = bench.forbidden_pod(images::plain());
    let login = format!("--docker-server {} --docker-username bot --docker-password {PASSWORD}", lab::image(""));
    bench.namespace.kubectl(&format!("create secret docker-registry pusher {login}"));
    pod["spec"]["imagePullSecrets"] = json!([{"name": "long-gone"}]);
    let clone = &mut pod["spec"]["initContainers"][0];
    clone["command"] =
        json!(["sh", "-c", format!("git clone {} /workspace/repo", server.url.replace("://", "://bot:$GIT_TOKEN@"))]);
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
