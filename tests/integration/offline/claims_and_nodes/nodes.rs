//! Which node, if any, is at fault for a pod.

use super::*;

fn sound(name: &str) -> Value {
    node(name, json!({})).with(condition("Ready", "True", ""))
}

fn condition(r#type: &str, status: &str, message: &str) -> Value {
    json!({"status": {"conditions": [{"type": r#type, "status": status, "message": message}]}})
}

fn cordon() -> Value {
    spec(json!({"unschedulable": true}))
}

fn evicted(name: &str) -> Value {
    let status = json!({"phase": "Failed", "reason": "Evicted", "message": "The node was low on resource: memory."});
    pod(name, json!({})).with(on("n0")).with(json!({"status": status}))
}

#[test]
fn a_cordoned_control_plane_is_the_last_resort() {
    let control = || sound("cp").with(cordon()).with(labels(json!({"node-role.kubernetes.io/control-plane": ""})));
    let web = pending("web", "1 node(s) were unschedulable, 1 node(s) had untolerated taint {team: a}");
    let beside_worker = report("", &[web.clone(), control(), sound("n0").with(taint("team", "a"))]);
    assert_eq!(lines(&beside_worker), ["web schedule.taint/- web"]);
    assert!(!beside_worker.to_string().contains("uncordon"), "{beside_worker:#}");
    let meant_for_it = web.with(spec(json!({"nodeSelector": {HOSTNAME: "cp"}})));
    assert_eq!(lines(&report("", &[meant_for_it, control(), sound("n0")]))[0], "cp schedule.cordoned/- cp");
}

#[test]
fn a_node_that_is_down_is_blamed_before_the_others_that_are_full() {
    let down =
        node("n1", json!({})).with(condition("Ready", "Unknown", "")).with(taint("node.kubernetes.io/unreachable", ""));
    let hog = pod("hog", json!({"cpu": "8"})).with(on("n0")).with(json!({"status": {"phase": "Running"}}));
    let web = pending("web", "1 Insufficient cpu, 1 node(s) had untolerated taint {node.kubernetes.io/unreachable: }");
    assert_eq!(lines(&report("", &[web, hog, sound("n0"), down])), ["n1 node.lost/- n1", "^web schedule.taint/- n1"]);
}

#[test]
fn no_pod_is_told_to_tolerate_a_sick_node() {
    let web = pending("web", "2 node(s) had untolerated taint {node.kubernetes.io/disk-pressure: }");
    assert_eq!(lines(&report("", &[web])), ["web schedule.taint/- -"]);
}

#[test]
fn only_the_node_that_a_pod_names_counts() {
    let web =
        pending("web", "1 node(s) didn't satisfy plugin(s) [NodeAffinity], 1 node(s) had untolerated taint {a: b}");
    assert_eq!(lines(&report("", &[web])), ["web schedule.taint/- web"]);
}

#[test]
fn one_node_of_many_is_enough_if_it_is_the_one_that_the_pod_selects() {
    let web = pending("web", "1 node(s) didn't match Pod's node affinity/selector, 1 node(s) were unschedulable");
    let with = |selected: &str| {
        let web = web.clone().with(spec(json!({"nodeSelector": {HOSTNAME: selected}})));
        lines(&report("", &[web, sound("n0").with(cordon())]))
    };
    assert_eq!(with("n0"), ["n0 schedule.cordoned/- n0", "^web schedule.cordoned/- n0"]);
    assert_eq!(with("n9"), ["web schedule.affinity/node-selector web"]);
}

#[test]
fn equal_bare_pods_are_each_their_own_culprit() {
    let pods = ["a", "b"].map(|name| pending(name, "2 Insufficient cpu, 1 Insufficient memory"));
    let expected = ["a", "b"].map(|name| format!("{name} schedule.insufficient-resources/cpu {name}"));
    assert_eq!(lines(&report("", &pods)), expected);
}

#[test]
fn evictions_follow_the_pressure_while_it_lasts() {
    let pressed = sound("n0").with(condition("MemoryPressure", "True", "kubelet has insufficient memory available"));
    let expected = ["n0 node.evicted/- n0", "^a node.evicted/- n0", "^b node.evicted/- n0"];
    for target in ["", "node/n0"] {
        assert_eq!(lines(&report(target, &[evicted("a"), evicted("b"), pressed.clone()])), expected);
    }
    assert!(lines(&report("node/n0", &[evicted("a"), sound("n0")])).is_empty());
}

#[test]
fn a_program_that_failed_by_itself_is_no_victim_of_its_node() {
    let crashed = crate::support::saved::failed_pod("train", "boom");
    let down = node("node1", json!({})).with(condition("Ready", "Unknown", ""));
    assert_eq!(
        lines(&report("", &[crashed.clone(), down])),
        ["train runtime.app-error/- train", "node1 node.lost/- node1"]
    );
    let report = report("node/node1", &[crashed, sound("node1")]);
    assert!(lines(&report).is_empty() && report["notes"].to_string().contains("not because of it"), "{report:#}");
}

#[test]
fn a_new_node_that_awaits_its_network_is_starting() {
    let created = json!({"metadata": {"creationTimestamp": "2026-01-01T00:00:00Z"}});
    let unready = condition("Ready", "False", "container runtime network not ready: NetworkReady=false");
    let after = |minutes: u32| {
        let clock = json!({"metadata": {"creationTimestamp": format!("2026-01-01T00:{minutes:02}:00Z")}});
        let objects = [
            node("n0", json!({})).with(created.clone()).with(unready.clone()),
            evicted("old").with(on("n9")).with(clock),
        ];
        lines(&report("node/n0", &objects))
    };
    assert!(after(1).is_empty());
    assert_eq!(after(30), ["n0 network.sandbox/- n0"]);
}

#[test]
fn a_taint_eviction_is_a_lost_node_only_if_the_node_is_down() {
    let mark = json!({"type": "DisruptionTarget", "status": "True", "reason": "DeletionByTaintManager"});
    let web = pod("web", json!({})).with(on("n0")).with(json!({"status": {"phase": "Running", "conditions": [mark]}}));
    assert_eq!(lines(&report("", std::slice::from_ref(&web))), ["web node.evicted/- n0"]);
    let silence = event(&web, "Warning", "NodeNotReady", "Node is not ready");
    assert_eq!(lines(&report("", &[web.clone(), silence])), ["web node.lost/- n0"]);
    let down = node("n0", json!({})).with(condition("Ready", "Unknown", ""));
    assert_eq!(lines(&report("", &[web, down])), ["n0 node.lost/- n0", "^web node.lost/- n0"]);
}

#[test]
fn a_pod_with_a_controller_is_deleted_before_a_bare_one() {
    let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": {"name": "cache"}});
    let hog = |name: &str, node: &str| pod(name, json!({"cpu": "8"})).with(on(node));
    let commands = |other: Value| {
        let objects = [pending("web", "2 Insufficient cpu"), hog("bare", "n0"), other, sound("n0"), sound("n1")];
        let report = report("pod/web", &objects);
        let actions = report["findings"][0]["actions"].as_array().unwrap().iter();
        actions.map(|action| action["command"].as_str().unwrap_or("-").to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(commands(hog("cache-1", "n1").with(owned_by(&owner)))[0], "kubectl delete pod -n ml cache-1");
    assert_eq!(commands(hog("bare-2", "n1")).last().unwrap(), "kubectl delete pod -n ml bare");
}
