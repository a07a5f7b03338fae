//! Random pods on random nodes: nbv says whether each would fit, and then the scheduler is given it.

use fastrand::Rng;

use super::*;

const ROUNDS: u64 = 8;
const PROBES: usize = 32;
const DEVICE: &str = "example.com/device";
const ZONE: &str = "nbv.test/zone";
const DISK: &str = "nbv.test/disk";
const GENERATION: &str = "nbv.test/generation";
/// The pool's own stand-in for the hostname label, which the lab's other nodes have too.
const HOST: &str = "nbv.test/host";

struct Dice(Rng);

impl Dice {
    fn one_in(&mut self, odds: u32) -> bool {
        self.0.u32(..odds) == 0
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.0.usize(..options.len())].clone()
    }

    /// `patch` once in `odds` times.
    fn maybe(&mut self, odds: u32, patch: impl FnOnce(&mut Self) -> Value) -> Value {
        if self.one_in(odds) { patch(self) } else { json!({}) }
    }

    fn app(&mut self) -> Value {
        json!({"app": self.pick(&["red", "green", "blue"])})
    }

    fn requests(&mut self) -> Value {
        json!({"cpu": self.pick(&["100m", "500m", "1", "1500m", "2"]), "memory": self.pick(&["256Mi", "1Gi", "2G"])})
            .with(self.maybe(6, |dice| json!({DEVICE: dice.pick(&["1", "2"])})))
    }

    fn with_port(&mut self, pod: Value, odds: u32) -> Value {
        if self.one_in(odds) {
            with_host_port(pod, self.pick(&[8080, 9090]), self.pick(&["TCP", "TCP", "UDP"]))
        } else {
            pod
        }
    }

    fn node_traits(&mut self, host: &str) -> Value {
        let effect = self.pick(&["NoSchedule", "NoSchedule", "PreferNoSchedule"]);
        labels(json!({HOST: host, GENERATION: self.pick(&["1", "2", "3"])}))
            .with(if self.one_in(6) { json!({}) } else { labels(json!({ZONE: self.pick(&["a", "b"])})) })
            .with(self.maybe(2, |dice| labels(json!({DISK: dice.pick(&["ssd", "hdd"])}))))
            .with(self.maybe(3, |dice| {
                spec(json!({"taints": [{"key": "team", "value": dice.pick(&["x", "y"]), "effect": effect}]}))
            }))
            .with(self.maybe(6, |_| spec(json!({"unschedulable": true}))))
    }

    fn pod_rule(&mut self, kind: &str) -> Value {
        pod_rule(kind, self.pick(&[HOST, ZONE]), self.app())
    }

    fn resident(&mut self, name: &str, node: &str) -> Value {
        let pod = pod(name, self.requests()).with(on(node)).with(labels(self.app()));
        self.with_port(pod, 2).with(self.maybe(8, |dice| dice.pod_rule("podAntiAffinity")))
    }

    fn node_affinity(&mut self) -> Value {
        let rules = [
            json!({"key": DISK, "operator": "In", "values": ["ssd", "nvme"]}),
            json!({"key": DISK, "operator": "NotIn", "values": ["hdd"]}),
            json!({"key": DISK, "operator": "Exists"}),
            json!({"key": ZONE, "operator": "DoesNotExist"}),
            json!({"key": GENERATION, "operator": "Gt", "values": ["1"]}),
            json!({"key": GENERATION, "operator": "Lt", "values": ["3"]}),
        ];
        let term = |dice: &mut Self| json!({"matchExpressions": (0..dice.0.u8(1..3)).map(|_| dice.pick(&rules)).collect::<Value>()});
        let terms: Value = (0..self.0.u8(1..3)).map(|_| term(self)).collect();
        spec(
            json!({"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}}),
        )
    }

    fn probe(&mut self, name: &str) -> Value {
        let tolerations = [
            json!({"key": "team", "value": "x"}),
            json!({"key": "team", "operator": "Exists", "effect": "NoSchedule"}),
            json!({"key": "team", "operator": "Exists", "effect": "NoExecute"}),
            json!({"key": "node.kubernetes.io/unschedulable", "operator": "Exists"}),
        ];
        let spread_options =
            [json!({}), json!({"minDomains": 3}), json!({"nodeTaintsPolicy": "Honor"}), json!({"maxSkew": 2})];
        let init = |dice: &mut Self, name: &str| {
            let container =
                container(name, dice.requests()).with(dice.maybe(2, |_| json!({"restartPolicy": "Always"})));
            spec(json!({"initContainers": [container]}))
        };
        let (pod, app) = (pod(name, self.requests()), self.app());
        let pod = self.with_port(pod, 4).with(labels(app.clone()));
        let pod = match self.one_in(8) {
            true => pod.with(spec(json!({"resources": {"requests": {"cpu": self.pick(&["2", "3", "5"])}}}))),
            false => {
                pod.with(self.maybe(4, |dice| init(dice, "first"))).with(self.maybe(4, |dice| init(dice, "second")))
            }
        };
        pod.with(self.maybe(2, |dice| spec(json!({"tolerations": [dice.pick(&tolerations)]}))))
            .with(self.maybe(6, |dice| spec(json!({"nodeSelector": {ZONE: dice.pick(&["a", "b"])}}))))
            .with(self.maybe(4, Self::node_affinity))
            .with(self.maybe(5, |dice| dice.pod_rule("podAffinity")))
            .with(self.maybe(5, |dice| dice.pod_rule("podAntiAffinity")))
            .with(self.maybe(3, |dice| spread(dice.pick(&[HOST, ZONE]), app, dice.pick(&spread_options))))
    }
}

/// For each probe, whether it was placed, and the scheduler's message if it was not.
fn play_round(seed: u64) -> Vec<(bool, String)> {
    let (pool, mut dice) = (Pool::new(), Dice(Rng::with_seed(seed)));
    for host in ["n0", "n1", "n2", "n3"] {
        let allocatable = json!({"cpu": dice.pick(&["2", "4", "6"]), "memory": dice.pick(&["4Gi", "8Gi"]),
            "pods": dice.pick(&["2", "110", "110"]), DEVICE: dice.pick(&["0", "2", "3"])});
        let node = pool.add_node(host, allocatable, dice.node_traits(host));
        (0..dice.0.u8(0..3)).for_each(|index| _ = pool.add_pod(dice.resident(&format!("{host}-{index}"), &node)));
    }
    // The gate holds every probe back while nbv looks. Then each has the nodes to itself.
    pool.namespace.create(&group(COSCHEDULING, "probes", 1));
    let held = in_coscheduling_group("probes").with(spec(json!({"schedulingGates": [{"name": "nbv.test/turn"}]})));
    let probes: Vec<Value> =
        (0..PROBES).map(|index| pool.add_pod(dice.probe(&format!("p{index}")).with(held.clone()))).collect();
    let group = pool.explain("probes");
    let judge = |(probe, task): (&Value, &Value)| {
        let name = task["name"].as_str().unwrap();
        api::expect("PATCH", &pool.namespace.path("v1", "Pod", name), Some(&spec(json!({"schedulingGates": null}))));
        let is_placed = pool.is_placed(name);
        let status = pool.namespace.get("v1", "Pod", name).unwrap()["status"].to_string();
        assert_eq!(task["fits"], is_placed, "seed {seed}, {name}: {status}\n{}", probe["spec"]);
        pool.delete_pod(name);
        (is_placed, status)
    };
    probes.iter().zip(group["tasks"].as_array().unwrap()).map(judge).collect()
}

#[test]
#[ignore = "needs a cluster"]
fn the_fit_agrees_with_kube_scheduler() {
    let outcomes: Vec<(bool, String)> = (0..ROUNDS).flat_map(play_round).collect();
    let placed = outcomes.iter().filter(|(is_placed, _)| *is_placed).count();
    println!("agreed on {} pods, of which {placed} were placed", outcomes.len());
    assert_eq!(outcomes.len(), ROUNDS as usize * PROBES);
    assert!(
        (outcomes.len() / 4..=outcomes.len() * 3 / 4).contains(&placed),
        "the cases are one-sided: {placed} placed"
    );
    for reason in [
        "were unschedulable",
        "node affinity/selector",
        "free ports",
        "Insufficient cpu",
        "Insufficient memory",
        "Insufficient example.com/device",
        "Too many pods",
        "topology spread",
        "pod affinity rules",
        "match pod anti-affinity rules",
        "existing pods anti-affinity",
    ] {
        assert!(outcomes.iter().any(|(_, status)| status.contains(reason)), "no case was refused for {reason:?}");
    }
}
