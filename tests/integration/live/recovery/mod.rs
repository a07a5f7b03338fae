//! `nbv retry` and `--fix` against a real API server and real controllers.

mod budget;
mod faults;
mod owners;
mod refusals;
mod rivals;
mod safety;

use std::process::Child;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use serde_json::Value;

use crate::support::api;
use crate::support::nbv::Outcome;
use crate::support::proxy::{Fault, Proxy, Seen};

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
