//! A journal creates a pod only where nbv deleted it.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Trap, evicted, recovery};
use crate::support::namespace::pod;
use crate::support::proxy::Proxy;
use crate::support::stage::{Stage, scripted};
use crate::support::{api, eventually, repository};

/// The released sample, moved to this namespace and server, under the name that its release gave it.
fn write_released_journal(stage: &Stage, proxy: &Proxy) -> PathBuf {
    let kubeconfig: Value = serde_json::from_slice(&std::fs::read(proxy.kubeconfig()).unwrap()).unwrap();
    let server = kubeconfig["clusters"][0]["cluster"]["server"].as_str().unwrap();
    let sample = std::fs::read_to_string(repository("tests/cases/recovery/journal-v1.json")).unwrap();
    let mut journal: Value = serde_json::from_str(&sample.replace("\"ml\"", &format!("{:?}", stage.name))).unwrap();
    journal["server"] = server.into();
    journal["pending"]["action"]["manifest"]["spec"] = scripted("churn", "succeeded");
    let digest = Sha256::digest(format!("{server} pod {}/churn ", stage.name));
    let key: String = digest.iter().take(8).map(|byte| format!("{byte:02x}")).collect();
    let path = stage.folder.path().join(format!("nbv/journal/churn-{key}.json"));
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, journal.to_string()).unwrap();
    path
}

#[test]
#[ignore = "needs a cluster"]
fn nothing_is_created_in_a_new_namespace_of_the_same_name() {
    let (stage, trap) = (Stage::new(), Trap::after_the_delete());
    stage.fail(&evicted("churn"));
    assert!(trap.kills(stage.retry_through(&trap.proxy, "pod/churn").spawn()));
    api::kubectl(&format!("delete namespace {}", stage.name));
    api::kubectl(&format!("create namespace {}", stage.name));
    stage.wait_for("v1", "ServiceAccount", "default", |_| true);

    for (words, code) in [("--all", 0), ("pod/churn", 3)] {
        let outcome = stage.retry_through(&trap.proxy, words).run();
        assert_eq!(stage.get("v1", "Pod", "churn"), None, "{outcome}");
        outcome.exits(code).says("of an earlier namespace of that name");
    }

    // The new namespace's own pod of that name neither inherits that journal nor overwrites it.
    stage.fail(&pod("churn", scripted("new", "evicted succeeded")));
    stage.retry_through(&trap.proxy, "pod/churn").run().exits(0).says("after 1 retry").says("of an earlier namespace");
}

#[test]
#[ignore = "needs a cluster"]
fn the_same_cluster_resumes_at_another_address_and_with_narrower_credentials() {
    let (stage, trap) = (Stage::new(), Trap::after_the_delete());
    stage.fail(&evicted("churn"));
    assert!(trap.kills(stage.retry_through(&trap.proxy, "pod/churn").spawn()));
    stage.kubectl("create role narrow --verb '*' --resource pods,pods/log,events,serviceaccounts");
    stage.kubectl("create rolebinding narrow --role narrow --user narrow");

    stage.retry("pod/churn --as narrow").run().exits(0).says("recovered");
}

#[test]
#[ignore = "needs a cluster"]
fn a_pod_that_nbv_never_began_to_delete_is_not_brought_back() {
    let (stage, trap) = (Stage::new(), Trap::at(1, true, |request| request.is_write()));
    stage.fail(&evicted("churn"));
    assert!(trap.kills(stage.retry_through(&trap.proxy, "pod/churn").spawn()));
    stage.kubectl("delete pod churn");

    let outcome = stage.retry_through(&trap.proxy, "--all").run();

    assert_eq!(stage.get("v1", "Pod", "churn"), None, "{outcome}");
    outcome.exits(0).says("is gone");
}

#[test]
#[ignore = "needs a cluster"]
fn a_released_journal_resumes_only_when_its_pod_is_named() {
    let (stage, proxy) = (Stage::new(), Proxy::passing());
    write_released_journal(&stage, &proxy);

    let sweep = stage.retry_through(&proxy, "--all").run();
    assert!(proxy.writes().is_empty(), "{sweep}");
    sweep.exits(3).says("name the pod");

    let outcome = stage.retry_through(&proxy, "pod/churn -o json").run().exits(0);
    let kept = std::fs::read(recovery(&outcome)["journal"].as_str().unwrap()).unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&kept).unwrap()["saved"][0]["logs"][0]["text"], json!("epoch 1\n"));
    eventually("the pod", || stage.get("v1", "Pod", "churn").ok_or_else(String::new));
}

#[test]
#[ignore = "needs a cluster"]
fn a_released_journal_creates_nothing_at_another_address_or_in_a_later_namespace() {
    let (stage, proxy) = (Stage::new(), Proxy::passing());
    let journal = std::fs::File::options().write(true).open(write_released_journal(&stage, &proxy)).unwrap();
    stage.retry("pod/churn").run().exits(3);

    journal.set_modified(SystemTime::now() - Duration::from_secs(3600)).unwrap();
    stage.retry_through(&proxy, "pod/churn").run().exits(3).says("of an earlier namespace");

    assert_eq!(stage.get("v1", "Pod", "churn"), None);
}

#[test]
#[ignore = "needs a cluster"]
fn a_journal_that_cannot_be_read_is_never_overwritten() {
    let (stage, proxy) = (Stage::new(), Proxy::passing());
    stage.fail(&evicted("churn"));
    let path = write_released_journal(&stage, &proxy);
    for (text, why) in [(r#"{"version": 1, "serv"#, "damaged"), (r#"{"version": 2}"#, "a later nbv")] {
        std::fs::write(&path, text).unwrap();

        stage.retry_through(&proxy, "pod/churn").run().exits(1).says(why);

        assert!(proxy.writes().is_empty() && std::fs::read_to_string(&path).unwrap() == text);
    }
}

#[test]
#[ignore = "needs a cluster"]
fn a_killed_runs_draft_does_not_stay_behind() {
    let (stage, proxy) = (Stage::new(), Proxy::passing());
    let draft = write_released_journal(&stage, &proxy).with_extension("draft");
    std::fs::write(&draft, "half a manifest").unwrap();

    stage.retry_through(&proxy, "pod/churn").run().exits(0);

    assert!(!draft.exists());
}
