//! Probes, hooks and init containers, in states and wordings that the lab cannot make quickly.

mod details;
mod images;
mod kills;
mod starts;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::nbv::Outcome;
use crate::support::repository;
use crate::support::saved::{Folder, list};

const REFUSED: &str = "dial tcp 10.1.0.7:8080: connect: connection refused";

/// The fields of each line of a table of cases.
fn table(file: &str) -> Vec<Vec<String>> {
    let text = std::fs::read_to_string(repository("tests/cases/probes").join(file)).unwrap();
    text.lines().skip(1).map(|line| line.split('\t').map(str::to_owned).collect()).collect()
}

fn ago(seconds: i64) -> String {
    (Timestamp::constant(1_800_000_000, 0) - SignedDuration::from_secs(seconds)).to_string()
}

/// A pod with one container, `main`, and what surrounds it.
struct Scene {
    pod: Value,
    others: Vec<Value>,
    log: Option<String>,
}

impl Scene {
    /// The container declares port 8080, and has run for `seconds` without being ready.
    fn running(seconds: i64, fields: Value) -> Self {
        let mut container =
            json!({"name": "main", "image": "app:1", "ports": [{"name": "http", "containerPort": 8080}]});
        container.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let status = json!({"name": "main", "started": true, "state": {"running": {"startedAt": ago(seconds)}}});
        let conditions = json!([{"type": "Ready", "status": "False", "lastTransitionTime": ago(seconds + 1)},
            {"type": "Now", "status": "True", "lastTransitionTime": ago(0)}]);
        let pod = json!({"apiVersion": "v1", "kind": "Pod",
            "metadata": {"name": "it", "namespace": "ml", "labels": {"app": "it"}},
            "spec": {"nodeName": "node", "restartPolicy": "Always", "containers": [container]},
            "status": {"phase": "Running", "conditions": conditions, "containerStatuses": [status]}});
        Self { pod, others: Vec::new(), log: None }
    }

    fn status(mut self, field: &str, value: Value) -> Self {
        self.pod["status"]["containerStatuses"][0][field] = value;
        self
    }

    /// Its previous run lasted `ran` seconds, and ended with `code` this many seconds ago.
    fn after_exit(self, code: i64, ran: i64, seconds: i64) -> Self {
        let ended =
            json!({"exitCode": code, "reason": "Error", "startedAt": ago(seconds + ran), "finishedAt": ago(seconds)});
        self.status("lastState", json!({"terminated": ended})).status("restartCount", json!(3))
    }

    fn event(mut self, reason: &str, message: &str, count: i64, seconds: i64) -> Self {
        self.others.push(json!({"apiVersion": "v1", "kind": "Event", "type": "Warning", "reason": reason,
            "metadata": {"name": format!("event-{}", self.others.len()), "namespace": "ml"},
            "involvedObject": {"kind": "Pod", "namespace": "ml", "name": "it"},
            "message": message, "count": count, "lastTimestamp": ago(seconds)}));
        self
    }

    fn service(mut self, target: Value) -> Self {
        self.others.push(json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "it", "namespace": "ml"},
            "spec": {"selector": {"app": "it"}, "ports": [{"port": 80, "targetPort": target}]}}));
        self
    }

    fn log(self, text: &str) -> Self {
        Self { log: Some(text.to_owned()), ..self }
    }

    /// The report, once a snapshot's replay has been seen to agree with it.
    #[track_caller]
    fn diagnose(&self) -> Outcome {
        let folder = Folder::new();
        folder.write("input.json", list(self.others.iter().chain([&self.pod])).to_string());
        folder.write("main.log", self.log.as_deref().unwrap_or_default());
        let input = if self.log.is_some() { "-f input.json --log main=main.log" } else { "-f input.json" };
        let outcome = folder.nbv(&format!("diagnose -o json {input}")).run();
        folder.write("saved.json", folder.nbv(&format!("snapshot {input}")).run().exits(0).stdout);
        let replay = folder.nbv("diagnose -o json -f saved.json").run();
        assert_eq!(replay.json()["findings"], outcome.json()["findings"]);
        outcome
    }

    /// `CAUSE DETAIL` of the first finding, with `-` for no detail, or `none`.
    #[track_caller]
    fn answer(&self) -> String {
        let finding = &self.diagnose().json()["findings"][0];
        let detail = finding["detail"].as_str().unwrap_or("-");
        finding["cause"].as_str().map_or("none".to_owned(), |cause| format!("{cause} {detail}"))
    }
}
