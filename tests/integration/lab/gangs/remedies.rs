//! Each kind of remedy, applied as nbv words it, gets the pods placed by the real scheduler.
//!
//! The lab's scheduler knows no gangs, so it binds what it can, and the rest are the blockers.

use std::process::Command;

use super::*;
use crate::support::lab;

/// Two tasks of a gang, which the scheduler has tried.
struct Blocked {
    pool: Pool,
    group: Value,
}

const TASKS: [&str; 2] = ["w-0", "w-1"];

fn worker(cpu: &str) -> Value {
    pod("", json!({"cpu": cpu})).with(labels(json!({"app": "train"})))
}

fn none() -> Value {
    json!({})
}

/// `template` is for both tasks, and `prepare` sets up the nodes.
fn blocked(template: Value, cause: &str, prepare: impl FnOnce(&Pool)) -> Blocked {
    let pool = Pool::new();
    prepare(&pool);
    pool.namespace.create(&group(COSCHEDULING, "train", TASKS.len()));
    submit(&pool, &template);
    assert!(TASKS.map(|task| pool.is_placed(task)).contains(&false));
    let group = eventually("a blocked gang", || {
        let group = pool.explain("train");
        if group["causes"] == json!([cause]) { Ok(group) } else { Err(format!("{group:#}")) }
    });
    Blocked { pool, group }
}

fn submit(pool: &Pool, template: &Value) {
    for name in TASKS {
        pool.add_pod(template.clone().with(json!({"metadata": {"name": name}})).with(in_coscheduling_group("train")));
    }
}

impl Blocked {
    fn remedy(&self, words: &str) -> &Value {
        let remedy = remedy(&self.group, words);
        assert_eq!(remedy["effect"], "unblocks", "{remedy}");
        remedy
    }

    /// The word that follows `words` in the remedy that has them.
    fn word_after(&self, words: &str) -> String {
        let summary = self.remedy(words)["summary"].as_str().unwrap();
        summary.split_once(words).unwrap().1.split(' ').next().unwrap().trim_end_matches('.').to_owned()
    }

    /// Pastes the remedy's command into a shell.
    fn paste(self, words: &str) {
        let command = self.remedy(words)["command"].as_str().unwrap();
        lab::run(Command::new("sh").args(["-c", command]).env("KUBECONFIG", api::kubeconfig()));
        self.runs();
    }

    fn resubmit(self, template: Value) {
        TASKS.iter().for_each(|task| self.pool.delete_pod(task));
        submit(&self.pool, &template);
        self.runs();
    }

    fn runs(self) {
        for task in TASKS {
            self.pool.namespace.wait_for("v1", "Pod", task, |pod| pod["spec"]["nodeName"].is_string());
        }
        assert_eq!(self.pool.explain("train")["state"], "running");
    }
}

fn one_node(patch: Value) -> impl FnOnce(&Pool) {
    |pool| _ = pool.add_node("a", none(), patch)
}

#[test]
#[ignore = "needs a cluster"]
fn uncordon() {
    blocked(worker("1"), "schedule.cordoned", one_node(spec(json!({"unschedulable": true})))).paste("Uncordon");
}

#[test]
#[ignore = "needs a cluster"]
fn tolerate() {
    blocked(worker("1"), "schedule.taint", one_node(taint("team", "vision"))).paste("tolerate team=vision");
}

#[test]
#[ignore = "needs a cluster"]
fn remove_a_taint() {
    blocked(worker("1"), "schedule.taint", one_node(taint("team", "vision"))).paste("Remove the taint");
}

#[test]
#[ignore = "needs a cluster"]
fn label_a_node() {
    let template = worker("1").with(spec(json!({"nodeSelector": {"disk": "ssd"}})));
    blocked(template, "schedule.affinity", one_node(none())).paste("with disk=ssd");
}

#[test]
#[ignore = "needs a cluster"]
fn correct_a_selector() {
    let asking = |model: &str| worker("1").with(spec(json!({"nodeSelector": {"model": model}})));
    let gang = blocked(asking("a10O"), "schedule.affinity", one_node(labels(json!({"model": "a100"}))));
    let model = gang.word_after("ask for model=");
    gang.resubmit(asking(&model));
}

#[test]
#[ignore = "needs a cluster"]
fn free_room() {
    let gang = blocked(worker("7"), "schedule.fragmented", |pool| {
        for (node, held) in [("a", "2"), ("b", "3"), ("c", "4")] {
            pool.add_pod(pod(&format!("on-{node}"), json!({"cpu": held})).with(on(&pool.add_node(
                node,
                none(),
                none(),
            ))));
        }
    });
    assert!(gang.remedy("Free 3 cpu")["command"].as_str().unwrap().ends_with("on-a on-b"));
    gang.paste("Free 3 cpu");
}

#[test]
#[ignore = "needs a cluster"]
fn add_nodes() {
    let gang = blocked(worker("5"), "schedule.insufficient-resources", one_node(none()));
    for index in 0..gang.word_after("Add ").parse::<u32>().unwrap() {
        gang.pool.add_node(&format!("new-{index}"), none(), none());
    }
    gang.runs();
}

#[test]
#[ignore = "needs a cluster"]
fn lower_a_request() {
    let gang = blocked(worker("12"), "schedule.insufficient-resources", one_node(none()));
    let cpu = gang.word_after("lower cpu in container main from 12 to ");
    assert_eq!(cpu, "4");
    gang.resubmit(worker(&cpu));
}

#[test]
#[ignore = "needs a cluster"]
fn start_a_partner() {
    let template = worker("3").with(pod_rule("podAffinity", HOSTNAME, json!({"role": "cache"})));
    let gang = blocked(template, "schedule.affinity", |pool| {
        pool.add_node("small", json!({"cpu": "4"}), none());
        pool.add_node("large", none(), none());
    });
    let node = gang.word_after("Start a pod labelled role=cache on ");
    gang.pool.add_pod(pod("cache", none()).with(labels(json!({"role": "cache"}))).with(on(&node)));
    gang.runs();
}

#[test]
#[ignore = "needs a cluster"]
fn soften_anti_affinity() {
    let database = json!({"app": "db"});
    let template = worker("1").with(pod_rule("podAntiAffinity", HOSTNAME, database.clone()));
    let gang = blocked(template, "schedule.affinity", |pool| {
        pool.add_pod(pod("db", none()).with(labels(database.clone())).with(on(&pool.add_node("a", none(), none()))));
    });
    gang.remedy("podAntiAffinity of w-0, w-1 preferred");
    let term = json!({"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": database}});
    let preference =
        json!({"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "podAffinityTerm": term}]});
    gang.resubmit(worker("1").with(spec(json!({"affinity": {"podAntiAffinity": preference}}))));
}

#[test]
#[ignore = "needs a cluster"]
fn stop_the_pod_that_has_a_port() {
    let gang = blocked(with_host_port(worker("1"), 29500, "TCP"), "schedule.host-port", |pool| {
        pool.add_node("a", none(), none());
        pool.add_pod(with_host_port(pod("rival", none()), 29500, "TCP").with(on(&pool.add_node("b", none(), none()))));
    });
    gang.paste("Delete the conflicting pods");
}

#[test]
#[ignore = "needs a cluster"]
fn shrink_a_deployment_that_is_no_gang() {
    let pool = Pool::new();
    pool.add_node("a", none(), none());
    let template = pool.confine(worker("12"));
    pool.namespace.create(&crate::support::namespace::replicated("Deployment", "web", 1, template["spec"].clone()));
    let finding = pool.namespace.wait_for_cause("deployment/web", "schedule.insufficient-resources");
    let commands = finding["actions"].as_array().unwrap().iter().filter_map(|action| action["command"].as_str());
    let command = commands.into_iter().find(|command| command.contains("set resources")).unwrap();
    lab::run(Command::new("sh").args(["-c", command]).env("KUBECONFIG", api::kubeconfig()));
    eventually("a placed replica", || {
        let pods = pool.namespace.list("v1", "Pod");
        pods.iter().find(|pod| pod["spec"]["nodeName"].is_string()).map(drop).ok_or_else(|| format!("{pods:?}"))
    });
}
