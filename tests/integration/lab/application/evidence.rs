//! Asks nbv about a shop in the three ways that people do.

use std::path::Path;
use std::time::Duration;

use serde_json::json;

use super::scenario::Scenario;
use super::shop::{Shop, container_statuses, name, within};
use crate::support::api;
use crate::support::nbv::{Outcome, nbv};

pub const WAYS: [&str; 3] = ["live", "snapshot", "describe"];

const KINDS: &str = "deployments,statefulsets,daemonsets,replicasets,jobs,cronjobs,pods,services,endpoints,\
    persistentvolumeclaims,resourcequotas,networkpolicies,configmaps";

pub struct Evidence {
    /// In the order of `WAYS`.
    pub outcomes: [Outcome; 3],
    pub description: String,
}

impl Evidence {
    pub fn gather(shop: &Shop, scenario: &Scenario) -> Self {
        let namespace = &shop.namespace;
        let live = namespace.nbv("diagnose -o json").run();
        let snapshot = namespace.nbv("snapshot").run().exits(0).stdout;
        let described: String = selections(shop, KINDS).map(|words| describe(shop, &words)).concat();
        let logs = logs(shop);
        let description = described + &logs;
        if let Some(folder) = std::env::var_os("NBV_TEST_RECORD") {
            let expected = json!({"namespace": namespace.name, "culprit": scenario.culprit,
                "detail": scenario.detail, "cause": scenario.cause});
            let files = [
                ("describe.txt", description.as_str()),
                ("logs.txt", &logs),
                ("objects.yaml", &objects(shop)),
                ("snapshot.json", &snapshot),
                ("live.json", &live.stdout),
                ("expected.json", &format!("{expected:#}\n")),
            ];
            record(&Path::new(&folder).join(&scenario.name), &files);
        }
        let replay = |input: &str| {
            let path = namespace.folder.path().join("input");
            std::fs::write(&path, input).unwrap();
            nbv("diagnose -o json").file(path).run()
        };
        Self { outcomes: [live, replay(&snapshot), replay(&description)], description }
    }
}

/// The shop's own objects, and the node. Other tests' nodes and volumes come and go.
fn selections(shop: &Shop, kinds: &str) -> [String; 3] {
    let namespace = &shop.namespace.name;
    [
        format!("{kinds} -n {namespace}"),
        format!("persistentvolumes,storageclasses,nodes -l shop={namespace}"),
        "node lab".to_owned(),
    ]
}

fn describe(shop: &Shop, selection: &str) -> String {
    // kubectl fails if a pod goes between its listing and its description.
    within(Duration::from_secs(20), || shop.shell(&format!("kubectl describe {selection} >described"))).unwrap();
    let text = std::fs::read_to_string(shop.namespace.folder.path().join("described")).unwrap();
    format!("$ kubectl describe {selection}\n{text}")
}

fn objects(shop: &Shop) -> String {
    let kinds = format!("{KINDS},events,controllerrevisions,endpointslices");
    selections(shop, &kinds).map(|words| api::kubectl(&format!("get {words} -o yaml"))).join("---\n")
}

/// As it would be pasted from a terminal.
fn logs(shop: &Shop) -> String {
    let mut transcript = String::new();
    for pod in shop.namespace.list("v1", "Pod") {
        for status in container_statuses(&pod) {
            let container = status["name"].as_str().unwrap();
            let attempts = if status["restartCount"] == 0 { &[""][..] } else { &["", " --previous"] };
            for flag in attempts {
                if let Some(log) = shop.log(&pod, container, !flag.is_empty()) {
                    transcript += &format!("$ kubectl logs {} -c {container}{flag}\n", name(&pod));
                    transcript.extend(log.lines().flat_map(|line| [line, "\n"]));
                }
            }
        }
    }
    transcript
}

fn record(folder: &Path, files: &[(&str, &str)]) {
    std::fs::create_dir_all(folder).unwrap();
    for (name, content) in files {
        std::fs::write(folder.join(name), content).unwrap();
    }
}
