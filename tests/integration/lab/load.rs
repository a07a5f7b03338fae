//! What a wait and a dry run ask of the server, and that what they keep cannot mislead them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::api;
use crate::support::namespace::{Namespace, pod, pod_spec, replicated};
use crate::support::nbv::{Outcome, await_stderr};
use crate::support::proxy::{Fault, Proxy};
use crate::support::stage::{Stage, scripted};

/// Waits for the pod `it`, which changes ten times a second.
fn wait_through(proxy: &Proxy, namespace: &Namespace, flags: &str) -> Outcome {
    let mut waiting =
        namespace.nbv(&format!("diagnose pod it --wait {flags}")).env("KUBECONFIG", proxy.kubeconfig()).spawn();
    while waiting.try_wait().unwrap().is_none() {
        let change = json!({"metadata": {"annotations": {"changed": fastrand::u64(..).to_string()}}});
        api::expect("PATCH", &namespace.path("v1", "Pod", "it"), Some(&change));
        std::thread::sleep(Duration::from_millis(100));
    }
    Outcome::of(waiting)
}

fn reads(proxy: &Proxy, start: &str) -> usize {
    let is_first_page = |path: &str| path.starts_with(start) && !path.contains("continue=");
    proxy.requests().iter().filter(|seen| !seen.is_watch() && is_first_page(&seen.path)).count()
}

#[test]
#[ignore = "needs the lab"]
fn a_pod_that_keeps_changing_is_read_at_the_start_and_at_the_end() {
    let (namespace, proxy) = (Namespace::new(), Proxy::passing());
    namespace.create(&pod("it", pod_spec("sleep 10")));
    wait_through(&proxy, &namespace, "--timeout 3m").exits(0);
    let reads = reads(&proxy, &format!("/api/v1/namespaces/{}/pods?fieldSelector=metadata.name", namespace.name));
    // A busy lab can be too slow to open a watch.
    assert!((2..=4).contains(&reads), "{reads}");
}

#[test]
#[ignore = "needs the lab"]
fn a_pending_pod_does_not_have_the_cluster_listed_at_each_change() {
    for may_watch_cluster in [true, false] {
        let namespace = Namespace::new();
        let proxy = Proxy::start(move |seen| match seen.is_watch() && !seen.path.contains("/namespaces/") {
            true if !may_watch_cluster => Fault::status(403, "Forbidden", "no"),
            _ => Fault::Pass,
        });
        let mut huge = pod_spec("true");
        huge["containers"][0]["resources"] = json!({"requests": {"cpu": "6400"}});
        namespace.create(&pod("it", huge));
        wait_through(&proxy, &namespace, "--timeout 3m").exits(1).says("the largest eligible node");
        let lists = [reads(&proxy, "/api/v1/nodes?"), reads(&proxy, "/api/v1/pods?")];
        assert!(lists.iter().all(|count| (1..=3).contains(count)), "{lists:?}");
    }
}

#[test]
#[ignore = "needs the lab"]
fn what_a_watch_says_does_not_end_a_wait_by_itself() {
    let namespace = Namespace::new();
    namespace.create(&pod("it", pod_spec("sleep 600")));
    let mut succeeded = namespace.wait_for_phase("it", "Running");
    succeeded["status"] = json!({"phase": "Succeeded"});
    let body = format!("{}\n", json!({"type": "MODIFIED", "object": succeeded}));
    let has_lied = AtomicBool::new(false);
    let proxy = Proxy::start(move |seen| match seen.is_watch() && seen.path.contains("/pods?") {
        true if !has_lied.swap(true, Ordering::SeqCst) => Fault::Stream(body.clone()),
        _ => Fault::Pass,
    });
    let waiting = namespace.nbv("diagnose pod it --wait --timeout 15s").env("KUBECONFIG", proxy.kubeconfig());
    waiting.run().exits(4).says("is running");
    assert!(reads(&proxy, &format!("/api/v1/namespaces/{}/pods?", namespace.name)) >= 2);
}

#[test]
#[ignore = "needs the lab"]
fn a_watch_that_stalls_or_falls_silent_does_not_hide_the_end() {
    std::thread::scope(|scope| {
        for fault in [Fault::Stall, Fault::Stream(String::new())] {
            scope.spawn(move || {
                let namespace = Namespace::new();
                namespace.create(&pod("it", pod_spec("sleep 8")));
                let proxy = Proxy::start(move |seen| if seen.is_watch() { fault.clone() } else { Fault::Pass });
                namespace
                    .nbv("diagnose pod it --wait --timeout 3m")
                    .env("KUBECONFIG", proxy.kubeconfig())
                    .run()
                    .exits(0);
            });
        }
    });
}

#[test]
#[ignore = "needs the lab"]
fn an_end_before_the_deadline_counts_although_a_watch_is_silent_or_another_does_not_open() {
    let faults: [fn(&str) -> Fault; 2] =
        [|_| Fault::Stream(String::new()), |path| if path.contains("/pods?") { Fault::Pass } else { Fault::Stall }];
    std::thread::scope(|scope| {
        for fault in faults {
            scope.spawn(move || {
                let (namespace, mut spec) = (Namespace::new(), pod_spec("true"));
                // No scheduler takes it, so the test decides when the pod ends.
                spec["schedulerName"] = json!("nobody");
                namespace.create(&pod("it", spec));
                let proxy = Proxy::start(move |seen| if seen.is_watch() { fault(&seen.path) } else { Fault::Pass });
                let mut waiting =
                    namespace.nbv("diagnose pod it --wait --timeout 15s").env("KUBECONFIG", proxy.kubeconfig()).spawn();
                await_stderr(&mut waiting, "waiting");
                let status = format!("{}/status", namespace.path("v1", "Pod", "it"));
                api::expect("PATCH", &status, Some(&json!({"status": {"phase": "Succeeded"}})));
                Outcome::of(waiting).exits(0);
            });
        }
    });
}

#[test]
#[ignore = "needs the lab"]
fn a_dry_run_of_many_workloads_shares_its_reads_and_plans_what_each_would_alone() {
    let (stage, names) = (Stage::new(), ["a", "b", "c", "d"]);
    names.iter().for_each(|name| _ = stage.fail(&replicated("Deployment", name, 1, scripted(name, "throttled ready"))));
    let proxy = Proxy::passing();
    let plans = |target: &str, kubeconfig| {
        let report = stage.retry(&format!("{target} --dry-run -o json")).env("KUBECONFIG", kubeconfig).run().json();
        let plan = |it: &Value| json!([it["subject"]["name"], it["outcome"], it["cause"], it["why"]]);
        report["recoveries"].as_array().unwrap().iter().map(plan).collect::<Vec<_>>()
    };
    let together = plans("--all", proxy.kubeconfig());
    assert_eq!(together, names.map(|name| plans(&format!("deployment/{name}"), api::kubeconfig())).concat());
    assert!(together.iter().all(|plan| plan[1] == "planned"), "{together:?}");
    // One for the diagnosis, and one for all the plans.
    assert_eq!(reads(&proxy, &format!("/apis/apps/v1/namespaces/{}/deployments", stage.name)), 2);
    assert_eq!(reads(&proxy, &format!("/api/v1/namespaces/{}/configmaps?", stage.name)), 1);
}
