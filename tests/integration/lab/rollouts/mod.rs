//! Revisions, rollouts, CronJobs and deletions.

mod cron_jobs;
mod deletions;
mod revisions;

use serde_json::Value;

use crate::support::namespace::Namespace;
use crate::support::saved::diagnose;
use crate::support::{api, eventually};

/// Runs the suggested command that has `words`.
#[track_caller]
fn follow(finding: &Value, words: &str) {
    let mut commands = finding["actions"].as_array().unwrap().iter().filter_map(|action| action["command"].as_str());
    let command = commands.find(|command| command.contains(words)).unwrap_or_else(|| panic!("no {words} in {finding}"));
    api::kubectl(command.strip_prefix("kubectl ").unwrap());
}

#[track_caller]
fn await_no_finding(namespace: &Namespace, target: &str) {
    eventually(&format!("no finding from {target}"), || {
        let outcome = namespace.nbv(&format!("diagnose {target}")).run();
        if outcome.code == 0 { Ok(()) } else { Err(outcome.to_string()) }
    });
}

/// The first finding of a snapshot's replay.
#[track_caller]
fn replayed(namespace: &Namespace, target: &str) -> Value {
    let saved = namespace.nbv(&format!("snapshot {target}")).run().exits(0);
    assert!(!saved.stdout.contains("unmarked"), "{saved}");
    diagnose(saved.stdout).json()["findings"][0].clone()
}

/// The first finding from the descriptions of these kinds.
#[track_caller]
fn described(namespace: &Namespace, kinds: &str) -> Value {
    diagnose(namespace.kubectl(&format!("describe {kinds}"))).json()["findings"][0].clone()
}
