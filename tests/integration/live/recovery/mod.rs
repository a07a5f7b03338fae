//! `nbv retry` and `--fix` against a real API server and real controllers.

mod budget;
mod consent;
mod cron_jobs;
mod dependents;
mod faults;
mod identity;
mod jobs;
mod journals;
mod owners;
mod refusals;
mod rivals;
mod safety;
mod specs;

use std::process::Child;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::namespace::pod;
use crate::support::nbv::Outcome;
use crate::support::proxy::{Fault, Proxy, Seen};
use crate::support::stage::{Stage, scripted};
use crate::support::{api, eventually};

const HISTORY: &str = "recovery.nbv/history";
const CLAIM: &str = "recovery.nbv/claim";

/// The one entry of `recoveries[]`.
#[track_caller]
fn recovery(outcome: &Outcome) -> Value {
    match outcome.json()["recoveries"].as_array().map(Vec::as_slice) {
        Some([only]) => only.clone(),
        _ => panic!("expected one recovery in:\n{outcome}"),
    }
}

#[track_caller]
fn is_refused(stage: &Stage, words: &str, why: &str) {
    let proxy = Proxy::passing();
    let outcome = stage.retry_through(&proxy, &format!("{words} -o json")).run().exits(1);
    let recovery = recovery(&outcome);
    assert!(recovery["outcome"] == "refused" && recovery["why"].as_str().unwrap().contains(why), "{outcome}");
    assert!(proxy.writes().is_empty(), "{:?}", proxy.writes());
}

fn evicted(name: &str) -> Value {
    pod(name, scripted(name, "evicted succeeded"))
}

fn owned_by(owner: &Value) -> Value {
    let meta = &owner["metadata"];
    json!([{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": meta["name"], "uid": meta["uid"], "controller": true}])
}

fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

fn uid(object: &Value) -> &str {
    object["metadata"]["uid"].as_str().unwrap()
}

/// Waits until `role` has this many pods, each with a status.
fn failing_replicas(stage: &Stage, role: &str, count: usize) -> Vec<Value> {
    eventually("the replicas to fail", || {
        let mut pods = stage.cast(role);
        pods.retain(|pod| pod["status"]["containerStatuses"].is_array());
        Some(pods).filter(|pods| pods.len() == count).ok_or_else(String::new)
    })
}

fn signal(run: &Child, name: &str) {
    std::process::Command::new("kill").args(["-s", name, &run.id().to_string()]).status().unwrap();
}

fn annotation<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    object["metadata"]["annotations"][key].as_str()
}

fn attempts_on(object: &Value) -> usize {
    let history = annotation(object, HISTORY).map(|text| serde_json::from_str::<Value>(text).unwrap());
    history.map_or(0, |history| history["attempts"].as_array().unwrap().len())
}

/// A proxy that leaves one request unanswered, and passes every other.
struct Trap {
    proxy: Proxy,
    sprung: mpsc::Receiver<()>,
}

impl Trap {
    /// Holds the request at `position` among those that `counts`. If it `lands`, the cluster gets it first.
    fn at(position: usize, lands: bool, counts: impl Fn(&Seen) -> bool + Send + Sync + 'static) -> Self {
        let ((spring, sprung), seen) = (mpsc::channel(), AtomicUsize::new(0));
        let proxy = Proxy::start(move |request| {
            if !counts(request) || seen.fetch_add(1, Ordering::SeqCst) != position {
                return Fault::Pass;
            }
            if lands {
                api::request(&request.method, &request.path, serde_json::from_str(&request.body).ok().as_ref());
            }
            spring.send(()).unwrap();
            Fault::Stall
        });
        Self { proxy, sprung }
    }

    /// Between a pod's delete and its create.
    fn after_the_delete() -> Self {
        Self::at(0, true, |request| request.method == "DELETE")
    }

    /// Whether `run` got as far as the trap, instead of ending first.
    fn catches(&self, run: &mut Child) -> bool {
        while self.sprung.recv_timeout(Duration::from_millis(50)).is_err() {
            if run.try_wait().unwrap().is_some() {
                return false;
            }
        }
        true
    }

    fn kills(&self, mut run: Child) -> bool {
        let is_caught = self.catches(&mut run);
        run.kill().unwrap();
        run.wait().unwrap();
        is_caught
    }
}
