//! Gangs recorded from a running Volcano scheduler.

use super::*;
use crate::support::repository;

fn recorded(words: &str, case: &str) -> Outcome {
    nbv(words).file(format!("tests/cases/gangs/{case}.json")).run()
}

fn expectations() -> Vec<Value> {
    let lines = std::fs::read_to_string(repository("tests/cases/gangs/expected.jsonl")).unwrap();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn each_gives_its_blockers_causes_and_first_remedy() {
    for expected in expectations() {
        let report = recorded("podgroup explain -o json", expected["case"].as_str().unwrap()).exits(1).json();
        let group = &report["groups"][0];
        assert_blocked(group, &strings(&expected["causes"], None), &strings(&expected["blockers"], None));
        for words in strings(&expected["remedy_mentions"], None) {
            assert_mentions(&group["remedies"][0]["summary"], words);
        }
    }
}

#[test]
fn each_is_running_after_its_remedy_despite_the_old_condition() {
    for expected in expectations().iter().filter(|expected| expected["unblocked_after"].is_string()) {
        let case = format!("{}.after", expected["case"].as_str().unwrap());
        let group = &recorded("podgroup explain -o json", &case).exits(0).json()["groups"][0];
        assert_eq!(
            (&group["state"], &group["causes"], &group["remedies"]),
            (&json!("running"), &json!([]), &json!([]))
        );
        recorded("diagnose", &case).exits(0);
    }
}

#[test]
fn diagnose_gives_the_same_cause_for_the_namespace() {
    for expected in expectations() {
        let mut causes = recorded("diagnose -o json", expected["case"].as_str().unwrap()).exits(1).causes();
        let mut expected = strings(&expected["causes"], None);
        causes.sort();
        expected.sort();
        assert_eq!(causes, expected);
    }
}

#[test]
fn an_innocent_member_is_sent_to_the_blocker() {
    recorded("diagnose pod task-1", "one-blocker")
        .exits(1)
        .says("task-4 must share a node")
        .says("nbv podgroup explain");
}

#[test]
fn a_guilty_member_hears_of_its_own_obstacle_first() {
    for (task, cause, action) in
        [("task-2", "schedule.insufficient-resources", "12 cpu"), ("task-4", "schedule.affinity", "disk=ssd")]
    {
        let first = &recorded(&format!("diagnose pod {task} -o json"), "two-blockers").json()["findings"][0];
        assert_eq!(first["cause"], cause);
        assert_mentions(&first["actions"][0], action);
    }
}

#[test]
fn a_job_without_pods_is_diagnosed_by_its_queue() {
    recorded("diagnose vcjob train", "queue-capability").exits(1).says("queue research allows 8");
}

#[test]
fn a_group_answers_to_its_job_and_its_members() {
    for name in ["train", "vcjob/train", "train-worker-0", "train-e6dd31c7-a8b0-40c2-873b-03effeda6856"] {
        recorded(&format!("podgroup explain {name}"), "gpu-fragmented").exits(1).says("train-worker-1 needs 8");
    }
    recorded("podgroup explain trian", "gpu-fragmented").exits(3).says("did you mean train?");
    recorded("podgroup explain serve-a", "gpu-fragmented").exits(3).says("that pod is in no gang");
}

#[test]
fn without_a_name_every_group_is_listed_and_the_blocked_one_detailed() {
    let both = |words| {
        nbv(words).file("tests/cases/gangs/one-blocker.after.json").file("tests/cases/gangs/missing-members.json").run()
    };
    assert_eq!(strings(&both("podgroup explain -o json").json()["groups"], Some("state")), ["blocked", "running"]);
    both("podgroup explain").exits(1).says("blocked[gang.missing-members]").says("one-blocker/train running 6/6");
    both("podgroup explain -n one-blocker").exits(0);
}

#[test]
fn the_text_reads_well_at_80_columns() {
    for case in ["gpu-fragmented", "two-blockers", "queue-capability"] {
        insta::assert_snapshot!(case, recorded("podgroup explain", case).stdout);
    }
}

#[test]
fn the_json_keeps_its_fields() {
    insta::assert_snapshot!("json", recorded("podgroup explain -o json", "gpu-fragmented").stdout);
}

#[test]
fn a_kind_without_a_name_is_quoted_in_the_error() {
    recorded("podgroup explain vcjob/", "gpu-fragmented").exits(3).says("is called vcjob/");
}
