//! What a new user meets first: the catalogue, wrong usage, and no cluster.

use serde_json::json;

use crate::support::nbv::nbv;

#[test]
fn causes_are_listed_and_explained() {
    nbv("causes").run().exits(0).says("image.not-found").says("queue.capability");
    nbv("causes runtime.oom-killed").run().exits(0).says("Raise the memory limit");
    nbv("causes image.not-fuond").run().exits(2).says("did you mean image.not-found?");
    assert_eq!(nbv("causes git -o json").run().exits(0).json()["causes"].as_array().unwrap().len(), 4);
}

#[test]
fn wrong_usage_is_exit_2() {
    nbv("diagnose deploymnet web").run().exits(2).says("did you mean deployment?");
    nbv("diagnose pod.json").run().exits(2).says("-f pod.json");
    nbv("diagnose pod/a b").run().exits(2);
    nbv("diagnose pod a -f job.yaml --live").run().exits(2).says("takes its names from the manifests");
    nbv("diagnose pod a --until-final").run().exits(2).says("--wait");
    nbv("diagnose -l 'a in b'").run().exits(2);
    nbv("diagnose -f tests/cases/pods/r061.json --wait").run().exits(2).says("needs a cluster");
}

#[test]
fn no_cluster_is_exit_3_with_a_next_step() {
    nbv("diagnose").run().exits(3).says("found no kubeconfig").says("-f FILE");
    nbv("diagnose --kubeconfig /nonexistent/config").run().exits(3).says("/nonexistent/config");

    let closed_port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let run_as = |user| {
        let config = json!({"current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": {"server": format!("http://{closed_port}")}}], "users": [{"name": "u", "user": user}]});
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, config.to_string()).unwrap();
        nbv("diagnose --request-timeout 1s").env("KUBECONFIG", file.path()).run().exits(3)
    };
    let plugin = |script| json!({"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "/bin/sh", "args": ["-c", script]}});
    run_as(json!({})).says(&format!("cannot reach http://{closed_port}"));
    run_as(plugin("exit 1")).says("log in again");
    run_as(plugin("exec /bin/sleep 5 2>&-")).says("did not finish");
}

#[test]
fn names_in_files_must_match() {
    let file = "tests/cases/pods/r061.json";
    nbv("diagnose pod fjord").file(file).run().exits(3).says("did you mean fjord-7vssd?");
    nbv("diagnose -n other").file(file).run().exits(3).says("nothing to diagnose in namespace other");
}

#[test]
fn a_manifest_without_a_status_is_not_healthy() {
    let manifest = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "it"}, "spec": {"containers": [{"name": "main"}]}});
    nbv("diagnose -f -").run_with_input(manifest.to_string()).exits(3).says("has no status");
}

#[test]
fn text_fits_the_screen_and_leads_with_the_answer() {
    let run = |columns: &str| {
        let command = nbv("diagnose -f tests/cases/pods/r061.json --log main=tests/cases/pods/r061.main.log");
        command.env("COLUMNS", columns).run().exits(1).stdout
    };
    insta::assert_snapshot!(run("80"));
    assert!(run("50").lines().all(|line| line.len() <= 50 || line.contains("kubectl")));
    let sweep = nbv("diagnose -f tests/cases/pods").run().exits(1).stdout;
    assert!(sweep.lines().all(|line| line.chars().count() <= 80 || line.starts_with("          ")), "{sweep}");
}

#[test]
fn a_table_keeps_a_long_cause_whole() {
    let outcome = nbv("diagnose -f tests/cases/files/shop.describe.txt").run().exits(1);
    let row = outcome.stdout.lines().find(|line| line.starts_with("  pod/huge ")).unwrap();
    assert!(row.contains(" schedule.insufficient-resources ") && row.len() <= 80, "{row}");
}
