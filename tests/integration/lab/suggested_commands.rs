//! A suggested command must reach the cluster that nbv read.

use serde_json::json;

use crate::support::namespace::{Namespace, pod, pod_spec};
use crate::support::saved::diagnose;
use crate::support::{api, lab};

#[test]
#[ignore = "needs the lab"]
fn commands_repeat_the_server_but_not_the_token_and_a_snapshot_keeps_neither() {
    let namespace = Namespace::new();
    let mut spec = pod_spec("true");
    spec["containers"][0]["envFrom"] = json!([{"configMapRef": {"name": "absent"}}]);
    namespace.create(&pod("a", spec.clone()));
    let token = api::kubectl("config view --minify --raw -o jsonpath={.users[0].user.token}");
    let server = format!("https://{}:6443", lab::NODE_IP);
    let (file, role) = (format!("--kubeconfig {}", api::kubeconfig().display()), "--as me --as-group system:masters");
    let nbv = |words| namespace.nbv(&format!("{words} {file} -s {server} --token {token} {role}"));
    let repeated = format!("{file} --server {server} --token TOKEN {role} -n {}", namespace.name);
    let live = nbv("diagnose pod a --wait").run().exits(1).says(&repeated);
    let checked = nbv("check -f - --no-registry").run_with_input(pod("b", spec).to_string()).says(&repeated);
    assert!(!format!("{live}{checked}").contains(token.trim()));
    assert!(!diagnose(nbv("snapshot pod a").run().exits(0).stdout).says("kubectl").stdout.contains("--server"));
}
