//! `nbv diagnose` on a pod that kube-scheduler refuses.

use super::*;

const NO_CPU: &str = "0/2 nodes are available: 2 Insufficient cpu.";

fn pending(message: &str) -> Value {
    pod("web", json!({"cpu": "6"})).with(refused(message))
}

fn finding(objects: &[Value]) -> Value {
    run("diagnose pod web -o json", objects).exits(1).json()["findings"][0].clone()
}

#[test]
fn the_nodes_that_got_furthest_decide() {
    for (reasons, cause) in [
        ("9 node(s) had untolerated taint {team: a}, 1 Insufficient cpu", "schedule.insufficient-resources"),
        (
            "1 node(s) had untolerated taint {node-role.kubernetes.io/control-plane: }, 1 node(s) were unschedulable",
            "schedule.cordoned",
        ),
        (
            "1 node(s) had untolerated taint(s), 2 node(s) didn't match Pod's node affinity/selector",
            "schedule.affinity",
        ),
        ("5 Insufficient cpu, 1 node(s) didn't match pod anti-affinity rules", "schedule.affinity"),
        ("3 node(s) didn't have free ports for the requested pod ports", "schedule.host-port"),
        ("3 Too many pods", "schedule.insufficient-resources"),
        ("persistentvolumeclaim \"data\" not found", "volume.unbound-claim"),
        ("1 NodeUnfitPod", "unknown"),
    ] {
        let tail = "preemption: 0/9 nodes are available: 9 node(s) had taints that the pod didn't tolerate.";
        let finding = finding(&[pending(&format!("0/9 nodes are available: {reasons}. {tail}"))]);
        assert_eq!(
            (finding["cause"].as_str(), finding["isTransient"].as_bool()),
            (Some(cause), Some(false)),
            "{reasons}"
        );
    }
}

#[test]
fn an_event_is_enough() {
    let pod = pod("web", json!({"cpu": "6"})).with(json!({"status": {"phase": "Pending"}}));
    assert_mentions(&finding(&[event(&pod, "Warning", "FailedScheduling", NO_CPU), pod])["summary"], "needs 6 cpu");
}

#[test]
fn nodes_sharpen_the_answer() {
    let holders = ["n0", "n1"].map(|node| pod(&format!("on-{node}"), json!({"cpu": "4"})).with(on(node)));
    let finding = finding(&[vec![pending(NO_CPU)], nodes(2, json!({})), holders.into()].concat());
    assert_eq!(finding["cause"], "schedule.fragmented");
    assert_eq!(finding["actions"][2]["command"], "kubectl delete pod -n ml on-n0");
}

#[test]
fn help_that_is_on_its_way_makes_it_transient_but_never_worth_recreating() {
    let pod = pending(NO_CPU);
    let said = |reason, minute: u32| {
        event(&pod, "Normal", reason, "scale-up")
            .with(json!({"lastTimestamp": format!("2026-01-01T00:{minute:02}:00Z")}))
    };
    let nominated = pod.clone().with(json!({"status": {"nominatedNodeName": "n0"}}));
    for (objects, is_transient) in [
        (vec![pod.clone(), said("TriggeredScaleUp", 0)], true),
        (vec![pod.clone(), said("Nominated", 0)], true),
        (vec![nominated], true),
        (vec![pod.clone(), said("TriggeredScaleUp", 0), said("FailedScaleUp", 1)], false),
        (vec![pod.clone(), said("TriggeredScaleUp", 0), said("FailedScheduling", 40)], false),
    ] {
        let finding = finding(&objects);
        assert_eq!(
            (&finding["isTransient"], &finding["shouldRetry"]),
            (&json!(is_transient), &json!(false)),
            "{finding:#}"
        );
    }
}

#[test]
fn a_gated_pod_is_not_failing() {
    let gated = pod("web", json!({})).with(spec(json!({"schedulingGates": [{"name": "example.com/quota"}]})));
    run("diagnose pod web", &[gated.with(verdict("SchedulingGated", "Scheduling is blocked"))]).exits(0);
}

#[test]
fn the_totals_of_a_described_node_stand_in_for_its_pods() {
    let described = node("n0", json!({})).with(json!({"status": {"requested": {"cpu": "5", "pods": "9"}}}));
    let finding = finding(&[pending("0/1 nodes are available: 1 Insufficient cpu."), described]);
    assert_mentions(&finding["summary"], "busy");
    assert_mentions(&finding["notes"], "3 free");
}

#[test]
fn equal_pods_each_get_a_command_that_names_them() {
    let pods = workers(2, json!({}), refused("0/1 nodes are available: 1 node(s) had untolerated taint {team: a}."));
    let report = run("diagnose -o json", &[pods, vec![node("n0", json!({})).with(taint("team", "a"))]].concat()).json();
    for index in 0..2 {
        assert_mentions(&report["findings"][index]["actions"], &format!("kubectl patch pod -n ml w-{index}"));
    }
}

#[test]
fn equal_spare_members_are_judged_by_their_own_gangs_queue() {
    let mut objects = Vec::new();
    for (name, state) in [("a", "Closed"), ("b", "Open")] {
        objects.extend([
            queue(name).with(json!({"status": {"state": state}})),
            group(VOLCANO, name, 1).with(json!({"spec": {"queue": name}, "status": {"phase": "Running"}})),
            pod(&format!("{name}-0"), json!({})).with(on("n0")).with(in_volcano_group(name)),
            pod(&format!("{name}-1"), json!({"cpu": "6"})).with(refused(NO_CPU)).with(in_volcano_group(name)),
        ]);
    }
    let report = run("diagnose -o json", &objects).json();
    let closed = report["findings"].as_array().unwrap().iter().filter(|finding| finding["cause"] == "queue.closed");
    assert_eq!(closed.flat_map(|finding| strings(&finding["subjects"], Some("name"))).collect::<Vec<_>>(), ["a-1"]);
}

#[test]
fn a_file_of_groups_alone_points_to_the_command_that_reads_them() {
    for api_version in [VOLCANO, KAI, COSCHEDULING, "scheduling.k8s.io/v1alpha2"] {
        let objects = [group(api_version, "train", 2)];
        run("diagnose", &objects).exits(3).says("nothing to diagnose").says("run `nbv podgroup explain`");
        run("diagnose -n other", &objects).exits(3).says("check the kind and -n");
    }
}

#[test]
fn past_a_budget_of_fits_the_schedulers_verdict_still_names_each_pod() {
    let node = |number| {
        json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": format!("n{number}")},
        "status": {"allocatable": {"cpu": "4", "pods": "110"}}})
    };
    let refusal = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable",
        "message": "0/1000 nodes are available: 1000 Insufficient cpu."});
    let pending = |number| {
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": format!("p{number}"), "namespace": "ml"},
        "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": format!("{}", 5 + number)}}}]},
        "status": {"phase": "Pending", "conditions": [refusal]}})
    };
    let objects: Vec<_> = (0..1000).map(node).chain((0..110).map(pending)).collect();
    let diagnose =
        |words| crate::support::nbv::nbv(words).run_with_input(crate::support::saved::list(&objects).to_string());
    let all = diagnose("diagnose -o json -f -").exits(1).says("too many different pods are pending");
    assert_eq!(all.causes(), ["schedule.insufficient-resources"; 110]);
    let named = diagnose("diagnose pod p109 -f -").exits(1).says("the largest eligible node has 4");
    assert!(!named.stdout.contains("too many"), "{named}");
}
