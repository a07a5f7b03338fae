//! nbv is killed at each write in turn, and each of its requests fails in turn.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use super::{CLAIM, Trap, annotation, attempts_on, recovery};
use crate::support::namespace::{job, pod, replicated};
use crate::support::proxy::{Fault, Proxy, Seen};
use crate::support::stage::{Stage, scripted};

const AT_A_TIME: usize = 4;

/// Runs `try_at` for 0, 1, 2 and so on, until it says that nbv never got that far. Returns how far it did get.
fn each_in_turn(try_at: impl Fn(usize) -> bool + Sync) -> usize {
    let (next, reached) = (AtomicUsize::new(0), AtomicUsize::new(0));
    std::thread::scope(|scope| {
        for _ in 0..AT_A_TIME {
            scope.spawn(|| {
                while try_at(next.fetch_add(1, Ordering::SeqCst)) {
                    reached.fetch_add(1, Ordering::SeqCst);
                }
            });
        }
    });
    reached.into_inner()
}

/// Kills `nbv retry` just before and just after each write, runs it again, and has `check` look at the result.
fn kill_at_each_write(
    stage: &Stage,
    set_up: impl Fn(&str) -> String + Sync,
    check: impl Fn(&str, i32) + Sync,
) -> usize {
    let kills = each_in_turn(|turn| {
        let name = format!("case-{turn}");
        let (words, trap) = (set_up(&name), Trap::at(turn / 2, turn % 2 == 1, Seen::is_write));
        let is_killed = trap.kills(stage.retry_through(&trap.proxy, &words).spawn());
        let rerun = stage.retry_through(&trap.proxy, &words).run();
        assert!(!rerun.stderr.contains("another run"), "{name} waited for a dead run:\n{rerun}");
        check(&name, rerun.code);
        is_killed
    });
    println!("killed nbv at {kills} points");
    kills
}

#[test]
#[ignore = "needs a cluster"]
fn a_pod_recovers_wherever_nbv_is_killed() {
    let stage = Stage::new();
    let set_up = |name: &str| {
        stage.fail(&pod(name, scripted(name, "evicted evicted succeeded")));
        format!("pod/{name} --max-retries 2")
    };
    let kills = kill_at_each_write(&stage, set_up, |name, code| {
        let pod = stage.get("v1", "Pod", name).expect(name);
        assert_eq!((code, stage.lives(name), &pod["status"]["phase"]), (0, 3, &"Succeeded".into()), "{name}");
        assert_eq!((attempts_on(&pod), annotation(&pod, CLAIM)), (0, None), "{name}");
    });
    assert!(kills >= 2 * 9, "two attempts make at least nine writes");
}

#[test]
#[ignore = "needs a cluster"]
fn a_pod_keeps_to_its_budget_wherever_nbv_is_killed() {
    let stage = Stage::new();
    let set_up = |name: &str| {
        stage.fail(&pod(name, scripted(name, "evicted")));
        format!("pod/{name} --max-retries 2")
    };
    let kills = kill_at_each_write(&stage, set_up, |name, code| {
        let pod = stage.get("v1", "Pod", name).expect(name);
        assert_eq!((code, stage.lives(name), attempts_on(&pod)), (1, 3, 2), "{name}");
    });
    assert!(kills >= 2 * 9);
}

#[test]
#[ignore = "needs a cluster"]
fn a_job_gets_one_successor_wherever_nbv_is_killed() {
    let stage = Stage::new();
    let set_up = |name: &str| {
        stage.fail(&job(name, scripted(name, "evicted succeeded")));
        format!("job/{name} --max-retries 1")
    };
    let kills = kill_at_each_write(&stage, set_up, |name, code| {
        assert_eq!((code, stage.lives(name)), (0, 2), "{name}");
    });
    assert!(kills >= 2 * 5);
}

#[test]
#[ignore = "needs a cluster"]
fn a_named_replica_keeps_to_its_budget_wherever_nbv_is_killed() {
    let stage = Stage::new();
    let set_up = |name: &str| {
        stage.fail(&replicated("Deployment", name, 1, scripted(name, "throttled")));
        format!("pod/{} --max-retries 1", stage.cast(name)[0]["metadata"]["name"].as_str().unwrap())
    };
    let kills = kill_at_each_write(&stage, set_up, |name, _| {
        let deployment = stage.get("apps/v1", "Deployment", name).unwrap();
        assert_eq!((stage.cast(name).len(), stage.lives(name), attempts_on(&deployment)), (1, 2, 1), "{name}");
    });
    assert!(kills >= 2 * 4);
}

/// Every other pod fails for good, so that both endings meet the fault.
fn fail_each_request_with(fault: &Fault) {
    let stage = Stage::new();
    let faults = each_in_turn(|turn| {
        let (name, recovers) = (format!("case-{turn}"), turn % 2 == 0);
        stage.fail(&pod(&name, scripted(&name, if recovers { "evicted succeeded" } else { "evicted" })));
        let (seen, fault) = (Arc::new(AtomicUsize::new(0)), fault.clone());
        let counter = seen.clone();
        let proxy = Proxy::start(move |_| match counter.fetch_add(1, Ordering::SeqCst) == turn {
            true => fault.clone(),
            false => Fault::Pass,
        });
        let run = || stage.retry_through(&proxy, &format!("pod/{name} --max-retries 1 -o json")).run();

        let first = run().exits(if recovers { 0 } else { 1 });
        let is_reached = seen.load(Ordering::SeqCst) > turn;
        assert_eq!(recovery(&first)["attempts"].as_array().unwrap().len(), 1, "{first}");
        let deletes = proxy.writes().iter().filter(|write| write.method == "DELETE").count();
        assert!(deletes == 1 || proxy.requests()[turn].method == "DELETE", "{first}");

        run().exits(first.code);
        let pod = stage.get("v1", "Pod", &name).expect(&name);
        assert_eq!((stage.lives(&name), attempts_on(&pod)), (2, usize::from(!recovers)), "{first}");
        is_reached
    });
    println!("failed {faults} requests");
    assert!(faults >= 25);
}

#[test]
#[ignore = "needs a cluster"]
fn each_request_can_be_throttled() {
    fail_each_request_with(&Fault::throttled(3600));
}

#[test]
#[ignore = "needs a cluster"]
fn each_request_can_meet_a_server_error() {
    fail_each_request_with(&Fault::status(500, "InternalError", "etcdserver: leader changed"));
}

#[test]
#[ignore = "needs a cluster"]
fn each_reply_can_be_lost() {
    fail_each_request_with(&Fault::DropReply);
}

#[test]
#[ignore = "needs a cluster"]
fn a_write_that_landed_unseen_is_not_sent_again() {
    let stage = Stage::new();
    stage.fail(&pod("churn", scripted("churn", "evicted succeeded")));
    let proxy = Proxy::start(|request| if request.is_write() { Fault::DropReply } else { Fault::Pass });

    stage.retry_through(&proxy, "pod/churn").run().exits(0);

    let writes = proxy.writes().into_iter().filter(|write| !write.path.ends_with("/events"));
    let methods: Vec<String> = writes.map(|write| write.method).collect();
    // Claim and count; delete and create; clear and release.
    assert_eq!(methods, ["PATCH", "PATCH", "DELETE", "POST", "PATCH", "PATCH"]);
}

#[test]
#[ignore = "needs a cluster"]
fn an_outage_between_delete_and_create_is_sat_out() {
    let stage = Stage::new();
    stage.fail(&pod("churn", scripted("churn", "evicted succeeded")));
    let failures_left = AtomicUsize::new(0);
    let proxy = Proxy::start(move |request| {
        if request.method == "DELETE" {
            failures_left.store(15, Ordering::SeqCst);
        } else if failures_left.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |left| left.checked_sub(1)).is_ok() {
            return Fault::status(503, "ServiceUnavailable", "the server is shutting down");
        }
        Fault::Pass
    });
    stage.retry_through(&proxy, "pod/churn").run().exits(0).says("waiting for the API server");
    assert_eq!(stage.lives("churn"), 2);
}

#[test]
#[ignore = "needs a cluster"]
fn a_throttled_workload_is_parked_and_holds_up_no_other() {
    let stage = Stage::new();
    for name in ["a", "b", "c", "d"] {
        stage.fail(&pod(name, scripted(name, "evicted succeeded")));
    }
    // The first to get the one slot is throttled until the three others are through, for which they need that slot.
    let (first, recreated) = (OnceLock::new(), AtomicUsize::new(0));
    let proxy = Proxy::start(move |request| {
        let is_create = request.is_write() && request.path.ends_with("/pods");
        recreated.fetch_add(usize::from(is_create), Ordering::SeqCst);
        let is_throttled = request.is_write() && *first.get_or_init(|| request.path.clone()) == request.path;
        if is_throttled && recreated.load(Ordering::SeqCst) < 3 { Fault::throttled(1) } else { Fault::Pass }
    });
    let words = "retry --all --concurrency 1 --initial-backoff 10ms --backoff-jitter 0 --max-blocking-delay 500ms";
    let run = stage.nbv(words).arg("--max-retries=1000").arg("--timeout=2m").env("KUBECONFIG", proxy.kubeconfig());

    run.run().exits(0).says("Outcomes of 4 workloads").says("recovered node.evicted same 4");
}
