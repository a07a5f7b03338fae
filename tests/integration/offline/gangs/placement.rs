//! Gangs of other shapes than the recordings. The scheduler's words name no task, so the fit must.

use super::*;

const INSUFFICIENT: &str = "schedule.insufficient-resources";
const AFFINITY: &str = "schedule.affinity";

fn cpu(amount: &str) -> Value {
    json!({"cpu": amount})
}

fn role(name: &str) -> Value {
    labels(json!({"volcano.sh/task-spec": name}))
}

fn none() -> Value {
    json!({})
}

#[test]
fn too_big_for_any_node() {
    let daemon = pod("agent", cpu("500m")).with(on("n0")).with(owned_by(&json!({"kind": "DaemonSet"})));
    let group = explain(&[gang(1, workers(1, cpu("8"), none())), nodes(1, none()), vec![daemon]].concat());
    assert_blocked(&group, &[INSUFFICIENT], &["w-0"]);
    assert_mentions(&group["obstacles"], "the largest eligible node has 7500m");
    assert_eq!(remedy(&group, "lower cpu in container main from 8 to 7500m")["effect"], "unblocks");
    assert!(!group["remedies"].to_string().contains("delete"));
}

#[test]
fn an_init_container_can_be_what_is_too_big() {
    let init = spec(json!({"initContainers": [container("unpack", json!({"memory": "64Gi"}))]}));
    let group = explain(&[gang(2, workers(2, cpu("1"), init)), nodes(2, none())].concat());
    assert_blocked(&group, &[INSUFFICIENT], &["w-0", "w-1"]);
    remedy(&group, "lower memory in container unpack from 64Gi to 32Gi");
}

#[test]
fn busy_names_who_holds_the_room_and_lasts_only_if_they_stay() {
    let gpus = json!({GPU: "4"});
    for (restart_policy, is_transient) in [("Never", true), ("Always", false)] {
        let holder = json!({"metadata": {"namespace": "vision"}, "spec": {"restartPolicy": restart_policy}});
        let others = vec![pod("big", gpus.clone()).with(on("n1")).with(holder)];
        let group = explain(&[gang(2, workers(2, gpus.clone(), none())), nodes(2, gpus.clone()), others].concat());
        assert_blocked(&group, &[INSUFFICIENT], &["w-1"]);
        assert_mentions(&group["room"], "vision/big holds 4");
        assert_eq!(group["obstacles"][0]["isTransient"], is_transient);
        assert_eq!(
            group["remedies"].as_array().unwrap().last().unwrap()["command"],
            "kubectl delete pod -n vision big"
        );
        assert_eq!(group["tasks"][1]["fits"], true, "alone, it would have n0");
    }
}

#[test]
fn finished_pods_hold_no_room() {
    let done = pod("done", cpu("8")).with(on("n0")).with(json!({"status": {"phase": "Succeeded"}}));
    let group = explain(&[gang(2, workers(2, cpu("8"), none())), nodes(1, none()), vec![done]].concat());
    assert_blocked(&group, &[INSUFFICIENT], &["w-1"]);
}

#[test]
fn a_gang_larger_than_the_cluster_needs_the_fewest_new_nodes() {
    let group = explain(&[gang(9, workers(9, cpu("4"), none())), nodes(2, none())].concat());
    assert_blocked(&group, &[INSUFFICIENT], &["w-4", "w-5", "w-6", "w-7", "w-8"]);
    assert_mentions(&group["remedies"][0], "Add 3 nodes like n0");
    assert_mentions(group["remedies"].as_array().unwrap().last().unwrap(), "Lower minMember from 9 to 4");
}

#[test]
fn leftovers_too_small_to_use_are_fragmentation() {
    let group = explain(&[gang(3, workers(3, cpu("5"), none())), nodes(2, none())].concat());
    assert_blocked(&group, &["schedule.fragmented"], &["w-2"]);
}

#[test]
fn a_resource_that_no_node_advertises() {
    let asking = |resource: &str| gang(1, workers(1, json!({resource: "1"}), none()));
    let group = explain(&[asking("nvidia.com/gpus"), nodes(2, json!({GPU: "1"}))].concat());
    assert_blocked(&group, &[INSUFFICIENT], &["w-0"]);
    assert_mentions(&group["remedies"][0], "ask for nvidia.com/gpu instead of nvidia.com/gpus");
    assert_mentions(&explain(&[asking(GPU), nodes(2, none())].concat())["obstacles"], "which no node advertises");
}

#[test]
fn pod_slots_are_a_resource() {
    let others = vec![pod("other", none()).with(on("n0"))];
    let group = explain(&[gang(2, workers(2, none(), none())), nodes(1, json!({"pods": "2"})), others].concat());
    remedy(&group, "Free 1 pod slot on n0");
}

#[test]
fn a_mistyped_label_value_shows_those_that_exist() {
    let pools =
        ["a100", "t4", "a100"].iter().zip(nodes(3, none())).map(|(it, node)| node.with(labels(json!({"gpu": it}))));
    let selector = spec(json!({"nodeSelector": {"gpu": "a10O"}}));
    let group = explain(&[gang(2, workers(2, cpu("1"), selector)), pools.collect()].concat());
    assert_blocked(&group, &[AFFINITY], &["w-0", "w-1"]);
    assert_mentions(&group["obstacles"], "a100 (2 nodes), t4 (1 node)");
    assert_mentions(&group["remedies"][0], "ask for gpu=a100 instead of gpu=a10O");
}

#[test]
fn nodes_outside_the_pool_and_the_control_plane_are_not_blamed() {
    let pool = labels(json!({"pool": "train"}));
    let cluster = vec![
        node("member", none()).with(pool.clone()),
        node("outsider", cpu("64")),
        node("control", cpu("64")).with(pool).with(taint("node-role.kubernetes.io/control-plane", "")),
    ];
    let selector = spec(json!({"nodeSelector": {"pool": "train"}}));
    let group = explain(&[gang(2, workers(2, cpu("8"), selector)), cluster].concat());
    assert_blocked(&group, &[INSUFFICIENT], &["w-1"]);
    assert!(!group["remedies"].to_string().contains("control-plane"));
}

#[test]
fn only_as_many_nodes_are_uncordoned_as_it_takes() {
    let cordoned = nodes(3, none()).into_iter().map(|node| node.with(spec(json!({"unschedulable": true}))));
    let group = explain(&[gang(3, workers(3, cpu("4"), none())), cordoned.collect()].concat());
    assert_blocked(&group, &["schedule.cordoned"], &["w-0", "w-1", "w-2"]);
    assert_eq!(group["remedies"][0]["command"], "kubectl uncordon n0 n1");
}

#[test]
fn a_second_fault_behind_the_first_is_reported_and_takes_a_second_step() {
    let node = node("n0", none()).with(spec(json!({"unschedulable": true}))).with(taint("team", "vision"));
    let group = explain(&[gang(1, workers(1, cpu("1"), none())), vec![node]].concat());
    assert_blocked(&group, &["schedule.cordoned", "schedule.taint"], &["w-0"]);
    let step = |words| (remedy(&group, words)["step"].as_u64(), remedy(&group, words)["effect"].as_str());
    assert_eq!([step("Uncordon"), step("tolerate")], [(Some(1), Some("partial")), (Some(2), Some("partial"))]);
}

#[test]
fn nobody_is_told_to_tolerate_a_sick_node() {
    let sick = node("n0", none()).with(taint("node.kubernetes.io/disk-pressure", ""));
    let group = explain(&[gang(1, workers(1, cpu("1"), none())), vec![sick]].concat());
    assert_eq!(strings(&group["remedies"], Some("summary")), ["Bring n0 back to health, which lifts the taint."]);
}

#[test]
fn tasks_that_shun_each_other_need_a_node_each() {
    let app = json!({"app": "train"});
    let shunning = labels(app.clone()).with(pod_rule("podAntiAffinity", HOSTNAME, app));
    let group = explain(&[gang(4, workers(4, cpu("1"), shunning)), nodes(2, none())].concat());
    assert_blocked(&group, &[AFFINITY], &["w-2", "w-3"]);
    assert_mentions(&group["remedies"][0], "Add 2 nodes");
}

#[test]
fn tasks_with_one_host_port_need_a_node_each() {
    let members = workers(3, cpu("1"), none()).into_iter().map(|pod| with_host_port(pod, 29500, "TCP"));
    let group = explain(&[gang(3, members.collect()), nodes(2, none())].concat());
    assert_blocked(&group, &["schedule.host-port"], &["w-2"]);
}

#[test]
fn a_spread_is_held_back_by_its_emptiest_zone() {
    let app = json!({"app": "train"});
    let spreading = labels(app.clone()).with(spread("zone", app, none()));
    let zones = vec![
        node("big", cpu("64")).with(labels(json!({"zone": "a"}))),
        node("small", cpu("1")).with(labels(json!({"zone": "b"}))),
    ];
    let group = explain(&[gang(4, workers(4, cpu("1"), spreading)), zones].concat());
    assert_blocked(&group, &[AFFINITY], &["w-3"]);
    assert_eq!(remedy(&group, "ScheduleAnyway")["effect"], "unblocks");
}

#[test]
fn tasks_that_stay_together_are_tried_in_the_zone_with_room() {
    let app = json!({"app": "train"});
    let together = labels(app.clone()).with(pod_rule("podAffinity", "zone", app));
    let zones =
        ["a", "b", "b"].iter().zip(nodes(3, none())).map(|(zone, node)| node.with(labels(json!({"zone": zone}))));
    let group = explain(&[gang(2, workers(2, cpu("8"), together)), zones.collect()].concat());
    assert_eq!((&group["blockers"], &group["estimate"]["placed"]), (&json!([]), &json!(2)));
}

#[test]
fn a_small_task_does_not_take_the_only_place_of_a_large_one() {
    let members = vec![pod("a-small", cpu("1")), pod("b-large", cpu("8"))];
    let group = explain(&[gang(2, members), vec![node("n0", none()), node("n1", cpu("2"))]].concat());
    assert_eq!((&group["blockers"], &group["estimate"]["placed"]), (&json!([]), &json!(2)));
}

#[test]
fn a_spare_task_blocks_nothing_unless_its_role_is_required() {
    let members = [vec![pod("master", cpu("99")).with(role("master"))], workers(4, cpu("4"), role("worker"))].concat();
    let mut objects = [gang(2, members), nodes(1, none())].concat();
    assert_eq!(explain(&objects)["blockers"], json!([]));
    objects[0]["spec"]["minTaskMember"] = json!({"master": 1, "worker": 1});
    assert_blocked(&explain(&objects), &[INSUFFICIENT], &["master"]);
}

#[test]
fn among_equal_tasks_the_one_that_the_scheduler_placed_is_innocent() {
    let mut members = workers(2, cpu("8"), none());
    members[1] = members[1].clone().with(verdict("Schedulable", "Pod ml/w-1 can possibly be assigned to n0"));
    assert_blocked(&explain(&[gang(2, members), nodes(1, none())].concat()), &[INSUFFICIENT], &["w-0"]);
}

#[test]
fn a_running_member_is_never_offered_up_for_room() {
    let members = vec![pod("w-0", cpu("8")).with(on("n0")), pod("w-1", cpu("8"))];
    let group = explain(&[gang(2, members), nodes(1, none())].concat());
    assert_blocked(&group, &[INSUFFICIENT], &["w-1"]);
    assert!(!group["remedies"].to_string().contains("delete"));
}

#[test]
fn a_claim_blocks_unless_it_waits_for_its_first_pod() {
    let mounting = spec(json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}));
    let claim = json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"},
        "spec": {"storageClassName": "fast"}, "status": {"phase": "Pending"}});
    let after = |r#type, reason| {
        let storage = vec![claim.clone(), event(&claim, r#type, reason, "storageclass fast")];
        explain(&[gang(1, workers(1, cpu("1"), mounting.clone())), nodes(1, none()), storage].concat())
    };
    assert_blocked(&after("Warning", "ProvisioningFailed"), &["volume.unbound-claim"], &["w-0"]);
    assert_eq!(after("Normal", "WaitForFirstConsumer")["tasks"][0]["fits"], true);
}

#[test]
fn every_blocker_is_named_however_many_shapes_there_are() {
    let members = (0..60).map(|index| pod(&format!("w-{index}"), cpu(&(9 + index).to_string())));
    let objects = [gang(60, members.collect()), nodes(2, none())].concat();
    let group = explain(&objects);
    assert_eq!((strings(&group["blockers"], None).len(), strings(&group["causes"], None)), (60, vec![INSUFFICIENT]));
    assert!(!strings(&group["remedies"], Some("effect")).contains(&"unblocks"), "{group:#}");
    let text = run("podgroup explain", &objects).stdout;
    assert!(text.lines().count() <= 60, "{text}");
}

#[test]
fn a_thousand_tasks_fit_on_one_screen() {
    let gpus = json!({GPU: "8"});
    let holders =
        (0..300).map(|index| pod(&format!("serve-{index}"), json!({GPU: "1"})).with(on(&format!("n{index}"))));
    let mut members = workers(1000, gpus.clone(), none());
    for (index, member) in members.iter_mut().enumerate().take(601) {
        *member = member.clone().with(match index {
            600 => refused("0/900 nodes are unavailable: 900 Insufficient nvidia.com/gpu."),
            _ => verdict("Schedulable", &format!("Pod ml/w-{index} can possibly be assigned to n{}", 300 + index)),
        });
    }
    let outcome = run("podgroup explain", &[gang(1000, members), nodes(900, gpus), holders.collect()].concat());
    let text = outcome.exits(1).says("w-[600-999] each need 8").says("Add 400 nodes").stdout;
    assert!(text.lines().count() <= 40, "{text}");
}

#[test]
fn volcano_drops_the_roles_minimums_when_they_exceed_the_gangs() {
    let member = |name: &str, role: &str, cpu: &str| {
        pod(name, json!({"cpu": cpu})).with(labels(json!({"volcano.sh/task-spec": role})))
    };
    let with_minimum = |min_member| {
        let mut objects = gang(min_member, vec![member("m", "master", "99"), member("w", "worker", "1")]);
        objects[0]["spec"]["minTaskMember"] = json!({"master": 1, "worker": 1});
        explain(&[objects, nodes(1, json!({}))].concat())
    };
    assert_eq!(with_minimum(1)["blockers"], json!([]));
    let group = with_minimum(2);
    assert_eq!(group["blockers"], json!(["m"]));
    assert_eq!(remedy(&group, "Lower minMember from 2 to 1")["effect"], "unblocks");
}

#[test]
fn a_gpu_that_volcano_shares_out_is_left_out_of_the_fit() {
    let members = workers(1, json!({"volcano.sh/vgpu-memory": "3000"}), json!({}));
    assert_eq!(explain(&[gang(1, members), nodes(1, json!({}))].concat())["tasks"][0]["fits"], true);
}
