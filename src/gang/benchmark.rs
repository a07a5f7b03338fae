//! Times the analysis of large gangs on large clusters. It is not run with the tests:
//! `cargo test --release --lib gang::benchmark -- --ignored --nocapture`

use std::time::{Duration, Instant};

use serde_json::{Value, from_value, json};

use crate::analysis::gangs::explain;
use crate::snapshot::{ClusterData, Snapshot};

const RUNS: usize = 5;
const PODS_A_NODE: usize = 10;

/// What a task's spec holds besides its container, by the task's index.
type Rules = fn(usize) -> Value;

const GANGS: [(&str, Rules); 3] = [
    ("equal tasks", |_| json!({})),
    ("with anti-affinity and spread", |_| {
        let own = json!({"matchLabels": {"app": "train"}});
        json!({
            "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution":
                [{"topologyKey": "kubernetes.io/hostname", "labelSelector": own}]}},
            "topologySpreadConstraints": [{"maxSkew": 50, "topologyKey": "zone", "labelSelector": own}],
        })
    }),
    ("with ten specs", |index| json!({"overhead": {"cpu": format!("{}m", 100 + index % 10)}})),
];

/// Each task needs all 8 GPUs of a node. One node in ten has them free, so half of the gang is blocked.
fn cluster(tasks: usize, rules: Rules) -> ClusterData {
    let pod = |namespace: &str, name: String, gpus: usize, mut spec: Value| {
        spec["containers"] =
            json!([{"name": "main", "resources": {"requests": {"cpu": "2", "memory": "8Gi", "nvidia.com/gpu": gpus}}}]);
        json!({"metadata": {"namespace": namespace, "name": name, "labels": {"app": namespace}}, "spec": spec})
    };
    let mut evidence = ClusterData::default();
    for index in 0..tasks * 5 {
        let name = format!("node-{index}");
        let labels = json!({"kubernetes.io/hostname": name, "zone": format!("zone-{}", index % 3)});
        let allocatable = json!({"cpu": "64", "memory": "512Gi", "nvidia.com/gpu": "8", "pods": "110"});
        let node = json!({"metadata": {"name": name, "labels": labels}, "status": {"allocatable": allocatable}});
        evidence.nodes.push(from_value(node).unwrap());
        for slot in 0..PODS_A_NODE {
            let gpus = usize::from(slot < (index % 10).min(6));
            evidence.pods.push(
                from_value(pod("serve", format!("serve-{index}-{slot}"), gpus, json!({"nodeName": name}))).unwrap(),
            );
        }
    }
    for index in 0..tasks {
        let mut task = pod("train", format!("worker-{index}"), 8, rules(index));
        task["metadata"]["annotations"] = json!({"scheduling.k8s.io/group-name": "train"});
        let message =
            format!("pod group is not ready, {tasks} Pending, {tasks} minAvailable; Pending: {tasks} Unschedulable");
        task["status"] = json!({"conditions": [{"type": "PodScheduled", "status": "False", "message": message}]});
        evidence.pods.push(from_value(task).unwrap());
    }
    let group = json!({"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "PodGroup",
        "metadata": {"namespace": "train", "name": "train"}, "spec": {"minMember": tasks}, "status": {"phase": "Inqueue"}});
    evidence.objects.push(from_value(group).unwrap());
    evidence
}

/// From evidence in memory to the report, indexing and remedies included.
fn time(evidence: ClusterData, tasks: usize) -> Duration {
    let started = Instant::now();
    let snapshot = Snapshot::new(evidence);
    let report = explain(&snapshot);
    let elapsed = started.elapsed();
    assert_eq!(report.groups[0].blockers.len(), tasks / 2);
    assert!(report.groups[0].remedies.len() >= 3, "{:#?}", report.groups[0].remedies);
    elapsed
}

#[test]
#[ignore = "a benchmark"]
fn large_gangs() {
    println!("{:30} {:>6} {:>6} {:>7} {:>9}", "gang", "tasks", "nodes", "pods", "median");
    for (name, rules) in GANGS {
        for tasks in [250, 500, 1000, 2000] {
            let evidence = cluster(tasks, rules);
            let mut times: Vec<Duration> = (0..RUNS).map(|_| time(evidence.clone(), tasks)).collect();
            times.sort();
            let nodes = evidence.nodes.len();
            println!("{name:30} {tasks:6} {nodes:6} {:7} {:6} ms", nodes * PODS_A_NODE, times[RUNS / 2].as_millis());
        }
    }
}
