//! The scheduler's own verdict, in each generation of its wording, with and without nodes.

use super::*;

fn task(name: &str, verdict: Value) -> Value {
    pod(name, json!({"cpu": "1"})).with(verdict)
}

#[test]
fn volcanos_own_example_keeps_its_summary() {
    let summary = "3/6 tasks in gang unschedulable: pod group is not ready, 6 Pending, 6 minAvailable; \
        Pending: 1 Unschedulable, 2 Undetermined, 3 Schedulable";
    let placed = |n: usize| verdict("Schedulable", &format!("Pod ns1/task-{n} can possibly be assgined to node{n}"));
    let refusal = "all nodes are unavailable: 1 plugin InterPodAffinity predicates failed node(s) didn't match pod \
        affinity/anti-affinity, node(s) didn't match pod affinity rules, 2 node(s) resource fit failed.";
    let verdicts =
        [refused(summary), verdict("Undetermined", summary), placed(1), placed(2), placed(3), refused(refusal)];
    let group = explain(&gang(6, (1..).zip(verdicts).map(|(n, it)| task(&format!("task-{n}"), it)).collect()));
    assert_blocked(&group, &["schedule.affinity"], &["task-6"]);
    assert_eq!(group["summary"], summary);
    assert_eq!(group["histogram"], json!({"Schedulable": 3, "Unschedulable": 1, "Undetermined": 2}));
    assert_eq!((&group["tasks"][3]["node"], &group["tasks"][3]["fits"]), (&json!("node2"), &Value::Null));
    assert_eq!(group["tasks"][5]["nodeReasons"][1], json!({"count": 2, "reason": "node(s) resource fit failed"}));
}

#[test]
fn every_wording_of_a_verdict() {
    for (message, state) in [
        ("all nodes are unavailable", "Undetermined"),
        ("2/2 tasks in gang unschedulable: job is not ready, 2 Pending, 2 minAvailable.", "Undetermined"),
        (
            "pod group is not ready, 2 Pending, 2 minAvailable. Origin reason is b: 0/1 nodes are unavailable: 1 Insufficient cpu.",
            "Undetermined",
        ),
        (
            "pod group is not ready, 2 Pending, 2 minAvailable. Node: b: 0/1 nodes are unavailable: 1 Insufficient cpu.",
            "Undetermined",
        ),
        ("Task a with role spec worker has already predicated failed, skip", "Undetermined"),
        ("Waiting for PodGroup ml/train to satisfy gang requirements.", "Undetermined"),
        (
            "Pod ml/a can possibly be assigned to n0, once resource is released and minAvailable is satisfied",
            "Schedulable",
        ),
        ("Waiting for resources to be released for this Pod.", "Schedulable"),
        ("In hyperNode s0: 0/1 nodes are unavailable: 1 node(s) pod number exceeded.", "Unschedulable"),
        ("nodes are unavailable: Insufficient cpu, Insufficient memory.", "Unschedulable"),
        ("No eligible node satisfies this Pod's node affinity.", "Unschedulable"),
        ("words of a scheduler yet to be written", "Unschedulable"),
    ] {
        let task = &explain(&gang(1, vec![task("a", refused(message))]))["tasks"][0];
        assert_eq!((task["state"].as_str(), task["message"].as_str()), (Some(state), Some(message)));
        assert!(state == "Unschedulable" || task["nodeReasons"] == json!([]), "{message}");
    }
}

#[test]
fn unknown_text_is_shown_as_it_is() {
    let objects = gang(1, vec![task("a", verdict("SchedulerError", "the flux capacitor is cold"))]);
    run("podgroup explain", &objects).exits(1).says("blocked[unknown]").says("the flux capacitor is cold");
}

#[test]
fn a_skipped_pod_alone_still_names_the_origin() {
    let message = "pod group is not ready, 6 Pending, 6 minAvailable; Pending: 3 Schedulable, 3 Unschedulable. \
        Origin reason is task-6: 0/3 nodes are unavailable: 3 Insufficient cpu.";
    let objects = [task("task-1", refused(message)).with(in_volcano_group("train"))];
    assert_blocked(&explain(&objects), &["schedule.insufficient-resources"], &["task-6"]);
    run("podgroup explain", &objects).says("the input has 1 of the 6 pods");
}

#[test]
fn a_group_saved_without_its_pods_does_not_lack_members() {
    let group = explain(&gang(3, workers(3, json!({}), json!({})))[..1]);
    assert_blocked(&group, &["unknown"], &[]);
}

#[test]
fn the_scheduler_wins_where_the_fit_finds_room() {
    let refusal = refused("0/1 nodes are unavailable: 1 node(s) had volume node affinity conflict.");
    let group = explain(&[gang(2, vec![task("a", refusal), pod("b", json!({}))]), nodes(1, json!({}))].concat());
    assert_blocked(&group, &["schedule.affinity"], &["a"]);
    assert_eq!(group["tasks"][0]["fits"], true);
    assert_eq!(strings(&group["remedies"], Some("effect")), ["unchecked"]);
}

#[test]
fn a_few_of_the_nodes_are_no_basis_for_a_fit() {
    let members =
        vec![task("a", refused("0/40 nodes are unavailable: 40 Insufficient cpu.")), pod("b", json!({"cpu": "9"}))];
    let objects = [gang(2, members), nodes(1, json!({}))].concat();
    assert_blocked(&explain(&objects), &["schedule.insufficient-resources"], &["a"]);
    run("podgroup explain", &objects).says("the input has 1 of the cluster's 40 nodes");
}

#[test]
fn without_a_verdict_a_gang_waits_and_still_has_its_estimate() {
    let members = workers(1, json!({"cpu": "9"}), in_volcano_group("train"));
    let objects = [vec![group(VOLCANO, "train", 1)], members, nodes(1, json!({}))].concat();
    let group = explain(&objects);
    assert_eq!(
        (&group["state"], &group["causes"], &group["tasks"][0]["fits"]),
        (&json!("waiting"), &json!([]), &json!(false))
    );
    run("podgroup explain", &objects).exits(0).says("w-0 will find no node");
}

#[test]
fn a_gang_that_awaits_terminating_pods_is_not_blocked() {
    let pipelined = refused("Pod ml/w-0 can possibly be assigned to n0, once resource is released");
    let leaving = pod("old", json!({"cpu": "8"}))
        .with(on("n0"))
        .with(json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}));
    let objects = [gang(1, workers(1, json!({"cpu": "8"}), pipelined)), nodes(1, json!({})), vec![leaving]].concat();
    assert_eq!(explain(&objects)["state"], "waiting");
}

#[test]
fn a_placed_member_that_fails_gets_its_diagnosis() {
    let killed = json!({"status": {"phase": "Failed", "containerStatuses": [
        {"name": "main", "state": {"terminated": {"exitCode": 137, "reason": "OOMKilled"}}}]}});
    let mut objects = gang(2, vec![task("a", on("n0")), task("b", on("n0")).with(killed)]);
    objects[0]["status"]["phase"] = json!("Running");
    let group = explain(&objects);
    assert_eq!((&group["state"], &group["failures"][0]["cause"]), (&json!("running"), &json!("runtime.oom-killed")));
    run("podgroup explain", &objects).exits(1).says("runtime.oom-killed");
}

#[test]
fn coscheduling_tells_the_blocker_from_the_bystanders() {
    let blocker = "0/2 nodes are available: 2 Insufficient cpu. PodGroup ml/train gets rejected due to Pod b is \
        unschedulable even after PostFilter, preemption: 0/2 nodes are available: 2 No preemption victims found for incoming pod.";
    let members = [
        ("a", "optimistic rejection in PostFilter"),
        ("b", blocker),
        ("c", "0/2 nodes are available: podGroup ml/train failed recently."),
    ];
    let members = members.map(|(name, message)| task(name, refused(message)).with(in_coscheduling_group("train")));
    let group = explain(&[vec![group(COSCHEDULING, "train", 3)], members.into()].concat());
    assert_blocked(&group, &["schedule.insufficient-resources"], &["b"]);
    assert_eq!(group["scheduler"], "coscheduling");
    assert_eq!(strings(&group["tasks"], Some("state")), ["Schedulable", "Unschedulable", "Undetermined"]);
}

#[test]
fn coscheduling_with_too_few_members() {
    let message = "0/1 nodes are available: 1 pre-filter pod a cannot find enough sibling pods, current pods number: 1, minMember of group: 3.";
    let member = task("a", refused(message)).with(in_coscheduling_group("train"));
    let group = explain(&[group(COSCHEDULING, "train", 3), member.clone()]);
    assert_blocked(&group, &["gang.missing-members"], &[]);
    assert_mentions(&remedy(&group, "Lower minMember from 3 to 1")["command"], "podgroups.scheduling.x-k8s.io");
    assert_eq!(run("diagnose -o json", &[member]).causes(), ["gang.missing-members"]);
}

#[test]
fn absurd_numbers_are_survived() {
    let most = u32::MAX as usize;
    let job = volcano_job("train", most, json!({"cpu": "8Ei", "memory": "-1"}));
    let status = group_status("Inqueue", &not_ready(0, most));
    let group = group(VOLCANO, "train", most).with(status).with(owned_by(&job));
    let cluster = nodes(2, json!({"cpu": "8Ei", "pods": "0"}));
    run("podgroup explain", &[vec![job, group], cluster].concat()).exits(1);
}

#[test]
fn a_gang_that_is_blocked_for_no_known_cause_is_not_called_transient() {
    let objects = gang(2, workers(2, json!({}), json!({})));
    assert_blocked(&explain(&objects), &["unknown"], &[]);
    for command in ["podgroup explain", "diagnose"] {
        run(&format!("{command} --fail-on permanent"), &objects).exits(1).says("does not say why");
    }
}

#[test]
fn only_volcanos_gangs_are_summed_up_in_volcanos_words() {
    let member =
        task("a", refused("0/2 nodes are available: 2 Insufficient cpu.")).with(in_coscheduling_group("train"));
    let group = explain(&[group(COSCHEDULING, "train", 1), member]);
    assert_eq!(group["summary"], "0 tasks scheduled, of 1 required; pending: 1 Unschedulable");
}

#[test]
fn a_finished_group_that_a_rerun_uses_is_not_completed() {
    let finished = group(COSCHEDULING, "train", 2).with(json!({"status": {"phase": "Finished"}}));
    let member = in_coscheduling_group("train").with(refused("0/1 nodes are available: 1 Insufficient cpu."));
    let objects = [vec![finished], workers(2, json!({"cpu": "64"}), member), nodes(1, json!({"cpu": "8"}))].concat();
    assert_blocked(&explain(&objects), &["schedule.insufficient-resources"], &["w-0", "w-1"]);
}

#[test]
fn a_lower_min_member_is_no_remedy_for_a_missing_role() {
    let offers_lower = |roles: Value| {
        let worker = json!({"metadata": {"annotations": {"volcano.sh/task-spec": "worker"}}});
        let mut objects = [gang(4, workers(3, json!({"cpu": "1"}), worker)), nodes(1, json!({"cpu": "8"}))].concat();
        objects[0]["spec"]["minTaskMember"] = roles;
        explain(&objects)["remedies"].to_string().contains("Lower minMember")
    };
    assert!(offers_lower(json!({"worker": 1})) && !offers_lower(json!({"master": 1})));
}

#[test]
fn a_failed_pod_does_not_count_toward_the_size_of_a_group_that_was_not_read() {
    let member = in_coscheduling_group("train");
    let failed = pod("old", json!({"cpu": "1"})).with(member.clone()).with(json!({"status": {"phase": "Failed"}}));
    let pending =
        workers(2, json!({"cpu": "64"}), member.with(refused("0/1 nodes are available: 1 Insufficient cpu.")));
    let report = explain(&[vec![failed], pending, nodes(1, json!({"cpu": "8"}))].concat());
    assert_eq!(
        (&report["minMember"], strings(&report["causes"], None)),
        (&json!(2), vec!["schedule.insufficient-resources"])
    );
}
